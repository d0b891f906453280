//! An ordinary file of rows, which one run writes at a time.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use faceloc_saving::paths::RealPath;
use faceloc_saving::{Claim, ClaimedFile, Replacement};

use super::error::{Result, StoreError};
use super::lines::{self, RowReader};
use super::path_key::PathKey;
use super::stored_row::StoredRow;

/// A range that covers all the bytes of any file.
const WHOLE: Range<u64> = 0..u64::MAX;

/// An open file of rows. Its rows are told apart by the offsets at which they start.
pub struct RowFile {
    file: ClaimedFile,
    path: PathBuf,
}

impl RowFile {
    /// Opens or makes the file, and keeps other writers out.
    pub fn open(path: &Path) -> Result<Self> {
        let file = claim(path)?;
        if let Ok(real) = path.real() {
            faceloc_saving::clear_beside(&real);
        }
        let path = path.into();
        Ok(Self { file, path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn is_empty(&self) -> io::Result<bool> {
        Ok(self.file.metadata()?.len() == 0)
    }

    /// Drops all but the first `len` bytes. New rows are added from there on.
    pub fn truncate(&mut self, len: u64) -> io::Result<()> {
        self.file.set_len(len)?;
        self.file.seek(SeekFrom::Start(len))?;
        Ok(())
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)
    }

    /// Waits for the disk, which may only now report an error.
    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_all()
    }

    /// Writes the rows again as faceloc writes them, if an editor has saved them in another way: in
    /// UTF-16, with a byte order mark, with blank lines or other line ends, or without the last
    /// line's end. Call this before reading any row.
    pub fn normalize(&mut self) -> Result<()> {
        if lines::is_normal(self.part(WHOLE)?)? {
            return Ok(());
        }
        self.rewrite(|old, new| lines::copy_normalized(old.part(WHOLE)?, new))
    }

    /// Starts to read the rows from the first.
    pub fn rows(&self) -> io::Result<RowReader<impl Read>> {
        Ok(RowReader::new(self.part(WHOLE)?))
    }

    /// Reads some bytes without disturbing a reading of the [rows](Self::rows).
    pub fn read_span(&self, span: Range<u64>) -> io::Result<Vec<u8>> {
        let mut file: &File = &self.file;
        let position = file.stream_position()?;
        let mut bytes = Vec::new();
        self.part(span)?.read_to_end(&mut bytes)?;
        file.seek(SeekFrom::Start(position))?;
        Ok(bytes)
    }

    /// Drops the rows that start at these offsets.
    pub fn drop_rows(&mut self, starts: &HashSet<u64>) -> Result<()> {
        if starts.is_empty() {
            return Ok(());
        }
        self.rearrange(|row| (!starts.contains(&row.span.start)).then_some(row.span.start))
    }

    /// Drops the rows that start at these offsets, and moves the later rows of the same inputs up
    /// into their places.
    pub fn replace_rows(&mut self, starts: &HashSet<u64>) -> Result<()> {
        if starts.is_empty() {
            return Ok(());
        }
        let mut gaps: HashMap<PathKey, Vec<u64>> = HashMap::new();
        let mut position = 0;
        self.rearrange(|row| {
            if starts.contains(&row.span.start) {
                // A video's new rows stay together, so the rows of its old frames leave no gaps.
                if row.frame.is_none() {
                    gaps.entry(row.key()).or_default().push(row.span.start);
                }
                return None;
            }
            match gaps.get_mut(&row.key()).and_then(Vec::pop) {
                Some(gap) => position = gap,
                // The frame goes wherever the one before it went.
                None if row.is_later_frame() => {}
                None => position = row.span.start,
            }
            Some(position)
        })
    }

    /// Sorts the rows by the number that `position_of` gives them, and drops those that get none.
    /// Rows with equal numbers keep their order.
    pub fn rearrange(
        &mut self,
        mut position_of: impl FnMut(&StoredRow<'_>) -> Option<u64>,
    ) -> Result<()> {
        let mut kept = Vec::new();
        let mut rows = self.rows()?;
        while let Some(row) = rows.next_row()? {
            if let Some(position) = position_of(&row) {
                kept.push((position, row.span));
            }
        }
        let all_rows = 0..rows.end_of_rows();
        drop(rows);

        kept.sort_by_key(|(position, _)| *position);
        let spans = joined(kept.into_iter().map(|(_, span)| span));
        if spans == [all_rows] {
            return Ok(());
        }
        self.rewrite(|old, new| {
            for span in spans {
                io::copy(&mut old.part(span)?, new)?;
            }
            Ok(())
        })
    }

    /// Replaces the file by what `write` makes of it. The new file appears whole or not at all.
    pub fn rewrite(
        &mut self,
        write: impl FnOnce(&Self, &mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let real = self.path.real()?;
        let mut new = BufWriter::new(Replacement::edit(&real)?);
        write(self, &mut new)?;
        let replacement = new.into_inner().map_err(io::IntoInnerError::into_error)?;

        if cfg!(windows) {
            // Windows replaces no file that is open, so this one has to be closed first. Nor does
            // it replace one that a second run has taken meanwhile.
            self.file = File::open("NUL")?.into();
            drop(replacement.finish()?);
            self.file = claim(&real)?;
        } else {
            // Both files are locked while one takes the other's place, so a second run always finds
            // a lock. A file with hard links is rewritten in place, and stays the one that is open.
            let new_file = replacement.finish()?;
            if was_replaced(&self.file, &real)? {
                self.file = new_file.into();
            }
        }
        self.file.seek(SeekFrom::End(0))?;
        Ok(())
    }

    fn part(&self, span: Range<u64>) -> io::Result<io::Take<&File>> {
        let mut file: &File = &self.file;
        file.seek(SeekFrom::Start(span.start))?;
        Ok(file.take(span.end - span.start))
    }
}

/// Joins each span to the one before it, if it starts where that ends.
fn joined(spans: impl Iterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let mut joined: Vec<Range<u64>> = Vec::new();
    for span in spans {
        match joined.last_mut() {
            Some(last) if last.end == span.start => last.end = span.end,
            _ => joined.push(span),
        }
    }
    joined
}

fn claim(path: &Path) -> Result<ClaimedFile> {
    match Claim::to_write(path)? {
        // Another run can put a new file at the path between the opening and the locking.
        Claim::Ours(file) | Claim::Unknown(file) if !was_replaced(&file, path)? => Ok(file),
        _ => Err(StoreError::InUse),
    }
}

/// Whether `path` now leads to another file than the one that is open.
#[cfg(unix)]
fn was_replaced(file: &File, path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    Ok(file.metadata()?.ino() != path.metadata()?.ino())
}

/// On Windows, opening and claiming are one step, and no file can be replaced while it is open.
#[cfg(not(unix))]
fn was_replaced(_: &File, _: &Path) -> io::Result<bool> {
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_row_takes_the_place_of_the_one_that_it_replaces() {
        let failed = "{\"path\":\"a\",\"error\":\"no\"}\n";
        let other = "{\"path\":\"b\"}\n";
        let retried = "{\"path\":\"a\"}\n";
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("rows.jsonl");

        let mut file = RowFile::open(&path).unwrap();
        let rows = [failed, other, retried].concat();
        file.append(rows.as_bytes()).unwrap();
        file.replace_rows(&HashSet::from([0])).unwrap();
        drop(file);
        let text = std::fs::read_to_string(path).unwrap();
        assert_eq!(text, [retried, other].concat());
    }
}
