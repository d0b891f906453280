//! Makes the tables in which `kernels/images/jpeg_codes.cuh` looks up a code with one load, and
//! those with the scale and the place of each value.

use super::header::{Huffman, halves};
use crate::kernels::args::Factor;
use crate::kernels::constants::{CODE_ENTRIES, END_OF_BLOCK};

/// Bits that are no symbol get this step, which is past the end of any block.
const IRREGULAR: usize = 127;

/// The longest code has 16 bits, so the bits that come next are one of this many patterns.
const PATTERNS: usize = 1 << 16;

/// The entry for the 16 bits that come next. Most entries stand for all patterns that start with
/// the same 10 bits. Long codes are rare, and so all start with several ones. Therefore only the
/// last entries have to tell all 16 bits apart.
fn index(bits: usize) -> usize {
    (bits >> 6).max(bits.saturating_sub(PATTERNS - CODE_ENTRIES))
}

/// Packs an entry. `size` is the bits of the number that follows the code, and `step` is how many
/// of the block's values the symbol covers.
fn entry(code_bits: usize, size: usize, step: usize) -> u16 {
    ((step << 9) | (size << 5) | (code_bits + size)) as u16
}

/// Fills the table of a block's first value, and that of the others. Returns `None` if their codes
/// do not fit.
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
    // This is the least pattern that starts with the next code.
    let mut start = 0;
    for (length, &symbol) in lengths.zip(stored.symbols) {
        let end = start + (PATTERNS >> length);
        // No code may be all ones, or the ones that pad an interval could be read as a block.
        if end >= PATTERNS || index(end - 1) == index(end) {
            return None;
        }
        let (size, step) = meaning(symbol);
        table[index(start)..index(end)].fill(entry(length, size, step));
        start = end;
    }
    table[index(start)..].fill(entry(16, 0, IRREGULAR));
    Some(())
}

/// The factor of each value in the order of the codes, which go to and fro along a block's
/// diagonals.
pub fn factors(scales: &[u8; 64]) -> impl Iterator<Item = Factor> {
    let places = (0..15).flat_map(diagonal);
    places.zip(scales).map(|(place, &scale)| Factor {
        scale: scale.into(),
        place,
    })
}

/// The places in a block whose row and column add up to `sum`, in the order of the codes.
fn diagonal(sum: u32) -> impl Iterator<Item = u32> {
    (sum.saturating_sub(7)..=sum.min(7)).map(move |along| {
        let row = if sum.is_multiple_of(2) {
            sum - along
        } else {
            along
        };
        8 * row + (sum - row)
    })
}
