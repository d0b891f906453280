//! The numbers that both YuNet's graph and its boxes depend on.

/// For each head, the pixels from one cell to the next.
pub const STRIDES: [usize; 3] = [8, 16, 32];

/// The input's sides are padded to a multiple of this.
pub const MULTIPLE: usize = 32;

/// The longest side of a face that one level is trusted with.
pub const LARGEST_FACE: usize = 256;
