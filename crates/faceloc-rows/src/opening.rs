//! Finds the rows that a path stands for: those of a file, of standard input, or of a Ray job.

use std::path::Path;

use faceloc_saving::paths::{is_dash, is_special};
use faceloc_saving::read_head;

use crate::parquet_rows::{self, is_parquet};
use crate::ray_folder;
use crate::read_error::ReadError;
use crate::row_text::RowText;

/// So many bytes tell whether a file has rows.
const HEAD_BYTES: u64 = 64;

impl RowText {
    /// Whether a path leads to an ordinary file that has rows or is named as if it had, or to the
    /// output folder of a Ray job.
    pub fn is_at(path: &Path) -> bool {
        if is_dash(path) {
            return false;
        }
        if ray_folder::is_at(path) {
            return true;
        }
        if is_special(path) {
            return false;
        }
        let ending = path.extension().unwrap_or_default();
        let head = read_head(path, HEAD_BYTES).unwrap_or_default();
        if head.starts_with(parquet_rows::SIGNATURE) {
            return true;
        }
        let (text, ..) = encoding_rs::UTF_8.decode(&head);
        ending.eq_ignore_ascii_case("jsonl") || text.trim_start().starts_with("{\"")
    }

    /// Opens a file in UTF-8, UTF-16 or Parquet, the output folder of a Ray job, or standard input
    /// if `path` is `-`.
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        if is_dash(path) {
            return Self::open_file(path);
        }
        if path.is_dir() {
            return ray_folder::open(path);
        }
        if is_parquet(path) {
            return ray_folder::joined(path, vec![path.into()]);
        }
        let name = path.to_string_lossy();
        if let Some((scheme, _)) = name.split_once("://")
            && !path.exists()
        {
            // The rest of a URI may have a password.
            return Err(ReadError::NotOnADisk(scheme.into()));
        }
        Self::open_file(path)
    }
}
