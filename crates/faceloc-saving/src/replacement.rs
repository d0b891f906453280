//! A file that takes another's place once it is whole.

use std::fs::{self, File};
use std::io::ErrorKind::{InvalidInput, Unsupported};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::ownership;
use crate::unfinished::{self, Unfinished, folder_of};

/// A file that is being written. Dropping it before [`Self::finish`] leaves the target as it was.
///
/// It takes over the permissions, the owner and the extended attributes of the file that it
/// replaces. The target's folder is made if it is missing.
pub struct Replacement {
    unfinished: Unfinished,
    target: PathBuf,
    /// The target itself, open for writing, if the contents have to end up in that very file in
    /// order to keep its owner or its other names.
    original: Option<File>,
    syncs: bool,
}

impl Replacement {
    /// Starts a file that replaces the name `target`. If that name is a link, the file that it
    /// leads to stays as it is.
    pub fn of(target: &Path) -> io::Result<Self> {
        let unfinished = Unfinished::in_folder(make_folder_of(target)?)?;
        Ok(Self::new(unfinished, target))
    }

    /// Starts a file as [`Self::of`] does, and gives a hidden path at which a child process can
    /// write it.
    pub fn for_another_program(target: &Path) -> io::Result<(Self, PathBuf)> {
        let (unfinished, path) = Unfinished::named(make_folder_of(target)?)?;
        Ok((Self::new(unfinished, target), path))
    }

    /// Starts new contents for a user's file, which all its hard links get too. The caller has
    /// resolved any symbolic links in `target`.
    pub fn edit(target: &Path) -> io::Result<Self> {
        let mut replacement = Self::of(target)?;
        if ownership::would_lose_owner_or_links(target, replacement.unfinished.file())? {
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

    /// Gives the file the owner of `companion`, and lets nobody read it who cannot read that.
    #[must_use]
    pub fn owned_like(self, companion: &Path) -> Self {
        ownership::copy_from_companion(companion, self.unfinished.file());
        self
    }

    /// Lets [`Self::finish`] return without waiting for the disk. This is for files that come in
    /// thousands, and that another run can make again.
    #[must_use]
    pub fn without_sync(mut self) -> Self {
        self.syncs = false;
        self
    }

    /// Writes the last `bytes`, and finishes.
    pub fn finish_with(mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes)?;
        self.finish()?;
        Ok(())
    }

    /// Puts the file in the target's place. The file that is returned is locked until it is closed.
    pub fn finish(self) -> io::Result<File> {
        if self.syncs {
            self.unfinished.file().sync_all()?;
        }
        let Some(mut original) = self.original else {
            return self.unfinished.rename(&self.target);
        };

        // The new file stands in for the original while that is rewritten, so the target is whole
        // at every moment. The original gets its name back even if the rewriting fails.
        let set_aside = unfinished::hidden_link(&self.target)?;
        let mut stand_in = self.unfinished.rename(&self.target)?;
        let rewritten = rewrite(&mut original, &mut stand_in);
        unfinished::rename_hidden(set_aside, &self.target)?;
        rewritten?;
        Ok(stand_in)
    }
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

/// Gives `original` the contents of `new`.
///
/// The part past the original's end is written first, so a full disk leaves the original as it was.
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

/// Waits until the names in a folder are on the disk, so that they outlast a loss of power. Windows
/// and some network shares have no way to ask for that.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(windows) {
        return Ok(());
    }
    match File::open(folder)?.sync_all() {
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported) => Ok(()),
        synced => synced,
    }
}

fn make_folder_of(file: &Path) -> io::Result<&Path> {
    let folder = folder_of(file);
    fs::create_dir_all(folder)?;
    Ok(folder)
}
