//! `FILE.stamps`: each input's size and time as it was searched, and where a video's rows end.
//!
//! After a first line with the version it has a line of JSON for each stamp, and a path's last counts. A stamp is written
//! before its row, and one without a row means nothing.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::row_file::Key;
use super::rows::StoredPath;
use super::{Row, unfinished};

const FIRST_LINE: &[u8] = b"{\"faceloc-stamps\":1}\n";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    bytes: u64,
    /// In nanoseconds since 1970.
    modified: i64,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub path: StoredPath,
    #[serde(flatten)]
    pub stamp: Stamp,
    /// Of a video, once its last row is about to be written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_frame: Option<u64>,
}

pub type Records = HashMap<Key, Record>;

pub struct Stamps {
    file: File,
    path: PathBuf,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        let modified = match metadata.modified().ok()?.duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i64,
            Err(before) => (before.duration().as_nanos() as i64).wrapping_neg(),
        };
        Some(Self { bytes: metadata.len(), modified })
    }
}

impl Record {
    pub fn new(path: &Path, stamp: Stamp, last_frame: Option<u64>) -> Self {
        Self { path: StoredPath::of(path), stamp, last_frame }
    }

    /// It starts with its line break, so that one which was cut short spoils no other.
    fn line(&self) -> io::Result<Vec<u8>> {
        Ok([b"\n".to_vec(), serde_json::to_vec(self)?].concat())
    }
}

impl Stamps {
    /// Opens or makes those beside `rows`. It refuses if another program's file is in their place.
    pub fn open(rows: &Path) -> Result<Self> {
        let path = rows.with_added_extension("stamps");
        let mut head = Vec::new();
        let file = File::options().read(true).append(true).create(true).open(&path);
        let mut file = file.with_context(|| format!("cannot write {}", path.display()))?;
        (&file).take(FIRST_LINE.len() as u64).read_to_end(&mut head)?;
        let missing = FIRST_LINE.strip_prefix(&head[..]);
        ensure!(missing.is_some(), "{} is in the way: it is not faceloc's, or is from a newer one", path.display());
        file.write_all(missing.unwrap_or_default()).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { file, path })
    }

    /// A line that cannot be read only costs its file another search.
    pub fn read(&self) -> Result<Records> {
        let mut records = Records::new();
        for line in BufReader::new(File::open(&self.path)?).split(b'\n') {
            if let Ok(record) = serde_json::from_slice::<Record>(&line?) {
                records.insert(Key::of(&record.path.path()), record);
            }
        }
        Ok(records)
    }

    /// Comes before `row` is written.
    pub fn note(&mut self, row: &Row) -> Result<()> {
        let last_frame = row.moment.filter(|moment| moment.is_last).map(|moment| moment.frame);
        let is_within_video = row.moment.is_some_and(|moment| moment.frame > 0 && !moment.is_last);
        let Some(stamp) = row.origin.stamp.filter(|_| !is_within_video) else { return Ok(()) };
        let line = Record::new(&row.origin.path, stamp, last_frame).line()?;
        self.file.write_all(&line).with_context(|| format!("cannot write {}", self.path.display()))
    }

    pub fn clear(&mut self) -> Result<()> {
        let has_any = self.file.metadata()?.len() > FIRST_LINE.len() as u64;
        if has_any { self.replace(&Records::new()) } else { Ok(()) }
    }

    /// Leaves only these.
    pub fn replace(&mut self, records: &Records) -> Result<()> {
        let mut write = || {
            let lines = records.values().map(Record::line).collect::<io::Result<Vec<_>>>()?;
            unfinished::write_whole(&self.path.canonicalize()?, &[FIRST_LINE, &lines.concat()])?;
            File::options().append(true).open(&self.path).map(|file| self.file = file)
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }
}
