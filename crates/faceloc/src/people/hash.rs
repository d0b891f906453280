//! Stands in for random numbers, so that grouping gives the same result on every run.

/// 2⁶⁴ divided by the golden ratio, as in Fibonacci hashing.
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// A number that looks random, and depends on these two alone.
pub fn hash_pair(first: u32, second: u32) -> u32 {
    let joined = (u64::from(first) << 32) | u64::from(second);
    let mixed = joined.wrapping_mul(MULTIPLIER);
    let folded = mixed ^ (mixed >> 32);
    (folded.wrapping_mul(MULTIPLIER) >> 32) as u32
}
