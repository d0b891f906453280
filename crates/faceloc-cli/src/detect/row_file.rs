//! An ordinary file of rows, which one run writes at a time.
//!
//! A row that is tried again is added at the end like any other. Only a run that comes to its end drops the outdated
//! ones, by putting a whole new file in the place of this one. So a kill at any moment loses no row.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use faceloc_saving::{self as saving, Claim, Replacement};
use sha2::{Digest, Sha256};

use super::row_lines;
use super::stored_row::StoredRow;
use crate::names::{RealPath, folded_on_windows};

/// All the bytes of a file.
const WHOLE: Range<u64> = 0..u64::MAX;

/// Stands for a path in little memory. `a`, `./a` and its full path have one key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key([u8; 16]);

impl Key {
    pub fn of(path: &Path) -> Self {
        let full: PathBuf = std::path::absolute(path)
            .unwrap_or(path.into())
            .components()
            .collect();
        let hash = Sha256::digest(folded_on_windows(&full).as_os_str().as_encoded_bytes());
        Self(std::array::from_fn(|at| hash[at]))
    }
}

type ReadBytes<'a> = dyn Fn(Range<u64>) -> io::Result<Vec<u8>> + 'a;

pub struct RowFile {
    file: File,
    path: PathBuf,
}

impl RowFile {
    /// Opens or makes the file, and keeps other writers out.
    pub fn open(path: &Path) -> Result<Self> {
        let opened = Self {
            file: claim(path)?,
            path: path.into(),
        };
        if let Ok(place) = path.real() {
            saving::clear_beside(&place);
        }
        Ok(opened)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn is_empty(&self) -> io::Result<bool> {
        Ok(self.file.metadata()?.len() == 0)
    }

    /// Rows are added from `len` on.
    pub fn cut_to(&mut self, len: u64) -> io::Result<()> {
        self.file.set_len(len)?;
        self.file.seek(SeekFrom::Start(len)).map(drop)
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)
    }

    /// Writes the rows again as faceloc writes them, if an editor has saved them in another way: in UTF-16, with a byte
    /// order mark, with blank lines or other line ends, or without the last line's end. This comes before any reading.
    pub fn normalize(&mut self) -> Result<()> {
        if row_lines::is_normal(self.part(WHOLE)?)? {
            return Ok(());
        }
        let place = self.path.real()?;
        let mut replacement = Replacement::edit(&place)?;
        row_lines::copy_normalized(self.part(WHOLE)?, &mut replacement)?;
        self.replace_with(replacement, &place)
    }

    /// Calls `visit` with each whole row and the bytes that it takes, and returns where the last of them ends.
    pub fn read_rows(
        &self,
        visit: impl FnMut(&StoredRow<'_>, Range<u64>) -> Result<()>,
    ) -> Result<u64> {
        row_lines::for_each_row(self.part(WHOLE)?, visit)
    }

    /// Drops the rows that start at these offsets, and a last one that is not whole.
    pub fn drop_rows(&mut self, outdated: &HashSet<u64>) -> Result<()> {
        if outdated.is_empty() {
            return Ok(());
        }
        self.rearrange(|_, start| (!outdated.contains(&start)).then_some(()))
    }

    /// Waits for the disk, which may only now report an error. Then drops the rows that start at the `outdated` offsets,
    /// and puts each path's new rows in the place of its old one.
    pub fn finish(&mut self, outdated: &HashSet<u64>) -> Result<()> {
        self.file.sync_all()?;
        if outdated.is_empty() {
            return Ok(());
        }
        let mut gaps: HashMap<Key, Vec<u64>> = HashMap::new();
        let mut place_before = 0;
        let place = |row: &StoredRow<'_>, start: u64| {
            let key = Key::of(&row.path.path());
            if outdated.contains(&start) {
                // A video's new rows stay together, so those of its frames leave no gaps.
                if row.frame.is_none() {
                    gaps.entry(key).or_default().push(start);
                }
                return None;
            }
            let goes_on = row.frame.is_some_and(|frame| frame > 0);
            let gap = gaps.get_mut(&key).and_then(Vec::pop);
            place_before = gap.unwrap_or(if goes_on { place_before } else { start });
            Some(place_before)
        };
        self.rearrange(place)
            .context("the rows that were tried again are in it twice, until --resume is run again")
    }

