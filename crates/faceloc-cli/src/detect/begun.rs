//! A video whose first frames have rows from an earlier run.

use anyhow::Result;
use faceloc::track::{Outline, Tracker};

use super::stamps::Stamp;
use super::stored_row::StoredRow;

/// How far the rows of a video go.
#[derive(Default)]
pub struct Begun {
    pub next_frame: u64,
    /// As those rows leave it.
    pub tracker: Tracker,
    /// Of the file that they are from.
    pub stamp: Option<Stamp>,
}

impl Begun {
    /// Takes up the stored row of the next frame.
    pub fn add_frame(&mut self, frame: u64, row: &StoredRow<'_>) -> Result<()> {
        let mut outlines: Vec<_> = row.boxes()?.into_iter().map(|edges| Outline { edges, keypoints: None }).collect();
        self.tracker.follow_outlines(&mut outlines, row.time);
        self.next_frame = frame.saturating_add(1);
        Ok(())
    }
}
