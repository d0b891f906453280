//! `--annotate` and `--crops`: what is saved for an image, and where.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use faceloc::described::{Described, Photo};
use faceloc::{Face, Landmarks, Recognizer};
use image::{RgbImage, SubImage, imageops};

use super::inputs::Inputs;
use super::marked::{self, Source};
use super::search::{Saver, Searched};
use super::{draw, unfinished};
use crate::args::{DetectArgs, Margin};

pub struct Pictures {
    /// The tree below this folder is mirrored.
    base: PathBuf,
    annotate: Option<PathBuf>,
    crops: Option<PathBuf>,
    margin: Margin,
    aligned: bool,
}

/// The full path of a file, with the links in its folder's path resolved: one name for each entry of a folder. Folders
/// that are not there keep their names.
pub fn place(file: &Path) -> io::Result<PathBuf> {
    let file = std::path::absolute(file)?;
    let (Some(folder), Some(name)) = (file.parent(), file.file_name()) else { return file.canonicalize() };
    let folder = match folder.canonicalize() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => place(folder),
        real => real,
    };
    Ok(folder?.join(name))
}

impl Pictures {
    /// `None` if no pictures are asked for. Makes their folders.
    pub fn new(args: &DetectArgs, inputs: &Inputs) -> Result<Option<Self>> {
        let folder_of = |path: &PathBuf| {
            if path.is_dir() { path.canonicalize().ok() } else { Some(place(path).ok()?.parent()?.into()) }
        };
        let roots: Vec<PathBuf> = inputs.paths.iter().filter(|path| path.exists()).filter_map(folder_of).collect();
        let prepare = |folder: &PathBuf| {
            let made = fs::create_dir_all(folder).and_then(|()| folder.canonicalize());
            let made = made.with_context(|| format!("cannot make the folder {}", folder.display()))?;
            ensure!(
                !roots.iter().any(|root| root.starts_with(&made)),
                "{} holds inputs; give pictures a folder of their own",
                folder.display()
            );
            Ok(made)
        };
        let (annotate, crops) =
            (args.annotate.as_ref().map(prepare).transpose()?, args.crops.as_ref().map(prepare).transpose()?);
        let shared = |a: PathBuf, b: PathBuf| {
            a.components().zip(b.components()).take_while(|(a, b)| a == b).map(|(a, _)| a).collect()
        };
        let here = inputs.reads_stdin().then(|| Path::new(".").canonicalize().ok()).flatten();
        let base = roots.into_iter().chain(here).reduce(shared).unwrap_or_default();
        let DetectArgs { margin, aligned, .. } = *args;
        Ok((annotate.is_some() || crops.is_some()).then_some(Self { base, annotate, crops, margin, aligned }))
    }

    fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        let crops = self.crops.as_ref().filter(|_| self.crops != self.annotate);
        self.annotate.iter().chain(crops)
    }

    /// Removes what runs that were stopped have left among the pictures.
    pub fn clear_unfinished(&self) {
        self.folders().for_each(|folder| unfinished::clear(folder));
    }

    /// Removes those of an input, or of one of its frames.
    pub fn remove(&self, path: &Path, frame: Option<u64>) -> Result<()> {
        let (name, source) = (self.mirrored(path, frame)?, Source::of(&place(path)?));
        for folder in self.folders() {
            let stem = folder.join(&name);
            for stem in [source.own_stem(&stem), stem.clone()] {
                source.remove([stem.with_added_extension("boxes.jpg")])?;
                source.remove(crop_paths(&stem))?;
            }
            // Only an empty folder can be removed.
            let _ = stem.ancestors().skip(1).take_while(|above| above != folder).try_for_each(fs::remove_dir);
        }
        Ok(())
    }

    fn save_crops(
        &self,
        source: &Source,
        stem: PathBuf,
        photo: &mut Photo<'_>,
        faces: &[Described],
        recognizer: &Recognizer,
    ) -> Result<()> {
        let stem = source.free_stem(stem, "face1.jpg")?;
        let mut paths = crop_paths(&stem);
        for (Described { face, .. }, path) in faces.iter().zip(&mut paths) {
            if self.aligned {
                source.write(&path, &recognizer.face_chips(photo.image()?, &[face], Landmarks::Small)?[0])?;
            } else {
                source.write(&path, &*self.crop(photo.image()?, face))?;
            }
        }
        // An earlier run may have found more.
        source.remove(paths)
    }

    /// An input's path below the base. It keeps its ending, so `a.jpg` and `a.png` stay apart. What links or standard
    /// input lead to outside the base goes below `_outside`, by its whole path.
    fn mirrored(&self, path: &Path, frame: Option<u64>) -> Result<PathBuf> {
        let place = place(path)?;
        let (top, rest) = place.strip_prefix(&self.base).map_or(("_outside", &*place), |rest| ("", rest));
        let parts = rest.components().filter_map(|part| match part {
            Component::Normal(name) => Some(name.to_owned()),
            Component::Prefix(drive) => Some(drive.as_os_str().to_string_lossy().replace(['\\', '?', ':'], "").into()),
            _ => None,
        });
        let name = Path::new(top).join(parts.collect::<PathBuf>());
        Ok(frame.map_or(name.clone(), |frame| name.with_added_extension(format!("{}{frame:06}", &marked::FRAME[1..]))))
    }

    /// A view, which takes no memory.
    fn crop<'a>(&self, image: &'a RgbImage, face: &Face) -> SubImage<&'a RgbImage> {
        let widen = |low: u32, high: u32, side: u32| {
            let margin = self.margin.pixels(f64::from(high - low));
            let start = low.saturating_sub(margin.round() as u32).min(side - 1);
            (start, high.saturating_add(margin.round() as u32).clamp(start + 1, side) - start)
        };
        let ((x, width), (y, height)) =
            (widen(face.left, face.right, image.width()), widen(face.top, face.bottom, image.height()));
        imageops::crop_imm(image, x, y, width, height)
    }
}

fn crop_paths(stem: &Path) -> impl Iterator<Item = PathBuf> {
    (1..).map(|number| stem.with_added_extension(format!("face{number}.jpg")))
}

impl Saver for Pictures {
    fn save(&self, Searched { path, frame, photo, faces, detector }: Searched<'_, '_>) -> Result<()> {
        let real = path.canonicalize()?;
        let is_ours = self.folders().any(|folder| real.starts_with(folder)) && marked::is_ours(&real)?;
        ensure!(!is_ours, "it is one of the pictures that faceloc saves, and gets none of its own");
        let (name, source) = (self.mirrored(path, frame)?, Source::of(&place(path)?));
        if let Some(folder) = &self.crops {
            self.save_crops(&source, folder.join(&name), photo, faces, detector.recognizer())?;
        }
        if let Some(folder) = &self.annotate {
            let image = photo.image()?;
            faces.iter().rev().for_each(|face| draw::face(image, face));
            let stem = source.free_stem(folder.join(&name), "boxes.jpg")?;
            source.write(&stem.with_added_extension("boxes.jpg"), image)?;
        }
        Ok(())
    }
}
