//! A video whose first frames have rows from an earlier run.
//!
//! To go on with it, the tracker has to be as it was after the last of those frames. Rows are
//! enough for that, unless the boxes were steadied: steadying goes on from the boxes as they were
//! found, which the rows do not have. So the last frames are then searched again, which is called a
//! replay.

use std::collections::VecDeque;

use faceloc::internal::{MOST_MISSING_SECONDS, Outline, restore_tracks};
use faceloc::{DescribedFace, Rect, Tracker};
use serde::Deserialize;

use super::stored_row::StoredRow;
use crate::stamp::Stamp;

/// The most that is replayed. The weight of earlier boxes has faded to less than a millionth.
const REPLAY_SECONDS: f64 = 15.0;

/// A video's track of pictures, in the size at which it is searched.
///
/// Stored rows may be of another track or size than would be searched now. Release 0.1.0 always
/// took the first track, with its pixels as they were stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TrackShape {
    /// The track's number among the video's tracks of pictures.
    pub number: usize,
    /// The width and height.
    pub size: [u32; 2],
}

/// How far the rows of a video go. The default is a video that has none.
#[derive(Default)]
pub struct PartialVideo {
    next_frame: u64,
    pub(super) stamp: Option<Stamp>,
    pub(super) shape: Option<TrackShape>,
    /// The offset of each row in the file.
    pub(super) row_starts: Vec<u64>,
    /// The tracker as the frames before the `recent` ones have left it.
    tracker: Tracker,
    recent: VecDeque<StoredFrame>,
}

impl PartialVideo {
    /// Whether the rows are of another file than the one that has this stamp.
    pub fn has_changed(&self, now: Option<Stamp>) -> bool {
        self.stamp.is_some() && self.stamp != now
    }

    /// Adds the next frame, whose row is at the offset `start`.
    pub(super) fn add_frame(&mut self, frame: StoredFrame, start: u64) {
        self.next_frame = frame.number.saturating_add(1);
        self.shape = Some(frame.shape);
        self.row_starts.push(start);
        let is_old = |other: &mut StoredFrame| (frame.time - other.time).abs() > REPLAY_SECONDS;
        while let Some(old) = self.recent.pop_front_if(is_old) {
            old.restore(&mut self.tracker);
        }
        self.recent.push_back(frame);
    }

    /// Prepares to go on with the video. `smooth` says whether its boxes are steadied.
    pub fn into_replay(mut self, smooth: bool) -> Replay {
        // The replay starts at the first frame with a face whose steadying may go on.
        let steadied = if smooth {
            self.open_tracks()
        } else {
            Vec::new()
        };
        let needs_no_replay =
            |frame: &mut StoredFrame| !frame.tracks.iter().any(|track| steadied.contains(track));
        while let Some(frame) = self.recent.pop_front_if(needs_no_replay) {
            frame.restore(&mut self.tracker);
        }
        Replay {
            tracker: self.tracker.smooth(smooth),
            first_new_frame: self.next_frame,
            frames: self.recent,
        }
    }

    /// The tracks that a face in a later frame can continue.
    fn open_tracks(&self) -> Vec<u64> {
        let Some(last) = self.recent.back() else {
            return Vec::new();
        };
        let newest_first = self.recent.iter().rev();
        newest_first
            .take_while(|frame| last.time - frame.time <= MOST_MISSING_SECONDS)
            .flat_map(|frame| frame.tracks.iter().copied())
            .collect()
    }
}

/// The tracker of a video that goes on, and the frames that it still has to be shown again.
pub struct Replay {
    /// The tracker, which is ready for new frames once the stored ones are replayed.
    pub tracker: Tracker,
    /// The number of the first frame that has no row yet.
    pub first_new_frame: u64,
    frames: VecDeque<StoredFrame>,
}

impl Replay {
    /// The number of the next frame that has to be searched.
    pub fn first_frame(&self) -> u64 {
        let first_stored = self.frames.front();
        first_stored.map_or(self.first_new_frame, |frame| frame.number)
    }

    /// Gives the tracker a frame's newly found faces with their stored tracks, if this is the next
    /// frame to be replayed. Returns whether it is.
    pub fn replay(&mut self, number: u64, faces: &[DescribedFace]) -> bool {
        let Some(mut frame) = self.frames.pop_front_if(|frame| frame.number == number) else {
            return false;
        };
        // Another device may find one face more or less. The stored boxes then have to do.
        if faces.len() == frame.outlines.len() {
            frame.outlines = faces.iter().map(|found| Outline::of(&found.face)).collect();
        }
        frame.restore(&mut self.tracker);
        true
    }
}

/// What the tracker needs of a frame's row.
pub struct StoredFrame {
    pub number: u64,
    pub shape: TrackShape,
    time: f64,
    follows_cut: bool,
    outlines: Vec<Outline>,
    /// The track of each outline.
    tracks: Vec<u64>,
}

/// Fields are optional and numbers are floats, since a table program may have saved the row again.
#[derive(Deserialize)]
struct JsonFrame {
    stream: Option<f64>,
    cut: Option<bool>,
    width: Option<f64>,
    height: Option<f64>,
    faces: Option<Vec<JsonFace>>,
}

#[derive(Deserialize)]
struct JsonFace {
    left: f64,
    top: f64,
    right: f64,
    bottom: f64,
    keypoints: Option<[[f32; 2]; 5]>,
    track: Option<f64>,
}

impl JsonFace {
    fn outline(&self) -> Outline {
        Outline {
            rect: Rect {
                left: self.left,
                top: self.top,
                right: self.right,
                bottom: self.bottom,
            },
            keypoints: self.keypoints,
        }
    }

    fn track(&self) -> u64 {
        self.track.unwrap_or_default() as u64
    }
}

impl StoredFrame {
    pub fn parse(number: u64, row: &StoredRow<'_>) -> serde_json::Result<Self> {
        let json: JsonFrame = serde_json::from_slice(row.text)?;
        let faces = json.faces.unwrap_or_default();
        Ok(Self {
            number,
            shape: TrackShape {
                number: json.stream.unwrap_or_default() as usize,
                size: [json.width, json.height].map(|side| side.unwrap_or_default() as u32),
            },
            time: row.time,
            follows_cut: json.cut.unwrap_or_default(),
            outlines: faces.iter().map(JsonFace::outline).collect(),
            tracks: faces.iter().map(JsonFace::track).collect(),
        })
    }

    /// Leaves `tracker` as this frame left it.
    fn restore(&self, tracker: &mut Tracker) {
        if self.follows_cut {
            tracker.cut();
        }
        restore_tracks(tracker, &self.outlines, &self.tracks, self.time);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A frame each second, with one face in all.
    fn video_of(seconds: u64) -> PartialVideo {
        let mut video = PartialVideo::default();
        for frame in 0..seconds {
            let face = json!({"left": 0, "top": 0, "right": 9, "bottom": 9, "track": 0});
            let text = json!({"path": "a", "time": frame, "faces": [face]}).to_string();
            let row = StoredRow::parse(text.as_bytes(), 0).unwrap();
            video.add_frame(StoredFrame::parse(frame, &row).unwrap(), 0);
        }
        video
    }

    #[test]
    fn only_steadied_boxes_need_their_last_seconds_again() {
        assert_eq!(video_of(40).into_replay(false).first_frame(), 40);
        let replay = video_of(40).into_replay(true);
        assert_eq!((replay.first_frame(), replay.first_new_frame), (24, 40));
    }
}
