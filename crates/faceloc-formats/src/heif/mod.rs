//! HEIC and AVIF, which share their container and differ in the coding of their pictures.
//!
//! An image is one picture, or a grid of them. They are decoded one at a time, so a damaged one costs only itself.
//! Rotation and mirroring are properties of the image; the format says to ignore the EXIF orientation, which only
//! repeats them.

mod alpha;
mod av1;
mod container;
mod geometry;
mod hevc;
mod items;

use container::Container;
use faceloc_tensor::Size;
use geometry::Geometry;
use heifer::color::{ColorParams, frame_to_rgba_sized};
use heifer::heifer_hevc_dec::recon::Frame;
use heifer::heifer_isobmff::boxes::{ColorInfo, Property};
use heifer::heifer_isobmff::{FourCC, ItemId};
use image::{GenericImage, RgbImage};
pub use items::metadata;

use super::{
    Cause, Contents, Decoded, Flaw, Header, Resolution, memory, named_colors, orientation, pixels,
    salvage,
};

/// What decoding a picture takes for each pixel, with colour for one pixel in four, and with more.
const SUBSAMPLED_BYTES: usize = 8;
const FULL_COLOR_BYTES: usize = 15;

/// The same for an image that is composed in some other way than as a grid.
const COMPOSED_BYTES: usize = 32;

/// A picture is coded in whole blocks, so it may be wider and higher than it is shown. Some writers pad it further.
const PADDING: usize = 128;
const SPARE_PIXELS: usize = 1 << 19;

/// The matrices of colour that are no plain weighted sum: YCgCo and its kin, and ICtCp.
const UNSUPPORTED_MATRICES: [u16; 5] = [8, 11, 14, 16, 17];

/// The usual matrix, by which a picture without colour comes out gray.
const BT601: u16 = 6;

/// What alpha takes for each pixel while it is decoded, as a gray RGB image.
const ALPHA_BYTES: usize = 3;

/// How an image is made up.
#[derive(Clone)]
struct Layout<'a> {
    container: Container<'a>,
    id: ItemId,
    /// Whether the image is another's transparency.
    is_alpha: bool,
    /// Row by row. There are none if the image is composed in some other way.
    pictures: Vec<ItemId>,
    columns: usize,
    picture_size: Size,
    coded_size: Size,
    geometry: Geometry,
}

impl<'a> Layout<'a> {
    /// That of the primary image.
    fn of(bytes: &'a [u8]) -> Result<Self, Cause> {
        let container = Container::parse(bytes)?;
        let primary = container.file.primary_id;
        Self::of_item(container, primary)
    }

    fn of_item(container: Container<'a>, id: ItemId) -> Result<Self, Cause> {
        let file = &container.file;
        let size_of = |id| -> Result<Size, Cause> {
            let (width, height) = file.image_size(id)?.ok_or("it has no size")?;
            Ok(pixels::size(width, height))
        };
        let (mut pictures, columns) = match &container.kind(id)? {
            b"grid" => {
                let grid = file.grid(id)?;
                let tiles = file.referenced_items(id, b"dimg");
                if tiles.len() != usize::from(grid.rows) * usize::from(grid.columns) {
                    return Err("its grid has the wrong number of tiles".into());
                }
                (tiles.to_vec(), grid.columns.into())
            }
            _ => (vec![id], 1),
        };
        let is_coded =
            |&id: &ItemId| !matches!(container.kind(id).as_ref(), Ok(b"grid" | b"iovl" | b"iden"));
        if !pictures.iter().all(is_coded) {
            pictures.clear();
        }
        let coded_size = size_of(id)?;
        let picture_size = pictures
            .first()
            .map_or(Ok(coded_size), |&first| size_of(first))?;
        let geometry = Geometry::of(coded_size, file.item_properties(id)?)?;
        Ok(Self {
            container,
            id,
            is_alpha: false,
            pictures,
            columns,
            picture_size,
            coded_size,
            geometry,
        })
    }

    fn largest_part(&self) -> Size {
        std::cmp::max_by_key(self.coded_size, self.picture_size, |size| size.area())
    }

    fn most_pixels(&self) -> usize {
        let Size { width, height } = self.picture_size;
        (width + PADDING)
            .saturating_mul(height + PADDING)
            .saturating_add(SPARE_PIXELS)
    }

    fn bytes_per_pixel(&self) -> usize {
        let Some(&first) = self.pictures.first() else {
            return COMPOSED_BYTES;
        };
        let says_subsampled = |property: &Property| match property {
            Property::HevcConfig(config) => config.chroma_format <= 1,
            // Two bits of AV1's configuration say so, one for each direction.
            Property::Unknown(FourCC(name), config) => {
                name == b"av1C" && config.get(2).is_some_and(|bits| bits & 12 == 12)
            }
            _ => false,
        };
        let is_subsampled = self
            .container
            .file
            .item_properties(first)
            .is_ok_and(|mut all| all.any(says_subsampled));
        if is_subsampled {
            SUBSAMPLED_BYTES
        } else {
            FULL_COLOR_BYTES
        }
    }

