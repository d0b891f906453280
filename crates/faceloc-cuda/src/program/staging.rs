//! Copies through pinned memory, which is ten times as fast as letting the driver do it. Uploads
//! that are neighbours in the arena keep their distance in the staging memory, and go as one copy.

use std::ops::Range;

use rayon::ThreadPool;
use rayon::prelude::*;

use super::upload::{ALIGN, Upload};

/// A slot stages through at most this much pinned memory, which holds any group of frames. A
/// larger upload goes in rounds.
const STAGING_BYTES: usize = 72 << 20;

/// A round may pass that limit by this much, since its last upload is aligned.
const ALIGNMENT_SLACK: usize = 4096;

/// Fewer bytes than this are not worth waking other threads for.
const PARALLEL_BYTES: usize = 1 << 20;

/// The uploads that are staged together.
pub struct Round<'a> {
    pub uploads: &'a [(u64, Upload<'a>)],
    /// Where each upload starts in the staging memory.
    starts: Vec<usize>,
    /// Each copy has a place in the arena, and the staged bytes that go there.
    pub copies: Vec<(u64, Range<usize>)>,
}

impl<'a> Round<'a> {
    /// Takes as many of the first uploads as fit, and at least one.
    pub fn new(uploads: &'a [(u64, Upload<'a>)]) -> Self {
        let mut starts = Vec::new();
        let mut copies = Vec::<(u64, Range<usize>)>::new();
        for (place, upload) in uploads {
            let end = copies.last().map_or(0, |(_, staged)| staged.end);
            if end > 0 && end + upload.len() > STAGING_BYTES {
                break;
            }
            match copies.last_mut() {
                Some((first, staged)) if *place - *first < (staged.len() + ALIGN) as u64 => {
                    let start = staged.start + (*place - *first) as usize;
                    starts.push(start);
                    staged.end = start + upload.len();
                }
                _ => {
                    let start = end.next_multiple_of(ALIGN) + *place as usize % ALIGN;
                    starts.push(start);
                    copies.push((*place, start..start + upload.len()));
                }
            }
        }
        Self {
            uploads: &uploads[..starts.len()],
            starts,
            copies,
        }
    }

    /// The staging memory that the round needs.
    pub fn bytes(&self) -> usize {
        self.copies.last().map_or(0, |(_, staged)| staged.end)
    }

    /// What to allocate for the round, so that a slightly larger round fits too.
    pub fn bytes_with_slack(&self) -> usize {
        (self.bytes() + self.bytes() / 4)
            .min(STAGING_BYTES + ALIGNMENT_SLACK)
            .max(self.bytes())
    }

    /// Fills the staging memory, on the threads of `pool` if there is enough to do.
    pub fn write(&self, mut staging: &mut [u8], pool: Option<&ThreadPool>) {
        let mut pieces = Vec::with_capacity(self.uploads.len());
        let mut used = 0;
        for ((_, upload), &start) in self.uploads.iter().zip(&self.starts) {
            let (piece, rest) = staging[start - used..].split_at_mut(upload.len());
            pieces.push((upload, piece));
            staging = rest;
            used = start + upload.len();
        }
        if let Some(pool) = pool
            && self.bytes() >= PARALLEL_BYTES
        {
            let pieces = pieces.into_par_iter().with_max_len(1);
            pool.install(|| pieces.for_each(|(upload, piece)| upload.write(piece)));
            return;
        }
        for (upload, piece) in pieces {
            upload.write(piece);
        }
    }
}
