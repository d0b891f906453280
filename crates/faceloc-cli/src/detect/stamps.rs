//! `FILE.stamps`: each input's size and time as it was searched, and where a video's rows end.
//!
//! A line with the version and one with the working folder come first. Then it has a line of JSON for each stamp, and a
//! path's last counts. A stamp is written before its row, and one without a row means nothing.

use std::collections::{BTreeSet, HashMap};
use std::env;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, ensure};
use faceloc_formats::sidecar;
use faceloc_saving::Replacement;
use serde::{Deserialize, Serialize};

use super::Row;
use super::row_file::Key;
use super::rows::StoredPath;
use crate::names::{RealPath, place};
use faceloc_xmp::Written;

const FIRST_LINE: &[u8] = b"{\"faceloc-stamps\":1}\n";

/// The stamps file is kept open only if this many file descriptors stay free for reading photos.
const SPARE_FILES: usize = 8;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub bytes: u64,
    /// In nanoseconds since 1970.
    modified: i64,
    /// The EXIF number that the photo's sidecar gives it. A photo manager can turn a photo without touching its file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sidecar_orientation: Option<u8>,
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
    /// Its faces went to its sidecar.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    xmp: bool,
    /// The photo's own regions have all of those faces, so it has got no sidecar.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    needs_no_xmp: bool,
}

#[derive(Serialize, Deserialize)]
struct Start {
    from: StoredPath,
    /// Where the photos were before they moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    before: Vec<StoredPath>,
}

pub type Records = HashMap<Key, Record>;

pub struct Stamps {
    path: PathBuf,
    /// Open for adding to, unless open files are scarce. New lines then wait for the end of the run.
    file: Option<File>,
    waiting: Vec<u8>,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        let modified = match metadata.modified().ok()?.duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i64,
            Err(before) => (before.duration().as_nanos() as i64).wrapping_neg(),
        };
        let sidecar_orientation =
            sidecar::orientation(path).map(|orientation| orientation.to_exif());
        Some(Self {
            bytes: metadata.len(),
            modified,
            sidecar_orientation,
        })
    }
}

impl Record {
    pub fn new(path: &Path, stamp: Stamp) -> Self {
        Self {
            path: StoredPath::of(path),
            stamp,
            last_frame: None,
            xmp: false,
            needs_no_xmp: false,
        }
    }

    /// What `--xmp` came to, if it was given and did not fail.
    pub fn sidecar(&self) -> Option<Written> {
        self.xmp.then_some(if self.needs_no_xmp {
            Written::NoneNeeded
        } else {
            Written::Yes
        })
    }

    /// It starts with its line break, so that one which was cut short spoils no other.
    fn line(&self) -> io::Result<Vec<u8>> {
        Ok([b"\n".to_vec(), serde_json::to_vec(self)?].concat())
    }
}

impl Stamps {
    /// Those beside `rows`, which may not be there yet. It refuses if another program's file is in their place.
    pub fn beside(rows: &Path) -> Result<Self> {
        let stamps = Self {
            path: rows.with_added_extension("stamps"),
            file: None,
            waiting: Vec::new(),
        };
        let first = stamps.lines()?.next().transpose()?.unwrap_or_default();
        let path = stamps.path.display();
        ensure!(
            FIRST_LINE.starts_with(&first),
            "{path} is in the way: it is not faceloc's, or is from a newer one"
        );
        Ok(stamps)
    }

