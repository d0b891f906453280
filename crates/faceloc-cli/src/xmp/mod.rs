//! `--xmp`: a photo's faces as MWG regions, in a sidecar beside it.

mod packet;
mod region;

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use faceloc::files::{read_regular, sidecar};
use faceloc::saving::{self, Replacement};
use region::{Area, Region};

use crate::detect::{Found, Row};
use crate::names::{RealPath, place};

/// Far more than the longest history of edits.
const MOST_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub struct Sidecars {
    /// The folders that are clear of what a killed run has left.
    cleared: HashSet<PathBuf>,
}

impl Sidecars {
    /// `names` has an entry for each face. Without it, faces keep the names that an earlier run gave them.
    pub fn write(&mut self, row: &mut Row, names: Option<&[Option<String>]>) {
        let (Ok(found), None) = (&mut row.result, row.moment) else { return };
        let sidecar = sidecar::path_of(&row.origin.path);
        let written = self.write_to(&sidecar, found, names);
        found.is_in_sidecar = written.is_ok();
        row.note_saving(written.with_context(|| format!("{} is left as it is", sidecar.display())));
    }

    fn write_to(&mut self, sidecar: &Path, found: &Found, names: Option<&[Option<String>]>) -> Result<()> {
        let (place, bytes) = read(sidecar)?;
        let Some(merged) = merged(&bytes, found, names)? else { return Ok(()) };
        if let Some(folder) = place.parent().filter(|&folder| self.cleared.insert(folder.into())) {
            saving::clear_folder(folder);
        }
        Ok(Replacement::edit(&place)?.finish_with(&merged)?)
    }
}

/// Where a sidecar really is, and its bytes, which are none if it is yet to be made.
fn read(sidecar: &Path) -> Result<(PathBuf, Vec<u8>)> {
    if fs::symlink_metadata(sidecar).is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        return Ok((place(sidecar)?, Vec::new()));
    }
    let real = sidecar.real()?;
    ensure!(!fs::metadata(&real)?.permissions().readonly(), "it is read-only");
    Ok((real, read_regular(sidecar, MOST_BYTES).map_err(anyhow::Error::from_boxed)?))
}

/// A sidecar's new bytes in its own encoding, or `None` if it needs no change.
fn merged(bytes: &[u8], found: &Found, names: Option<&[Option<String>]>) -> Result<Option<Vec<u8>>> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    let text = text.context("it is not text in UTF-8 or UTF-16")?;

    let name = |index: usize| names.and_then(|names| names[index].clone());
    let faces = found
        .faces
        .iter()
        .enumerate()
        .map(|(index, face)| Region { area: Area::stored(&face.face, found), name: name(index) });
    let Some(merged) = packet::merge(&text, faces.collect(), names.is_none(), region::stored_size(found))? else {
        return Ok(None);
    };
    let unit = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
    let merged = if encoding == UTF_8 { merged.into_bytes() } else { merged.encode_utf16().flat_map(unit).collect() };
    Ok(Some([&bytes[..mark], &merged].concat()))
}
