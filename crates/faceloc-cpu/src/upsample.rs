//! Doubles an 8-bit image, to the same bytes as dlib.

use faceloc_tensor::resize::{self, Sample};
use faceloc_tensor::{Job, Pixels, Size};
use rayon::prelude::*;

use crate::memory::{self, Shortage};
use crate::simd::Simd;

/// Rows that one task makes.
const BAND_ROWS: usize = 64;

/// Packed red, green and blue.
pub struct Packed {
    pub(crate) bytes: Vec<u8>,
    size: Size,
}

impl Packed {
    pub(crate) fn black(size: Size) -> Result<Self, Shortage> {
        Ok(Self {
            bytes: memory::zeroed(3 * size.area())?,
            size,
        })
    }

    /// The image.
    pub fn pixels(&self) -> Pixels<'_> {
        Pixels::rgb(&self.bytes, self.size).expect("the bytes were made for this size")
    }
}

/// A job's level 0, unless that is its own image. It is made on the current pool if `parallel`.
pub fn upsampled<S: Simd>(
    simd: S,
    job: Job<'_>,
    parallel: bool,
) -> Result<Option<Packed>, Shortage> {
    let mut latest: Option<Packed> = None;
    for &size in &job.plan.sizes[1..] {
        latest = Some(double(
            simd,
            latest.as_ref().map_or(job.pixels, Packed::pixels),
            size,
            parallel,
        )?);
    }
    Ok(latest)
}

fn double<S: Simd>(
    simd: S,
    source: Pixels<'_>,
    size: Size,
    parallel: bool,
) -> Result<Packed, Shortage> {
    let mut image = Packed::black(size)?;
    let rows = resize::rows(source.size().height, size.height);
    let resize::Columns {
        positions,
        first_precise,
    } = resize::columns(source.size().width, size.width);
    let columns: Vec<Sample> = positions
        .iter()
        .map(|&x| Sample::at(x, source.size().width))
        .collect();
    let fractions: Vec<f32> = columns
        .iter()
        .flat_map(|x| [x.fraction as f32; 3])
        .collect();
    let len = 3 * size.width;

    let band = |(band, out): (usize, &mut [u8])| {
        let mut spread = [Spread::new(len), Spread::new(len)];
        for (&y, out) in rows[band * BAND_ROWS..].iter().zip(out.chunks_mut(len)) {
            let y = Sample::at(y, source.size().height);
            spread[y.near % 2].hold(source, y.near, &columns);
            spread[y.far % 2].hold(source, y.far, &columns);
            let top = &spread[y.near % 2];
            let low = &spread[y.far % 2];
            let a = &top.near[..len];
            let b = &top.far[..len];
            let c = &low.near[..len];
            let d = &low.far[..len];
            let fractions = &fractions[..len];
            let out = &mut out[..len];
            simd.enable(
                #[inline(always)]
                || {
                    for at in 0..len {
                        let corners = [a[at].into(), b[at].into(), c[at].into(), d[at].into()];
                        let value = resize::blend(corners, fractions[at], y.fraction);
                        // SAFETY: the weights are finite and sum to 1, so the value fits. A checked cast would keep
                        // the loop from being vectorised.
                        out[at] = unsafe { value.to_int_unchecked::<i32>() } as u8;
                    }
                },
            );
            for at in 3 * first_precise..len {
                let corners = [a[at], b[at], c[at], d[at]].map(f32::from);
                out[at] =
                    resize::blend_precisely(corners, columns[at / 3].fraction, y.fraction) as u8;
            }
        }
    };
    if parallel {
        image
            .bytes
            .par_chunks_mut(BAND_ROWS * len)
            .enumerate()
            .for_each(band);
    } else {
        image
            .bytes
            .chunks_mut(BAND_ROWS * len)
            .enumerate()
            .for_each(band);
    }
    Ok(image)
}

/// A source row's left and right samples for each output column. Four output rows use each.
struct Spread {
    y: Option<usize>,
    near: Vec<u8>,
    far: Vec<u8>,
    rgb: Vec<u8>,
}

impl Spread {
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
