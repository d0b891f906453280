//! Marks a track of an MP4 or a MOV that ffmpeg has just written.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};

use faceloc::Rect;

use super::projection::projection_bytes;
use crate::error::HeaderError;
use crate::ffmpeg::FrameLayout;
use crate::rewrite::mp4_boxes::{BoxName, HEADER_BYTES, read_range, track_bodies};
use crate::viewing::{Projection, Sphere, Stereo, Viewing};

/// The boxes from a track down to the description of its frames, each with the number of bytes that
/// it has before its children.
const PATH_TO_DESCRIPTION: [(&BoxName, usize); 5] = [
    (b"mdia", 0),
    (b"minf", 0),
    (b"stbl", 0),
    (b"stsd", 8),
    (b"avc1", 78),
];

/// The box of a track's user data, which holds the placeholder.
const USER_DATA: BoxName = *b"udta";

const VERSION_AND_FLAGS: [u8; 4] = [0; 4];

/// An angle is written with 16 bits after the point.
const ONE_DEGREE: f64 = 65536.0;

/// The identifier of the box with the XML of the specification's version 1.
const XML_UUID: u128 = 0xffcc8263_f855_4a93_8814_587a02521fdd;
const RDF_NAMESPACE: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
const SPHERICAL_NAMESPACE: &str = "http://ns.google.com/videos/1.0/spherical/";

struct ChildBox<'a> {
    name: BoxName,
    body: &'a [u8],
}

/// Marks the track with this `number`, in the room of its placeholder.
pub fn mark(
    file: &mut File,
    number: usize,
    viewing: Viewing,
    layout: FrameLayout,
) -> Result<(), HeaderError> {
    let Some(place) = track_bodies(file)?.into_iter().nth(number) else {
        return Err(HeaderError::Unexpected("its index lacks the track"));
    };
    let track = read_range(file, place.clone())?;
    let marked = marked_track(&track, viewing, layout)?;
    file.seek(SeekFrom::Start(place.start))?;
    Ok(file.write_all(&marked)?)
}

/// The new body of a track's box, which is exactly as long as the old.
fn marked_track(
    track: &[u8],
    viewing: Viewing,
    layout: FrameLayout,
) -> Result<Vec<u8>, HeaderError> {
    let mut without_title = Vec::new();
    for child in children(track)? {
        if child.name != USER_DATA {
            without_title.extend(make_box(&child.name, &[child.body]));
        }
    }
    let mut notes = Vec::new();
    if let Some(stereo) = viewing.stereo {
        notes.extend(stereo_box(stereo));
    }
    if let Some(sphere) = viewing.sphere {
        notes.extend(sphere_box(sphere, layout));
    }
    let mut marked = with_inserted(&without_title, &PATH_TO_DESCRIPTION, &notes)?;
    marked.extend(xml_box(viewing).unwrap_or_default());

    let room = track.len().checked_sub(marked.len() + HEADER_BYTES);
    let padding = vec![0; room.ok_or(HeaderError::NoRoom)?];
    marked.extend(make_box(b"free", &[&padding]));
    Ok(marked)
}

/// The `boxes`, with `notes` inserted among the children of the box at the end of a `path`.
fn with_inserted(
    boxes: &[u8],
    path: &[(&BoxName, usize)],
    notes: &[u8],
) -> Result<Vec<u8>, HeaderError> {
    let mut result = Vec::new();
    for (place, child) in children(boxes)?.into_iter().enumerate() {
        match path {
            [(name, fields_len), rest_of_path @ ..] if child.name == **name => {
                let Some((fields, inner)) = child.body.split_at_checked(*fields_len) else {
                    return Err(HeaderError::Unexpected("a box is too short"));
                };
                let inner = with_inserted(inner, rest_of_path, notes)?;
                result.extend(make_box(name, &[fields, &inner]));
            }
            _ => result.extend(make_box(&child.name, &[child.body])),
        }
        // The notes belong after the decoder's settings, and before the optional boxes.
        if path.is_empty() && place == 0 {
            result.extend(notes);
        }
    }
    Ok(result)
}

fn children(mut bytes: &[u8]) -> Result<Vec<ChildBox<'_>>, HeaderError> {
    let mut children = Vec::new();
    while let Some(&[a, b, c, d, name @ ..]) = bytes.first_chunk::<HEADER_BYTES>() {
        let len = u32::from_be_bytes([a, b, c, d]) as usize;
        let Some(body) = bytes.get(HEADER_BYTES..len) else {
            return Err(HeaderError::Unexpected("a box has a wrong length"));
        };
        children.push(ChildBox { name, body });
        bytes = &bytes[len..];
    }
    Ok(children)
}

