//! Works on the words of a command line before clap reads them, and after it has refused them.

use std::ffi::OsString;

use clap::Parser;
use clap::builder::{BoolishValueParser, TypedValueParser};
use clap::error::ErrorKind;
use faceloc_formats::has_image_ending;
use faceloc_video::is_video;

use super::commands::{Cli, Command};

const SHOW_DISTANCE: &str = "--show-distance";

/// A suggestion repeats at most so many of the user's words.
const MOST_WORDS_SHOWN: usize = 8;

/// Turns `--show-distance true` into `--show-distance=true`. The face_recognition command takes the
/// first form, in which clap would take the second word for a path.
pub fn join_show_distance(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let is_switch_and_value =
        |pair: &[OsString]| pair[0] == SHOW_DISTANCE && is_yes_or_no(&pair[1]);
    if let Some(index) = arguments.windows(2).position(is_switch_and_value) {
        let value = arguments.remove(index + 1);
        arguments[index] = format!("{SHOW_DISTANCE}={}", value.display()).into();
    }
    arguments
}

fn is_yes_or_no(word: &OsString) -> bool {
    let parsed = BoolishValueParser::new().parse_ref(&clap::Command::default(), None, word);
    parsed.is_ok()
}

/// The message for a command line that names files but no subcommand, and would work with `detect`.
pub fn suggest_detect(error: &clap::Error, arguments: &[OsString]) -> Option<String> {
    let lacks_subcommand = matches!(
        error.kind(),
        ErrorKind::InvalidSubcommand | ErrorKind::UnknownArgument
    );
    if !lacks_subcommand {
        return None;
    }
    let (program, words) = arguments.split_first()?;
    let with_detect = [&[program.clone(), "detect".into()], words].concat();
    let Command::Detect(args) = Cli::try_parse_from(with_detect).ok()?.command else {
        return None;
    };
    let first = args.paths.first()?;
    if !(first.exists() || has_image_ending(first) || is_video(first)) {
        return None;
    }
    let shown = joined_if_safe(words).unwrap_or_else(|| "PATH...".into());
    Some(format!(
        "a command has to come first; to find faces, run `faceloc detect {shown}`"
    ))
}

/// Joins some words, unless they are too many, or a shell would read one as more than a name.
fn joined_if_safe(words: &[OsString]) -> Option<String> {
    let words: Vec<&str> = words
        .iter()
        .map(|word| word.to_str())
        .collect::<Option<_>>()?;
    let is_plain = |character: char| character.is_alphanumeric() || "-_./=:+".contains(character);
    let are_plain = words.iter().all(|word| word.chars().all(is_plain));
    (are_plain && words.len() <= MOST_WORDS_SHOWN).then(|| words.join(" "))
}
