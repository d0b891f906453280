//! Makes the pixels of a crop or a thumbnail.

use std::io;

use anyhow::Result;
use fast_image_resize::images::{TypedCroppedImageMut, TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{ResizeOptions, Resizer};
use image::{GenericImage, RgbImage, imageops};

use super::framing::Framing;

/// Along one side, the pixels of a picture that lie inside the image, and what they show of it.
struct Span {
    first: u32,
    count: u32,
    from: f64,
    length: f64,
}

impl Span {
    fn of(Framing { window, size, .. }: Framing, axis: usize, image_side: u32) -> Self {
        let corner = window.corner[axis];
        let side = f64::from(size[axis]);
        let image_side = f64::from(image_side);
        let step = window.sides[axis] / side;
        let [first, end] =
            [0.0, image_side].map(|edge| ((edge - corner) / step).round().clamp(0.0, side));
        let [from, to] = [first, end].map(|pixel| (corner + pixel * step).clamp(0.0, image_side));
        Self {
            first: first as u32,
            count: (end - first) as u32,
            from,
            length: to - from,
        }
    }
}

/// What lies beyond the image is black.
pub fn cut(image: &RgbImage, framing: Framing) -> Result<RgbImage> {
    let [across, down] = [
        Span::of(framing, 0, image.width()),
        Span::of(framing, 1, image.height()),
    ];
    let mut picture = black(framing.size)?;
    if across.count > 0 && down.count > 0 {
        fill(&mut picture, image, across, down)?;
    }
    upright(picture, framing.quarter_turns)
}

fn fill(picture: &mut RgbImage, image: &RgbImage, across: Span, down: Span) -> Result<()> {
    let is_unscaled =
        |span: &Span| span.length == f64::from(span.count) && span.from.fract() == 0.0;
    if is_unscaled(&across) && is_unscaled(&down) {
        let part = imageops::crop_imm(
            image,
            across.from as u32,
            down.from as u32,
            across.count,
            down.count,
        );
        return Ok(picture.copy_from(&*part, across.first, down.first)?);
    }
    // The scaler would abort the process if it could not have the memory between its two passes.
    std::hint::black_box(black([
        across.count.max(across.length as u32),
        down.count.max(down.length as u32),
    ])?);
    let source = TypedImageRef::<U8x3>::from_buffer(image.width(), image.height(), image)?;
    let whole = TypedImage::<U8x3>::from_buffer(picture.width(), picture.height(), picture)?;
    let mut inside =
        TypedCroppedImageMut::new(whole, across.first, down.first, across.count, down.count)?;
    // A sum that rounding took past the edge would be refused.
    let [width, height] = [across.length, down.length].map(|length| length * (1.0 - 1e-9));
    let options = ResizeOptions::new().crop(across.from, down.from, width, height);
    Ok(Resizer::new().resize_typed(&source, &mut inside, &options)?)
}

fn upright(mut picture: RgbImage, quarter_turns: u8) -> Result<RgbImage> {
    if quarter_turns >= 2 {
        imageops::rotate180_in_place(&mut picture);
    }
    if quarter_turns.is_multiple_of(2) {
        return Ok(picture);
    }
    let mut turned = black([picture.height(), picture.width()])?;
    imageops::rotate90_in(&picture, &mut turned)?;
    Ok(turned)
}

fn black([width, height]: [u32; 2]) -> io::Result<RgbImage> {
    let values = bytemuck::allocation::try_zeroed_vec(3 * width as usize * height as usize).ok();
    values
        .and_then(|values| RgbImage::from_raw(width, height, values))
        .ok_or(io::ErrorKind::OutOfMemory.into())
}
