//! The first page of a TIFF, in the forms that scanners and cameras write.

use std::borrow::Cow;
use std::io::Cursor;
use std::ops::Range;

use faceloc_tensor::Size;
use image::RgbImage;
use image::metadata::Orientation;
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::Tag;

use super::fax::{self, Coding};
use super::format::{RAW, unsupported};
use super::{Cause, Header, tiff_tags};

type Tiff<'a> = Decoder<Cursor<&'a [u8]>>;

const WHITE_IS_ZERO: usize = 0;
const BLACK_IS_ZERO: usize = 1;
const RGB: usize = 2;
const PALETTE: usize = 3;
const CMYK: usize = 5;
const YCBCR: usize = 6;
const HUFFMAN: usize = 2;
const GROUP_3: usize = 3;
const JPEG: usize = 7;
const T4_OPTIONS: Tag = Tag::Unknown(292);
const DNG_VERSION: Tag = Tag::Unknown(50706);

fn numbers(tiff: &mut Tiff<'_>, tag: Tag) -> Vec<usize> {
    tiff.find_tag_unsigned_vec(tag).ok().flatten().unwrap_or_default()
}

fn number(tiff: &mut Tiff<'_>, tag: Tag, default: usize) -> usize {
    numbers(tiff, tag).first().copied().unwrap_or(default)
}

fn size(tiff: &mut Tiff<'_>) -> Result<Size, Cause> {
    Ok(tiff.dimensions().map(|(width, height)| Size::new(width as usize, height as usize))?)
}

pub fn header(bytes: &[u8]) -> Result<Header, Cause> {
    let tiff = &mut Decoder::new(Cursor::new(bytes))?;
    let is_thumbnail = number(tiff, Tag::NewSubfileType, 0) & 1 == 1;
    let mut has = |tag: Tag| tiff.image_ifd().find_entry(tag).is_some();
    if has(DNG_VERSION) || (is_thumbnail && has(Tag::SubIfd)) {
        return Err(unsupported(RAW).into());
    }
    let orientation =
        Orientation::from_exif(number(tiff, Tag::Orientation, 1) as u8).unwrap_or(Orientation::NoTransforms);
    Ok(Header {
        size: size(tiff)?,
        orientation,
        warning: tiff.more_images().then_some("the TIFF has more pages; using the first"),
    })
}

/// Where the strips or tiles lie, as far as they are within the file.
fn chunks(tiff: &mut Tiff<'_>, len: usize) -> Vec<Range<usize>> {
    let [starts, lens] = [[Tag::StripOffsets, Tag::TileOffsets], [Tag::StripByteCounts, Tag::TileByteCounts]]
        .map(|tags| tags.map(|tag| numbers(tiff, tag)).concat());
    starts.into_iter().zip(lens).map(|(start, own)| start.min(len)..start.saturating_add(own).min(len)).collect()
}

/// The file with the highest bit of each stored byte first. Fax software often has the lowest first.
fn in_usual_bit_order(bytes: &[u8]) -> Result<Cow<'_, [u8]>, Cause> {
    let (tiff, mut usual) = (&mut Decoder::new(Cursor::new(bytes))?, Cow::Borrowed(bytes));
    if number(tiff, Tag::FillOrder, 1) == 2 && number(tiff, Tag::Compression, 1) != JPEG {
        let (mut chunks, mut done) = (chunks(tiff, bytes.len()), 0);
        chunks.sort_by_key(|chunk| chunk.start);
        for Range { start, end } in chunks {
            usual.to_mut()[start.max(done)..end.max(done)].iter_mut().for_each(|byte| *byte = byte.reverse_bits());
            done = done.max(end);
        }
    }
    Ok(usual)
}

fn fax_samples(bytes: &[u8], tiff: &mut Tiff<'_>, size: Size, coding: Coding) -> Result<Vec<u8>, Cause> {
    if number(tiff, Tag::TileWidth, 0) > 0 {
        return Err("Group 3 fax coding is supported only in strips".into());
    }
    let (mut samples, rows) = (super::zeroed(size.area())?, number(tiff, Tag::RowsPerStrip, usize::MAX));
    for (strip, to) in
        chunks(tiff, bytes.len()).into_iter().zip(samples.chunks_mut(rows.clamp(1, size.height) * size.width))
    {
        fax::decode(&bytes[strip], coding, size.width, to)?;
    }
    Ok(samples)
}

