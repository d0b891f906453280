//! COCO's one JSON file. Its ids count from 1.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::data_set::{DataSet, LabelledFace, LabelledImage};
use crate::escape;

/// How COCO marks a point that is labelled and can be seen.
const VISIBLE: u8 = 2;

/// Writes a data set in COCO's format.
pub fn write_coco(set: &DataSet, to: &mut dyn Write) -> io::Result<()> {
    let info = json!({
        "description": "Model-labelled by faceloc",
        "version": env!("CARGO_PKG_VERSION"),
    });
    write!(to, "{{\"info\":{info},\"licenses\":[]")?;

    let classes = (1..).zip(&set.classes);
    let categories = classes.map(|(id, name)| category(set, id, name));
    write_list(to, "categories", categories)?;

    let images = (1..).zip(&set.images);
    let image_entries = images.clone().map(|(id, image)| image_entry(id, image));
    write_list(to, "images", image_entries)?;

    let annotations = images.flat_map(|(image_id, image)| {
        let faces = image.faces.iter();
        faces.map(move |face| annotation(set, image_id, image, face))
    });
    write_list(to, "annotations", (1..).zip(annotations).map(with_id))?;
    writeln!(to, "}}")
}

fn with_id((id, mut entry): (usize, Value)) -> Value {
    entry["id"] = id.into();
    entry
}

/// Each entry has a line of its own, and only one is in memory at a time.
fn write_list(
    to: &mut dyn Write,
    key: &str,
    entries: impl Iterator<Item = Value>,
) -> io::Result<()> {
    write!(to, ",\n\"{key}\":[")?;
    let mut separator = "";
    for entry in entries {
        write!(to, "{separator}\n{}", in_ascii(escape::json(&entry)?))?;
        separator = ",";
    }
    write!(to, "\n]")
}

/// pycocotools opens the file in the system's encoding, which on Windows is not UTF-8.
fn in_ascii(json: String) -> String {
    if json.is_ascii() {
        return json;
    }
    let mut ascii = String::new();
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => ascii.push(byte.into()),
            _ => ascii += &format!("\\u{unit:04x}"),
        }
    }
    ascii
}

fn category(set: &DataSet, id: usize, name: &str) -> Value {
    let mut category = json!({"id": id, "name": name, "supercategory": name});
    if let Some(kind) = set.point_kind {
        category["keypoints"] = kind.names().into();
        category["skeleton"] = json!([]);
    }
    category
}

fn image_entry(id: usize, image: &LabelledImage) -> Value {
    if image.path.to_str().is_none() {
        log::warn!(
            "{}: this name is not UTF-8, so its file_name does not lead to it",
            escape::printable(&image.path)
        );
    }
    json!({
        "id": id,
        "file_name": image.path.to_string_lossy(),
        "width": image.width,
        "height": image.height,
    })
}

/// A face's entry, without its id.
fn annotation(set: &DataSet, image_id: usize, image: &LabelledImage, face: &LabelledFace) -> Value {
    let rect = face.rect();
    let mut annotation = json!({
        "image_id": image_id,
        "category_id": set.class_of(face) + 1,
        "bbox": [rect.left, rect.top, rect.width(), rect.height()],
        "area": rect.width() * rect.height(),
        "iscrowd": 0,
    });
    if let Some(score) = face.score {
        annotation["score"] = score.into();
    }
    if set.point_kind.is_some() {
        let points = set.points_of(image, face);
        let mut triples = Vec::new();
        for point in &points {
            triples.extend(match point {
                Some([x, y]) => [json!(x), json!(y), json!(VISIBLE)],
                None => [json!(0), json!(0), json!(0)],
            });
        }
        annotation["keypoints"] = triples.into();
        annotation["num_keypoints"] = points.iter().flatten().count().into();
    }
    annotation
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_beyond_ascii_is_escaped_as_json_has_it() {
        assert_eq!(in_ascii("aä🙂".into()), r"a\u00e4\ud83d\ude42");
    }
}
