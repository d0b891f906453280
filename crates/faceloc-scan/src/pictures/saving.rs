//! The pictures of a run: what is saved for an image, and where.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use faceloc::internal::{Photo, stored_image};
use faceloc::{Detector, Face, Landmarks};
use faceloc_formats::encode::{Picture, is_for_rgb};
use faceloc_rows::store::{NamedPictures, SavedPictures};
use faceloc_rows::{BoxedError, PictureOptions};
use faceloc_saving::paths::{RealPath, with_real_folder};
use image::RgbImage;

use super::cut::cut;
use super::draw::draw_face;
use super::earlier_crops::{EarlierCrops, crop_ending};
use super::error::{PictureError, Result};
use super::folder::PictureFolder;
use super::framing::Framing;
use super::naming::{Moves, Naming, PictureInputs, PictureName};
use super::sweep::Sweep;
use crate::mark::is_marked;
use crate::saver::Searched;

const DEFAULT_THUMBNAIL_SIZE: (u32, u32) = (256, 256);
const ANNOTATED_ENDING: &str = "boxes.jpg";

/// Saves crops, thumbnails and annotated copies, and finds those of earlier runs.
pub struct Pictures {
    options: PictureOptions,
    naming: Naming,
    annotated: Option<PictureFolder>,
    crops: Option<PictureFolder>,
    thumbnails: Option<PictureFolder>,
    earlier_crops: EarlierCrops,
}

/// What all the pictures of one image share.
struct Original {
    name: PictureName,
    color_profile: Option<Vec<u8>>,
}

impl Original {
    fn save(&self, path: &Path, image: &mut RgbImage) -> Result<()> {
        let picture = Picture {
            image,
            alpha: None,
            profile: self.color_profile.clone(),
        };
        self.name.owner.save(path, picture)
    }
}

impl Pictures {
    /// Makes the folders that the options name. Returns `None` if they name none.
    pub fn new(options: PictureOptions, inputs: PictureInputs<'_>) -> Result<Option<Self>> {
        if options.folders().next().is_none() {
            return Ok(None);
        }
        let input_folders = inputs.folders();
        let make = |given: &Option<PathBuf>| match given {
            Some(given) => PictureFolder::make(given, &input_folders).map(Some),
            None => Ok(None),
        };
        Ok(Some(Self {
            annotated: make(&options.annotate)?,
            crops: make(&options.crops)?,
            thumbnails: make(&options.thumbnails)?,
            naming: Naming::new(inputs, input_folders),
            options,
            earlier_crops: EarlierCrops::default(),
        }))
    }

    /// Removes the unfinished files that killed runs have left among the pictures.
    pub fn clear_unfinished(&self) {
        for folder in self.folders() {
            faceloc_saving::clear_tree(folder);
        }
    }

    /// Saves all the pictures of an image. The annotated one is drawn on the image itself.
    pub(crate) fn save(&self, mut searched: Searched<'_, '_>) -> Result<()> {
        self.check_is_no_picture(searched.path)?;
        let name = self
            .naming
            .name(searched.path, searched.frame, searched.photo)?;
        // What transparency has erased must not show in a picture.
        searched.photo.flatten()?;
        let color_profile = match searched.photo {
            Photo::File { file, .. } => stored_image(file).color_profile(),
            Photo::Frame { .. } => None,
        };
        let original = Original {
            name,
            color_profile,
        };
        if let Some(folder) = &self.crops {
            self.save_crops(folder, &original, &mut searched)?;
        }
        if let Some(folder) = &self.thumbnails {
            self.save_thumbnail(folder, &original, &mut searched)?;
        }
        if let Some(folder) = &self.annotated {
            save_annotated(folder, original, searched)?;
        }
        Ok(())
    }

    /// Refuses an input that is itself one of the saved pictures.
    fn check_is_no_picture(&self, input: &Path) -> Result<()> {
        if self.naming.mirror().is_none() {
            return Ok(());
        }
        let real = input.real()?;
        let is_in_folders = self.folders().iter().any(|folder| real.starts_with(folder));
        if is_in_folders && is_marked(&real)? {
            return Err(PictureError::InputIsAPicture);
        }
        Ok(())
    }

    /// Saves a crop of each face, and removes the crops of faces that the image no longer has.
    fn save_crops(
        &self,
        folder: &PictureFolder,
        original: &Original,
        searched: &mut Searched<'_, '_>,
    ) -> Result<()> {
        let ending_of = |number| crop_ending(number, self.options.format.ending());
        let stem = original.name.stem_in(&folder.real, &ending_of(1))?;
        let earlier_numbers = self.earlier_crops.take(&stem);
        let earlier_numbers = earlier_numbers.map_err(|error| PictureError::save(&stem, error))?;

        for (number, described) in (1..).zip(searched.faces) {
            let path = stem.with_added_extension(ending_of(number));
            let crop = self.crop(searched.photo.image()?, &described.face, searched.detector);
            let mut crop = crop.map_err(|error| PictureError::save(&path, error))?;
            original.save(&path, &mut crop)?;
            searched.saved.crops.push(folder.as_given(&path));
        }
        for number in earlier_numbers {
            if number > searched.faces.len() {
                let path = stem.with_added_extension(ending_of(number));
                original.name.owner.remove(&path)?;
            }
        }
        Ok(())
    }

