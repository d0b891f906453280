//! Completes a track's header in a Matroska or WebM file that ffmpeg has just written.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;

use anyhow::{Context, Result};

use super::Mapping;
use crate::video::pictures::Pictures;
use crate::video::viewing::{Sphere, Stereo};

/// The tracks' headers lie within so much of the start.
const MOST_HEAD_BYTES: u64 = 4 << 20;

// The identifiers of elements.
const SEGMENT: &[u8] = b"\x18\x53\x80\x67";
const TRACKS: &[u8] = b"\x16\x54\xae\x6b";
const TRACK: &[u8] = b"\xae";
const NAME: &[u8] = b"\x53\x6e";
const VIDEO: &[u8] = b"\xe0";
const PIXEL_SIZE: [&[u8]; 2] = [b"\xb0", b"\xba"];
const DISPLAY_SIZE: [&[u8]; 2] = [b"\x54\xb0", b"\x54\xba"];
const DISPLAY_UNIT: &[u8] = b"\x54\xb2";
const STEREO_MODE: &[u8] = b"\x53\xb8";
const PROJECTION: &[u8] = b"\x76\x70";
const PROJECTION_TYPE: &[u8] = b"\x76\x71";
const PROJECTION_NUMBERS: &[u8] = b"\x76\x72";
const POSE: [&[u8]; 3] = [b"\x76\x73", b"\x76\x74", b"\x76\x75"];
const VOID: &[u8] = b"\xec";

struct Element<'a> {
    id: &'a [u8],
    /// Where its body is. That may end beyond the bytes that were read.
    body: Range<usize>,
}

/// Its length is written in eight bytes.
fn element(id: &[u8], body: &[u8]) -> Vec<u8> {
    [id, &(1 << 56 | body.len() as u64).to_be_bytes(), body].concat()
}

fn unsigned(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// An identifier or a length. The zeros before the first set bit count the bytes that follow the first.
fn field_at(bytes: &[u8], at: usize) -> Option<&[u8]> {
    let more = bytes.get(at)?.leading_zeros() as usize;
    if more < 8 {
        bytes.get(at..=at + more)
    } else {
        None
    }
}

fn elements(bytes: &[u8], within: Range<usize>) -> impl Iterator<Item = Element<'_>> {
    let mut at = within.start;
    std::iter::from_fn(move || {
        if at >= within.end {
            return None;
        }
        let id = field_at(bytes, at)?;
        let len_field = field_at(bytes, at + id.len())?;
        let marked_len = unsigned(len_field);
        let len = marked_len ^ 1 << (7 * len_field.len());
        let start = at + id.len() + len_field.len();
        at = start.saturating_add(usize::try_from(len).unwrap_or(usize::MAX));
        Some(Element {
            id,
            body: start..at,
        })
    })
}

pub fn complete(file: &mut File, number: usize, pictures: &Pictures) -> Result<()> {
    let mut head = Vec::new();
    file.take(MOST_HEAD_BYTES).read_to_end(&mut head)?;
    let find = |within: Range<usize>, id: &[u8], nth: usize| {
        let found = elements(&head, within)
            .filter(|element| element.id == id)
            .nth(nth);
        found
            .map(|element| element.body)
            .context("its header lacks the track")
    };
    let segment = find(0..head.len(), SEGMENT, 0)?;
    let track = find(find(segment, TRACKS, 0)?, TRACK, number)?;

    let mut completed = Vec::new();
    for Element { id, body } in elements(&head, track.clone()) {
        let body = head.get(body).context("its header is too long")?;
        match id {
            NAME | VOID => {}
            VIDEO => completed.extend(element(id, &completed_video(body, pictures)?)),
            _ => completed.extend(element(id, body)),
        }
    }
    let room = track
        .len()
        .checked_sub(completed.len() + element(VOID, &[]).len());
    completed.extend(element(
        VOID,
        &vec![0; room.context("ffmpeg has left no room in its header")?],
    ));
    file.seek(SeekFrom::Start(track.start as u64))?;
    Ok(file.write_all(&completed)?)
}

fn completed_video(video: &[u8], pictures: &Pictures) -> Result<Vec<u8>> {
    let viewing = pictures.track.viewing;
    let mut completed = Vec::new();
    let mut pixel_size = [0; 2];
    for Element { id, body } in elements(video, 0..video.len()) {
        let body = video.get(body).context("its header is too long")?;
        if let Some(axis) = PIXEL_SIZE.iter().position(|&side| side == id) {
            pixel_size[axis] = unsigned(body);
        }
        let is_replaced =
            viewing.stereo.is_some() && (DISPLAY_SIZE.contains(&id) || id == DISPLAY_UNIT);
        if !is_replaced {
            completed.extend(element(id, body));
        }
    }
    if let Some(stereo) = viewing.stereo {
        completed.extend(stereo_element(stereo));
        completed.extend(eye_size_elements(stereo, pixel_size, pictures));
    }
    if let Some(sphere) = viewing.sphere {
        completed.extend(sphere_element(sphere, pictures));
    }
    Ok(completed)
}

/// The display size of pictures for two eyes is that of one eye's.
fn eye_size_elements(stereo: Stereo, [width, height]: [u64; 2], pictures: &Pictures) -> Vec<u8> {
    let [pixel_width, pixel_height] = pictures.layout.pixel_aspect.map(f64::from);
    let mut size = [width as f64 * pixel_width / pixel_height, height as f64];
    let shared_axis = if stereo == Stereo::TopBottom { 1 } else { 0 };
    size[shared_axis] /= 2.0;
    let sides = DISPLAY_SIZE.into_iter().zip(size);
    sides
        .flat_map(|(id, side)| element(id, &(side.round().max(1.0) as u32).to_be_bytes()))
        .collect()
}

fn stereo_element(stereo: Stereo) -> Vec<u8> {
    let mode = match stereo {
        Stereo::LeftRight => 1,
        Stereo::TopBottom => 3,
        Stereo::RightLeft => 11,
    };
    element(STEREO_MODE, &[mode])
}

fn sphere_element(sphere: Sphere, pictures: &Pictures) -> Vec<u8> {
    let mapping = Mapping::of(sphere.projection, pictures);
    let mut body = element(PROJECTION_TYPE, &[if mapping.is_cubemap { 2 } else { 1 }]);
    body.extend(element(PROJECTION_NUMBERS, &mapping.bytes));
    for (id, degrees) in POSE.into_iter().zip(sphere.pose) {
        body.extend(element(id, &degrees.to_be_bytes()));
    }
    element(PROJECTION, &body)
}
