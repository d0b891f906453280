//! An image as a grid of coded pictures. An image of one picture is a grid of one.
//!
//! The pictures are decoded one at a time, so a damaged one costs only itself.

use faceloc_tensor::Size;
use heifer::color::{ColorParams, frame_to_rgba_sized};
use heifer::heifer_hevc_dec::recon::Frame;
use heifer::heifer_isobmff::boxes::{ColorInfo, Property};
use heifer::heifer_isobmff::{FourCC, ItemId};
use image::{GenericImage, RgbImage};

use super::container::{Container, ItemData};
use super::geometry::Geometry;
use super::hevc;
use crate::decoded::Decoded;
use crate::error::{Cause, LOST_ALPHA};
use crate::flaw::Flaw;
use crate::{memory, pixels};

/// The types of item that are made of other items: a grid, an overlay and a changed copy.
const DERIVED_TYPES: &[&[u8; 4]] = &[b"grid", b"iovl", b"iden"];

/// A picture is coded in whole blocks, so each side may be this much longer than is shown.
const PADDING: usize = 128;
/// Some writers pad a picture further, so it may have this many pixels more.
pub const SPARE_PIXELS: usize = 1 << 19;

/// The colour matrices that are no plain weighted sum: YCgCo and its kin, and ICtCp.
const UNSUPPORTED_MATRICES: [u16; 5] = [8, 11, 14, 16, 17];

/// The usual matrix, by which a picture without colour comes out gray.
const BT601: u16 = 6;

/// How an image is made up.
#[derive(Clone)]
pub struct Grid<'a> {
    pub container: Container<'a>,
    pub id: ItemId,
    /// Whether the image is another image's transparency.
    pub is_alpha: bool,
    /// The pictures, row by row. There are none if the image [is composed](Self::is_composed).
    pub pictures: Vec<ItemId>,
    columns: usize,
    picture_size: Size,
    /// The size of the whole image before its crop.
    pub coded_size: Size,
    pub geometry: Geometry,
}

impl<'a> Grid<'a> {
    pub fn of_primary_image(bytes: &'a [u8]) -> Result<Self, Cause> {
        let container = Container::parse(bytes)?;
        let primary = container.file.primary_id;
        Self::of_item(container, primary)
    }

