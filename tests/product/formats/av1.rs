//! The AV1 decoder's panics are errors of the file. They happen only in a build with overflow
//! checks.

use super::*;

#[test]
fn a_cut_that_makes_the_decoders_numbers_overflow_is_reported() {
    let bytes = read("formats/deep.avif");
    // At these lengths, the filling after the cut is read as a coefficient of more than 32 bits.
    for len in [627, 1341, 1425, 1866] {
        let message = match load(&bytes[..len]) {
            Ok((_, warning)) => warning.unwrap_or_default(),
            Err(error) => error.to_string(),
        };
        assert!(message.contains("is cut short"), "at {len}: {message}");
    }
}
