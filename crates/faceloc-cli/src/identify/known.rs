//! The people that `identify` knows.

use std::ffi::OsString;
use std::path::{Component, Path};
use std::sync::Arc;

use anyhow::Result;
use faceloc::Encoding;

use crate::Outcome;
use crate::detect::{self, Inputs, Row, Searcher, Videos};

pub struct Person {
    pub name: OsString,
    has_folder: bool,
    /// One for each of their photos.
    encodings: Vec<Encoding>,
}

impl Person {
    /// To the nearest of their photos. It is summed in f64, as face_recognition sums it.
    pub fn distance(&self, face: &Encoding) -> f64 {
        let to = |known: &Encoding| {
            let differences = known.values().iter().zip(face.values()).map(|(&a, &b)| f64::from(a) - f64::from(b));
            differences.map(|difference| difference * difference).sum::<f64>().sqrt()
        };
        self.encodings.iter().map(to).fold(f64::INFINITY, f64::min)
    }
}

/// The people in a folder or a file, in name order.
pub fn scan(known: &Path, searcher: &Arc<Searcher>) -> Result<(Vec<Person>, Outcome)> {
    let mut people: Vec<Person> = Vec::new();
    let outcome = detect::search_all(Inputs::of(vec![known.into()], Videos::None), searcher, |row| {
        let Some(encoding) = first_face(row) else { return Ok(()) };
        let (name, has_folder) = name_of(&row.origin.path, known);
        match people.last_mut().filter(|last| has_folder && last.has_folder && last.name == name) {
            Some(person) => person.encodings.push(encoding),
            None => people.push(Person { name, has_folder, encodings: vec![encoding] }),
        }
        Ok(())
    })?;
    if people.is_empty() {
        log::warn!("{}: no known face is there, so everybody will be unknown", known.display());
    }
    Ok((people, outcome))
}

fn first_face(row: &Row) -> Option<Encoding> {
    let faces = &row.result.as_ref().ok()?.faces;
    match faces.len() {
        0 => log::warn!("{}: no face is found in it, so it is left out", row.origin.path.display()),
        1 => {}
        count => log::warn!("{}: it has {count} faces, and only the first is used", row.origin.path.display()),
    }
    faces.first()?.encoding.clone()
}

/// The name of the photo's folder within `known`, and `true`; or else the photo's own, without its ending.
fn name_of(photo: &Path, known: &Path) -> (OsString, bool) {
    let folders = photo.strip_prefix(known).ok().and_then(Path::parent);
    match folders.and_then(|folders| folders.components().next()) {
        Some(Component::Normal(folder)) => (folder.into(), true),
        _ => (photo.file_stem().unwrap_or_default().into(), false),
    }
}
