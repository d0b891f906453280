//! Completes a track's header in an MP4 or a MOV that ffmpeg has just written.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};

use anyhow::{Context, Result, ensure};

use super::Mapping;
use crate::video::pictures::Pictures;
use crate::video::viewing::{Projection, Sphere, Stereo, Viewing};

/// A box starts with its length and its name.
const HEADER_BYTES: usize = 8;

/// The boxes from a track down to the description of its pictures, and the bytes that each has before its children.
const TO_DESCRIPTION: [(&[u8; 4], usize); 5] = [
    (b"mdia", 0),
    (b"minf", 0),
    (b"stbl", 0),
    (b"stsd", 8),
    (b"avc1", 78),
];

const VERSION_AND_FLAGS: [u8; 4] = [0; 4];

/// Marks the XML of the first version.
const XML_UUID: u128 = 0xffcc8263_f855_4a93_8814_587a02521fdd;

struct Child<'a> {
    name: [u8; 4],
    body: &'a [u8],
}

fn boxed(name: &[u8; 4], parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [
        &((HEADER_BYTES + body.len()) as u32).to_be_bytes(),
        &name[..],
        &body,
    ]
    .concat()
}

fn children(mut bytes: &[u8]) -> Result<Vec<Child<'_>>> {
    let mut children = Vec::new();
    while let Some((&[a, b, c, d, name @ ..], _)) = bytes.split_first_chunk::<HEADER_BYTES>() {
        let len = u32::from_be_bytes([a, b, c, d]) as usize;
        children.push(Child {
            name,
            body: bytes
                .get(HEADER_BYTES..len)
                .context("a box has a wrong length")?,
        });
        bytes = &bytes[len..];
    }
    Ok(children)
}

/// The children in `bytes`, with `more` among those at the end of a `path`.
fn with_added(bytes: &[u8], path: &[(&[u8; 4], usize)], more: &[u8]) -> Result<Vec<u8>> {
    let mut result = Vec::new();
    for (place, Child { name, body }) in children(bytes)?.into_iter().enumerate() {
        match path {
            [(next, own_bytes), rest @ ..] if name == **next => {
                let (own, inner) = body
                    .split_at_checked(*own_bytes)
                    .context("a box is too short")?;
                result.extend(boxed(&name, &[own, &with_added(inner, rest, more)?]));
            }
            _ => result.extend(boxed(&name, &[body])),
        }
        // They belong after the decoder's settings, and before the optional boxes.
        if path.is_empty() && place == 0 {
            result.extend(more);
        }
    }
    Ok(result)
}

/// The body of the index, which is near the start, and where that body is.
fn read_index(file: &mut File) -> Result<(u64, Vec<u8>)> {
    loop {
        let mut header = [0; HEADER_BYTES];
        file.read_exact(&mut header)?;
        let [a, b, c, d, name @ ..] = header;
        let len = u32::from_be_bytes([a, b, c, d])
            .checked_sub(HEADER_BYTES as u32)
            .context("it has no index")?;
        if name == *b"moov" {
            let start = file.stream_position()?;
            let mut index = vec![0; len as usize];
            file.read_exact(&mut index)?;
            return Ok((start, index));
        }
        file.seek_relative(len.into())?;
    }
}

pub fn complete(file: &mut File, number: usize, pictures: &Pictures) -> Result<()> {
    let (mut start, index) = read_index(file)?;
    let mut tracks_before = 0;
    for Child { name, body } in children(&index)? {
        start += HEADER_BYTES as u64;
        if name == *b"trak" {
            if tracks_before == number {
                file.seek(SeekFrom::Start(start))?;
                return Ok(file.write_all(&completed_track(body, pictures)?)?);
            }
            tracks_before += 1;
        }
        start += body.len() as u64;
    }
    anyhow::bail!("its index lacks the track")
}

/// It is as long as the `track` was.
fn completed_track(track: &[u8], pictures: &Pictures) -> Result<Vec<u8>> {
    let viewing = pictures.track.viewing;
    let without_title = children(track)?
        .into_iter()
        .filter(|child| child.name != *b"udta");
    let without_title: Vec<u8> = without_title
        .flat_map(|child| boxed(&child.name, &[child.body]))
        .collect();
    let stereo = viewing.stereo.map(stereo_box).unwrap_or_default();
    let sphere = viewing
        .sphere
        .map(|sphere| sphere_box(sphere, pictures))
        .unwrap_or_default();
    let mut completed = with_added(&without_title, &TO_DESCRIPTION, &[stereo, sphere].concat())?;
    completed.extend(xml_box(viewing).unwrap_or_default());

    ensure!(
        completed.len() + HEADER_BYTES <= track.len(),
        "ffmpeg has left no room in its header"
    );
    let room = track.len() - completed.len() - HEADER_BYTES;
    completed.extend(boxed(b"free", &[&vec![0; room]]));
    Ok(completed)
}

fn stereo_box(stereo: Stereo) -> Vec<u8> {
    let mode = match stereo {
        Stereo::TopBottom => 1,
        Stereo::LeftRight => 2,
        Stereo::RightLeft => 4,
    };
    boxed(b"st3d", &[&VERSION_AND_FLAGS, &[mode]])
}

fn sphere_box(sphere: Sphere, pictures: &Pictures) -> Vec<u8> {
    let pose = sphere
        .pose
        .map(|degrees| ((degrees * 65536.0).round() as i32).to_be_bytes());
    let pose = boxed(b"prhd", &[&VERSION_AND_FLAGS, pose.as_flattened()]);
    let mapping = Mapping::of(sphere.projection, pictures);
    let mapping = boxed(
        if mapping.is_cubemap { b"cbmp" } else { b"equi" },
        &[&mapping.bytes],
    );
    let source = boxed(b"svhd", &[&VERSION_AND_FLAGS, b"faceloc\0"]);
    boxed(b"sv3d", &[&source, &boxed(b"proj", &[&pose, &mapping])])
}

/// The first version, which is all that some programs read. It is written for a whole sphere only.
fn xml_box(viewing: Viewing) -> Option<Vec<u8>> {
    if viewing.sphere?.projection != Projection::Equirectangular([0.0; 4]) {
        return None;
    }
    let mut tags = vec![
        ("Spherical", "true"),
        ("Stitched", "true"),
        ("StitchingSoftware", "faceloc"),
        ("ProjectionType", "equirectangular"),
    ];
    match viewing.stereo {
        Some(Stereo::TopBottom) => tags.push(("StereoMode", "top-bottom")),
        Some(Stereo::LeftRight) => tags.push(("StereoMode", "left-right")),
        Some(Stereo::RightLeft) => return None,
        None => {}
    }
    let tags: String = tags
        .iter()
        .map(|(name, value)| format!("<GSpherical:{name}>{value}</GSpherical:{name}>"))
        .collect();
    let names = r#"xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:GSpherical="http://ns.google.com/videos/1.0/spherical/""#;
    let xml =
        format!(r#"<?xml version="1.0"?><rdf:SphericalVideo {names}>{tags}</rdf:SphericalVideo>"#);
    Some(boxed(b"uuid", &[&XML_UUID.to_be_bytes(), xml.as_bytes()]))
}
