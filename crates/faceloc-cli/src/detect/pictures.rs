//! `--annotate` and `--crops`: where each picture goes, and that it replaces nothing but an earlier one of its own.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use faceloc::{Face, ImageFile};
use image::codecs::jpeg::JpegEncoder;
use image::{RgbImage, imageops};

use super::draw;
use super::inputs::Inputs;
use crate::args::{DetectArgs, Margin};

/// A JPEG comment that marks a picture as faceloc's.
const MARK: &[u8] = b"\xff\xfe\x00\x09faceloc";

/// The start of a JPEG and its JFIF segment, which has to come first.
const MARK_AT: usize = 20;

pub struct Pictures {
    /// The tree below this folder is mirrored.
    base: PathBuf,
    annotate: Option<PathBuf>,
    crops: Option<PathBuf>,
    margin: Margin,
}

/// The full path of a file, with the links in its folder's path resolved: one name for each entry of a folder.
fn place(file: &Path) -> std::io::Result<PathBuf> {
    let file = std::path::absolute(file)?;
    Ok(file.parent().unwrap_or(&file).canonicalize()?.join(file.file_name().unwrap_or_default()))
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
        Ok((annotate.is_some() || crops.is_some()).then_some(Self { base, annotate, crops, margin: args.margin }))
    }

    pub fn save(&self, path: &Path, file: &ImageFile, faces: &[Face]) -> Result<()> {
        if self.annotate.is_none() && faces.is_empty() {
            return Ok(());
        }
        let (name, real) = (self.mirrored(path)?, path.canonicalize()?);
        let folders = [&self.annotate, &self.crops].into_iter().flatten();
        ensure!(
            !folders.into_iter().any(|folder| real.starts_with(folder)),
            "it lies in a folder that pictures are saved to"
        );
        let mut image = file.decode()?;
        for (folder, (number, face)) in
            self.crops.iter().flat_map(|folder| (1..).zip(faces).map(move |face| (folder, face)))
        {
            write(&folder.join(&name).with_added_extension(format!("face{number}.jpg")), &self.crop(&image, face))?;
        }
        if let Some(folder) = &self.annotate {
            faces.iter().rev().for_each(|face| draw::face(&mut image, face));
            write(&folder.join(&name).with_added_extension("boxes.jpg"), &image)?;
        }
        Ok(())
    }

    /// An input's path below the base. It keeps its ending, so `a.jpg` and `a.png` stay apart. What links or standard
    /// input lead to outside the base goes below `_outside`, by its whole path.
    fn mirrored(&self, path: &Path) -> Result<PathBuf> {
        let place = place(path)?;
        let (top, rest) = place.strip_prefix(&self.base).map_or(("_outside", &*place), |rest| ("", rest));
        let parts = rest.components().filter_map(|part| match part {
            Component::Normal(name) => Some(name.to_owned()),
            Component::Prefix(drive) => Some(drive.as_os_str().to_string_lossy().replace(['\\', '?', ':'], "").into()),
            _ => None,
        });
        Ok(Path::new(top).join(parts.collect::<PathBuf>()))
    }

    fn crop(&self, image: &RgbImage, face: &Face) -> RgbImage {
        let widen = |low: u32, high: u32, side: u32| {
            let margin = match self.margin {
                Margin::Fraction(fraction) => fraction * f64::from(high - low),
                Margin::Pixels(pixels) => pixels,
            };
            let start = low.saturating_sub(margin.round() as u32).min(side - 1);
            (start, high.saturating_add(margin.round() as u32).clamp(start + 1, side) - start)
        };
        let ((x, width), (y, height)) =
            (widen(face.left, face.right, image.width()), widen(face.top, face.bottom, image.height()));
        imageops::crop_imm(image, x, y, width, height).to_image()
    }
}

fn write(path: &Path, image: &RgbImage) -> Result<()> {
    let attempt = || {
        match fs::symlink_metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            existing => {
                let mut head = Vec::new();
                if existing?.is_file() {
                    File::open(path)?.take((MARK_AT + MARK.len()) as u64).read_to_end(&mut head)?;
                }
                ensure!(head.ends_with(MARK), "a file that faceloc did not write is there");
            }
        }
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, 92).encode_image(image)?;
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        // Under a hidden name until it is whole.
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        [&jpeg[..MARK_AT], MARK, &jpeg[MARK_AT..]].into_iter().try_for_each(|part| file.write_all(part))?;
        Ok(file.persist(path).map(drop)?)
    };
    attempt().with_context(|| format!("cannot save {}", path.display()))
}
