//! The list in which the card gathers the cells above the threshold. Its first word is its length,
//! and the entries follow.

use faceloc_tensor::{Candidate, Cells, Graph};

use crate::kernels::args::Found;
use crate::problem::{Problem, Result, too_many_candidates};

pub const WORD: usize = size_of::<u32>();
const FOUND_WORDS: usize = size_of::<Found>() / WORD;

/// At least this much of a list is read back before its length is known.
pub const FIRST_BYTES: usize = 40 << 10;
const MOST_FIRST_BYTES: usize = 4 << 20;

/// What a network's cells look like.
#[derive(Clone, Default)]
pub struct CellFormat {
    /// The scores that each head has for a cell.
    pub score_channels: Vec<usize>,
    /// The values that come with each candidate.
    pub details: usize,
}

impl CellFormat {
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

    pub fn entry_words(&self) -> usize {
        FOUND_WORDS + self.details
    }

    /// The bytes of a list that has room for this many entries.
    pub fn list_bytes(&self, room: usize) -> usize {
        ((1 + room * self.entry_words()) * WORD).max(FIRST_BYTES)
    }
}

/// What is wanted of one image in a group.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// The levels in the image's plan.
    pub levels: usize,
    /// The image's own threshold. The card lists for the lowest one in the group.
    pub threshold: f32,
}

/// A list in an arena.
#[derive(Clone, Default)]
pub struct List {
    pub place: u64,
    /// The entries that the list has room for.
    pub room: usize,
    pub format: CellFormat,
    pub jobs: Vec<Wanted>,
}

impl List {
    /// The lowest of the jobs' thresholds.
    pub fn threshold(&self) -> f32 {
        self.jobs
            .iter()
            .fold(f32::INFINITY, |lowest, job| lowest.min(job.threshold))
    }

    /// How much of the list is read back before its length is known. Chips give all their cells, so
    /// a list that has no threshold comes back at once unless it is very long.
    pub fn first_bytes(&self) -> usize {
        if self.threshold() > f32::NEG_INFINITY {
            return FIRST_BYTES;
        }
        self.format.list_bytes(self.room).min(MOST_FIRST_BYTES)
    }

    /// Each job's cells, from the words of the entries. A failing card can write anything, so
    /// they are checked.
    pub fn read(&self, entries: &[u32]) -> Result<Vec<Cells>> {
        let mut cells = vec![Cells::default(); self.jobs.len()];
        for entry in entries.chunks_exact(self.format.entry_words()) {
            let (found, details) = entry.split_at(FOUND_WORDS);
            let Some((job, candidate)) = self.candidate(bytemuck::cast_slice(found)[0]) else {
                return Err(Problem::new("the GPU gave a candidate that does not exist"));
            };
            if candidate.score > self.jobs[job].threshold {
                cells[job]
                    .push(candidate, bytemuck::cast_slice(details))
                    .map_err(too_many_candidates)?;
            }
        }
        Ok(cells)
    }

    /// An entry's job and candidate, unless the group has no such job, level, head or channel.
    fn candidate(&self, found: Found) -> Option<(usize, Candidate)> {
        let halves = |word: u32| ((word >> 16) as usize, (word & 0xffff) as usize);
        let (job, channel) = halves(found.job_and_channel);
        let (level, head) = halves(found.level_and_head);
        if level >= self.jobs.get(job)?.levels
            || channel >= *self.format.score_channels.get(head)?
        {
            return None;
        }
        let candidate = Candidate {
            x: found.x,
            y: found.y,
            channel: channel as u16,
            head: head as u8,
            level: level as u8,
            score: found.score,
        };
        Some((job, candidate))
    }
}
