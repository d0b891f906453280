//! An image's transparency, which is a second, gray image that refers to it.

use heifer::heifer_isobmff::ItemId;
use heifer::heifer_isobmff::boxes::Property;
use image::{GrayImage, imageops};

use super::container::Container;
use super::grid::{Grid, SPARE_PIXELS};
use crate::decoded::Decoded;
use crate::error::{Cause, LOST_ALPHA};
use crate::{memory, pixels};

/// The names by which HEVC, and the other codings, say that an image is another's alpha.
const ALPHA_NAMES: [&str; 2] = [
    "urn:mpeg:hevc:2015:auxid:1",
    "urn:mpeg:mpegB:cicp:systems:auxiliary:alpha",
];

/// What alpha takes for each pixel while it is decoded, which is as a gray RGB image.
pub const BYTES_PER_PIXEL: usize = 3;

/// Whether an image may have transparency. Only decoding would tell that of a composed one.
pub fn may_have(image: &Grid<'_>) -> bool {
    let has_alpha = |id| alpha_item(&image.container, id).is_some();
    image.is_composed() || has_alpha(image.id) || has_alpha(image.pictures[0])
}

/// Gives the decoded and cropped image its alpha.
///
/// Where a picture of the alpha is damaged, the image stays transparent, since garbled alpha would
/// uncover what was erased.
pub fn add(image: &Grid<'_>, decoded: &mut Decoded) -> Result<(), Cause> {
    let grid = alpha_grid(image)?;
    let gray = match grid.decode() {
        Ok(gray) => gray,
        Err(cause) if memory::is_shortage(&cause) => return Err(cause),
        Err(_) => return Err(LOST_ALPHA.into()),
    };
    // Some writers give the crop to the colours alone.
    let geometry = if grid.coded_size == image.coded_size {
        &image.geometry
    } else {
        &grid.geometry
    };
    let cropped = geometry.cut_out(gray.image)?;
    let mut alpha: GrayImage = pixels::black(geometry.size)?;
    pixels::bytes_to_alpha(&cropped, 3, &mut alpha);
    drop(cropped);
    let (width, height) = decoded.image.dimensions();
    if alpha.dimensions() != (width, height) {
        alpha = imageops::resize(&alpha, width, height, imageops::Nearest);
    }

    decoded.alpha = Some(alpha);
    decoded.flaw = decoded.flaw.max(gray.flaw);
    let multiplied_by = image.container.file.referenced_items(image.id, b"prem");
    if !multiplied_by.is_empty() {
        decoded.divide_by_alpha();
    }
    Ok(())
}

/// The item that is the alpha of the item `image`.
fn alpha_item(container: &Container<'_>, image: ItemId) -> Option<ItemId> {
    let auxiliaries = container.file.referencing_items(image, b"auxl");
    auxiliaries
        .into_iter()
        .find(|&id| container.properties(id).any(says_alpha))
}

fn says_alpha(property: &Property) -> bool {
    matches!(property, Property::AuxiliaryType(name) if ALPHA_NAMES.contains(&&name[..]))
}

fn alpha_grid<'a>(image: &Grid<'a>) -> Result<Grid<'a>, Cause> {
    let mut grid = match alpha_item(&image.container, image.id) {
        Some(id) => Grid::of_item(image.container.clone(), id)?,
        // Each picture of a grid may have its own alpha instead.
        None => {
            let mut grid = image.clone();
            for picture in &mut grid.pictures {
                *picture = alpha_item(&image.container, *picture).ok_or(LOST_ALPHA)?;
            }
            grid
        }
    };
    grid.is_alpha = true;
    if grid.is_composed() {
        return Err("its transparency is composed in a way that is not supported".into());
    }
    let most_pixels = image.largest_part().area().saturating_add(SPARE_PIXELS);
    if grid.largest_part().area() > most_pixels || grid.geometry.size.area() == 0 {
        return Err("the size of its transparency does not fit its image".into());
    }
    Ok(grid)
}
