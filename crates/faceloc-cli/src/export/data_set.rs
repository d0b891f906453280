//! The images and faces of some rows, as both kinds of labels need them.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use faceloc_formats::sidecar;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::points::Points;
use crate::detect::StoredPath;
use crate::row_text::RowText;

pub struct DataSet {
    pub images: Vec<Image>,
    /// In name order.
    pub classes: Vec<String>,
    /// The one kind that is written for all faces.
    pub points: Option<Points>,
}

pub struct Image {
    pub path: PathBuf,
    pub width: u32,
    pub height: u32,
    pub faces: Vec<Face>,
}

#[derive(Deserialize)]
pub struct Face {
    top: f64,
    right: f64,
    bottom: f64,
    left: f64,
    pub score: Option<f64>,
    label: Option<String>,
    keypoints: Option<[[f64; 2]; 5]>,
    landmarks: Option<Vec<[f64; 2]>>,
}

#[derive(Deserialize)]
struct JsonRow {
    #[serde(flatten)]
    path: StoredPath,
    /// A table program may have saved `130` as `130.0`.
    width: Option<f64>,
    height: Option<f64>,
    faces: Option<Vec<Face>>,
    frame: Option<f64>,
    error: Option<IgnoredAny>,
    warning: Option<String>,
}

/// The rows so far. Of two with faces for one path, the later counts.
#[derive(Default)]
struct Reading {
    images: Vec<Image>,
    places: HashMap<PathBuf, usize>,
    failed: BTreeSet<PathBuf>,
    fileless: usize,
    turned_by_sidecar: usize,
}

impl Reading {
    fn add(&mut self, row: JsonRow) -> Result<()> {
        let path = row.path.path();
        if let (Some(warning), None) = (&row.warning, row.frame) {
            log::warn!("{}: its labels may lack faces: {warning}", path.display());
        }
        if row.frame.is_none()
            && sidecar::orientation(&path).is_some_and(|turn| turn.to_exif() != 1)
        {
            self.turned_by_sidecar += 1;
        }
        match row {
            _ if row.frame.is_some() || path.as_os_str() == "-" => self.fileless += 1,
            JsonRow { error: Some(_), .. } => drop(self.failed.insert(path)),
            JsonRow {
                width: Some(width),
                height: Some(height),
                faces: Some(faces),
                ..
            } => {
                let faces = faces
                    .into_iter()
                    .filter_map(|face| face.clipped(width.max(0.0), height.max(0.0)))
                    .collect();
                self.add_image(Image {
                    path,
                    width: side(width)?,
                    height: side(height)?,
                    faces,
                })?;
            }
            _ => bail!(
                "it has no \"width\", \"height\" and \"faces\", so it is not a row of `faceloc detect`"
            ),
        }
        Ok(())
    }

    fn add_image(&mut self, image: Image) -> Result<()> {
        if let Some(&place) = self.places.get(&image.path) {
            self.images[place] = image;
            return Ok(());
        }
        self.images
            .try_reserve(1)
            .context("there is not enough memory for so many rows")?;
        self.places.insert(image.path.clone(), self.images.len());
        self.images.push(image);
        Ok(())
    }
}

fn side(pixels: f64) -> Result<u32> {
    let is_valid = pixels.fract() == 0.0 && (1.0..=f64::from(u32::MAX)).contains(&pixels);
    ensure!(
        is_valid,
        "its \"width\" or \"height\" is {pixels}, which is no number of pixels"
    );
    Ok(pixels as u32)
}

impl DataSet {
    pub fn read(text: &RowText) -> Result<Self> {
        let mut reading = Reading::default();
        let name = &text.name;
        text.for_each(|_, row| reading.add(row))?;
        let Reading {
            images,
            places,
            failed,
            fileless,
            turned_by_sidecar,
        } = reading;
        let failed = failed
            .iter()
            .filter(|path| !places.contains_key(*path))
            .count();
        if failed > 0 {
            log::warn!("{name}: the inputs that could not be read are left out ({failed})");
        }
        if fileless > 0 {
            log::warn!(
                "{name}: frames of videos and piped images have no files to label, and are left out ({fileless})"
            );
        }
        if turned_by_sidecar > 0 {
            log::warn!(
                "{name}: boxes follow the orientation in XMP sidecars, which few loaders read ({turned_by_sidecar})"
            );
        }
        ensure!(!images.is_empty(), "{name}: it has no row of an image");

        let faces = || images.iter().flat_map(|image| &image.faces);
        let classes: BTreeSet<&str> = faces().map(Face::class).collect();
        let classes = if classes.is_empty() {
            vec![FACE.into()]
        } else {
            classes.into_iter().map(Into::into).collect()
        };
        let points = faces().filter_map(Face::best_points).max();
        Ok(Self {
            images,
            classes,
            points,
        })
    }

    pub fn faces(&self) -> impl Iterator<Item = (usize, &Image, &Face)> {
        let images = self.images.iter().enumerate();
        images.flat_map(|(index, image)| image.faces.iter().map(move |face| (index, image, face)))
    }

    /// Counted from 0.
    pub fn class_of(&self, face: &Face) -> usize {
        self.classes
            .partition_point(|class| **class < *face.class())
    }

    /// Each point of the set's kind, unless the face lacks it or it lies outside the image.
    pub fn points_of(&self, image: &Image, face: &Face) -> Vec<Option<[f64; 2]>> {
        let Some(kind) = self.points else {
            return Vec::new();
        };
        let own: &[[f64; 2]] = match (kind, &face.keypoints) {
            (Points::Yunet, Some(keypoints)) => keypoints,
            _ if face.best_points() == Some(kind) => face.landmarks.as_deref().unwrap_or_default(),
            _ => &[],
        };
        let is_inside = |&[x, y]: &[f64; 2]| {
            (0.0..=image.width.into()).contains(&x) && (0.0..=image.height.into()).contains(&y)
        };
        (0..kind.count())
            .map(|index| own.get(index).copied().filter(is_inside))
            .collect()
    }
}

/// The class of what has no label.
const FACE: &str = "face";

impl Face {
    /// `None` if nothing of it is in the image.
    fn clipped(self, width: f64, height: f64) -> Option<Self> {
        let [left, right] = [self.left, self.right].map(|x| x.clamp(0.0, width));
        let [top, bottom] = [self.top, self.bottom].map(|y| y.clamp(0.0, height));
        (left < right && top < bottom).then_some(Self {
            top,
            right,
            bottom,
            left,
            ..self
        })
    }

    /// Left, top, width and height.
    pub fn rectangle(&self) -> [f64; 4] {
        [
            self.left,
            self.top,
            self.right - self.left,
            self.bottom - self.top,
        ]
    }

    fn class(&self) -> &str {
        self.label
            .as_deref()
            .filter(|label| !label.is_empty())
            .unwrap_or(FACE)
    }

    fn best_points(&self) -> Option<Points> {
        match self.landmarks.as_ref().map_or(0, Vec::len) {
            _ if self.keypoints.is_some() => Some(Points::Yunet),
            5 => Some(Points::Dlib5),
            68 => Some(Points::Dlib68),
            _ => None,
        }
    }
}
