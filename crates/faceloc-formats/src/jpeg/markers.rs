//! One walk over a JPEG's markers, which finds its metadata and mends the faults that libjpeg overlooks.

use std::ops::Range;

use faceloc_tensor::Size;
use memchr::{memchr, memmem};

use crate::{Cause, Flaw, memory};

pub const STUFFING: u8 = 0x00;
const HUFFMAN_TABLES: u8 = 0xc4;
const ARITHMETIC_TABLES: u8 = 0xcc;
pub const END_OF_IMAGE: u8 = 0xd9;
pub const START_OF_SCAN: u8 = 0xda;
const QUANTIZATION_TABLES: u8 = 0xdb;
const NUMBER_OF_LINES: u8 = 0xdc;
const RESTART_INTERVAL: u8 = 0xdd;
pub const APP0: u8 = 0xe0;
pub const APP1: u8 = 0xe1;
const APP2: u8 = 0xe2;
const APP15: u8 = 0xef;
const COMMENT: u8 = 0xfe;
pub const FILL: u8 = 0xff;

/// The frames that code each block whole, in one scan.
const SEQUENTIAL_FRAMES: [u8; 3] = [0xc0, 0xc1, 0xc9];

/// How the scan header of such a frame ends: coefficients 0 to 63, with all their bits.
const WHOLE_BLOCKS: [u8; 3] = [0, 63, 0];

/// What the markers of the first image say. Ranges are places in the file.
#[derive(Default)]
pub struct Survey {
    pub exif: Option<Range<usize>>,
    pub xmp: Option<Range<usize>>,
    pub flaw: Option<Flaw>,
    pub is_mended: bool,
    pub has_scan: bool,
    frame: Option<(u8, Range<usize>)>,
    has_restarts: bool,
    /// It lists the pictures that follow it, such as previews and gain maps.
    has_index: bool,
    /// Where the image ends, if it does.
    end: Option<usize>,
    /// The number of the next restart marker, while in a scan.
    next_restart: Option<u8>,
}

impl Survey {
    /// Walks the file, and mends it in place.
    pub fn of(bytes: &mut Vec<u8>) -> Result<Self, Cause> {
        let mut survey = Self::default();
        if let Some(cut) = survey.walk(bytes) {
            survey.flaw = Some(Flaw::CutShort);
            // Given an end, the decoder keeps the last row of blocks. A progressive scan it would fill with noise.
            if survey.is_sequential() {
                bytes.truncate(cut);
                bytes
                    .try_reserve_exact(2)
                    .map_err(|_| memory::shortage(cut))?;
                bytes.extend([0xff, END_OF_IMAGE]);
            }
        }
        if survey.begins_a_video(bytes) {
            survey.flaw.get_or_insert(Flaw::MoreFrames);
        }
        Ok(survey)
    }

    /// Whether another image of this size comes next. A photo names such companions in an index, or in its XMP.
    fn begins_a_video(&self, bytes: &mut [u8]) -> bool {
        let Some(end) = self.end.filter(|_| !self.has_index && self.xmp.is_none()) else {
            return false;
        };
        let size = self.size(bytes);
        let rest = &mut bytes[end..];
        let mut next = Self::default();
        rest.starts_with(&[0xff, 0xd8, 0xff])
            && next.walk(rest).is_none()
            && next.size(rest) == size
    }

    fn is_sequential(&self) -> bool {
        self.frame
            .as_ref()
            .is_some_and(|(marker, _)| SEQUENTIAL_FRAMES.contains(marker))
    }

    /// The size in the frame header.
    pub fn size(&self, bytes: &[u8]) -> Option<Size> {
        let frame = &bytes[self.frame.clone()?.1];
        Some(Size::new(number(frame, 3)?, number(frame, 1)?))
    }

    /// If the file ends before the image does, returns how much of it can be used.
    fn walk(&mut self, bytes: &mut [u8]) -> Option<usize> {
        let mut at = 0;
        loop {
            let Some(distance) = memchr(0xff, &bytes[at..]) else {
                return Some(bytes.len());
            };
            at += distance + 1;
            let Some(&marker) = bytes.get(at) else {
                return Some(at - 1);
            };
            match (marker, self.next_restart) {
                (STUFFING | FILL, _) => {}
                (END_OF_IMAGE, _) => {
                    self.end = Some(at + 1);
                    return None;
                }
                (restart @ 0xd0..=0xd7, Some(expected)) if self.has_restarts => {
                    self.restart(restart & 7, expected)
                }
                // These have no contents.
                (0x01 | 0xd0..=0xd8, None) => {}
                (_, Some(_)) if is_stray(bytes, at) => {
                    blank_to_next_marker(&mut bytes[at..]);
                    self.flaw = Some(Flaw::Damaged);
                }
                _ => {
                    // Contents are stepped over, since a thumbnail has markers too.
                    let Some(contents) = contents(bytes, at) else {
                        return Some(at - 1);
                    };
                    self.segment(bytes, at, contents.clone());
                    at = contents.end;
                }
            }
        }
    }

