//! A page's transparency, which is one of the samples that follow a pixel's colour.

use faceloc_tensor::Size;
use image::GrayImage;

use super::{samples, tags};
use crate::depth::Sample;
use crate::ifd::Directory;
use crate::{Cause, memory, pixels};

/// The kinds of extra sample that are alpha.
const ASSOCIATED: usize = 1;
const UNASSOCIATED: usize = 2;

/// What cameras and maps store for opaque in 16 bits, when their values have 8, 10, 12 or 14.
const SHALLOW_OPAQUE: [u16; 4] = [255, 1023, 4095, 16383];

/// What [`AlphaPlane`] takes for each pixel.
pub const BYTES_PER_PIXEL: usize = 2;

#[derive(Clone, Copy)]
pub struct AlphaSample {
    /// Its place among a pixel's samples, or the number of its plane.
    pub index: usize,
    /// Whether the colours are stored multiplied by it.
    pub is_associated: bool,
}

impl AlphaSample {
    /// Of the `samples` of a pixel, the first `channels` are its colour.
    pub fn of(directory: &Directory<'_>, channels: usize, samples: usize) -> Option<Self> {
        let kinds = directory.values(tags::EXTRA_SAMPLES).unwrap_or_default();
        // Old writers do not say what their one extra sample is, and readers take it for alpha.
        if kinds.len() == 0 && samples == channels + 1 {
            return Some(Self {
                index: channels,
                is_associated: false,
            });
        }
        // The list is of a pixel's last samples.
        let first = samples.saturating_sub(kinds.len()).max(channels);
        let (index, kind) = (first..samples)
            .zip(kinds.iter())
            .find(|(_, kind)| matches!(*kind, ASSOCIATED | UNASSOCIATED))?;
        Some(Self {
            index,
            is_associated: kind == ASSOCIATED,
        })
    }
}

/// The opacities of a page while it is read. What is never reached stays transparent.
pub struct AlphaPlane {
    values: Vec<u16>,
    size: Size,
    sample: Sample,
}

impl AlphaPlane {
    pub fn new(size: Size, sample: Sample) -> Result<Self, Cause> {
        Ok(Self {
            values: memory::zeroed(size.area())?,
            size,
            sample,
        })
    }

    /// What a sample has where it is opaque, going by its type.
    fn opaque(&self) -> f64 {
        match self.sample {
            Sample::Unsigned(bits) => 2f64.powi(bits as i32) - 1.0,
            Sample::Signed(bits) => 2f64.powi(bits as i32 - 1) - 1.0,
            Sample::Float(_) => 1.0,
        }
    }

    /// Whole numbers that fit are kept as they are, and all others are scaled to 16 bits.
    fn gain(&self) -> f64 {
        let fits = !matches!(self.sample, Sample::Float(_)) && self.sample.bits() <= 16;
        if fits {
            1.0
        } else {
            f64::from(u16::MAX) / self.opaque()
        }
    }

    /// Takes the samples at these `indexes` of a restored row, for the pixels from `left` on in row `y`.
    pub fn put(&mut self, left: usize, y: usize, row: &[u8], indexes: impl Iterator<Item = usize>) {
        let gain = self.gain();
        for (value, index) in self.values[y * self.size.width + left..]
            .iter_mut()
            .zip(indexes)
        {
            *value = (samples::value_at(row, index, self.sample) * gain).round() as u16;
        }
    }

    pub fn clear(&mut self, left: usize, top: usize, size: Size) {
        for row in self
            .values
            .chunks_mut(self.size.width)
            .skip(top)
            .take(size.height)
        {
            row[left..][..size.width].fill(0);
        }
    }

    pub fn finish(self) -> Result<GrayImage, Cause> {
        let most = self.values.iter().copied().max().unwrap_or(0);
        let is_shallow =
            self.sample.bits() == 16 && self.gain() == 1.0 && SHALLOW_OPAQUE.contains(&most);
        let opaque = if is_shallow {
            most.into()
        } else {
            self.opaque() * self.gain()
        };
        let mut alpha: GrayImage = pixels::black(self.size)?;
        for (byte, &value) in alpha.iter_mut().zip(&self.values) {
            *byte = (f64::from(value) * 255.0 / opaque).round() as u8;
        }
        Ok(alpha)
    }
}
