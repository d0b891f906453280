//! The rows of earlier runs: which inputs are done, which are tried again, and which rows that outdates.
//!
//! An input that is named twice has two rows, so each time that a path comes up it uses up one.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::begun::{Begun, StoredFrame};
use super::inputs::path_from;
use super::row_file::{Key, RowFile};
use super::stamps::{Record, Records};

/// Its clones share their rows.
#[derive(Clone, Default)]
pub struct Earlier(Arc<Mutex<Rows>>);

#[derive(Default)]
struct Rows {
    /// For each path, how many good rows are not used up.
    good: HashMap<Key, u32>,
    failed: HashMap<Key, Failed>,
    /// The videos that lack their last rows.
    begun: HashMap<Key, Begun>,
    /// Where the rows start whose input was tried again.
    retried: HashSet<u64>,
}

/// The rows of one path that are errors, or whose pictures a shortage spoiled.
#[derive(Default)]
struct Failed {
    /// Those that are not used up, oldest first.
    rows: Vec<FailedRow>,
    /// The path is an input of this run.
    came_up: bool,
}

struct FailedRow {
    start: u64,
    try_again: bool,
}

impl Rows {
    /// A video's rows count as one, once the last is there.
    fn add_frame(&mut self, key: Key, stored: StoredFrame, start: u64, record: Option<&Record>) {
        let frame = stored.frame;
        let mut begun = self.begun.remove(&key).unwrap_or_default();
        if frame == 0 {
            let before = std::mem::take(&mut begun);
            // A run has begun the video anew, and was stopped before it could drop these.
            if before.geometry != Some(stored.geometry()) {
                self.retried.extend(before.row_starts);
            }
        }
        if record.is_some_and(|record| record.last_frame == Some(frame)) {
            *self.good.entry(key).or_default() += 1;
            return;
        }
        begun.add_frame(stored, start);
        begun.stamp = record.map(|record| record.stamp);
        self.begun.insert(key, begun);
    }
}

impl Earlier {
    /// Reads the whole rows, and cuts off a last one that is not whole. The `incomplete` inputs count as not begun.
    pub fn read(
        file: &mut RowFile,
        records: &Records,
        incomplete: &HashSet<Key>,
        retry_failed: bool,
    ) -> Result<Self> {
        let mut rows = Rows::default();
        let end = file.read_rows(|row, bytes| {
            let key = Key::of(&row.path.path());
            if incomplete.contains(&key) {
                return Ok(());
            }
            if let Some(frame) = row.frame {
                rows.add_frame(
                    key,
                    StoredFrame::of(frame, row)?,
                    bytes.start,
                    records.get(&key),
                );
                return Ok(());
            }
            if row.is_error() || row.ran_short() {
                let failed = FailedRow {
                    start: bytes.start,
                    try_again: retry_failed || row.ran_short(),
                };
                rows.failed.entry(key).or_default().rows.push(failed);
            } else {
                *rows.good.entry(key).or_default() += 1;
            }
            Ok(())
        })?;
        file.cut_to(end)?;
        Ok(Self(Arc::new(Mutex::new(rows))))
    }

    /// Uses up the best row of `path`. Returns whether it is an error, or `None` if the path needs a new row.
    pub fn take(&self, path: &Path) -> Option<bool> {
        let rows = &mut *self.rows();
        let key = key_as_stored(path);
        if let Some(failed) = rows.failed.get_mut(&key) {
            failed.came_up = true;
        }
        if let Some(left @ 1..) = rows.good.get_mut(&key) {
            *left -= 1;
            return Some(false);
        }
        let newest = rows.failed.get_mut(&key)?.rows.pop()?;
        if !newest.try_again {
            return Some(true);
        }
        rows.retried.insert(newest.start);
        None
    }

    /// For a video that needs new rows.
    pub fn take_begun(&self, path: &Path) -> Begun {
        self.rows()
            .begun
            .remove(&key_as_stored(path))
            .unwrap_or_default()
    }

    /// Has the rows that start at these places go, since their input gets new ones.
    pub fn outdate(&self, starts: Vec<u64>) {
        self.rows().retried.extend(starts);
    }

    /// For a folder, or a file that is no image, which an earlier run may have been unable to look into.
    pub fn needs_no_row(&self, path: &Path) {
        let rows = &mut *self.rows();
        if rows.failed.is_empty() {
            return;
        }
        if let Some(failed) = rows.failed.get_mut(&key_as_stored(path)) {
            rows.retried.extend(
                failed
                    .rows
                    .extract_if(.., |row| row.try_again)
                    .map(|row| row.start),
            );
        }
    }

    /// Where the rows start that should go, once the run has written all of its own. A failed row that an input did not
    /// use up was tried again by a run that was stopped before it could drop it.
    pub fn outdated(&self) -> HashSet<u64> {
        let rows = self.rows();
        let left_over = rows
            .failed
            .values()
            .filter(|failed| failed.came_up)
            .flat_map(|failed| &failed.rows);
        left_over
            .map(|row| row.start)
            .chain(rows.retried.iter().copied())
            .collect()
    }

    fn rows(&self) -> MutexGuard<'_, Rows> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The key that `path` has once it is read back from a row.
fn key_as_stored(path: &Path) -> Key {
    Key::of(&path_from(path.as_os_str().as_encoded_bytes().into()))
}
