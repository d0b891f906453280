//! The first step of an update: drops the rows of files that have changed or gone. What is left to
//! do is then a resumed run.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use faceloc_saving::paths::RealPath;

use super::error::{Result, StoreError};
use super::legacy;
use super::options::{CurrentInputs, SavedPictures, Whereabouts};
use super::path_key::PathKey;
use super::row_file::RowFile;
use super::stamp_file::{StampRecord, StampRecords};
use crate::stamp::Stamp;

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Keep,
    Changed,
    Gone,
}

/// Decides which files' rows are outdated.
pub struct Review<'a> {
    inputs: &'a dyn CurrentInputs,
    /// When the file got its first row.
    first_row: SystemTime,
    verdicts: HashMap<PathKey, Verdict>,
    /// Whether each folder that files are missing from looks like an empty mount point.
    looks_unmounted: BTreeMap<PathBuf, bool>,
}

/// What goes with the files that have changed or gone.
#[derive(Default)]
struct Outdated {
    inputs: Vec<PathBuf>,
    row_starts: HashSet<u64>,
    /// The real paths of the pictures that the rows name.
    named_pictures: HashSet<PathBuf>,
}

impl<'a> Review<'a> {
    pub fn new(inputs: &'a dyn CurrentInputs, first_row: SystemTime) -> Self {
        Self {
            inputs,
            first_row,
            verdicts: HashMap::new(),
            looks_unmounted: BTreeMap::new(),
        }
    }

    /// Drops the outdated rows, with their `records` and their `pictures`. The pictures go first,
    /// so that a kill at any point leaves what the next update can complete.
    pub fn drop_outdated(
        mut self,
        file: &mut RowFile,
        records: &mut StampRecords,
        pictures: Option<&dyn SavedPictures>,
    ) -> Result<()> {
        let outdated = self.find_outdated(file, records)?;
        remove_pictures(&outdated, pictures)?;
        file.drop_rows(&outdated.row_starts)?;
        records.retain(|key, _| self.verdicts.get(key) == Some(&Verdict::Keep));
        self.report();
        Ok(())
    }

    fn find_outdated(&mut self, file: &RowFile, records: &mut StampRecords) -> Result<Outdated> {
        let mut outdated = Outdated::default();
        let mut rows = file.rows()?;
        while let Some(row) = rows.next_row()? {
            let key = row.key();
            if !self.verdicts.contains_key(&key) {
                let stamp = self.earlier_stamp(&row.path, records.entry(key));
                let verdict = self.judge(&row.path, stamp);
                self.verdicts.insert(key, verdict);
            }
            if self.verdicts[&key] == Verdict::Keep {
                continue;
            }
            outdated.row_starts.insert(row.span.start);
            let pictures = row.pictures().into_paths();
            let real_paths = pictures.filter_map(|path| path.real().ok());
            outdated.named_pictures.extend(real_paths);
            // The rows of a video follow each other.
            if outdated.inputs.last() != Some(&row.path) {
                outdated.inputs.push(row.path);
            }
        }
        Ok(outdated)
    }

    /// The stamp that a file had when it was searched. If it has no record, it gets one where that
    /// is safe.
    fn earlier_stamp(&self, path: &Path, record: Entry<'_, PathKey, StampRecord>) -> Option<Stamp> {
        match record {
            Entry::Occupied(record) => Some(record.get().stamp),
            Entry::Vacant(missing) => {
                let stamp = legacy::stamp_if_unchanged(path, self.first_row)?;
                missing.insert(StampRecord::new(path, stamp));
                Some(stamp)
            }
        }
    }

    fn judge(&mut self, path: &Path, before: Option<Stamp>) -> Verdict {
        match self.inputs.locate(path) {
            Whereabouts::Input(now) if before != Some(now) => Verdict::Changed,
            Whereabouts::PassedOver(now) if before.is_some_and(|before| before != now) => {
                Verdict::Changed
            }
            Whereabouts::MissingFrom(folder) => {
                let known = self.looks_unmounted.entry(folder);
                if *known.or_insert_with_key(|folder| self.inputs.looks_unmounted(folder)) {
                    Verdict::Keep
                } else {
                    Verdict::Gone
                }
            }
            _ => Verdict::Keep,
        }
    }

    fn report(&self) {
        for (folder, &looks_unmounted) in &self.looks_unmounted {
            if looks_unmounted {
                log::warn!(
                    "{}: this folder had photos and is now empty, so its rows are kept; mount it, \
                     or remove it to drop them",
                    folder.display()
                );
            }
        }
        let count = |kind: Verdict| self.verdicts.values().filter(|&&own| own == kind).count();
        log::debug!(
            "of the files with rows, {} changed and {} went",
            count(Verdict::Changed),
            count(Verdict::Gone)
        );
    }
}

/// Removes the outdated pictures that are in this run's folders, and warns of any others.
fn remove_pictures(outdated: &Outdated, pictures: Option<&dyn SavedPictures>) -> Result<()> {
    if outdated.inputs.is_empty() {
        return Ok(());
    }
    let mut elsewhere: Vec<&PathBuf> = outdated.named_pictures.iter().collect();
    if let Some(pictures) = pictures {
        pictures
            .remove(&outdated.inputs, &outdated.named_pictures)
            .map_err(StoreError::RemovePictures)?;
        for folder in pictures.folders() {
            elsewhere.retain(|path| !path.starts_with(folder));
        }
    }
    if let Some(first) = elsewhere.iter().min() {
        log::warn!(
            "{} and the like are of files that have changed or gone, and stay: their folder is not \
             given",
            first.display()
        );
    }
    Ok(())
}