    fn lines(&self) -> Result<impl Iterator<Item = io::Result<Vec<u8>>>> {
        let file = match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            opened => Some(opened.with_context(|| format!("cannot read {}", self.path.display()))?),
        };
        Ok(file
            .into_iter()
            .flat_map(|file| BufReader::new(file).split(b'\n')))
    }

    /// Comes before the first [`Self::note`]. If the file is missing or has another working folder, it is written anew
    /// with these `records`.
    pub fn open(&mut self, records: &Records) -> Result<()> {
        if self.working_folder() != Some(env::current_dir().unwrap_or_default()) {
            self.replace(records)?;
        }
        let file = File::options()
            .append(true)
            .open(&self.path)
            .with_context(|| self.cannot_write())?;
        let spare: io::Result<Vec<File>> = (0..SPARE_FILES).map(|_| file.try_clone()).collect();
        self.file = spare.is_ok().then_some(file);
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        let written = File::options()
            .append(true)
            .open(&self.path)
            .and_then(|mut file| file.write_all(&self.waiting));
        written.with_context(|| self.cannot_write())
    }

    fn cannot_write(&self) -> String {
        format!("cannot write {}", self.path.display())
    }

    /// A line that cannot be read only costs its file another search.
    pub fn read(&self) -> Result<Records> {
        let mut records = Records::new();
        for line in self.lines()? {
            let Ok(mut record) = serde_json::from_slice::<Record>(&line?) else {
                continue;
            };
            let key = Key::of(&record.path.path());
            // A video that is named twice is begun again after its end.
            let same_file = records
                .get(&key)
                .filter(|before| before.stamp == record.stamp);
            record.last_frame = record
                .last_frame
                .or(same_file.and_then(|before| before.last_frame));
            // A photo that is searched again without --xmp still has its sidecar.
            if let Some(before) = same_file.filter(|_| !record.xmp) {
                record.xmp = before.xmp;
                record.needs_no_xmp = before.needs_no_xmp;
            }
            records.insert(key, record);
        }
        Ok(records)
    }

    /// Comes before `row` is written.
    pub fn note(&mut self, row: &Row) -> Result<()> {
        let last_frame = row
            .moment
            .filter(|moment| moment.is_last)
            .map(|moment| moment.frame);
        let is_within_video = row
            .moment
            .is_some_and(|moment| moment.frame > 0 && !moment.is_last);
        let Some(stamp) = row.origin.stamp.filter(|_| !is_within_video) else {
            return Ok(());
        };
        let sidecar = row
            .result
            .as_ref()
            .ok()
            .and_then(|found| found.saved.sidecar);
        let line = Record {
            last_frame,
            xmp: sidecar.is_some(),
            needs_no_xmp: sidecar == Some(Written::NoneNeeded),
            ..Record::new(&row.origin.path, stamp)
        }
        .line()?;
        let written = match &mut self.file {
            Some(file) => file.write_all(&line),
            None => self.waiting.write_all(&line),
        };
        written.with_context(|| self.cannot_write())
    }

    /// The working folder that the rows' paths start from, if that is known.
    pub fn working_folder(&self) -> Option<PathBuf> {
        Some(self.start()?.from.path())
    }

    /// The working folders that earlier runs had, other than this run's.
    pub fn earlier_working_folders(&self) -> BTreeSet<PathBuf> {
        let Some(Start { from, before }) = self.start() else {
            return BTreeSet::new();
        };
        let mut folders: BTreeSet<PathBuf> =
            before.iter().chain([&from]).map(StoredPath::path).collect();
        folders.remove(&env::current_dir().unwrap_or_default());
        folders
    }

    fn start(&self) -> Option<Start> {
        serde_json::from_slice(&self.lines().ok()?.nth(1)?.ok()?).ok()
    }

    /// Leaves only these. It comes before [`Self::open`].
    pub fn replace(&self, records: &Records) -> Result<()> {
        let write = || {
            let lines = records
                .values()
                .map(Record::line)
                .collect::<io::Result<Vec<_>>>()?;
            let from = StoredPath::of(&env::current_dir().unwrap_or_default());
            let before = self
                .earlier_working_folders()
                .iter()
                .map(|folder| StoredPath::of(folder))
                .collect();
            let start = serde_json::to_vec(&Start { from, before })?;
            let place = self.path.real().or_else(|_| place(&self.path))?;
            Replacement::edit(&place)?.finish_with(&[FIRST_LINE, &start, &lines.concat()].concat())
        };
        write().with_context(|| self.cannot_write())
    }
}
