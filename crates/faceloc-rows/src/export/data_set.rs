//! The images and faces of some rows, as both kinds of labels need them.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use faceloc::Rect;
use faceloc_formats::sidecar;
use faceloc_saving::paths::is_dash;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::points::PointKind;
use crate::read_error::{ReadError, RowError};
use crate::row_text::RowText;
use crate::stored_path::StoredPath;

/// The class of a face that has no label.
const DEFAULT_CLASS: &str = "face";

/// The EXIF number of an image that needs no turning.
const UPRIGHT: u8 = 1;

/// `x` and `y`, in pixels.
pub type Point = [f64; 2];

/// The images in some rows that can be labelled.
pub struct DataSet {
    pub(super) images: Vec<LabelledImage>,
    /// The names of the classes, in order.
    pub(super) classes: Vec<String>,
    /// The one kind of points that is written for all faces.
    pub(super) point_kind: Option<PointKind>,
}

pub struct LabelledImage {
    pub path: PathBuf,
    pub width: u32,
    pub height: u32,
    pub faces: Vec<LabelledFace>,
}

#[derive(Deserialize)]
pub struct LabelledFace {
    top: f64,
    right: f64,
    bottom: f64,
    left: f64,
    pub score: Option<f64>,
    label: Option<String>,
    keypoints: Option<[Point; 5]>,
    landmarks: Option<Vec<Point>>,
}

impl DataSet {
    /// Collects the images in some rows, and warns of the rows that it leaves out.
    pub fn read(text: &mut RowText) -> Result<Self, ReadError> {
        let mut collector = Collector::default();
        text.for_each_row(|row| collector.add(row))?;
        collector.warn(&text.name);
        let images = collector.images;
        if images.is_empty() {
            let name = text.name.clone();
            return Err(ReadError::NoImages { name });
        }

        let faces = images.iter().flat_map(|image| &image.faces);
        let point_kind = faces.clone().filter_map(LabelledFace::point_kind).max();
        let mut classes: BTreeSet<&str> = faces.map(LabelledFace::class).collect();
        if classes.is_empty() {
            classes.insert(DEFAULT_CLASS);
        }
        let classes = classes.into_iter().map(String::from).collect();
        Ok(Self {
            images,
            classes,
            point_kind,
        })
    }

    /// The number of images.
    pub fn image_count(&self) -> usize {
        self.images.len()
    }

    /// The number of faces in all images.
    pub fn face_count(&self) -> usize {
        self.images.iter().map(|image| image.faces.len()).sum()
    }

    /// The number of a face's class, counted from 0.
    pub(super) fn class_of(&self, face: &LabelledFace) -> usize {
        self.classes
            .partition_point(|class| class.as_str() < face.class())
    }

    /// An entry for each point of the set's kind. It is `None` if the face lacks that point, or if
    /// the point lies outside the image.
    pub(super) fn points_of(
        &self,
        image: &LabelledImage,
        face: &LabelledFace,
    ) -> Vec<Option<Point>> {
        let Some(kind) = self.point_kind else {
            return Vec::new();
        };
        let mut points = vec![None; kind.count()];
        if face.point_kind() == Some(kind) {
            for (entry, &point) in points.iter_mut().zip(face.points()) {
                *entry = image.contains(point).then_some(point);
            }
        }
        points
    }
}

impl LabelledImage {
    fn contains(&self, [x, y]: Point) -> bool {
        (0.0..=self.width.into()).contains(&x) && (0.0..=self.height.into()).contains(&y)
    }
}

impl LabelledFace {
    pub fn rect(&self) -> Rect<f64> {
        Rect {
            left: self.left,
            top: self.top,
            right: self.right,
            bottom: self.bottom,
        }
    }

    /// The face with its box clipped to an image, unless nothing of it is left.
    fn clipped(self, width: u32, height: u32) -> Option<Self> {
        let rect = self.rect().map_axes(
            |x| x.clamp(0.0, width.into()),
            |y| y.clamp(0.0, height.into()),
        );
        if rect.is_empty() {
            return None;
        }
        Some(Self {
            top: rect.top,
            right: rect.right,
            bottom: rect.bottom,
            left: rect.left,
            ..self
        })
    }

    fn class(&self) -> &str {
        match self.label.as_deref() {
            None | Some("") => DEFAULT_CLASS,
            Some(label) => label,
        }
    }

    /// The face's keypoints, or else its landmarks.
    fn points(&self) -> &[Point] {
        match &self.keypoints {
            Some(keypoints) => keypoints,
            None => self.landmarks.as_deref().unwrap_or_default(),
        }
    }

