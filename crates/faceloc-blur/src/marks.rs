//! What has been decided about the faces of a picture.

use std::sync::Arc;

use faceloc::Rect;

/// Two boxes are of one face if they have this share of their area in common.
const SAME_FACE: f32 = 0.5;

pub fn is_same_face(first: Rect<f32>, second: Rect<f32>) -> bool {
    first.intersection_over_union(second) >= SAME_FACE
}

/// One box in a picture.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mark {
    /// The box without its margin, which may reach outside the picture.
    pub rect: Rect<f32>,
    /// In a photo, the detector's score for the face.
    pub score: Option<f32>,
    /// In a video, the number that the boxes of one face share.
    pub track: Option<u64>,
    /// The known person that the face is taken for.
    pub name: Option<Arc<str>>,
}

impl Mark {
    /// The box is rounded outward to whole pixels, so that a list holds it exactly.
    pub(crate) fn new(rect: Rect<f32>) -> Self {
        let rect = Rect {
            left: rect.left.floor(),
            top: rect.top.floor(),
            right: rect.right.ceil(),
            bottom: rect.bottom.ceil(),
        };
        Self {
            rect,
            score: None,
            track: None,
            name: None,
        }
    }
}

/// The boxes of one picture.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Marks {
    /// The boxes that are hidden.
    pub hidden: Vec<Mark>,
    /// The faces that are left as they are, but for where a hidden box reaches them.
    pub shown: Vec<Mark>,
}

impl Marks {
    /// The boxes to hide.
    pub fn boxes(&self) -> Vec<Rect<f32>> {
        self.hidden.iter().map(|mark| mark.rect).collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.hidden.is_empty() && self.shown.is_empty()
    }
}

/// Which of a file's pictures one is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// The page of a TIFF with this number. A photo is page 0.
    Page(usize),
    /// A frame of an animation or a video.
    Frame {
        stream: usize,
        number: usize,
        /// When it is shown, in seconds.
        time: f64,
    },
}

/// One picture of a file, with its boxes.
#[derive(Clone, Debug, PartialEq)]
pub struct MarkedPicture {
    pub place: Place,
    /// Its width and height.
    pub size: [u32; 2],
    pub marks: Marks,
}

/// The frames of one stream, from the time and the boxes of each.
pub fn as_frames(
    stream: usize,
    size: [u32; 2],
    frames: impl IntoIterator<Item = (f64, Marks)>,
) -> Vec<MarkedPicture> {
    let picture = |(number, (time, marks))| MarkedPicture {
        place: Place::Frame {
            stream,
            number,
            time,
        },
        size,
        marks,
    };
    frames.into_iter().enumerate().map(picture).collect()
}