fn make_box(name: &BoxName, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    let len = (HEADER_BYTES + body.len()) as u32;
    [&len.to_be_bytes(), &name[..], &body].concat()
}

fn stereo_box(stereo: Stereo) -> Vec<u8> {
    let mode = match stereo {
        Stereo::TopBottom => 1,
        Stereo::LeftRight => 2,
        Stereo::RightLeft => 4,
    };
    make_box(b"st3d", &[&VERSION_AND_FLAGS, &[mode]])
}

fn sphere_box(sphere: Sphere, layout: FrameLayout) -> Vec<u8> {
    let angle_bytes = |degrees: f64| ((degrees * ONE_DEGREE).round() as i32).to_be_bytes();
    let angles = sphere.pose.map(angle_bytes);
    let pose = make_box(b"prhd", &[&VERSION_AND_FLAGS, angles.as_flattened()]);

    let mapping_name = match sphere.projection {
        Projection::Cubemap { .. } => b"cbmp",
        Projection::Equirectangular { .. } | Projection::HalfEquirectangular => b"equi",
    };
    let mapping = make_box(
        mapping_name,
        &[&projection_bytes(sphere.projection, layout)],
    );

    let source = make_box(b"svhd", &[&VERSION_AND_FLAGS, b"faceloc\0"]);
    let projection = make_box(b"proj", &[&pose, &mapping]);
    make_box(b"sv3d", &[&source, &projection])
}

/// The notes of version 1, which is all that some programs read. Only a whole sphere gets them.
fn xml_box(viewing: Viewing) -> Option<Vec<u8>> {
    let whole_sphere = Projection::Equirectangular {
        cropped: Rect::default(),
    };
    if viewing.sphere?.projection != whole_sphere {
        return None;
    }
    let mut fields = vec![
        ("Spherical", "true"),
        ("Stitched", "true"),
        ("StitchingSoftware", "faceloc"),
        ("ProjectionType", "equirectangular"),
    ];
    match viewing.stereo {
        Some(Stereo::TopBottom) => fields.push(("StereoMode", "top-bottom")),
        Some(Stereo::LeftRight) => fields.push(("StereoMode", "left-right")),
        // Version 1 has no word for this.
        Some(Stereo::RightLeft) => return None,
        None => {}
    }

    let mut xml = format!(
        "<?xml version=\"1.0\"?>\
         <rdf:SphericalVideo xmlns:rdf=\"{RDF_NAMESPACE}\" \
         xmlns:GSpherical=\"{SPHERICAL_NAMESPACE}\">"
    );
    for (name, value) in fields {
        xml += &format!("<GSpherical:{name}>{value}</GSpherical:{name}>");
    }
    xml += "</rdf:SphericalVideo>";
    Some(make_box(
        b"uuid",
        &[&XML_UUID.to_be_bytes(), xml.as_bytes()],
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A track with the decoder's settings, an optional box, and a title of so many bytes.
    fn marked(title_len: usize) -> Result<Vec<u8>, HeaderError> {
        let mut boxes = [make_box(b"avcC", &[]), make_box(b"pasp", &[])].concat();
        for (name, fields_len) in PATH_TO_DESCRIPTION.into_iter().rev() {
            boxes = make_box(name, &[&vec![0; fields_len], &boxes]);
        }
        boxes.extend(make_box(&USER_DATA, &[&vec![b'x'; title_len]]));
        let viewing = Viewing {
            stereo: Some(Stereo::LeftRight),
            ..Viewing::default()
        };
        let layout = FrameLayout::parse("s:64x32 sar:1/1 i:P").unwrap();
        let marked = marked_track(&boxes, viewing, layout)?;
        assert_eq!(marked.len(), boxes.len());
        Ok(marked)
    }

    #[test]
    fn the_notes_take_the_room_of_the_title() {
        let text = String::from_utf8_lossy(&marked(13).unwrap()).into_owned();
        let place = |name: &str| text.find(name).unwrap();
        assert!(place("avcC") < place("st3d") && place("st3d") < place("pasp"));
        assert!(!text.contains("udta"));
        assert!(matches!(marked(12), Err(HeaderError::NoRoom)));
    }
}
