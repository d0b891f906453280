//! Marks a track of a Matroska or WebM file that ffmpeg has just written.
//!
//! Such a file is a tree of elements. Each is an identifier, a length and a body.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;

use super::projection::projection_bytes;
use crate::error::HeaderError;
use crate::ffmpeg::FrameLayout;
use crate::viewing::{Projection, Sphere, Stereo, Viewing};

/// The tracks' headers lie within this many bytes of the start.
const MOST_HEAD_BYTES: u64 = 4 << 20;

/// The bit that marks a length as one of eight bytes.
const EIGHT_BYTE_MARK: u64 = 1 << 56;

// The identifiers of elements.
const SEGMENT: &[u8] = b"\x18\x53\x80\x67";
const TRACKS: &[u8] = b"\x16\x54\xae\x6b";
const TRACK_ENTRY: &[u8] = b"\xae";
const NAME: &[u8] = b"\x53\x6e";
const VIDEO: &[u8] = b"\xe0";
const PIXEL_WIDTH: &[u8] = b"\xb0";
const PIXEL_HEIGHT: &[u8] = b"\xba";
const DISPLAY_WIDTH: &[u8] = b"\x54\xb0";
const DISPLAY_HEIGHT: &[u8] = b"\x54\xba";
const DISPLAY_UNIT: &[u8] = b"\x54\xb2";
const STEREO_MODE: &[u8] = b"\x53\xb8";
const PROJECTION: &[u8] = b"\x76\x70";
const PROJECTION_TYPE: &[u8] = b"\x76\x71";
const PROJECTION_PRIVATE: &[u8] = b"\x76\x72";
const YAW_PITCH_AND_ROLL: [&[u8]; 3] = [b"\x76\x73", b"\x76\x74", b"\x76\x75"];
const VOID: &[u8] = b"\xec";

struct Element<'a> {
    id: &'a [u8],
    /// Where the body is. It may end beyond the bytes that were read.
    place: Range<usize>,
}

impl Element<'_> {
    fn body<'b>(&self, bytes: &'b [u8]) -> Result<&'b [u8], HeaderError> {
        let body = bytes.get(self.place.clone());
        body.ok_or(HeaderError::Unexpected("its header is too long"))
    }
}

/// Marks the track with this `number`, in the room of its placeholder.
pub fn mark(
    file: &mut File,
    number: usize,
    viewing: Viewing,
    layout: FrameLayout,
) -> Result<(), HeaderError> {
    let mut head = Vec::new();
    file.take(MOST_HEAD_BYTES).read_to_end(&mut head)?;
    let Some(track) = find_track(&head, number) else {
        return Err(HeaderError::Unexpected("its header lacks the track"));
    };

    let mut marked = Vec::new();
    for child in elements(&head, track.clone()) {
        let body = child.body(&head)?;
        match child.id {
            NAME | VOID => {}
            VIDEO => marked.extend(make_element(VIDEO, &marked_video(body, viewing, layout)?)),
            id => marked.extend(make_element(id, body)),
        }
    }
    let used_len = marked.len() + make_element(VOID, &[]).len();
    let room = track.len().checked_sub(used_len);
    let padding = vec![0; room.ok_or(HeaderError::NoRoom)?];
    marked.extend(make_element(VOID, &padding));

    file.seek(SeekFrom::Start(track.start as u64))?;
    Ok(file.write_all(&marked)?)
}

/// Where the body of a track's entry is.
fn find_track(head: &[u8], number: usize) -> Option<Range<usize>> {
    let segment = elements(head, 0..head.len()).find(|element| element.id == SEGMENT)?;
    let tracks = elements(head, segment.place).find(|element| element.id == TRACKS)?;
    let mut entries = elements(head, tracks.place).filter(|element| element.id == TRACK_ENTRY);
    Some(entries.nth(number)?.place)
}

/// The new body of a track's element `Video`.
fn marked_video(
    video: &[u8],
    viewing: Viewing,
    layout: FrameLayout,
) -> Result<Vec<u8>, HeaderError> {
    let mut marked = Vec::new();
    let mut width = 0;
    let mut height = 0;
    for child in elements(video, 0..video.len()) {
        let body = child.body(video)?;
        match child.id {
            PIXEL_WIDTH => width = unsigned(body),
            PIXEL_HEIGHT => height = unsigned(body),
            // These are written anew below.
            DISPLAY_WIDTH | DISPLAY_HEIGHT | DISPLAY_UNIT if viewing.stereo.is_some() => continue,
            _ => {}
        }
        marked.extend(make_element(child.id, body));
    }
    if let Some(stereo) = viewing.stereo {
        marked.extend(stereo_element(stereo));
        marked.extend(display_size_elements(stereo, [width, height], layout));
    }
    if let Some(sphere) = viewing.sphere {
        marked.extend(sphere_element(sphere, layout));
    }
    Ok(marked)
}

