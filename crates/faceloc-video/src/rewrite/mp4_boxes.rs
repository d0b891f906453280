//! Finds the boxes of an MP4 or a MOV. A box is its length, its name and a body, which may be
//! boxes.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

pub type BoxName = [u8; 4];

/// A box starts with four bytes of length and four of name.
pub const HEADER_BYTES: usize = 8;

/// A length of 1 says that the real one follows the name, in eight more bytes.
const LONG_HEADER_BYTES: u64 = 16;

/// No more of a box's children are looked at.
const MOST_CHILDREN: usize = 4096;

/// Where the body of each track's box is.
pub fn track_bodies(file: &mut (impl Read + Seek)) -> io::Result<Vec<Range<u64>>> {
    let whole_file = 0..file.seek(SeekFrom::End(0))?;
    match find_body(file, whole_file, &[b"moov"])? {
        Some(index) => child_bodies(file, index, b"trak"),
        None => Ok(Vec::new()),
    }
}

/// Where the body of the box at the end of a `path` of nested boxes is.
pub fn find_body(
    file: &mut (impl Read + Seek),
    mut within: Range<u64>,
    path: &[&BoxName],
) -> io::Result<Option<Range<u64>>> {
    for name in path {
        let Some(body) = child_bodies(file, within, name)?.into_iter().next() else {
            return Ok(None);
        };
        within = body;
    }
    Ok(Some(within))
}

/// Reads a range of a file, or as much of it as the file has.
pub fn read_range(file: &mut (impl Read + Seek), range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(range.start))?;
    file.take(range.end - range.start).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Where the bodies of the boxes with this `name` are. The search ends at a box of a wrong length.
fn child_bodies(
    file: &mut (impl Read + Seek),
    within: Range<u64>,
    name: &BoxName,
) -> io::Result<Vec<Range<u64>>> {
    let mut bodies = Vec::new();
    let mut start = within.start;
    for _ in 0..MOST_CHILDREN {
        let room = within.end - start;
        let bytes = read_range(file, start..start + room.min(LONG_HEADER_BYTES))?;
        let Some(header) = Header::parse(&bytes, room) else {
            break;
        };
        let end = start + header.box_len.min(room);
        if header.name == *name {
            bodies.push(start + header.len..end);
        }
        start = end;
    }
    Ok(bodies)
}

struct Header {
    name: BoxName,
    len: u64,
    /// The length of the header and the body together.
    box_len: u64,
}

impl Header {
    /// `room` is the number of bytes from this header to the end of its parent.
    fn parse(bytes: &[u8], room: u64) -> Option<Self> {
        let (&short_len, rest) = bytes.split_first_chunk()?;
        let (&name, rest) = rest.split_first_chunk()?;
        let mut header = Self {
            name,
            len: HEADER_BYTES as u64,
            box_len: u32::from_be_bytes(short_len).into(),
        };
        match header.box_len {
            0 => header.box_len = room,
            1 => {
                header.len = LONG_HEADER_BYTES;
                header.box_len = u64::from_be_bytes(*rest.first_chunk()?);
            }
            _ => {}
        }
        (header.box_len >= header.len).then_some(header)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    #[test]
    fn tracks_are_found_behind_every_form_of_length() {
        let long_box = b"\0\0\0\x01mdat\0\0\0\0\0\0\0\x12ab";
        let box_to_the_end = b"\0\0\0\0moov";
        let tracks = b"\0\0\0\x09trakc\0\0\0\x0atrakde";
        let too_short = b"\0\0\0\x07trak";
        let file = [&long_box[..], box_to_the_end, tracks, too_short].concat();
        let bodies = track_bodies(&mut Cursor::new(file)).unwrap();
        assert_eq!(bodies, [34..35, 43..45]);
    }
}
