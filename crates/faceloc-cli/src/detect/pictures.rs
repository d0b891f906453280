//! `--annotate`, `--crops` and `--thumbnails`: what is saved for an image, and where.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use faceloc::DescribedFace;
use faceloc::internal::Photo;
use faceloc::{Face, Landmarks, Recognizer};
use image::RgbImage;

use super::cut::cut;
use super::draw;
use super::earlier_crops::{EarlierCrops, crop_path};
use super::extras::NamedPictures;
use super::framing::Framing;
use super::inputs::Inputs;
use super::marked::{self, Source};
use super::naming::{Mirror, Moves, Name, Naming};
use super::search::Searched;
use crate::args::{CropFormat, DetectArgs, Margin};
use crate::names::{RealPath, cannot_save, place, shared};
use faceloc_formats::encode::{Picture, is_for_rgb};
use faceloc_xmp::Written;

const THUMBNAIL_SIZE: (u32, u32) = (256, 256);
const ANNOTATED_ENDING: &str = "boxes.jpg";

pub struct Pictures {
    naming: Naming,
    annotate: Option<Folder>,
    crops: Option<Folder>,
    thumbnails: Option<Folder>,
    margin: Margin,
    aligned: bool,
    size: Option<(u32, u32)>,
    /// Of crops and thumbnails.
    ending: &'static str,
    earlier_crops: EarlierCrops,
}

struct Folder {
    /// Rows name pictures by this.
    given: PathBuf,
    real: PathBuf,
}

/// What was saved for an image.
#[derive(Default)]
pub struct Saved {
    /// For each face, as far as they could be saved.
    pub crops: Vec<PathBuf>,
    pub thumbnail: Option<PathBuf>,
    pub sidecar: Option<Written>,
}

/// What all the pictures of one image share.
struct Original {
    name: Name,
    profile: Option<Vec<u8>>,
}

impl Folder {
    /// `roots` are the folders of the inputs.
    fn make(given: &Path, roots: &[PathBuf]) -> Result<Self> {
        let real = fs::create_dir_all(given).and_then(|()| given.real());
        let real = real.with_context(|| format!("cannot make the folder {}", given.display()))?;
        let holds_inputs = roots.iter().any(|root| root.starts_with(&real));
        ensure!(
            !holds_inputs,
            "{} holds inputs; give pictures a folder of their own",
            given.display()
        );
        Ok(Self {
            given: given.into(),
            real,
        })
    }

    /// Whether a picture that a row names is there, and in this folder.
    fn holds(&self, picture: Option<&Path>) -> bool {
        let Some(picture) = picture else { return false };
        if picture.starts_with(&self.given) {
            return picture.exists();
        }
        picture
            .real()
            .is_ok_and(|real| real.starts_with(&self.real))
    }

    fn as_given(&self, picture: &Path) -> PathBuf {
        self.given
            .join(picture.strip_prefix(&self.real).unwrap_or(picture))
    }
}

impl Original {
    /// The stem in `folder` for pictures with this `ending`.
    fn stem(&self, folder: &Folder, ending: &str) -> Result<PathBuf> {
        self.name
            .source
            .free_stem(folder.real.join(&self.name.stem), ending)
    }

    /// The path in `folder` of the one picture with this `ending`.
    fn path(&self, folder: &Folder, ending: &str) -> Result<PathBuf> {
        Ok(self.stem(folder, ending)?.with_added_extension(ending))
    }

    fn write(&self, path: &Path, image: &mut RgbImage) -> Result<()> {
        self.name.source.write(
            path,
            Picture {
                image,
                alpha: None,
                profile: self.profile.clone(),
            },
        )
    }
}

