//! One walk over a JPEG's markers, which finds its metadata and mends the faults that libjpeg
//! overlooks.

use std::ops::Range;

use faceloc_tensor::Size;
use memchr::{memchr, memmem};

use super::markers::{
    APP0, APP1, APP2, APP15, ARITHMETIC_TABLES, COMMENT, END_OF_IMAGE, FILL, FIRST_FRAME,
    FIRST_RESTART, HUFFMAN_TABLES, LAST_FRAME, LAST_RESTART, NUMBER_OF_LINES, QUANTIZATION_TABLES,
    RESTART_INTERVAL, START_OF_IMAGE, START_OF_SCAN, STUFFING, TEMPORARY, contents, number,
};
use crate::error::Cause;
use crate::flaw::Flaw;
use crate::memory;
use crate::metadata::{EXIF_PREFIX, XMP_PREFIX};

/// The markers of the frames that code each block whole, in one scan.
const SEQUENTIAL_FRAMES: [u8; 3] = [0xc0, 0xc1, 0xc9];

/// How the scan header of a sequential frame ends: coefficients 0 to 63, with all their bits.
const WHOLE_BLOCKS: [u8; 3] = [0, 63, 0];

/// Where a frame header's contents have the height and the width.
const HEIGHT: usize = 1;
const WIDTH: usize = 3;

/// Restart markers are numbered in turn, and start again after this many.
const RESTART_NUMBERS: u8 = 8;

/// How far past a segment the next marker is looked for.
const MOST_PADDING: usize = 64;

/// What the markers of a file's first image say. Ranges are places in the file.
#[derive(Default)]
pub struct Structure {
    pub exif: Option<Range<usize>>,
    pub xmp: Option<Range<usize>>,
    pub flaw: Option<Flaw>,
    pub is_mended: bool,
    pub has_scan: bool,
    frame_header: Option<Range<usize>>,
    is_sequential: bool,
    has_restarts: bool,
    /// Whether the image lists the pictures that follow it, such as previews and gain maps.
    has_index: bool,
    /// Within a scan, this is the number that the next restart marker should have.
    next_restart: Option<u8>,
}

/// How a walk over an image ends.
enum End {
    /// The image is whole, and takes this many bytes.
    Whole(usize),
    /// The file ends before the image does, and this many of its bytes can be used.
    Cut(usize),
}

impl Structure {
    /// Walks the file, and mends it in place.
    pub fn of(bytes: &mut Vec<u8>) -> Result<Self, Cause> {
        let mut structure = Self::default();
        match structure.walk(bytes) {
            End::Whole(len) => {
                if structure.begins_a_video(bytes, len) {
                    structure.flaw.get_or_insert(Flaw::MoreFrames);
                }
            }
            End::Cut(len) => {
                structure.flaw = Some(Flaw::CutShort);
                // If the file has an end marker, the decoder keeps the last row of blocks. A
                // progressive file gets none, since the decoder would fill its scan with noise.
                if structure.is_sequential {
                    let end = [FILL, END_OF_IMAGE];
                    bytes.truncate(len);
                    bytes
                        .try_reserve_exact(end.len())
                        .map_err(|_| memory::shortage(len))?;
                    bytes.extend(end);
                }
            }
        }
        Ok(structure)
    }

    /// The size in the frame header.
    pub fn size(&self, bytes: &[u8]) -> Option<Size> {
        let header = &bytes[self.frame_header.clone()?];
        Some(Size::new(number(header, WIDTH)?, number(header, HEIGHT)?))
    }

    /// Whether this image, of `len` bytes, is followed by another of the same size.
    fn begins_a_video(&self, bytes: &mut [u8], len: usize) -> bool {
        // A photo names its companions in an index, or in its XMP.
        if self.has_index || self.xmp.is_some() {
            return false;
        }
        let size = self.size(bytes);
        let rest = &mut bytes[len..];
        if !rest.starts_with(&[FILL, START_OF_IMAGE, FILL]) {
            return false;
        }
        let mut next = Self::default();
        matches!(next.walk(rest), End::Whole(_)) && next.size(rest) == size
    }

    fn walk(&mut self, bytes: &mut [u8]) -> End {
        let mut at = 0;
        loop {
            let Some(distance) = memchr(FILL, &bytes[at..]) else {
                return End::Cut(bytes.len());
            };
            let marker_start = at + distance;
            at = marker_start + 1;
            let Some(&code) = bytes.get(at) else {
                return End::Cut(marker_start);
            };
            let is_in_scan = self.next_restart.is_some();
            match code {
                STUFFING | FILL => {}
                END_OF_IMAGE => return End::Whole(at + 1),
                FIRST_RESTART..=LAST_RESTART if is_in_scan && self.has_restarts => {
                    self.restart(code - FIRST_RESTART)
                }
                // These markers have no contents.
                TEMPORARY | FIRST_RESTART..=START_OF_IMAGE if !is_in_scan => {}
                _ if is_in_scan && is_stray(bytes, at) => {
                    blank_to_next_marker(&mut bytes[at..]);
                    self.flaw = Some(Flaw::Damaged);
                }
                _ => {
                    let Some(contents) = contents(bytes, at) else {
                        return End::Cut(marker_start);
                    };
                    self.segment(bytes, at, contents.clone());
                    // The contents are stepped over, since a thumbnail in them has markers too.
                    at = contents.end;
                }
            }
        }
    }

