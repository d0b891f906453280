//! Finds for each of many faces the nearest among many others.

use super::tiles::{Block, Faces};
use super::workers::Workers;
use crate::error::Error;

/// One of the others, and a number that grows with its distance.
#[derive(Clone, Copy)]
struct Candidate {
    other: usize,
    farness: f32,
}

const NOBODY: Candidate = Candidate {
    other: 0,
    farness: f32::INFINITY,
};

/// For each face, the place of the nearest of the `others` that it `may_take`, if there is one.
pub fn find(
    faces: Faces<'_>,
    others: Faces<'_>,
    may_take: impl Fn(usize, usize) -> bool + Sync,
    workers: &mut Workers<'_>,
) -> Result<Vec<Option<usize>>, Error> {
    let mut found = Vec::with_capacity(faces.len());
    for number in 0..Block::count_for(faces) {
        let ours = Block::of(faces, number);
        let in_block = |block| nearest_in(&ours, &Block::of(others, block), &may_take);
        let pairs = ours.faces.len() * others.len();
        let by_block = workers.step(0..Block::count_for(others), pairs, in_block)?;
        for row in 0..ours.faces.len() {
            let candidates = by_block.iter().map(|candidates| candidates[row]);
            let nearest = candidates.fold(NOBODY, nearer);
            found.push(nearest.farness.is_finite().then_some(nearest.other));
        }
    }
    Ok(found)
}

fn nearer(first: Candidate, second: Candidate) -> Candidate {
    if second.farness < first.farness {
        second
    } else {
        first
    }
}

fn nearest_in(
    ours: &Block,
    theirs: &Block,
    may_take: impl Fn(usize, usize) -> bool,
) -> Vec<Candidate> {
    let mut candidates = Vec::with_capacity(ours.faces.len());
    ours.multiply(theirs, |face, _, products| {
        let mut nearest = NOBODY;
        let lengths_and_products = theirs.squared_lengths.iter().zip(products);
        for (other, (length, product)) in theirs.faces.clone().zip(lengths_and_products) {
            let farness = length - 2.0 * product;
            if farness < nearest.farness && may_take(face, other) {
                nearest = Candidate { other, farness };
            }
        }
        candidates.push(nearest);
    });
    candidates
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_that_may_be_taken_is_found_across_blocks() {
        let line: Vec<[f32; 1]> = (0..1100).map(|place| [place as f32]).collect();
        let others: Vec<&[f32]> = line.iter().map(|face| &face[..]).collect();
        let faces: [&[f32]; 3] = [&[700.2], &[1099.0], &[3.0]];
        let may_take = |face, other| face < 2 && other != 1099;
        let found = find(&faces, &others, may_take, &mut Workers::new(2, &mut |_| {}));
        assert_eq!(found.unwrap(), [Some(700), Some(1098), None]);
    }
}