    /// The kind of its [points](Self::points).
    fn point_kind(&self) -> Option<PointKind> {
        if self.keypoints.is_some() {
            return Some(PointKind::Keypoints);
        }
        [PointKind::Dlib5, PointKind::Dlib68]
            .into_iter()
            .find(|kind| kind.count() == self.points().len())
    }
}

/// Numbers are floats here, since a table program may have saved `130` as `130.0`.
#[derive(Deserialize)]
struct JsonRow {
    #[serde(flatten)]
    path: StoredPath,
    width: Option<f64>,
    height: Option<f64>,
    faces: Option<Vec<LabelledFace>>,
    frame: Option<f64>,
    error: Option<IgnoredAny>,
    warning: Option<String>,
}

/// Gathers images row by row. If two rows with faces have one path, the later counts.
#[derive(Default)]
struct Collector {
    images: Vec<LabelledImage>,
    index_of_path: HashMap<PathBuf, usize>,
    failed: BTreeSet<PathBuf>,
    /// The number of rows for frames and piped images.
    without_file: usize,
    turned_by_sidecar: usize,
}

impl Collector {
    fn add(&mut self, row: JsonRow) -> Result<(), RowError> {
        if row.frame.is_some() {
            self.without_file += 1;
            return Ok(());
        }
        let path = row.path.to_path();
        if let Some(warning) = &row.warning {
            log::warn!("{}: its labels may lack faces: {warning}", path.display());
        }
        if sidecar::orientation(&path).is_some_and(|turn| turn.to_exif() != UPRIGHT) {
            self.turned_by_sidecar += 1;
        }
        if is_dash(&path) {
            self.without_file += 1;
            return Ok(());
        }
        if row.error.is_some() {
            self.failed.insert(path);
            return Ok(());
        }
        let (Some(width), Some(height), Some(faces)) = (row.width, row.height, row.faces) else {
            return Err(RowError::MissingFields(r#""width", "height" and "faces""#));
        };
        let width = whole_pixels(width)?;
        let height = whole_pixels(height)?;
        let faces = faces
            .into_iter()
            .filter_map(|face| face.clipped(width, height))
            .collect();
        self.add_image(LabelledImage {
            path,
            width,
            height,
            faces,
        })
    }

    fn add_image(&mut self, image: LabelledImage) -> Result<(), RowError> {
        if let Some(&index) = self.index_of_path.get(&image.path) {
            self.images[index] = image;
            return Ok(());
        }
        self.images.try_reserve(1).map_err(RowError::TooManyRows)?;
        self.index_of_path
            .insert(image.path.clone(), self.images.len());
        self.images.push(image);
        Ok(())
    }

    /// Tells what was left out of the file called `name`, and what may mislead.
    fn warn(&self, name: &str) {
        let never_read = |path: &&PathBuf| !self.index_of_path.contains_key(*path);
        let counts = [
            (
                self.failed.iter().filter(never_read).count(),
                "the inputs that could not be read are left out",
            ),
            (
                self.without_file,
                "frames of videos and piped images have no files to label, and are left out",
            ),
            (
                self.turned_by_sidecar,
                "boxes follow the orientation in XMP sidecars, which few loaders read",
            ),
        ];
        for (count, warning) in counts {
            if count > 0 {
                log::warn!("{name}: {warning} ({count})");
            }
        }
    }
}

fn whole_pixels(side: f64) -> Result<u32, RowError> {
    if side.fract() == 0.0 && (1.0..=f64::from(u32::MAX)).contains(&side) {
        Ok(side as u32)
    } else {
        Err(RowError::BadSize(side))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(rows: &[Value]) -> Result<DataSet, ReadError> {
        let text: String = rows.iter().map(|row| format!("{row}\n")).collect();
        DataSet::read(&mut RowText::of_bytes(text.as_bytes()))
    }

    #[test]
    fn the_later_row_of_a_path_counts_and_its_boxes_are_clipped() {
        let face = |left: i32| json!({"top": -5, "right": left + 8, "bottom": 4, "left": left});
        let set = read(&[
            json!({"path": "a", "width": 10, "height": 10, "faces": []}),
            json!({"path": "b", "error": "damaged"}),
            json!({"path": "a", "width": 10.0, "height": 10, "faces": [face(6), face(10)]}),
        ]);
        let set = set.unwrap();
        assert_eq!((set.image_count(), set.face_count()), (1, 1));
        let rect = set.images[0].faces[0].rect();
        assert_eq!((rect.width(), rect.height()), (4.0, 4.0));
        assert_eq!(set.classes, ["face"]);
    }

    #[test]
    fn frames_alone_are_no_data_set() {
        let frame = json!({"path": "a", "frame": 0, "width": 1, "height": 1, "faces": []});
        assert!(matches!(read(&[frame]), Err(ReadError::NoImages { .. })));
    }
}
