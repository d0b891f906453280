//! Measures how much of one frame another lacks.

use super::grid::{Shift, block_corners, shifts_up_to};
use super::sketch::{LEAST_WEIGHT, Pattern, Sketch};

/// A block is looked for this many cells round its own place, and round where a pan has taken it.
const REACH: isize = 3;

/// The farthest that a camera is taken to pan from one frame to the next.
const FARTHEST_PAN: Shift = Shift { x: 32, y: 24 };

/// A pan is first looked for in steps of this many cells, and then closely round the best few.
const ROUGH_PAN_STEP: usize = 4;
const PAN_GUESSES: usize = 6;

/// Looking for a pan is most of the work, and is not done for less change than this.
const LEAST_CHANGE_FOR_PAN: f32 = 0.04;

/// A block is wholly kept at the first of these correlations, and wholly lost at the second.
const KEPT: f32 = 0.96;
const LOST: f32 = 0.8;

/// Captions and tickers change within a shot, so the blocks from this row on are not compared.
const FIRST_CAPTION_ROW: isize = 48;

/// A possible pan, and how well it explains a frame.
struct RatedPan {
    pan: Shift,
    likeness: f32,
}

/// The change between two frames, from 0 for the same picture to 1 for nothing in common.
pub fn change_between(before: &Sketch, after: &Sketch) -> f32 {
    if after.is_blank() {
        return change_with_blank(after, before);
    }
    if before.is_blank() {
        return change_with_blank(before, after);
    }
    let with_still_camera = change_with_pan(before, after, Shift::NONE);
    if with_still_camera < LEAST_CHANGE_FOR_PAN {
        return with_still_camera;
    }
    let pan = best_pan(before, after);
    if pan == Shift::NONE {
        return with_still_camera;
    }
    change_with_pan(before, after, pan)
}

/// A blank frame belongs to the other's shot if it has the colour of that one's background.
fn change_with_blank(blank: &Sketch, other: &Sketch) -> f32 {
    if other.has_background(blank.mean_color()) {
        0.0
    } else {
        1.0
    }
}

/// Each frame must lack something of the other. A thing that only comes or goes is no new shot.
fn change_with_pan(before: &Sketch, after: &Sketch, pan: Shift) -> f32 {
    let gained = missing_share(after, before, pan);
    let lost = missing_share(before, after, -pan);
    gained.min(lost)
}

/// The shift that best leads from what `after` shows to the same in `before`.
fn best_pan(before: &Sketch, after: &Sketch) -> Shift {
    let blocks: Vec<(Shift, Pattern)> = block_corners()
        .map(|corner| (corner, after.pattern(corner)))
        .collect();
    let rated = |pan: Shift| RatedPan {
        pan,
        likeness: likeness(&blocks, before, pan),
    };

    let rough_pans = shifts_up_to(FARTHEST_PAN, ROUGH_PAN_STEP);
    let mut guesses: Vec<RatedPan> = rough_pans.map(rated).collect();
    guesses.sort_by(|a, b| b.likeness.total_cmp(&a.likeness));
    guesses
        .iter()
        .take(PAN_GUESSES)
        .flat_map(|guess| guess.pan.neighbours(ROUGH_PAN_STEP as isize / 2))
        .map(rated)
        .max_by(|a, b| a.likeness.total_cmp(&b.likeness))
        .map_or(Shift::NONE, |best| best.pan)
}

/// The weighted sum of the correlations that `blocks` have with `other` after a pan.
fn likeness(blocks: &[(Shift, Pattern)], other: &Sketch, pan: Shift) -> f32 {
    let mut sum = 0.0;
    for (corner, pattern) in blocks {
        let weight = pattern.weight();
        if weight > 0.0 {
            sum += weight * other.correlation(pattern, *corner + pan);
        }
    }
    sum
}

/// The share of a sketch's patterns, by weight, that `other` has neither in their place nor where
/// the `pan` takes them.
fn missing_share(sketch: &Sketch, other: &Sketch, pan: Shift) -> f32 {
    let mut total_weight = 0.0;
    let mut missing_weight = 0.0;
    for corner in block_corners().filter(|corner| corner.y < FIRST_CAPTION_ROW) {
        let pattern = sketch.pattern(corner);
        let weight = pattern.weight();
        let panned = corner + pan;
        if weight == 0.0 || !panned.is_block_inside() {
            continue;
        }
        let mut best = LOST;
        for place in places_near(corner).chain(places_near(panned)) {
            best = best.max(other.correlation(&pattern, place));
            if best >= KEPT {
                break;
            }
        }
        total_weight += weight;
        missing_weight += weight * ((KEPT - best) / (KEPT - LOST)).max(0.0);
    }
    missing_weight / total_weight.max(LEAST_WEIGHT)
}

/// The corner itself comes first, since it usually matches and ends the search.
fn places_near(corner: Shift) -> impl Iterator<Item = Shift> {
    std::iter::once(corner).chain(corner.neighbours(REACH))
}
