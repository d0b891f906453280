//! Lists the files of a folder of people, and tells whose each is.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use faceloc::internal::check_cancelled;
use faceloc_scan::{Input, Inputs, Observer, Stage, Videos};

use super::face_key::FaceKey;
use super::note::Note;
use super::unnamed::number_in;
use crate::error::Error;
use crate::stage::watched;

/// A crop that faceloc has saved, where it is now.
pub struct Crop {
    pub path: PathBuf,
    pub name: OsString,
    /// Its note, without the faces that it has witnessed.
    pub note: Note,
}

impl Crop {
    /// Whether it lies in no person's folder, and still has the name that faceloc gave it.
    pub fn is_loose(&self) -> bool {
        let digits = self.note.key.digits_for_a_name();
        self.name.to_string_lossy().contains(&digits)
    }

    /// Whether the user has said whose it is, by moving it or by naming its folder.
    pub fn is_assigned_by_the_user(&self) -> bool {
        number_in(&self.name) != Some(self.note.person)
    }
}

/// The files of a folder of people.
#[derive(Default)]
pub struct Listing {
    pub crops: Vec<Crop>,
    /// The other pictures, each with the name of its person. Some may be unreadable.
    pub photos: BTreeMap<PathBuf, OsString>,
    /// The people who have a folder, whatever is in it.
    pub with_a_folder: BTreeSet<OsString>,
    /// The people who have a video, which is not searched.
    pub with_a_video: BTreeSet<OsString>,
    /// The faces that the crops name, if they are gathered.
    pub witnessed: Option<BTreeSet<FaceKey>>,
    /// A folder within it that cannot be listed, and why.
    pub unlisted: Option<(PathBuf, String)>,
}

impl Listing {
    /// Adds all that is in `root`, which is a folder or one photo.
    pub fn read(&mut self, root: &Path, observer: &mut dyn Observer) -> Result<(), Error> {
        let videos = if root.is_dir() {
            Videos::All
        } else {
            Videos::None
        };
        let inputs = Inputs::new(vec![root.into()], videos).with_crops();
        watched(observer, Stage::Reading, 0, |advance| {
            for input in inputs.walk().all() {
                check_cancelled()?;
                self.add(input, root);
                advance(1);
            }
            Ok(())
        })
    }

    fn add(&mut self, input: Input, root: &Path) {
        match input {
            Input::Image(path) => self.add_picture(path, root),
            Input::Unreadable(path, failure) => {
                if path.is_dir() {
                    self.unlisted = Some((path.clone(), failure.cause));
                }
                self.add_picture(path, root);
            }
            Input::Video(path) => self.with_a_video.extend([name_of(&path, root)]),
            Input::Folder(path) => self.with_a_folder.extend(topmost_folder(&path, root)),
            Input::Other(_) => {}
        }
    }

    fn add_picture(&mut self, path: PathBuf, root: &Path) {
        let name = name_of(&path, root);
        // If the file cannot be read, its search will say why.
        let Ok(Some(mut note)) = Note::read(&path) else {
            self.photos.insert(path, name);
            return;
        };
        let witnessed = std::mem::take(&mut note.witnessed);
        if let Some(all) = &mut self.witnessed {
            all.extend(witnessed);
        }
        self.crops.push(Crop { path, name, note });
    }
}

/// The name of the photo's topmost folder within `known`, or else its own name without the ending.
fn name_of(photo: &Path, known: &Path) -> OsString {
    let folder = photo.parent().and_then(|it| topmost_folder(it, known));
    folder.unwrap_or_else(|| photo.file_stem().unwrap_or_default().into())
}

fn topmost_folder(folder: &Path, known: &Path) -> Option<OsString> {
    match folder.strip_prefix(known).ok()?.components().next()? {
        Component::Normal(name) => Some(name.into()),
        _ => None,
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
