//! The one result of a command, in a file that appears whole or not at all, or on standard output.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use faceloc::saving::{self, Replacement};

use crate::names::{self, RealPath};

/// Refuses a file that would be lost.
pub fn check(path: Option<&Path>, overwrite: bool) -> Result<()> {
    let is_filled = |path: &&Path| fs::metadata(path).is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0);
    let Some(path) = path.filter(is_filled) else { return Ok(()) };
    ensure!(overwrite, "{}: this file is not empty; --overwrite replaces it", path.display());
    let head = crate::head::read(path, 64).with_context(|| path.display().to_string())?;
    ensure!(
        !faceloc::files::starts_like_an_image(&head),
        "{}: this file is an image, and is not overwritten",
        path.display()
    );
    Ok(())
}

pub fn write(path: Option<&Path>, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    match path {
        Some(path) => write_file(path, contents).with_context(|| format!("cannot write {}", path.display())),
        None => buffered(io::stdout(), contents).context("cannot write the results"),
    }
}

fn buffered(to: impl Write, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut to = BufWriter::new(to);
    contents(&mut to)?;
    to.flush()
}

/// An ordinary file comes to be in the place that a link leads to, and with the permissions that it had.
fn write_file(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    if names::is_special(path) {
        return buffered(File::options().write(true).open(path)?, contents);
    }
    let path = path.real().or_else(|_| std::path::absolute(path))?;
    saving::clear_beside(&path);
    let mut file = Replacement::edit(&path)?;
    buffered(&mut file, contents)?;
    file.finish().map(drop)
}
