//! Finds for each face the others that are within a tolerance of it.
//!
//! All pairs are compared, a tile at a time, by a matrix product: the square of a distance is
//! |a|² + |b|² − 2a·b. One person may have thousands of faces, whose pairs would not fit in memory.
//! So a face keeps a sample of its neighbours, which votes much as all of them would.

use std::collections::{BinaryHeap, TryReserveError};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, linalg};
use rayon::ThreadPoolBuilder;
use rayon::iter::{ParallelBridge, ParallelIterator};

use super::hash::hash_pair;
use crate::comparison::euclidean;

/// The most neighbours that a face keeps.
const SAMPLE_SIZE: usize = 64;

/// The faces in one block. A tile has the products of two blocks.
const BLOCK_SIZE: usize = 512;

/// A bound on a product's rounding error, with much to spare, as a share of the squared lengths. A
/// pair that is this near to the tolerance is measured again, in a way that gives the same on every
/// machine.
const ROUNDING: f32 = 1e-4;

/// Each face's neighbours, which are the same on every run and with any number of threads. The
/// faces all have the same count of numbers, and `tolerance` is a Euclidean distance.
pub fn find<'a>(
    numbers: impl ExactSizeIterator<Item = &'a [f32]>,
    tolerance: f32,
    threads: usize,
) -> Result<Vec<Vec<u32>>, TryReserveError> {
    let mut faces = Vec::new();
    faces.try_reserve_exact(numbers.len())?;
    faces.extend(numbers);

    // ndarray aborts where it cannot allocate, so ask for all that is needed first.
    let bytes_per_neighbour = size_of::<Neighbour>() + size_of::<u32>();
    let bytes_of_numbers = faces.first().map_or(0, |&face| size_of_val(face));
    let bytes_per_face = bytes_of_numbers + SAMPLE_SIZE * bytes_per_neighbour;
    Vec::<u8>::new().try_reserve_exact(faces.len() * bytes_per_face)?;

    let search = NeighbourSearch::new(&faces, tolerance);
    search.compare_all(threads);
    Ok(search.into_neighbours())
}

/// Neighbours are ordered by their rank, which is a hash of the pair.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Neighbour {
    rank: u32,
    face: u32,
}

/// The neighbours of one face that have the lowest ranks, in whatever order they were offered.
struct Sample {
    kept: BinaryHeap<Neighbour>,
    /// No neighbour with a higher rank can get in.
    highest_rank: u32,
}

impl Sample {
    fn new() -> Self {
        // Samples that grew between the products' large allocations would leave a gigabyte of holes
        // in the heap.
        Self {
            kept: BinaryHeap::with_capacity(SAMPLE_SIZE),
            highest_rank: u32::MAX,
        }
    }

    fn offer(&mut self, neighbour: Neighbour) {
        if neighbour.rank > self.highest_rank {
            return;
        }
        if self.kept.len() < SAMPLE_SIZE {
            self.kept.push(neighbour);
            return;
        }
        if let Some(mut highest) = self.kept.peek_mut() {
            *highest = neighbour.min(*highest);
        }
        self.highest_rank = self.kept.peek().map_or(u32::MAX, |highest| highest.rank);
    }

    fn into_faces(self) -> Vec<u32> {
        self.kept.into_iter().map(|kept| kept.face).collect()
    }
}

struct NeighbourSearch<'a> {
    faces: &'a [&'a [f32]],
    /// A row for each face.
    matrix: Array2<f32>,
    squared_lengths: Vec<f32>,
    tolerance: f32,
    /// The samples of each block's faces.
    blocks: Vec<Mutex<Vec<Sample>>>,
}

