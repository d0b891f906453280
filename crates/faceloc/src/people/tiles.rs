//! Compares many faces with many others, a tile at a time, by a matrix product: the square of a
//! distance is |a|² + |b|² − 2a·b.

use std::ops::Range;

use ndarray::{Array2, linalg};

use crate::error::Error;

/// The faces in one block. A tile has the products of two blocks.
pub const BLOCK_SIZE: usize = 512;

/// The numbers of some faces, which all have the same count of them.
pub type Faces<'a> = &'a [&'a [f32]];

/// Some consecutive faces, as a matrix with a row for each.
pub struct Block {
    /// The faces' places in their list.
    pub faces: Range<usize>,
    pub squared_lengths: Vec<f32>,
    matrix: Array2<f32>,
}

impl Block {
    /// How many blocks it takes to hold these faces.
    pub fn count_for(faces: Faces<'_>) -> usize {
        faces.len().div_ceil(BLOCK_SIZE)
    }

    /// The block with this number.
    pub fn of(all: Faces<'_>, number: usize) -> Self {
        let faces = number * BLOCK_SIZE..all.len().min((number + 1) * BLOCK_SIZE);
        let own = &all[faces.clone()];
        let matrix = Array2::from_shape_vec((own.len(), own[0].len()), own.concat())
            .expect("all faces have the same count of numbers");
        Self {
            faces,
            squared_lengths: matrix.outer_iter().map(|row| row.dot(&row)).collect(),
            matrix,
        }
    }

    /// Calls `visit` with each of this block's faces, its squared length, and its dot product with
    /// each face of `other`.
    pub fn multiply(&self, other: &Self, mut visit: impl FnMut(usize, f32, &[f32])) {
        let mut tile = Array2::zeros((self.faces.len(), other.faces.len()));
        linalg::general_mat_mul(1.0, &self.matrix, &other.matrix.t(), 0.0, &mut tile);
        let tile = tile.as_slice().expect("a new array is in one piece");
        let rows = tile.chunks_exact(other.faces.len());
        for ((face, &length), products) in self.faces.clone().zip(&self.squared_lengths).zip(rows) {
            visit(face, length, products);
        }
    }
}

/// Fails unless so many bytes can be had. The allocations that follow would abort instead.
pub fn check_room_for(bytes: usize) -> Result<(), Error> {
    Vec::<u8>::new().try_reserve_exact(bytes).map_err(|error| {
        Error::OutOfMemory(format!(
            "there is not enough memory for so many faces: {error}"
        ))
    })
}
