//! Finds the sound tracks of an MP4 or a MOV that are muted in their headers.
//!
//! ffmpeg ignores that, so a copy would play them.

use std::fs::File;
use std::io;
use std::ops::Range;

use super::mp4_boxes::{BoxName, find_body, read_range, track_bodies};
use crate::ffmpeg::{TrackInfo, TrackKind};
use crate::file::VideoFile;

/// All the fields that are read lie within this many bytes of a box's start.
const FIELD_BYTES: u64 = 64;

/// Where a handler's box, `hdlr`, says what kind of track it has.
const HANDLER_TYPE: Range<usize> = 8..12;

// Where a track's header, `tkhd`, has its fields. Version 1 has three times of 64 bits where
// version 0 has 32. The volume follows the group.
const LOW_FLAGS_AT: usize = 2;
const GROUP_AT_IN_VERSION_0: usize = 34;
const GROUP_AT_IN_VERSION_1: usize = 46;

const ENABLED_FLAG: u16 = 1;
const NO_GROUP: u16 = 0;

struct TrackHeader {
    is_sound: bool,
    is_enabled: bool,
    has_volume: bool,
    /// A player offers the tracks of one group as alternatives.
    group: u16,
}

struct Sound<'a> {
    info: &'a TrackInfo,
    header: &'a TrackHeader,
}

/// The indices of the sound tracks that no player is meant to play.
pub fn muted_tracks(video: &VideoFile) -> io::Result<Vec<usize>> {
    if !video.is_mp4 {
        return Ok(Vec::new());
    }
    let mut file = File::open(&video.input.path)?;
    let mut headers = Vec::new();
    for track in track_bodies(&mut file)? {
        headers.push(TrackHeader::read(&mut file, track)?);
    }
    // Some writers leave the flag out of every track, even of the video.
    let uses_enabled_flag = headers.iter().any(|header| header.is_enabled);
    let sounds: Vec<Sound<'_>> = video
        .tracks(TrackKind::Sound)
        .zip(headers.iter().filter(|header| header.is_sound))
        .map(|(info, header)| Sound { info, header })
        .collect();

    let mut muted = Vec::new();
    for sound in &sounds {
        let is_alternative = sounds.iter().any(|other| sound.is_alternative_to(other));
        let is_switched_off = uses_enabled_flag && !sound.header.is_enabled && !is_alternative;
        if is_switched_off || !sound.header.has_volume {
            muted.push(sound.info.index);
        }
    }
    Ok(muted)
}

impl Sound<'_> {
    /// Whether `other` is played, and a player offers this track in its place.
    fn is_alternative_to(&self, other: &Self) -> bool {
        let is_played = other.header.is_enabled && other.header.has_volume;
        let shares_group = self.header.group != NO_GROUP && self.header.group == other.header.group;
        // Not every writer puts a film's languages into a group.
        is_played && (shares_group || self.info.language != other.info.language)
    }
}

impl TrackHeader {
    /// A field that is missing does not mute the track.
    fn read(file: &mut File, track: Range<u64>) -> io::Result<Self> {
        let header = read_fields(file, track.clone(), &[b"tkhd"])?;
        let handler = read_fields(file, track, &[b"mdia", b"hdlr"])?;
        let group_at = match header.first() {
            Some(1) => GROUP_AT_IN_VERSION_1,
            _ => GROUP_AT_IN_VERSION_0,
        };
        let volume_at = group_at + size_of::<u16>();
        let number_at = |at: usize| Some(u16::from_be_bytes(*header.get(at..)?.first_chunk()?));
        Ok(Self {
            is_sound: handler.get(HANDLER_TYPE) == Some(b"soun"),
            is_enabled: number_at(LOW_FLAGS_AT).is_none_or(|flags| flags & ENABLED_FLAG != 0),
            has_volume: number_at(volume_at) != Some(0),
            group: number_at(group_at).unwrap_or(NO_GROUP),
        })
    }
}

/// The start of the body at the end of a `path` of boxes, or nothing if there is no such box.
fn read_fields(file: &mut File, within: Range<u64>, path: &[&BoxName]) -> io::Result<Vec<u8>> {
    let body = find_body(file, within, path)?.unwrap_or_default();
    read_range(file, body.start..body.end.min(body.start + FIELD_BYTES))
}
