//! Resizes one pyramid level into the next, a row at a time.

use std::ops::Range;

use faceloc_tensor::Size;
use faceloc_tensor::resize::{self, Sample};

use crate::buffer::{Buffer, pitch};
use crate::simd::Simd;

/// The floats from one plane of a level's row to the next.
pub fn plane(width: usize) -> usize {
    pitch(width)
}

/// One vector of outputs. A level is only a little narrower than its source, so the lanes' samples are within a few
/// pixels of being consecutive, and `taps` overlapping loads with a weight for each lane stand in for a gather.
struct Group {
    source: usize,
    weights: usize,
    taps: usize,
}

/// The tables that make a level from the one before.
pub struct Shrink {
    rows: Vec<Sample>,
    groups: Vec<Group>,
    weights: Buffer,
    source_width: usize,
    width: usize,
}

impl Shrink {
    pub fn new<S: Simd>(source: Size, size: Size) -> Self {
        let (mut groups, mut weights) = (Vec::new(), Vec::new());
        for positions in resize::columns(source.width, size.width).positions.chunks(S::LANES) {
            let samples = || positions.iter().map(|&x| Sample::at(x, source.width)).enumerate();
            // No sample is left of its own column, unless drift puts it there; the loads then start at column 0.
            let first = samples().map(|(lane, x)| x.near.saturating_sub(lane)).min().unwrap_or(0);
            let tap = |lane: usize, column: usize| column.saturating_sub(first + lane);
            let taps = samples().map(|(lane, x)| tap(lane, x.far) + 1).max().unwrap_or(0);
            let start = weights.len();
            weights.resize(start + taps * S::LANES, 0.0);
            for (lane, x) in samples() {
                weights[start + tap(lane, x.near) * S::LANES + lane] += 1.0 - x.fraction as f32;
                weights[start + tap(lane, x.far) * S::LANES + lane] += x.fraction as f32;
            }
            groups.push(Group { source: first, weights: start, taps });
        }
        let rows = resize::rows(source.height, size.height).into_iter().map(|y| Sample::at(y, source.height)).collect();
        Self { rows, groups, weights: weights.into(), source_width: source.width, width: size.width }
    }

    /// The two source rows of row `y`.
    pub fn row(&self, y: usize) -> Sample {
        self.rows[y]
    }

    /// The source columns that `columns` depend on.
    pub fn reads<S: Simd>(&self, columns: &Range<usize>) -> Range<usize> {
        let groups = self.groups[Self::groups_of::<S>(columns)].iter();
        let (start, end) = groups
            .fold((usize::MAX, 0), |(start, end), group| (start.min(group.source), end.max(group.source + group.taps)));
        start..(end + S::LANES - 1).min(self.source_width)
    }

    fn groups_of<S: Simd>(columns: &Range<usize>) -> Range<usize> {
        columns.start / S::LANES..columns.end.div_ceil(S::LANES)
    }

    /// Makes `columns` of row `y` from its two source rows, of which `reads` are valid. All rows are three planes at
    /// their level's full width, and hold finite numbers throughout, since a weight of zero may meet any of them.
    pub fn run<S: Simd>(
        &self,
        simd: S,
        y: usize,
        sources: [&[f32]; 2],
        window: &Window,
        spare: &mut Buffer,
        to: &mut [f32],
    ) {
        let (from_plane, to_plane) = (plane(self.source_width), plane(self.width));
        spare.grow(3 * from_plane);
        assert!(to.len() >= 3 * to_plane);
        let groups = Self::groups_of::<S>(&window.columns);
        let (far, near) = (self.rows[y].fraction as f32, (1.0 - self.rows[y].fraction) as f32);
        let reads = window.reads.start / S::LANES * S::LANES..window.reads.end.next_multiple_of(S::LANES);
        let (spare, weights) = (&mut spare[..], self.weights.as_ptr());
        simd.enable(
            #[inline(always)]
            || {
                for start in [0, from_plane, 2 * from_plane] {
                    let range = start + reads.start..start + reads.end;
                    let pairs = sources[0][range.clone()].iter().zip(&sources[1][range.clone()]);
                    for (blended, (a, b)) in spare[range].iter_mut().zip(pairs) {
                        *blended = near * a + far * b;
                    }
                }
                for (x, group) in (groups.start * S::LANES..).step_by(S::LANES).zip(&self.groups[groups]) {
                    let mut sums = [simd.splat(0.0); 3];
                    // SAFETY: a load starts at a column of the source and a store at one of this level, and `plane`
                    // leaves room for a vector after the last column. `new` made `taps` vectors of weights.
                    unsafe {
                        for tap in 0..group.taps {
                            let weight = simd.load(weights.add(group.weights + tap * S::LANES));
                            for (channel, sum) in sums.iter_mut().enumerate() {
                                let from = spare.as_ptr().add(channel * from_plane + group.source + tap);
                                *sum = sum.plus_product(simd.load(from), weight);
                            }
                        }
                        for (channel, sum) in sums.iter().enumerate() {
                            sum.store(to.as_mut_ptr().add(channel * to_plane + x));
                        }
                    }
                }
            },
        );
    }
}

/// The columns of a level that are wanted, and those of its source that they need.
#[derive(Clone, Default)]
pub struct Window {
    pub columns: Range<usize>,
    pub reads: Range<usize>,
}
