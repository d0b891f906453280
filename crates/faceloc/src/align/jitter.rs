//! dlib's `jitter_image`: a chip that is shifted, zoomed and turned a little at random, and mirrored half of the time.

use rand_mt::Mt;

use super::{Picture, SIDE, Square, cut};
use crate::Error;

/// The side of the part of a chip that is jittered: all but 3 pixels at each edge.
const INNER: f64 = (SIDE - 6) as f64;
/// As a share of that side.
const MOST_SHIFT: f64 = 0.02;
const MOST_DEGREES: f64 = 3.0;
/// The least and the most of the result that the inner part fills.
const ZOOM: (f64, f64) = (0.97, 0.99999);

#[derive(Clone, Copy)]
pub struct Jitter {
    square: Square,
    is_mirrored: bool,
}

impl Jitter {
    /// The jitters that dlib gives the first face in a process.
    pub fn sequence(count: usize) -> Vec<Self> {
        let mut random = Random::new();
        (0..count).map(|_| Self::draw(&mut random)).collect()
    }

    fn draw(random: &mut Random) -> Self {
        let mut shift = || (random.between(-MOST_SHIFT, MOST_SHIFT) * INNER + 0.5).floor();
        // C++ leaves the order of these two open. This is that of GCC and MSVC on x86-64.
        let down = shift();
        let right = shift();
        let side = (INNER / random.between(ZOOM.0, ZOOM.1)).floor();
        let angle = random.between(-MOST_DEGREES, MOST_DEGREES).to_radians();
        let reach = (side - 1.0) / 2.0;
        let centre =
            [right, down].map(|shift| (SIDE / 2) as f64 + shift - (side / 2.0).floor() + reach);
        Self {
            square: Square {
                centre,
                reach,
                angle,
            },
            is_mirrored: random.fraction() > 0.5,
        }
    }

    pub fn apply(self, chip: &Picture) -> Result<Picture, Error> {
        let mut jittered = cut(chip.pixels(), self.square)?;
        if self.is_mirrored {
            jittered
                .bytes
                .as_chunks_mut::<3>()
                .0
                .chunks_exact_mut(SIDE)
                .for_each(<[_]>::reverse);
        }
        Ok(jittered)
    }
}

/// `dlib::rand` without a seed: a Mersenne Twister whose first 10,000 numbers are dropped.
struct Random(Mt);

impl Random {
    fn new() -> Self {
        let mut twister = Mt::new_unseeded();
        for _ in 0..10_000 {
            twister.next_u32();
        }
        Self(twister)
    }

    /// From 0 up to 1, made of the low 24 bits of two numbers.
    fn fraction(&mut self) -> f64 {
        const STEPS: f64 = (1 << 24) as f64;
        let mut part = || f64::from(self.0.next_u32() & 0xff_ffff);
        let high = part();
        let low = part();
        (high * STEPS + low) / (STEPS * STEPS - 0.95)
    }

    fn between(&mut self, least: f64, most: f64) -> f64 {
        least + self.fraction() * (most - least)
    }
}
