//! From packed bytes to the three planes of level 0.

use faceloc_tensor::Input;

use crate::buffer::LINE;
use crate::simd::Simd;

/// Writes red, green and blue `plane` floats apart. Each has room for a vector more than the
/// pixels.
pub fn split<S: Simd>(
    simd: S,
    rgb: &[u8],
    Input { mean, scale, .. }: Input,
    to: &mut [f32],
    plane: usize,
) {
    let places = const {
        [
            places(S::LANES, 0),
            places(S::LANES, 1),
            places(S::LANES, 2),
        ]
    };
    let whole = rgb.chunks_exact(3 * S::LANES);
    let mut last = [0; 3 * LINE];
    last[..whole.remainder().len()].copy_from_slice(whole.remainder());
    simd.enable(
        #[inline(always)]
        move || {
            for (group, bytes) in whole.chain([&last[..3 * S::LANES]]).enumerate() {
                let mut floats = [0.0; 3 * LINE];
                for (float, &byte) in floats.iter_mut().zip(&bytes[..3 * S::LANES]) {
                    *float = f32::from(byte);
                }
                let first_two = [simd.read(&floats), simd.read(&floats[S::LANES..])];
                let third = simd.read(&floats[2 * S::LANES..]);
                for (channel, [early, late]) in places.iter().enumerate() {
                    let values = simd.pick([simd.pick(first_two, early), third], late);
                    let normal = (values - simd.splat(mean[channel])) * simd.splat(scale);
                    normal.write(&mut to[channel * plane + group * S::LANES..]);
                }
            }
        },
    );
}

/// Three vectors hold one vector's pixels. These pick a channel from the first two, and then the
/// rest from the third.
const fn places(lanes: usize, channel: usize) -> [[u32; LINE]; 2] {
    let mut early = [0; LINE];
    let mut late = [0; LINE];
    let mut lane = 0;
    while lane < lanes {
        let place = 3 * lane + channel;
        if place < 2 * lanes {
            early[lane] = place as u32;
            late[lane] = lane as u32;
        } else {
            late[lane] = (place - lanes) as u32;
        }
        lane += 1;
    }
    [early, late]
}
