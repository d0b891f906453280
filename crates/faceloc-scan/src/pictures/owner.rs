//! Writes and removes pictures on behalf of one input, which may touch only its own.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use faceloc_formats::encode::{Format, Picture, encode};
use faceloc_saving::Replacement;

use super::error::{PictureError, Result};
use crate::mark::{JPEG_OFFSET, Mark, PNG_OFFSET};

/// The most bytes in a name that leave room for a mark's digits and an ending.
const LONGEST_STEM: usize = 220;

/// What comes before the number at the end of a frame's stem.
pub const FRAME_PREFIX: &str = ".frame";

/// The input that pictures are made from, as their marks know it.
#[derive(Clone)]
pub struct Owner {
    /// The mark of new pictures.
    mark: Mark,
    /// The marks that pictures got before the input was moved.
    earlier_marks: Vec<Mark>,
}

impl Owner {
    /// A file, by its full path and by those that it had before.
    pub fn of_file(path: &Path, earlier_paths: &[PathBuf]) -> Self {
        Self {
            mark: Mark::of_path(path),
            earlier_marks: earlier_paths
                .iter()
                .map(|path| Mark::of_path(path))
                .collect(),
        }
    }

    /// An input that has no path, by any bytes that tell it from others.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self {
            mark: Mark::of_bytes(bytes),
            earlier_marks: Vec::new(),
        }
    }

    pub fn marks(&self) -> impl Iterator<Item = &Mark> {
        std::iter::once(&self.mark).chain(&self.earlier_marks)
    }

    fn has_mark(&self, mark: &Mark) -> bool {
        self.marks().any(|own| own == mark)
    }

    pub fn owns(&self, picture: &Path) -> io::Result<bool> {
        Ok(Mark::read(picture)?.is_some_and(|mark| self.has_mark(&mark)))
    }

    /// Returns `stem` if it can be used with this `ending`. If its name is too long for that, or
    /// another input's picture is there, returns the [unique](Self::unique_stem) one.
    pub fn free_stem(&self, stem: PathBuf, ending: &str) -> Result<PathBuf> {
        let picture = stem.with_added_extension(ending);
        let mark = Mark::read(&picture).map_err(|error| PictureError::save(&picture, error))?;
        let is_short = stem.file_name().unwrap_or_default().len() <= LONGEST_STEM;
        if is_short && mark.is_none_or(|mark| self.has_mark(&mark)) {
            return Ok(stem);
        }
        Ok(self.unique_stem(&stem))
    }

    /// A stem that no other input can have, since it ends in the mark. A long name is shortened,
    /// but keeps the number of its frame.
    pub fn unique_stem(&self, stem: &Path) -> PathBuf {
        let name = stem.file_name().unwrap_or_default().to_string_lossy();
        let (start, frame) = match name.rsplit_once(FRAME_PREFIX) {
            Some((start, number)) if number.parse::<u64>().is_ok() => name.split_at(start.len()),
            _ => (&*name, ""),
        };
        let room = LONGEST_STEM.saturating_sub(frame.len());
        let start = &start[..start.floor_char_boundary(room)];
        stem.with_file_name(format!("{start}{frame}.{}", self.mark.digits()))
    }

    /// Removes a picture if it is this input's.
    pub fn remove(&self, path: &Path) -> Result<()> {
        let is_own = self.owns(path);
        if is_own.map_err(|error| PictureError::read(path, error))? {
            fs::remove_file(path).map_err(|error| PictureError::remove(path, error))?;
        }
        Ok(())
    }

    /// Saves a picture with the mark, unless a file is there that is not this input's.
    pub fn save(&self, path: &Path, picture: Picture<'_>) -> Result<()> {
        let cannot_save = |error| PictureError::save(path, error);
        let exists = fs::symlink_metadata(path).is_ok();
        if exists && !self.owns(path).map_err(cannot_save)? {
            return Err(PictureError::ForeignFile(path.into()));
        }
        self.write(path, picture).map_err(cannot_save)
    }

    /// Writes a PNG if the path ends so, and otherwise a JPEG.
    fn write(&self, path: &Path, picture: Picture<'_>) -> io::Result<()> {
        let (format, offset, mark) = match Format::of(path) {
            Some(Format::Png) => (Format::Png, PNG_OFFSET, self.mark.png_chunk()),
            _ => (Format::Jpeg, JPEG_OFFSET, self.mark.jpeg_comment()),
        };
        let bytes = encode(picture, format, path)?;
        let (before_mark, after_mark) = bytes.split_at(offset);
        let mut file = Replacement::of(path)?.without_sync();
        file.write_all(&[before_mark, &mark].concat())?;
        file.finish_with(after_mark)
    }
}

#[cfg(test)]
mod tests {
    use image::RgbImage;

    use super::*;

    fn save_a_pixel(owner: &Owner, path: &Path) -> Result<()> {
        let picture = Picture {
            image: &mut RgbImage::new(1, 1),
            alpha: None,
            profile: None,
        };
        owner.save(path, picture)
    }

    #[test]
    fn an_input_touches_only_its_own_pictures() {
        let folder = tempfile::tempdir().unwrap();
        let first = Owner::of_file("first".as_ref(), &[]);
        let moved = Owner::of_file("moved".as_ref(), &["first".into()]);
        let other = Owner::of_file("other".as_ref(), &[]);
        for ending in ["jpg", "png"] {
            let stem = folder.path().join("a");
            let path = stem.with_added_extension(ending);
            save_a_pixel(&first, &path).unwrap();

            assert_eq!(moved.free_stem(stem.clone(), ending).unwrap(), stem);
            assert_ne!(other.free_stem(stem.clone(), ending).unwrap(), stem);
            assert!(save_a_pixel(&other, &path).is_err());
            other.remove(&path).unwrap();
            assert!(path.exists());
            moved.remove(&path).unwrap();
            assert!(!path.exists());
        }
    }

    #[test]
    fn a_long_name_keeps_the_number_of_its_frame() {
        let long_name = format!("{}.frame000007", "ä".repeat(200));
        let unique = Owner::of_bytes(b"").unique_stem(long_name.as_ref());
        let expected = format!("{}.frame000007.e3b0c44298fc", "ä".repeat(104));
        assert_eq!(unique, Path::new(&expected));
    }
}
