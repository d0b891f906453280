//! What is done with the words of a command line before clap reads them, and after it has refused them.

use std::ffi::OsString;

use clap::Parser;
use clap::builder::{BoolishValueParser, TypedValueParser};
use clap::error::ErrorKind;
use faceloc_formats::has_image_ending;

use super::{Cli, Command};
use faceloc_video::is_video;

/// The face_recognition command takes `--show-distance true`, where clap would take the word for a path.
pub fn with_switch_joined(mut arguments: Vec<OsString>) -> Vec<OsString> {
    const SWITCH: &str = "--show-distance";
    let is_yes_or_no = |word: &OsString| {
        BoolishValueParser::new()
            .parse_ref(&Default::default(), None, word)
            .is_ok()
    };
    if let Some(at) = arguments
        .windows(2)
        .position(|pair| pair[0] == SWITCH && is_yes_or_no(&pair[1]))
    {
        let word = arguments.remove(at + 1);
        arguments[at] = format!("{SWITCH}={}", word.display()).into();
    }
    arguments
}

/// What to say to a line that names files and no command.
pub fn suggestion(error: &clap::Error, arguments: &[OsString]) -> Option<String> {
    if !matches!(
        error.kind(),
        ErrorKind::InvalidSubcommand | ErrorKind::UnknownArgument
    ) {
        return None;
    }
    let (program, rest) = arguments.split_first()?;
    let with_detect = [program.clone(), "detect".into()]
        .into_iter()
        .chain(rest.iter().cloned());
    let Command::Detect(args) = Cli::try_parse_from(with_detect).ok()?.command else {
        return None;
    };
    let first = args.paths.first()?;
    if !(first.exists() || has_image_ending(first) || is_video(first)) {
        return None;
    }
    // No name is shown that a shell would read as more than a name.
    let is_plain = |word: &&str| {
        word.chars()
            .all(|each| each.is_alphanumeric() || "-_./=:+".contains(each))
    };
    let words: Option<Vec<&str>> = rest
        .iter()
        .map(|word| word.to_str().filter(is_plain))
        .collect();
    let shown = words
        .filter(|words| words.len() <= 8)
        .map_or("PATH...".into(), |words| words.join(" "));
    Some(format!(
        "a command has to come first; to find faces, run `faceloc detect {shown}`"
    ))
}
