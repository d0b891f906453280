//! The parts of a run, as profiles and errors name them.

use std::fmt;
use std::time::Duration;

use faceloc_tensor::Stage;

/// What some work of the card counts toward in a profile.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// Bringing the pixels to the card, and cutting chips and canvases from them.
    Upload,
    /// Doubling the image.
    Upsample,
    /// The making of the first maps, for any layout of input.
    Pyramid,
    /// The first and the last layer, counted from 1.
    Layers(usize, usize),
    /// A head, counted from 1.
    Head(usize),
    /// Listing the cells above the threshold.
    Candidates,
}

impl Part {
    /// The part that covers the layers from this one to `last`.
    pub fn through(self, last: Self) -> Self {
        match (self, last) {
            (Self::Layers(first, _), Self::Layers(_, last)) => Self::Layers(first, last),
            _ => self,
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Upload => f.write_str("upload"),
            Self::Upsample => f.write_str("upsample"),
            Self::Pyramid => f.write_str("pyramid"),
            Self::Layers(first, last) if first == last => write!(f, "layer {first}"),
            Self::Layers(first, last) => write!(f, "layers {first}-{last}"),
            Self::Head(number) => write!(f, "head {number}"),
            Self::Candidates => f.write_str("candidates"),
        }
    }
}

/// Adds up the times of each part, in the order in which the parts first appear.
pub fn stages(times: Vec<(Part, Duration)>) -> Vec<Stage> {
    let mut stages: Vec<Stage> = Vec::new();
    for (part, time) in times {
        let name = part.to_string();
        match stages.iter_mut().find(|stage| stage.name == name) {
            Some(stage) => stage.time += time,
            None => stages.push(Stage { name, time }),
        }
    }
    stages
}
