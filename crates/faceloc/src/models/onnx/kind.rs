//! Tells what an ONNX file is for from the outputs that it declares, since exporters name them as
//! they please.

use faceloc_onnx::Model;

/// What an ONNX file seems to be. A model's reader still checks every output that it decodes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Yunet,
    Scrfd,
    /// A detector of the named family, whose outputs faceloc does not decode.
    OtherDetector(&'static str),
    /// A network that gives one vector for an image, as an encoder does.
    Vector,
    Unknown,
}

/// A list with at least this many rows has one for each place in an image.
const MANY_BOXES: usize = 100;

impl Kind {
    /// The detector that faceloc decodes and that a file seems to be, without reading its nodes.
    pub fn of_file(bytes: &[u8]) -> Option<Self> {
        Self::of_output_count(faceloc_onnx::count_outputs(bytes)?)
    }

    /// YuNet has four outputs at each of three strides, and SCRFD has two or three at each of three
    /// or five.
    fn of_output_count(count: usize) -> Option<Self> {
        match count {
            12 => Some(Self::Yunet),
            6 | 9 | 10 | 15 => Some(Self::Scrfd),
            _ => None,
        }
    }

    pub fn of(model: &Model<'_>) -> Self {
        let shapes: Vec<&[Option<usize>]> = model.outputs().iter().map(|o| &o.shape[..]).collect();
        let is_vector = |shape: &&[Option<usize>]| {
            matches!(
                shape,
                [_] | [_, _] | [_, _, Some(1), Some(1)] | [_, Some(1), Some(1), _]
            )
        };
        if let Some(kind) = Self::of_output_count(shapes.len()) {
            // InsightFace's earlier detector has the same outputs, but two classes for each anchor.
            if kind == Self::Scrfd && model.has_op("Softmax") {
                return Self::OtherDetector("RetinaFace");
            }
            kind
        } else if let Some(family) = other_family(&shapes) {
            Self::OtherDetector(family)
        } else if model.has_op("NonMaxSuppression") {
            Self::OtherDetector("a detector that suppresses its own boxes")
        } else if shapes.len() == 1 && shapes.iter().all(is_vector) {
            Self::Vector
        } else {
            Self::Unknown
        }
    }
}

/// The family of detector whose outputs have these shapes.
fn other_family(shapes: &[&[Option<usize>]]) -> Option<&'static str> {
    let rank = shapes.first()?.len();
    if rank < 2 || shapes.iter().any(|shape| shape.len() != rank) {
        return None;
    }
    // The values for each place are the channels of a map, or the columns of a list.
    let axis = if rank == 4 { 1 } else { rank - 1 };
    let mut widths: Vec<usize> = shapes
        .iter()
        .map(|shape| shape[axis].unwrap_or(0))
        .collect();
    widths.sort_unstable();
    let is_long = |side: &Option<usize>| side.is_none_or(|side| side >= MANY_BOXES);
    Some(match (rank, &widths[..]) {
        (2 | 3, [2, 4, 10]) => "RetinaFace",
        (2 | 3, [2, 4]) => "UltraFace, or another SSD",
        (2 | 3, [1, 2, 14]) => "a YuNet from before 2023",
        (3, [1, 16] | [1, 1, 16, 16]) => "BlazeFace",
        (4, [1, 2, 2, 10]) => "CenterFace",
        (4, [2, 4]) => "MTCNN",
        (3, [_]) if shapes[0][1] != Some(1) && shapes[0][1..].iter().any(is_long) => "YOLO",
        (4 | 5, [first, _, last]) if first == last => "YOLO",
        _ => return None,
    })
}
