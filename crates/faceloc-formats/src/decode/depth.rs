//! Scales samples of more than 8 bits to bytes.
//!
//! A file's type of sample does not say which part of its range is used: cameras put 12 bits into
//! 16, and programs save floats from 0 to 1 or from 0 to 255. So the values decide.
//! `docs/formats.md` has the rule as a table.

use crate::error::Cause;

/// The depths of the sensors and pictures that people store in wider integers.
const USUAL_BITS: [u32; 5] = [8, 10, 12, 14, 16];

/// The range of a 32-bit float fits in an integer of this many bits.
const MOST_BITS: u32 = 128;

/// Maps mark a missing value with about the largest float that there is. Such marks do not count.
const LARGEST_REAL_VALUE: f64 = 1e30;

/// How far filtering may take a float past white.
const OVERSHOOT: f64 = 1.25;

/// Floats that all stay below this are stretched, since the image would be nearly black.
const LEAST_WHITE: f64 = 1.0 / 16.0;

/// Floats that reach this are taken for whole numbers that were stored as floats.
const LEAST_INTEGER_WHITE: f64 = 32.0;

/// A scaled value that is this close to a byte differs from it only by rounding.
const ROUNDING: f64 = 1e-11;

/// A type of sample, with its number of bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sample {
    Unsigned(u32),
    Signed(u32),
    Float(u32),
}

impl Sample {
    pub fn bits(self) -> u32 {
        let (Self::Unsigned(bits) | Self::Signed(bits) | Self::Float(bits)) = self;
        bits
    }

    /// The value of white, and of full opacity, if the type's whole range is used.
    pub fn nominal_white(self) -> f64 {
        self.nominal_range().white
    }

    fn nominal_range(self) -> Range {
        match self {
            Self::Unsigned(bits) => Range::up_to(largest(bits)),
            Self::Signed(bits) => Range::around_zero(bits),
            Self::Float(_) => Range::up_to(1.0),
        }
    }
}

/// The largest unsigned number of this many bits.
fn largest(bits: u32) -> f64 {
    2f64.powi(bits as i32) - 1.0
}

/// The values that become 0 and 255.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Range {
    black: f64,
    white: f64,
}

impl Range {
    fn up_to(white: f64) -> Self {
        Self { black: 0.0, white }
    }

    /// The range of a signed number of this many bits.
    fn around_zero(bits: u32) -> Self {
        let white = largest(bits - 1);
        Self {
            black: -white - 1.0,
            white,
        }
    }
}

/// Turns values into bytes, and keeps statistics of the values that it has seen.
pub struct Scale {
    sample: Sample,
    range: Range,
    gain: f64,
    least: f64,
    most: f64,
    /// The sum of the values without their signs.
    sum: f64,
    count: u64,
    /// Whether each value so far is a byte that was widened to the type's whole range.
    all_widened: bool,
}

impl Scale {
    /// The scale for the whole range of the type.
    pub fn nominal(sample: Sample) -> Self {
        Self::new(sample, sample.nominal_range())
    }

    fn new(sample: Sample, range: Range) -> Self {
        Self {
            sample,
            range,
            gain: 255.0 / (range.white - range.black),
            least: 0.0,
            most: 0.0,
            sum: 0.0,
            count: 0,
            all_widened: true,
        }
    }

    #[inline]
    pub fn byte(&mut self, value: f64) -> u8 {
        let scaled = (value - self.range.black) * self.gain;
        let byte = (scaled + 0.5) as u8;
        if value.abs() < LARGEST_REAL_VALUE {
            self.least = self.least.min(value);
            self.most = self.most.max(value);
            self.sum += value.abs();
            self.count += 1;
            if self.all_widened {
                // Programs widen a byte by repeating it, or by shifting it.
                let is_repeated = (scaled - f64::from(byte)).abs() < ROUNDING;
                let is_shifted = value == f64::from(byte) * 256.0;
                self.all_widened = is_repeated || is_shifted;
            }
        }
        byte
    }

    /// Whether the negative values are a real part of the image, and not just noise round black.
    fn is_centred(&self) -> bool {
        -self.least > self.most / 4.0
    }

    /// The range that the values so far seem to be meant for.
    fn used_range(&self) -> Range {
        match self.sample {
            Sample::Float(_) => self.used_range_of_floats(),
            Sample::Unsigned(16) if self.all_widened => self.range,
            Sample::Unsigned(bits) => Range::up_to(largest(bits_for(self.most).min(bits))),
            Sample::Signed(bits) if self.is_centred() => {
                let distance = self.most.max(-self.least - 1.0);
                Range::around_zero(bits_for(2.0 * distance + 1.0).min(bits))
            }
            Sample::Signed(bits) => {
                let bits_without_sign = bits.max(2) - 1;
                Range::up_to(largest(bits_for(self.most).min(bits_without_sign)))
            }
        }
    }

    fn used_range_of_floats(&self) -> Range {
        if self.is_centred() {
            let white = self.most.max(-self.least);
            return Range {
                black: -white,
                white,
            };
        }
        // The mean decides, since a photo of high dynamic range has a few values far above 1.
        let mean_is_at_most_one = self.sum <= self.count as f64;
        let white = match self.most {
            0.0 => 1.0,
            most if most < LEAST_WHITE => most,
            _ if mean_is_at_most_one => 1.0,
            most if most < LEAST_INTEGER_WHITE => most,
            most => largest(bits_for(most / OVERSHOOT)),
        };
        Range::up_to(white)
    }
}

/// The least of the usual depths that holds `value`. Past those, it is the bits that `value` takes.
fn bits_for(value: f64) -> u32 {
    let mut depths = USUAL_BITS.into_iter().chain(17..MOST_BITS);
    depths
        .find(|&bits| value <= largest(bits))
        .unwrap_or(MOST_BITS)
}

/// Calls `read` with the nominal scale, and again if the values that it met ask for another.
///
/// Reading twice keeps no deep copy of the image, and costs most files nothing.
pub fn with_fitting_scale<T>(
    sample: Sample,
    mut read: impl FnMut(&mut Scale) -> Result<T, Cause>,
) -> Result<T, Cause> {
    let mut scale = Scale::nominal(sample);
    let first = read(&mut scale)?;
    let used = scale.used_range();
    if used == scale.range {
        return Ok(first);
    }
    drop(first);
    read(&mut Scale::new(sample, used))
}
