//! From a decompressed row to the values of its samples.

use half::f16;

use super::compression::Compression;
use super::tags;
use crate::decode::depth::Sample;
use crate::error::Cause;
use crate::ifd::Directory;

/// What a row holds in place of its values, so that it compresses better.
#[derive(Clone, Copy, PartialEq)]
pub enum Predictor {
    None,
    /// Each sample's difference from that of the pixel before.
    Samples,
    /// The highest bytes of all samples, then the next highest, and so on, all as differences.
    Bytes,
}

impl Predictor {
    pub fn of(
        directory: &Directory<'_>,
        sample: Sample,
        compression: Compression,
    ) -> Result<Self, Cause> {
        // Programs copy the tag to files that make no use of it.
        if !compression.takes_predictor() {
            return Ok(Self::None);
        }
        let bits = sample.bits();
        let has_whole_bytes = bits.is_multiple_of(8);
        match directory.get(tags::PREDICTOR) {
            None | Some(0 | 1) => Ok(Self::None),
            Some(2) if has_whole_bytes => Ok(Self::Samples),
            Some(3) if has_whole_bytes => Ok(Self::Bytes),
            Some(other) => {
                let cause =
                    format!("predictor {other} is not supported with samples of {bits} bits");
                Err(cause.into())
            }
        }
    }
}

/// How the samples of a row are stored, once it is decompressed.
#[derive(Clone, Copy)]
pub struct RowCoding {
    pub sample: Sample,
    pub samples_per_pixel: usize,
    pub predictor: Predictor,
    pub is_little_endian: bool,
}

impl RowCoding {
    /// Undoes the predictor, and puts the lowest byte of each sample first. `spare` is as long as
    /// `row`.
    pub fn restore(self, row: &mut [u8], spare: &mut [u8]) {
        let bits = self.sample.bits() as usize;
        if !bits.is_multiple_of(8) {
            return;
        }
        let width = bits / 8;
        let stride = self.samples_per_pixel;
        if self.predictor == Predictor::Bytes {
            add_up::<1>(row, stride);
            spare.copy_from_slice(row);
            interleave(spare, width, row);
            return;
        }
        if width > 1 && !self.is_little_endian {
            for sample in row.chunks_exact_mut(width) {
                sample.reverse();
            }
        }
        if self.predictor == Predictor::Samples {
            match width {
                1 => add_up::<1>(row, stride),
                2 => add_up::<2>(row, stride),
                3 => add_up::<3>(row, stride),
                4 => add_up::<4>(row, stride),
                _ => add_up::<8>(row, stride),
            }
        }
    }
}

/// Makes samples of `width` bytes from planes that hold one byte of each, the highest plane first.
fn interleave(planes: &[u8], width: usize, row: &mut [u8]) {
    for (byte, plane) in planes.chunks(row.len() / width).rev().enumerate() {
        for (to, &from) in row[byte..].iter_mut().step_by(width).zip(plane) {
            *to = from;
        }
    }
}

fn number<const WIDTH: usize>(bytes: [u8; WIDTH]) -> u64 {
    let mut all = [0; 8];
    all[..WIDTH].copy_from_slice(&bytes);
    u64::from_le_bytes(all)
}

/// Adds to each number the one that is `stride` numbers before it.
fn add_up<const WIDTH: usize>(row: &mut [u8], stride: usize) {
    let (numbers, _) = row.as_chunks_mut::<WIDTH>();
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
        // Samples of other depths are packed, with the highest bit first.
        _ => {
            let start = index * bits as usize;
            let end = start + bits as usize;
            let bytes = &row[start / 8..end.div_ceil(8)];
            let window = bytes
                .iter()
                .fold(0, |window, &byte| (window << 8) | u64::from(byte));
            let bits_after = end.next_multiple_of(8) - end;
            (window >> bits_after) & ((1 << bits) - 1)
        }
    }
}

/// The value of sample `index` of a restored row.
#[inline]
pub fn value_at(row: &[u8], index: usize, sample: Sample) -> f64 {
    let stored = bits_at(row, index, sample.bits());
    match sample {
        Sample::Unsigned(_) => stored as f64,
        Sample::Signed(bits) => {
            // Shifting up and down again spreads the sign.
            let unused = u64::BITS - bits;
            ((stored.cast_signed() << unused) >> unused) as f64
        }
        Sample::Float(16) => f16::from_bits(stored as u16).to_f64(),
        Sample::Float(32) => f32::from_bits(stored as u32).into(),
        Sample::Float(_) => f64::from_bits(stored),
    }
}
