//! `--update`: drops the rows of files that have changed or gone. What is left to do is then a resumed run.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::extras::NamedPictures;
use super::pictures::Pictures;
use super::row_file::{Key, RowFile};
use super::stamps::{Record, Records, Stamp};
use super::survey::{Survey, Whereabouts};
use super::sweep::Sweep;

/// FAT keeps times to two seconds.
const COARSEST_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Keep,
    Changed,
    Gone,
}

/// Decides which files' rows are outdated.
pub struct Review<'a> {
    survey: &'a Survey,
    /// When the file got its first row.
    started: SystemTime,
    /// The folders that files are missing from, and whether each looks like an empty mount point.
    folders: BTreeMap<PathBuf, bool>,
}

impl<'a> Review<'a> {
    pub fn new(survey: &'a Survey, started: SystemTime) -> Self {
        Self {
            survey,
            started,
            folders: BTreeMap::new(),
        }
    }

    /// Drops the outdated rows, their `records` and their `pictures`. A kill at any point leaves what the next update completes.
    pub fn drop_outdated(
        mut self,
        file: &mut RowFile,
        records: &mut Records,
        pictures: Option<&Pictures>,
    ) -> Result<()> {
        let mut verdicts = HashMap::new();
        let mut outdated = HashSet::new();
        let mut sweep = Sweep::new(pictures);
        file.read_rows(|row, bytes| {
            let path = row.path.path();
            let key = Key::of(&path);
            let verdict = verdicts.entry(key).or_insert_with(|| {
                self.stamp_if_unchanged(&path, records);
                self.judge_file(&path, records.get(&key))
            });
            if *verdict != Verdict::Keep {
                outdated.insert(bytes.start);
                sweep.add(&path, NamedPictures::of(row))?;
            }
            Ok(())
        })?;
        sweep.run()?;
        file.drop_rows(&outdated)?;
        records.retain(|key, _| verdicts.get(key) == Some(&Verdict::Keep));
        self.report(&verdicts);
        Ok(())
    }

    /// A row of format 1 has no stamp. An update gives it one if its file is older than all rows.
    fn stamp_if_unchanged(&self, path: &Path, records: &mut Records) {
        if let Entry::Vacant(missing) = records.entry(Key::of(path))
            && let Some(record) = unchanged_since(path, self.started)
        {
            missing.insert(record);
        }
    }

    fn judge_file(&mut self, path: &Path, record: Option<&Record>) -> Verdict {
        let before = record.map(|record| record.stamp);
        match self.survey.locate(path) {
            Whereabouts::Input(now) if before != Some(now) => Verdict::Changed,
            Whereabouts::PassedOver(now) if before.is_some_and(|before| before != now) => {
                Verdict::Changed
            }
            Whereabouts::MissingFrom(folder) => {
                let survey = self.survey;
                let looks_unmounted = self
                    .folders
                    .entry(folder)
                    .or_insert_with_key(|at| survey.looks_unmounted(at));
                if *looks_unmounted {
                    Verdict::Keep
                } else {
                    Verdict::Gone
                }
            }
            _ => Verdict::Keep,
        }
    }

    fn report(&self, verdicts: &HashMap<Key, Verdict>) {
        for (folder, _) in self
            .folders
            .iter()
            .filter(|(_, looks_unmounted)| **looks_unmounted)
        {
            log::warn!(
                "{}: this folder had photos and is now empty, so its rows are kept; mount it, or remove it to drop them",
                folder.display()
            );
        }
        let count = |kind: Verdict| {
            verdicts
                .values()
                .filter(|&&verdict| verdict == kind)
                .count()
        };
        log::debug!(
            "of the files with rows, {} changed and {} went",
            count(Verdict::Changed),
            count(Verdict::Gone)
        );
    }
}

fn unchanged_since(path: &Path, started: SystemTime) -> Option<Record> {
    let stamp = Stamp::of(path)?;
    let metadata = fs::metadata(path).ok()?;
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
