//! What a file holds beyond the one image that is searched, and the limits on reading it all.

use super::{Flaw, ImageFile};
use crate::Error;

/// The most frames or pages that are read.
pub const MOST_IMAGES: usize = 100_000;

/// Together they may have this many times the pixels that one image may have. A small file can list frames without end.
const MOST_IMAGES_OF_FULL_SIZE: u64 = 64;

/// The images of a file. Thumbnails, depth maps and the like do not count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Contents {
    /// One image.
    Still,
    /// So many frames, which [`ImageFile::frames`] reads.
    Animation(usize),
    /// So many pages, which [`ImageFile::pages`] reads.
    Pages(usize),
    /// An animation of which only one image is read.
    UnreadAnimation,
    /// Several images, such as a burst, of which only the main one is read.
    UnreadImages,
}

impl Contents {
    pub(super) fn of_frames(count: usize) -> Self {
        if count > 1 {
            Self::Animation(count)
        } else {
            Self::Still
        }
    }

    /// How many images can be read.
    pub(super) fn count(self) -> usize {
        match self {
            Self::Animation(count) | Self::Pages(count) => count,
            Self::Still | Self::UnreadAnimation | Self::UnreadImages => 1,
        }
    }

    /// What a search of the first image leaves out.
    pub(super) fn flaw(self) -> Option<Flaw> {
        match self {
            Self::Still => None,
            Self::Animation(_) | Self::UnreadAnimation => Some(Flaw::Animated),
            Self::Pages(_) => Some(Flaw::MorePages),
            Self::UnreadImages => Some(Flaw::MoreImages),
        }
    }
}

impl ImageFile {
    /// Refuses to read `count` frames or pages that have these `pixels` together.
    pub(super) fn check_sequence(&self, count: usize, pixels: u64) -> Result<(), Error> {
        if count > MOST_IMAGES {
            return Err(Error::image(
                &self.path,
                format!("it is past the limit of {MOST_IMAGES} frames or pages"),
            ));
        }
        let limit = self
            .loader
            .max_pixels
            .saturating_mul(MOST_IMAGES_OF_FULL_SIZE);
        if pixels > limit {
            let cause = format!(
                "its {count} frames or pages have {pixels} pixels together, which is past the limit of {limit}; \
                 max_pixels (--max-pixels) raises it"
            );
            return Err(Error::image(&self.path, cause));
        }
        Ok(())
    }
}
