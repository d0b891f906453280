//! The one way in which faceloc writes a file: it appears whole or not at all.
//!
//! The contents go into a new file in the same folder, which then takes the target's place. Where the system allows, that
//! file has no name until it is whole, so a run that is killed leaves nothing. Elsewhere it has a hidden name, and the
//! next run [clears](clear_folder) it.
//!
//! This crate is internal to `faceloc` and makes no promise of stability.
#![forbid(unsafe_code)]

mod head;
mod leftovers;
mod ownership;
pub mod paths;
mod sharing;
mod unfinished;
mod whole_file;

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

pub use head::read_head;
pub use leftovers::{clear_beside, clear_folder, clear_tree};
pub use sharing::Claim;
use unfinished::Unfinished;
pub use whole_file::{write_buffered, write_whole};

/// A file that is being written. Dropping it before [`Self::finish`] leaves the target as it was.
///
/// It takes over the permissions, the owner and the extended attributes of the file that it replaces.
pub struct Replacement {
    unfinished: Unfinished,
    target: PathBuf,
    /// The target itself, if the contents have to end up in that very file, to keep its other names or its owner.
    original: Option<File>,
    syncs: bool,
}

impl Replacement {
    /// A file that replaces the name `target`. What a link of that name led to stays as it is.
    pub fn of(target: &Path) -> io::Result<Self> {
        let unfinished = Unfinished::in_folder(make_folder_of(target)?)?;
        Ok(Self::new(unfinished, target))
    }

    /// As [`Self::of`], with a hidden path at which a child process can write it.
    pub fn for_another_program(target: &Path) -> io::Result<(Self, PathBuf)> {
        let (unfinished, path) = Unfinished::named(make_folder_of(target)?)?;
        Ok((Self::new(unfinished, target), path))
    }

    /// New contents for a user's file, which all its hard links get too. `target` has its symbolic links resolved.
    pub fn edit(target: &Path) -> io::Result<Self> {
        let mut replacement = Self::of(target)?;
        if ownership::would_be_lost(target, replacement.unfinished.file())? {
            replacement.original = Some(File::options().write(true).open(target)?);
        }
        Ok(replacement)
    }

    fn new(unfinished: Unfinished, target: &Path) -> Self {
        ownership::take_over(target, unfinished.file());
        Self {
            unfinished,
            target: target.into(),
            original: None,
            syncs: true,
        }
    }

    /// Gives it the owner of `companion`, and lets nobody read it who cannot read that file.
    #[must_use]
    pub fn owned_like(self, companion: &Path) -> Self {
        ownership::share(companion, self.unfinished.file());
        self
    }

    /// Does not wait for the disk. This is for files that come in thousands, and that another run can make again.
    #[must_use]
    pub fn without_sync(self) -> Self {
        Self {
            syncs: false,
            ..self
        }
    }

    /// Writes the last `bytes`, and finishes.
    pub fn finish_with(mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes)?;
        self.finish().map(drop)
    }

    /// Puts it in the target's place. The file that is returned stays locked until it is closed.
    pub fn finish(self) -> io::Result<File> {
        if self.syncs {
            self.unfinished.file().sync_all()?;
        }
        let Some(mut original) = self.original else {
            return self.unfinished.rename(&self.target);
        };

        // The new file stands in for the original while that is rewritten, so the target is whole at every moment.
        let set_aside = unfinished::hidden_link(&self.target)?;
        let mut stand_in = self.unfinished.rename(&self.target)?;
        let rewritten = rewrite(&mut original, &mut stand_in);
        unfinished::rename_hidden(set_aside, &self.target)?;
        rewritten.map(|()| stand_in)
    }
}

/// Gives `original` the contents of `new`. It grows first, so a full disk leaves it as it was.
fn rewrite(original: &mut File, new: &mut File) -> io::Result<()> {
    let old_len = original.seek(SeekFrom::End(0))?;
    new.seek(SeekFrom::Start(old_len))?;
    if let Err(error) = io::copy(new, original) {
        original.set_len(old_len)?;
        return Err(error);
    }
    original.rewind()?;
    new.rewind()?;
    io::copy(&mut new.take(old_len), original)?;
    original.set_len(new.metadata()?.len())?;
    original.sync_all()
}

impl Write for Replacement {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unfinished.file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Replacement {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.unfinished.file().seek(position)
    }
}

fn folder_of(file: &Path) -> &Path {
    match file.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

fn make_folder_of(file: &Path) -> io::Result<&Path> {
    let folder = folder_of(file);
    fs::create_dir_all(folder)?;
    Ok(folder)
}

#[cfg(test)]
mod tests;