/// In a track for two eyes, the display size is that of one eye's picture.
fn display_size_elements(stereo: Stereo, stored_size: [u64; 2], layout: FrameLayout) -> Vec<u8> {
    let [stored_width, stored_height] = stored_size.map(|side| side as f64);
    let [pixel_width, pixel_height] = layout.pixel_aspect.map(f64::from);
    let mut width = stored_width * pixel_width / pixel_height;
    let mut height = stored_height;
    match stereo {
        Stereo::TopBottom => height /= 2.0,
        Stereo::LeftRight | Stereo::RightLeft => width /= 2.0,
    }
    let side_element =
        |id, side: f64| make_element(id, &(side.round().max(1.0) as u32).to_be_bytes());
    [
        side_element(DISPLAY_WIDTH, width),
        side_element(DISPLAY_HEIGHT, height),
    ]
    .concat()
}

fn stereo_element(stereo: Stereo) -> Vec<u8> {
    let mode = match stereo {
        Stereo::LeftRight => 1,
        Stereo::TopBottom => 3,
        Stereo::RightLeft => 11,
    };
    make_element(STEREO_MODE, &[mode])
}

fn sphere_element(sphere: Sphere, layout: FrameLayout) -> Vec<u8> {
    let projection_type = match sphere.projection {
        Projection::Equirectangular { .. } | Projection::HalfEquirectangular => 1,
        Projection::Cubemap { .. } => 2,
    };
    let numbers = projection_bytes(sphere.projection, layout);
    let mut body = make_element(PROJECTION_TYPE, &[projection_type]);
    body.extend(make_element(PROJECTION_PRIVATE, &numbers));
    for (id, degrees) in YAW_PITCH_AND_ROLL.into_iter().zip(sphere.pose) {
        body.extend(make_element(id, &degrees.to_be_bytes()));
    }
    make_element(PROJECTION, &body)
}

fn make_element(id: &[u8], body: &[u8]) -> Vec<u8> {
    let len = EIGHT_BYTE_MARK | body.len() as u64;
    [id, &len.to_be_bytes(), body].concat()
}

/// The elements that start within a range of `bytes`.
fn elements(bytes: &[u8], within: Range<usize>) -> impl Iterator<Item = Element<'_>> {
    let mut at = within.start;
    std::iter::from_fn(move || {
        if at >= within.end {
            return None;
        }
        let element = element_at(bytes, at)?;
        at = element.place.end;
        Some(element)
    })
}

fn element_at(bytes: &[u8], at: usize) -> Option<Element<'_>> {
    let id = variable_field(bytes, at)?;
    let len_field = variable_field(bytes, at + id.len())?;
    // The first set bit only tells how long the field is.
    let mark = 1 << (7 * len_field.len());
    let len = usize::try_from(unsigned(len_field) ^ mark).unwrap_or(usize::MAX);
    let start = at + id.len() + len_field.len();
    let place = start..start.saturating_add(len);
    Some(Element { id, place })
}

/// An identifier or a length. The zeros before its first set bit count the bytes after the first.
fn variable_field(bytes: &[u8], at: usize) -> Option<&[u8]> {
    let first = *bytes.get(at)?;
    if first == 0 {
        return None;
    }
    bytes.get(at..=at + first.leading_zeros() as usize)
}

fn unsigned(big_endian: &[u8]) -> u64 {
    let append = |number: u64, &byte: &u8| (number << 8) | u64::from(byte);
    big_endian.iter().fold(0, append)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_track_for_two_eyes_is_displayed_in_the_size_of_one() {
        let video = b"\xb0\x81\x40\xba\x81\x20\x54\xb0\x81\x40";
        let viewing = Viewing {
            stereo: Some(Stereo::TopBottom),
            ..Viewing::default()
        };
        let layout = FrameLayout::parse("s:64x32 sar:2/1 i:P").unwrap();
        let marked = marked_video(video, viewing, layout).unwrap();
        let fields: Vec<(&[u8], u64)> = elements(&marked, 0..marked.len())
            .map(|element| (element.id, unsigned(&marked[element.place])))
            .collect();
        let expected = [
            (PIXEL_WIDTH, 64),
            (PIXEL_HEIGHT, 32),
            (STEREO_MODE, 3),
            (DISPLAY_WIDTH, 128),
            (DISPLAY_HEIGHT, 16),
        ];
        assert_eq!(fields, expected);
    }
}
