//! `FILE.stamps`: what each input was like when it was searched, and where a video's rows end.
//!
//! The first line has the version, and the second the working folder. Each further line is a
//! [`StampRecord`] in JSON, and the last one for a path counts. A record is written before its row,
//! so one that has no row means nothing.

use std::collections::{BTreeSet, HashMap};
use std::env;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use faceloc_saving::Replacement;
use faceloc_saving::paths::{RealPath, with_real_folder};
use serde::{Deserialize, Serialize};

use super::error::{Result, StoreError};
use super::path_key::PathKey;
use crate::row::{Row, SidecarState};
use crate::stamp::Stamp;
use crate::stored_path::StoredPath;

const FIRST_LINE: &[u8] = b"{\"faceloc-stamps\":1}\n";

/// The stamps file is kept open only if this many file descriptors stay free for reading photos.
const SPARE_FILES: usize = 8;

/// What is known of one input beside its rows.
#[derive(Serialize, Deserialize)]
pub struct StampRecord {
    #[serde(flatten)]
    path: StoredPath,
    #[serde(flatten)]
    pub stamp: Stamp,
    /// The number of a video's last searched frame, once that frame's row is about to be written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_frame: Option<u64>,
    /// Whether a sidecar was asked for, and writing it did not fail.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    xmp: bool,
    /// Whether the photo's own regions had all its faces, so that it got no sidecar after all.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    needs_no_xmp: bool,
}

pub type StampRecords = HashMap<PathKey, StampRecord>;

impl StampRecord {
    pub fn new(path: &Path, stamp: Stamp) -> Self {
        Self {
            path: StoredPath::of(path),
            stamp,
            last_frame: None,
            xmp: false,
            needs_no_xmp: false,
        }
    }

    /// The record that goes before a row. A video has one only for its first and its last frame.
    fn for_row(row: &Row) -> Option<Self> {
        let stamp = row.origin.stamp?;
        let last_frame = match row.moment {
            Some(moment) if moment.is_last => Some(moment.frame),
            Some(moment) if moment.frame > 0 => return None,
            _ => None,
        };
        let found = row.result.as_ref().ok();
        let sidecar = found.and_then(|found| found.saved.sidecar);
        Some(Self {
            last_frame,
            xmp: sidecar.is_some(),
            needs_no_xmp: sidecar == Some(SidecarState::NotNeeded),
            ..Self::new(&row.origin.path, stamp)
        })
    }

    /// What came of writing the sidecar, if that was asked for and did not fail.
    pub fn sidecar(&self) -> Option<SidecarState> {
        if !self.xmp {
            None
        } else if self.needs_no_xmp {
            Some(SidecarState::NotNeeded)
        } else {
            Some(SidecarState::Written)
        }
    }

    /// Keeps what an `earlier` record of the same, unchanged file knows, and this one does not.
    fn inherit(&mut self, earlier: &Self) {
        // A video that is named twice is begun again after its end.
        self.last_frame = self.last_frame.or(earlier.last_frame);
        // A photo that is searched again without --xmp still has its sidecar.
        if !self.xmp {
            self.xmp = earlier.xmp;
            self.needs_no_xmp = earlier.needs_no_xmp;
        }
    }

    /// A line starts with its line feed, so that one which was cut short spoils no other.
    fn line(&self) -> io::Result<Vec<u8>> {
        let mut line = vec![b'\n'];
        serde_json::to_writer(&mut line, self)?;
        Ok(line)
    }
}

/// The second line of the file.
#[derive(Serialize, Deserialize)]
struct WorkingFolders {
    /// The folder that relative paths start from.
    from: StoredPath,
    /// The folders that they started from before the photos were moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    before: Vec<StoredPath>,
}

pub struct StampFile {
    path: PathBuf,
    /// The file, open for adding to, unless open files are scarce.
    file: Option<File>,
    /// New lines wait here for the end of the run, if the file is not open.
    waiting: Vec<u8>,
}

impl StampFile {
    /// The stamps beside `rows`, which need not exist yet. Refuses if another program's file is in
    /// their place.
    pub fn beside(rows: &Path) -> Result<Self> {
        let stamps = Self {
            path: rows.with_added_extension("stamps"),
            file: None,
            waiting: Vec::new(),
        };
        let first_line = stamps.lines()?.next().transpose()?.unwrap_or_default();
        if !FIRST_LINE.starts_with(&first_line) {
            return Err(StoreError::ForeignStamps(stamps.path));
        }
        Ok(stamps)
    }

    /// Reads all records. A line that cannot be read only costs its input another search.
    pub fn read(&self) -> Result<StampRecords> {
        let mut records = StampRecords::new();
        for line in self.lines()? {
            let Ok(mut record) = serde_json::from_slice::<StampRecord>(&line?) else {
                continue;
            };
            let key = PathKey::of(&record.path.to_path());
            if let Some(earlier) = records.get(&key)
                && earlier.stamp == record.stamp
            {
                record.inherit(earlier);
            }
            records.insert(key, record);
        }
        Ok(records)
    }

