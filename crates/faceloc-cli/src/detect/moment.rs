//! The fields that a frame's row has beside a photo's.

/// Where a frame is in its video.
#[derive(Clone, Copy, serde::Serialize)]
pub struct Moment {
    /// Which of the video's tracks of pictures it is in, from 0.
    #[serde(skip_serializing_if = "is_first")]
    pub stream: usize,
    /// Counted from 0, over all frames.
    pub frame: u64,
    /// In seconds.
    pub time: f64,
    /// There was a cut since the last frame that was searched.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
    /// No later frame is searched.
    #[serde(skip)]
    pub is_last: bool,
}

fn is_first(stream: &usize) -> bool {
    *stream == 0
}

impl Moment {
    pub fn new(stream: usize, frame: u64, time: f64, cut: bool) -> Self {
        Self {
            stream,
            frame,
            time: (time * 1e6).round() / 1e6,
            cut,
            is_last: false,
        }
    }
}