    fn restart(&mut self, number: u8) {
        if Some(number) != self.next_restart {
            self.flaw = Some(Flaw::Damaged);
        }
        self.next_restart = Some((number + 1) % RESTART_NUMBERS);
    }

    /// Takes note of the marker whose code is at `at`.
    fn segment(&mut self, bytes: &mut [u8], at: usize, contents: Range<usize>) {
        let starts_with = |name: &[u8]| bytes[contents.clone()].starts_with(name);
        self.next_restart = None;
        match bytes[at] {
            // The first block counts, since editors add blocks of their own after the camera's.
            APP1 if self.exif.is_none() && starts_with(EXIF_PREFIX) => self.exif = Some(contents),
            APP1 if self.xmp.is_none() && starts_with(XMP_PREFIX) => self.xmp = Some(contents),
            APP2 if starts_with(b"MPF\0") => self.has_index = true,
            RESTART_INTERVAL => self.has_restarts = !starts_with(&[0, 0]),
            START_OF_SCAN => {
                self.has_scan = true;
                self.next_restart = Some(0);
                self.mend_scan_header(&mut bytes[contents]);
            }
            NUMBER_OF_LINES => self.mend_height(bytes, at, contents),
            HUFFMAN_TABLES | ARITHMETIC_TABLES => {}
            code @ FIRST_FRAME..=LAST_FRAME if self.frame_header.is_none() => {
                self.frame_header = Some(contents);
                self.is_sequential = SEQUENTIAL_FRAMES.contains(&code);
            }
            _ => {}
        }
    }

    /// Some cameras write nonsense in the fields in which a sequential scan has no choice.
    fn mend_scan_header(&mut self, header: &mut [u8]) {
        if let Some(end) = header.last_chunk_mut()
            && self.is_sequential
            && *end != WHOLE_BLOCKS
        {
            *end = WHOLE_BLOCKS;
            self.is_mended = true;
        }
    }

    /// A scanner knows the height only at the end of the page. This moves it to the frame header,
    /// where the decoder needs it, and turns its own segment into a comment.
    fn mend_height(&mut self, bytes: &mut [u8], at: usize, contents: Range<usize>) {
        let Some(frame_header) = &self.frame_header else {
            return;
        };
        if frame_header.len() < WIDTH {
            return;
        }
        if number(&bytes[contents.clone()], 0).is_some_and(|height| height > 0) {
            bytes.copy_within(
                contents.start..contents.start + 2,
                frame_header.start + HEIGHT,
            );
        }
        bytes[at] = COMMENT;
        self.is_mended = true;
    }
}

/// Whether a marker within a scan is damage, and not the start of what follows the scan.
fn is_stray(bytes: &[u8], at: usize) -> bool {
    let code = bytes[at];
    let may_follow_a_scan = matches!(
        code,
        HUFFMAN_TABLES
            | ARITHMETIC_TABLES
            | START_OF_SCAN
            | QUANTIZATION_TABLES
            | NUMBER_OF_LINES
            | RESTART_INTERVAL
            | APP0..=APP15 | COMMENT
    );
    if !may_follow_a_scan {
        return true;
    }
    let Some(contents) = contents(bytes, at) else {
        // The segment goes past the end. If the image has an end, then the length is what is wrong.
        return memmem::find(&bytes[at..], &[FILL, END_OF_IMAGE]).is_some();
    };
    if code == START_OF_SCAN {
        // A scan header has a count of components, two bytes for each, and three more.
        let components = bytes
            .get(contents.start)
            .map_or(0, |&count| usize::from(count));
        return contents.len() != 1 + 2 * components + WHOLE_BLOCKS.len();
    }
    !may_follow_a_segment(&bytes[contents.end..])
}

/// A real segment is followed by another or by the end of the file, but for some padding.
fn may_follow_a_segment(rest: &[u8]) -> bool {
    let mut after_padding = rest
        .iter()
        .copied()
        .take(MOST_PADDING)
        .skip_while(|&byte| byte == 0);
    match after_padding.next() {
        None => true,
        Some(FILL) => after_padding
            .next()
            .is_none_or(|code| matches!(code, FIRST_FRAME..=LAST_FRAME | END_OF_IMAGE..)),
        Some(_) => false,
    }
}

/// Turns the data after a stray marker into padding, since it would be decoded out of place. As in
/// libjpeg, the scan then goes on at its next restart.
fn blank_to_next_marker(rest: &mut [u8]) {
    let is_marker = |pair: &[u8]| pair[0] == FILL && !matches!(pair[1], STUFFING | FILL);
    let end = rest.windows(2).position(is_marker).unwrap_or(rest.len());
    rest[..end].fill(FILL);
}
