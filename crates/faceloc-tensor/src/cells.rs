//! What comes back from a run.

use std::collections::TryReserveError;

/// A score that is above the threshold, and where it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Candidate {
    /// The column in the head's map.
    pub x: u32,
    /// The row in the head's map.
    pub y: u32,
    /// Which of the head's scores it is.
    pub channel: u16,
    /// The number of the head in its graph.
    pub head: u8,
    /// The level that the graph ran on. It is 0 for a pyramid, whose levels share one canvas.
    pub level: u8,
    /// The network's output.
    pub score: f32,
}

impl Candidate {
    /// Tells one candidate from all others, and puts them in an order that does not depend on the
    /// runtime.
    pub fn place(&self) -> (u8, u8, u16, u32, u32) {
        (self.level, self.head, self.channel, self.y, self.x)
    }
}

/// The candidates of one image, each with the details of its cell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cells {
    candidates: Vec<Candidate>,
    /// The details of each candidate in turn. All candidates have equally many.
    details: Vec<f32>,
}

impl Cells {
    /// Adds a candidate. A low threshold can ask for more of them than memory holds.
    pub fn push(&mut self, candidate: Candidate, details: &[f32]) -> Result<(), TryReserveError> {
        assert_eq!(
            self.details.len(),
            self.len() * details.len(),
            "all candidates have the same number of details"
        );
        self.candidates.try_reserve(1)?;
        self.details.try_reserve(details.len())?;
        self.candidates.push(candidate);
        self.details.extend_from_slice(details);
        Ok(())
    }

    /// Adds the candidates of another part of the same run.
    pub fn append(&mut self, other: Self) -> Result<(), TryReserveError> {
        if self.is_empty() {
            *self = other;
            return Ok(());
        }
        other
            .iter()
            .try_for_each(|(candidate, details)| self.push(candidate, details))
    }

    /// The number of candidates.
    pub fn len(&self) -> usize {
        self.candidates.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.candidates.is_empty()
    }

    /// Each candidate with its details.
    pub fn iter(&self) -> impl Iterator<Item = (Candidate, &[f32])> {
        let each = self.details.len() / self.len().max(1);
        self.candidates
            .iter()
            .enumerate()
            .map(move |(index, &cell)| (cell, &self.details[index * each..][..each]))
    }

    /// Each candidate with its details, in an order that does not depend on the runtime.
    pub fn sorted(&self) -> Vec<(Candidate, &[f32])> {
        let mut cells: Vec<_> = self.iter().collect();
        cells.sort_unstable_by_key(|(cell, _)| cell.place());
        cells
    }

    /// The candidates without their details.
    pub fn into_candidates(self) -> Vec<Candidate> {
        self.candidates
    }
}
