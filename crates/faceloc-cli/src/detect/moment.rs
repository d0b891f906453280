//! The fields that a frame's row has beside a photo's.

/// Where a frame is in its video.
#[derive(Clone, Copy, serde::Serialize)]
pub struct Moment {
    /// Counted from 0, over all frames.
    pub frame: u64,
    /// In seconds.
    pub time: f64,
    /// No later frame is searched.
    #[serde(skip)]
    pub is_last: bool,
}

impl Moment {
    pub fn new(frame: u64, time: f64) -> Self {
        Self { frame, time: (time * 1e6).round() / 1e6, is_last: false }
    }
}
