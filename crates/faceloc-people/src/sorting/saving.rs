//! Saves crops in their people's folders, and notes each in the record.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use faceloc::internal::Workers;
use faceloc_rows::{Failure, find_cause};
use faceloc_saving::Replacement;
use faceloc_scan::{Observer, Stage};

use super::census::Person;
use super::folders::Target;
use super::planning::NewCrop;
use crate::encoder::{Encoder, Recognition};
use crate::error::{AtPath, Error};
use crate::folder::{Note, WITNESSES, home_of};
use crate::library::{CropCutter, Library, LibraryFace};
use crate::stage::watched;

/// Each thread does so many files in one step.
const FILES_FOR_A_THREAD: usize = 24;

/// What saving has come to.
#[derive(Default)]
pub struct Saved {
    pub crops: Vec<NewCrop>,
    /// The photos that could not be read, each with the cause.
    pub failures: Vec<(PathBuf, String)>,
}

/// Saves the `planned` crops, which are in the order of their keys.
pub fn save(
    planned: Vec<NewCrop>,
    target: &mut Target,
    people: &[Person],
    library: &Library,
    recognition: &Recognition,
    observer: &mut dyn Observer,
) -> Result<Saved, Error> {
    let writer = CropWriter::new(&planned, people, library, recognition, &target.path);
    let files = writer.crops_by_file();
    let threads = recognition.settings().threads().min(files.len()).max(1);
    let mut is_saved = vec![false; planned.len()];
    let mut failures = Vec::new();
    watched(observer, Stage::Saving, planned.len(), |advance| {
        let mut workers = Workers::new(threads, advance);
        for part in files.chunks(FILES_FOR_A_THREAD * threads) {
            let crop_count = part.iter().map(Vec::len).sum();
            let results =
                workers.step(0..part.len(), crop_count, |it| writer.save_all(&part[it]))?;
            for (crops, result) in part.iter().zip(results) {
                if let Some(failure) = result? {
                    let shot = library.faces[planned[crops[0]].face].shot;
                    failures.push((library.shots()[shot].path.clone(), failure.cause));
                    continue;
                }
                let entry = |&it: &usize| (planned[it].key, people[planned[it].person].number);
                target.record.add(crops.iter().map(entry))?;
                for &crop in crops {
                    is_saved[crop] = true;
                }
            }
        }
        Ok::<(), Error>(())
    })?;
    let with_outcome = planned.into_iter().zip(is_saved);
    let crops = with_outcome.filter_map(|(crop, is_saved)| is_saved.then_some(crop));
    Ok(Saved {
        crops: crops.collect(),
        failures,
    })
}

/// What the threads share. A crop is given by its place among the `planned`.
struct CropWriter<'a> {
    planned: &'a [NewCrop],
    people: &'a [Person],
    library: &'a Library,
    encoder: &'a Encoder,
    cutter: CropCutter<'a>,
    home: u64,
}

impl<'a> CropWriter<'a> {
    fn new(
        planned: &'a [NewCrop],
        people: &'a [Person],
        library: &'a Library,
        recognition: &'a Recognition,
        real_folder: &Path,
    ) -> Self {
        Self {
            planned,
            people,
            library,
            encoder: &recognition.encoder,
            cutter: CropCutter::new(library, recognition.settings()),
            home: home_of(real_folder),
        }
    }

    fn face_of(&self, crop: usize) -> &'a LibraryFace {
        &self.library.faces[self.planned[crop].face]
    }

    /// The crops of each photo, and of each stream of a video in the order of its frames. The most
    /// photographed people come first, so that they have their folders even if the run is killed.
    fn crops_by_file(&self) -> Vec<Vec<usize>> {
        let shot_of = |crop: usize| &self.library.shots()[self.face_of(crop).shot];
        let mut by_file: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for crop in 0..self.planned.len() {
            let shot = shot_of(crop);
            let stream = shot.frame.map(|(stream, _)| stream);
            let source = (&shot.file, stream, shot.size);
            by_file.entry(source).or_default().push(crop);
        }
        let mut files: Vec<Vec<usize>> = by_file.into_values().collect();
        for crops in &mut files {
            crops.sort_by_key(|&crop| shot_of(crop).frame);
        }
        files.sort_by_cached_key(|crops| crops.iter().map(|&it| self.planned[it].person).min());
        files
    }

    /// Saves the crops of one file. If that file cannot be read, it returns why.
    fn save_all(&self, crops: &[usize]) -> Result<Option<Failure>, Error> {
        let faces: Vec<&LibraryFace> = crops.iter().map(|&crop| self.face_of(crop)).collect();
        let jpegs = match self.cutter.cut(&faces) {
            Ok(jpegs) => jpegs,
            Err(error) => {
                let of_engine = find_cause::<faceloc::Error>(&*error).map(Failure::from);
                return Ok(Some(of_engine.unwrap_or(Failure::of(&*error))));
            }
        };
        for (&crop, jpeg) in crops.iter().zip(jpegs) {
            let path = &self.planned[crop].path;
            // A file of this name is this crop, which the user has edited.
            if fs::symlink_metadata(path).is_err() {
                let bytes = self.note_for(crop).added_to(&jpeg).at(path)?;
                let file = Replacement::of(path).at(path)?;
                file.without_sync().finish_with(&bytes).at(path)?;
            }
        }
        Ok(None)
    }

    /// Keys are hashes, so the crops that follow one in their order are of any people at all.
    fn note_for(&self, crop: usize) -> Note {
        let others = self.planned[crop + 1..].iter().chain(&self.planned[..crop]);
        Note {
            key: self.planned[crop].key,
            person: self.people[self.planned[crop].person].number,
            home: self.home,
            encoder: self.encoder.clone(),
            numbers: self.face_of(crop).numbers.clone(),
            witnessed: others.take(WITNESSES).map(|other| other.key).collect(),
        }
    }
}
