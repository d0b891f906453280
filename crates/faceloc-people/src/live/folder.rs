//! Keeps the people in memory in step with their folder.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use faceloc_rows::escape::printable;
use faceloc_saving::sync_folder;
use faceloc_scan::Observer;
use parking_lot::Mutex;

use super::deletion::{PassedOver, delete, pass_over_deleted, pictures};
use super::name::{NewName, looks_like};
use super::new_face::NewFace;
use super::snapshot::{Disk, Snapshot};
use crate::encoder::Recognition;
use crate::error::{AtPath, Error};
use crate::folder::{Contents, Purpose};
use crate::identifier::Identifier;
use crate::known_people::KnownPeople;
use crate::known_photos::SearchedPhotos;

/// A folder of people that many threads use at once. Naming a face never waits for the disk.
pub struct LiveFolder {
    root: PathBuf,
    recognition: Arc<Recognition>,
    /// The user's tolerance, which replaces the default.
    tolerance: Option<f64>,
    current: Mutex<Arc<Identifier>>,
    /// Held for the whole of a change, on disk and in memory.
    changing: Mutex<Changes>,
    /// Held for the whole of a reading.
    reading: Mutex<LastReading>,
}

#[derive(Default)]
struct Changes {
    /// How many there have been.
    count: u64,
    /// The root is one person's folder, so a new person in it would be taken for that one.
    is_one_person: bool,
    /// The disk that the people in memory are from.
    disk: Option<Disk>,
}

#[derive(Default)]
struct LastReading {
    /// The folder as it was before the reading began, unless that has to be repeated.
    snapshot: Option<Snapshot>,
    searched: SearchedPhotos,
    /// What the user has been told of deleted people.
    deleted: Vec<PassedOver>,
}

impl LiveFolder {
    /// Reads the folder `root`.
    pub fn open(
        root: &Path,
        recognition: Arc<Recognition>,
        tolerance: Option<f64>,
        observer: &mut dyn Observer,
    ) -> Result<Self, Error> {
        let nobody = Identifier::new(KnownPeople::nobody(&recognition), recognition.comparison);
        let folder = Self {
            root: root.into(),
            recognition,
            tolerance,
            current: Mutex::new(Arc::new(nobody)),
            changing: Mutex::default(),
            reading: Mutex::default(),
        };
        folder.refresh(observer)?;
        Ok(folder)
    }

    /// The people as they are now. Later changes leave the result as it is.
    pub fn people(&self) -> Arc<Identifier> {
        self.current.lock().clone()
    }

    /// Reads the folder again if any of its files has changed, and searches only the photos that
    /// have. If this fails, the people stay as they were.
    ///
    /// Returns how long it has searched photos that the next call need not search again.
    pub fn refresh(&self, observer: &mut dyn Observer) -> Result<Duration, Error> {
        let mut last = self.reading.lock();
        let changes_before = self.changing.lock().count;
        let disk = Disk::of(&self.root, self.changing.lock().disk)?;
        let snapshot = Some(Snapshot::of(&self.root));
        if snapshot == last.snapshot {
            return Ok(Duration::ZERO);
        }
        last.snapshot = None;
        let mut contents = Contents::read(&self.root, Purpose::Know, observer)?;
        last.tell_of_deleted(pass_over_deleted(&self.root, &mut contents)?);
        let is_one_person = contents.is_one_person;
        let searched = &mut last.searched;
        let search_started = Instant::now();
        let known = KnownPeople::of_folders(vec![contents], &self.recognition, searched, observer)?;
        searched.forget_unused();
        let has_run_short = std::mem::take(&mut searched.has_run_short);
        let one_off_time = if has_run_short {
            Duration::ZERO
        } else {
            search_started.elapsed()
        };

        // A change that was made meanwhile may be missing, so the next call has to read again.
        let mut changes = self.changing.lock();
        if changes.count != changes_before {
            return Ok(one_off_time);
        }
        changes.is_one_person = is_one_person;
        changes.disk = Some(disk);
        self.publish(known);
        if !has_run_short {
            last.snapshot = snapshot;
        }
        Ok(one_off_time)
    }

