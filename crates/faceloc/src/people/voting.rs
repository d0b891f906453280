//! Chinese whispers (Biemann, 2006), as in dlib's examples.
//!
//! Each face starts with a label of its own, and then each in turn takes the label that most of its
//! neighbours have. So one face that looks like two people does not make them one.

use std::cmp::Reverse;

use super::hash::hash_pair;

/// The labels nearly always settle in a tenth of this many rounds.
const MOST_ROUNDS: u32 = 100;

/// Each face's label, given each face's neighbours. A label is less than the number of faces.
pub fn labels(neighbours: &[Vec<u32>]) -> Vec<u32> {
    let mut labels: Vec<u32> = (0..neighbours.len() as u32).collect();
    let mut order = labels.clone();
    let mut votes = Vec::new();
    for round in 0..MOST_ROUNDS {
        order.sort_by_cached_key(|&face| hash_pair(round, face));
        let mut has_changed = false;
        for &face in &order {
            let face = face as usize;
            votes.clear();
            votes.extend(neighbours[face].iter().map(|&other| labels[other as usize]));
            let label = commonest(&mut votes, labels[face]);
            has_changed |= label != labels[face];
            labels[face] = label;
        }
        if !has_changed {
            break;
        }
    }
    labels
}

/// The commonest label. A tie goes to `own` if that is part of it, and otherwise to the lowest.
fn commonest(votes: &mut [u32], own: u32) -> u32 {
    votes.sort_unstable();
    let runs = votes.chunk_by(|first, second| first == second);
    let best = runs.max_by_key(|run| (run.len(), run[0] == own, Reverse(run[0])));
    best.map_or(own, |run| run[0])
}

/// Replaces labels by numbers from 0: the commonest first, and equals in order of appearance.
pub fn numbered_by_size(labels: &[u32]) -> Vec<u32> {
    let label_count = labels.iter().max().map_or(0, |&last| last as usize + 1);
    let mut counts = vec![0; label_count];
    let mut distinct = Vec::new();
    for &label in labels {
        if counts[label as usize] == 0 {
            distinct.push(label);
        }
        counts[label as usize] += 1;
    }
    distinct.sort_by_key(|&label| Reverse(counts[label as usize]));

    let mut numbers = vec![0; label_count];
    for (number, label) in (0..).zip(distinct) {
        numbers[label as usize] = number;
    }
    labels
        .iter()
        .map(|&label| numbers[label as usize])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tie_goes_to_the_own_label_and_else_to_the_lowest() {
        assert_eq!(commonest(&mut [5, 3, 5, 3], 5), 5);
        assert_eq!(commonest(&mut [5, 3, 5, 3], 9), 3);
        assert_eq!(commonest(&mut [5, 3, 3], 5), 3);
        assert_eq!(commonest(&mut [], 9), 9);
    }
}