    /// The image before its crop.
    fn decode_coded(&self) -> Result<Decoded, Cause> {
        match self.pictures[..] {
            [only] => self.decode_picture(only, self.coded_size),
            _ => self.decode_grid(),
        }
    }

    fn decode_grid(&self) -> Result<Decoded, Cause> {
        let mut image: RgbImage = pixels::black(self.coded_size)?;
        let mut flaw = None;
        let mut failures = Vec::new();
        for (index, &id) in self.pictures.iter().enumerate() {
            let left = (index % self.columns).saturating_mul(self.picture_size.width);
            let top = (index / self.columns).saturating_mul(self.picture_size.height);
            if left >= self.coded_size.width || top >= self.coded_size.height {
                continue;
            }
            let width = self.picture_size.width.min(self.coded_size.width - left);
            let height = self.picture_size.height.min(self.coded_size.height - top);
            match self.decode_picture(id, Size::new(width, height)) {
                Ok(tile) => {
                    image.copy_from(&tile.image, left as u32, top as u32)?;
                    flaw = flaw.max(tile.flaw);
                }
                Err(cause) if memory::is_shortage(&cause) => return Err(cause),
                Err(cause) => failures.push(cause),
            }
        }
        if failures.len() == self.pictures.len() {
            return Err(failures.swap_remove(0));
        }
        let is_covered = self.columns.saturating_mul(self.picture_size.width)
            >= self.coded_size.width
            && (self.pictures.len() / self.columns).saturating_mul(self.picture_size.height)
                >= self.coded_size.height;
        Ok(Decoded::opaque(
            image,
            flaw.max((!failures.is_empty() || !is_covered).then_some(Flaw::Damaged)),
        ))
    }

    /// The top left `size` of a picture.
    fn decode_picture(&self, id: ItemId, size: Size) -> Result<Decoded, Cause> {
        let data = self.container.data(id)?;
        let decoded = match &self.container.kind(id)? {
            b"hvc1" => {
                let config = self
                    .container
                    .file
                    .hevc_config(id)?
                    .ok_or("its picture has no parameters")?;
                let (frame, flaw) = hevc::decode(config, &data.bytes, self.most_pixels())?;
                Decoded::opaque(self.to_rgb(id, frame, size)?, flaw)
            }
            b"av01" if data.is_whole => {
                let (frame, flaw) = av1::decode(&data.bytes, self.most_pixels())?;
                Decoded::opaque(self.to_rgb(id, frame, size)?, flaw)
            }
            b"av01" => {
                let image = salvage::rows_before_the_cut(|filler| {
                    let filled_up = av1::filled_up(&data.bytes, filler, 2 * self.most_pixels())?;
                    self.to_rgb(
                        id,
                        av1::decode_leniently(filled_up, self.most_pixels())?,
                        size,
                    )
                })?;
                Decoded::opaque(image, Some(Flaw::CutShort))
            }
            other => return Err(format!("its coding, {}, is not supported", FourCC(*other)).into()),
        };
        if self.is_alpha && (decoded.flaw.is_some() || !data.is_whole) {
            return Err(super::LOST_ALPHA.into());
        }
        Ok(decoded)
    }

    fn to_rgb(&self, id: ItemId, mut frame: Frame, size: Size) -> Result<RgbImage, Cause> {
        if (frame.widths[0] as usize) < size.width || (frame.heights[0] as usize) < size.height {
            return Err("its picture is smaller than its header says".into());
        }
        let mut color = self
            .color(id)
            .unwrap_or_else(|| ColorParams::from_frame(&frame));
        if self.is_alpha {
            // Alpha is the picture's brightness, whatever its planes of colour hold.
            color.matrix = BT601;
            let neutral = 1 << (frame.bit_depth[1] - 1);
            frame.planes[1..]
                .iter_mut()
                .for_each(|plane| plane.fill(neutral));
        }
        if UNSUPPORTED_MATRICES.contains(&color.matrix) {
            return Err(format!(
                "its colour matrix, number {}, is not supported",
                color.matrix
            )
            .into());
        }
        let rgba = frame_to_rgba_sized::<u8>(&frame, color, size.width as u32, size.height as u32);
        pixels::image(size, rgba.into_rgb8())
    }

    /// What the container says of a picture's colours, which overrules the picture.
    fn color(&self, id: ItemId) -> Option<ColorParams> {
        self.container
            .file
            .item_properties(id)
            .ok()?
            .find_map(|property| match *property {
                Property::Color(ColorInfo::Nclx {
                    matrix, full_range, ..
                }) => Some(ColorParams { matrix, full_range }),
                _ => None,
            })
    }

