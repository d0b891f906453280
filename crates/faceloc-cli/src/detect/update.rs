//! `--update`: drops the rows of files that have changed or gone. What is left to do is then a resumed run.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};

use super::inputs::{Input, Inputs};
use super::pictures::Pictures;
use super::row_file::{Key, RowFile};
use super::stamps::{Record, Records, Stamp, Stamps};
use super::stored_row::StoredRow;
use crate::names::folded_on_windows;

/// FAT keeps times to two seconds.
const COARSEST_TIME: Duration = Duration::from_secs(2);

/// The inputs as they are now.
pub struct Survey {
    /// The full paths that were named.
    roots: Vec<PathBuf>,
    files: HashMap<Key, Present>,
    wants_sidecars: bool,
}

struct Present {
    /// Its place in the walk.
    rank: usize,
    stamp: Option<Stamp>,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Keep,
    Changed,
    Gone,
}

impl Survey {
    /// Fails if a folder is missing or empty, since its rows would all go.
    pub fn of(inputs: &Inputs, wants_sidecars: bool) -> Result<Self> {
        ensure!(!inputs.reads_stdin(), "--update needs its folders on the command line");
        let mut survey = Self { roots: Vec::new(), files: HashMap::new(), wants_sidecars };
        for root in &inputs.paths {
            let refusal = |why: &str| format!("{}: {why}, so nothing is updated; is it mounted?", root.display());
            fs::metadata(root).with_context(|| refusal("it cannot be reached"))?;
            let mut has_any = false;
            for input in inputs.only(root).walk().all() {
                let (path, stamp) = match input {
                    Input::Image(path) | Input::Video(path) => (Key::of(&path), Stamp::of(&path)),
                    Input::Unreadable(path, _) => (Key::of(&path), None),
                    Input::Folder(_) | Input::Other(_) => continue,
                };
                has_any |= stamp.is_some();
                let rank = survey.files.len() + 1;
                survey.files.entry(path).or_insert(Present { rank, stamp });
            }
            ensure!(has_any, refusal("this folder is empty of images, or cannot be read"));
            survey.roots.push(folded_on_windows(&std::path::absolute(root)?));
        }
        Ok(survey)
    }

    /// Puts the rows in the order that a new run would give them. One that is not of this run's stays behind its neighbour.
    pub fn sort(&self, file: &mut RowFile) -> Result<()> {
        let mut rank = 0;
        file.rearrange(|row, _| {
            rank = self.files.get(&Key::of(&row.path.path())).map_or(rank, |present| present.rank);
            Some(rank)
        })
    }

    /// `started` is when the file got its first row. A kill at any point leaves what the next update completes.
    pub fn drop_outdated(
        &self,
        file: &mut RowFile,
        stamps: &Stamps,
        started: SystemTime,
        pictures: Option<&Pictures>,
    ) -> Result<()> {
        check_working_folder(file, stamps)?;
        let (mut old, mut kept) = (stamps.read()?, Records::new());
        let (mut verdicts, mut outdated) = (HashMap::new(), HashSet::new());
        file.read_rows(|row: &StoredRow, bytes| {
            let (path, key) = (row.path.path(), Key::of(&row.path.path()));
            let verdict = *verdicts.entry(key).or_insert_with(|| {
                let record = old.remove(&key).or_else(|| unchanged_since(&path, started));
                let verdict = self.judge(row, record.as_ref());
                kept.extend(record.filter(|_| verdict == Verdict::Keep).map(|record| (key, record)));
                verdict
            });
            if verdict == Verdict::Keep {
                return Ok(());
            }
            outdated.insert(bytes.start);
            pictures.map_or(Ok(()), |pictures| pictures.remove(&path, row.frame))
        })?;
        file.drop_rows(&outdated)?;
        stamps.replace(&kept)?;
        let count = |kind: Verdict| verdicts.values().filter(|&&verdict| verdict == kind).count();
        log::debug!("of the files with rows, {} changed and {} went", count(Verdict::Changed), count(Verdict::Gone));
        Ok(())
    }

    /// Files outside the named folders are left alone.
    fn judge(&self, row: &StoredRow<'_>, record: Option<&Record>) -> Verdict {
        let path = row.path.path();
        let lacks_sidecar = || {
            record.is_none_or(|record| !record.xmp)
                && row.frame.is_none()
                && row.boxes().is_ok_and(|boxes| !boxes.is_empty())
        };
        let has_changed = |now: Stamp| record.is_none_or(|record| record.stamp != now);
        let is_outdated = match self.files.get(&Key::of(&path)) {
            Some(Present { stamp, .. }) => {
                stamp.is_some_and(|now| has_changed(now) || (self.wants_sidecars && lacks_sidecar()))
            }
            None if !self.holds(&path) => false,
            None if is_gone(&path) => return Verdict::Gone,
            // This run passes it over, as it does a video without `--video`.
            None => record.is_some() && Stamp::of(&path).is_some_and(has_changed),
        };
        if is_outdated { Verdict::Changed } else { Verdict::Keep }
    }

    fn holds(&self, path: &Path) -> bool {
        std::path::absolute(path)
            .is_ok_and(|path| self.roots.iter().any(|root| folded_on_windows(&path).starts_with(root)))
    }
}

/// A file is not gone if it is behind a link that leads nowhere just now.
fn is_gone(path: &Path) -> bool {
    let is_missing = |path: &Path| {
        fs::metadata(path).is_err_and(|error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory))
    };
    is_missing(path) && !path.ancestors().skip(1).take_while(|folder| is_missing(folder)).any(Path::is_symlink)
}

/// From another folder, relative paths would all seem to be gone. If some lead to files, the photos have moved along.
fn check_working_folder(file: &RowFile, stamps: &Stamps) -> Result<()> {
    let Some(theirs) = stamps.other_working_folder() else { return Ok(()) };
    let (mut has_relative, mut finds_any) = (false, false);
    file.read_rows(|row, _| {
        let path = row.path.path();
        has_relative |= path.is_relative();
        finds_any = finds_any || (path.is_relative() && path.exists());
        Ok(())
    })?;
    ensure!(finds_any || !has_relative, "its paths start from {}, so run --update there", theirs.display());
    Ok(())
}

/// A stamp for a row that has none, as release 0.1.0 wrote them, if its file is older than all rows.
fn unchanged_since(path: &Path, started: SystemTime) -> Option<Record> {
    let (stamp, metadata) = (Stamp::of(path)?, fs::metadata(path).ok()?);
    let changed = metadata.modified().ok()?.max(put_in_place(&metadata)?);
    (changed.checked_add(COARSEST_TIME)? < started).then(|| Record::new(path, stamp))
}

/// A copy can be given its original's time of change, but not this one.
#[cfg(unix)]
fn put_in_place(metadata: &fs::Metadata) -> Option<SystemTime> {
    let seconds = std::os::unix::fs::MetadataExt::ctime(metadata);
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds.try_into().ok()?))
}

#[cfg(not(unix))]
fn put_in_place(metadata: &fs::Metadata) -> Option<SystemTime> {
    metadata.created().ok()
}
