//! Places buffers in one allocation, so that a buffer's memory is used again once it is dead.
//!
//! Each image has other lengths, and a search for the best places would cost more than a small
//! image takes. So the search is made once, for typical lengths, and only its order is kept: each
//! buffer lies above certain others. Any lengths can then be placed in one pass, and never overlap.

use std::cmp::Reverse;
use std::ops::Range;

/// Which buffer lies above which.
pub struct Arrangement {
    /// From the bottom up, each buffer with those below it that are alive at the same time.
    order: Vec<(usize, Vec<usize>)>,
}

impl Arrangement {
    /// `lives` has the steps in which each buffer holds something, and `typical` its length.
    pub fn new(lives: &[Range<usize>], typical: &[usize]) -> Self {
        let meet =
            |a: usize, b: usize| lives[a].start < lives[b].end && lives[b].start < lives[a].end;
        // The largest buffers are placed first, each as low as it fits.
        let mut buffers: Vec<usize> = (0..lives.len()).collect();
        buffers.sort_by_key(|&buffer| Reverse(typical[buffer]));
        let mut placed: Vec<(usize, usize)> = Vec::new();
        for buffer in buffers {
            let mut start = 0;
            for &(other, other_start) in placed.iter().filter(|&&(other, _)| meet(buffer, other)) {
                if start + typical[buffer] <= other_start {
                    break;
                }
                start = start.max(other_start + typical[other]);
            }
            let lower = placed.partition_point(|&(_, other_start)| other_start < start);
            placed.insert(lower, (buffer, start));
        }

        let mut order = Vec::new();
        for (index, &(buffer, _)) in placed.iter().enumerate() {
            let lower = placed[..index].iter().map(|&(other, _)| other);
            order.push((buffer, lower.filter(|&other| meet(buffer, other)).collect()));
        }
        Self { order }
    }

    /// Gives each of so many buffers a memory of its own.
    pub fn apart(buffers: usize) -> Self {
        let above_the_last = |buffer: usize| (buffer, Vec::from_iter(buffer.checked_sub(1)));
        Self {
            order: (0..buffers).map(above_the_last).collect(),
        }
    }

    /// Where each buffer lies, given these lengths. Each starts at a sum of lengths, and so is
    /// aligned as they are. Lengths that are sums never need more room than their parts together.
    pub fn places(&self, lengths: &[usize]) -> Vec<Range<usize>> {
        let mut places = vec![0..0; lengths.len()];
        for (buffer, below) in &self.order {
            let start = below
                .iter()
                .map(|&other| places[other].end)
                .max()
                .unwrap_or(0);
            places[*buffer] = start..start + lengths[*buffer];
        }
        places
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_that_are_alive_together_never_overlap_at_any_lengths() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..200 {
            let lives: Vec<_> = (0..12).map(|step| step..step + rng.usize(1..6)).collect();
            let [typical, lengths] = [(); 2].map(|()| [(); 12].map(|()| rng.usize(..50)));
            let places = Arrangement::new(&lives, &typical).places(&lengths);
            for (a, b) in ndarray::indices((12, 12)) {
                let are_apart =
                    places[a].end <= places[b].start || places[b].end <= places[a].start;
                assert!(
                    a >= b || lives[a].end <= lives[b].start || are_apart,
                    "{places:?}"
                );
            }
        }
    }

    #[test]
    fn a_chain_takes_no_more_than_its_two_largest_neighbours() {
        let lives: Vec<_> = (0..6).map(|step| step..step + 2).collect();
        let lengths = [10, 9, 8, 7, 6, 5];
        let places = Arrangement::new(&lives, &lengths).places(&lengths);
        assert_eq!(places.iter().map(|place| place.end).max(), Some(19));
    }
}