    /// Leaves an overlay, or a grid of grids, to heifer, which also crops and turns it.
    fn decode_composed(&self, keeps_alpha: bool) -> Result<Decoded, Cause> {
        let options = heifer::Options {
            max_threads: 1,
            max_pixels: 2 * self.coded_size.area() as u64 + (1 << 22),
        };
        let image = heifer::decode_rgba8(self.container.bytes, &options)?;
        let size = pixels::size(image.width, image.height);
        if keeps_alpha {
            return Decoded::from_rgba(&pixels::image(size, image.data)?, None);
        }
        Ok(Decoded::opaque(
            pixels::image(size, image.into_rgb8())?,
            None,
        ))
    }

    fn contents(&self) -> Contents {
        let file = &self.container.file;
        let mut brands = file
            .file_type
            .compatible_brands
            .iter()
            .chain([&file.file_type.major_brand]);
        if brands.any(|brand| matches!(&brand.0, b"avis" | b"msf1")) {
            return Contents::UnreadAnimation;
        }
        // Other kinds of item are renderings of the same photo, such as that for HDR.
        let is_photo = |&id: &ItemId| {
            matches!(
                self.container.kind(id).as_ref(),
                Ok(b"hvc1" | b"av01" | b"grid")
            )
        };
        let has_more = file
            .top_level_image_ids()
            .into_iter()
            .filter(is_photo)
            .any(|id| id != self.id);
        if has_more {
            Contents::UnreadImages
        } else {
            Contents::Still
        }
    }
}

pub fn header(bytes: &mut Vec<u8>) -> Result<Header, Cause> {
    container::mend(bytes)?;
    let layout = Layout::of(bytes)?;
    let size = layout.geometry.size;
    let turn = layout.geometry.orientation();
    let is_cut_short = layout.container.is_cut_short();

    // Salvage takes a second image, and the filling.
    let for_salvage = if is_cut_short { 5 } else { 0 };
    let for_picture = layout
        .most_pixels()
        .saturating_mul(layout.bytes_per_pixel() + for_salvage);
    let cropped_away = (layout.coded_size.area() - size.area()).saturating_mul(3);
    let decoder_bytes = for_picture
        .saturating_add(cropped_away)
        .saturating_add(3 * bytes.len());

    let mut header = Header {
        decoder_bytes,
        flaw: is_cut_short.then_some(Flaw::CutShort),
        ..Header::new(size, 0)
    };
    header.largest_part = layout.largest_part();
    header.contents = layout.contents();
    header.alpha_bytes_per_pixel = layout.has_alpha().then_some(ALPHA_BYTES);
    if layout.pictures.is_empty() {
        header.size = orientation::turned(size, turn);
        header.decoder_turn = turn;
    } else {
        header.orientation = turn;
    }
    Ok(header)
}

pub fn decode(bytes: &[u8], keeps_alpha: bool) -> Result<Decoded, Cause> {
    let layout = Layout::of(bytes)?;
    if layout.pictures.is_empty() {
        return layout.decode_composed(keeps_alpha);
    }
    let coded = layout.decode_coded()?;
    let mut decoded = Decoded::opaque(layout.geometry.cut_out(coded.image)?, coded.flaw);
    if keeps_alpha {
        layout.add_alpha(&mut decoded)?;
    }
    Ok(decoded)
}

/// A `pasp` property holds the width and the height of a pixel.
pub fn resolution(bytes: &[u8]) -> Option<Resolution> {
    let file = Container::parse(bytes).ok()?.file;
    let shape =
        file.item_properties(file.primary_id)
            .ok()?
            .find_map(|property| match property {
                Property::Unknown(name, contents) if name.0 == *b"pasp" => Some(contents),
                _ => None,
            })?;
    let &[width, height] = shape.as_chunks().0 else {
        return None;
    };
    Resolution::new(
        u32::from_be_bytes(height).into(),
        u32::from_be_bytes(width).into(),
        None,
    )
}

/// A grid may leave its colours to its first picture. Those that are only named get a profile made for them.
pub fn color_profile(bytes: &[u8]) -> Option<Vec<u8>> {
    let Layout {
        container: Container { file, .. },
        pictures,
        ..
    } = Layout::of(bytes).ok()?;
    let items = [file.primary_id]
        .into_iter()
        .chain(pictures.first().copied());
    let mut named = None;
    for property in items
        .filter_map(|id| file.item_properties(id).ok())
        .flatten()
    {
        match property {
            Property::Color(ColorInfo::Icc(profile)) => return Some(profile.clone()),
            &Property::Color(ColorInfo::Nclx {
                primaries,
                transfer,
                ..
            }) => named = named.or(Some((primaries, transfer))),
            _ => {}
        }
    }
    let (primaries, transfer) = named?;
    named_colors::profile(primaries, transfer)
}
