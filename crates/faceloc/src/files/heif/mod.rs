//! HEIC and AVIF, which share their container and differ in the coding of their pictures.
//!
//! An image is one picture, or a grid of them. They are decoded one at a time, so a damaged one costs only itself.
//! Rotation and mirroring are properties of the image; the format says to ignore the EXIF orientation, which only
//! repeats them.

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
use moxcms::ColorProfile;

use super::{Cause, Decoded, Flaw, Header, memory, orientation, pixels, salvage};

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

/// Primaries and transfer curves, as H.273 numbers them.
const BT2020: u16 = 9;
const DISPLAY_P3: u16 = 12;
const PQ: u16 = 16;
const HLG: u16 = 18;

/// How the primary image is made up.
struct Layout<'a> {
    container: Container<'a>,
    /// Row by row. There are none if the image is composed in some other way.
    pictures: Vec<ItemId>,
    columns: usize,
    picture_size: Size,
    coded_size: Size,
    geometry: Geometry,
}

impl<'a> Layout<'a> {
    fn of(bytes: &'a [u8]) -> Result<Self, Cause> {
        let container = Container::parse(bytes)?;
        let (file, primary) = (&container.file, container.file.primary_id);
        let size_of = |id| -> Result<Size, Cause> {
            let (width, height) = file.image_size(id)?.ok_or("it has no size")?;
            Ok(pixels::size(width, height))
        };
        let (mut pictures, columns) = match &container.kind(primary)? {
            b"grid" => {
                let (grid, tiles) = (file.grid(primary)?, file.referenced_items(primary, b"dimg"));
                if tiles.len() != usize::from(grid.rows) * usize::from(grid.columns) {
                    return Err("its grid has the wrong number of tiles".into());
                }
                (tiles.to_vec(), grid.columns.into())
            }
            _ => (vec![primary], 1),
        };
        let is_coded = |&id: &ItemId| !matches!(container.kind(id).as_ref(), Ok(b"grid" | b"iovl" | b"iden"));
        if !pictures.iter().all(is_coded) {
            pictures.clear();
        }
        let coded_size = size_of(primary)?;
        let picture_size = pictures.first().map_or(Ok(coded_size), |&first| size_of(first))?;
        let geometry = Geometry::of(coded_size, file.item_properties(primary)?)?;
        Ok(Self { container, pictures, columns, picture_size, coded_size, geometry })
    }

    fn most_pixels(&self) -> usize {
        let Size { width, height } = self.picture_size;
        (width + PADDING).saturating_mul(height + PADDING).saturating_add(SPARE_PIXELS)
    }

    fn bytes_per_pixel(&self) -> usize {
        let Some(&first) = self.pictures.first() else { return COMPOSED_BYTES };
        let says_subsampled = |property: &Property| match property {
            Property::HevcConfig(config) => config.chroma_format <= 1,
            // Two bits of AV1's configuration say so, one for each direction.
            Property::Unknown(FourCC(name), config) => {
                name == b"av1C" && config.get(2).is_some_and(|bits| bits & 12 == 12)
            }
            _ => false,
        };
        let is_subsampled = self.container.file.item_properties(first).is_ok_and(|mut all| all.any(says_subsampled));
        if is_subsampled { SUBSAMPLED_BYTES } else { FULL_COLOR_BYTES }
    }

    fn decode_grid(&self) -> Result<Decoded, Cause> {
        let mut image = pixels::black(self.coded_size)?;
        let (mut flaw, mut failures) = (None, Vec::new());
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
        let is_covered = self.columns.saturating_mul(self.picture_size.width) >= self.coded_size.width
            && (self.pictures.len() / self.columns).saturating_mul(self.picture_size.height) >= self.coded_size.height;
        Ok(Decoded { image, flaw: flaw.max((!failures.is_empty() || !is_covered).then_some(Flaw::Damaged)) })
    }

    /// The top left `size` of a picture.
    fn decode_picture(&self, id: ItemId, size: Size) -> Result<Decoded, Cause> {
        let data = self.container.data(id)?;
        match &self.container.kind(id)? {
            b"hvc1" => {
                let config = self.container.file.hevc_config(id)?.ok_or("its picture has no parameters")?;
                let (frame, flaw) = hevc::decode(config, &data.bytes, self.most_pixels())?;
                Ok(Decoded { image: self.to_rgb(id, frame, size)?, flaw })
            }
            b"av01" if data.is_whole => {
                let (frame, flaw) = av1::decode(&data.bytes, self.most_pixels())?;
                Ok(Decoded { image: self.to_rgb(id, frame, size)?, flaw })
            }
            b"av01" => {
                let image = salvage::rows_before_the_cut(|filler| {
                    let filled_up = av1::filled_up(&data.bytes, filler, 2 * self.most_pixels())?;
                    self.to_rgb(id, av1::decode_leniently(filled_up, self.most_pixels())?, size)
                })?;
                Ok(Decoded { image, flaw: Some(Flaw::CutShort) })
            }
            other => Err(format!("its coding, {}, is not supported", FourCC(*other)).into()),
        }
    }

