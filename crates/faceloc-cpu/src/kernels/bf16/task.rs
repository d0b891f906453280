//! What a [`Multiplier`](super::filters::Multiplier) is asked to compute at one time.

use std::ops::Range;

/// Pixels whose windows and results lie at even steps.
#[derive(Clone, Copy)]
pub struct Strip {
    /// The first word of the first window.
    pub window: *const f32,
    pub result: *mut f32,
    /// The pixels that are added before the activation, or null.
    pub added: *const f32,
    pub pixels: usize,
}

/// The distances from one pixel of a strip to the next, in words or floats.
#[derive(Clone, Copy)]
pub struct Steps {
    pub window: usize,
    pub result: usize,
    pub added: usize,
}

pub struct Task<'a> {
    /// There is at least one, and none is empty. Their windows follow each other in one buffer.
    pub strips: &'a [Strip],
    pub steps: Steps,
    /// The words from the start of a window to each of its runs.
    pub runs: &'a [isize],
    /// Whether the results are narrowed, for a next layer in bf16.
    pub gives_words: bool,
    /// What the caller will read next. If this is empty, the next block's weights are fetched.
    pub next_input: &'a [f32],
}

impl Strip {
    /// Some of the pixels.
    #[inline(always)]
    pub fn part(self, pixels: Range<usize>, steps: Steps) -> Self {
        Self {
            window: self.window.wrapping_add(pixels.start * steps.window),
            result: self.result.wrapping_add(pixels.start * steps.result),
            // Where nothing is added, the step is 0.
            added: self.added.wrapping_add(pixels.start * steps.added),
            pixels: pixels.len(),
        }
    }
}
