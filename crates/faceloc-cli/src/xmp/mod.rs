//! `--xmp`: a photo's faces as MWG regions, in a sidecar beside it.

mod packet;
mod region;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use faceloc::files::{image_endings, read_regular};
use region::{Area, Region};

use crate::detect::{Found, Row, place, unfinished};

/// Far more than the longest history of edits.
const MOST_BYTES: u64 = 64 << 20;

/// `names` has an entry for each face. Without it, faces keep the names that an earlier run gave them.
pub fn write(row: &Row, names: Option<&[Option<String>]>) -> Result<()> {
    let (Ok(found), None) = (&row.result, row.moment) else { return Ok(()) };
    let sidecar = sidecar_of(&row.origin.path);
    merge_into(&sidecar, found, names).with_context(|| format!("{} is left as it is", sidecar.display()))
}

/// `a.jpg.xmp`, as digiKam and Immich have it. That would hide an `a.xmp` from them, so one that is there already is
/// used instead, unless it may be another photo's.
fn sidecar_of(photo: &Path) -> PathBuf {
    let in_both_cases = |ending: &str| [ending.to_owned(), ending.to_uppercase()];
    if let Some(own) =
        in_both_cases("xmp").map(|xmp| photo.with_added_extension(xmp)).into_iter().find(|path| path.exists())
    {
        return own;
    }
    let is_another = |ending: &String| !photo.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending));
    let has_twin = || {
        image_endings().flat_map(in_both_cases).filter(is_another).any(|ending| photo.with_extension(ending).exists())
    };
    let short = in_both_cases("xmp").map(|xmp| photo.with_extension(xmp)).into_iter().find(|path| path.is_file());
    short.filter(|short| short != photo && !has_twin()).unwrap_or_else(|| photo.with_added_extension("xmp"))
}

fn merge_into(sidecar: &Path, found: &Found, names: Option<&[Option<String>]>) -> Result<()> {
    let (place, bytes) = match sidecar.canonicalize() {
        Err(error) if error.kind() == ErrorKind::NotFound => (place(sidecar)?, Vec::new()),
        real => {
            let real = real?;
            ensure!(!fs::metadata(&real)?.permissions().readonly(), "it is read-only");
            (real, read_regular(sidecar, MOST_BYTES).map_err(anyhow::Error::from_boxed)?)
        }
    };
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    let text = text.context("it is not text in UTF-8 or UTF-16")?;

    let name = |index: usize| names.and_then(|names| names[index].clone());
    let faces = found
        .faces
        .iter()
        .enumerate()
        .map(|(index, face)| Region { area: Area::stored(&face.face, found), name: name(index) });
    let Some(merged) = packet::merge(&text, faces.collect(), names.is_none(), region::stored_size(found))? else {
        return Ok(());
    };
    let unit = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
    let merged = if encoding == UTF_8 { merged.into_bytes() } else { merged.encode_utf16().flat_map(unit).collect() };
    Ok(unfinished::write_whole(&place, &[&bytes[..mark], &merged])?)
}
