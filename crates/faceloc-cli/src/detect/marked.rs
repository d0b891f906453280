//! Saved pictures carry a mark that names their source, so that one replaces nothing but an earlier one of that source.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use image::RgbImage;
use image::codecs::jpeg::JpegEncoder;
use sha2::{Digest, Sha256};

/// The start of a JPEG comment. A source's twelve digits end it.
const MARK: &[u8] = b"\xff\xfe\x00\x16faceloc ";
const DIGITS: usize = 12;

/// The start of a JPEG and its JFIF segment, which has to come first.
const MARK_AT: usize = 20;

/// A hash of an input's full path, in hexadecimal.
#[derive(PartialEq)]
pub struct Source(String);

fn source_of(picture: &Path) -> Option<Source> {
    fs::symlink_metadata(picture).ok().filter(fs::Metadata::is_file)?;
    let mut head = [0; MARK_AT + MARK.len() + DIGITS];
    File::open(picture).ok()?.read_exact(&mut head).ok()?;
    Some(Source(String::from_utf8_lossy(head[MARK_AT..].strip_prefix(MARK)?).into()))
}

/// Whether faceloc saved this file.
pub fn is_ours(picture: &Path) -> bool {
    source_of(picture).is_some()
}

impl Source {
    pub fn of(path: &Path) -> Self {
        let hash = Sha256::digest(path.as_os_str().as_encoded_bytes());
        Self(hash[..DIGITS / 2].iter().map(|byte| format!("{byte:02x}")).collect())
    }

    pub fn made(&self, picture: &Path) -> bool {
        source_of(picture).as_ref() == Some(self)
    }

    /// `stem`, unless its name is too long to add to, or another source's picture has it with this `ending`.
    pub fn free_stem(&self, stem: PathBuf, ending: &str) -> PathBuf {
        let name = stem.file_name().unwrap_or_default();
        let taken = source_of(&stem.with_added_extension(ending)).is_some_and(|other| other != *self);
        if name.len() <= 220 && !taken {
            return stem;
        }
        let name = name.to_string_lossy();
        stem.with_file_name(format!("{}.{}", &name[..name.floor_char_boundary(220)], self.0))
    }

    pub fn write(&self, path: &Path, image: &RgbImage) -> Result<()> {
        let attempt = || {
            ensure!(
                fs::symlink_metadata(path).is_err() || self.made(path),
                "a file that faceloc did not write is there"
            );
            let mut jpeg = Vec::new();
            JpegEncoder::new_with_quality(&mut jpeg, 92).encode_image(image)?;
            let folder = path.parent().unwrap_or(path);
            fs::create_dir_all(folder)?;
            // Under a hidden name until it is whole.
            let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
            let parts = [&jpeg[..MARK_AT], MARK, self.0.as_bytes(), &jpeg[MARK_AT..]];
            parts.into_iter().try_for_each(|part| file.write_all(part))?;
            Ok(file.persist(path).map(drop).map_err(|error| error.error)?)
        };
        attempt().with_context(|| format!("cannot save {}", path.display()))
    }
}
