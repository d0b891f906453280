//! How a run searches, beyond what its detector says.

use faceloc::Details;
use faceloc_rows::store::SearchSettings;

/// How a [`Scanner`](crate::Scanner) reads and searches its inputs.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScanOptions {
    /// How often each image is doubled first, unless the detector has a smallest face.
    pub upsample: u32,
    /// Whether each photo gets a scale of its own instead, at which the faces are found that the
    /// face_recognition command finds.
    pub scale_like_face_recognition: bool,
    /// Whether pixels are left as they are stored, whatever the file's orientation.
    pub ignore_orientation: bool,
    /// What each face gets beside its box.
    pub details: Details,
    /// The seconds from one searched frame of a video to the next. By default all are searched.
    pub every: Option<f64>,
    /// Whether the boxes of a video are steadied from frame to frame.
    pub smooth: bool,
    /// Whether the faces are to be hidden in copies. All that a copy of a video would hold is then
    /// searched, and not only what players show. Nor is there a warning that a file has more images
    /// than the first, since whoever makes the copy searches those.
    pub for_hiding: bool,
    /// Whether cuts are marked even then, which takes some time.
    pub hiding_needs_cuts: bool,
}

impl ScanOptions {
    /// The options that a file of rows has to remember.
    pub fn search_settings(&self) -> SearchSettings {
        SearchSettings {
            upsample: self.upsample,
            ignore_orientation: self.ignore_orientation,
            details: self.details,
            every: self.every,
            smooth: self.smooth,
        }
    }
}
