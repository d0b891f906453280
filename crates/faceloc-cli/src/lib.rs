//! The `faceloc` command as a function, so that the Python package can install it too.
//!
//! This crate holds the arguments, the messages and the progress bar. Each subcommand's module
//! turns its arguments into the options of a library, which does the work. The crate makes no
//! promise of stability.
#![forbid(unsafe_code)]

mod args;
mod bench;
mod blur;
mod cluster;
mod detect;
mod doctor;
mod export;
mod identify;
mod manual;
mod models;
mod outcome;
mod progress;
mod serve;
mod terminal;

use std::ffi::OsString;
use std::io;

use clap::Parser;
use faceloc::ModelStore;
use faceloc_rows::{find_cause, with_causes};

use crate::args::{Cli, Command};
use crate::outcome::{COULD_NOT_START, Outcome};

/// Runs a command line, and returns the exit code.
///
/// `this` is the program, with any first arguments, that starts the command again in another
/// process. `store` says where the published weights are.
pub fn run(arguments: Vec<OsString>, this: Vec<OsString>, store: &ModelStore) -> u8 {
    let arguments = args::join_show_distance(arguments);
    let mut cli = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
        Err(error) => return explain_usage(&error, &arguments),
    };
    faceloc::internal::allow_amx();
    faceloc::internal::pipeline::quiet_decoder_panics();
    terminal::start_logging(cli.log_level());
    if cfg!(windows) {
        cli.command.expand_wildcards();
    }
    let store = &cli.store(store);
    cli.command.use_store(store);
    match run_command(&cli.command, &this, store) {
        Ok(outcome) => outcome as u8,
        // Whoever reads the results has seen enough, as `head` has after ten lines.
        Err(error) if is_broken_pipe(&error) => Outcome::Fine as u8,
        Err(error) => {
            terminal::fatal(&with_causes(error.as_ref()));
            COULD_NOT_START
        }
    }
}

fn run_command(
    command: &Command,
    this: &[OsString],
    store: &ModelStore,
) -> anyhow::Result<Outcome> {
    match command {
        Command::Detect(args) => detect::run(args),
        Command::Blur(args) => blur::run(args),
        Command::Identify(args) => identify::run(args),
        Command::Cluster(args) => cluster::run(args),
        Command::Export(args) => export::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Bench(args) => bench::run(args, this),
        Command::Models(command) => models::run(command, store),
        Command::Man { folder } => manual::write_man_pages(folder),
        Command::Completions { shell } => manual::print_completions(*shell),
    }
}

/// Prints the help, the version, or what is wrong with the arguments. Returns the exit code.
fn explain_usage(error: &clap::Error, arguments: &[OsString]) -> u8 {
    if let Some(suggestion) = args::suggest_detect(error, arguments) {
        terminal::fatal(&suggestion);
        return COULD_NOT_START;
    }
    match terminal::print_usage(error, arguments) {
        Ok(()) => error.exit_code() as u8,
        // The reader of the help has gone.
        Err(_) => Outcome::Fine as u8,
    }
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    let cause = find_cause::<io::Error>(error.as_ref());
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
