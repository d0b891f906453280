//! Makes rows of words from rows of floats, for a layer whose input is not in words already.

use crate::bf16::{Dot, narrow, narrowed_len};
use crate::buffer::LINE;
use crate::simd::Simd;

/// The words from one narrowed row of so many values to the next. There is room for a last vector
/// of pixels to run over.
pub fn row_pitch(values: usize) -> usize {
    (values + 3 * LINE).div_ceil(2).next_multiple_of(LINE)
}

/// Narrows some rows, to places that are `pitch` apart.
pub fn from_rows<'a, S: Simd>(
    dot: impl Dot<S>,
    rows: impl Iterator<Item = &'a [f32]>,
    pitch: usize,
    to: &mut [f32],
) {
    dot.enable(
        #[inline(always)]
        || {
            for (number, row) in rows.enumerate() {
                let words = &mut to[number * pitch..][..narrowed_len::<S>(row.len())];
                // SAFETY: both were just sliced to their lengths.
                unsafe { narrow(dot, row.as_ptr(), row.len(), words.as_mut_ptr()) };
            }
        },
    );
}

/// Narrows so many `pixels` of red, green and blue, whose planes are `plane` floats apart, into one
/// interleaved row. A half of a word that is left over is zero.
///
/// # Safety
/// Each plane can be read for those pixels, and for one vector more.
pub unsafe fn from_planes<S: Simd>(
    dot: impl Dot<S>,
    red: *const f32,
    plane: usize,
    pixels: usize,
    to: &mut [f32],
) {
    let simd = dot.simd();
    let places = const {
        [
            places(S::LANES, 0),
            places(S::LANES, 1),
            places(S::LANES, 2),
        ]
    };
    assert!(to.len() >= row_pitch(3 * pixels));
    let words = to.as_mut_ptr();
    dot.enable(
        #[inline(always)]
        // SAFETY: the caller's promise, and the words were just checked to fit.
        move || unsafe {
            for first in (0..pixels).step_by(S::LANES) {
                let red_and_green = [simd.load(red.add(first)), simd.load(red.add(plane + first))];
                let blue = simd.load(red.add(2 * plane + first));
                for (vector, [early, late]) in places.iter().enumerate() {
                    let values = simd.pick([simd.pick(red_and_green, early), blue], late);
                    dot.store_narrowed(values, words.add((3 * first + vector * S::LANES) / 2));
                }
            }
        },
    );
    bytemuck::cast_slice_mut::<f32, u16>(to)[3 * pixels] = 0;
}

/// A vector's pixels fill three vectors. For one of those, these pick the reds and the greens, and
/// then add the blues.
const fn places(lanes: usize, vector: usize) -> [[u32; LINE]; 2] {
    let mut early = [0; LINE];
    let mut late = [0; LINE];
    let mut lane = 0;
    while lane < lanes {
        let pixel = (vector * lanes + lane) / 3;
        let channel = (vector * lanes + lane) % 3;
        if channel < 2 {
            early[lane] = (channel * lanes + pixel) as u32;
            late[lane] = lane as u32;
        } else {
            late[lane] = (lanes + pixel) as u32;
        }
        lane += 1;
    }
    [early, late]
}
