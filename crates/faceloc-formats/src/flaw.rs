//! Why only a part of a file is used.

use super::format::Format;

/// Of several flaws the greatest is reported: a file that is cut short also looks damaged to its decoder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    MorePages,
    MoreImages,
    Animated,
    MoreFrames,
    Damaged,
    CutShort,
}

impl Flaw {
    pub fn warning(self, format: Format) -> String {
        match self {
            Self::MorePages => format!("the {format} has more pages; using the first"),
            Self::MoreImages => format!("the {format} has more images; using the main one"),
            Self::Animated => format!("the {format} is animated; using its first frame"),
            Self::MoreFrames => {
                "this is an MJPEG video, and only its first frame is used; `faceloc detect` searches all if its name ends in .mjpeg"
                    .into()
            }
            Self::Damaged => format!("the {format} is damaged; using what can be read"),
            Self::CutShort => format!("the {format} is cut short; using what is there"),
        }
    }
}
