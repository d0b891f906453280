//! Which range of values a file takes for its pixels. It does not say, so that is told from its
//! first steps.

use std::ops::Range;

use faceloc_onnx::{Model, Network};

/// A file that starts by multiplying its input by less than this, or by subtracting more than the
/// mean below, takes values up to 255.
const SCALE_FOR_BYTES: f32 = 1.0 / 32.0;
const MEAN_FOR_BYTES: f32 = 16.0;

/// A file takes values up to 1 if it subtracts such a mean and then enlarges the rest, or if it
/// multiplies its input by about 255.
const MEANS_FOR_FRACTIONS: Range<f32> = 0.3..0.7;
const SCALES_FOR_FRACTIONS: Range<f32> = 250.0..260.0;

/// The middle of the values of a byte.
const MIDDLE: f32 = 127.5;

/// What is subtracted from each byte, and what it is then multiplied by, for a file's first map.
pub struct Normalisation {
    pub mean: [f32; 3],
    pub scale: f32,
}

/// The values that a file takes.
#[derive(Debug, PartialEq)]
enum Values {
    /// From 0 to 255.
    Bytes,
    /// From 0 to 1.
    Fractions,
    /// From −1 to 1.
    Centred,
}

impl Normalisation {
    /// Centred values are the bytes less 127.5, and divided by `half_range`.
    pub fn of(model: &Model<'_>, network: &Network, half_range: f32) -> Result<Self, String> {
        let own = Self {
            mean: std::array::from_fn(|colour| network.mean[colour]),
            scale: network.scale,
        };
        if model.image_input()?.is_bytes {
            return Ok(own);
        }
        let first_ops: Vec<&str> = model.first_ops().take(2).collect();
        Ok(match own.values_it_suits(&first_ops) {
            Values::Bytes => own,
            Values::Fractions => own.after(0.0, 255.0),
            Values::Centred => own.after(MIDDLE, half_range),
        })
    }

    /// A file's own constants tell most. Where they do not, one that starts with `Sub` and `Mul`
    /// takes bytes, as it does in InsightFace.
    fn values_it_suits(&self, first_ops: &[&str]) -> Values {
        // A BatchNorm has a learnt scale and shift, so only a very large mean tells anything.
        let is_fixed = first_ops.first() != Some(&"BatchNormalization");
        let has_large_mean = self.mean.iter().all(|&mean| mean > MEAN_FOR_BYTES);
        if has_large_mean || (is_fixed && self.scale < SCALE_FOR_BYTES) {
            return Values::Bytes;
        }
        let is_half = |mean| MEANS_FOR_FRACTIONS.contains(mean);
        let centres_fractions = self.mean.iter().all(is_half) && self.scale > 1.0;
        if is_fixed && (centres_fractions || SCALES_FOR_FRACTIONS.contains(&self.scale)) {
            return Values::Fractions;
        }
        match first_ops {
            ["Sub", "Mul"] | ["Mul", "Sub"] => Values::Bytes,
            _ => Values::Centred,
        }
    }

    /// This, for values from which `mean` is subtracted first, and which are then divided.
    fn after(self, mean: f32, divisor: f32) -> Self {
        Self {
            mean: self.mean.map(|own| mean + divisor * own),
            scale: self.scale / divisor,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_constants_of_common_exporters_tell_their_range() {
        let cases: [(&[&str], _, _, _); 8] = [
            (&["Sub", "Mul"], 127.5, 1.0 / 128.0, Values::Bytes),
            (&["Sub", "Conv"], 110.0, 1.0, Values::Bytes),
            (&["BatchNormalization"], 127.5, 0.015, Values::Bytes),
            (&["Div", "Conv"], 0.0, 1.0 / 255.0, Values::Bytes),
            (&["Sub", "Mul"], 0.5, 2.0, Values::Fractions),
            (&["Sub", "Div"], 0.45, 4.4, Values::Fractions),
            (&["BatchNormalization"], -0.1, 0.02, Values::Centred),
            (&["Conv", "Relu"], 0.0, 1.0, Values::Centred),
        ];
        for (first_ops, mean, scale, expected) in cases {
            let own = Normalisation {
                mean: [mean; 3],
                scale,
            };
            assert_eq!(own.values_it_suits(first_ops), expected, "{first_ops:?}");
        }
    }
}