impl Pictures {
    /// `None` if no pictures are asked for. Makes their folders.
    pub fn new(args: &DetectArgs, inputs: &Inputs) -> Result<Option<Self>> {
        if args.picture_folders().next().is_none() {
            return Ok(None);
        }
        let folder_of = |path: &PathBuf| {
            if path.is_dir() {
                path.real().ok()
            } else {
                Some(place(path).ok()?.parent()?.into())
            }
        };
        let roots: Vec<PathBuf> = inputs
            .paths
            .iter()
            .filter(|path| path.exists())
            .filter_map(folder_of)
            .collect();
        let make = |given: &Option<PathBuf>| {
            given
                .as_ref()
                .map(|given| Folder::make(given, &roots))
                .transpose()
        };
        let annotate = make(&args.annotate)?;
        let crops = make(&args.crops)?;
        let thumbnails = make(&args.thumbnails)?;

        let here = inputs
            .reads_stdin()
            .then(|| Path::new(".").real().ok())
            .flatten();
        let naming = match args {
            DetectArgs { live: true, .. } => Naming::live(),
            DetectArgs { stdin: true, .. } => Naming::Piped,
            _ => Naming::Mirror(Mirror::new(
                roots
                    .into_iter()
                    .chain(here)
                    .reduce(shared)
                    .unwrap_or_default(),
            )),
        };
        let DetectArgs {
            margin,
            aligned,
            crop_size: size,
            ..
        } = *args;
        let ending = if args.crop_format == CropFormat::Png {
            "png"
        } else {
            "jpg"
        };
        Ok(Some(Self {
            naming,
            annotate,
            crops,
            thumbnails,
            margin,
            aligned,
            size,
            ending,
            earlier_crops: EarlierCrops::default(),
        }))
    }

    /// Their real paths, each once.
    pub fn folders(&self) -> BTreeSet<&Path> {
        [&self.annotate, &self.crops, &self.thumbnails]
            .into_iter()
            .flatten()
            .map(|folder| &*folder.real)
            .collect()
    }

    /// Removes what runs that were stopped have left among the pictures.
    pub fn clear_unfinished(&self) {
        self.folders()
            .into_iter()
            .for_each(faceloc_saving::clear_tree);
    }

    /// Whether a file, or one of its frames, has all the pictures that this run would save.
    pub fn are_there(&self, path: &Path, frame: Option<u64>, named: &NamedPictures) -> bool {
        let has_crops =
            |folder: &Folder| named.crops.iter().all(|crop| folder.holds(crop.as_deref()));
        self.crops.as_ref().is_none_or(has_crops)
            && self
                .thumbnails
                .as_ref()
                .is_none_or(|folder| folder.holds(named.thumbnail.as_deref()))
            && self
                .annotate
                .as_ref()
                .is_none_or(|folder| self.is_annotated(folder, path, frame).unwrap_or(false))
    }

    /// No row names this picture, so it has to be newer than its input too.
    fn is_annotated(&self, folder: &Folder, path: &Path, frame: Option<u64>) -> Result<bool> {
        let Naming::Mirror(mirror) = &self.naming else {
            return Ok(false);
        };
        let original = Original {
            name: mirror.name(path, frame)?,
            profile: None,
        };
        let picture = original.path(folder, ANNOTATED_ENDING)?;
        let changed = path.metadata()?.modified()?;
        // A camera's clock can be set to the future.
        let is_current = picture.metadata()?.modified()? >= changed || changed > SystemTime::now();
        Ok(is_current && original.name.source.made(&picture)?)
    }

    /// Lets the pictures that were saved from these other working folders count as those of the same files here.
    pub fn note_moves(&self, working_folders: BTreeSet<PathBuf>) {
        let (Naming::Mirror(mirror), Ok(here)) = (&self.naming, Path::new(".").real()) else {
            return;
        };
        // A library that was copied may share a folder of pictures with its original.
        let has_own_folders = self
            .folders()
            .iter()
            .all(|folder| folder.starts_with(&here));
        let from = working_folders
            .into_iter()
            .filter(|folder| has_own_folders || !folder.exists());
        // Marks are of real paths, which Windows spells in another way than a working folder.
        let as_marked = |folder: PathBuf| {
            if cfg!(windows) {
                place(&folder).unwrap_or(folder)
            } else {
                folder
            }
        };
        let from = from.map(as_marked).collect();
        mirror.note_moves(Moves { here, from });
    }

    /// What a file's pictures are marked with.
    pub fn source_of(&self, path: &Path) -> Result<Option<Source>> {
        let Naming::Mirror(mirror) = &self.naming else {
            return Ok(None);
        };
        Ok(Some(mirror.name(path, None)?.source))
    }

