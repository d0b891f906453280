//! The one result of a command, in a file that appears whole or not at all, or on standard output.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use faceloc_saving::{self as saving, Replacement};

use crate::names::{self, RealPath};

pub fn write(
    path: Option<&Path>,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    match path {
        Some(path) => {
            write_file(path, contents).with_context(|| format!("cannot write {}", path.display()))
        }
        None => buffered(io::stdout(), contents).context("cannot write the results"),
    }
}

fn buffered(
    to: impl Write,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut to = BufWriter::new(to);
    contents(&mut to)?;
    to.flush()
}

/// An ordinary file comes to be in the place that a link leads to, and with the permissions that it had.
fn write_file(
    path: &Path,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    if names::is_special(path) {
        return buffered(File::options().write(true).open(path)?, contents);
    }
    let path = path.real().or_else(|_| std::path::absolute(path))?;
    saving::clear_beside(&path);
    let mut file = Replacement::edit(&path)?;
    buffered(&mut file, contents)?;
    file.finish().map(drop)
}
