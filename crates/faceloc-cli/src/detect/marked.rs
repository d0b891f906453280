//! Saved pictures carry a mark that names their source, so that one replaces nothing but an earlier one of that source.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use faceloc::internal::is_shortage;
use faceloc_saving::Replacement;
use sha2::{Digest, Sha256};

use crate::names::cannot_save;
use faceloc_formats::encode::{Format, Picture, encode};

/// The start of a JPEG comment. A source's twelve digits end it.
const MARK: &[u8] = b"\xff\xfe\x00\x16faceloc ";
const DIGITS: usize = 12;

/// The mark follows the start of the JPEG and its JFIF segment, which has to come first.
const MARK_AT: usize = 20;

/// The same for a PNG: a chunk of text, after the signature and the header. A checksum follows the digits.
const PNG_MARK: &[u8] = b"\0\0\0\x1ctEXtComment\0faceloc ";
const PNG_MARK_AT: usize = 33;

/// The most bytes of a name that leave room for a hash and an ending.
const LONGEST_STEM: usize = 220;

/// In the stem of a frame's pictures, it comes before the number.
pub const FRAME: &str = ".frame";

/// A hash of an input's full path, or of what else tells it from others, in hexadecimal.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Mark(String);

/// The input that pictures are made from.
#[derive(Clone)]
pub struct Source {
    /// The first is for new pictures. Any others are from before the input was moved.
    marks: Vec<Mark>,
}

/// A picture's mark. A file that cannot be read has none, unless a shortage is the reason: then
/// nothing is known, and that is an error.
pub fn mark_of(picture: &Path) -> io::Result<Option<Mark>> {
    let read = || {
        if !fs::symlink_metadata(picture)?.is_file() {
            return Ok(None);
        }
        let head = crate::head::read(picture, (PNG_MARK_AT + PNG_MARK.len() + DIGITS) as u64)?;
        let after = |at: usize, mark: &[u8]| head.get(at..)?.strip_prefix(mark)?.get(..DIGITS);
        let digits = after(MARK_AT, MARK).or_else(|| after(PNG_MARK_AT, PNG_MARK));
        Ok(digits.map(|digits| Mark(String::from_utf8_lossy(digits).into())))
    };
    read().or_else(|error| {
        if is_shortage(&error) {
            Err(error)
        } else {
            Ok(None)
        }
    })
}

/// Whether faceloc saved this file.
pub fn is_ours(picture: &Path) -> io::Result<bool> {
    Ok(mark_of(picture)?.is_some())
}

impl Mark {
    fn of(bytes: &[u8]) -> Self {
        let hash = Sha256::digest(bytes);
        Self(
            hash[..DIGITS / 2]
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect(),
        )
    }
}

impl Source {
    /// A file, by its full path and those that it had before.
    pub fn of(path: &Path, earlier_paths: &[PathBuf]) -> Self {
        let paths = std::iter::once(path).chain(earlier_paths.iter().map(PathBuf::as_path));
        Self {
            marks: paths
                .map(|path| Mark::of(path.as_os_str().as_encoded_bytes()))
                .collect(),
        }
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self {
            marks: vec![Mark::of(bytes)],
        }
    }

    pub fn into_marks(self) -> Vec<Mark> {
        self.marks
    }

    fn digits(&self) -> &str {
        &self.marks[0].0
    }

    pub fn made(&self, picture: &Path) -> io::Result<bool> {
        Ok(mark_of(picture)?.is_some_and(|mark| self.marks.contains(&mark)))
    }

    /// `stem`, unless its name is too long to add to, or another source's picture has it with this `ending`.
    pub fn free_stem(&self, stem: PathBuf, ending: &str) -> Result<PathBuf> {
        let name = stem.file_name().unwrap_or_default();
        let picture = stem.with_added_extension(ending);
        let owner = mark_of(&picture).with_context(|| cannot_save(&picture))?;
        if name.len() <= LONGEST_STEM && owner.is_none_or(|owner| self.marks.contains(&owner)) {
            return Ok(stem);
        }
        Ok(self.own_stem(&stem))
    }

    /// The stem that no other source can have. A long name loses its middle, since its end may tell frames apart.
    pub fn own_stem(&self, stem: &Path) -> PathBuf {
        let name = stem.file_name().unwrap_or_default().to_string_lossy();
        let is_frame = |&at: &usize| name[at + FRAME.len()..].parse::<u64>().is_ok();
        let (start, frame) =
            name.split_at(name.rfind(FRAME).filter(is_frame).unwrap_or(name.len()));
        let start = &start[..start.floor_char_boundary(LONGEST_STEM.saturating_sub(frame.len()))];
        stem.with_file_name(format!("{start}{frame}.{}", self.digits()))
    }

    /// Removes a picture if it is this source's.
    pub fn remove(&self, path: &Path) -> Result<()> {
        if self
            .made(path)
            .with_context(|| format!("cannot read {}", path.display()))?
        {
            fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        Ok(())
    }

    /// Writes a PNG if the path ends so, and else a JPEG.
    pub fn write(&self, path: &Path, picture: Picture<'_>) -> Result<()> {
        let attempt = || {
            let is_free = fs::symlink_metadata(path).is_err() || self.made(path)?;
            ensure!(is_free, "a file that faceloc did not write is there");
            let (format, at, mark) = match Format::of(path) {
                Some(Format::Png) => (Format::Png, PNG_MARK_AT, self.png_chunk()),
                _ => (
                    Format::Jpeg,
                    MARK_AT,
                    [MARK, self.digits().as_bytes()].concat(),
                ),
            };
            let bytes = encode(picture, format, path).map_err(io::Error::from)?;
            let mut file = Replacement::of(path)?.without_sync();
            file.write_all(&[&bytes[..at], &mark].concat())?;
            Ok(file.finish_with(&bytes[at..])?)
        };
        attempt().with_context(|| cannot_save(path))
    }

    fn png_chunk(&self) -> Vec<u8> {
        let chunk = [PNG_MARK, self.digits().as_bytes()].concat();
        let mut checksum = flate2::Crc::new();
        // The length does not count.
        checksum.update(&chunk[4..]);
        [&chunk[..], &checksum.sum().to_be_bytes()].concat()
    }
}
