//! Gets a file's bytes into memory, within a limit.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use crate::memory::{self, MEGABYTE};

/// Refuses a file of more than `limit` bytes.
pub fn check_len(len: u64, limit: u64) -> io::Result<()> {
    if len <= limit {
        return Ok(());
    }
    let megabytes = len.div_ceil(MEGABYTE);
    let most = limit / MEGABYTE;
    let message = format!("the file has {megabytes} MB, which is past the limit of {most} MB");
    Err(io::Error::new(ErrorKind::InvalidData, message))
}

/// Reads a file of at most `limit` bytes. Pipes and devices are refused, since they may never end.
pub fn read_regular(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        let message = "this is a folder, not a file";
        return Err(io::Error::new(ErrorKind::IsADirectory, message));
    }
    if !metadata.is_file() {
        let message = "this is a pipe or a device, not a file";
        return Err(io::Error::new(ErrorKind::InvalidInput, message));
    }
    check_len(metadata.len(), limit)?;
    // With one byte to spare, the read that finds the end does not make the buffer grow.
    let mut bytes = memory::with_capacity(metadata.len() as usize + 1)?;
    memory::prefer_huge_pages(&bytes);
    fs::File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads a stream of at most `limit` bytes, and stops at the first byte past that.
pub fn read_stream(mut stream: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.by_ref().take(limit).read_to_end(&mut bytes)?;
    let has_more = bytes.len() as u64 == limit && stream.read_exact(&mut [0]).is_ok();
    if has_more {
        let message = format!("the file is past the limit of {} MB", limit / MEGABYTE);
        return Err(io::Error::new(ErrorKind::InvalidData, message));
    }
    Ok(bytes)
}

/// Copies at most `limit` bytes.
pub fn read_slice(bytes: &[u8], limit: u64) -> io::Result<Vec<u8>> {
    check_len(bytes.len() as u64, limit)?;
    memory::joined(&[bytes])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_is_read_up_to_the_limit_and_no_further() {
        assert_eq!(read_stream(&[7; 10][..], 10).unwrap(), [7; 10]);
        let error = read_stream(io::repeat(7), MEGABYTE).unwrap_err();
        assert!(error.to_string().ends_with("limit of 1 MB"));
    }
}
