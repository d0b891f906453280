//! Gathers the pixels of a task into the rows of AMX tiles.
//!
//! A tile is loaded from places at even steps. So it goes on from the end of one strip into the
//! next where that lies in step with it, as the lines of a small map do. Rows that fall between the
//! two are computed, and then left out.

use std::ops::Range;

use smallvec::SmallVec;

use super::task::{Strip, Task};
use crate::bf16::TILE_ROWS;

/// A task with so many patches needs no allocation.
const FEW: usize = 16;

/// The pixels of one tile.
pub struct Patch {
    /// The window of the first row.
    pub window: *const f32,
    parts: Range<usize>,
}

/// Rows of a tile that belong to one strip.
pub struct Part {
    pub first_row: usize,
    pub strip: Strip,
}

pub struct Patches {
    /// The rows of each tile. All of them lie between the task's first window and its last.
    pub rows: usize,
    pub list: SmallVec<[Patch; FEW]>,
    parts: SmallVec<[Part; FEW]>,
}

impl Patches {
    #[inline(always)]
    pub fn new(task: &Task<'_>) -> Self {
        let step = task.steps.window * size_of::<f32>();
        let last_strip = task.strips[task.strips.len() - 1];
        let last_window = last_strip.window.addr() + (last_strip.pixels - 1) * step;
        let mut patches = Self {
            rows: most_rows(task.strips, last_window, step),
            list: SmallVec::new(),
            parts: SmallVec::new(),
        };
        for &strip in task.strips {
            let mut done = 0;
            let mut open_row = patches.row_in_last_patch(strip.window, step);
            while done < strip.pixels {
                let rest = strip.part(done..strip.pixels, task.steps);
                let first_row = open_row
                    .take()
                    .unwrap_or_else(|| patches.open(rest.window, last_window, step));
                let pixels = rest.pixels.min(patches.rows - first_row);
                patches.add(first_row, rest.part(0..pixels, task.steps));
                done += pixels;
            }
        }
        patches
    }

    #[inline(always)]
    pub fn parts_of(&self, patch: &Patch) -> &[Part] {
        &self.parts[patch.parts.clone()]
    }

    /// The row of the latest patch that reads this window, if one does.
    #[inline(always)]
    fn row_in_last_patch(&self, window: *const f32, step: usize) -> Option<usize> {
        let distance = window.addr() - self.list.last()?.window.addr();
        (distance < self.rows * step && distance.is_multiple_of(step)).then(|| distance / step)
    }

    /// Starts a patch that has this window, and returns its row. That is the first, unless the
    /// patch has to step back so as not to pass the last window.
    #[inline(always)]
    fn open(&mut self, window: *const f32, last_window: usize, step: usize) -> usize {
        let excess = (window.addr() + (self.rows - 1) * step).saturating_sub(last_window);
        let row = if excess == 0 {
            0
        } else {
            excess.div_ceil(step)
        };
        self.list.push(Patch {
            window: window.wrapping_byte_sub(row * step),
            parts: self.parts.len()..self.parts.len(),
        });
        row
    }

    #[inline(always)]
    fn add(&mut self, first_row: usize, strip: Strip) {
        self.parts.push(Part { first_row, strip });
        let patch = self.list.last_mut().expect("one is open");
        patch.parts.end += 1;
    }
}

/// The most rows that fit between the first window and the last, in step with any of the strips.
#[inline(always)]
fn most_rows(strips: &[Strip], last_window: usize, step: usize) -> usize {
    let first_window = strips[0].window.addr();
    if last_window - first_window >= TILE_ROWS * step {
        return TILE_ROWS;
    }
    let fitting = |strip: &Strip| {
        let window = strip.window.addr();
        (window - first_window) / step + 1 + (last_window - window) / step
    };
    strips.iter().map(fitting).fold(TILE_ROWS, usize::min)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::bf16::task::Steps;

    const STEP: usize = 6;

    /// Checks the patches of so many lines, which start `pitch` words apart, and counts them.
    fn count_patches(lines: usize, pixels: usize, pitch: usize) -> usize {
        let words = vec![0.0; (lines - 1) * pitch + pixels * STEP];
        let strip = |line: usize| Strip {
            window: &words[line * pitch],
            result: std::ptr::null_mut(),
            added: std::ptr::null(),
            pixels,
        };
        let strips: Vec<Strip> = (0..lines).map(strip).collect();
        let steps = Steps {
            window: STEP,
            result: 0,
            added: 0,
        };
        let task = Task {
            strips: &strips,
            steps,
            runs: &[0],
            gives_words: false,
            next_input: &[],
        };
        let patches = Patches::new(&task);

        let mut covered = 0;
        for patch in &patches.list {
            let row = |number: usize| patch.window.wrapping_add(number * STEP);
            assert!(row(0) >= words.as_ptr() && row(patches.rows) <= words.as_ptr_range().end);
            for Part { first_row, strip } in patches.parts_of(patch) {
                assert!(
                    row(*first_row) == strip.window && first_row + strip.pixels <= patches.rows
                );
                covered += strip.pixels;
            }
        }
        assert_eq!(covered, lines * pixels);
        patches.list.len()
    }

    #[test]
    fn short_lines_share_tiles() {
        assert_eq!(count_patches(7, 7, 9 * STEP), 4);
        assert_eq!(count_patches(7, 7, 9 * STEP + 1), 7);
    }

    #[test]
    fn no_tile_reads_outside_the_windows_and_each_pixel_has_a_row() {
        for (lines, pixels, gap) in ndarray::indices((5, 35, 20)) {
            count_patches(lines + 1, pixels + 1, (pixels + 1) * STEP + gap);
        }
    }
}
