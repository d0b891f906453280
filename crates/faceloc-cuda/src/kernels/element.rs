//! The type of a map's values.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    F16,
    F32,
}

impl Element {
    pub fn bytes(self) -> usize {
        match self {
            Self::F16 => size_of::<half::f16>(),
            Self::F32 => size_of::<f32>(),
        }
    }
}

/// Prints the type as the names of kernels have it.
impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::F16 => "f16",
            Self::F32 => "f32",
        })
    }
}
