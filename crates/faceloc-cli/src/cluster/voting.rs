//! Chinese whispers (Biemann, 2006), as in dlib's examples: each face in turn takes the label that most of its
//! neighbours have. So one face that looks like two people does not make them one.

use std::cmp::Reverse;

use super::neighbours::lot;

/// The labels nearly always settle in a tenth of this.
const MOST_ROUNDS: u32 = 100;

/// Each face's person. People are numbered from 0: those with the most faces first, and then as they first appear.
pub fn people(neighbours: &[Vec<u32>]) -> Vec<u32> {
    let mut labels: Vec<u32> = (0..neighbours.len() as u32).collect();
    let mut order = labels.clone();
    let mut votes = Vec::new();
    for round in 0..MOST_ROUNDS {
        order.sort_by_cached_key(|&face| lot(round, face));
        let mut has_changed = false;
        for &face in &order {
            votes.clear();
            votes.extend(
                neighbours[face as usize]
                    .iter()
                    .map(|&other| labels[other as usize]),
            );
            let own = &mut labels[face as usize];
            let label = winner(&mut votes, *own);
            has_changed |= std::mem::replace(own, label) != label;
        }
        if !has_changed {
            break;
        }
    }
    numbered(&labels)
}

/// The commonest label. In a tie it is `own` if that is among them, and otherwise the lowest.
fn winner(votes: &mut [u32], own: u32) -> u32 {
    votes.sort_unstable();
    let best = votes
        .chunk_by(|a, b| a == b)
        .max_by_key(|same| (same.len(), same[0] == own, Reverse(same[0])));
    best.map_or(own, |same| same[0])
}

fn numbered(labels: &[u32]) -> Vec<u32> {
    let mut faces = vec![0; labels.len()];
    let mut in_order = Vec::new();
    for &label in labels {
        if faces[label as usize] == 0 {
            in_order.push(label);
        }
        faces[label as usize] += 1;
    }
    in_order.sort_by_key(|&label| Reverse(faces[label as usize]));
    let mut numbers = vec![0; labels.len()];
    (0..)
        .zip(in_order)
        .for_each(|(number, label)| numbers[label as usize] = number);
    labels
        .iter()
        .map(|&label| numbers[label as usize])
        .collect()
}
