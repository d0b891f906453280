//! The types of a tensor's values, and how each is stored.

use half::{bf16, f16};

/// The types that are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    F16,
    Bf16,
    F32,
    F64,
    Bool,
    Signed { bits: usize },
    Unsigned { bits: usize },
}

impl Element {
    pub const I64: Self = Self::Signed { bits: 64 };

    /// The type with this number in `onnx.proto`.
    pub fn of(number: i64) -> Result<Self, String> {
        let lacking = |what: &str| Err(format!("faceloc reads no tensors of {what}"));
        Ok(match number {
            1 => Self::F32,
            2 => Self::Unsigned { bits: 8 },
            3 => Self::Signed { bits: 8 },
            4 => Self::Unsigned { bits: 16 },
            5 => Self::Signed { bits: 16 },
            6 => Self::Signed { bits: 32 },
            7 => Self::I64,
            9 => Self::Bool,
            10 => Self::F16,
            11 => Self::F64,
            12 => Self::Unsigned { bits: 32 },
            13 => Self::Unsigned { bits: 64 },
            16 => Self::Bf16,
            21 => Self::Unsigned { bits: 4 },
            22 => Self::Signed { bits: 4 },
            8 => return lacking("text"),
            17..=20 | 23 | 24 => return lacking("floats with 8 or 4 bits"),
            _ => return lacking(&format!("type {number}")),
        })
    }

    pub fn bits(self) -> usize {
        match self {
            Self::Bool => 8,
            Self::F16 | Self::Bf16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
            Self::Signed { bits } | Self::Unsigned { bits } => bits,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    /// The nearest value that this type of float has.
    pub fn rounded(self, value: f32) -> f32 {
        match self {
            Self::F16 => f16::from_f32(value).into(),
            Self::Bf16 => bf16::from_f32(value).into(),
            _ => value,
        }
    }

    /// Appends the `count` values in `bytes` to a list, whatever their type.
    pub(super) fn decode_floats(self, bytes: &[u8], count: usize, list: &mut Vec<f32>) {
        match self {
            Self::F16 => list.extend(each(bytes, f16::from_le_bytes).map(f32::from)),
            Self::Bf16 => list.extend(each(bytes, bf16::from_le_bytes).map(f32::from)),
            Self::F32 => list.extend(each(bytes, f32::from_le_bytes)),
            Self::F64 => list.extend(each(bytes, f64::from_le_bytes).map(|value| value as f32)),
            Self::Signed { bits: 8 } => list.extend(each(bytes, i8::from_le_bytes).map(f32::from)),
            _ => list.extend((0..count).map(|place| self.int_at(bytes, place) as f32)),
        }
    }

    /// One of the whole numbers in `bytes`.
    pub(super) fn int_at(self, bytes: &[u8], place: usize) -> i64 {
        let bits = self.bits();
        let unsigned = if bits == 4 {
            // The earlier of two values is in the low half of their byte.
            u64::from((bytes[place / 2] >> (place % 2 * 4)) & 0xf)
        } else {
            let width = bits / 8;
            let mut word = [0; 8];
            word[..width].copy_from_slice(&bytes[place * width..][..width]);
            u64::from_le_bytes(word)
        };
        match self {
            Self::Signed { .. } => (unsigned << (64 - bits)).cast_signed() >> (64 - bits),
            _ => unsigned.cast_signed(),
        }
    }
}

fn each<T, const N: usize>(bytes: &[u8], decode: impl Fn([u8; N]) -> T) -> impl Iterator<Item = T> {
    bytes.as_chunks().0.iter().copied().map(decode)
}