    /// Sorts the rows by their `place`, which is given a row and its offset, and drops those that have none.
    pub fn rearrange<P: Ord>(
        &mut self,
        mut place: impl FnMut(&StoredRow<'_>, u64) -> Option<P>,
    ) -> Result<()> {
        let mut rows = Vec::new();
        let end = self.read_rows(|row, bytes| {
            rows.extend(place(row, bytes.start).map(|place| (place, bytes)));
            Ok(())
        })?;
        rows.sort_by(|a, b| a.0.cmp(&b.0));
        let mut parts: Vec<Range<u64>> = Vec::new();
        for (_, bytes) in rows {
            match parts.last_mut().filter(|last| last.end == bytes.start) {
                Some(last) => last.end = bytes.end,
                None => parts.push(bytes),
            }
        }
        if matches!(&parts[..], [only] if *only == (0..end)) {
            return Ok(());
        }
        let place = self.path.real()?;
        let mut replacement = Replacement::edit(&place)?;
        for bytes in parts {
            io::copy(&mut self.part(bytes)?, &mut replacement)?;
        }
        self.replace_with(replacement, &place)
    }

    /// Puts what `change` gives in the place of each row, or drops the row. `change` can read any other bytes of the file.
    pub fn rewrite_rows(
        &mut self,
        mut change: impl FnMut(&StoredRow<'_>, &ReadBytes<'_>) -> Result<Option<Vec<u8>>>,
    ) -> Result<()> {
        let place = self.path.real()?;
        let mut replacement = BufWriter::new(Replacement::edit(&place)?);
        let read = |bytes: Range<u64>| {
            // The rows are read on from here.
            let position = (&self.file).stream_position()?;
            let mut text = Vec::new();
            self.part(bytes)?.read_to_end(&mut text)?;
            (&self.file).seek(SeekFrom::Start(position))?;
            Ok(text)
        };
        self.read_rows(|row, _| {
            Ok(replacement.write_all(&change(row, &read)?.unwrap_or_default())?)
        })?;
        self.replace_with(
            replacement
                .into_inner()
                .map_err(io::IntoInnerError::into_error)?,
            &place,
        )
    }

    fn replace_with(&mut self, replacement: Replacement, place: &Path) -> Result<()> {
        if cfg!(windows) {
            // Windows replaces no file that is open, nor one that a second run takes meanwhile.
            self.file = File::open("NUL")?;
            drop(replacement.finish()?);
            self.file = claim(place)?;
        } else {
            // Both files are locked while one takes the other's place, so a second run always finds a lock.
            let new_file = replacement.finish()?;
            if was_replaced(&self.file, place)? {
                self.file = new_file;
            }
        }
        self.file.seek(SeekFrom::End(0))?;
        Ok(())
    }

    fn part(&self, bytes: Range<u64>) -> io::Result<io::Take<&File>> {
        let mut file = &self.file;
        file.seek(SeekFrom::Start(bytes.start))?;
        Ok(file.take(bytes.end - bytes.start))
    }
}

fn claim(path: &Path) -> Result<File> {
    match Claim::to_write(path)? {
        Claim::Ours(file) | Claim::Unknown(file) if !was_replaced(&file, path)? => Ok(file),
        _ if cfg!(windows) => {
            bail!("another faceloc is writing to this file, or another program holds it")
        }
        _ => bail!("another faceloc is writing to this file"),
    }
}

/// Whether another run has put a new file at `path` between the opening of `file` and its locking.
#[cfg(unix)]
fn was_replaced(file: &File, path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    Ok(file.metadata()?.ino() != path.metadata()?.ino())
}

/// Opening and claiming are one step.
#[cfg(not(unix))]
fn was_replaced(_: &File, _: &Path) -> io::Result<bool> {
    Ok(false)
}
