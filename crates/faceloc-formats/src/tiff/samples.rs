//! From a decompressed row to the values of its samples.

use half::f16;

use super::compression::Compression;
use super::layout::Layout;
use super::tags;
use crate::Cause;
use crate::depth::Sample;
use crate::ifd::Directory;

/// What a row holds in place of its values, so that it compresses better.
#[derive(Clone, Copy, PartialEq)]
pub enum Predictor {
    None,
    /// Each sample's difference from that of the pixel before.
    Samples,
    /// The highest bytes of all samples, then the next, and so on, as differences.
    Bytes,
}

impl Predictor {
    pub fn of(
        directory: &Directory<'_>,
        sample: Sample,
        compression: Compression,
    ) -> Result<Self, Cause> {
        use Compression::{Deflate, Lzma, Lzw, PackBits, Zstandard};
        let has_whole_bytes = sample.bits().is_multiple_of(8);
        match directory.get(tags::PREDICTOR).unwrap_or(1) {
            // Programs copy the tag to files that make no use of it.
            _ if !matches!(compression, PackBits | Lzw | Deflate | Lzma | Zstandard) => {
                Ok(Self::None)
            }
            0 | 1 => Ok(Self::None),
            2 if has_whole_bytes => Ok(Self::Samples),
            3 if has_whole_bytes => Ok(Self::Bytes),
            other => Err(format!(
                "predictor {other} is not supported with samples of {} bits",
                sample.bits()
            )
            .into()),
        }
    }
}

/// Undoes the predictor, and puts the lowest byte of each sample first. `spare` is as long as `row`.
pub fn restore(layout: &Layout<'_>, row: &mut [u8], spare: &mut [u8]) {
    let bits = layout.sample.bits() as usize;
    let stride = layout.samples_per_pixel;
    if !bits.is_multiple_of(8) {
        return;
    }
    let width = bits / 8;
    if layout.predictor == Predictor::Bytes {
        add_up::<1>(row, stride);
        spare.copy_from_slice(row);
        for (byte, plane) in spare.chunks(row.len() / width).rev().enumerate() {
            row[byte..]
                .iter_mut()
                .step_by(width)
                .zip(plane)
                .for_each(|(to, &from)| *to = from);
        }
        return;
    }
    if width > 1 && !layout.directory.is_little_endian() {
        row.chunks_exact_mut(width).for_each(<[u8]>::reverse);
    }
    if layout.predictor == Predictor::Samples {
        match width {
            1 => add_up::<1>(row, stride),
            2 => add_up::<2>(row, stride),
            3 => add_up::<3>(row, stride),
            4 => add_up::<4>(row, stride),
            _ => add_up::<8>(row, stride),
        }
    }
}

fn number<const WIDTH: usize>(bytes: [u8; WIDTH]) -> u64 {
    let mut all = [0; 8];
    all[..WIDTH].copy_from_slice(&bytes);
    u64::from_le_bytes(all)
}

/// Adds to each number the one that is `stride` before it.
fn add_up<const WIDTH: usize>(row: &mut [u8], stride: usize) {
    let numbers = row.as_chunks_mut::<WIDTH>().0;
    for at in stride..numbers.len() {
        let sum = number(numbers[at]).wrapping_add(number(numbers[at - stride]));
        numbers[at].copy_from_slice(&sum.to_le_bytes()[..WIDTH]);
    }
}

/// The bits of sample `index` of a restored row.
#[inline]
pub fn bits_at(row: &[u8], index: usize, bits: u32) -> u64 {
    match bits {
        8 => row[index].into(),
        16 => number::<2>(row.as_chunks().0[index]),
        24 => number::<3>(row.as_chunks().0[index]),
        32 => number::<4>(row.as_chunks().0[index]),
        64 => number::<8>(row.as_chunks().0[index]),
        // Other depths are packed, with the highest bit first.
        _ => {
            let start = index * bits as usize;
            let end = (index + 1) * bits as usize;
            let window = row[start / 8..end.div_ceil(8)]
                .iter()
                .fold(0, |window, &byte| window << 8 | u64::from(byte));
            window >> (end.next_multiple_of(8) - end) & ((1 << bits) - 1)
        }
    }
}

#[inline]
pub fn value_at(row: &[u8], index: usize, sample: Sample) -> f64 {
    let stored = bits_at(row, index, sample.bits());
    match sample {
        Sample::Unsigned(_) => stored as f64,
        Sample::Signed(bits) => (stored.cast_signed() << (64 - bits) >> (64 - bits)) as f64,
        Sample::Float(16) => f16::from_bits(stored as u16).to_f64(),
        Sample::Float(32) => f32::from_bits(stored as u32).into(),
        Sample::Float(_) => f64::from_bits(stored),
    }
}
