//! HEIC and AVIF, which share their container, HEIF, and differ in the coding of their pictures.
//!
//! Rotation and mirroring are properties of the image. The format says to ignore the orientation in
//! EXIF, which only repeats them.

mod alpha;
#[cfg(feature = "avif")]
mod av1;
mod container;
mod geometry;
mod grid;
mod hevc;
mod items;

use container::Container;
use grid::Grid;
use heifer::heifer_isobmff::FourCC;
use heifer::heifer_isobmff::boxes::{ColorInfo, Property};

use super::named_colors;
use crate::codec::{Codec, DecodeRequest};
use crate::contents::Contents;
use crate::decoded::Decoded;
use crate::error::Cause;
use crate::flaw::Flaw;
use crate::header::Header;
use crate::metadata::Metadata;
use crate::resolution::Resolution;
use crate::{orientation, pixels};

/// What decoding takes for each pixel of a picture with one sample of colour for four pixels, of a
/// picture with more colour, and of a composed image.
const SUBSAMPLED_BYTES_PER_PIXEL: usize = 8;
const FULL_COLOR_BYTES_PER_PIXEL: usize = 15;
const COMPOSED_BYTES_PER_PIXEL: usize = 32;

/// Salvaging a picture that is cut short takes a second image, and the filling.
const SALVAGE_BYTES_PER_PIXEL: usize = 5;

/// About how many copies of the coded bytes are in memory while they are decoded.
const CODED_COPIES: usize = 3;

/// The parts of a composed image may have twice its pixels, and this many more.
const SPARE_COMPOSED_PIXELS: u64 = 1 << 22;

/// The byte of AV1's configuration, and the two bits in it, that say that colour is subsampled
/// across and down.
const AV1_SUBSAMPLING_AT: usize = 2;
const AV1_SUBSAMPLED: u8 = 0b1100;

/// The types of item that are photos. Other types are renderings of one, such as that for HDR.
const PHOTO_TYPES: &[&[u8; 4]] = &[b"hvc1", b"av01", b"grid"];

pub struct Heif;

impl Codec for Heif {
    fn header(&self, bytes: &mut Vec<u8>) -> Result<Header, Cause> {
        container::mend(bytes)?;
        let image = Grid::of_primary_image(bytes)?;
        let is_cut_short = image.container.is_cut_short();
        let mut header = Header {
            largest_part: image.largest_part(),
            flaw: is_cut_short.then_some(Flaw::CutShort),
            contents: contents(&image.container),
            decoder_bytes: decoder_bytes(&image, is_cut_short),
            alpha_bytes_per_pixel: alpha::may_have(&image).then_some(alpha::BYTES_PER_PIXEL),
            ..Header::new(image.geometry.size)
        };
        let turn = image.geometry.orientation();
        if image.is_composed() {
            header.size = orientation::turned(header.size, turn);
            header.decoder_turn = turn;
        } else {
            header.orientation = turn;
        }
        Ok(header)
    }

    fn decode(&self, request: &DecodeRequest<'_>) -> Result<Decoded, Cause> {
        let image = Grid::of_primary_image(request.bytes)?;
        if image.is_composed() {
            return decode_composed(&image, request.keeps_alpha());
        }
        let coded = image.decode()?;
        let mut decoded = Decoded::opaque(image.geometry.cut_out(coded.image)?, coded.flaw);
        if request.keeps_alpha() {
            alpha::add(&image, &mut decoded)?;
        }
        Ok(decoded)
    }