    fn restart(&mut self, number: u8, expected: u8) {
        if number != expected {
            self.flaw = Some(Flaw::Damaged);
        }
        self.next_restart = Some((number + 1) % 8);
    }

    fn segment(&mut self, bytes: &mut [u8], at: usize, contents: Range<usize>) {
        let marker = bytes[at];
        self.next_restart = (marker == START_OF_SCAN).then_some(0);
        self.has_scan |= marker == START_OF_SCAN;
        let starts_with = |name: &[u8]| bytes[contents.clone()].starts_with(name);
        match marker {
            // Editors add blocks of their own after the camera's.
            APP1 if self.exif.is_none() && starts_with(b"Exif\0\0") => self.exif = Some(contents),
            APP1 if self.xmp.is_none() && starts_with(b"http://ns.adobe.com/xap/1.0/\0") => {
                self.xmp = Some(contents)
            }
            APP2 if starts_with(b"MPF\0") => self.has_index = true,
            RESTART_INTERVAL => self.has_restarts = !starts_with(&[0, 0]),
            START_OF_SCAN => self.mend_scan_header(&mut bytes[contents]),
            NUMBER_OF_LINES => self.mend_height(bytes, at, contents),
            HUFFMAN_TABLES | ARITHMETIC_TABLES => {}
            0xc0..=0xcf if self.frame.is_none() => self.frame = Some((marker, contents)),
            _ => {}
        }
    }

    /// Some cameras write nonsense where a sequential scan has no choice.
    fn mend_scan_header(&mut self, header: &mut [u8]) {
        if let Some(end) = header.last_chunk_mut()
            && self.is_sequential()
            && *end != WHOLE_BLOCKS
        {
            *end = WHOLE_BLOCKS;
            self.is_mended = true;
        }
    }

    /// A scanner knows the height only at the end of the page. It is moved to the frame header, where it is needed.
    fn mend_height(&mut self, bytes: &mut [u8], at: usize, contents: Range<usize>) {
        let Some((_, frame)) = self.frame.clone().filter(|(_, frame)| frame.len() >= 3) else {
            return;
        };
        if number(&bytes[contents.clone()], 0).is_some_and(|height| height > 0) {
            bytes.copy_within(contents.start..contents.start + 2, frame.start + 1);
        }
        bytes[at] = COMMENT;
        self.is_mended = true;
    }
}

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?).into())
}

/// Where the contents of the marker at `at` lie, if the file has them all.
pub fn contents(bytes: &[u8], at: usize) -> Option<Range<usize>> {
    let end = at + 1 + number(bytes, at + 1)?.max(2);
    (end <= bytes.len()).then_some(at + 3..end)
}

/// Whether a marker within a scan is damage, and not the start of what follows the scan.
fn is_stray(bytes: &[u8], at: usize) -> bool {
    let may_follow_a_scan = matches!(
        bytes[at],
        HUFFMAN_TABLES
            | ARITHMETIC_TABLES
            | QUANTIZATION_TABLES
            | NUMBER_OF_LINES
            | RESTART_INTERVAL
            | COMMENT
    ) || (APP0..=APP15).contains(&bytes[at]);
    if !may_follow_a_scan && bytes[at] != START_OF_SCAN {
        return true;
    }
    let Some(contents) = contents(bytes, at) else {
        // Its length is made up, unless the file is cut short here.
        return memmem::find(&bytes[at..], &[0xff, END_OF_IMAGE]).is_some();
    };
    if bytes[at] == START_OF_SCAN {
        let components = bytes
            .get(contents.start)
            .map_or(0, |&count| usize::from(count));
        return contents.len() != 4 + 2 * components;
    }
    // A real segment ends where the next one starts, but for some padding.
    let mut after = bytes[contents.end..]
        .iter()
        .take(64)
        .skip_while(|&&byte| byte == 0);
    !matches!((after.next(), after.next()), (None, _) | (Some(0xff), None | Some(0xc0..=0xcf | 0xd9..)))
}

/// The data after a stray marker would be decoded out of place. So, as in libjpeg, the scan goes on at its next restart.
fn blank_to_next_marker(rest: &mut [u8]) {
    let is_marker = |pair: &[u8]| pair[0] == 0xff && !matches!(pair[1], STUFFING | FILL);
    let end = rest.windows(2).position(is_marker).unwrap_or(rest.len());
    rest[..end].fill(FILL);
}
