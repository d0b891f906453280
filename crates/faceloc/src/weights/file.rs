//! A file of weights in memory, and what all kinds of such files have in common.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::thread;

use sha2::{Digest, Sha256};

use super::bytes::WeightBytes;
use super::bzip;
use crate::cancel;
use crate::error::{Cause, Error};

/// The most bytes that a file of dlib's may have, and that any file may decompress to. The 68
/// landmarks have 100 MB.
pub const MOST_BYTES: u64 = 128 << 20;

/// The most bytes that an ONNX file may have. IResNet-100 has 260 MB.
const MOST_ONNX_BYTES: u64 = 1 << 30;

/// The first byte of an ONNX file, which announces the version of its format.
const ONNX_START: [u8; 1] = [0x08];

/// A smaller file is hashed in about the time that it takes to start a thread.
const LEAST_BYTES_FOR_A_THREAD: usize = 1 << 20;

/// What errors call weights that were given as bytes.
const IN_MEMORY: &str = "the weights in memory";

/// How much is read between two checks for cancellation.
const PIECE_BYTES: u64 = 1 << 20;

/// The contents of a file of weights, and where they came from.
pub struct WeightFile<'a> {
    /// What errors and reports call the file.
    pub path: PathBuf,
    /// The file's contents.
    pub bytes: Cow<'a, [u8]>,
    /// The hash of the contents, if they have been checked against it.
    verified_sha256: Option<String>,
}

impl<'a> WeightFile<'a> {
    /// Reads a file as it is stored.
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        match faceloc_formats::read_regular(path, limit_for(path)) {
            Ok(bytes) => Ok(Self {
                path: path.into(),
                bytes: bytes.into(),
                verified_sha256: None,
            }),
            Err(error) => Err(Error::weights(path, error)),
        }
    }

    /// Borrows the bytes that a program has given.
    pub(crate) fn in_memory(bytes: &'a WeightBytes) -> Self {
        Self {
            path: IN_MEMORY.into(),
            bytes: bytes.as_slice().into(),
            verified_sha256: None,
        }
    }

    /// A published file, whose `bytes` have been found to have this hash.
    pub(super) fn verified(path: PathBuf, bytes: Vec<u8>, sha256: &str) -> Self {
        Self {
            path,
            bytes: bytes.into(),
            verified_sha256: Some(sha256.into()),
        }
    }

    /// Does some `work`, and returns its result with the file's hash. A large file is hashed on
    /// another thread meanwhile.
    pub(crate) fn hash_beside<T>(&self, work: impl FnOnce() -> T) -> (T, String) {
        if let Some(hash) = &self.verified_sha256 {
            return (work(), hash.clone());
        }
        let hash = || sha256(&self.bytes);
        if self.bytes.len() < LEAST_BYTES_FOR_A_THREAD {
            return (work(), hash());
        }
        thread::scope(|scope| {
            let helper = thread::Builder::new().spawn_scoped(scope, hash);
            let result = work();
            let hash = match helper {
                Ok(helper) => helper.join().unwrap_or_else(|panic| resume_unwind(panic)),
                Err(_) => hash(),
            };
            (result, hash)
        })
    }

    /// Decompresses the file, if it is bzip2.
    pub(crate) fn unpacked(self) -> Result<Self, Error> {
        match unpacked(self.bytes, MOST_BYTES) {
            Ok(bytes) => Ok(Self { bytes, ..self }),
            Err(cause) => {
                // Decompressing also ends early when the call is cancelled.
                cancel::check()?;
                Err(Error::weights(self.path, cause))
            }
        }
    }

    /// Gives a parser's error this file's name.
    pub(crate) fn error(&self, cause: impl Into<Cause>) -> Error {
        Error::weights(&self.path, cause)
    }
}

/// The most bytes that a file may have, which its first byte decides.
fn limit_for(path: &Path) -> u64 {
    // Opening a pipe would wait for its writer.
    if !path.is_file() {
        return MOST_BYTES;
    }
    let mut start = [0];
    match File::open(path).and_then(|mut file| file.read_exact(&mut start)) {
        Ok(()) if start != ONNX_START => MOST_BYTES,
        // A file that cannot be read gets its own error, and not one about its size.
        _ => MOST_ONNX_BYTES,
    }
}

/// What a file decompresses to if it is bzip2, and otherwise the file itself.
pub fn unpacked(file: Cow<'_, [u8]>, most_bytes: u64) -> Result<Cow<'_, [u8]>, Cause> {
    if !bzip::is_compressed(&file) {
        return Ok(file);
    }
    let bytes = read_in_pieces(bzip::decompressed(&file).take(most_bytes + 1))?;
    if bytes.len() as u64 > most_bytes {
        return Err(format!("it decompresses to more than {most_bytes} bytes").into());
    }
    Ok(bytes.into())
}

/// Reads to the end, unless the call is cancelled. The largest set takes seconds to decompress.
pub fn read_in_pieces(mut source: impl Read) -> Result<Vec<u8>, Cause> {
    let mut bytes = Vec::new();
    while source.by_ref().take(PIECE_BYTES).read_to_end(&mut bytes)? > 0 {
        cancel::check()?;
    }
    Ok(bytes)
}

/// The SHA-256 of some bytes, in hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Says what a file is, if it is one of the things that people download in place of a model.
pub fn not_a_model(bytes: &[u8]) -> Option<&'static str> {
    if bytes.is_empty() {
        Some("the file is empty")
    } else if bytes.starts_with(b"version https://git-lfs") {
        Some("this is a Git LFS pointer, not the model; run `git lfs pull`")
    } else if bytes.trim_ascii_start().starts_with(b"<") {
        Some("this is a web page, not a model; download the raw file")
    } else {
        None
    }
}
