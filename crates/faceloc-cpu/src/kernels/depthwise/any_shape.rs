//! A convolution of any shape whose groups are single channels, or pairs of them.

use faceloc_tensor::{Axis, Conv};

use crate::buffer::{Buffer, LINE};
use crate::kernels::epilogue::Epilogue;
use crate::kernels::interface::{RowKernel, Span};
use crate::rows::{InputRows, OutputRows};
use crate::simd::{Simd, Vector};

/// For each lane, the other lane of its pair.
pub const PARTNERS: [u32; LINE] = [1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 13, 12, 15, 14];

/// `GROUP` is the number of channels in a group, which is 1 or 2.
pub struct AnyDepthwise<S, const GROUP: usize> {
    simd: S,
    rows: Axis,
    columns: Axis,
    /// The weights, by vector of inputs, row and column. For each of those there is a vector for
    /// the outputs in the same lanes, and in pairs another for the outputs in the partners' lanes.
    weights: Buffer,
    epilogue: Epilogue,
}

impl<S: Simd, const GROUP: usize> AnyDepthwise<S, GROUP> {
    pub fn new(simd: S, conv: &Conv) -> Self {
        let vectors = conv.outputs().div_ceil(S::LANES);
        let shape = (
            vectors,
            conv.rows.kernel,
            conv.columns.kernel,
            GROUP,
            S::LANES,
        );
        let weight = |(vector, row, column, to_partner, lane)| {
            let input: usize = vector * S::LANES + lane;
            conv.weight(input ^ to_partner, input % GROUP, row, column)
        };
        let weights: Vec<f32> = ndarray::indices(shape).into_iter().map(weight).collect();
        Self {
            simd,
            rows: conv.rows,
            columns: conv.columns,
            weights: weights.into(),
            epilogue: Epilogue::new(conv, vectors * S::LANES),
        }
    }

    /// One vector of results from `channel` on. Its window starts `first` floats after each of
    /// `taps`.
    ///
    /// # Safety
    /// There is a tap for each weight of a filter, a vector can be read at each of those places,
    /// and `channel` starts one of the layer's vectors.
    #[inline(always)]
    unsafe fn filter(&self, taps: &[*const f32], first: usize, channel: usize) -> Vector<S> {
        let simd = self.simd;
        let finisher = self.epilogue.finisher(simd);
        // SAFETY: the caller's promise, and this loop is the one that packed the weights.
        unsafe {
            let mut weights = self.weights.as_ptr().add(channel * taps.len() * GROUP);
            let mut sums = finisher.bias(channel);
            let mut for_partners = simd.splat(0.0);
            for tap in taps {
                let values = simd.load(tap.add(first));
                sums = sums.plus_product(values, simd.load(weights));
                if GROUP == 2 {
                    let weights = simd.load(weights.add(S::LANES));
                    for_partners = for_partners.plus_product(values, weights);
                }
                weights = weights.add(GROUP * S::LANES);
            }
            if GROUP == 2 {
                sums = sums + simd.pick([for_partners; 2], &PARTNERS);
            }
            finisher.activate(sums, channel)
        }
    }
}

impl<S: Simd, const GROUP: usize> RowKernel for AnyDepthwise<S, GROUP> {
    fn channels(&self) -> usize {
        self.epilogue.channels()
    }

    fn run(&self, input: &InputRows, output: &mut OutputRows, span: &Span, _: &mut Buffer) {
        let channels = self.channels();
        let step = input.pixel_step();
        assert!(input.channel_step() == 1 && step >= channels && output.pixel_step() == channels);
        assert_eq!(span.input_columns, self.columns.reads(span.columns.clone()));
        let mut taps = Vec::with_capacity(self.rows.kernel * self.columns.kernel);
        for row in input.window(span.input_y, self.rows.kernel, &span.input_columns) {
            taps.extend((0..self.columns.kernel).map(|column| row.wrapping_add(column * step)));
        }
        let output = output.span_mut(span.y, span.columns.clone());
        self.simd.enable(
            #[inline(always)]
            || {
                for (x, pixel) in output.chunks_exact_mut(channels).enumerate() {
                    let first = x * self.columns.stride * step;
                    for channel in (0..channels).step_by(S::LANES) {
                        // SAFETY: the rows were checked to hold the span, in all its channels.
                        let results = unsafe { self.filter(&taps, first + channel, channel) };
                        results.write(&mut pixel[channel..]);
                    }
                }
            },
        );
    }
}
