//! What a file holds beyond the one image that is searched.

use crate::flaw::Flaw;

/// The images of a file. Thumbnails, depth maps and the like do not count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Contents {
    /// One image.
    Still,
    /// An animation of this many frames, which `StoredImage::frames` reads.
    Animation(usize),
    /// A document of this many pages, which `StoredImage::pages` reads.
    Pages(usize),
    /// An animation of which only one image is read.
    UnreadAnimation,
    /// Several images, such as a burst, of which only the main one is read.
    UnreadImages,
}

impl Contents {
    pub(crate) fn of_frames(count: usize) -> Self {
        if count > 1 {
            Self::Animation(count)
        } else {
            Self::Still
        }
    }

    /// How many images can be read.
    pub(crate) fn count(self) -> usize {
        match self {
            Self::Animation(count) | Self::Pages(count) => count,
            Self::Still | Self::UnreadAnimation | Self::UnreadImages => 1,
        }
    }

    /// What a search of the first image leaves out.
    pub(crate) fn flaw(self) -> Option<Flaw> {
        match self {
            Self::Still => None,
            Self::Animation(_) | Self::UnreadAnimation => Some(Flaw::Animated),
            Self::Pages(_) => Some(Flaw::MorePages),
            Self::UnreadImages => Some(Flaw::MoreImages),
        }
    }
}