    fn to_rgb(&self, id: ItemId, frame: Frame, size: Size) -> Result<RgbImage, Cause> {
        if (frame.widths[0] as usize) < size.width || (frame.heights[0] as usize) < size.height {
            return Err("its picture is smaller than its header says".into());
        }
        let color = self.color(id).unwrap_or_else(|| ColorParams::from_frame(&frame));
        if UNSUPPORTED_MATRICES.contains(&color.matrix) {
            return Err(format!("its colour matrix, number {}, is not supported", color.matrix).into());
        }
        let rgba = frame_to_rgba_sized::<u8>(&frame, color, size.width as u32, size.height as u32);
        pixels::image(size, rgba.into_rgb8())
    }

    /// What the container says of a picture's colours, which overrules the picture.
    fn color(&self, id: ItemId) -> Option<ColorParams> {
        self.container.file.item_properties(id).ok()?.find_map(|property| match *property {
            Property::Color(ColorInfo::Nclx { matrix, full_range, .. }) => Some(ColorParams { matrix, full_range }),
            _ => None,
        })
    }

    /// Leaves an overlay, or a grid of grids, to heifer, which also crops and turns it.
    fn decode_composed(&self) -> Result<Decoded, Cause> {
        let options = heifer::Options { max_threads: 1, max_pixels: 2 * self.coded_size.area() as u64 + (1 << 22) };
        let image = heifer::decode_rgba8(self.container.bytes, &options)?;
        Ok(Decoded { image: pixels::image(pixels::size(image.width, image.height), image.into_rgb8())?, flaw: None })
    }
}

pub fn header(bytes: &mut Vec<u8>) -> Result<Header, Cause> {
    container::mend(bytes)?;
    let layout = Layout::of(bytes)?;
    let (size, turn) = (layout.geometry.size, layout.geometry.orientation());
    let is_cut_short = layout.container.is_cut_short();

    // Salvage takes a second image, and the filling.
    let for_salvage = if is_cut_short { 5 } else { 0 };
    let for_picture = layout.most_pixels().saturating_mul(layout.bytes_per_pixel() + for_salvage);
    let cropped_away = (layout.coded_size.area() - size.area()).saturating_mul(3);
    let decoder_bytes = for_picture.saturating_add(cropped_away).saturating_add(3 * bytes.len());

    let mut header = Header { decoder_bytes, flaw: is_cut_short.then_some(Flaw::CutShort), ..Header::new(size, 0) };
    header.largest_part = std::cmp::max_by_key(layout.coded_size, layout.picture_size, |size| size.area());
    if layout.pictures.is_empty() {
        header.size = orientation::turned(size, turn);
        header.decoder_turn = turn;
    } else {
        header.orientation = turn;
    }
    Ok(header)
}

pub fn decode(bytes: &[u8]) -> Result<Decoded, Cause> {
    let layout = Layout::of(bytes)?;
    let coded = match layout.pictures[..] {
        [] => return layout.decode_composed(),
        [only] => layout.decode_picture(only, layout.coded_size)?,
        _ => layout.decode_grid()?,
    };
    Ok(Decoded { image: layout.geometry.cut_out(coded.image)?, flaw: coded.flaw })
}

/// A grid may leave its colours to its first picture. Those that are only named get a profile made for them.
pub fn color_profile(bytes: &[u8]) -> Option<Vec<u8>> {
    let Layout { container: Container { file, .. }, pictures, .. } = Layout::of(bytes).ok()?;
    let items = [file.primary_id].into_iter().chain(pictures.first().copied());
    let mut named = None;
    for property in items.filter_map(|id| file.item_properties(id).ok()).flatten() {
        match property {
            Property::Color(ColorInfo::Icc(profile)) => return Some(profile.clone()),
            &Property::Color(ColorInfo::Nclx { primaries, transfer, .. }) => {
                named = named.or(Some((primaries, transfer)))
            }
            _ => {}
        }
    }
    match named? {
        (BT2020, PQ) => ColorProfile::new_bt2020_pq(),
        (BT2020, HLG) => ColorProfile::new_bt2020_hlg(),
        (BT2020, _) => ColorProfile::new_bt2020(),
        (DISPLAY_P3, PQ) => ColorProfile::new_display_p3_pq(),
        (DISPLAY_P3, _) => ColorProfile::new_display_p3(),
        _ => return None,
    }
    .encode()
    .ok()
}
