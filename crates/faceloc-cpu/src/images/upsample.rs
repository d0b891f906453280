//! Doubles an 8-bit image, to the same bytes as dlib.

use faceloc_tensor::resize::{self, Sample};
use faceloc_tensor::{Job, Pixels, Size};

use super::rgb_buffer::RgbBuffer;
use crate::memory::Shortage;
use crate::simd::Simd;
use crate::team::Team;

/// The rows that one task makes.
const BAND_ROWS: usize = 64;

/// A job's level 0, unless that is its own image.
pub fn upsampled<S: Simd>(
    simd: S,
    job: Job<'_>,
    team: &mut Team<'_>,
) -> Result<Option<RgbBuffer>, Shortage> {
    let mut latest: Option<RgbBuffer> = None;
    for &size in &job.plan.sizes[1..] {
        latest = Some(double(
            simd,
            latest.as_ref().map_or(job.pixels, RgbBuffer::pixels),
            size,
            team,
        )?);
    }
    Ok(latest)
}

fn double<S: Simd>(
    simd: S,
    source: Pixels<'_>,
    size: Size,
    team: &mut Team<'_>,
) -> Result<RgbBuffer, Shortage> {
    let mut image = RgbBuffer::black(size).ok_or(Shortage)?;
    let row_positions = resize::rows(source.size().height, size.height);
    let columns = ColumnSamples::new(source.size().width, size.width);
    let row_len = 3 * size.width;
    image.fill_in_bands(BAND_ROWS, team, |first_row, band| {
        // One holds the latest even row of the source, and the other the latest odd one.
        let mut sampled = [SampledRow::new(row_len), SampledRow::new(row_len)];
        for (&position, row) in row_positions[first_row..]
            .iter()
            .zip(band.chunks_mut(row_len))
        {
            let y = Sample::at(position, source.size().height);
            sampled[y.near % 2].hold(source, y.near, &columns.samples);
            sampled[y.far % 2].hold(source, y.far, &columns.samples);
            columns.blend(
                simd,
                [&sampled[y.near % 2], &sampled[y.far % 2]],
                y.fraction,
                row,
            );
        }
    });
    Ok(image)
}

/// Where each column of the result samples its source.
struct ColumnSamples {
    samples: Vec<Sample>,
    /// The weight of the right sample, for each byte of a row.
    fractions: Vec<f32>,
    /// dlib blends the columns from this one on in `f64`.
    first_precise: usize,
}

impl ColumnSamples {
    fn new(source_width: usize, width: usize) -> Self {
        let columns = resize::columns(source_width, width);
        let samples: Vec<Sample> = columns
            .positions
            .iter()
            .map(|&x| Sample::at(x, source_width))
            .collect();
        Self {
            fractions: samples
                .iter()
                .flat_map(|x| [x.fraction as f32; 3])
                .collect(),
            samples,
            first_precise: columns.first_precise,
        }
    }

    /// Makes a row of the result that lies `fraction` of the way from `upper` to `lower`.
    fn blend<S: Simd>(
        &self,
        simd: S,
        [upper, lower]: [&SampledRow; 2],
        fraction: f64,
        row: &mut [u8],
    ) {
        // With slices of one length, the compiler checks no index in the loop.
        let len = row.len();
        let upper_left = &upper.near[..len];
        let upper_right = &upper.far[..len];
        let lower_left = &lower.near[..len];
        let lower_right = &lower.far[..len];
        let fractions = &self.fractions[..len];
        simd.enable(
            #[inline(always)]
            || {
                for at in 0..len {
                    let corners = [
                        upper_left[at].into(),
                        upper_right[at].into(),
                        lower_left[at].into(),
                        lower_right[at].into(),
                    ];
                    let value = resize::blend(corners, fractions[at], fraction);
                    // SAFETY: the weights are finite and sum to 1, so the value fits. A checked
                    // cast would keep the loop from being vectorised.
                    row[at] = unsafe { value.to_int_unchecked::<i32>() } as u8;
                }
            },
        );
        for at in 3 * self.first_precise..len {
            let corners = [
                upper_left[at],
                upper_right[at],
                lower_left[at],
                lower_right[at],
            ]
            .map(f32::from);
            row[at] =
                resize::blend_precisely(corners, self.samples[at / 3].fraction, fraction) as u8;
        }
    }
}

/// A source row's left and right samples for each output column. Four output rows use each.
struct SampledRow {
    y: Option<usize>,
    near: Vec<u8>,
    far: Vec<u8>,
    rgb: Vec<u8>,
}

impl SampledRow {
    fn new(len: usize) -> Self {
        Self {
            y: None,
            near: vec![0; len + 1],
            far: vec![0; len + 1],
            rgb: Vec::new(),
        }
    }

    fn hold(&mut self, source: Pixels<'_>, y: usize, columns: &[Sample]) {
        if self.y.replace(y) == Some(y) {
            return;
        }
        // Four bytes move faster than three, so each row has one to spare.
        let len = 3 * source.size().width;
        self.rgb.resize(len + 1, 0);
        source.copy_rgb_row(y, &mut self.rgb[..len]);
        let row = &self.rgb[..];
        let near = &mut self.near[..];
        let far = &mut self.far[..];
        for (at, x) in (0..).step_by(3).zip(columns) {
            near[at..at + 4].copy_from_slice(&row[3 * x.near..][..4]);
            far[at..at + 4].copy_from_slice(&row[3 * x.far..][..4]);
        }
    }
}
