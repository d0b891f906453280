//! Reads a folder of known people: a photo under each one's name, or a folder of photos for each.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Component, Path};
use std::sync::Arc;

use anyhow::Result;

use super::gallery::Gallery;
use super::groups::{self, KnownFace, KnownPhoto};
use crate::Outcome;
use crate::detect::{self, Inputs, Row, Searcher, Videos};

/// `known` is a folder or one file. Its people come in name order.
pub fn scan(known: &Path, searcher: &Arc<Searcher>) -> Result<(Gallery, Outcome)> {
    let mut photos: BTreeMap<OsString, Vec<KnownPhoto>> = BTreeMap::new();
    let outcome = detect::search_all(
        Inputs::of(vec![known.into()], Videos::None),
        searcher,
        |row| {
            if let Some(photo) = with_faces(row) {
                photos
                    .entry(name_of(&photo.path, known))
                    .or_default()
                    .push(photo);
            }
            Ok(())
        },
    )?;
    let (gallery, left_out) = groups::gallery_of(photos);
    for KnownPhoto { path, faces } in left_out {
        log::warn!(
            "{}: it has {} faces, and no other photo tells which is meant, so it is left out; crop it to that face",
            path.display(),
            faces.len()
        );
    }
    Ok((gallery, outcome))
}

fn with_faces(row: &Row) -> Option<KnownPhoto> {
    let mut faces = Vec::new();
    for described in &row.result.as_ref().ok()?.faces {
        let face = &described.face;
        let pixels = f64::from(face.right.saturating_sub(face.left))
            * f64::from(face.bottom.saturating_sub(face.top));
        faces.push(KnownFace {
            encoding: described.encoding.clone()?,
            pixels,
        });
    }
    if faces.is_empty() {
        log::warn!(
            "{}: no face is found in it, so it is left out",
            row.origin.path.display()
        );
        return None;
    }
    Some(KnownPhoto {
        path: row.origin.path.clone(),
        faces,
    })
}

/// The name of the photo's folder within `known`, or else the photo's own, without its ending.
fn name_of(photo: &Path, known: &Path) -> OsString {
    let folders = photo.strip_prefix(known).ok().and_then(Path::parent);
    match folders.and_then(|folders| folders.components().next()) {
        Some(Component::Normal(folder)) => folder.into(),
        _ => photo.file_stem().unwrap_or_default().into(),
    }
}
