//! The pages of a TIFF, in the forms that scanners, cameras, microscopes and maps have.
//!
//! Crates decompress the strips and tiles. The rest is done here, since the `tiff` crate refuses or misreads many
//! ordinary mixes of samples, predictor and colour, and gives nothing of a damaged file.

mod alpha;
mod color;
mod compression;
mod fax;
mod layout;
mod page;
mod samples;
mod tags;

use std::collections::HashSet;

use layout::Layout;

use super::format::{RAW, unsupported};
use super::ifd::Directory;
use super::options::MOST_IMAGES;
use super::{Cause, Contents, Decoded, Flaw, Header, Purpose, Resolution, orientation};

/// The colour spaces of a sensor's own values.
const RAW_COLORS: [usize; 2] = [32803, 34892];

/// How many of the first directory's children are looked at.
const MOST_CHILDREN: usize = 64;

/// Whether a directory is neither a smaller copy nor a mask of another.
fn is_page(directory: &Directory<'_>) -> bool {
    directory.get(tags::NEW_SUBFILE_TYPE).unwrap_or(0) & 0b101 == 0
}

/// The file's directories in their order. A damaged file may link them in a ring, or have them overlap without end.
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

/// All pages, or one more than are ever read.
pub fn pages(bytes: &[u8]) -> Result<Vec<StoredPage<'_>>, Cause> {
    first_pages(bytes, MOST_IMAGES + 1)
}

/// At least one page, and at `most` so many. The first may come after its thumbnail.
fn first_pages(bytes: &[u8], most: usize) -> Result<Vec<StoredPage<'_>>, Cause> {
    let first = first_directory(bytes)?;
    let offsets = first.values(tags::SUB_IFDS).unwrap_or_default();
    let children: Vec<_> = offsets
        .iter()
        .take(MOST_CHILDREN)
        .filter_map(|offset| first.at(offset))
        .collect();
    let is_raw = |directory: &Directory<'_>| {
        let color = directory.get(tags::PHOTOMETRIC_INTERPRETATION);
        directory.get(tags::DNG_VERSION).is_some()
            || color.is_some_and(|color| RAW_COLORS.contains(&color))
    };
    if is_raw(&first) || children.iter().any(is_raw) {
        return Err(unsupported(RAW).into());
    }

    let child = children
        .iter()
        .copied()
        .find(is_page)
        .filter(|_| !is_page(&first));
    let pages: Vec<_> = child
        .into_iter()
        .chain(chain(first).filter(is_page))
        .take(most)
        .map(StoredPage)
        .collect();
    if !pages.is_empty() {
        return Ok(pages);
    }
    if offsets.len() > children.len() {
        return Err("it is cut short after its thumbnail".into());
    }
    if children.is_empty() {
        Ok(vec![StoredPage(first)])
    } else {
        Err(unsupported(RAW).into())
    }
}

pub fn first_page(bytes: &[u8]) -> Result<StoredPage<'_>, Cause> {
    Ok(first_pages(bytes, 1)?.swap_remove(0))
}

fn first_directory(bytes: &[u8]) -> Result<Directory<'_>, Cause> {
    Directory::first(bytes)
        .ok_or_else(|| "it is cut short before its directory, which describes the pixels".into())
}

pub fn header(bytes: &[u8]) -> Result<Header, Cause> {
    let pages = pages(bytes)?;
    let mut header = pages[0].header()?;
    if pages.len() > 1 {
        header.contents = Contents::Pages(pages.len());
    }
    if orientation::in_directory(pages[0].0).is_none() {
        let first = first_directory(bytes)?;
        let in_xmp = || orientation::in_xmp(first.values(tags::XMP).ok()?.bytes);
        header.orientation =
            orientation::from_number(orientation::in_directory(first).or_else(in_xmp));
    }
    Ok(header)
}

/// A page that is not yet decoded.
pub struct StoredPage<'a>(Directory<'a>);

impl StoredPage<'_> {
    pub fn header(&self) -> Result<Header, Cause> {
        let layout = Layout::of(self.0)?;
        Ok(Header {
            orientation: orientation::from_number(orientation::in_directory(self.0)),
            flaw: (!self.is_whole()).then_some(Flaw::CutShort),
            decoder_bytes: layout.decoder_bytes(),
            alpha_bytes_per_pixel: layout.alpha.map(|_| alpha::BYTES_PER_PIXEL),
            ..Header::new(layout.size, 0)
        })
    }

    /// Whether the file holds all of it, and the directory that it names as the next.
    pub fn is_whole(&self) -> bool {
        let has_pixels = Layout::of(self.0)
            .ok()
            .is_none_or(|layout| layout.has_all_chunks());
        self.0.has_all_tags() && self.0.has_all_values() && has_pixels
    }

    pub fn decode(&self, purpose: Purpose) -> Result<Decoded, Cause> {
        page::decode(&Layout::of(self.0)?, purpose)
    }

    pub fn color_profile(&self) -> Option<Vec<u8>> {
        let profile = self.0.values(tags::ICC_PROFILE).ok()?.bytes;
        (!profile.is_empty()).then(|| profile.to_vec())
    }

    pub fn resolution(&self) -> Option<Resolution> {
        Resolution::in_directory(self.0)
    }
}
