//! Where a pass's rows come from: a level's pixels, a pyramid's canvas, or stored maps.

use faceloc_tensor::{Input, Pixels, Size};

use super::stream::{Source, clear_outside};
use crate::buffer::LINE;
use crate::kernels::{MapKernel, WholeMap};
use crate::pyramid::{Pyramid, Relays};
use crate::rows::{InputRows, Ring, RowLayout};
use crate::simd::Simd;

/// After this many floats, both a pixel and the widest vector start again.
const PERIOD: usize = 3 * LINE;

/// A strip's rows lie too far apart for the processor to guess the next, so they are asked for this
/// many rows ahead.
const ROWS_AHEAD: usize = 4;

/// A level's pixels, as normalised floats.
pub struct PixelRows<'a, S> {
    simd: S,
    pixels: Pixels<'a>,
    means: [f32; PERIOD],
    scale: f32,
    spare: Vec<u8>,
}

impl<'a, S: Simd> PixelRows<'a, S> {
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

impl<S: Simd> Source for PixelRows<'_, S> {
    fn layout(&self) -> RowLayout {
        RowLayout::Interleaved(3)
    }

    fn draw(&mut self, y: isize, ring: &mut Ring) {
        let columns = clear_outside(ring, y, self.pixels.size());
        if columns.is_empty() {
            return;
        }
        let part = self
            .pixels
            .columns(columns.start as usize..columns.end as usize);
        let ahead = part.row((y as usize + ROWS_AHEAD).min(part.size().height - 1));
        for line in ahead.chunks(LINE * size_of::<f32>()) {
            self.simd.prefetch(line.as_ptr().cast());
        }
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

/// A pyramid's canvas, as one thread reads it.
pub struct CanvasRows<'a, S: Simd> {
    pyramid: &'a Pyramid<'a, S>,
    relays: &'a mut Relays,
}

impl<'a, S: Simd> CanvasRows<'a, S> {
    pub fn new(pyramid: &'a Pyramid<'a, S>, relays: &'a mut Relays) -> Self {
        relays.reset();
        Self { pyramid, relays }
    }
}

impl<S: Simd> Source for CanvasRows<'_, S> {
    fn layout(&self) -> RowLayout {
        RowLayout::Planar
    }

    fn draw(&mut self, y: isize, ring: &mut Ring) {
        self.pyramid.draw(y, ring, self.relays);
    }
}

/// A map that is whole in memory.
pub struct StoredRows<'a> {
    /// The map, with any zeros that lie round it.
    pub rows: InputRows<'a>,
    pub size: Size,
}

impl Source for StoredRows<'_> {
    fn layout(&self) -> RowLayout {
        RowLayout::Interleaved(self.rows.pixel_step())
    }

    fn draw(&mut self, y: isize, ring: &mut Ring) {
        let columns = clear_outside(ring, y, self.size);
        if !columns.is_empty() {
            ring.span_mut(y, columns.clone())
                .copy_from_slice(self.rows.span(y, columns));
        }
    }

    fn in_place(&self) -> Option<&InputRows<'_>> {
        Some(&self.rows)
    }
}

/// What a kernel makes of stored maps.
pub struct ComputedRows<'a> {
    pub kernel: &'a dyn MapKernel,
    pub inputs: &'a [WholeMap<'a>],
    /// The size of the result.
    pub size: Size,
    /// The floats in a pixel of the result.
    pub step: usize,
}

impl Source for ComputedRows<'_> {
    fn layout(&self) -> RowLayout {
        RowLayout::Interleaved(self.step)
    }

    fn draw(&mut self, y: isize, ring: &mut Ring) {
        let columns = clear_outside(ring, y, self.size);
        if columns.is_empty() {
            return;
        }
        let first = columns.start as usize;
        self.kernel.run(
            self.inputs,
            y as usize,
            first,
            ring.span_mut(y, columns),
            self.step,
        );
    }
}
