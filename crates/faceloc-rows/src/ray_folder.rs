//! The output folder of a Ray job, which has its rows in many files of Parquet or JSON lines.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::parquet_rows::{self, is_parquet};
use crate::read_error::ReadError;
use crate::row_text::{MOST_BYTES, Part, RowText, too_many_bytes};

/// A file's name starts with this, and then has a hash of its job's settings.
const NAME_START: &str = "v1-";
const HASH_DIGITS: usize = 12;

/// Gathers rows as JSON lines in one nameless file.
struct Joiner {
    writer: BufWriter<File>,
    rows: u64,
    bytes: u64,
}

/// Whether a path leads to a folder that a job has written rows to.
pub fn is_at(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| has_rows(&entry.path()))
}

fn has_rows(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let after_start = name.strip_prefix(NAME_START).unwrap_or_default();
    let (hash, _) = after_start.split_once('-').unwrap_or_default();
    let is_hash = hash.len() == HASH_DIGITS && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash && (name.ends_with(".jsonl") || name.ends_with(".parquet"))
}

/// The files of rows, in the order of their names. Warns of anything else that is not hidden.
fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut others = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if has_rows(&entry.path()) {
            files.push(entry.path());
        } else if !entry.file_name().to_string_lossy().starts_with(['.', '_']) {
            others.push(entry.path());
        }
    }
    if files.is_empty() {
        let cause = "it is a folder, and has no files that a Ray job has written";
        return Err(io::Error::other(cause));
    }
    if let Some(other) = others.iter().min() {
        log::warn!(
            "{} is left out, like all in that folder that a Ray job has not written",
            other.display()
        );
    }
    files.sort();
    Ok(files)
}

/// Reads all the rows that a folder has now.
pub fn open(folder: &Path) -> Result<RowText, ReadError> {
    let files = files_in(folder).map_err(|source| unreadable(folder, source))?;
    joined(folder, files)
}

/// The rows of some `files`, which messages call by this `name`.
pub fn joined(name: &Path, files: Vec<PathBuf>) -> Result<RowText, ReadError> {
    let unreadable = |source| unreadable(name, source);
    let mut joiner = Joiner {
        writer: BufWriter::new(tempfile::tempfile().map_err(unreadable)?),
        rows: 0,
        bytes: 0,
    };
    let mut parts = Vec::new();
    for path in files {
        parts.push(Part {
            name: path.display().to_string(),
            rows_before: joiner.rows,
        });
        let add = |line: &str| joiner.add(line).map_err(unreadable);
        if path.extension() == Some("parquet".as_ref()) || is_parquet(&path) {
            parquet_rows::for_each_line(&path, add)?;
        } else {
            let text = RowText::open_file(&path)?.refusing_a_cut_line();
            text.for_each_line(add)?;
        }
    }
    let file = joiner.writer.into_inner();
    let file = file.map_err(|error| unreadable(error.into_error()))?;
    RowText::of_parts(name.display().to_string(), file, parts)
}

impl Joiner {
    fn add(&mut self, line: &str) -> io::Result<()> {
        self.rows += 1;
        self.bytes += line.len() as u64 + 1;
        if self.bytes > MOST_BYTES {
            return Err(too_many_bytes());
        }
        writeln!(self.writer, "{line}")
    }
}

fn unreadable(path: &Path, source: io::Error) -> ReadError {
    let name = path.display().to_string();
    ReadError::Unreadable { name, source }
}
