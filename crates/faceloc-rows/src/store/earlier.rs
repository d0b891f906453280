//! The rows of earlier runs: which inputs are done, which are tried again, and which rows that
//! makes outdated.
//!
//! An input that is named twice has two rows, so each time that a path comes up it uses up one.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use faceloc_saving::paths;

use super::error::Result;
use super::legacy;
use super::partial_video::{PartialVideo, StoredFrame, TrackShape};
use super::path_key::PathKey;
use super::row_file::RowFile;
use super::stamp_file::{StampRecord, StampRecords};
use super::stored_row::StoredRow;

/// Tells a run which of its inputs have rows already. The default knows of none.
///
/// Clones share their state, so that the store learns what the run has tried again.
#[derive(Clone, Default)]
pub struct EarlierRows(Arc<Mutex<Ledger>>);

/// The row of an earlier run that an input keeps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EarlierRow {
    /// The row has the input's faces.
    Searched,
    /// The row is an error, which this run does not try again.
    Failed,
}

#[derive(Default)]
struct Ledger {
    /// How many good rows each path has that are not used up.
    good: HashMap<PathKey, u32>,
    failed: HashMap<PathKey, FailedRows>,
    /// The videos that lack their last rows.
    partial: HashMap<PathKey, PartialVideo>,
    /// The offsets of the rows whose inputs get new ones.
    replaced: HashSet<u64>,
}

/// The rows of one path that are errors, or whose pictures a shortage has spoiled.
#[derive(Default)]
struct FailedRows {
    /// The rows that are not used up, oldest first.
    unused: Vec<FailedRow>,
    /// Whether the path has come up as an input of this run.
    is_input: bool,
}

struct FailedRow {
    start: u64,
    try_again: bool,
}

impl Ledger {
    fn add_row(&mut self, key: PathKey, row: &StoredRow<'_>, retry_failed: bool) {
        let ran_short = row.retry || row.error.as_deref().is_some_and(legacy::tells_of_shortage);
        if row.is_error() || ran_short {
            self.failed.entry(key).or_default().unused.push(FailedRow {
                start: row.span.start,
                try_again: retry_failed || ran_short,
            });
        } else {
            *self.good.entry(key).or_default() += 1;
        }
    }

    /// A video's rows count as one good row, once the last of them is there.
    fn add_frame(
        &mut self,
        key: PathKey,
        frame: StoredFrame,
        start: u64,
        record: Option<&StampRecord>,
    ) {
        let mut video = self.partial.remove(&key).unwrap_or_default();
        if frame.number == 0 {
            // A run may have begun the video anew, and been stopped before it could drop the rows
            // that were of another shape.
            self.replace_if_of_other_shape(&mut video, frame.shape);
            video = PartialVideo::default();
        }
        if record.is_some_and(|record| record.last_frame == Some(frame.number)) {
            *self.good.entry(key).or_default() += 1;
            return;
        }
        video.add_frame(frame, start);
        video.stamp = record.map(|record| record.stamp);
        self.partial.insert(key, video);
    }

    fn replace_if_of_other_shape(&mut self, video: &mut PartialVideo, shape: TrackShape) {
        if video.shape != Some(shape) {
            self.replaced.extend(std::mem::take(video).row_starts);
        }
    }
}

impl EarlierRows {
    /// Reads a file's whole rows, and cuts off a last one that is not whole. The rows of the
    /// `incomplete` inputs are passed over, so that those are searched again.
    pub(super) fn read(
        file: &mut RowFile,
        records: &StampRecords,
        incomplete: &HashSet<PathKey>,
        retry_failed: bool,
    ) -> Result<Self> {
        let mut ledger = Ledger::default();
        let mut rows = file.rows()?;
        while let Some(row) = rows.next_row()? {
            let key = row.key();
            if incomplete.contains(&key) {
                continue;
            }
            match row.frame {
                Some(number) => {
                    let frame = StoredFrame::parse(number, &row)?;
                    ledger.add_frame(key, frame, row.span.start, records.get(&key));
                }
                None => ledger.add_row(key, &row, retry_failed),
            }
        }
        let end = rows.end_of_rows();
        drop(rows);
        file.truncate(end)?;
        Ok(Self(Arc::new(Mutex::new(ledger))))
    }