    /// The working folder that the rows' paths start from, if that is known.
    pub fn working_folder(&self) -> Option<PathBuf> {
        Some(self.working_folders()?.from.to_path())
    }

    /// The working folders that earlier runs had, other than this run's.
    pub fn earlier_working_folders(&self) -> BTreeSet<PathBuf> {
        let Some(WorkingFolders { from, before }) = self.working_folders() else {
            return BTreeSet::new();
        };
        let mut folders: BTreeSet<PathBuf> = before.iter().map(StoredPath::to_path).collect();
        folders.insert(from.to_path());
        folders.remove(&current_folder());
        folders
    }

    /// Writes the file anew with only these records. Call it before [`Self::open_for_adding`].
    pub fn replace(&self, records: &StampRecords) -> Result<()> {
        let write = || {
            let earlier_folders = self.earlier_working_folders().into_iter();
            let folders = WorkingFolders {
                from: StoredPath::of(&current_folder()),
                before: earlier_folders.map(|path| StoredPath::of(&path)).collect(),
            };
            let mut contents = FIRST_LINE.to_vec();
            serde_json::to_writer(&mut contents, &folders)?;
            for record in records.values() {
                contents.extend(record.line()?);
            }
            let real = self.path.real().or_else(|_| with_real_folder(&self.path))?;
            Replacement::edit(&real)?.finish_with(&contents)
        };
        write().map_err(|error| self.cannot_write(error))
    }

    /// Prepares for [`Self::add`]. If the file is missing or names another working folder, it is
    /// first written anew with these `records`.
    pub fn open_for_adding(&mut self, records: &StampRecords) -> Result<()> {
        if self.working_folder() != Some(current_folder()) {
            self.replace(records)?;
        }
        let file = self.open().map_err(|error| self.cannot_write(error))?;
        let spare: io::Result<Vec<File>> = (0..SPARE_FILES).map(|_| file.try_clone()).collect();
        self.file = spare.is_ok().then_some(file);
        Ok(())
    }

    /// Adds the record for a row that is about to be written.
    pub fn add(&mut self, row: &Row) -> Result<()> {
        let Some(record) = StampRecord::for_row(row) else {
            return Ok(());
        };
        let line = record.line()?;
        let written = match &mut self.file {
            Some(file) => file.write_all(&line),
            None => self.waiting.write_all(&line),
        };
        written.map_err(|error| self.cannot_write(error))
    }

    /// Writes the lines that have had to wait.
    pub fn finish(self) -> Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        self.open()
            .and_then(|mut file| file.write_all(&self.waiting))
            .map_err(|error| self.cannot_write(error))
    }

    fn open(&self) -> io::Result<File> {
        File::options().append(true).open(&self.path)
    }

    fn cannot_write(&self, error: io::Error) -> StoreError {
        StoreError::write_companion(&self.path, error)
    }

    /// The file's lines. A file that is missing has none.
    fn lines(&self) -> Result<impl Iterator<Item = io::Result<Vec<u8>>>> {
        let lines = match File::open(&self.path) {
            Ok(file) => Some(BufReader::new(file).split(b'\n')),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(StoreError::read_companion(&self.path, error)),
        };
        Ok(lines.into_iter().flatten())
    }

    fn working_folders(&self) -> Option<WorkingFolders> {
        let second_line = self.lines().ok()?.nth(1)?.ok()?;
        serde_json::from_slice(&second_line).ok()
    }
}

fn current_folder() -> PathBuf {
    env::current_dir().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::row::{Found, Origin};

    #[test]
    fn a_later_search_without_sidecars_does_not_forget_the_sidecar() {
        let folder = tempfile::tempdir().unwrap();
        let photo = folder.path().join("a.jpg");
        std::fs::write(&photo, "photo").unwrap();
        let mut stamps = StampFile::beside(&folder.path().join("rows.jsonl")).unwrap();
        stamps.open_for_adding(&StampRecords::new()).unwrap();

        for sidecar in [Some(SidecarState::NotNeeded), None] {
            let mut found = Found::new(1, 1, Vec::new());
            found.saved.sidecar = sidecar;
            let row = Row {
                origin: Origin::stamped(photo.clone()),
                moment: None,
                result: Ok(found),
            };
            stamps.add(&row).unwrap();
        }
        let records = stamps.read().unwrap();
        let record = &records[&PathKey::of(&photo)];
        assert_eq!(record.sidecar(), Some(SidecarState::NotNeeded));
        assert_eq!(stamps.working_folder(), Some(current_folder()));
    }
}
