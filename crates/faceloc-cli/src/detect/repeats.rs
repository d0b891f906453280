//! Inputs that have rows, and are searched again for a picture or a sidecar.
//!
//! Their earlier rows stay meanwhile, and the new ones are added at the end with `"again":true`. When the run ends, or the
//! next one starts, each is folded into its earlier row. So a kill loses neither the rows nor the work, and a row keeps
//! what others have added to it, such as a face's `person`.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::Result;
use indexmap::IndexMap;
use serde_json::value::{RawValue, to_raw_value};

use super::row_file::{Key, RowFile};
use super::stored_row::StoredRow;

const MARK: &str = "again";

/// The fields that say what happened in one run, and do not hold for another.
const OF_ONE_RUN: [&str; 3] = [MARK, "retry", "warning"];

const EDGES: [&str; 4] = ["top", "right", "bottom", "left"];

/// A row or a face, with its fields in their order and as their text.
type Object = IndexMap<String, Box<RawValue>>;

/// An input, and for a video one of its frames.
type Subject = (Key, Option<u64>);

/// `line` is a row with its line feed.
pub fn marked(mut line: Vec<u8>) -> Vec<u8> {
    line.truncate(line.len() - b"}\n".len());
    line.extend(format!(",\"{MARK}\":true}}\n").bytes());
    line
}

pub fn fold(file: &mut RowFile) -> Result<()> {
    let mut repeats: HashMap<Subject, Range<u64>> = HashMap::new();
    file.read_rows(|row, bytes| {
        if row.is_repeat {
            repeats.insert(subject(row), bytes);
        }
        Ok(())
    })?;
    if repeats.is_empty() {
        return Ok(());
    }
    let inputs: HashSet<Key> = repeats.keys().map(|(key, _)| *key).collect();
    let mut folded = HashSet::new();
    file.rewrite_rows(|row, read| {
        let subject = subject(row);
        if row.is_error() && inputs.contains(&subject.0) {
            return Ok(None);
        }
        let Some(repeat) = repeats.get(&subject) else {
            return Ok(Some(row.text.into()));
        };
        // A repeat stays by itself only for a frame that the earlier run had not reached.
        if !folded.insert(subject) && row.is_repeat {
            return Ok(None);
        }
        merged(row.text, &read(repeat.clone())?).map(Some)
    })
}

fn subject(row: &StoredRow<'_>) -> Subject {
    (Key::of(&row.path.path()), row.frame)
}

/// The `new` row, with the fields that only the `earlier` one has.
fn merged(earlier: &[u8], new: &[u8]) -> Result<Vec<u8>> {
    let mut earlier: Object = serde_json::from_slice(earlier)?;
    let mut row: Object = serde_json::from_slice(new)?;
    earlier.retain(|name, _| !OF_ONE_RUN.contains(&name.as_str()));
    row.shift_remove(MARK);

    let mut earlier_faces = faces(&earlier)?;
    let mut new_faces = faces(&row)?;
    for face in &mut new_faces {
        if let Some(index) = earlier_faces
            .iter()
            .position(|other| has_the_same_box(face, other))
        {
            add_missing(face, earlier_faces.remove(index));
        }
    }
    row.insert("faces".into(), to_raw_value(&new_faces)?);
    add_missing(&mut row, earlier);
    Ok((serde_json::to_string(&row)? + "\n").into())
}

fn faces(row: &Object) -> serde_json::Result<Vec<Object>> {
    let faces: Option<Vec<Object>> =
        serde_json::from_str(row.get("faces").map_or("null", |faces| faces.get()))?;
    Ok(faces.unwrap_or_default())
}

/// Another device may have moved an edge by a pixel.
fn has_the_same_box(a: &Object, b: &Object) -> bool {
    let edge = |face: &Object, name: &str| face.get(name)?.get().parse::<f64>().ok();
    EDGES.iter().all(|name| {
        edge(a, name)
            .zip(edge(b, name))
            .is_some_and(|(a, b)| (a - b).abs() <= 1.0)
    })
}

fn add_missing(to: &mut Object, from: Object) {
    for (name, value) in from {
        to.entry(name).or_insert(value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_face_keeps_its_fields_only_if_it_is_found_again() {
        let face = |left: u32, more: &str| {
            format!(r#"{{"top":1,"right":90,"bottom":9,"left":{left}{more}}}"#)
        };
        let row = |faces: [String; 2], more: &str| {
            format!("{{\"path\":\"a\",\"faces\":[{}]{more}}}\n", faces.join(","))
        };
        let earlier = row(
            [face(1, r#","person":3"#), face(50, r#","person":4"#)],
            r#","retry":true,"note":1.50"#,
        );
        let new = marked(row([face(30, ""), face(2, r#","crop":"c""#)], "").into());
        let expected = row(
            [face(30, ""), face(2, r#","crop":"c","person":3"#)],
            r#","note":1.50"#,
        );
        assert_eq!(
            String::from_utf8(merged(earlier.as_bytes(), &new).unwrap()).unwrap(),
            expected
        );
    }
}
