//! A GIF's blocks, walked without decoding any pixels, and the metadata in them.

use memchr::memmem;

use crate::metadata::{self, Metadata};

const EXTENSION: u8 = 0x21;
const IMAGE: u8 = 0x2c;
const TRAILER: u8 = 0x3b;
const APPLICATION: u8 = 0xff;

/// Where the flags of the whole file are, and where its header ends.
const FLAGS: usize = 10;
const HEADER_BYTES: usize = 13;

/// XMP is stored as plain text. These bytes start the padding that leads a reader of pieces safely to its end.
const XMP_TRAILER: &[u8] = &[0x01, 0xff, 0xfe];

pub enum Block<'a> {
    Image,
    /// Its `pieces` each start with their length.
    Extension {
        label: u8,
        pieces: &'a [u8],
    },
    End,
}

fn palette_bytes(flags: u8) -> usize {
    if flags & 0x80 == 0 {
        0
    } else {
        6 << (flags & 7)
    }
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
    while let Some(piece) = pieces
        .split_off_first()
        .and_then(|&len| pieces.split_off(..usize::from(len)))
    {
        contents.extend_from_slice(piece);
    }
    contents
}

pub fn blocks(bytes: &[u8]) -> impl Iterator<Item = Block<'_>> {
    let start = HEADER_BYTES + bytes.get(FLAGS).map_or(0, |&flags| palette_bytes(flags));
    let mut rest = bytes.get(start..).unwrap_or_default();
    std::iter::from_fn(move || {
        loop {
            match *rest.split_off_first()? {
                EXTENSION => {
                    let label = *rest.split_off_first()?;
                    return Some(Block::Extension {
                        label,
                        pieces: take_pieces(&mut rest),
                    });
                }
                IMAGE => {
                    // Its place and size come before its flags, and the size of its codes after its palette.
                    let flags = *rest.split_off(..9)?.last()?;
                    rest.split_off(..palette_bytes(flags) + 1)?;
                    take_pieces(&mut rest);
                    return Some(Block::Image);
                }
                TRAILER => {
                    rest = &[];
                    return Some(Block::End);
                }
                // Some writers end a block twice.
                0 => {}
                _ => _ = take_pieces(&mut rest),
            }
        }
    })
}

/// The pieces of an application's extension, after its name.
fn of_application<'a>(bytes: &'a [u8], name: &[u8; 11]) -> Option<&'a [u8]> {
    blocks(bytes).find_map(|block| match block {
        Block::Extension {
            label: APPLICATION,
            pieces,
        } => pieces.strip_prefix(&[11])?.strip_prefix(name),
        _ => None,
    })
}

/// The contents of an application's extension.
pub fn application_data(bytes: &[u8], name: &[u8; 11]) -> Option<Vec<u8>> {
    of_application(bytes, name).map(joined)
}

pub fn metadata(bytes: &[u8]) -> Metadata<'_> {
    let xmp = of_application(bytes, b"XMP DataXMP").map(|stored| {
        match memmem::rfind(stored, XMP_TRAILER) {
            Some(end) => stored[..end].into(),
            None => joined(stored).into(),
        }
    });
    // These two are ImageMagick's.
    let names = [b"MGKIPTC0000", b"MGK8BIM0000"];
    let iptc = names
        .into_iter()
        .find_map(|name| metadata::iptc_in(&application_data(bytes, name)?));
    Metadata {
        xmp,
        iptc,
        ..Metadata::default()
    }
}
