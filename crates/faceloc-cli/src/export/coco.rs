//! COCO's one JSON file. Its ids count from 1.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::data_set::{DataSet, Face, Image};
use crate::terminal;

/// How COCO marks a point that is labelled and can be seen.
const VISIBLE: u8 = 2;

pub fn write(set: &DataSet, to: &mut dyn Write) -> io::Result<()> {
    let info =
        json!({"description": "Model-labelled by faceloc", "version": env!("CARGO_PKG_VERSION")});
    write!(to, "{{\"info\":{info},\"licenses\":[]")?;
    write_list(
        to,
        "categories",
        set.classes
            .iter()
            .zip(1..)
            .map(|(name, id)| category(set, name, id)),
    )?;
    write_list(
        to,
        "images",
        set.images.iter().zip(1..).map(|(each, id)| image(each, id)),
    )?;
    write_list(
        to,
        "annotations",
        set.faces()
            .zip(1..)
            .map(|(face, id)| annotation(set, face, id)),
    )?;
    writeln!(to, "}}")
}

/// Each entry has a line of its own, and only one is held at a time.
fn write_list(
    to: &mut dyn Write,
    key: &str,
    entries: impl Iterator<Item = Value>,
) -> io::Result<()> {
    write!(to, ",\n\"{key}\":[")?;
    for (index, entry) in entries.enumerate() {
        write!(
            to,
            "{}\n{}",
            if index == 0 { "" } else { "," },
            in_ascii(&terminal::json(&entry)?)
        )?;
    }
    write!(to, "\n]")
}

/// pycocotools opens the file in the system's encoding, which on Windows is not UTF-8.
fn in_ascii(json: &str) -> String {
    let unit = |unit: u16| {
        if unit < 0x80 {
            char::from(unit as u8).into()
        } else {
            format!("\\u{unit:04x}")
        }
    };
    if json.is_ascii() {
        json.into()
    } else {
        json.encode_utf16().map(unit).collect()
    }
}

fn category(set: &DataSet, name: &str, id: usize) -> Value {
    let mut category = json!({"id": id, "name": name, "supercategory": name});
    if let Some(points) = set.points {
        (category["keypoints"], category["skeleton"]) = (points.names().into(), json!([]));
    }
    category
}

fn image(
    Image {
        path,
        width,
        height,
        ..
    }: &Image,
    id: usize,
) -> Value {
    if path.to_str().is_none() {
        log::warn!(
            "{}: this name is not UTF-8, so its file_name does not lead to it",
            terminal::printable(path)
        );
    }
    json!({"id": id, "file_name": path.to_string_lossy(), "width": width, "height": height})
}

fn annotation(set: &DataSet, (index, image, face): (usize, &Image, &Face), id: usize) -> Value {
    let rectangle @ [_, _, width, height] = face.rectangle();
    let mut annotation = json!({
        "id": id,
        "image_id": index + 1,
        "category_id": set.class_of(face) + 1,
        "bbox": rectangle,
        "area": width * height,
        "iscrowd": 0,
    });
    if let Some(score) = face.score {
        annotation["score"] = score.into();
    }
    if set.points.is_some() {
        let points = set.points_of(image, face);
        let triple = |point: &Option<[f64; 2]>| {
            point.map_or([0, 0, 0].map(Value::from), |[x, y]| {
                [x.into(), y.into(), VISIBLE.into()]
            })
        };
        annotation["keypoints"] = points.iter().flat_map(triple).collect();
        annotation["num_keypoints"] = points.iter().flatten().count().into();
    }
    annotation
}
