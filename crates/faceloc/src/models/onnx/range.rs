//! Which range of values a file takes for its pixels. It does not say, so that is told from its
//! first steps.

use faceloc_onnx::{Model, Network};

/// A file that starts by multiplying its input by less than this takes values up to 255.
const SCALE_FOR_BYTES: f32 = 1.0 / 32.0;

/// The middle of the values of a byte.
const MIDDLE: f32 = 127.5;

/// What is subtracted from each byte, and what it is then multiplied by, for a file's first map.
pub struct Normalisation {
    pub mean: [f32; 3],
    pub scale: f32,
}

impl Normalisation {
    /// A file takes the bytes as they are if it starts with `Sub` and `Mul`, which is InsightFace's
    /// rule, or if its first steps are plainly meant for bytes. Any other takes them less 127.5,
    /// and divided by `half_range`.
    pub fn of(model: &Model<'_>, network: &Network, half_range: f32) -> Result<Self, String> {
        let first_ops: Vec<&str> = model.first_ops().take(2).collect();
        let starts_with_batch_norm = first_ops.first() == Some(&"BatchNormalization");
        let takes_bytes = matches!(first_ops[..], ["Sub", "Mul"] | ["Mul", "Sub"])
            || model.image_input()?.is_bytes
            || (network.scale < SCALE_FOR_BYTES && !starts_with_batch_norm);
        let own = Self {
            mean: std::array::from_fn(|colour| network.mean[colour]),
            scale: network.scale,
        };
        if takes_bytes {
            return Ok(own);
        }
        Ok(Self {
            mean: own.mean.map(|mean| MIDDLE + half_range * mean),
            scale: own.scale / half_range,
        })
    }
}
