//! The first page of a TIFF, in the forms that scanners, cameras, microscopes and maps have.
//!
//! Crates decompress the strips and tiles. The rest is done here, since the `tiff` crate refuses or misreads many
//! ordinary mixes of samples, predictor and colour, and gives nothing of a damaged file.

mod color;
mod compression;
mod fax;
mod layout;
mod page;
mod samples;
mod tags;

use layout::Layout;

use super::format::{RAW, unsupported};
use super::ifd::Directory;
use super::{Cause, Decoded, Flaw, Header, orientation};

/// The colour spaces of a sensor's own values.
const RAW_COLORS: [usize; 2] = [32803, 34892];

/// How many directories are looked at. A damaged file may link them in a ring.
const MOST_DIRECTORIES: usize = 64;

/// Whether a directory is neither a smaller copy nor a mask of another.
fn is_page(directory: &Directory<'_>) -> bool {
    directory.get(tags::NEW_SUBFILE_TYPE).unwrap_or(0) & 0b101 == 0
}

/// The first page, which may come after its thumbnail, and whether there are more.
fn first_page(first: Directory<'_>) -> Result<(Directory<'_>, bool), Cause> {
    let offsets = first.values(tags::SUB_IFDS).unwrap_or_default();
    let children: Vec<_> = offsets.iter().take(MOST_DIRECTORIES).filter_map(|offset| first.at(offset)).collect();
    let is_raw = |directory: &Directory<'_>| {
        let color = directory.get(tags::PHOTOMETRIC_INTERPRETATION);
        directory.get(tags::DNG_VERSION).is_some() || color.is_some_and(|color| RAW_COLORS.contains(&color))
    };
    if is_raw(&first) || children.iter().any(is_raw) {
        return Err(unsupported(RAW).into());
    }

    let mut pages = std::iter::successors(Some(first), Directory::next).take(MOST_DIRECTORIES).filter(is_page);
    let child = children.iter().copied().find(is_page).filter(|_| !is_page(&first));
    match child.or_else(|| pages.next()) {
        Some(page) => Ok((page, pages.next().is_some())),
        None if offsets.len() > children.len() => Err("it is cut short after its thumbnail".into()),
        None if !children.is_empty() => Err(unsupported(RAW).into()),
        None => Ok((first, false)),
    }
}

fn first_directory(bytes: &[u8]) -> Result<Directory<'_>, Cause> {
    Directory::first(bytes).ok_or_else(|| "it is cut short before its directory, which describes the pixels".into())
}

pub fn header(bytes: &[u8]) -> Result<Header, Cause> {
    let first = first_directory(bytes)?;
    let (page, has_more) = first_page(first)?;
    let layout = Layout::of(page)?;
    let in_tags = || [page, first].into_iter().find_map(orientation::in_directory);
    let in_xmp = || orientation::in_xmp(first.values(tags::XMP).ok()?.bytes);
    let is_whole = page.has_all_values() && layout.has_all_chunks();
    Ok(Header {
        orientation: orientation::from_number(in_tags().or_else(in_xmp)),
        flaw: if is_whole { has_more.then_some(Flaw::MorePages) } else { Some(Flaw::CutShort) },
        decoder_bytes: layout.decoder_bytes(),
        ..Header::new(layout.size, 0)
    })
}

pub fn decode(bytes: &[u8]) -> Result<Decoded, Cause> {
    let (directory, _) = first_page(first_directory(bytes)?)?;
    page::decode(&Layout::of(directory)?)
}

pub fn color_profile(bytes: &[u8]) -> Option<Vec<u8>> {
    let (page, _) = first_page(Directory::first(bytes)?).ok()?;
    Some(page.values(tags::ICC_PROFILE).ok()?.bytes.to_vec()).filter(|profile| !profile.is_empty())
}