    fn crop(
        &self,
        image: &RgbImage,
        face: &Face,
        detector: &Detector,
    ) -> std::result::Result<RgbImage, BoxedError> {
        if self.options.aligned {
            let recognizer = detector.recognizer();
            let mut chips = recognizer.face_chips(image, &[face], Landmarks::Small)?;
            return Ok(chips.remove(0));
        }
        let margin = self.options.margin;
        let framing = match self.options.size {
            Some(size) => Framing::sized_crop(face, margin, size),
            None => Framing::plain_crop(face, margin, image.dimensions()),
        };
        cut(image, framing)
    }

    fn save_thumbnail(
        &self,
        folder: &PictureFolder,
        original: &Original,
        searched: &mut Searched<'_, '_>,
    ) -> Result<()> {
        let image = searched.photo.image()?;
        let faces: Vec<&Face> = searched.faces.iter().map(|found| &found.face).collect();
        let size = self.options.size.unwrap_or(DEFAULT_THUMBNAIL_SIZE);
        let framing = Framing::thumbnail(&faces, size, image.dimensions());

        let ending = format!("thumbnail.{}", self.options.format.ending());
        let path = original.name.path_in(&folder.real, &ending)?;
        let mut thumbnail =
            cut(image, framing).map_err(|error| PictureError::save(&path, error))?;
        original.save(&path, &mut thumbnail)?;
        searched.saved.thumbnail = Some(folder.as_given(&path));
        Ok(())
    }

    /// No row names an annotated picture, so it counts only if it is newer than its input.
    fn is_annotated(
        &self,
        folder: &PictureFolder,
        input: &Path,
        frame: Option<u64>,
    ) -> Result<bool> {
        let Some(mirror) = self.naming.mirror() else {
            return Ok(false);
        };
        let name = mirror.name(input, frame)?;
        let picture = name.path_in(&folder.real, ANNOTATED_ENDING)?;
        let changed = input.metadata()?.modified()?;
        let saved = picture.metadata()?.modified()?;
        // A camera's clock can be set to the future.
        let is_current = saved >= changed || changed > SystemTime::now();
        Ok(is_current && name.owner.owns(&picture)?)
    }
}

fn save_annotated(
    folder: &PictureFolder,
    mut original: Original,
    searched: Searched<'_, '_>,
) -> Result<()> {
    let image = searched.photo.image()?;
    // The best face is drawn last, on top of the others.
    for face in searched.faces.iter().rev() {
        draw_face(image, face);
    }
    // The boxes are green even on a gray photo, whose profile then no longer fits.
    original
        .color_profile
        .take_if(|profile| !is_for_rgb(profile));
    let path = original.name.path_in(&folder.real, ANNOTATED_ENDING)?;
    original.save(&path, image)
}

impl SavedPictures for Pictures {
    fn options(&self) -> &PictureOptions {
        &self.options
    }

    fn folders(&self) -> BTreeSet<&Path> {
        let folders = [&self.annotated, &self.crops, &self.thumbnails];
        let in_use = folders.into_iter().flatten();
        in_use.map(|folder| folder.real.as_path()).collect()
    }

    /// Lets the pictures that were saved from those folders count as those of the same files here.
    fn note_earlier_working_folders(&self, folders: BTreeSet<PathBuf>) {
        let (Some(mirror), Ok(here)) = (self.naming.mirror(), Path::new(".").real()) else {
            return;
        };
        // A library that was copied, and not moved, may share a folder of pictures with its
        // original, whose pictures it must then leave alone.
        let has_own_pictures = self.folders().iter().all(|own| own.starts_with(&here));
        let from = folders
            .into_iter()
            .filter(|folder| has_own_pictures || !folder.exists())
            .map(as_spelled_in_marks)
            .collect();
        mirror.note_moves(Moves { from, to: here });
    }

    fn are_complete(&self, input: &Path, frame: Option<u64>, named: &NamedPictures) -> bool {
        if let Some(folder) = &self.crops
            && !named.crops.iter().all(|crop| folder.holds(crop.as_deref()))
        {
            return false;
        }
        if let Some(folder) = &self.thumbnails
            && !folder.holds(named.thumbnail.as_deref())
        {
            return false;
        }
        match &self.annotated {
            Some(folder) => self.is_annotated(folder, input, frame).unwrap_or(false),
            None => true,
        }
    }

    fn remove(
        &self,
        inputs: &[PathBuf],
        named: &HashSet<PathBuf>,
    ) -> std::result::Result<(), BoxedError> {
        let Some(mirror) = self.naming.mirror() else {
            return Ok(());
        };
        let sweep = Sweep::new(inputs, named, mirror)?;
        for folder in self.folders() {
            sweep.clear(folder)?;
        }
        Ok(())
    }
}

/// Marks are made from real paths, which Windows spells otherwise than a working folder.
fn as_spelled_in_marks(working_folder: PathBuf) -> PathBuf {
    if cfg!(windows) {
        with_real_folder(&working_folder).unwrap_or(working_folder)
    } else {
        working_folder
    }
}
