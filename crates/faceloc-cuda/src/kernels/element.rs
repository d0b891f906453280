//! The type of a map's values.

#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    F16,
    F32,
}

impl Element {
    pub fn bytes(self) -> usize {
        if self == Self::F16 { 2 } else { 4 }
    }

    /// As in the names of kernels.
    pub fn name(self) -> &'static str {
        if self == Self::F16 { "f16" } else { "f32" }
    }
}
