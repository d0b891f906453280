//! A sidecar on the disk, which keeps its encoding when it is written again.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use faceloc_formats::{read_regular, sidecar};
use faceloc_saving::Replacement;

use crate::names::{RealPath, place};

pub struct SidecarFile {
    /// Where it really is, behind any link.
    pub place: PathBuf,
    /// It is empty if the file is yet to be made.
    pub text: String,
    exists: bool,
    encoding: &'static Encoding,
    byte_order_mark: Vec<u8>,
}

impl SidecarFile {
    pub fn read(path: &Path) -> Result<Self> {
        let exists =
            !fs::symlink_metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound);
        let place = if exists { path.real()? } else { place(path)? };
        let mut bytes = Vec::new();
        if exists {
            bytes = read_regular(&place, sidecar::MOST_BYTES)?;
        }
        let (encoding, mark_len) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
        let (mark, rest) = bytes.split_at(mark_len);
        let text = encoding.decode_without_bom_handling_and_without_replacement(rest);
        // Some programs pad with zeros.
        let text = text
            .context("it is not text in UTF-8 or UTF-16")?
            .trim_end_matches('\0')
            .into();
        Ok(Self {
            place,
            text,
            exists,
            encoding,
            byte_order_mark: mark.into(),
        })
    }

    /// Whether a photo manager would find anything in it.
    pub fn has_packet(&self) -> bool {
        !self.text.trim().is_empty()
    }

    /// A new sidecar tells of its photo, so it gets that file's owner and readers.
    pub fn write(&self, text: &str, photo: &Path) -> Result<()> {
        let replacement = if self.exists {
            ensure!(
                !fs::metadata(&self.place)?.permissions().readonly(),
                "it is read-only"
            );
            Replacement::edit(&self.place)
        } else {
            Replacement::of(&self.place).map(|new| new.owned_like(photo))
        };
        match replacement.and_then(|file| file.finish_with(&self.encoded(text))) {
            // As an `io::Error` this would end the run, though other photos may be on other disks.
            Err(error) if error.kind() == io::ErrorKind::ReadOnlyFilesystem => {
                anyhow::bail!("{error}")
            }
            written => Ok(written?),
        }
    }

    fn encoded(&self, text: &str) -> Vec<u8> {
        let mut bytes = self.byte_order_mark.clone();
        if self.encoding == UTF_8 {
            bytes.extend(text.as_bytes());
        } else {
            let to_bytes = if self.encoding == UTF_16BE {
                u16::to_be_bytes
            } else {
                u16::to_le_bytes
            };
            bytes.extend(text.encode_utf16().flat_map(to_bytes));
        }
        bytes
    }
}
