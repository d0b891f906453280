//! A face as users get it, and as it is while it is moved between scales and angles.

use std::sync::Arc;

use faceloc_tensor::Size;

/// A face's box in pixels, clipped to the image as face_recognition clips it.
///
/// It covers `left..right` and `top..bottom`, without the ends. The CNN's numbers are dlib's, whose own `width()` is one more.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Face {
    /// The top edge.
    pub top: u32,
    /// The right edge, at most the image's width.
    pub right: u32,
    /// The bottom edge, at most the image's height.
    pub bottom: u32,
    /// The left edge.
    pub left: u32,
    /// The network's confidence. A clear face scores about 1 with [`Model::Cnn`](crate::Model::Cnn). YuNet's scores are
    /// from 0 to 1, and a clear face has about 0.9.
    pub score: f32,
    /// What was found, if the model was trained with labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// YuNet's five points as `[x, y]`: the person's right eye, left eye, nose, and the right and left corners of the
    /// mouth. They are not clipped to the image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keypoints: Option<[[f32; 2]; 5]>,
    /// How often the image has to be turned clockwise by a quarter for the face to be upright. It is 0 unless
    /// [`Search::rotations`](crate::Search::rotations) found the face on its side or upside down.
    #[serde(skip)]
    pub quarter_turns: u8,
    /// Left, top, right and bottom before clipping. It is for the command, and may change in any release.
    #[doc(hidden)]
    #[serde(skip)]
    pub unclipped: [f32; 4],
}

/// `x` and `y`.
pub type Point = [f64; 2];

/// A face that is not yet rounded or clipped.
#[derive(Clone, Debug)]
pub struct Detection {
    /// Left, top, right and bottom.
    pub edges: [f64; 4],
    /// Where in a pixel the coordinates are whole numbers: 0 at its corner, or 0.5 at its middle, as dlib has them.
    pub origin: f64,
    pub score: f32,
    pub label: Option<Arc<str>>,
    pub keypoints: Option<Box<[Point; 5]>>,
    pub quarter_turns: u8,
}

impl Detection {
    /// An upright face with no label and no keypoints.
    pub fn new(edges: [f64; 4], origin: f64, score: f32) -> Self {
        Self {
            edges,
            origin,
            score,
            label: None,
            keypoints: None,
            quarter_turns: 0,
        }
    }

    /// The same face in another image. `to` takes and gives distances from an image's top left corner.
    pub fn moved(mut self, to: impl Fn(Point) -> Point) -> Self {
        let origin = self.origin;
        let moved =
            |point: Point| to(point.map(|value| value + origin)).map(|value| value - origin);
        let [left, top, right, bottom] = self.edges;
        let [x1, y1] = moved([left, top]);
        let [x2, y2] = moved([right, bottom]);
        self.edges = [x1.min(x2), y1.min(y2), x1.max(x2), y1.max(y2)];
        if let Some(points) = &mut self.keypoints {
            **points = points.map(moved);
        }
        self
    }

    pub fn clip(self, image: Size) -> Face {
        let [left, top, right, bottom] = self.edges.map(f64::round);
        let [left, right] = [left, right].map(|x| x.clamp(0.0, image.width as f64) as u32);
        let [top, bottom] = [top, bottom].map(|y| y.clamp(0.0, image.height as f64) as u32);
        let to_hundredths =
            |point: Point| point.map(|value| ((value * 100.0).round() / 100.0) as f32);
        let keypoints = self.keypoints.map(|points| points.map(to_hundredths));
        let label = self.label.as_deref().map(Into::into);
        let quarter_turns = self.quarter_turns;
        let unclipped = self.edges.map(|edge| edge.round() as f32);
        Face {
            top,
            right,
            bottom,
            left,
            score: self.score,
            label,
            keypoints,
            quarter_turns,
            unclipped,
        }
    }
}
