//! Everything that goes to standard error, kept clear of the progress bar and free of control characters.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use indicatif::ProgressBar;
use log::{Level, LevelFilter, Log, Metadata, Record};

static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

struct Logger;

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("faceloc")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            let kind = match record.level() {
                Level::Error => "error: ",
                Level::Warn => "warning: ",
                _ => "",
            };
            say(&format!(
                "faceloc: {kind}{}",
                printable(record.args().to_string())
            ));
        }
    }

    fn flush(&self) {}
}

pub fn start(verbose: bool, quiet: bool) {
    // Where the command runs inside another program, that program's logger stays.
    let _ = log::set_logger(&Logger);
    log::set_max_level(match (verbose, quiet) {
        (true, _) => LevelFilter::Debug,
        (_, true) => LevelFilter::Error,
        _ => LevelFilter::Info,
    });
}

/// Messages go above this bar from now on.
pub fn show(bar: Option<ProgressBar>) {
    *BAR.lock().unwrap_or_else(PoisonError::into_inner) = bar;
}

/// Runs `write` with the progress bar out of the way.
pub fn beside_bar<T>(write: impl FnOnce() -> T) -> T {
    let bar = BAR.lock().unwrap_or_else(PoisonError::into_inner).clone();
    match bar {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

fn say(line: &str) {
    // With standard error closed there is nobody to tell.
    let _ = beside_bar(|| io::stderr().write_all(format!("{line}\n").as_bytes()));
}

/// The error that ends the command. It may have several lines.
pub fn fatal(message: &str) {
    say(&format!(
        "faceloc: error: {}",
        message
            .lines()
            .map(printable)
            .collect::<Vec<_>>()
            .join("\n  ")
    ));
}

/// Prints help, or what is wrong with a command line. clap quotes arguments as they are, and a shell's `*` can make one
/// of any file's name.
pub fn usage(error: &clap::Error, arguments: &[OsString]) -> io::Result<()> {
    let has_controls = arguments
        .iter()
        .any(|argument| argument.to_string_lossy().contains(char::is_control));
    if !(has_controls && error.use_stderr()) {
        return error.print();
    }
    error
        .render()
        .to_string()
        .lines()
        .for_each(|line| say(&printable(line)));
    Ok(())
}

/// Text with its control characters, and bytes that are not UTF-8, written as escapes.
pub fn printable(text: impl AsRef<OsStr>) -> String {
    let mut shown = String::new();
    for chunk in text.as_ref().as_encoded_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_control() {
                shown.extend(character.escape_default())
            } else {
                shown.push(character)
            }
        }
        shown.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    shown
}

/// JSON on one line.
pub fn json(value: &impl serde::Serialize) -> serde_json::Result<String> {
    serde_json::to_string(value).map(without_upper_controls)
}

/// JSON allows the upper control characters in its strings, and a terminal would obey them.
pub fn without_upper_controls(json: String) -> String {
    let is_upper = |character: char| character.is_control() && character > ' ';
    if !json.contains(is_upper) {
        return json;
    }
    json.chars()
        .map(|c| {
            if is_upper(c) {
                format!("\\u{:04x}", c as u32)
            } else {
                c.into()
            }
        })
        .collect()
}

/// Writes a report to standard output.
pub fn print(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}
