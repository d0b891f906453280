//! The place of the list in which the card gathers the cells above the threshold. Its first word is
//! its length, and the entries follow.

use faceloc_gpu::{CANDIDATE_WORDS, CellFormat, Wanted};

use crate::kernels::args::Found;

pub const WORD: usize = size_of::<u32>();
const _: () = assert!(size_of::<Found>() == CANDIDATE_WORDS * WORD);

/// At least this much of a list is read back before its length is known.
pub const FIRST_BYTES: usize = 40 << 10;
const MOST_FIRST_BYTES: usize = 4 << 20;

/// A list in an arena.
#[derive(Clone, Default)]
pub struct List {
    pub place: u64,
    /// The entries that the list has room for.
    pub room: usize,
    pub format: CellFormat,
    pub jobs: Vec<Wanted>,
}

/// The bytes of a list that has room for this many entries.
pub fn list_bytes(format: &CellFormat, room: usize) -> usize {
    ((1 + room * format.entry_words()) * WORD).max(FIRST_BYTES)
}

impl List {
    pub fn threshold(&self) -> f32 {
        Wanted::lowest_threshold(&self.jobs)
    }

    /// How much of the list is read back before its length is known. Chips give all their cells, so
    /// a list that has no threshold comes back at once unless it is very long.
    pub fn first_bytes(&self) -> usize {
        if self.threshold() > f32::NEG_INFINITY {
            return FIRST_BYTES;
        }
        list_bytes(&self.format, self.room).min(MOST_FIRST_BYTES)
    }
}
