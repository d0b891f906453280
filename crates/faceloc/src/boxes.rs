//! From candidate cells to faces.

use std::sync::Arc;

use faceloc_tensor::{Candidate, Plan, Rect, Size};

use crate::dat::Mmod;
use crate::suppress::suppress;

/// A face's box in pixels, clipped to the image as face_recognition clips it.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Face {
    /// The top edge.
    pub top: u32,
    /// The right edge, at most the image's width.
    pub right: u32,
    /// The bottom edge, at most the image's height.
    pub bottom: u32,
    /// The left edge.
    pub left: u32,
    /// The network's confidence. A clear face scores about 1.
    pub score: f32,
    /// What was found, if the model was trained with labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
}

/// A box that is not yet clipped: left, top, right and bottom, all inclusive.
#[derive(Clone, Debug)]
pub struct Detection {
    pub edges: [i64; 4],
    pub score: f32,
    pub label: Option<Arc<str>>,
}

impl Detection {
    pub fn map(self, to: impl Fn([f64; 4]) -> [f64; 4]) -> Self {
        Self { edges: round(to(self.edges.map(|edge| edge as f64))), ..self }
    }

    pub fn clip(self, image: Size) -> Face {
        let [left, top, right, bottom] = self.edges;
        let [left, right] = [left, right].map(|x| x.clamp(0, image.width as i64) as u32);
        let [top, bottom] = [top, bottom].map(|y| y.clamp(0, image.height as i64) as u32);
        Face { top, right, bottom, left, score: self.score, label: self.label.as_deref().map(Into::into) }
    }
}

/// Box regression can stretch a box without limit; this keeps the sums of edges exact.
fn round(edges: [f64; 4]) -> [i64; 4] {
    edges.map(|edge| edge.round().clamp(-1e9, 1e9) as i64)
}

/// The threshold that a backend is given. Box regression needs the other channels of a cell, so it takes them all.
pub fn backend_threshold(model: &Mmod, threshold: f32) -> f32 {
    if model.regression { f32::NEG_INFINITY } else { threshold }
}

/// The best boxes that do not overlap, best first, in the pixels of the image before upsampling.
pub fn detections(model: &Mmod, plan: &Plan, mut cells: Vec<Candidate>, threshold: f32) -> Vec<Detection> {
    let place = |cell: &Candidate| (cell.channel, cell.y, cell.x);
    cells.sort_unstable_by_key(place);
    let windows = model.windows.len() as u16;
    let above = cells.iter().filter(|cell| cell.channel < windows && cell.score > threshold);
    let found = above.map(|cell| {
        let mut edges = window_at(model, plan, cell);
        if model.regression {
            let value = |n: u16| cells.binary_search_by_key(&(windows + 4 * cell.channel + n, cell.y, cell.x), place);
            edges = regress(edges, [0, 1, 2, 3].map(|n| value(n).map_or(0.0, |at| cells[at].score.into())));
        }
        Detection { edges: round(edges), score: cell.score, label: model.windows[cell.channel as usize].label.clone() }
    });
    let halve = |[left, top, right, bottom]: [f64; 4], _| {
        [left / 2.0 - 1.25, top / 2.0 - 0.75, right / 2.0 - 1.25, bottom / 2.0 - 0.75]
    };
    suppress(model, found.collect())
        .into_iter()
        .map(|kept| kept.map(|edges| (0..plan.upsample()).fold(edges, halve)))
        .collect()
}

/// A cell's window, in the pixels of level 0.
fn window_at(model: &Mmod, plan: &Plan, cell: &Candidate) -> [f64; 4] {
    let layers = model.network.layers.iter().rev();
    let (x, y) = layers
        .fold((i64::from(cell.x), i64::from(cell.y)), |(x, y), conv| (conv.columns.center(x), conv.rows.center(y)));
    let outside =
        |at: i64, cells: std::ops::Range<usize>| (cells.start as i64 - at).max(at + 1 - cells.end as i64).max(0);
    let distance = |rect: &Rect| outside(x, rect.columns()).pow(2) + outside(y, rect.rows()).pow(2);
    let level = (0..plan.levels.len()).min_by_key(|&level| distance(&plan.levels[level])).unwrap_or(0);

    let (x, y) = ((x - plan.levels[level].x as i64) as f64, (y - plan.levels[level].y as i64) as f64);
    let size = model.windows[cell.channel as usize].size;
    let (half_width, half_height) = ((size.width - 1) as f64 / 2.0, (size.height - 1) as f64 / 2.0);
    let ratio = model.pyramid.steps as f64 / (model.pyramid.steps as f64 - 1.0);
    [x - half_width, y - half_height, x + half_width, y + half_height]
        .map(|edge| (0..level).fold(edge, |v, _| v * ratio + 0.3))
}

/// Moves a box by fractions of its sides, and stretches it by the exponentials of the last two values.
fn regress([left, top, right, bottom]: [f64; 4], [dx, dy, dw, dh]: [f64; 4]) -> [f64; 4] {
    let axis = |low: f64, high: f64, shift: f64, stretch: f64| {
        let (center, half) = ((low + high) / 2.0 + shift * (high - low), (high - low) * stretch.exp() / 2.0);
        (center - half, center + half)
    };
    let ((left, right), (top, bottom)) = (axis(left, right, dx, dw), axis(top, bottom, dy, dh));
    [left, top, right, bottom]
}
