//! The first frame of a JPEG XL.
//!
//! The decoder applies the codestream's own orientation, which overrules EXIF.

mod boxes;

use std::error::Error;

use image::{GrayImage, RgbImage};
use jxl_oxide::image::BitDepth;
use jxl_oxide::{
    AllocTracker, EnumColourEncoding, InitializeResult, JxlImage, Render, RenderingIntent,
};

use super::depth::{self, Sample};
use crate::codec::{Codec, DecodeRequest};
use crate::contents::Contents;
use crate::decoded::Decoded;
use crate::error::{Cause, LOST_ALPHA};
use crate::flaw::Flaw;
use crate::header::Header;
use crate::metadata::Metadata;
use crate::{memory, orientation, pixels};

/// The file is fed to the decoder in pieces, so that no more of it is parsed than is needed.
const PIECE_BYTES: usize = 1 << 12;

/// What the decoder may allocate for the header, and beside the pixels.
const SPARE_BYTES: usize = 32 << 20;

/// The decoder works in planes of floats, and holds about two for each channel.
const BYTES_PER_SAMPLE: usize = 9;

/// What decoding takes for each pixel beside the buffers that count against the allowance.
const UNCOUNTED_BYTES_PER_PIXEL: usize = 4;

/// The multiples of the usual allowance that are tried. Layers and large filters need more.
const ALLOWANCE_FACTORS: [usize; 3] = [1, 2, 4];

pub struct JpegXl;

impl Codec for JpegXl {
    fn header(&self, bytes: &mut Vec<u8>) -> Result<Header, Cause> {
        boxes::hide_compressed(bytes);
        let image = Feed::new(bytes).open(SPARE_BYTES)?;
        let metadata = &image.image_header().metadata;
        let channels = 3 + metadata.ec_info.len();

        let mut header = Header::new(pixels::size(image.width(), image.height()));
        let for_planes = header
            .size
            .area()
            .saturating_mul(channels * BYTES_PER_SAMPLE);
        header.decoder_bytes = for_planes.saturating_add(SPARE_BYTES + bytes.len());
        header.decoder_turn = orientation::from_number(Some(metadata.orientation as usize));
        if metadata.alpha().is_some() {
            header.alpha_bytes_per_pixel = Some(0);
        }
        if metadata.animation.is_some() {
            header.contents = Contents::UnreadAnimation;
        }
        Ok(header)
    }

    fn decode(&self, request: &DecodeRequest<'_>) -> Result<Decoded, Cause> {
        let uncounted = UNCOUNTED_BYTES_PER_PIXEL * request.header.size.area();
        for factor in ALLOWANCE_FACTORS {
            let allowance = request.header.decoder_bytes.saturating_mul(factor);
            let _claim = memory::claim(allowance.saturating_add(uncounted))?;
            match decode_within(request.bytes, allowance, request.keeps_alpha()) {
                Err(cause) if is_past_allowance(&cause) => {}
                result => return result,
            }
        }
        Err("its layers need far more memory than an image of its size".into())
    }

    fn claims_own_memory(&self) -> bool {
        true
    }

    fn metadata<'a>(&self, bytes: &'a [u8]) -> Metadata<'a> {
        boxes::metadata(bytes)
    }

    fn color_profile(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let image = Feed::new(bytes).open(SPARE_BYTES).ok()?;
        Some(image.rendered_icc())
    }
}

/// The part of a file that the decoder has yet to take.
struct Feed<'a> {
    rest: &'a [u8],
    /// How much of `rest` the decoder has been offered, and has left for later.
    offered: usize,
}

impl<'a> Feed<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self {
            rest: bytes,
            offered: 0,
        }
    }

    /// Reads the header. The decoder counts its large buffers against `allowance`, and fails
    /// cleanly past it.
    fn open(&mut self, allowance: usize) -> Result<JxlImage, Cause> {
        let mut unready = JxlImage::builder()
            .alloc_tracker(AllocTracker::with_limit(allowance))
            .build_uninit();
        while !self.is_at_end() {
            self.offer_more(|piece| unready.feed_bytes(piece))?;
            match unready.try_init()? {
                InitializeResult::NeedMoreData(same) => unready = same,
                InitializeResult::Initialized(image) => return Ok(image),
            }
        }
        Err("it is cut short within its header".into())
    }

    fn is_at_end(&self) -> bool {
        self.offered == self.rest.len()
    }

    /// Offers what was left over, and one piece more. `take` returns how many bytes it has taken.
    fn offer_more(
        &mut self,
        take: impl FnOnce(&[u8]) -> Result<usize, Cause>,
    ) -> Result<(), Cause> {
        self.offered = self.rest.len().min(self.offered + PIECE_BYTES);
        let taken = take(&self.rest[..self.offered])?;
        self.rest = &self.rest[taken..];
        self.offered -= taken;
        Ok(())
    }
}