    pub fn save(&self, mut searched: Searched<'_, '_>) -> Result<()> {
        self.check_not_ours(searched.path)?;
        let name = self
            .naming
            .name(searched.path, searched.frame, searched.photo)?;
        // What transparency has erased must not show in a picture.
        searched.photo.flatten()?;
        let profile = if let Photo::File { file, .. } = searched.photo {
            faceloc::internal::stored_image(file).color_profile()
        } else {
            None
        };
        let original = Original { name, profile };
        if let Some(folder) = &self.crops {
            self.save_crops(folder, &original, &mut searched)?;
        }
        if let Some(folder) = &self.thumbnails {
            self.save_thumbnail(folder, &original, &mut searched)?;
        }
        self.annotate
            .as_ref()
            .map_or(Ok(()), |folder| save_annotated(folder, original, searched))
    }

    fn crop(&self, image: &RgbImage, face: &Face, recognizer: &Recognizer) -> Result<RgbImage> {
        match self.size {
            _ if self.aligned => Ok(recognizer
                .face_chips(image, &[face], Landmarks::Small)?
                .remove(0)),
            Some(size) => cut(image, Framing::sized_crop(face, self.margin, size)),
            None => cut(
                image,
                Framing::plain_crop(face, self.margin, image.dimensions()),
            ),
        }
    }

    fn save_crops(
        &self,
        folder: &Folder,
        original: &Original,
        searched: &mut Searched<'_, '_>,
    ) -> Result<()> {
        let stem = original.stem(folder, &format!("face1.{}", self.ending))?;
        let earlier_numbers = self
            .earlier_crops
            .take(&stem)
            .with_context(|| cannot_save(&stem))?;
        for (number, DescribedFace { face, .. }) in (1..).zip(searched.faces) {
            let path = crop_path(&stem, number, self.ending);
            let crop = self.crop(
                searched.photo.image()?,
                face,
                searched.detector.recognizer(),
            );
            original.write(&path, &mut crop.with_context(|| cannot_save(&path))?)?;
            searched.saved.crops.push(folder.as_given(&path));
        }
        let mut left_over = earlier_numbers
            .into_iter()
            .filter(|&number| number > searched.faces.len());
        left_over.try_for_each(|number| {
            original
                .name
                .source
                .remove(&crop_path(&stem, number, self.ending))
        })
    }

    fn save_thumbnail(
        &self,
        folder: &Folder,
        original: &Original,
        searched: &mut Searched<'_, '_>,
    ) -> Result<()> {
        let image = searched.photo.image()?;
        let ending = format!("thumbnail.{}", self.ending);
        let faces = searched.faces.iter().map(|described| &described.face);
        let framing = Framing::thumbnail(
            faces,
            self.size.unwrap_or(THUMBNAIL_SIZE),
            image.dimensions(),
        );
        let path = original.path(folder, &ending)?;
        original.write(
            &path,
            &mut cut(image, framing).with_context(|| cannot_save(&path))?,
        )?;
        searched.saved.thumbnail = Some(folder.as_given(&path));
        Ok(())
    }

    fn check_not_ours(&self, path: &Path) -> Result<()> {
        let Naming::Mirror(_) = self.naming else {
            return Ok(());
        };
        let real = path.real()?;
        let is_ours =
            self.folders().iter().any(|folder| real.starts_with(folder)) && marked::is_ours(&real)?;
        ensure!(
            !is_ours,
            "it is one of the pictures that faceloc saves, and gets none of its own"
        );
        Ok(())
    }
}

/// It draws on the image itself, so it comes last.
fn save_annotated(
    folder: &Folder,
    mut original: Original,
    searched: Searched<'_, '_>,
) -> Result<()> {
    let image = searched.photo.image()?;
    searched
        .faces
        .iter()
        .rev()
        .for_each(|face| draw::face(image, face));
    // The boxes are green, also on a gray photo.
    original.profile.take_if(|profile| !is_for_rgb(profile));
    original.write(&original.path(folder, ANNOTATED_ENDING)?, image)
}
