//! A file in memory.

use std::io::{self, Cursor, Seek, SeekFrom, Write};

/// A growing buffer that gives an error where a `Vec` would end the process for lack of memory.
#[derive(Default)]
pub struct FallibleBuffer(Cursor<Vec<u8>>);

impl FallibleBuffer {
    /// All that has been written.
    pub fn into_bytes(self) -> Vec<u8> {
        self.0.into_inner()
    }
}

impl Write for FallibleBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.get_mut().try_reserve(bytes.len())?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for FallibleBuffer {
    fn seek(&mut self, place: SeekFrom) -> io::Result<u64> {
        self.0.seek(place)
    }
}
