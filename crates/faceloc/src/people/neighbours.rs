//! Finds for each face the others that are within a tolerance of it.
//!
//! All pairs are compared. One person may have thousands of faces, whose pairs would not fit in
//! memory. So a face keeps a sample of its neighbours, which votes much as all of them would.

use std::collections::BinaryHeap;
use std::sync::{Mutex, PoisonError};

use super::hash::hash_pair;
use super::tiles::{BLOCK_SIZE, Block, Faces, check_room_for};
use super::workers::Workers;
use crate::comparison::euclidean;
use crate::error::Error;

/// The most neighbours that a face keeps.
const SAMPLE_SIZE: usize = 64;

/// A bound on a product's rounding error, with much to spare, as a share of the squared lengths. A
/// pair that is this near to the tolerance is measured again, in a way that gives the same on every
/// machine.
const ROUNDING: f32 = 1e-4;

/// Each face's neighbours, which are the same on every run and with any number of threads.
/// `tolerance` is a Euclidean distance.
pub fn find(
    faces: Faces<'_>,
    tolerance: f32,
    workers: &mut Workers<'_>,
) -> Result<Vec<Vec<u32>>, Error> {
    let bytes_per_neighbour = size_of::<Neighbour>() + size_of::<u32>();
    check_room_for(faces.len() * SAMPLE_SIZE * bytes_per_neighbour)?;

    let search = NeighbourSearch::new(faces, tolerance);
    let block_count = Block::count_for(faces);
    for number in 0..block_count {
        let ours = Block::of(faces, number);
        let pairs = ours.faces.clone().map(|face| faces.len() - 1 - face).sum();
        let compare = |later| search.compare(&ours, &Block::of(faces, later));
        workers.step(number..block_count, pairs, compare)?;
    }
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
    faces: Faces<'a>,
    tolerance: f32,
    /// The samples of each block's faces.
    blocks: Vec<Mutex<Vec<Sample>>>,
}

impl<'a> NeighbourSearch<'a> {
    fn new(faces: Faces<'a>, tolerance: f32) -> Self {
        let blocks = faces
            .chunks(BLOCK_SIZE)
            .map(|block| Mutex::new(block.iter().map(|_| Sample::new()).collect()))
            .collect();
        Self {
            faces,
            tolerance,
            blocks,
        }
    }

    /// Compares the faces of a block with those of a later one, or with each other.
    fn compare(&self, ours: &Block, theirs: &Block) {
        let mut pairs = Vec::new();
        ours.multiply(theirs, |face, length, products| {
            self.add_near_pairs(face, length, theirs, products, &mut pairs);
        });
        self.offer(ours, pairs.iter().copied());
        self.offer(theirs, pairs.iter().map(|&(face, other)| (other, face)));
    }

    /// Adds a pair for each of `others` that is near `face` and comes after it. `products` has the
    /// dot product of `face` with each of them.
    fn add_near_pairs(
        &self,
        face: usize,
        own_length: f32,
        others: &Block,
        products: &[f32],
        pairs: &mut Vec<(u32, u32)>,
    ) {
        let other_lengths = &others.squared_lengths;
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

        for (other, (&product, &length)) in
            others.faces.clone().zip(products.iter().zip(other_lengths))
        {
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
    fn offer(&self, block: &Block, pairs: impl Iterator<Item = (u32, u32)>) {
        let mut samples = self.blocks[block.faces.start / BLOCK_SIZE]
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

#[cfg(test)]
mod tests {
    use super::*;

    fn sorted_neighbours(faces: &[[f32; 128]], tolerance: f32, threads: usize) -> Vec<Vec<u32>> {
        let faces: Vec<&[f32]> = faces.iter().map(|face| &face[..]).collect();
        let mut neighbours =
            find(&faces, tolerance, &mut Workers::new(threads, &mut |_| {})).unwrap();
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
