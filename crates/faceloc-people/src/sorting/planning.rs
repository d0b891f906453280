//! Settles which faces get a crop in this run, and where.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use faceloc_saving::paths::portable_name;

use super::census::Person;
use super::standing::Standing;
use crate::folder::FaceKey;
use crate::library::Library;

/// A crop's name has at most so many bytes of its photo's.
const LONGEST_STEM: usize = 80;

/// A crop that is to be saved.
pub struct NewCrop {
    /// The place of its face in the library.
    pub face: usize,
    /// The place of its person in the list of people.
    pub person: usize,
    pub path: PathBuf,
    pub key: FaceKey,
}

/// The crops that the `folder` lacks, in the order of their keys. A track of a video gets one for
/// each person in it.
pub fn plan(
    library: &Library,
    standings: &[Standing],
    people: &[Person],
    folder: &Path,
) -> Vec<NewCrop> {
    let mut crops = Vec::new();
    for (place, person) in people.iter().enumerate() {
        let Some(name) = &person.name else {
            continue;
        };
        let own_name = if folder.join(name).is_dir() {
            name
        } else {
            &portable_name(name)
        };
        for face in faces_without_a_crop(person, library, standings) {
            let key = library.key_of(&library.faces[face]);
            let photo = &library.shots()[library.faces[face].shot].path;
            crops.push(NewCrop {
                face,
                person: place,
                path: folder.join(own_name).join(crop_name(photo, key)),
                key,
            });
        }
    }
    // A photo may have two rows.
    crops.sort_by_key(|crop| crop.key);
    crops.dedup_by_key(|crop| crop.key);
    crops
}

fn faces_without_a_crop(person: &Person, library: &Library, standings: &[Standing]) -> Vec<usize> {
    let has_crop = |face: usize| matches!(standings[face], Standing::Placed { crop: Some(_), .. });
    let merit = |face: usize| {
        let quality = library.faces[face].quality;
        quality.score.unwrap_or(1.0) * quality.sharpness.unwrap_or(1.0)
    };
    let mut faces = Vec::new();
    let mut best_of_track = HashMap::new();
    let mut tracks_with_a_crop = HashSet::new();
    for &face in &person.faces {
        match library.track_of(face) {
            Some(track) if has_crop(face) => tracks_with_a_crop.extend([track]),
            Some(track) => {
                let best = best_of_track.entry(track).or_insert(face);
                if merit(face) > merit(*best) {
                    *best = face;
                }
            }
            None if has_crop(face) => {}
            None => faces.push(face),
        }
    }
    best_of_track.retain(|track, _| !tracks_with_a_crop.contains(track));
    faces.extend(best_of_track.into_values());
    faces
}

/// The photo's name, and digits that no other crop has. So two folders merge without a clash.
fn crop_name(photo: &Path, key: FaceKey) -> PathBuf {
    let stem = photo.file_stem().unwrap_or_default().to_string_lossy();
    let stem = stem.trim_start_matches('.').replace(char::is_control, "_");
    let stem = &stem[..stem.floor_char_boundary(LONGEST_STEM)];
    let name = format!("{stem}-{}.jpg", key.digits_for_a_name());
    portable_name(OsStr::new(&name)).into()
}