    fn metadata<'a>(&self, bytes: &'a [u8]) -> Metadata<'a> {
        items::metadata(bytes)
    }

    fn color_profile(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let image = Grid::of_primary_image(bytes).ok()?;
        // A grid may leave its colours to its first picture.
        let items = std::iter::once(image.id).chain(image.pictures.first().copied());
        let mut first_named = None;
        for property in items.flat_map(|id| image.container.properties(id)) {
            match property {
                Property::Color(ColorInfo::Icc(profile)) => return Some(profile.clone()),
                &Property::Color(ColorInfo::Nclx {
                    primaries,
                    transfer,
                    ..
                }) => {
                    first_named.get_or_insert((primaries, transfer));
                }
                _ => {}
            }
        }
        let (primaries, transfer) = first_named?;
        named_colors::profile(primaries, transfer)
    }

    fn resolution(&self, bytes: &[u8]) -> Option<Resolution> {
        let container = Container::parse(bytes).ok()?;
        let mut properties = container.properties(container.file.primary_id);
        let pixel_shape = properties.find_map(|property| unparsed(property, b"pasp"))?;
        let &[width, height] = pixel_shape.as_chunks().0 else {
            return None;
        };
        // The wider a pixel is, the fewer lie across.
        let across = u32::from_be_bytes(height).into();
        let down = u32::from_be_bytes(width).into();
        Resolution::new(across, down, None)
    }
}

/// The contents of a property, if it has this name, which the parser does not know.
fn unparsed<'a>(property: &'a Property, name: &[u8; 4]) -> Option<&'a [u8]> {
    match property {
        Property::Unknown(FourCC(own_name), contents) if own_name == name => Some(&contents[..]),
        _ => None,
    }
}

fn contents(container: &Container<'_>) -> Contents {
    let file = &container.file;
    let mut brands = file
        .file_type
        .compatible_brands
        .iter()
        .chain([&file.file_type.major_brand]);
    if brands.any(|brand| matches!(&brand.0, b"avis" | b"msf1")) {
        return Contents::UnreadAnimation;
    }
    let is_another_photo = |id| id != file.primary_id && container.has_any_type(id, PHOTO_TYPES);
    if file.top_level_image_ids().into_iter().any(is_another_photo) {
        return Contents::UnreadImages;
    }
    Contents::Still
}

/// About how much memory decoding takes beside the cropped image.
fn decoder_bytes(image: &Grid<'_>, is_cut_short: bool) -> usize {
    let mut bytes_per_pixel = match image.pictures.first() {
        None => COMPOSED_BYTES_PER_PIXEL,
        Some(&first) if image.container.properties(first).any(says_subsampled) => {
            SUBSAMPLED_BYTES_PER_PIXEL
        }
        Some(_) => FULL_COLOR_BYTES_PER_PIXEL,
    };
    if is_cut_short {
        bytes_per_pixel += SALVAGE_BYTES_PER_PIXEL;
    }
    let for_picture = image.most_picture_pixels().saturating_mul(bytes_per_pixel);
    let cropped_away = image.coded_size.area() - image.geometry.size.area();
    for_picture
        .saturating_add(cropped_away.saturating_mul(3))
        .saturating_add(CODED_COPIES * image.container.bytes.len())
}

/// Whether a property says that a picture has at most one sample of colour for four pixels.
fn says_subsampled(property: &Property) -> bool {
    if let Property::HevcConfig(config) = property {
        // HEVC has 0 for gray, and 1 for 4:2:0.
        return config.chroma_format <= 1;
    }
    let bits = unparsed(property, b"av1C").and_then(|config| config.get(AV1_SUBSAMPLING_AT));
    bits.is_some_and(|bits| bits & AV1_SUBSAMPLED == AV1_SUBSAMPLED)
}

/// Leaves an overlay, or a grid of grids, to heifer, which also crops and turns it.
fn decode_composed(image: &Grid<'_>, keeps_alpha: bool) -> Result<Decoded, Cause> {
    let options = heifer::Options {
        max_threads: 1,
        max_pixels: 2 * image.coded_size.area() as u64 + SPARE_COMPOSED_PIXELS,
    };
    let rgba = heifer::decode_rgba8(image.container.bytes, &options)?;
    let size = pixels::size(rgba.width, rgba.height);
    if keeps_alpha {
        return Decoded::from_rgba(&pixels::image(size, rgba.data)?, None);
    }
    Ok(Decoded::opaque(
        pixels::image(size, rgba.into_rgb8())?,
        None,
    ))
}
