//! From cells to boxes, as dlib computes them.
//!
//! dlib's coordinates are the middles of pixels. So a box's right and bottom edges lie on its last
//! column and row, and not past them.

use std::collections::TryReserveError;
use std::ops::Range;

use faceloc_tensor::{Candidate, Placement, Plan};

use crate::detection::{Detection, PIXEL_MIDDLE};
use crate::face::Point;
use crate::models::suppress::{area, common_area};
use crate::rect::Rect;
use crate::weights::dat::MmodFile;

/// What dlib adds to a coordinate on its way up one level.
const LEVEL_SHIFT: f64 = 0.3;

/// What dlib subtracts from x and from y, after halving them, to undo one upsampling.
const UPSAMPLING_SHIFT: Point = [1.25, 0.75];

/// Box regression can stretch a box without limit. This limit keeps the sums of edges exact.
const FURTHEST_EDGE: f64 = 1e9;

/// How much larger each level is than the next.
pub fn level_ratio(file: &MmodFile) -> f64 {
    let steps = file.pyramid.steps as f64;
    steps / (steps - 1.0)
}

/// The box of each cell that scores above `threshold`, in the pixels of level 0.
pub fn of_cells(
    file: &MmodFile,
    plan: &Plan,
    mut cells: Vec<Candidate>,
    threshold: f32,
) -> Result<Vec<Detection>, TryReserveError> {
    cells.sort_unstable_by_key(Candidate::place);
    // The channels after those of the windows hold the regression.
    let windows = file.windows.len() as u16;
    let is_face = |cell: &&Candidate| cell.channel < windows && cell.score > threshold;
    let mut found = Vec::new();
    for cell in cells.iter().filter(is_face) {
        let mut rect = window_at(file, plan, cell);
        if file.regression {
            let first_channel = windows + 4 * cell.channel;
            let values = [0, 1, 2, 3].map(|offset| value_at(&cells, cell, first_channel + offset));
            rect = regress(rect, values);
        }
        found.try_reserve(1)?;
        found.push(Detection {
            label: file.windows[usize::from(cell.channel)].label.clone(),
            ..Detection::new(rounded(rect), PIXEL_MIDDLE, cell.score)
        });
    }
    Ok(found)
}

/// The value of another `channel` of a cell, among cells that are sorted by their places.
fn value_at(cells: &[Candidate], cell: &Candidate, channel: u16) -> f64 {
    let place = Candidate { channel, ..*cell }.place();
    let index = cells.binary_search_by_key(&place, Candidate::place);
    index.map_or(0.0, |index| cells[index].score.into())
}

/// The pixel of the canvas in the middle of what the cell at a column and a row sees.
fn on_canvas(file: &MmodFile, cell: [i64; 2]) -> [i64; 2] {
    let layers = file.network.layers.iter().rev();
    layers.fold(cell, |[x, y], conv| {
        [conv.columns.center(x), conv.rows.center(y)]
    })
}

/// The column and the row, not rounded, of the cell of a level whose window has its middle at a
/// place of level 0.
pub fn cell_of(file: &MmodFile, plan: &Plan, place: Point, level: usize) -> Point {
    let corner = [plan.levels[level].x, plan.levels[level].y];
    let first = on_canvas(file, [0, 0]);
    let second = on_canvas(file, [1, 1]);
    let down_one_level = |at: f64, _| (at - LEVEL_SHIFT) / level_ratio(file);
    std::array::from_fn(|axis| {
        let on_level = (0..level).fold(place[axis], down_one_level);
        let stride = second[axis] - first[axis];
        (on_level + corner[axis] as f64 - first[axis] as f64) / stride as f64
    })
}

/// The level that is nearest to the middle of what a cell sees.
pub fn level_of(file: &MmodFile, plan: &Plan, cell: &Candidate) -> usize {
    let [x, y] = on_canvas(file, [cell.x, cell.y].map(i64::from));
    let outside = |at: i64, cells: Range<usize>| {
        let before = cells.start as i64 - at;
        let after = at + 1 - cells.end as i64;
        before.max(after).max(0)
    };
    let squared_distance =
        |level: &Placement| outside(x, level.columns()).pow(2) + outside(y, level.rows()).pow(2);
    let nearest = (0..plan.levels.len()).min_by_key(|&level| squared_distance(&plan.levels[level]));
    nearest.unwrap_or(0)
}

/// A cell's window, in the pixels of level 0.
pub fn window_at(file: &MmodFile, plan: &Plan, cell: &Candidate) -> Rect<f64> {
    let level = level_of(file, plan, cell);
    let [canvas_x, canvas_y] = on_canvas(file, [cell.x, cell.y].map(i64::from));
    let x = (canvas_x - plan.levels[level].x as i64) as f64;
    let y = (canvas_y - plan.levels[level].y as i64) as f64;
    let size = file.windows[usize::from(cell.channel)].size;
    let half_width = (size.width - 1) as f64 / 2.0;
    let half_height = (size.height - 1) as f64 / 2.0;
    let up_one_level = |edge: f64, _| edge * level_ratio(file) + LEVEL_SHIFT;
    Rect::around([x, y], half_width, half_height).map(|edge| (0..level).fold(edge, up_one_level))
}

/// The pixels that one of dlib's boxes covers.
pub fn covered_pixels(rect: Rect<f64>) -> Rect<i64> {
    let middles = rect.map(|edge| edge.round() as i64);
    Rect {
        right: middles.right + 1,
        bottom: middles.bottom + 1,
        ..middles
    }
}

/// Whether the model takes two boxes for one face.
pub fn overlaps(file: &MmodFile, first: Rect<i64>, second: Rect<i64>) -> bool {
    let common = common_area(first, second);
    if common == 0.0 {
        return false;
    }
    let share_of_both = common / area(first.union(second));
    let share_of_smaller = common / area(first).min(area(second));
    share_of_both > file.overlap || share_of_smaller > file.covered
}

/// A box in the image as it was before it was upsampled so many `times`.
pub fn before_upsampling(found: Detection, times: usize) -> Detection {
    let [shift_x, shift_y] = UPSAMPLING_SHIFT;
    let halve = |rect: Rect<f64>, _| rect.map_axes(|x| x / 2.0 - shift_x, |y| y / 2.0 - shift_y);
    Detection {
        rect: rounded((0..times).fold(found.rect, halve)),
        ..found
    }
}

fn rounded(rect: Rect<f64>) -> Rect<f64> {
    rect.map(|edge| edge.round().clamp(-FURTHEST_EDGE, FURTHEST_EDGE))
}

/// Moves a box by fractions of its sides, and stretches each side by the exponential of a value.
fn regress(rect: Rect<f64>, [shift_x, shift_y, stretch_x, stretch_y]: [f64; 4]) -> Rect<f64> {
    let [x, y] = rect.centre();
    let centre = [x + shift_x * rect.width(), y + shift_y * rect.height()];
    let half_width = rect.width() * stretch_x.exp() / 2.0;
    let half_height = rect.height() * stretch_y.exp() / 2.0;
    Rect::around(centre, half_width, half_height)
}