pub fn decode(bytes: &[u8]) -> Result<RgbImage, Cause> {
    let bytes = &*in_usual_bit_order(bytes)?;
    let tiff = &mut Decoder::new(Cursor::new(bytes))?;
    let (size, bits, channels) =
        (size(tiff)?, number(tiff, Tag::BitsPerSample, 1), number(tiff, Tag::SamplesPerPixel, 1));
    let color = number(tiff, Tag::PhotometricInterpretation, BLACK_IS_ZERO);
    let block = match numbers(tiff, Tag::ChromaSubsampling)[..] {
        _ if color != YCBCR || number(tiff, Tag::Compression, 1) == JPEG => Size::new(1, 1),
        [width @ (1 | 2 | 4), height @ (1 | 2 | 4)] => Size::new(width, height),
        _ => Size::new(2, 2),
    };
    let kept = match color {
        WHITE_IS_ZERO | BLACK_IS_ZERO | PALETTE => 1,
        RGB | YCBCR => 3,
        CMYK => 4,
        other => return Err(format!("its colour space, number {other}, is not supported").into()),
    };
    if !(kept..=8).contains(&channels) || (color == PALETTE && bits > 8) {
        return Err(format!("{channels} samples of {bits} bits do not fit its colour space").into());
    }

    let packed = (9..16).contains(&bits) && channels == 1;
    let coding = match (number(tiff, Tag::Compression, 1), number(tiff, T4_OPTIONS, 0) & 1) {
        _ if (bits, channels) != (1, 1) => None,
        (HUFFMAN, _) => Some(Coding::Huffman),
        (GROUP_3, 0) => Some(Coding::Group3),
        (GROUP_3, _) => Some(Coding::Group3In2d),
        _ => None,
    };
    let invert = if color == WHITE_IS_ZERO { 255 } else { 0 };
    let mut samples = if let Some(coding) = coding {
        fax_samples(bytes, tiff, size, coding)?.into_iter().map(|sample| sample ^ invert).collect()
    } else if block.area() > 1 {
        let blocks =
            Size::new(size.width.div_ceil(block.width) * (block.area() + 2), size.height.div_ceil(block.height));
        spread_chroma(&stored_bytes(bytes, tiff, blocks, block.height)?, size, block)?
    } else if packed {
        let row = (size.width * bits).div_ceil(8);
        let stored = stored_bytes(bytes, tiff, Size::new(row, size.height), 1)?;
        stored
            .chunks(row)
            .flat_map(|row| (0..size.width).map(move |x| to_8_bits(field(row, x, bits), bits) ^ invert))
            .collect()
    } else {
        let gray = [(Tag::PhotometricInterpretation, BLACK_IS_ZERO)];
        read_samples(&described(bytes, if color == PALETTE { &gray } else { &[] })?, kept)?
    };

    let palette = numbers(tiff, Tag::ColorMap);
    let from_palette = |&sample: &u8| {
        let index = (usize::from(sample) * ((1 << bits) - 1) + 127) / 255;
        [0, 1, 2].map(|channel| palette.get((channel << bits) + index).map_or(0, |value| (value >> 8) as u8))
    };
    let without_ink = |&[cyan, magenta, yellow, black]: &[u8; 4]| {
        [cyan, magenta, yellow].map(|ink| ((u32::from(255 - ink) * u32::from(255 - black) + 127) / 255) as u8)
    };
    match color {
        RGB => {}
        YCBCR => samples.as_chunks_mut().0.iter_mut().for_each(|pixel| *pixel = from_ycbcr(*pixel)),
        CMYK => samples = samples.as_chunks().0.iter().flat_map(without_ink).collect(),
        PALETTE => samples = samples.iter().flat_map(from_palette).collect(),
        _ => samples = samples.iter().flat_map(|&gray| [gray; 3]).collect(),
    }
    super::rgb(size, samples)
}

fn described<'a>(bytes: &'a [u8], tags: &[(Tag, usize)]) -> Result<Cow<'a, [u8]>, Cause> {
    let mut bytes = Cow::Borrowed(bytes);
    if !tags.is_empty() {
        tiff_tags::set(bytes.to_mut(), tags).ok_or("its directory is damaged")?;
    }
    Ok(bytes)
}

/// The decompressed strips, as `size` bytes. A row of those holds `rows` rows of pixels.
fn stored_bytes(bytes: &[u8], tiff: &mut Tiff<'_>, size: Size, rows: usize) -> Result<Vec<u8>, Cause> {
    if number(tiff, Tag::TileWidth, 0) > 0
        || number(tiff, Tag::Predictor, 1) != 1
        || number(tiff, Tag::PlanarConfiguration, 1) != 1
    {
        return Err("subsampled colour and odd bit depths are supported only in plain strips".into());
    }
    let tags = [
        (Tag::ImageWidth, size.width),
        (Tag::ImageLength, size.height),
        (Tag::RowsPerStrip, number(tiff, Tag::RowsPerStrip, usize::MAX).div_ceil(rows).min(size.height)),
        (Tag::BitsPerSample, 8),
        (Tag::SamplesPerPixel, 1),
        (Tag::SampleFormat, 1),
        (Tag::PhotometricInterpretation, BLACK_IS_ZERO),
    ];
    read_samples(&described(bytes, &tags)?, 1)
}