fn is_past_allowance(cause: &Cause) -> bool {
    let outermost: &dyn Error = &**cause;
    let mut causes = std::iter::successors(Some(outermost), |&cause| cause.source());
    causes.any(|cause| cause.is::<jxl_grid::OutOfMemory>())
}

fn decode_within(bytes: &[u8], allowance: usize, keeps_alpha: bool) -> Result<Decoded, Cause> {
    let mut feed = Feed::new(bytes);
    let mut image = feed.open(allowance)?;
    if image.pixel_format().has_black() {
        image.request_color_encoding(EnumColourEncoding::srgb(RenderingIntent::Relative));
    }
    while image.num_loaded_keyframes() == 0 && !feed.is_at_end() {
        feed.offer_more(|piece| image.feed_bytes(piece))?;
    }

    let is_whole = image.num_loaded_keyframes() > 0;
    let render = if is_whole {
        image.render_frame(0)?
    } else {
        render_first_passes(&mut image, keeps_alpha)?
    };
    let metadata = &image.image_header().metadata;
    let sample = match metadata.bit_depth {
        BitDepth::IntegerSample { bits_per_sample } => Sample::Unsigned(bits_per_sample),
        BitDepth::FloatSample {
            bits_per_sample, ..
        } => Sample::Float(bits_per_sample),
    };
    let flaw = (!is_whole).then_some(Flaw::CutShort);
    let mut decoded = Decoded::opaque(to_rgb(&render, sample)?, flaw);
    if keeps_alpha {
        decoded.alpha = Some(to_alpha(&render)?);
        let is_associated = metadata
            .ec_info
            .iter()
            .find_map(|channel| channel.alpha_associated());
        if is_associated == Some(true) {
            decoded.divide_by_alpha();
        }
    }
    Ok(decoded)
}

/// Renders what there is of a frame that is cut short.
fn render_first_passes(image: &mut JxlImage, keeps_alpha: bool) -> Result<Render, Cause> {
    // The first passes hold a blur of the alpha, through which what was erased would show.
    if keeps_alpha {
        return Err(LOST_ALPHA.into());
    }
    match image.render_loading_frame() {
        Ok(render) => Ok(render),
        Err(cause) if is_past_allowance(&cause) => Err(cause),
        Err(_) => Err("it is cut short, and no part of it can be read".into()),
    }
}

fn to_alpha(render: &Render) -> Result<GrayImage, Cause> {
    let mut stream = render.stream();
    let size = pixels::size(stream.width(), stream.height());
    let channels = stream.channels() as usize;
    let mut alpha: GrayImage = pixels::black(size)?;
    let mut samples: Vec<u8> = memory::zeroed(size.width * channels)?;
    for row in alpha.chunks_mut(size.width) {
        stream.write_to_buffer(&mut samples);
        pixels::bytes_to_alpha(&samples, channels, row);
    }
    Ok(alpha)
}

fn to_rgb(render: &Render, sample: Sample) -> Result<RgbImage, Cause> {
    if sample.bits() <= 8 {
        return read_rows(render, |byte: u8| byte);
    }
    depth::with_fitting_scale(sample, |scale| {
        if let Sample::Float(_) = sample {
            return read_rows(render, |value: f32| scale.byte(value.into()));
        }
        // The decoder gives whole numbers as fractions of their range.
        let white = sample.nominal_white();
        read_rows(render, |value: f32| {
            scale.byte((f64::from(value) * white).round())
        })
    })
}

fn read_rows<T>(render: &Render, mut to_byte: impl FnMut(T) -> u8) -> Result<RgbImage, Cause>
where
    T: jxl_oxide::FrameBufferSample + bytemuck::Pod,
{
    let mut stream = render.stream_no_alpha();
    let size = pixels::size(stream.width(), stream.height());
    let channels = stream.channels() as usize;
    let mut image: RgbImage = pixels::black(size)?;
    let mut samples = memory::zeroed(size.width * channels)?;
    for row in image.chunks_mut(3 * size.width) {
        stream.write_to_buffer(&mut samples);
        pixels::to_rgb(&samples, channels, row, &mut to_byte);
    }
    Ok(image)
}
