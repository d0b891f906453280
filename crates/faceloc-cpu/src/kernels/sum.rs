//! The sum of two maps. Where one has fewer rows, columns or channels, it counts as zero.

use faceloc_tensor::{Activation, Op};

use super::interface::{Chosen, Kernel, MapKernel, WholeMap};
use super::site::Site;
use crate::simd::{Simd, Vector};

pub fn general<S: Simd>(simd: S, relu: bool) -> Kernel {
    Kernel::Map(Box::new(Sum {
        simd,
        first_scale: 1,
        floor: Activation::relu_if(relu).floor(),
    }))
}

/// Suits a doubling that is followed by a sum, as on the way up a feature pyramid.
pub fn with_doubling<S: Simd>(simd: S, site: &Site<'_>) -> Option<Chosen> {
    let [Op::Upsample, Op::Add { relu }, ..] = site.ops else {
        return None;
    };
    let sum = Sum {
        simd,
        first_scale: 2,
        floor: Activation::relu_if(*relu).floor(),
    };
    Some(Kernel::Map(Box::new(sum)).for_ops(2))
}

struct Sum<S> {
    simd: S,
    /// 2 if the first input is doubled on its way into the sum, and otherwise 1.
    first_scale: usize,
    floor: f32,
}

impl<S: Simd> Sum<S> {
    /// The vector at `channel` of a pixel, or zeros if the pixel ends before that.
    #[inline(always)]
    fn term(&self, pixel: &[f32], channel: usize) -> Vector<S> {
        if channel < pixel.len() {
            self.simd.read(&pixel[channel..])
        } else {
            self.simd.splat(0.0)
        }
    }
}

/// The floats of pixel `x`, or none if the row ends before that.
#[inline(always)]
fn pixel(row: &[f32], x: usize, step: usize) -> &[f32] {
    row.get(x * step..(x + 1) * step).unwrap_or_default()
}

impl<S: Simd> MapKernel for Sum<S> {
    fn run(
        &self,
        inputs: &[WholeMap<'_>],
        y: usize,
        first: usize,
        output: &mut [f32],
        step: usize,
    ) {
        let [left, right] = [inputs[0], inputs[1]];
        let shift = self.first_scale.ilog2();
        let left_row = left.row(y >> shift);
        let right_row = right.row(y);
        self.simd.enable(
            #[inline(always)]
            || {
                let floor = self.simd.splat(self.floor);
                for (x, sum_pixel) in (first..).zip(output.chunks_exact_mut(step)) {
                    let left_pixel = pixel(left_row, x >> shift, left.step);
                    let right_pixel = pixel(right_row, x, right.step);
                    for channel in (0..step).step_by(S::LANES) {
                        let sum = self.term(left_pixel, channel) + self.term(right_pixel, channel);
                        sum.max(floor).write(&mut sum_pixel[channel..]);
                    }
                }
            },
        );
    }
}
