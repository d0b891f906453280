//! Reads the entries of the list in which a card gathers the cells above the threshold.

use std::collections::TryReserveError;

use faceloc_tensor::{BackendError, Candidate, Cells, Graph};

/// An entry starts with so many words, and its details follow them:
///
/// 1. The job in the upper half, and the channel in the lower.
/// 2. The level in the upper half, and the head in the lower.
/// 3. The column.
/// 4. The row.
/// 5. The score.
pub const CANDIDATE_WORDS: usize = 5;

/// What a network's cells look like.
#[derive(Clone, Default)]
pub struct CellFormat {
    /// The scores that each head has for a cell.
    pub score_channels: Vec<usize>,
    /// The values that come with each candidate.
    pub details: usize,
}

/// What is wanted of one image in a group.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// The levels in the image's plan.
    pub levels: usize,
    /// The image's own threshold. The card lists for the lowest one in the group.
    pub threshold: f32,
}

impl Wanted {
    /// The threshold that the card lists for.
    pub fn lowest_threshold(jobs: &[Self]) -> f32 {
        let thresholds = jobs.iter().map(|job| job.threshold);
        thresholds.fold(f32::INFINITY, f32::min)
    }
}

impl CellFormat {
    /// The format of a graph's heads.
    pub fn of(graph: &Graph) -> Self {
        let heads = graph.heads();
        Self {
            score_channels: heads
                .iter()
                .map(|head| graph.score_channels(head))
                .collect(),
            details: heads.first().map_or(0, |head| head.detail_channels()),
        }
    }

    /// The words of one entry.
    pub fn entry_words(&self) -> usize {
        CANDIDATE_WORDS + self.details
    }

    /// Each job's cells, from the words of the entries. A failing card can write anything, so
    /// they are checked.
    pub fn read(&self, jobs: &[Wanted], entries: &[u32]) -> Result<Vec<Cells>, BackendError> {
        let mut cells = vec![Cells::default(); jobs.len()];
        for entry in entries.chunks_exact(self.entry_words()) {
            let Some((job, candidate)) = self.candidate(jobs, entry) else {
                let reason = "the GPU gave a candidate that does not exist";
                return Err(BackendError::new(reason));
            };
            if candidate.score > jobs[job].threshold {
                let details = bytemuck::cast_slice(&entry[CANDIDATE_WORDS..]);
                cells[job]
                    .push(candidate, details)
                    .map_err(too_many_candidates)?;
            }
        }
        Ok(cells)
    }

    /// An entry's job and candidate, unless the group has no such job, level, head or channel.
    fn candidate(&self, jobs: &[Wanted], entry: &[u32]) -> Option<(usize, Candidate)> {
        let &[job_and_channel, level_and_head, x, y, score] = entry.first_chunk()?;
        let halves = |word: u32| ((word >> 16) as usize, (word & 0xffff) as usize);
        let (job, channel) = halves(job_and_channel);
        let (level, head) = halves(level_and_head);
        if level >= jobs.get(job)?.levels || channel >= *self.score_channels.get(head)? {
            return None;
        }
        let candidate = Candidate {
            x,
            y,
            channel: channel as u16,
            head: head as u8,
            level: level as u8,
            score: f32::from_bits(score),
        };
        Some((job, candidate))
    }
}

/// The error for when the host's memory is short.
pub fn too_many_candidates(_: TryReserveError) -> BackendError {
    BackendError::out_of_memory("there is not enough memory for the cells above the threshold")
        .fix("raise the threshold")
}
