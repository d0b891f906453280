//! Finds, fetches and parses files of weights.

pub(crate) mod dat;
mod download;
mod mirror;
pub(crate) mod onnx;
pub mod pip;
pub(crate) mod predictor;
mod proxy;
mod recognition;
mod sets;

use std::env;
use std::io::Read;
use std::path::Path;

pub use download::show_progress;

pub use recognition::{Description, describe};
pub(crate) use recognition::{load_predictor, set_for};
pub use sets::{PipPackage, Role, WeightSet, also_search, named, offline, sets};
use sha2::{Digest, Sha256};

use crate::error::Cause;

use crate::cancel;

/// Names what people commonly download in place of any model.
fn not_a_model(bytes: &[u8]) -> Option<&'static str> {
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

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Cause> {
    Ok(faceloc_formats::read_regular(path, dat::MOST_BYTES)?)
}

/// What a file decompresses to if it is bzip2, and otherwise the file itself.
pub(crate) fn unpacked(file: Vec<u8>, most_bytes: u64) -> Result<Vec<u8>, Cause> {
    if !file.starts_with(b"BZh") {
        return Ok(file);
    }
    let bytes = read_in_pieces(dat::decompressed(&file).take(most_bytes + 1))?;
    if bytes.len() as u64 > most_bytes {
        return Err(format!("it decompresses to more than {most_bytes} bytes").into());
    }
    Ok(bytes)
}

/// Reads to the end, unless the call is interrupted: the largest set takes seconds to decompress.
fn read_in_pieces(mut source: impl Read) -> Result<Vec<u8>, Cause> {
    const PIECE_BYTES: u64 = 1 << 20;
    let mut bytes = Vec::new();
    while source.by_ref().take(PIECE_BYTES).read_to_end(&mut bytes)? > 0 {
        cancel::check()?;
    }
    Ok(bytes)
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// A variable of the environment, unless it is empty.
fn variable(name: &str) -> Option<std::ffi::OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}
