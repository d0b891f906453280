//! The tables in which `kernels/jpeg_codes.cuh` looks up a code with one load, and the scale and place of its value.

use super::header::{Huffman, halves};
use crate::kernels::args::Factor;

pub const CODE_ENTRIES: usize = 3072;

/// The steps of the symbol that ends a block, and of bits that are no symbol.
const END_OF_BLOCK: usize = 64;
const IRREGULAR: usize = 127;

/// One for each 16 bits that can come next, or for all that start with the same 10. Long codes are rare, and so all start
/// with several ones: only the last entries tell 16 bits apart.
fn index(bits: usize) -> usize {
    (bits >> 6).max(bits.saturating_sub(0x10000 - CODE_ENTRIES))
}

/// `size` is the bits of the number that follows the code, and `step` the values of the block that it covers.
fn entry(code_bits: usize, size: usize, step: usize) -> u16 {
    (step << 9 | size << 5 | (code_bits + size)) as u16
}

/// Fills the table of a block's first value, and that of the others. Returns `None` if their codes do not fit.
pub fn fill(
    [first, others]: [Huffman<'_>; 2],
    tables: &mut [[u16; CODE_ENTRIES]; 2],
) -> Option<()> {
    fill_one(first, &mut tables[0], |symbol| match halves(symbol) {
        (0, size @ 0..=11) => (size, 1),
        _ => (0, IRREGULAR),
    })?;
    fill_one(others, &mut tables[1], |symbol| match halves(symbol) {
        (0, 0) => (0, END_OF_BLOCK),
        (15, 0) => (0, 16),
        (zeros, size @ 1..=10) => (size, zeros + 1),
        _ => (0, IRREGULAR),
    })
}

/// `meaning` gives a symbol's size and step.
fn fill_one(
    stored: Huffman<'_>,
    table: &mut [u16],
    meaning: impl Fn(u8) -> (usize, usize),
) -> Option<()> {
    let lengths = (1..)
        .zip(stored.counts)
        .flat_map(|(length, &count)| std::iter::repeat_n(length, count.into()));
    // The least 16 bits that start with the next code.
    let mut start = 0;
    for (length, &symbol) in lengths.zip(stored.symbols) {
        let end = start + (0x10000 >> length);
        // No code may be all ones, so that the ones that pad an interval are never read as a block.
        if end >= 0x10000 || index(end - 1) == index(end) {
            return None;
        }
        let (size, step) = meaning(symbol);
        table[index(start)..index(end)].fill(entry(length, size, step));
        start = end;
    }
    table[index(start)..].fill(entry(16, 0, IRREGULAR));
    Some(())
}

/// A block's values are coded to and fro along its diagonals.
pub fn factors(scales: &[u8; 64]) -> impl Iterator<Item = Factor> {
    let diagonal = |sum: u32| {
        let cells = (sum.saturating_sub(7)..=sum.min(7)).map(move |along| (along, sum - along));
        cells.map(move |(along, other)| {
            if sum.is_multiple_of(2) {
                8 * other + along
            } else {
                8 * along + other
            }
        })
    };
    (0..15)
        .flat_map(diagonal)
        .zip(scales)
        .map(|(place, &scale)| Factor {
            scale: scale.into(),
            place,
        })
}
