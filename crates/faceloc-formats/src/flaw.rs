//! Why only a part of a file is used.

use crate::format::InputFormat;

/// A reason for a warning, from the mildest to the worst.
///
/// Only a file's worst flaw is reported, since a file that is cut short also looks damaged to its
/// decoder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    MorePages,
    MoreImages,
    Animated,
    /// The JPEG is the first frame of an MJPEG video.
    MoreFrames,
    Damaged,
    CutShort,
}

impl Flaw {
    pub fn warning(self, format: InputFormat) -> String {
        match self {
            Self::MorePages => format!("the {format} has more pages; using the first"),
            Self::MoreImages => format!("the {format} has more images; using the main one"),
            Self::Animated => format!("the {format} is animated; using its first frame"),
            Self::MoreFrames => String::from(
                "this is an MJPEG video, and only its first frame is used; \
                 `faceloc detect` searches all if its name ends in .mjpeg",
            ),
            Self::Damaged => format!("the {format} is damaged; using what can be read"),
            Self::CutShort => format!("the {format} is cut short; using what is there"),
        }
    }
}
