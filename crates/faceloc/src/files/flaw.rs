//! Why only a part of a file is used.

use super::format::Format;

/// Of several flaws the greatest is reported: a file that is cut short also looks damaged to its decoder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    MorePages,
    Damaged,
    CutShort,
}

impl Flaw {
    pub fn warning(self, format: Format) -> String {
        match self {
            Self::MorePages => format!("the {format} has more pages; using the first"),
            Self::Damaged => format!("the {format} is damaged; using what can be read"),
            Self::CutShort => format!("the {format} is cut short; using what is there"),
        }
    }
}
