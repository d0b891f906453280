//! dlib's `jitter_image`: a chip that is shifted, zoomed and turned a little at random, and is
//! mirrored half of the time.

use faceloc_cpu::RgbBuffer;
use rand_mt::Mt;

use super::square::{SIDE, Square};
use crate::error::Error;
use crate::sampling::{self, rows_mut};

/// The side of the part of a chip that is jittered, which leaves out 3 pixels at each edge.
const INNER_SIDE: f64 = (SIDE - 6) as f64;

/// The largest shift, as a share of [`INNER_SIDE`].
const MOST_SHIFT: f64 = 0.02;

/// The largest turn, either way.
const MOST_DEGREES: f64 = 3.0;

/// The least and the most of the result's side that the inner part fills.
const LEAST_ZOOM: f64 = 0.97;
const MOST_ZOOM: f64 = 0.99999;

/// One random change to a chip.
#[derive(Clone, Copy)]
pub struct Jitter {
    /// The part of the chip that becomes the changed chip.
    square: Square,
    is_mirrored: bool,
}

impl Jitter {
    /// The jitters that dlib gives the first face in a process.
    pub fn sequence(count: usize) -> Vec<Self> {
        let mut random = DlibRandom::new();
        (0..count).map(|_| Self::draw(&mut random)).collect()
    }

    /// Draws the random numbers in dlib's order.
    fn draw(random: &mut DlibRandom) -> Self {
        let mut draw_shift =
            || (random.between(-MOST_SHIFT, MOST_SHIFT) * INNER_SIDE + 0.5).floor();
        // C++ leaves the order of these two open. This is the order of GCC and MSVC on x86-64.
        let down = draw_shift();
        let right = draw_shift();
        let side = (INNER_SIDE / random.between(LEAST_ZOOM, MOST_ZOOM)).floor();
        let angle = random.between(-MOST_DEGREES, MOST_DEGREES).to_radians();
        let is_mirrored = random.fraction() > 0.5;

        let reach = (side - 1.0) / 2.0;
        let first_pixel = |shift: f64| (SIDE / 2) as f64 + shift - (side / 2.0).floor();
        let square = Square {
            centre: [first_pixel(right) + reach, first_pixel(down) + reach],
            reach,
            angle,
        };
        Self {
            square,
            is_mirrored,
        }
    }

    /// A changed copy of `chip`.
    pub fn apply(self, chip: &RgbBuffer) -> Result<RgbBuffer, Error> {
        let size = chip.pixels().size();
        let mut jittered = sampling::cut(chip.pixels(), &self.square.cut_from(size), size)?;
        if self.is_mirrored {
            for row in rows_mut(&mut jittered) {
                row.reverse();
            }
        }
        Ok(jittered)
    }
}

/// `dlib::rand` without a seed, which is a Mersenne Twister.
struct DlibRandom(Mt);

impl DlibRandom {
    /// dlib drops this many numbers before it uses one.
    const DROPPED_NUMBERS: usize = 10_000;

    fn new() -> Self {
        let mut twister = Mt::new_unseeded();
        for _ in 0..Self::DROPPED_NUMBERS {
            twister.next_u32();
        }
        Self(twister)
    }

    /// A number from 0 up to 1. dlib makes it of the low 24 bits of two numbers, and divides by a
    /// little more than the largest value that those can have, which is `STEPS * STEPS - 1`.
    fn fraction(&mut self) -> f64 {
        const STEPS: f64 = (1 << 24) as f64;
        let mut draw_24_bits = || f64::from(self.0.next_u32() & 0xff_ffff);
        let high = draw_24_bits();
        let low = draw_24_bits();
        (high * STEPS + low) / (STEPS * STEPS - 0.95)
    }

    fn between(&mut self, least: f64, most: f64) -> f64 {
        least + self.fraction() * (most - least)
    }
}
