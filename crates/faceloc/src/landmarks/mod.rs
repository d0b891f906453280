//! dlib's shape predictor: stages of regression trees, each of which moves a mean shape closer to the face.
//!
//! A tree compares pixels, so one rounding that differs from dlib's would send it down another branch. Each sum here
//! has dlib's precision and order.

mod forest;

use faceloc_tensor::Pixels;
pub use forest::{Forest, Split};

use crate::face_box::Frame;
use crate::similarity::Similarity;

/// A pixel that the trees look at. It moves with one point of the shape.
#[derive(Clone, Copy)]
pub struct Probe {
    /// The index of that point.
    pub anchor: usize,
    /// From that point, in the mean shape.
    pub offset: [f32; 2],
}

pub struct Stage {
    pub probes: Vec<Probe>,
    pub forest: Forest,
}

/// In a shape, the box's top left corner is (0, 0) and its bottom right one (1, 1).
pub struct Predictor {
    pub mean_shape: Vec<[f32; 2]>,
    pub stages: Vec<Stage>,
}

impl Predictor {
    /// The points of the face in a box, as `[x, y]`. All that is outside the image counts as black.
    pub fn predict(&self, image: Pixels<'_>, face: Frame) -> Vec<[i32; 2]> {
        let mut shape = self.mean_shape.clone();
        let (mut places, mut brightness, mut leaves) = (Vec::new(), Vec::new(), Vec::new());
        for stage in &self.stages {
            self.place_probes(stage, &shape, face, &mut places);
            read_brightness(image, &places, &mut brightness);
            stage.forest.find_leaves(&brightness, &mut leaves);
            stage.forest.add_leaves(&leaves, shape.as_flattened_mut());
        }
        shape.into_iter().map(|point| face.in_image(point).map(|value| value.floor() as i32)).collect()
    }

    fn place_probes(&self, stage: &Stage, shape: &[[f32; 2]], face: Frame, places: &mut Vec<[f64; 2]>) {
        let widened = |point: &[f32; 2]| point.map(f64::from);
        let fit = Similarity::between(self.mean_shape.iter().map(widened).zip(shape.iter().map(widened)));
        let (cos, sin) = (fit.cos as f32, fit.sin as f32);
        places.clear();
        places.extend(stage.probes.iter().map(|&Probe { anchor, offset: [dx, dy] }| {
            let [x, y] = shape[anchor];
            face.in_image([cos * dx - sin * dy + x, sin * dx + cos * dy + y])
        }));
    }

    /// What the file says, by name, for people to read.
    pub fn facts(&self) -> Vec<(String, String)> {
        let trees: usize = self.stages.iter().map(|stage| stage.forest.trees()).sum();
        let depth = self.stages.iter().map(|stage| stage.forest.depth()).max().unwrap_or(0);
        vec![
            ("points".into(), self.mean_shape.len().to_string()),
            ("stages".into(), self.stages.len().to_string()),
            ("trees".into(), format!("{trees}, of depth {depth}")),
        ]
    }
}

fn read_brightness(image: Pixels<'_>, places: &[[f64; 2]], brightness: &mut Vec<u8>) {
    let size = image.size();
    let (columns, rows) = (0.0..size.width as f64, 0.0..size.height as f64);
    let packed = image.as_packed_rgb().map(|bytes| bytes.as_chunks::<3>().0);
    brightness.clear();
    brightness.extend(places.iter().map(|[x, y]| {
        if !(columns.contains(x) && rows.contains(y)) {
            return 0;
        }
        let (x, y) = (*x as u32 as usize, *y as u32 as usize);
        let mut pixel = [0; 3];
        match packed {
            Some(pixels) => pixel = pixels[y * size.width + x],
            None => image.columns(x..x + 1).copy_rgb_row(y, &mut pixel),
        }
        (pixel.into_iter().map(u32::from).sum::<u32>() / 3) as u8
    }));
}
