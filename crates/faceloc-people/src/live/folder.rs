//! Keeps the people in memory in step with their folder.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use faceloc_rows::Stamp;
use faceloc_saving::{Replacement, sync_folder};
use faceloc_scan::{Input, Inputs, Observer, Videos};

use super::deletion::{delete, pass_over_deleted};
use super::name::NewName;
use super::new_face::NewFace;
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

type StampedFile = (PathBuf, Option<Stamp>);

#[derive(Default)]
struct Changes {
    /// How many there have been.
    count: u64,
    /// A folder for a new person would be read as a part of the one person whom the root stands for.
    is_one_person: bool,
}

#[derive(Default)]
struct LastReading {
    /// The folder's files as they were before it began, unless its result was not used.
    files: Option<Vec<StampedFile>>,
    searched: SearchedPhotos,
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
        locked(&self.current).clone()
    }

    /// Reads the folder again if any of its files has changed, and searches only the photos that
    /// have. If this fails, the people stay as they were.
    pub fn refresh(&self, observer: &mut dyn Observer) -> Result<(), Error> {
        let mut last = locked(&self.reading);
        let changes_before = locked(&self.changing).count;
        let files = Some(self.stamped_files());
        if files == last.files {
            return Ok(());
        }
        last.files = None;
        let mut contents = Contents::read(&self.root, Purpose::Know, observer)?;
        pass_over_deleted(&self.root, &mut contents)?;
        let is_one_person = contents.is_one_person;
        let searched = &mut last.searched;
        let known = KnownPeople::of_folders(vec![contents], &self.recognition, searched, observer)?;
        searched.forget_unused();

        // A change that was made meanwhile may be missing, so the next call has to read again.
        let mut changes = locked(&self.changing);
        if changes.count == changes_before {
            changes.is_one_person = is_one_person;
            self.publish(known);
            last.files = files;
        }
        Ok(())
    }

    /// Adds faces to a person, who may be new. They are on the disk when this returns. It tells
    /// whether the person was known before.
    pub fn register(&self, name: &NewName, faces: &[NewFace]) -> Result<bool, Error> {
        let name = name.as_os_str();
        let mut changes = locked(&self.changing);
        if changes.is_one_person {
            return Err(Error::OnePersonsFolder(self.root.clone()));
        }
        changes.count += 1;
        let folder = self.folder_for(name)?;
        let mut known = self.people().known().clone();
        let was_known = known.roster.face_count_of(&name.into()) > 0;
        for face in faces {
            let path = folder.join(&face.file_name);
            // A file of this name is this crop, which the user may have edited.
            if fs::symlink_metadata(&path).is_err() {
                let file = Replacement::of(&path).at(&path)?;
                file.finish_with(&face.bytes).at(&path)?;
                known.roster.add(name.into(), &face.numbers);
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
        let mut changes = locked(&self.changing);
        changes.count += 1;
        let contents = Contents::read(&self.root, Purpose::Know, &mut ())?;
        let people = self.people();
        // The caller's text is only compared, so no path is ever made from it.
        let of_crops = contents.crops.iter().map(|crop| &crop.name);
        let mut names = of_crops
            .chain(contents.photos.values())
            .chain(people.known().roster.names());
        let is_meant = |it: &&OsString| it.to_string_lossy() == name;
        let Some(name) = names.find(is_meant).cloned() else {
            return Ok(None);
        };
        let staying = delete(&self.root, &contents, &name)?;
        let mut known = people.known().clone();
        known.roster.remove(&name);
        self.publish(known);
        Ok(Some(staying))
    }

    fn publish(&self, known: KnownPeople) {
        let mut identifier = Identifier::new(known, self.recognition.comparison);
        if let Some(tolerance) = self.tolerance {
            identifier = identifier.naming_within(tolerance);
        }
        *locked(&self.current) = Arc::new(identifier);
    }

    /// A person's folder, which is made if need be. A root that has gone is not made again.
    fn folder_for(&self, name: &OsStr) -> Result<PathBuf, Error> {
        let folder = self.root.join(name);
        if fs::symlink_metadata(&folder).is_err() {
            fs::create_dir(&folder).at(&folder)?;
            return Ok(folder);
        }
        // On a disk that ignores case, this may be the folder of somebody else.
        let mut entries = fs::read_dir(&self.root).at(&self.root)?.flatten();
        if folder.is_dir() && entries.any(|entry| entry.file_name() == name) {
            return Ok(folder);
        }
        Err(Error::UnusableName(
            "is that of a file, or differs from another only in case",
        ))
    }

    fn stamped_files(&self) -> Vec<StampedFile> {
        let inputs = Inputs::new(vec![self.root.clone()], Videos::All).with_crops();
        let stamped = |input: Input| (input.path().into(), Stamp::of(input.path()));
        inputs.walk().all().map(stamped).collect()
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