/// The first `kept` samples of each pixel, scaled to 8 bits, from strips or tiles, interleaved or in planes.
fn read_samples(bytes: &[u8], kept: usize) -> Result<Vec<u8>, Cause> {
    let tiff = &mut Decoder::new(Cursor::new(bytes))?;
    let (size, bits) = (size(tiff)?, number(tiff, Tag::BitsPerSample, 1));
    let chunk = Size::new(tiff.chunk_dimensions().0.max(1) as usize, tiff.chunk_dimensions().1.max(1) as usize);
    let (across, down) = (size.width.div_ceil(chunk.width), size.height.div_ceil(chunk.height));
    // The crate reads a tile at the edge row by row, and its LZW reader can then miss the end. So all are made whole.
    let whole = [(Tag::ImageWidth, across * chunk.width), (Tag::ImageLength, down * chunk.height)];
    let bytes = described(bytes, if number(tiff, Tag::TileWidth, 0) > 0 { &whole } else { &[] })?;
    let mut limits = Limits::default();
    limits.decoding_buffer_size += 8 * size.area();
    limits.intermediate_buffer_size += bytes.len();
    let mut tiff = Decoder::new(Cursor::new(&bytes[..]))?.with_limits(limits);

    let (planes, step) = match number(&mut tiff, Tag::PlanarConfiguration, 1) {
        2 => (kept, 1),
        _ => (1, usize::from(tiff.colortype()?.num_samples())),
    };
    let mut samples = super::zeroed(size.area() * kept)?;
    for index in 0..planes * across * down {
        let (plane, left, top) =
            (index / (across * down), index % across * chunk.width, index / across % down * chunk.height);
        let width = chunk.width.min(size.width - left);
        let (values, bits) = match tiff.read_chunk(index as u32)? {
            DecodingResult::U8(values) => (values, bits),
            DecodingResult::U16(values) => (values.into_iter().map(|value| to_8_bits(value.into(), 16)).collect(), 8),
            DecodingResult::F32(values) => (values.into_iter().map(|value| (value * 255.0).round() as u8).collect(), 8),
            _ => return Err("its type of sample is not supported".into()),
        };
        let rows = samples.chunks_mut(size.width * kept).skip(top).take(chunk.height);
        for (to, from) in rows.zip(values.chunks_exact((chunk.width * step * bits).div_ceil(8).max(1))) {
            for (x, pixel) in to[left * kept..].chunks_mut(kept).take(width).enumerate() {
                for (channel, sample) in pixel[plane..].iter_mut().take(step).enumerate() {
                    *sample = if bits == 8 {
                        from[x * step + channel]
                    } else {
                        to_8_bits(field(from, x * step + channel, bits), bits)
                    };
                }
            }
        }
    }
    Ok(samples)
}

/// Value `index` of a row of values of `bits` bits, highest bit first.
fn field(row: &[u8], index: usize, bits: usize) -> usize {
    let window =
        (0..3).fold(0, |window, byte| window << 8 | usize::from(*row.get(index * bits / 8 + byte).unwrap_or(&0)));
    window >> (24 - index * bits % 8 - bits) & ((1 << bits) - 1)
}

fn to_8_bits(value: usize, bits: usize) -> u8 {
    let most = (1 << bits) - 1;
    ((value * 255 + most / 2) / most) as u8
}

/// Y, Cb and Cr for each pixel, from blocks that hold each pixel's Y and then one Cb and one Cr.
fn spread_chroma(stored: &[u8], size: Size, block: Size) -> Result<Vec<u8>, Cause> {
    let (mut samples, len) = (super::zeroed(3 * size.area())?, block.area() + 2);
    for (at, pixel) in samples.as_chunks_mut().0.iter_mut().enumerate() {
        let (x, y) = (at % size.width, at / size.width);
        let values = &stored[(y / block.height * size.width.div_ceil(block.width) + x / block.width) * len..][..len];
        *pixel = [values[y % block.height * block.width + x % block.width], values[len - 2], values[len - 1]];
    }
    Ok(samples)
}

fn from_ycbcr([y, blue, red]: [u8; 3]) -> [u8; 3] {
    let (y, blue, red) = (f32::from(y), f32::from(blue) - 128.0, f32::from(red) - 128.0);
    [y + 1.402 * red, y - 0.344_136 * blue - 0.714_136 * red, y + 1.772 * blue].map(|value| (value + 0.5) as u8)
}
