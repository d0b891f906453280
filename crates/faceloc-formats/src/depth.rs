//! Scales deep values to 8 bits.
//!
//! A file's type of sample does not say which part of its range is used: cameras put 12 bits into 16, and programs
//! save floats from 0 to 1 or from 0 to 255. So the values decide. `docs/formats.md` has the rule as a table.

use super::Cause;

/// The depths of the sensors and pictures that people store in wider integers.
const USUAL_BITS: [u32; 5] = [8, 10, 12, 14, 16];

/// Maps mark a missing value with about the largest float that there is.
const LARGEST_REAL_VALUE: f64 = 1e30;

/// How far filtering may take a float past white.
const OVERSHOOT: f64 = 1.25;

/// A type of sample, with its bits.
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

    fn nominal_range(self) -> Range {
        match self {
            Self::Unsigned(bits) => Range::up_to(largest(bits)),
            Self::Signed(bits) => Range::around_zero(bits),
            Self::Float(_) => Range::up_to(1.0),
        }
    }
}

fn largest(bits: u32) -> f64 {
    2f64.powi(bits as i32) - 1.0
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Range {
    black: f64,
    white: f64,
}

impl Range {
    fn up_to(white: f64) -> Self {
        Self { black: 0.0, white }
    }

    fn around_zero(bits: u32) -> Self {
        Self {
            black: -largest(bits - 1) - 1.0,
            white: largest(bits - 1),
        }
    }
}

/// Turns values into bytes, and takes note of them on the way.
pub struct Scale {
    sample: Sample,
    range: Range,
    gain: f64,
    least: f64,
    most: f64,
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
        let gain = 255.0 / (range.white - range.black);
        Self {
            sample,
            range,
            gain,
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
            // Programs widen a byte by repeating it, or by shifting it.
            let is_byte = |scaled: f64| (scaled - f64::from(byte)).abs() < 1e-11;
            self.all_widened =
                self.all_widened && (is_byte(scaled) || value == f64::from(byte) * 256.0);
        }
        byte
    }

    /// Whether the negative values are a real part of the image, and not just noise round black.
    fn is_centred(&self) -> bool {
        -self.least > self.most / 4.0
    }

    fn used_range(&self) -> Range {
        match self.sample {
            Sample::Float(_) => self.used_range_of_floats(),
            Sample::Unsigned(16) if self.all_widened => self.range,
            Sample::Unsigned(bits) => Range::up_to(largest(bits_for(self.most).min(bits))),
            Sample::Signed(bits) if self.is_centred() => {
                let distance = self.most.max(-self.least - 1.0);
                Range::around_zero(bits_for(2.0 * distance + 1.0).min(bits))
            }
            Sample::Signed(bits) => Range::up_to(largest(bits_for(self.most).min(bits.max(2) - 1))),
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
        let is_about_one = self.sum <= self.count as f64;
        Range::up_to(match self.most {
            0.0 => 1.0,
            most if most < 1.0 / 16.0 => most,
            _ if is_about_one => 1.0,
            most if most < 32.0 => most,
            most => largest(bits_for(most / OVERSHOOT)),
        })
    }
}

/// The least of the usual depths that holds `value`, or past them the bits that it takes.
fn bits_for(value: f64) -> u32 {
    USUAL_BITS
        .into_iter()
        .chain(17..128)
        .find(|&bits| value <= largest(bits))
        .unwrap_or(128)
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
