//! Resizes one pyramid level into the next, a row at a time.

use std::ops::Range;

use faceloc_tensor::Size;
use faceloc_tensor::resize::{self, Sample};

use crate::buffer::{LINE, pitch};
use crate::simd::Simd;

/// The floats from one plane of a level's row to the next. Two vectors can be read from any of its
/// columns.
pub fn plane(width: usize) -> usize {
    pitch(width + LINE)
}

/// The tables that make a level from the one before.
///
/// Columns are made in groups of one vector. A level is only a little narrower than its source, so
/// a group's samples are picked from two vectors of that. Only where dlib's positions jump, in a
/// very wide row, do they lie further apart.
pub struct Shrink {
    rows: Vec<Sample>,
    /// For each group, the source columns that it reads.
    groups: Vec<Range<usize>>,
    /// For each column, its samples from the start of its group's, and the weight of the far one.
    near: Vec<u32>,
    far: Vec<u32>,
    fractions: Vec<f32>,
    source_width: usize,
    width: usize,
}

impl Shrink {
    pub fn new<S: Simd>(source: Size, size: Size) -> Self {
        let positions = resize::columns(source.width, size.width).positions;
        let groups: Vec<_> = positions
            .chunks(S::LANES)
            .map(|group| resize::reads(group, source.width))
            .collect();
        let mut near = Vec::new();
        let mut far = Vec::new();
        let mut fractions = Vec::new();
        for x in 0..size.width.next_multiple_of(S::LANES) {
            let sample = Sample::at(positions[x.min(size.width - 1)], source.width);
            let first = groups[x / S::LANES].start;
            near.push((sample.near - first) as u32);
            far.push((sample.far - first) as u32);
            fractions.push(sample.fraction as f32);
        }
        let rows = resize::rows(source.height, size.height)
            .into_iter()
            .map(|y| Sample::at(y, source.height))
            .collect();
        Self {
            rows,
            groups,
            near,
            far,
            fractions,
            source_width: source.width,
            width: size.width,
        }
    }

    /// The two source rows of row `y`.
    pub fn row(&self, y: usize) -> Sample {
        self.rows[y]
    }

    /// The source columns that `columns` depend on.
    pub fn reads<S: Simd>(&self, columns: &Range<usize>) -> Range<usize> {
        let groups = self.groups[Self::groups_of::<S>(columns)].iter().cloned();
        groups
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
            .unwrap_or_default()
    }

    fn groups_of<S: Simd>(columns: &Range<usize>) -> Range<usize> {
        columns.start / S::LANES..columns.end.div_ceil(S::LANES)
    }

    /// Makes `columns` of row `y` from its two source rows. All rows are three planes at their
    /// level's full width.
    pub fn run<S: Simd>(
        &self,
        simd: S,
        y: usize,
        [upper, lower]: [&[f32]; 2],
        columns: &Range<usize>,
        to: &mut [f32],
    ) {
        let from_plane = plane(self.source_width);
        let to_plane = plane(self.width);
        assert!(upper.len().min(lower.len()) >= 3 * from_plane && to.len() >= 3 * to_plane);
        let groups = Self::groups_of::<S>(columns);
        let fraction = self.rows[y].fraction;
        let to = to.as_mut_ptr();
        let lanes = groups.start * S::LANES..groups.end * S::LANES;
        let samples = self.near[lanes.clone()]
            .chunks_exact(S::LANES)
            .zip(self.far[lanes.clone()].chunks_exact(S::LANES));
        let reads = &self.groups[groups];
        let fractions = self.fractions[lanes.clone()].chunks_exact(S::LANES);
        simd.enable(
            #[inline(always)]
            move || {
                let of_upper = simd.splat((1.0 - fraction) as f32);
                let of_lower = simd.splat(fraction as f32);
                for (group, ((reads, (near, far)), fractions)) in
                    reads.iter().zip(samples).zip(fractions).enumerate()
                {
                    let of_far = simd.read(fractions);
                    for channel in 0..3 {
                        let first = channel * from_plane + reads.start;
                        let place =
                            to.wrapping_add(channel * to_plane + lanes.start + group * S::LANES);
                        let [near, far] = if reads.end - reads.start <= 2 * S::LANES {
                            // SAFETY: `first` is a column of the source, and `plane` leaves room
                            // for two vectors there.
                            let pair = unsafe {
                                let upper = upper.as_ptr().add(first);
                                let lower = lower.as_ptr().add(first);
                                [
                                    of_upper * simd.load(upper) + of_lower * simd.load(lower),
                                    of_upper * simd.load(upper.add(S::LANES))
                                        + of_lower * simd.load(lower.add(S::LANES)),
                                ]
                            };
                            [simd.pick(pair, near), simd.pick(pair, far)]
                        } else {
                            let upper = &upper[first..];
                            let lower = &lower[first..];
                            [
                                of_upper * simd.read(&gather(upper, near))
                                    + of_lower * simd.read(&gather(lower, near)),
                                of_upper * simd.read(&gather(upper, far))
                                    + of_lower * simd.read(&gather(lower, far)),
                            ]
                        };
                        let blended = (near * (simd.splat(1.0) - of_far)).plus_product(far, of_far);
                        // SAFETY: a group starts at a column of this level, and `plane` leaves room
                        // for it.
                        unsafe { blended.store(place) };
                    }
                }
            },
        );
    }
}

#[cold]
fn gather(row: &[f32], places: &[u32]) -> [f32; LINE] {
    let mut lanes = [0.0; LINE];
    for (lane, &place) in lanes.iter_mut().zip(places) {
        *lane = row[place as usize];
    }
    lanes
}
