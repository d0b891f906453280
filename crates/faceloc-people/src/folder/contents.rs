//! Lists a folder of people, and works out which faces the user has deleted from it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use faceloc::internal::check_cancelled;
use faceloc_saving::paths::RealPath;
use faceloc_scan::{Input, Inputs, Observer, Stage, Videos};

use super::face_key::FaceKey;
use super::note::{Note, home_of};
use super::record::{Entry, Record};
use crate::error::{AtPath, Error};
use crate::stage::watched;

/// A crop that faceloc has saved, where it is now.
pub struct Crop {
    pub path: PathBuf,
    pub name: OsString,
    /// Its note, without the faces that it has witnessed.
    pub note: Note,
}

/// What is in a folder of people.
#[derive(Default)]
pub struct Contents {
    pub crops: Vec<Crop>,
    /// The other pictures, each with the name of its person. Some may be unreadable.
    pub photos: BTreeMap<PathBuf, OsString>,
    /// Whether faceloc has sorted faces into this very folder.
    pub is_sorted_into: bool,
    /// The faces that have had a crop here, and have none in any person's folder now.
    pub deleted: Vec<FaceKey>,
    /// What the record lacks, because it was lost or a run was killed.
    pub unrecorded: Vec<Entry>,
    /// No number from this one on has been given to a person here.
    pub next_number: u32,
    /// A folder within it that cannot be listed, and why.
    pub unlisted: Option<(PathBuf, String)>,
}

impl Contents {
    /// Reads `root`, which is a folder or one photo. If it `is_to_be_sorted_into`, the faces that
    /// its crops have witnessed count as its own, even if it has been moved.
    pub fn read(
        root: &Path,
        is_to_be_sorted_into: bool,
        observer: &mut dyn Observer,
    ) -> Result<Self, Error> {
        let home = home_of(&root.real().at(root)?);
        let record = Record::read(root)?;
        let mut listing = Listing {
            root,
            contents: Self::default(),
            witnessed: record.is_none().then(BTreeSet::new),
        };
        watched(observer, Stage::Reading, 0, |advance| {
            for input in Inputs::new(vec![root.into()], Videos::None).walk().all() {
                check_cancelled()?;
                listing.add(input);
                advance(1);
            }
            Ok::<(), Error>(())
        })?;

        let mut contents = listing.contents;
        let is_home = contents.crops.iter().any(|crop| crop.note.home == home);
        contents.is_sorted_into = record.is_some() || is_home;
        // A few crops that were copied elsewhere do not make all the others deleted.
        let mut witnessed = listing.witnessed.unwrap_or_default();
        if !is_home && !is_to_be_sorted_into {
            witnessed.clear();
        }
        contents.compare_with(record.unwrap_or_default(), witnessed);
        Ok(contents)
    }

    /// Compares the crops that are there with those that there have been.
    fn compare_with(&mut self, record: Vec<Entry>, witnessed: BTreeSet<FaceKey>) {
        let recorded: HashSet<FaceKey> = record.iter().map(|&(key, _)| key).collect();
        let present: HashSet<FaceKey> = self.crops.iter().map(|crop| crop.note.key).collect();
        let is_gone = |key: &FaceKey| !present.contains(key);

        let of_crops = self.crops.iter().map(|it| (it.note.key, it.note.person));
        self.unrecorded = of_crops.filter(|it| !recorded.contains(&it.0)).collect();
        let gone_unrecorded = witnessed.into_iter().filter(is_gone);
        self.unrecorded.extend(gone_unrecorded.map(|key| (key, 0)));

        let all = || record.iter().chain(&self.unrecorded);
        self.deleted = all().map(|&(key, _)| key).filter(is_gone).collect();
        let numbers = all().map(|&(_, person)| person.saturating_add(1));
        self.next_number = numbers.max().unwrap_or(0);
    }
}

struct Listing<'a> {
    root: &'a Path,
    contents: Contents,
    /// The faces that the crops name. They are needed only without a record.
    witnessed: Option<BTreeSet<FaceKey>>,
}

impl Listing<'_> {
    fn add(&mut self, input: Input) {
        let path = match input {
            Input::Image(path) | Input::Video(path) => path,
            Input::Unreadable(path, failure) => {
                if path.is_dir() {
                    self.contents.unlisted = Some((path.clone(), failure.cause));
                }
                path
            }
            Input::Folder(_) | Input::Other(_) => return,
        };
        let name = name_of(&path, self.root);
        // If the file cannot be read, its search will say why.
        let Ok(Some(mut note)) = Note::read(&path) else {
            self.contents.photos.insert(path, name);
            return;
        };
        let witnessed = std::mem::take(&mut note.witnessed);
        if let Some(all) = &mut self.witnessed {
            all.extend(witnessed);
        }
        // A crop that was taken out of its person's folder, and not renamed, is nobody's.
        let digits = note.key.digits_for_a_name();
        if !name.to_string_lossy().contains(&digits) {
            self.contents.crops.push(Crop { path, name, note });
        }
    }
}

/// The name of the photo's topmost folder within `known`, or else its own name without the ending.
fn name_of(photo: &Path, known: &Path) -> OsString {
    let folders = photo.strip_prefix(known).ok().and_then(Path::parent);
    match folders.and_then(|folders| folders.components().next()) {
        Some(Component::Normal(folder)) => folder.into(),
        _ => photo.file_stem().unwrap_or_default().into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_person_is_named_after_their_folder_or_else_their_photo() {
        for (photo, known) in [
            ("known/Ada/2020/a.jpg", "known"),
            ("known/Ada.jpg", "known"),
            ("known/Ada.jpg", "known/Ada.jpg"),
        ] {
            assert_eq!(name_of(photo.as_ref(), known.as_ref()), "Ada");
        }
    }
}