impl<'a> NeighbourSearch<'a> {
    fn new(faces: &'a [&'a [f32]], tolerance: f32) -> Self {
        let length = faces.first().map_or(0, |first| first.len());
        let matrix =
            Array2::from_shape_fn((faces.len(), length), |(face, index)| faces[face][index]);
        let squared_lengths = matrix.outer_iter().map(|row| row.dot(&row)).collect();
        let blocks = faces
            .chunks(BLOCK_SIZE)
            .map(|block| Mutex::new(block.iter().map(|_| Sample::new()).collect()))
            .collect();
        Self {
            faces,
            matrix,
            squared_lengths,
            tolerance,
            blocks,
        }
    }

    /// Compares all pairs. Where no threads can be started, this one does all the work.
    fn compare_all(&self, threads: usize) {
        let blocks = 0..self.blocks.len();
        let threads = threads.min(blocks.len());
        if threads > 1
            && let Some(pool) = largest_pool(threads)
        {
            // The bridge hands out the blocks in order, and the first ones have the most work.
            let blocks = blocks.par_bridge();
            pool.install(|| blocks.for_each(|block| self.compare_with_later(block)));
            return;
        }
        for block in blocks {
            self.compare_with_later(block);
        }
    }

    fn faces_of(&self, block: usize) -> Range<usize> {
        block * BLOCK_SIZE..self.faces.len().min((block + 1) * BLOCK_SIZE)
    }

    fn rows_of(&self, block: usize) -> ArrayView2<'_, f32> {
        self.matrix.slice_axis(Axis(0), self.faces_of(block).into())
    }

    /// Compares the faces of a block with each other, and with all that come later.
    fn compare_with_later(&self, block: usize) {
        let ours = self.rows_of(block);
        let mut tile = vec![0.0; BLOCK_SIZE * BLOCK_SIZE];
        let mut pairs = Vec::new();
        for later in block..self.blocks.len() {
            let theirs = self.rows_of(later);
            let shape = (ours.nrows(), theirs.nrows());
            let mut products =
                ArrayViewMut2::from_shape(shape, &mut tile).expect("the tile fits any two blocks");
            linalg::general_mat_mul(1.0, &ours, &theirs.t(), 0.0, &mut products);

            pairs.clear();
            let rows = tile.chunks_exact(theirs.nrows());
            for (face, products) in self.faces_of(block).zip(rows) {
                self.add_near_pairs(face, self.faces_of(later), products, &mut pairs);
            }
            self.offer(block, pairs.iter().copied());
            self.offer(later, pairs.iter().map(|&(face, other)| (other, face)));
        }
    }

    /// Adds a pair for each of `others` that is near `face` and comes after it. `products` has the
    /// dot product of `face` with each of them.
    fn add_near_pairs(
        &self,
        face: usize,
        others: Range<usize>,
        products: &[f32],
        pairs: &mut Vec<(u32, u32)>,
    ) {
        let own_length = self.squared_lengths[face];
        let other_lengths = &self.squared_lengths[others.clone()];
        let limit = self.tolerance.powi(2);
        // The least that the square of a distance can be, allowing for rounding.
        let lower_bound =
            |product: f32, length: f32| (own_length + length) * (1.0 - ROUNDING) - 2.0 * product;

        // Most rows have nobody near. This loop has no early exit, so that it is vectorised.
        let mut may_have_neighbours = false;
        for (&product, &length) in products.iter().zip(other_lengths) {
            may_have_neighbours |= lower_bound(product, length) <= limit;
        }
        if !may_have_neighbours {
            return;
        }

        for (other, (&product, &length)) in others.zip(products.iter().zip(other_lengths)) {
            let least = lower_bound(product, length);
            if other > face && least <= limit {
                let most = least + 2.0 * ROUNDING * (own_length + length);
                if most <= limit || self.are_near(face, other) {
                    pairs.push((face as u32, other as u32));
                }
            }
        }
    }

    fn are_near(&self, face: usize, other: usize) -> bool {
        euclidean(self.faces[face], self.faces[other]) <= self.tolerance
    }

    /// Offers the second face of each pair to the sample of the first, which is in `block`.
    fn offer(&self, block: usize, pairs: impl Iterator<Item = (u32, u32)>) {
        let mut samples = self.blocks[block]
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        for (face, other) in pairs {
            samples[face as usize % BLOCK_SIZE].offer(Neighbour {
                rank: hash_pair(face, other),
                face: other,
            });
        }
    }

    fn into_neighbours(self) -> Vec<Vec<u32>> {
        self.blocks
            .into_iter()
            .flat_map(|block| block.into_inner().unwrap_or_else(PoisonError::into_inner))
            .map(Sample::into_faces)
            .collect()
    }
}

/// A pool of `most` threads, or of as many as the system allows if that is at least two.
fn largest_pool(most: usize) -> Option<rayon::ThreadPool> {
    let pool_of = |threads| ThreadPoolBuilder::new().num_threads(threads).build().ok();
    (2..=most).rev().find_map(pool_of)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sorted_neighbours(faces: &[[f32; 128]], tolerance: f32, threads: usize) -> Vec<Vec<u32>> {
        let mut neighbours = find(faces.iter().map(|face| &face[..]), tolerance, threads).unwrap();
        for of_face in &mut neighbours {
            of_face.sort_unstable();
        }
        neighbours
    }

    /// Faces along a line, each at a distance of 1 from the next.
    fn line_of_faces(count: usize) -> Vec<[f32; 128]> {
        let face = |index: usize| {
            let mut values = [0.0; 128];
            values[0] = index as f32;
            values
        };
        (0..count).map(face).collect()
    }

    #[test]
    fn faces_at_exactly_the_tolerance_are_neighbours_across_blocks() {
        let count = BLOCK_SIZE as u32 + 3;
        let neighbours = sorted_neighbours(&line_of_faces(count as usize), 1.0, 2);
        assert_eq!(neighbours[0], [1]);
        for face in 1..count - 1 {
            assert_eq!(neighbours[face as usize], [face - 1, face + 1]);
        }
    }

    #[test]
    fn a_crowded_face_keeps_the_same_sample_with_any_number_of_threads() {
        let faces = line_of_faces(2 * BLOCK_SIZE + 1);
        let alone = sorted_neighbours(&faces, 100.0, 1);
        assert!(alone.iter().all(|sample| sample.len() == SAMPLE_SIZE));
        assert_eq!(sorted_neighbours(&faces, 100.0, 3), alone);
    }
}
