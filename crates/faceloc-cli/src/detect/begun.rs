//! A video whose first frames have rows from an earlier run.

use std::collections::VecDeque;

use anyhow::Result;
use faceloc::DescribedFace;
use faceloc::Tracker;
use faceloc::internal::{MOST_MISSING_SECONDS, Outline};
use serde::Deserialize;

use super::stamps::Stamp;
use super::stored_row::StoredRow;

/// Rows hold steadied boxes, but the steadying goes on from the boxes as they were found. So the last seconds are
/// searched again. What came before them has faded to less than a millionth.
const REPLAY_SECONDS: f64 = 15.0;

/// How far the rows of a video go.
#[derive(Default)]
pub struct Begun {
    pub next_frame: u64,
    /// Of the file that they are from.
    pub stamp: Option<Stamp>,
    /// What they have searched. `None` if there are no rows.
    pub geometry: Option<Geometry>,
    /// Where each of them starts in the file.
    pub row_starts: Vec<u64>,
    /// As the rows before the `recent` ones leave it.
    tracker: Tracker,
    recent: VecDeque<StoredFrame>,
}

/// A track of pictures, in one size. Release 0.1.0 always took the first, and searched its pixels as they were stored.
#[derive(Clone, Copy, PartialEq)]
pub struct Geometry {
    pub stream: usize,
    pub size: [u32; 2],
}

pub struct StoredFrame {
    pub frame: u64,
    time: f64,
    cut: bool,
    geometry: Geometry,
    outlines: Vec<Outline>,
    tracks: Vec<u64>,
}

/// A table program may have saved the rows again, with `null` in the fields that a row lacks, and with `3.0` for `3`.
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

impl StoredFrame {
    pub fn of(frame: u64, row: &StoredRow<'_>) -> Result<Self> {
        let json: JsonFrame = serde_json::from_slice(row.text)?;
        let faces = json.faces.unwrap_or_default();
        let outline = |face: &JsonFace| Outline {
            rect: faceloc::Rect {
                left: face.left,
                top: face.top,
                right: face.right,
                bottom: face.bottom,
            },
            keypoints: face.keypoints,
        };
        let geometry = Geometry {
            stream: json.stream.unwrap_or_default() as usize,
            size: [json.width, json.height].map(|side| side.unwrap_or_default() as u32),
        };
        Ok(Self {
            frame,
            time: row.time,
            cut: json.cut.unwrap_or_default(),
            geometry,
            outlines: faces.iter().map(outline).collect(),
            tracks: faces
                .iter()
                .map(|face| face.track.unwrap_or_default() as u64)
                .collect(),
        })
    }

    pub fn geometry(&self) -> Geometry {
        self.geometry
    }

    /// Takes the boxes of the same faces as a new search has found them.
    pub fn with_found(mut self, faces: &[DescribedFace]) -> Self {
        // Another device may find a face more or less.
        if faces.len() == self.outlines.len() {
            self.outlines = faces
                .iter()
                .map(|described| Outline::of(&described.face))
                .collect();
        }
        self
    }

    /// Leaves `tracker` as this frame did.
    pub fn restore(&self, tracker: &mut Tracker) {
        if self.cut {
            tracker.cut();
        }
        faceloc::internal::restore_tracks(tracker, &self.outlines, &self.tracks, self.time);
    }
}

impl Begun {
    /// Takes up the next frame, whose row is at `start` in the file.
    pub fn add_frame(&mut self, stored: StoredFrame, start: u64) {
        self.next_frame = stored.frame.saturating_add(1);
        self.geometry = Some(stored.geometry);
        self.row_starts.push(start);
        while let Some(old) = self
            .recent
            .pop_front_if(|old| (stored.time - old.time).abs() > REPLAY_SECONDS)
        {
            old.restore(&mut self.tracker);
        }
        self.recent.push_back(stored);
    }

    /// The frames that have to be searched again, and the tracker as it was before the first of them.
    pub fn into_replay(mut self, smooth: bool) -> (VecDeque<StoredFrame>, Tracker) {
        let open_tracks = if smooth {
            self.open_tracks()
        } else {
            Vec::new()
        };
        let is_settled = |stored: &mut StoredFrame| {
            !stored
                .tracks
                .iter()
                .any(|track| open_tracks.contains(track))
        };
        while let Some(stored) = self.recent.pop_front_if(is_settled) {
            stored.restore(&mut self.tracker);
        }
        (self.recent, self.tracker.smooth(smooth))
    }

    /// Those that a later face can go on with.
    fn open_tracks(&self) -> Vec<u64> {
        let Some(last) = self.recent.back() else {
            return Vec::new();
        };
        let latest = self
            .recent
            .iter()
            .rev()
            .take_while(|stored| last.time - stored.time <= MOST_MISSING_SECONDS);
        latest
            .flat_map(|stored| stored.tracks.iter().copied())
            .collect()
    }
}
