//! The pages of a TIFF, in the forms that scanners, cameras, microscopes and maps have.
//!
//! Other crates decompress the strips and tiles. The rest is done here, since the `tiff` crate
//! refuses or misreads many ordinary mixes of samples, predictor and colour, and gives nothing of a
//! damaged file.

mod alpha;
mod chunk;
mod color;
mod compression;
mod fax;
mod layout;
mod page;
mod samples;
mod streams;
mod tags;

use std::collections::HashSet;

use layout::Layout;

use crate::codec::{Codec, DecodeRequest};
use crate::contents::Contents;
use crate::decoded::{Decoded, Purpose};
use crate::error::Cause;
use crate::flaw::Flaw;
use crate::format::{RAW, unsupported};
use crate::header::Header;
use crate::ifd::Directory;
use crate::metadata::{Metadata, XMP_TAG};
use crate::options::MOST_IMAGES;
use crate::orientation;
use crate::resolution::Resolution;

/// The colour spaces of a sensor's own values.
const RAW_COLORS: [usize; 2] = [32803, 34892];

/// How many of the first directory's children are looked at.
const MOST_CHILDREN: usize = 64;

/// The bits of a directory's type which say that it is a smaller copy of a page, or a page's mask.
const IS_SMALLER_COPY: usize = 0b001;
const IS_MASK: usize = 0b100;

pub struct Tiff;

impl Codec for Tiff {
    fn header(&self, bytes: &mut Vec<u8>) -> Result<Header, Cause> {
        let pages = pages(bytes)?;
        let mut header = pages[0].header()?;
        if pages.len() > 1 {
            header.contents = Contents::Pages(pages.len());
        }
        // A page that comes after its thumbnail may leave its orientation to that.
        if orientation::in_directory(pages[0].directory).is_none() {
            let first = first_directory(bytes)?;
            let number = orientation::in_directory(first)
                .or_else(|| orientation::in_xmp(first.bytes(XMP_TAG)));
            header.orientation = orientation::from_number(number);
        }
        Ok(header)
    }

    fn decode(&self, request: &DecodeRequest<'_>) -> Result<Decoded, Cause> {
        first_page(request.bytes)?.decode(request.purpose)
    }

    fn metadata<'a>(&self, bytes: &'a [u8]) -> Metadata<'a> {
        // An EXIF block is a TIFF, and the other blocks are in its tags.
        Metadata {
            exif: Some(bytes.into()),
            ..Metadata::default()
        }
    }

    fn color_profile(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        first_page(bytes).ok()?.color_profile()
    }

    fn resolution(&self, bytes: &[u8]) -> Option<Resolution> {
        first_page(bytes).ok()?.resolution()
    }
}

/// A file's pages. If it has too many, the list stops at one more than the limit.
pub fn pages(bytes: &[u8]) -> Result<Vec<StoredPage<'_>>, Cause> {
    first_pages(bytes, MOST_IMAGES + 1)
}

fn first_page(bytes: &[u8]) -> Result<StoredPage<'_>, Cause> {
    Ok(first_pages(bytes, 1)?.swap_remove(0))
}

/// At least one of a file's pages, and no more than `most`.
fn first_pages(bytes: &[u8], most: usize) -> Result<Vec<StoredPage<'_>>, Cause> {
    let first = first_directory(bytes)?;
    let child_offsets = first.values(tags::SUB_IFDS).unwrap_or_default();
    let children: Vec<Directory<'_>> = child_offsets
        .iter()
        .take(MOST_CHILDREN)
        .filter_map(|offset| first.at(offset))
        .collect();
    if is_raw(&first) || children.iter().any(is_raw) {
        return Err(unsupported(RAW).into());
    }

    // A file may start with a thumbnail, and have the page as a child of that.
    let page_in_child = if is_page(&first) {
        None
    } else {
        children.iter().copied().find(is_page)
    };
    let directories = page_in_child
        .into_iter()
        .chain(chain(first).filter(is_page));
    let pages: Vec<StoredPage<'_>> = directories
        .take(most)
        .map(|directory| StoredPage { directory })
        .collect();
    if !pages.is_empty() {
        return Ok(pages);
    }

    if child_offsets.len() > children.len() {
        return Err("it is cut short after its thumbnail".into());
    }
    // A thumbnail whose children are no pages is the start of a RAW file of an unknown kind.
    if !children.is_empty() {
        return Err(unsupported(RAW).into());
    }
    Ok(vec![StoredPage { directory: first }])
}

fn first_directory(bytes: &[u8]) -> Result<Directory<'_>, Cause> {
    Directory::first(bytes)
        .ok_or_else(|| "it is cut short before its directory, which describes the pixels".into())
}

/// The file's directories in their order.
///
/// A damaged file may link them in a ring, or have them overlap without end. So the chain stops at
/// one that it has seen, or once they would fill more than the file.
fn chain(first: Directory<'_>) -> impl Iterator<Item = Directory<'_>> {
    let mut seen = HashSet::new();
    let mut bytes_so_far = 0;
    let is_sound = move |directory: &Directory<'_>| {
        let has_room = bytes_so_far < directory.file.len();
        bytes_so_far += directory.list_bytes();
        has_room && seen.insert(directory.place())
    };
    std::iter::successors(Some(first), Directory::next).take_while(is_sound)
}

fn is_page(directory: &Directory<'_>) -> bool {
    let kind = directory.get(tags::NEW_SUBFILE_TYPE).unwrap_or(0);
    kind & (IS_SMALLER_COPY | IS_MASK) == 0
}

fn is_raw(directory: &Directory<'_>) -> bool {
    let color = directory.get(tags::PHOTOMETRIC_INTERPRETATION);
    let has_raw_color = color.is_some_and(|color| RAW_COLORS.contains(&color));
    has_raw_color || directory.get(tags::DNG_VERSION).is_some()
}

/// A page that is not yet decoded.
pub struct StoredPage<'a> {
    directory: Directory<'a>,
}

impl StoredPage<'_> {
    pub fn header(&self) -> Result<Header, Cause> {
        let layout = Layout::of(self.directory)?;
        Ok(Header {
            orientation: orientation::from_number(orientation::in_directory(self.directory)),
            flaw: (!self.is_whole()).then_some(Flaw::CutShort),
            decoder_bytes: layout.decoder_bytes(),
            alpha_bytes_per_pixel: layout.alpha.is_some().then_some(alpha::BYTES_PER_PIXEL),
            ..Header::new(layout.size)
        })
    }

    /// Whether the file holds all of the page, and the directory that the page names as the next.
    pub fn is_whole(&self) -> bool {
        let lacks_chunks = Layout::of(self.directory).is_ok_and(|layout| !layout.has_all_chunks());
        self.directory.has_all_tags() && self.directory.has_all_values() && !lacks_chunks
    }

    pub fn decode(&self, purpose: Purpose) -> Result<Decoded, Cause> {
        page::decode(&Layout::of(self.directory)?, purpose)
    }

    pub fn color_profile(&self) -> Option<Vec<u8>> {
        let profile = self.directory.bytes(tags::ICC_PROFILE);
        (!profile.is_empty()).then(|| profile.to_vec())
    }

    pub fn resolution(&self) -> Option<Resolution> {
        Resolution::in_directory(self.directory)
    }
}
