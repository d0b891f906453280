//! A GIF's blocks, walked without decoding any pixels, and the metadata in them.
//!
//! A block's data is a run of pieces. Each piece starts with its length, and an empty one ends the
//! run.

use std::borrow::Cow;

use memchr::memmem;

use crate::metadata::{self, Metadata};

/// The first bytes of the three kinds of block.
const EXTENSION: u8 = 0x21;
const IMAGE: u8 = 0x2c;
const TRAILER: u8 = 0x3b;

/// The label of an extension whose first piece names an application.
const APPLICATION: u8 = 0xff;
const NAME_BYTES: usize = 11;

/// Where the flags of the whole file are, and where its header ends.
const FLAGS: usize = 10;
const HEADER_BYTES: usize = 13;

/// An image starts with its place, its size and its flags.
const IMAGE_HEADER_BYTES: usize = 9;

/// Two fields within the flags of the file, and of an image.
const HAS_PALETTE: u8 = 0x80;
const PALETTE_SIZE: u8 = 0x07;

/// XMP is stored as plain text, and not in pieces. These bytes start the padding after it, which
/// leads a reader of pieces safely to the block's end.
const XMP_TRAILER: &[u8] = &[0x01, 0xff, 0xfe];

pub enum Block<'a> {
    Image,
    Extension { label: u8, pieces: &'a [u8] },
    End,
}

/// The length of the palette that follows these flags.
fn palette_bytes(flags: u8) -> usize {
    if flags & HAS_PALETTE == 0 {
        return 0;
    }
    let colors = 2 << (flags & PALETTE_SIZE);
    3 * colors
}

/// Takes a run of pieces off `rest`, up to the empty one that ends it or to the end of the file.
fn take_pieces<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    let mut end = 0;
    while let Some(&len) = rest.get(end) {
        end += 1 + usize::from(len);
        if len == 0 {
            break;
        }
    }
    rest.split_off(..end.min(rest.len())).unwrap_or_default()
}

/// The contents of a run of pieces.
fn joined(mut pieces: &[u8]) -> Vec<u8> {
    let mut contents = Vec::new();
    while let Some(&len) = pieces.split_off_first()
        && let Some(piece) = pieces.split_off(..usize::from(len))
    {
        contents.extend_from_slice(piece);
    }
    contents
}

pub fn blocks(bytes: &[u8]) -> impl Iterator<Item = Block<'_>> {
    let start = HEADER_BYTES + bytes.get(FLAGS).map_or(0, |&flags| palette_bytes(flags));
    let mut rest = bytes.get(start..).unwrap_or_default();
    std::iter::from_fn(move || take_block(&mut rest))
}

/// Takes the next block off `rest`, and passes over any of an unknown kind.
fn take_block<'a>(rest: &mut &'a [u8]) -> Option<Block<'a>> {
    loop {
        match *rest.split_off_first()? {
            EXTENSION => {
                let label = *rest.split_off_first()?;
                let pieces = take_pieces(rest);
                return Some(Block::Extension { label, pieces });
            }
            IMAGE => {
                let flags = *rest.split_off(..IMAGE_HEADER_BYTES)?.last()?;
                let _palette = rest.split_off(..palette_bytes(flags))?;
                let _code_size = rest.split_off_first()?;
                take_pieces(rest);
                return Some(Block::Image);
            }
            TRAILER => {
                *rest = &[];
                return Some(Block::End);
            }
            // Some writers end a block twice.
            0 => {}
            _ => {
                take_pieces(rest);
            }
        }
    }
}

/// The pieces of an application's extension, after its name.
fn of_application<'a>(bytes: &'a [u8], name: &[u8; NAME_BYTES]) -> Option<&'a [u8]> {
    blocks(bytes).find_map(|block| match block {
        Block::Extension {
            label: APPLICATION,
            pieces,
        } => pieces.strip_prefix(&[NAME_BYTES as u8])?.strip_prefix(name),
        _ => None,
    })
}

/// The contents of an application's extension.
pub fn application_data(bytes: &[u8], name: &[u8; NAME_BYTES]) -> Option<Vec<u8>> {
    of_application(bytes, name).map(joined)
}

pub fn metadata(bytes: &[u8]) -> Metadata<'_> {
    // ImageMagick stores IPTC under these names.
    let iptc = [b"MGKIPTC0000", b"MGK8BIM0000"]
        .into_iter()
        .find_map(|name| metadata::iptc_in(&application_data(bytes, name)?));
    Metadata {
        xmp: xmp(bytes),
        iptc,
        ..Metadata::default()
    }
}

fn xmp(bytes: &[u8]) -> Option<Cow<'_, [u8]>> {
    let stored = of_application(bytes, b"XMP DataXMP")?;
    Some(match memmem::rfind(stored, XMP_TRAILER) {
        Some(end) => stored[..end].into(),
        // Some writers cut it into pieces all the same.
        None => joined(stored).into(),
    })
}
