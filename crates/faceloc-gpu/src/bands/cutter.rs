//! Cuts a first map that is too large for the memory at hand into bands. The bands overlap by all
//! that a cell sees, so their scores are those of the whole map, to the bit.
//!
//! Bands are measured in *courses*. A course is the fewest rows of the first map that are a whole
//! number of rows in every map.

use std::ops::Range;

use faceloc_tensor::{Layout, Map, Size};

use crate::layers::{FlatGraph, Readout, Resize};

/// No image has this many rows, so a graph with a taller course is not cut.
const TALLEST_COURSE: usize = 1 << 20;

/// Some or all rows of a first map, which the layers take for a whole one.
#[derive(Clone)]
pub struct Band {
    /// The rows that go through the layers.
    pub rows: Range<usize>,
    /// The rows whose cells are reported. The band's own edges spoil the others.
    pub wanted: Range<usize>,
    /// Whether it reaches the bottom of the first map.
    is_last: bool,
}

/// The rows of one of a band's maps whose cells are reported.
pub struct WantedRows {
    /// The rows, counted from the top of the band.
    pub rows: Range<usize>,
    /// The number that the first of them has in the whole map.
    pub first_row: usize,
}

impl Band {
    /// All of a first map that has this height.
    pub fn whole(height: usize) -> Self {
        Self {
            rows: 0..height,
            wanted: 0..height,
            is_last: true,
        }
    }

    /// What is reported of a `map` that has this `height` in the band. Without a `cutter`, the band
    /// is a whole first map.
    pub fn wanted_rows(&self, cutter: Option<&Cutter>, map: Map, height: usize) -> WantedRows {
        let rows_above = |row: usize| cutter.map_or(0, |cutter| cutter.rows_above(map, row));
        let skipped = rows_above(self.rows.start);
        let first_row = rows_above(self.wanted.start);
        let mut rows = (first_row - skipped).min(height)..height;
        if !self.is_last {
            rows.end = height.min(rows_above(self.wanted.end) - skipped);
        }
        WantedRows { rows, first_row }
    }
}

/// How the first maps of one graph are cut.
pub struct Cutter {
    /// The rows that each map has in one course.
    course_rows: Vec<usize>,
    /// The courses that a band needs above its wanted ones.
    above: usize,
    /// The courses that it needs below them.
    below: usize,
}

impl Cutter {
    /// Returns `None` for a graph that cannot run in bands. That is one over chips, or one that
    /// adds maps of different strides, whose rows would meet other rows in each band.
    pub fn new(graph: &FlatGraph<'_>) -> Option<Self> {
        let multiple = match graph.input.layout {
            Layout::Pyramid => 1,
            Layout::Padded { multiple } => multiple,
            Layout::Chip { .. } => return None,
        };
        let course_rows = course_rows(graph, multiple)?;
        let needed = needed_rows(graph, &course_rows);
        let mut above = 0;
        for (rows, &in_course) in needed.iter().zip(&course_rows) {
            above = above.max(rows.start.min(0).unsigned_abs().div_ceil(in_course));
        }
        let has_all_needed = |&below: &usize| {
            let sizes = graph
                .geometry
                .sizes(Size::new(multiple, (above + 1 + below) * course_rows[0]));
            let has_rows = |map: usize| {
                let end = needed[map].end + (above * course_rows[map]) as isize;
                needed[map].is_empty() || end <= sizes[map].height as isize
            };
            (0..sizes.len()).all(has_rows)
        };
        let below = (0..TALLEST_COURSE / course_rows[0]).find(has_all_needed)?;
        Some(Self {
            course_rows,
            above,
            below,
        })
    }

    /// Cuts a map into the fewest bands of about one height. `fits` tells whether there is memory
    /// for a band of some size. Returns `None` if even the thinnest band is too large.
    pub fn cut(&self, first_map: Size, fits: impl Fn(Size) -> bool) -> Option<Vec<Band>> {
        let Size { width, height } = first_map;
        let course = self.course_rows[0];
        let courses = height.div_ceil(course);
        let counts: Vec<usize> = (1..=courses).collect();
        let most_wanted = counts.partition_point(|wanted| {
            fits(Size::new(
                width,
                (self.above + wanted + self.below) * course,
            ))
        });
        if most_wanted == 0 {
            return None;
        }
        let wanted = courses.div_ceil(courses.div_ceil(most_wanted));
        let mut bands = Vec::new();
        for first in (0..courses).step_by(wanted) {
            let end = height.min((first + wanted + self.below) * course);
            let is_last = end == height;
            bands.push(Band {
                rows: first.saturating_sub(self.above) * course..end,
                wanted: first * course..if is_last {
                    height
                } else {
                    (first + wanted) * course
                },
                is_last,
            });
            if is_last {
                break;
            }
        }
        Some(bands)
    }

    /// The number of a map's rows that lie above this row of the first map, where a course starts.
    fn rows_above(&self, map: Map, first_map_row: usize) -> usize {
        first_map_row / self.course_rows[0] * self.course_rows[map.0]
    }
}

/// The rows that each map has in a course, which is a multiple of `multiple` in the first map.
fn course_rows(graph: &FlatGraph<'_>, multiple: usize) -> Option<Vec<usize>> {
    let mut rows = vec![multiple];
    for (resize, inputs) in graph.geometry.layers() {
        let input = rows[inputs[0].0];
        let output = match resize {
            Resize::Window { rows: axis, .. } => {
                let factor = (1..=axis.stride)
                    .find(|factor| (input * factor).is_multiple_of(axis.stride))?;
                for earlier in &mut rows {
                    *earlier *= factor;
                }
                input * factor / axis.stride
            }
            Resize::Doubling => 2 * input,
            Resize::Overlay if inputs.iter().all(|other| rows[other.0] == input) => input,
            Resize::Overlay => return None,
        };
        rows.push(output);
        if rows.iter().any(|&rows| rows > TALLEST_COURSE) {
            return None;
        }
    }
    Some(rows)
}

/// The rows of each map that the results in the first course depend on. They may be negative, and
/// are empty for a map that no result depends on.
fn needed_rows(graph: &FlatGraph<'_>, course_rows: &[usize]) -> Vec<Range<isize>> {
    let mut needed = vec![0..0; course_rows.len()];
    for map in graph.readouts.iter().flat_map(Readout::maps) {
        needed[map.0] = 0..course_rows[map.0] as isize;
    }
    for (index, (resize, inputs)) in graph.geometry.layers().iter().enumerate().rev() {
        let outputs = needed[index + 1].clone();
        if outputs.is_empty() {
            continue;
        }
        let reads = match resize {
            Resize::Window { rows, .. } => rows.reads(outputs),
            Resize::Doubling => outputs.start.div_euclid(2)..(outputs.end + 1).div_euclid(2),
            Resize::Overlay => outputs,
        };
        for input in inputs {
            let so_far = &needed[input.0];
            needed[input.0] = so_far.start.min(reads.start)..so_far.end.max(reads.end);
        }
    }
    needed
}
