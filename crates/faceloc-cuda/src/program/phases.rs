//! Lets the first layers of a lone frame run while its later rows are still on the bus.
//!
//! Both scripts then have two *phases*. In the early one, the arrival brings the upper half of the
//! frame, and the search computes whatever depends only on that. The main phase does the rest.
//! More phases gain nothing, because a launch for a few rows takes almost as long as one for many.

use faceloc_tensor::resize;

use super::arrival::uploaded_bytes;
use super::task::{Origin, Task};

/// A frame of fewer bytes is on the card sooner than the early phase would end.
pub const LEAST_SPLIT_BYTES: usize = 2_500_000;

/// The early phase has a multiple of this many rows. Pairs of rows share their chroma, and frames
/// are converted four pixels at a time.
const ROWS_MULTIPLE: usize = 4;

/// What a group's scripts are written for.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// The least work for the card, and the least memory.
    Throughput,
    /// The soonest result of one frame. No map shares its memory with another, so launches wait
    /// only for what they read. A frame of at least so many bytes on the host comes in phases.
    Latency { least_split_bytes: usize },
}

impl Goal {
    /// The rows of the one task that the early phase has, or `None` if there is no such phase.
    pub fn early_rows(self, tasks: &[Task<'_>]) -> Option<usize> {
        let (Self::Latency { least_split_bytes }, [task]) = (self, tasks) else {
            return None;
        };
        let Origin::Host(pixels) = task.origin else {
            return None;
        };
        let rows = pixels.size().height / 2 / ROWS_MULTIPLE * ROWS_MULTIPLE;
        let is_large = rows > 0 && uploaded_bytes(pixels) >= least_split_bytes;
        (is_large && task.cut.is_none()).then_some(rows)
    }
}

/// Where `source` rows are resized to `dest`, this many of the results read only the first `ready`.
pub fn resized_rows(source: usize, dest: usize, ready: usize) -> usize {
    resize::rows(source, dest).partition_point(|&position| position as usize + 2 <= ready)
}

/// Where `source` rows are resized to `dest`, the first `rows` results read this many.
pub fn rows_read(source: usize, dest: usize, rows: usize) -> usize {
    match rows {
        0 => 0,
        _ => resize::reads(&resize::rows(source, dest)[..rows], source).end,
    }
}
