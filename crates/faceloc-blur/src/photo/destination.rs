//! Where a photo's copy is written: to a file, or into memory.

use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::Path;

use faceloc_formats::encode::FallibleBuffer;
use faceloc_saving::Replacement;

use crate::error::CopyError;

pub trait Writer: Write + Seek {}

impl<T: Write + Seek> Writer for T {}

pub enum Destination<'a> {
    File(&'a Path),
    Memory(&'a mut LimitedBuffer),
}

impl Destination<'_> {
    /// Writes the copy. A file appears only if `write` succeeds.
    pub fn write(
        self,
        write: impl FnOnce(&mut dyn Writer) -> Result<(), CopyError>,
    ) -> Result<(), CopyError> {
        let path = match self {
            Self::File(path) => path,
            Self::Memory(buffer) => return write(buffer),
        };
        let of_saving = |error: io::Error| CopyError::Io(error).while_saving(path);
        let mut file = Replacement::of(path).map_err(of_saving)?;
        let mut buffered = BufWriter::new(&mut file);
        write(&mut buffered)?;
        buffered.flush().map_err(of_saving)?;
        drop(buffered);
        file.finish().map_err(of_saving)?;
        Ok(())
    }
}

/// A file in memory that refuses to grow beyond a limit.
pub struct LimitedBuffer {
    contents: FallibleBuffer,
    most_bytes: usize,
    /// An encoder may wrap the error of a write, so the refusal is noted here too.
    pub has_overflowed: bool,
}

impl LimitedBuffer {
    pub fn new(most_bytes: usize) -> Self {
        Self {
            contents: FallibleBuffer::default(),
            most_bytes,
            has_overflowed: false,
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.contents.into_bytes()
    }
}

impl Write for LimitedBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.contents.stream_position()? + bytes.len() as u64 > self.most_bytes as u64 {
            self.has_overflowed = true;
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.contents.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for LimitedBuffer {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.contents.seek(position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_takes_bytes_up_to_its_limit_also_after_a_seek() {
        let mut buffer = LimitedBuffer::new(4);
        buffer.write_all(b"abc").unwrap();
        buffer.seek(SeekFrom::Start(2)).unwrap();
        buffer.write_all(b"de").unwrap();
        assert!(!buffer.has_overflowed);
        assert!(buffer.write_all(b"f").is_err() && buffer.has_overflowed);
        assert_eq!(buffer.into_bytes(), b"abde");
    }
}
