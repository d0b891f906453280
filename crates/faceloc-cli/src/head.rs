//! The first bytes of a file, which tell its kind.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// At most `len` bytes.
pub fn read(path: &Path, len: u64) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    File::open(path)?.take(len).read_to_end(&mut head)?;
    Ok(head)
}
