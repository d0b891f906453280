//! Which sound tracks of an MP4 or a MOV are muted in their headers. ffmpeg pays that no heed, so a copy would play them.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use crate::video::contents::{Kind, Track};
use crate::video::file::Video;

/// No more of a box's children are looked at.
const MOST_BOXES: usize = 4096;

/// What a track's header says.
struct Header {
    is_sound: bool,
    is_enabled: bool,
    has_volume: bool,
    /// A player offers the tracks of one group as alternatives. 0 is no group.
    group: u16,
}

/// The indices of the sound tracks that no player is meant to play.
pub fn muted_tracks(video: &Video) -> io::Result<Vec<usize>> {
    if video.format != "mov" {
        return Ok(Vec::new());
    }
    let headers = read_headers(&mut File::open(&video.path)?)?;
    // Some writers leave the flag out of every track, that of the pictures too.
    let has_flags = headers.iter().any(|header| header.is_enabled);
    let sounds: Vec<(&Track, &Header)> = video
        .tracks(Kind::Sound)
        .zip(headers.iter().filter(|header| header.is_sound))
        .collect();
    let is_alternative = |track: &Track, header: &Header| {
        let mut heard = sounds
            .iter()
            .filter(|(_, other)| other.is_enabled && other.has_volume);
        heard.any(|(other_track, other)| {
            let shares_group = header.group != 0 && header.group == other.group;
            // Not every writer puts a film's languages into a group.
            shares_group || track.language != other_track.language
        })
    };

    let mut muted = Vec::new();
    for &(track, header) in &sounds {
        let is_switched_off = has_flags && !header.is_enabled && !is_alternative(track, header);
        if is_switched_off || !header.has_volume {
            muted.push(track.index);
        }
    }
    Ok(muted)
}

fn read_headers(file: &mut File) -> io::Result<Vec<Header>> {
    let whole = 0..file.metadata()?.len();
    let Some(index) = find(file, whole, &[b"moov"])? else {
        return Ok(Vec::new());
    };
    let mut headers = Vec::new();
    for track in bodies(file, index, b"trak")? {
        let header = first_bytes(file, track.clone(), &[b"tkhd"])?;
        let handler = first_bytes(file, track, &[b"mdia", b"hdlr"])?;
        // Version 1 has three times of 64 bits, where version 0 has 32.
        let group_at = if header.first() == Some(&1) { 46 } else { 34 };
        let number_at = |at: usize| Some(u16::from_be_bytes(*header.get(at..)?.first_chunk()?));
        headers.push(Header {
            is_sound: handler.get(8..12) == Some(b"soun"),
            is_enabled: number_at(2).is_none_or(|flags| flags & 1 != 0),
            has_volume: number_at(group_at + 2) != Some(0),
            group: number_at(group_at).unwrap_or_default(),
        });
    }
    Ok(headers)
}

/// The start of the body at the end of a `path` of boxes. It is empty if there is no such box.
fn first_bytes(file: &mut File, within: Range<u64>, path: &[&[u8; 4]]) -> io::Result<Vec<u8>> {
    let body = find(file, within, path)?.unwrap_or_default();
    read_at(file, body.start, (body.end - body.start).min(64))
}

fn find(
    file: &mut File,
    mut within: Range<u64>,
    path: &[&[u8; 4]],
) -> io::Result<Option<Range<u64>>> {
    for name in path {
        let Some(body) = bodies(file, within, name)?.into_iter().next() else {
            return Ok(None);
        };
        within = body;
    }
    Ok(Some(within))
}

/// Where the bodies of the boxes with this `name` are. The list ends at a box with a wrong length.
fn bodies(file: &mut File, within: Range<u64>, name: &[u8; 4]) -> io::Result<Vec<Range<u64>>> {
    let mut found = Vec::new();
    let mut at = within.start;
    for _ in 0..MOST_BOXES {
        let room = within.end - at;
        let start = read_at(file, at, room.min(16))?;
        let Some((&[a, b, c, d, own_name @ ..], rest)) = start.split_first_chunk::<8>() else {
            break;
        };
        let (header_len, len) = match (u32::from_be_bytes([a, b, c, d]), rest.first_chunk()) {
            (0, _) => (8, room),
            (1, Some(&long_len)) => (16, u64::from_be_bytes(long_len)),
            (len, _) => (8, len.into()),
        };
        if len < header_len {
            break;
        }
        let end = at + len.min(room);
        if own_name == *name {
            found.push(at + header_len..end);
        }
        at = end;
    }
    Ok(found)
}

fn read_at(file: &mut File, at: u64, most_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(at))?;
    file.take(most_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}
