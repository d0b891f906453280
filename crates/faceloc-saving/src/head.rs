//! The first bytes of a file, which tell its kind.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Reads the first `len` bytes of a file, or all of a shorter one.
pub fn read_head(path: &Path, len: u64) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    File::open(path)?.take(len).read_to_end(&mut head)?;
    Ok(head)
}
