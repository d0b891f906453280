//! A page's transparency, which is one of the samples that follow a pixel's colour.

use faceloc_tensor::Size;
use image::GrayImage;

use super::{samples, tags};
use crate::decode::depth::Sample;
use crate::error::Cause;
use crate::ifd::Directory;
use crate::{memory, pixels};

/// The two kinds of extra sample that are alpha.
const ASSOCIATED: usize = 1;
const UNASSOCIATED: usize = 2;

/// What cameras and maps store for opaque in 16 bits, when their values have 8, 10, 12 or 14.
const SHALLOW_OPAQUE: [u16; 4] = [255, 1023, 4095, 16383];

/// What an [`AlphaPlane`] takes for each pixel.
pub const BYTES_PER_PIXEL: usize = size_of::<u16>();

/// Which of a pixel's samples is its alpha.
#[derive(Clone, Copy)]
pub struct AlphaSample {
    /// The place among a pixel's samples, or the number of the plane.
    pub index: usize,
    /// Whether the colours are stored multiplied by the alpha.
    pub is_associated: bool,
}

impl AlphaSample {
    /// Finds the alpha among a pixel's `samples`, of which the first `channels` are its colour.
    pub fn of(directory: &Directory<'_>, channels: usize, samples: usize) -> Option<Self> {
        let kinds = directory.values(tags::EXTRA_SAMPLES).unwrap_or_default();
        // Old writers do not say what their one extra sample is, and readers take it for alpha.
        if kinds.is_empty() && samples == channels + 1 {
            return Some(Self {
                index: channels,
                is_associated: false,
            });
        }
        // The list describes a pixel's last samples.
        let first_extra = samples.saturating_sub(kinds.len()).max(channels);
        let mut extras = (first_extra..samples).zip(kinds.iter());
        let (index, kind) = extras.find(|&(_, kind)| matches!(kind, ASSOCIATED | UNASSOCIATED))?;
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
    /// What a sample is multiplied by. Whole numbers that fit are kept as they are, and all others
    /// are scaled to 16 bits.
    gain: f64,
}

impl AlphaPlane {
    pub fn new(size: Size, sample: Sample) -> Result<Self, Cause> {
        let gain = match sample {
            Sample::Unsigned(..=16) | Sample::Signed(..=16) => 1.0,
            _ => f64::from(u16::MAX) / sample.nominal_white(),
        };
        Ok(Self {
            values: memory::zeroed(size.area())?,
            size,
            sample,
            gain,
        })
    }

    /// Takes the samples at these `indexes` of a restored row, as row `y` from `left` on.
    pub fn put(&mut self, left: usize, y: usize, row: &[u8], indexes: impl Iterator<Item = usize>) {
        let targets = &mut self.values[y * self.size.width + left..];
        for (value, index) in targets.iter_mut().zip(indexes) {
            *value = (samples::value_at(row, index, self.sample) * self.gain).round() as u16;
        }
    }

    /// Makes an area transparent again.
    pub fn clear(&mut self, left: usize, top: usize, size: Size) {
        let rows = self.values.chunks_mut(self.size.width);
        for row in rows.skip(top).take(size.height) {
            row[left..][..size.width].fill(0);
        }
    }

    /// Scales the opacities to bytes.
    pub fn finish(self) -> Result<GrayImage, Cause> {
        let most = self.values.iter().copied().max().unwrap_or(0);
        let has_16_bit_integers = matches!(self.sample, Sample::Unsigned(16) | Sample::Signed(16));
        let opaque = if has_16_bit_integers && SHALLOW_OPAQUE.contains(&most) {
            most.into()
        } else {
            self.sample.nominal_white() * self.gain
        };
        let mut alpha: GrayImage = pixels::black(self.size)?;
        for (byte, &value) in alpha.iter_mut().zip(&self.values) {
            *byte = (f64::from(value) * 255.0 / opaque).round() as u8;
        }
        Ok(alpha)
    }
}
