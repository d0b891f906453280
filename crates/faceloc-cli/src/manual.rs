//! `faceloc man` and `faceloc completions`, which are both made from the arguments' definitions.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::args::Cli;
use crate::outcome::Outcome;

pub fn write_man_pages(folder: &Path) -> Result<Outcome> {
    fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(Outcome::Fine)
}

pub fn print_completions(shell: Shell) -> Result<Outcome> {
    // clap panics if it cannot write, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "faceloc", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Outcome::Fine)
}
