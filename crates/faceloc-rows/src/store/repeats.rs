//! Merges the new rows of inputs that were searched again for a picture or a sidecar.
//!
//! The earlier row of such an input stays, and its new row, the repeat, is added at the end with
//! `"again":true`. When the run ends, or the next one starts, each repeat is folded into its
//! earlier row. So a kill loses neither the rows nor the work, and a row keeps what others have
//! added to it, such as a face's `person`.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::ops::Range;

use indexmap::IndexMap;
use serde_json::value::{RawValue, to_raw_value};

use super::error::Result;
use super::path_key::PathKey;
use super::row_file::RowFile;
use super::stored_row::StoredRow;

const MARK: &str = "again";

/// The fields that say what happened in one run, and do not hold for another.
const FIELDS_OF_ONE_RUN: [&str; 3] = [MARK, "retry", "warning"];

const EDGES: [&str; 4] = ["top", "right", "bottom", "left"];

/// A row or a face, with its fields in their order and as their text.
type Object = IndexMap<String, Box<RawValue>>;

/// The image that a row is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Subject {
    input: PathKey,
    frame: Option<u64>,
}

impl Subject {
    fn of(row: &StoredRow<'_>) -> Self {
        Self {
            input: row.key(),
            frame: row.frame,
        }
    }
}

/// The bytes that the newest repeat for each image takes in the file.
type Repeats = HashMap<Subject, Range<u64>>;

/// Marks a JSON row, with its line feed, as a repeat.
pub fn mark(line: &mut Vec<u8>) {
    line.truncate(line.len() - b"}\n".len());
    line.extend(format!(",\"{MARK}\":true}}\n").bytes());
}

/// Folds each repeat in a file into its earlier row.
pub fn fold(file: &mut RowFile) -> Result<()> {
    let repeats = find_repeats(file)?;
    if repeats.is_empty() {
        return Ok(());
    }
    file.rewrite(|old, new| copy_folded(old, &repeats, new))
}

fn find_repeats(file: &RowFile) -> Result<Repeats> {
    let mut repeats = Repeats::new();
    let mut rows = file.rows()?;
    while let Some(row) = rows.next_row()? {
        if row.is_repeat {
            repeats.insert(Subject::of(&row), row.span);
        }
    }
    Ok(repeats)
}

fn copy_folded(file: &RowFile, repeats: &Repeats, to: &mut dyn Write) -> Result<()> {
    let repeated_inputs: HashSet<PathKey> = repeats.keys().map(|subject| subject.input).collect();
    let mut folded = HashSet::new();
    let mut rows = file.rows()?;
    while let Some(row) = rows.next_row()? {
        let subject = Subject::of(&row);
        if row.is_error() && repeated_inputs.contains(&subject.input) {
            continue;
        }
        let Some(repeat) = repeats.get(&subject) else {
            to.write_all(row.text)?;
            continue;
        };
        // A repeat stays as a row of its own only for a frame that the earlier run had not reached.
        let is_first_row = folded.insert(subject);
        if is_first_row || !row.is_repeat {
            let line = merged(row.text, &file.read_span(repeat.clone())?)?;
            to.write_all(line.as_bytes())?;
        }
    }
    Ok(())
}

/// The line of the `new` row, with the fields added that only the `earlier` one has.
fn merged(earlier: &[u8], new: &[u8]) -> serde_json::Result<String> {
    let mut earlier: Object = serde_json::from_slice(earlier)?;
    let mut row: Object = serde_json::from_slice(new)?;
    earlier.retain(|name, _| !FIELDS_OF_ONE_RUN.contains(&name.as_str()));
    row.shift_remove(MARK);

    let mut earlier_faces = faces_of(&earlier)?;
    let mut faces = faces_of(&row)?;
    for face in &mut faces {
        let is_same_face = |other: &Object| have_the_same_box(face, other);
        if let Some(index) = earlier_faces.iter().position(is_same_face) {
            add_missing_fields(face, earlier_faces.remove(index));
        }
    }
    row.insert("faces".into(), to_raw_value(&faces)?);
    add_missing_fields(&mut row, earlier);
    Ok(serde_json::to_string(&row)? + "\n")
}

fn faces_of(row: &Object) -> serde_json::Result<Vec<Object>> {
    let text = row.get("faces").map_or("null", |faces| faces.get());
    let faces: Option<Vec<Object>> = serde_json::from_str(text)?;
    Ok(faces.unwrap_or_default())
}

/// Allows a pixel at each edge, since the faces may have been found on different devices.
fn have_the_same_box(first: &Object, second: &Object) -> bool {
    let edge = |face: &Object, name: &str| face.get(name)?.get().parse::<f64>().ok();
    let agrees = |name| match (edge(first, name), edge(second, name)) {
        (Some(ours), Some(theirs)) => (ours - theirs).abs() <= 1.0,
        _ => false,
    };
    EDGES.into_iter().all(agrees)
}

fn add_missing_fields(to: &mut Object, from: Object) {
    for (name, value) in from {
        to.entry(name).or_insert(value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn face(left: u32, more: &str) -> String {
        format!(r#"{{"top":1,"right":90,"bottom":9,"left":{left}{more}}}"#)
    }

    fn row(faces: [String; 2], more: &str) -> String {
        format!("{{\"path\":\"a\",\"faces\":[{}]{more}}}\n", faces.join(","))
    }

    #[test]
    fn a_face_keeps_its_fields_only_if_it_is_found_again() {
        let earlier = row(
            [face(1, r#","person":3"#), face(50, r#","person":4"#)],
            r#","retry":true,"note":1.50"#,
        );
        let mut new = row([face(30, ""), face(2, r#","crop":"c""#)], "").into_bytes();
        mark(&mut new);
        let expected = row(
            [face(30, ""), face(2, r#","crop":"c","person":3"#)],
            r#","note":1.50"#,
        );
        assert_eq!(merged(earlier.as_bytes(), &new).unwrap(), expected);
    }
}
