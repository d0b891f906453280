//! A sidecar on the disk, which keeps its encoding when it is written again.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use faceloc_formats::{read_regular, sidecar};
use faceloc_saving::Replacement;
use faceloc_saving::paths::{RealPath, with_real_folder};

use super::error::Problem;

pub struct SidecarFile {
    /// Where the file really is, behind any link.
    pub real_path: PathBuf,
    /// The file's text, which is empty if the file is yet to be made.
    pub text: String,
    exists: bool,
    encoding: &'static Encoding,
    byte_order_mark: Vec<u8>,
}

impl SidecarFile {
    /// A file that is not there reads as an empty one. A link that leads nowhere is an error.
    pub fn read(path: &Path) -> Result<Self, Problem> {
        if fs::symlink_metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            return Ok(Self {
                real_path: with_real_folder(path)?,
                text: String::new(),
                exists: false,
                encoding: UTF_8,
                byte_order_mark: Vec::new(),
            });
        }
        let real_path = path.real()?;
        let bytes = read_regular(&real_path, sidecar::MOST_BYTES)?;
        let (encoding, mark_len) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
        let (mark, rest) = bytes.split_at(mark_len);
        let text = encoding.decode_without_bom_handling_and_without_replacement(rest);
        let text = text.ok_or(Problem::NotText)?;
        Ok(Self {
            real_path,
            // Some programs pad a sidecar with zeros.
            text: text.trim_end_matches('\0').into(),
            exists: true,
            encoding,
            byte_order_mark: mark.into(),
        })
    }

    /// Whether a photo manager would find anything in the file.
    pub fn has_packet(&self) -> bool {
        !self.text.trim().is_empty()
    }

    /// Replaces the file's text. A new sidecar tells who is in its `photo`, so it gets that file's
    /// owner and readers.
    pub fn write(&self, text: &str, photo: &Path) -> Result<(), Problem> {
        if self.exists && fs::metadata(&self.real_path)?.permissions().readonly() {
            return Err(Problem::ReadOnlyFile);
        }
        let replacement = if self.exists {
            Replacement::edit(&self.real_path)
        } else {
            Replacement::of(&self.real_path).map(|new| new.owned_like(photo))
        };
        let written = replacement.and_then(|file| file.finish_with(&self.encoded(text)));
        written.map_err(|error| match error.kind() {
            ErrorKind::ReadOnlyFilesystem => Problem::ReadOnlyDisk(error.to_string()),
            _ => Problem::Io(error),
        })
    }

    fn encoded(&self, text: &str) -> Vec<u8> {
        let mut bytes = self.byte_order_mark.clone();
        if self.encoding == UTF_16BE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else if self.encoding == UTF_16LE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else {
            bytes.extend(text.as_bytes());
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sidecar_in_utf_16_stays_in_utf_16() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.jpg.xmp");
        fs::write(&path, b"\xfe\xff\0a\0\0").unwrap();

        let file = SidecarFile::read(&path).unwrap();
        assert_eq!(file.text, "a");
        file.write("é", &folder.path().join("a.jpg")).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"\xfe\xff\0\xe9");
    }
}