    pub fn of_item(container: Container<'a>, id: ItemId) -> Result<Self, Cause> {
        let file = &container.file;
        let mut pictures = vec![id];
        let mut columns = 1;
        if container.item_type(id)? == *b"grid" {
            let grid = file.grid(id)?;
            pictures = file.referenced_items(id, b"dimg").to_vec();
            columns = usize::from(grid.columns);
            if pictures.len() != usize::from(grid.rows) * columns {
                return Err("its grid has the wrong number of tiles".into());
            }
        }
        if pictures
            .iter()
            .any(|&picture| container.has_any_type(picture, DERIVED_TYPES))
        {
            pictures.clear();
        }
        let coded_size = container.size_of(id)?;
        let picture_size = match pictures.first() {
            Some(&first) => container.size_of(first)?,
            None => coded_size,
        };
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

    /// Whether the image is no plain grid, but an overlay, a grid of grids or the like.
    pub fn is_composed(&self) -> bool {
        self.pictures.is_empty()
    }

    /// The most that is decoded at once: the whole image before its crop, or one picture.
    pub fn largest_part(&self) -> Size {
        std::cmp::max_by_key(self.coded_size, self.picture_size, |size| size.area())
    }

    /// The most pixels that one picture may have, with its padding.
    pub fn most_picture_pixels(&self) -> usize {
        let Size { width, height } = self.picture_size;
        (width + PADDING)
            .saturating_mul(height + PADDING)
            .saturating_add(SPARE_PIXELS)
    }

    /// Decodes the image, and does not crop it.
    pub fn decode(&self) -> Result<Decoded, Cause> {
        match self.pictures[..] {
            [only] => self.decode_picture(only, self.coded_size),
            _ => self.decode_tiles(),
        }
    }

    fn decode_tiles(&self) -> Result<Decoded, Cause> {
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
        if !failures.is_empty() || !self.is_covered() {
            flaw = flaw.max(Some(Flaw::Damaged));
        }
        Ok(Decoded::opaque(image, flaw))
    }

    /// Whether the pictures together are as large as the image.
    fn is_covered(&self) -> bool {
        let rows = self.pictures.len() / self.columns;
        let width = self.columns.saturating_mul(self.picture_size.width);
        let height = rows.saturating_mul(self.picture_size.height);
        width >= self.coded_size.width && height >= self.coded_size.height
    }

    /// Decodes a picture, and returns this `size` of it from its top left corner.
    fn decode_picture(&self, id: ItemId, size: Size) -> Result<Decoded, Cause> {
        let data = self.container.data(id)?;
        let decoded = match &self.container.item_type(id)? {
            b"hvc1" => self.decode_hevc(id, &data, size)?,
            #[cfg(feature = "avif")]
            b"av01" => self.decode_av1(id, &data, size)?,
            #[cfg(not(feature = "avif"))]
            b"av01" => return Err("its coding, AV1, needs faceloc's cargo feature `avif`".into()),
            other => return Err(format!("its coding, {}, is not supported", FourCC(*other)).into()),
        };
        if self.is_alpha && (decoded.flaw.is_some() || !data.is_whole) {
            return Err(LOST_ALPHA.into());
        }
        Ok(decoded)
    }

    fn decode_hevc(&self, id: ItemId, data: &ItemData<'_>, size: Size) -> Result<Decoded, Cause> {
        let config = self.container.file.hevc_config(id)?;
        let config = config.ok_or("its picture has no parameters")?;
        let (frame, flaw) = hevc::decode(config, &data.bytes, self.most_picture_pixels())?;
        Ok(Decoded::opaque(self.to_rgb(id, frame, size)?, flaw))
    }

    #[cfg(feature = "avif")]
    fn decode_av1(&self, id: ItemId, data: &ItemData<'_>, size: Size) -> Result<Decoded, Cause> {
        use super::av1;
        use crate::decode::salvage;

        let most_pixels = self.most_picture_pixels();
        if data.is_whole {
            let (frame, flaw) = av1::decode(&data.bytes, most_pixels)?;
            return Ok(Decoded::opaque(self.to_rgb(id, frame, size)?, flaw));
        }
        let image = salvage::rows_before_the_cut(|filler| {
            let frame = av1::decode_filled_up(&data.bytes, filler, most_pixels)?;
            self.to_rgb(id, frame, size)
        })?;
        Ok(Decoded::opaque(image, Some(Flaw::CutShort)))
    }

    fn to_rgb(&self, id: ItemId, mut frame: Frame, size: Size) -> Result<RgbImage, Cause> {
        let decoded_size = pixels::size(frame.widths[0], frame.heights[0]);
        if decoded_size.width < size.width || decoded_size.height < size.height {
            return Err("its picture is smaller than its header says".into());
        }
        // What the container says of the colours overrules what the picture says.
        let mut color = self
            .color_in_container(id)
            .unwrap_or_else(|| ColorParams::from_frame(&frame));
        if self.is_alpha {
            // Alpha is the picture's brightness, whatever its planes of colour hold.
            color.matrix = BT601;
            let neutral = 1 << (frame.bit_depth[1] - 1);
            for plane in &mut frame.planes[1..] {
                plane.fill(neutral);
            }
        }
        let matrix = color.matrix;
        if UNSUPPORTED_MATRICES.contains(&matrix) {
            return Err(format!("its colour matrix, number {matrix}, is not supported").into());
        }
        let rgba = frame_to_rgba_sized::<u8>(&frame, color, size.width as u32, size.height as u32);
        pixels::image(size, rgba.into_rgb8())
    }

    fn color_in_container(&self, id: ItemId) -> Option<ColorParams> {
        for property in self.container.properties(id) {
            if let Property::Color(ColorInfo::Nclx {
                matrix, full_range, ..
            }) = *property
            {
                return Some(ColorParams { matrix, full_range });
            }
        }
        None
    }
}
