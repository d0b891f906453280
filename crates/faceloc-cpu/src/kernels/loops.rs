//! Ways to cut a kernel's loop into tiles whose size the compiler knows.

use std::ops::Range;

/// Cuts `0..count` into the fewest parts of at most `most`, as even as can be: a short last part
/// would run slowly.
#[inline(always)]
pub fn even_parts(count: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    let parts = count.div_ceil(most);
    let size = count / parts.max(1);
    let longer = count % parts.max(1);
    (0..parts)
        .map(move |part| part * size + part.min(longer)..(part + 1) * size + (part + 1).min(longer))
}

/// Where tiles of `tile` cells start so as to cover `count`, which is at least one tile. The last
/// one steps back and repeats some cells, which needs no loop of its own for a remainder.
#[inline(always)]
pub fn covering(count: usize, tile: usize) -> impl Iterator<Item = usize> {
    (0..count.div_ceil(tile)).map(move |index| (index * tile).min(count - tile))
}

/// Evaluates `$body` with the run-time `$count`, from 1 to 12, as the constant `$name`. No code is
/// made for counts above the constant `$most`.
macro_rules! with_constant {
    ($name:ident = $count:expr, $most:expr, $body:expr) => {
        with_constant!(@arms $name, $count, $most, $body, 1 2 3 4 5 6 7 8 9 10 11 12)
    };
    (@arms $name:ident, $count:expr, $most:expr, $body:expr, $($value:literal)*) => {
        match $count {
            $($value if const { $value <= $most } => {
                const $name: usize = $value;
                $body
            })*
            count => unreachable!("no loop for {count} at a time"),
        }
    };
}
pub(crate) use with_constant;
