//! Everything that goes to the terminal, kept clear of the progress bar and free of control
//! characters.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use faceloc_rows::escape::has_controls;
pub use faceloc_rows::escape::{json, printable};
use faceloc_saving::{write_buffered, write_whole};
use indicatif::ProgressBar;
use log::{Level, LevelFilter, Log, Metadata, Record};

/// The start of the error for results that standard output did not take.
pub const CANNOT_WRITE_RESULTS: &str = "cannot write the results";

/// The progress bar that is showing, if one is.
static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Writes what faceloc's crates log to standard error, and drops what others log.
struct Logger;

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("faceloc")
    }

    fn log(&self, record: &Record<'_>) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let kind = match record.level() {
            Level::Error => "error: ",
            Level::Warn => "warning: ",
            _ => "",
        };
        let message = printable(record.args().to_string());
        say(&format!("faceloc: {kind}{message}"));
    }

    fn flush(&self) {}
}

pub fn start_logging(level: LevelFilter) {
    // Where the command runs inside another program, that program's logger stays.
    let _ = log::set_logger(&Logger);
    log::set_max_level(level);
}

/// Tells which progress bar is showing from now on, so that messages can go above it.
pub fn set_bar(bar: Option<ProgressBar>) {
    *BAR.lock().unwrap_or_else(PoisonError::into_inner) = bar;
}

/// Runs `write` with the progress bar out of the way.
fn beside_bar<T>(write: impl FnOnce() -> T) -> T {
    let bar = BAR.lock().unwrap_or_else(PoisonError::into_inner).clone();
    match bar {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

/// Writes a line to standard error.
fn say(line: &str) {
    // If standard error is closed, there is nobody to tell.
    let _ = beside_bar(|| io::stderr().write_all(format!("{line}\n").as_bytes()));
}

/// Shows the error that ends the command. It may have several lines.
pub fn fatal(message: &str) {
    let lines: Vec<String> = message.lines().map(printable).collect();
    say(&format!("faceloc: error: {}", lines.join("\n  ")));
}

/// Prints the help, or what is wrong with a command line.
pub fn print_usage(error: &clap::Error, arguments: &[OsString]) -> io::Result<()> {
    // clap quotes arguments as they are, and a shell's `*` can make one of any file's name.
    let may_quote_controls = error.use_stderr() && arguments.iter().any(|word| has_controls(word));
    if !may_quote_controls {
        return error.print();
    }
    for line in error.render().to_string().lines() {
        say(&printable(line));
    }
    Ok(())
}

/// Writes a report to standard output.
pub fn print(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}

/// Writes some lines of results while a progress bar may be showing.
pub fn write_lines(to: &mut dyn Write, lines: &[u8], is_terminal: bool) -> io::Result<()> {
    if is_terminal {
        beside_bar(|| to.write_all(lines))
    } else {
        to.write_all(lines)
    }
}

/// Writes a command's one result to a file that appears whole or not at all, or else to standard
/// output.
pub fn write_result(
    file: Option<&Path>,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let Some(file) = file else {
        return write_buffered(io::stdout(), contents).context(CANNOT_WRITE_RESULTS);
    };
    write_whole(file, contents).with_context(|| format!("cannot write {}", file.display()))
}
