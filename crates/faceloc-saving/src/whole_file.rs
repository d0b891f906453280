//! Writes a result to a path that a user has named.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::leftovers::clear_beside;
use crate::paths::{self, RealPath};
use crate::replacement::Replacement;

/// Writes what `contents` produces to a file that appears whole or not at all.
///
/// If `path` is a link, the file that it leads to is replaced. A device or a pipe is simply written
/// to.
pub fn write_whole(
    path: &Path,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    if paths::is_special(path) {
        return write_buffered(File::options().write(true).open(path)?, contents);
    }
    let path = path.real().or_else(|_| std::path::absolute(path))?;
    clear_beside(&path);
    let mut file = Replacement::edit(&path)?;
    write_buffered(&mut file, contents)?;
    file.finish()?;
    Ok(())
}

/// Writes what `contents` produces through a buffer, and flushes it.
pub fn write_buffered(
    to: impl Write,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut to = BufWriter::new(to);
    contents(&mut to)?;
    to.flush()
}