    /// Adds faces to a person, who may be new. They are on the disk when this returns. It tells
    /// whether the person was known before.
    pub fn register(&self, name: &NewName, faces: &[NewFace]) -> Result<bool, Error> {
        let mut changes = self.changing.lock();
        Disk::of(&self.root, changes.disk)?;
        if changes.is_one_person {
            return Err(Error::OnePersonsFolder(self.root.clone()));
        }
        changes.count += 1;
        let mut known = self.people().known().clone();
        let name = name.as_in(&known.roster);
        let was_known = known.roster.face_count_of(&name) > 0;
        let folder = self.folder_for(&name, was_known)?;
        for face in faces {
            let is_new = face.save_in(&folder)?;
            let in_memory = known.roster.faces_of(&name);
            if is_new || !in_memory.iter().any(|it| **it == *face.numbers()) {
                known.roster.add(name.clone(), face.numbers());
            }
        }
        sync_folder(&folder).at(&folder)?;
        sync_folder(&self.root).at(&self.root)?;
        self.publish(known);
        Ok(was_known)
    }

    /// Forgets the person with this name, if there is one. It then returns how many of their
    /// pictures stay in the folder, since they were not registered.
    pub fn delete(&self, name: &str) -> Result<Option<usize>, Error> {
        let mut changes = self.changing.lock();
        Disk::of(&self.root, changes.disk)?;
        let contents = Contents::read(&self.root, Purpose::Know, &mut ())?;
        let mut known = self.people().known().clone();
        // The caller's text is only compared, so no path is ever made from it.
        let on_disk = pictures(&contents).map(|(_, name)| name);
        let all = on_disk.chain(known.roster.names());
        let is_meant = looks_like(name);
        let meant: BTreeSet<OsString> = all.filter(|it| is_meant(it)).cloned().collect();
        if meant.is_empty() {
            return Ok(None);
        }
        changes.count += 1;
        let mut staying = 0;
        for name in &meant {
            staying += delete(&self.root, &contents, name)?;
            known.roster.remove(name);
        }
        self.publish(known);
        Ok(Some(staying))
    }

    fn publish(&self, known: KnownPeople) {
        let mut identifier = Identifier::new(known, self.recognition.comparison);
        if let Some(tolerance) = self.tolerance {
            identifier = identifier.naming_within(tolerance);
        }
        *self.current.lock() = Arc::new(identifier);
    }

    /// A person's folder, which is made if need be.
    fn folder_for(&self, name: &OsStr, is_known: bool) -> Result<PathBuf, Error> {
        let folder = self.root.join(name);
        if fs::symlink_metadata(&folder).is_err() {
            fs::create_dir(&folder).at(&folder)?;
            return Ok(folder);
        }
        // A link may lead to the folder of somebody else, and is then not read.
        if folder.is_symlink() && !is_known {
            return Err(Error::UnusableName("is that of a link"));
        }
        // On a disk that ignores case, this may be another's folder too.
        let mut entries = fs::read_dir(&self.root).at(&self.root)?.flatten();
        if folder.is_dir() && entries.any(|entry| entry.file_name() == name) {
            return Ok(folder);
        }
        Err(Error::UnusableName(
            "is that of a file, or differs from another only in case",
        ))
    }
}

impl LastReading {
    fn tell_of_deleted(&mut self, deleted: Vec<PassedOver>) {
        for passed_over in deleted.iter().filter(|it| !self.deleted.contains(it)) {
            let count = passed_over.pictures.len();
            let names: BTreeSet<_> = passed_over.pictures.values().map(printable).collect();
            log::warn!(
                "{}: a client has deleted this person, so {count} of the pictures of {} are passed \
                 over; remove this file to undo that",
                passed_over.list.display(),
                Vec::from_iter(names).join(" and "),
            );
        }
        self.deleted = deleted;
    }
}
