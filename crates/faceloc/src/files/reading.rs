//! Gets a file's bytes into memory, within a limit.

use std::fs;
use std::io::Read;
use std::path::Path;

use super::{Cause, memory};

pub fn check_len(len: u64, limit: u64) -> Result<(), Cause> {
    if len <= limit {
        return Ok(());
    }
    Err(format!(
        "the file has {} MB, which is past the limit of {} MB",
        len.div_ceil(1 << 20),
        limit >> 20
    )
    .into())
}

/// The contents of a file of at most `limit` bytes. Pipes and devices are refused, since they may never end.
pub fn read_regular(path: &Path, limit: u64) -> Result<Vec<u8>, Cause> {
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        return Err("this is a folder, not a file".into());
    }
    if !metadata.is_file() {
        return Err("this is a pipe or a device, not a file".into());
    }
    check_len(metadata.len(), limit)?;
    let mut bytes = memory::with_capacity(metadata.len() as usize + 1)?;
    faceloc_cpu::hints::prefer_huge_pages(&bytes);
    fs::File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn read_stream(mut stream: impl Read, limit: u64) -> Result<Vec<u8>, Cause> {
    let mut bytes = Vec::new();
    (&mut stream).take(limit).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == limit && stream.read_exact(&mut [0]).is_ok() {
        return Err(format!("the file is past the limit of {} MB", limit >> 20).into());
    }
    Ok(bytes)
}

pub fn copied(bytes: &[u8], limit: u64) -> Result<Vec<u8>, Cause> {
    check_len(bytes.len() as u64, limit)?;
    memory::joined(&[bytes])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_is_read_up_to_the_limit_and_no_further() {
        assert_eq!(read_stream(&[7; 10][..], 10).unwrap(), [7; 10]);
        assert!(
            read_stream(std::io::repeat(7), 1 << 20)
                .unwrap_err()
                .to_string()
                .ends_with("limit of 1 MB")
        );
    }
}
