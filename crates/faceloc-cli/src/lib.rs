//! The `faceloc` command, as a function, so that the Python package can install it too. Not a public API.
#![forbid(unsafe_code)]

mod args;
mod bench;
mod blur;
mod cluster;
mod detect;
mod doctor;
mod export;
mod head;
mod identify;
mod models;
mod names;
mod overwriting;
mod row_text;
mod settings;
mod terminal;
mod whole_file;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;
use clap::{CommandFactory, Parser};

use crate::args::{Cli, Command};

/// How a command that ran to its end went.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Fine = 0,
    SomeFailed = 1,
}

const COULD_NOT_START: u8 = 2;

/// Runs a command line, and returns the exit code. `this` is how to start the command again in another process.
pub fn run(arguments: Vec<OsString>, this: Vec<OsString>) -> u8 {
    let arguments = args::with_switch_joined(arguments);
    let mut cli = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
        Err(error) => return usage(&error, &arguments),
    };
    terminal::start(cli.verbose, cli.quiet);
    if cfg!(windows) {
        cli.command.expand_wildcards();
    }
    let outcome = match cli.command {
        Command::Detect(args) => detect::run(&args),
        Command::Blur(args) => blur::run(&args),
        Command::Identify(args) => identify::run(&args),
        Command::Cluster(args) => cluster::run(&args),
        Command::Export(args) => export::run(&args),
        Command::Doctor(args) => doctor::run(&args),
        Command::Bench(args) => bench::run(&args, &this),
        Command::Models(command) => models::run(&command),
        Command::Man { folder } => write_man_pages(&folder).map(|()| Outcome::Fine),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "faceloc", &mut script);
            io::stdout()
                .write_all(&script)
                .map(|()| Outcome::Fine)
                .map_err(Into::into)
        }
    };
    match outcome {
        Ok(outcome) => outcome as u8,
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            0
        }
        Err(error) => {
            terminal::fatal(&with_causes(&error));
            COULD_NOT_START
        }
    }
}

fn write_man_pages(folder: &Path) -> anyhow::Result<()> {
    let written = std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder));
    written.with_context(|| format!("cannot write to {}", folder.display()))
}

fn usage(error: &clap::Error, arguments: &[OsString]) -> u8 {
    let Some(suggestion) = args::suggestion(error, arguments) else {
        return terminal::usage(error, arguments).map_or(0, |()| error.exit_code() as u8);
    };
    terminal::fatal(&suggestion);
    COULD_NOT_START
}

/// An error and its causes, each once: the message of one of the library's holds its source's already.
fn with_causes(error: &anyhow::Error) -> String {
    let mut messages = Vec::new();
    for cause in error.chain() {
        let message = cause.to_string();
        if !messages
            .last()
            .is_some_and(|last: &String| last.ends_with(&message))
        {
            messages.push(message);
        }
        if cause.is::<faceloc::Error>() {
            break;
        }
    }
    messages.join(": ")
}