    /// Uses up the best row that an input has. Returns `None` if it needs a new one.
    pub fn take(&self, path: &Path) -> Option<EarlierRow> {
        let key = key_as_stored(path);
        let mut ledger = self.ledger();
        if let Some(failed) = ledger.failed.get_mut(&key) {
            failed.is_input = true;
        }
        if let Some(unused @ 1..) = ledger.good.get_mut(&key) {
            *unused -= 1;
            return Some(EarlierRow::Searched);
        }
        let newest = ledger.failed.get_mut(&key)?.unused.pop()?;
        if !newest.try_again {
            return Some(EarlierRow::Failed);
        }
        ledger.replaced.insert(newest.start);
        None
    }

    /// Takes the rows that a video has so far, given that it needs new ones.
    pub fn take_partial_video(&self, path: &Path) -> PartialVideo {
        let key = key_as_stored(path);
        self.ledger().partial.remove(&key).unwrap_or_default()
    }

    /// Makes a video start from its first frame, unless its rows are of the track and size that are
    /// searched now. Its earlier rows are then dropped when the run ends.
    pub fn restart_unless_of_shape(&self, video: &mut PartialVideo, shape: TrackShape) {
        self.ledger().replace_if_of_other_shape(video, shape);
    }

    /// Notes that a path has turned out to be a folder, or a file that is no image. An earlier run
    /// that could not look into it may have given it an error row.
    pub fn note_needs_no_row(&self, path: &Path) {
        let ledger = &mut *self.ledger();
        if ledger.failed.is_empty() {
            return;
        }
        if let Some(failed) = ledger.failed.get_mut(&key_as_stored(path)) {
            let retried = failed.unused.extract_if(.., |row| row.try_again);
            ledger.replaced.extend(retried.map(|row| row.start));
        }
    }

    /// The offsets of the rows to drop, once the run has written all of its own.
    pub(super) fn outdated(&self) -> HashSet<u64> {
        let ledger = self.ledger();
        let mut outdated = ledger.replaced.clone();
        // An input has a failed row left over if an earlier run tried it again, and was stopped
        // before it could drop that row.
        for failed in ledger.failed.values().filter(|failed| failed.is_input) {
            outdated.extend(failed.unused.iter().map(|row| row.start));
        }
        outdated
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The key that `path` has once it is read back from a row. On Windows, a name that is not Unicode
/// does not come back exactly.
fn key_as_stored(path: &Path) -> PathKey {
    let bytes = path.as_os_str().as_encoded_bytes();
    PathKey::of(&paths::from_bytes(bytes.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn earlier(rows: &[&str], retry_failed: bool) -> EarlierRows {
        let folder = tempfile::tempdir().unwrap();
        let mut file = RowFile::open(&folder.path().join("rows.jsonl")).unwrap();
        file.append((rows.join("\n") + "\n").as_bytes()).unwrap();
        EarlierRows::read(&mut file, &HashMap::new(), &HashSet::new(), retry_failed).unwrap()
    }

    #[test]
    fn each_mention_of_an_input_uses_up_one_row() {
        let rows = earlier(&[r#"{"path":"a"}"#], false);
        assert_eq!(rows.take("./a".as_ref()), Some(EarlierRow::Searched));
        assert_eq!(rows.take("a".as_ref()), None);
        assert!(rows.outdated().is_empty());
    }

    #[test]
    fn an_error_is_tried_again_on_request_or_after_a_shortage() {
        let damaged = r#"{"path":"a","error":"damaged"}"#;
        let kept = earlier(&[damaged], false).take("a".as_ref());
        assert_eq!(kept, Some(EarlierRow::Failed));

        for rows in [
            earlier(&[damaged], true),
            earlier(&[r#"{"path":"a","error":"no","retry":true}"#], false),
            earlier(&[r#"{"path":"a","error":"out of memory"}"#], false),
        ] {
            assert_eq!(rows.take("a".as_ref()), None);
            assert_eq!(rows.outdated(), HashSet::from([0]));
        }
    }
}
