//! How brightness and two colour differences become red, green and blue.

use multiversion::multiversion;

/// The pixels that are converted together.
pub const RUN: usize = 32;

/// The weights of a conversion from YUV, in fixed point. Every runtime computes with these very
/// numbers, and so gets the same bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Yuv {
    /// The Y of black. Anything less counts as this.
    pub black: i32,
    /// What Y is multiplied by, once `black` is subtracted.
    pub brightness: i32,
    /// The weight of V in red.
    pub red_from_v: i32,
    /// The weight of U in green.
    pub green_from_u: i32,
    /// The weight of V in green.
    pub green_from_v: i32,
    /// The weight of U in blue.
    pub blue_from_u: i32,
}

/// The U and the V of gray.
const NEUTRAL: i32 = 128;

const ONE: f64 = (1 << Yuv::FRACTION_BITS) as f64;

impl Yuv {
    /// The weights have this many bits after the point.
    pub const FRACTION_BITS: usize = 20;

    /// BT.601 in limited range. The weights are rounded to three decimals as OpenCV's are, so the
    /// bytes are those of its `cvtColor`.
    pub const BT601_LIMITED: Self = Self {
        black: 16,
        brightness: 1_220_542,
        red_from_v: 1_673_527,
        green_from_u: -409_993,
        green_from_v: -852_492,
        blue_from_u: 2_116_026,
    };

    /// The conversion for a standard in whose brightness red and blue have these shares. In limited
    /// range Y runs from 16 to 235, and U and V from 16 to 240.
    pub fn new(red_share: f64, blue_share: f64, is_full_range: bool) -> Self {
        let green_share = 1.0 - red_share - blue_share;
        let luma_scale = if is_full_range { 1.0 } else { 255.0 / 219.0 };
        let chroma_scale = if is_full_range { 1.0 } else { 255.0 / 224.0 };
        let red_from_v = 2.0 * (1.0 - red_share) * chroma_scale;
        let blue_from_u = 2.0 * (1.0 - blue_share) * chroma_scale;
        let fixed = |weight: f64| (weight * ONE).round() as i32;
        Self {
            black: if is_full_range { 0 } else { 16 },
            brightness: fixed(luma_scale),
            red_from_v: fixed(red_from_v),
            green_from_u: fixed(-blue_from_u * blue_share / green_share),
            green_from_v: fixed(-red_from_v * red_share / green_share),
            blue_from_u: fixed(blue_from_u),
        }
    }

    /// The red, green and blue of one pixel.
    #[inline(always)]
    pub fn to_rgb(self, [y, u, v]: [u8; 3]) -> [u8; 3] {
        let half = 1 << (Self::FRACTION_BITS - 1);
        let above_black = (i32::from(y) - self.black).max(0);
        let gray = above_black.wrapping_mul(self.brightness).wrapping_add(half);
        let u = i32::from(u) - NEUTRAL;
        let v = i32::from(v) - NEUTRAL;
        // Nothing here overflows. Wrapping only keeps a checked build from testing for that.
        let colour = |from_u: i32, from_v: i32| {
            let difference = u.wrapping_mul(from_u).wrapping_add(v.wrapping_mul(from_v));
            (gray.wrapping_add(difference) >> Self::FRACTION_BITS).clamp(0, 255) as u8
        };
        [
            colour(0, self.red_from_v),
            colour(self.green_from_u, self.green_from_v),
            colour(self.blue_from_u, 0),
        ]
    }
}

/// Converts pixels from the samples of Y, U and V at the start of three lists. Those of Y are
/// `LUMA_STEP` bytes apart, and each two pixels share a U and a V, which are `CHROMA_STEP` apart.
#[multiversion(targets("x86_64+avx2"))]
pub fn convert_runs<const LUMA_STEP: usize, const CHROMA_STEP: usize>(
    yuv: Yuv,
    components: [&[u8]; 3],
    runs: &mut [[[u8; 3]; RUN]],
) {
    let [luma, u, v] = components;
    let chroma_len = (RUN / 2 - 1) * CHROMA_STEP + 1;
    for (number, run) in runs.iter_mut().enumerate() {
        let luma = &luma[number * RUN * LUMA_STEP..][..(RUN - 1) * LUMA_STEP + 1];
        let u = &u[number * RUN / 2 * CHROMA_STEP..][..chroma_len];
        let v = &v[number * RUN / 2 * CHROMA_STEP..][..chroma_len];
        // The compiler makes the best vectors when gathering, converting and packing are apart.
        let mut lumas = [0; RUN];
        let mut us = [0; RUN];
        let mut vs = [0; RUN];
        for x in 0..RUN {
            lumas[x] = luma[x * LUMA_STEP];
            us[x] = u[x / 2 * CHROMA_STEP];
            vs[x] = v[x / 2 * CHROMA_STEP];
        }
        let mut reds = [0; RUN];
        let mut greens = [0; RUN];
        let mut blues = [0; RUN];
        for x in 0..RUN {
            [reds[x], greens[x], blues[x]] = yuv.to_rgb([lumas[x], us[x], vs[x]]);
        }
        for x in 0..RUN {
            run[x] = [reds[x], greens[x], blues[x]];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_colour_bars_of_each_standard_come_out_pure() {
        let red_green_blue = [
            (
                Yuv::BT601_LIMITED,
                [[81, 90, 240], [145, 54, 34], [41, 240, 110]],
            ),
            (
                Yuv::new(0.299, 0.114, true),
                [[76, 85, 255], [150, 44, 21], [29, 255, 107]],
            ),
            (
                Yuv::new(0.2126, 0.0722, false),
                [[63, 102, 240], [173, 42, 26], [32, 240, 118]],
            ),
        ];
        for (yuv, bars) in red_green_blue {
            for (pure, bar) in bars.into_iter().enumerate() {
                for (channel, value) in yuv.to_rgb(bar).into_iter().enumerate() {
                    let expected = if channel == pure { 255 } else { 0 };
                    assert!(value.abs_diff(expected) <= 1, "{bar:?} has {value}");
                }
            }
        }
    }
}
