//! Where a pass's rows come from: the pixels of a level, or stored maps.

use faceloc_tensor::{Input, Map, MemoryPlan, Pixels, Size};

use super::pass::Term;
use crate::buffer::{LINE, Layout, Others, Rows};
use crate::simd::Simd;
use crate::stream::{Source, clear_outside};

/// Floats after which the three means and the widest vector start together again.
const PERIOD: usize = 3 * LINE;

/// A strip's rows lie too far apart for the processor to guess the next, so they are asked for this many rows ahead.
const ROWS_AHEAD: usize = 4;

/// A level's pixels, as floats.
pub struct Image<'a, S> {
    simd: S,
    pixels: Pixels<'a>,
    means: [f32; PERIOD],
    scale: f32,
    spare: Vec<u8>,
}

impl<'a, S: Simd> Image<'a, S> {
    pub fn new(simd: S, pixels: Pixels<'a>, Input { mean, scale, .. }: Input) -> Self {
        Self {
            simd,
            pixels,
            means: std::array::from_fn(|at| mean[at % 3]),
            scale,
            spare: Vec::new(),
        }
    }
}

impl<S: Simd> Source for Image<'_, S> {
    fn layout(&self) -> Layout {
        Layout::Interleaved(3)
    }

    fn draw(&mut self, y: isize, ring: &mut Rows) {
        let columns = clear_outside(ring, y, self.pixels.size());
        if columns.is_empty() {
            return;
        }
        let part = self
            .pixels
            .columns(columns.start as usize..columns.end as usize);
        let ahead = part.row((y as usize + ROWS_AHEAD).min(part.size().height - 1));
        ahead
            .chunks(LINE * size_of::<f32>())
            .for_each(|line| self.simd.prefetch(line.as_ptr().cast()));
        let (from, from_rest) = part
            .rgb_row(y as usize, &mut self.spare)
            .as_chunks::<PERIOD>();
        let (to, to_rest) = ring.span_mut(y, columns).as_chunks_mut::<PERIOD>();
        let means = self.means;
        let scale = self.scale;
        self.simd.enable(
            #[inline(always)]
            move || {
                for (to, from) in to.iter_mut().zip(from) {
                    // With a copy of the bytes, the compiler knows that no store changes them.
                    for ((to, from), mean) in to.iter_mut().zip(*from).zip(means) {
                        *to = (f32::from(from) - mean) * scale;
                    }
                }
                for ((to, &from), mean) in to_rest.iter_mut().zip(from_rest).zip(means) {
                    *to = (f32::from(from) - mean) * scale;
                }
            },
        );
    }
}

/// The stored maps of a level, but for the one that is being written.
pub struct Maps<'a> {
    plan: &'a MemoryPlan,
    sizes: &'a [Size],
    steps: &'a [usize],
    others: Others<'a>,
}

/// A stored map.
#[derive(Clone, Copy)]
struct Stored<'a> {
    values: &'a [f32],
    size: Size,
    step: usize,
}

impl<'a> Maps<'a> {
    /// Splits the store into the maps that may be read and the floats of `written`.
    pub fn split(
        store: &'a mut [f32],
        plan: &'a MemoryPlan,
        sizes: &'a [Size],
        steps: &'a [usize],
        written: Option<Map>,
    ) -> (Self, &'a mut [f32]) {
        let (others, output) = Others::split(store, written.map_or(0..0, |map| plan.place(map)));
        (
            Self {
                plan,
                sizes,
                steps,
                others,
            },
            output,
        )
    }

    fn get(&self, map: Map) -> Stored<'a> {
        Stored {
            values: self.others.get(self.plan.place(map)),
            size: self.sizes[map.0],
            step: self.steps[map.0],
        }
    }
}

/// One or two stored maps, each perhaps doubled, and added up.
pub struct Sum<'a, S> {
    simd: S,
    /// Each with the bits that its places are shifted by: 1 if it is doubled.
    terms: Vec<(Stored<'a>, u32)>,
    relu: bool,
}

impl<'a, S: Simd> Sum<'a, S> {
    pub fn new(simd: S, maps: &Maps<'a>, terms: &[Term], relu: bool) -> Self {
        Self {
            simd,
            terms: terms
                .iter()
                .map(|term| (maps.get(term.map), term.doubled.into()))
                .collect(),
            relu,
        }
    }
}

impl<S: Simd> Source for Sum<'_, S> {
    fn layout(&self) -> Layout {
        Layout::Interleaved(self.terms[0].0.step)
    }

    fn draw(&mut self, y: isize, ring: &mut Rows) {
        let simd = self.simd;
        let (Stored { size, step, .. }, shift) = self.terms[0];
        let columns = clear_outside(
            ring,
            y,
            Size::new(size.width << shift, size.height << shift),
        );
        if columns.is_empty() {
            return;
        }
        let first = columns.start as usize;
        let to = ring.span_mut(y, columns);
        let from = |&(map, shift): &(Stored<'_>, u32), x: usize| {
            ((y as usize >> shift) * map.size.width + (x >> shift)) * step
        };
        if let [term @ (map, 0)] = &self.terms[..] {
            return to.copy_from_slice(&map.values[from(term, first)..][..to.len()]);
        }
        let floor = if self.relu { 0.0 } else { f32::NEG_INFINITY };
        simd.enable(
            #[inline(always)]
            || {
                for (x, to) in (first..).zip(to.chunks_exact_mut(step)) {
                    let mut pixels = self
                        .terms
                        .iter()
                        .map(|term| &term.0.values[from(term, x)..][..step]);
                    let (Some(one), other) = (pixels.next(), pixels.next()) else {
                        continue;
                    };
                    for at in (0..step).step_by(S::LANES) {
                        let sum = match other {
                            Some(other) => simd.read(&one[at..]) + simd.read(&other[at..]),
                            None => simd.read(&one[at..]),
                        };
                        sum.max(simd.splat(floor)).write(&mut to[at..]);
                    }
                }
            },
        );
    }
}
