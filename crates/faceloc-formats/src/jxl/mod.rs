//! The first frame of a JPEG XL. The decoder applies the codestream's own orientation, which overrules EXIF.

mod boxes;

pub use boxes::metadata;
use image::{GrayImage, RgbImage};
use jxl_oxide::{
    AllocTracker, EnumColourEncoding, InitializeResult, JxlImage, Render, RenderingIntent,
    image::BitDepth,
};

use super::depth::{self, Sample};
use super::{Cause, Contents, Decoded, Flaw, Header, memory, orientation, pixels};

/// The file is fed in pieces, so that no more of it is parsed than is needed.
const PIECE_BYTES: usize = 1 << 12;

/// What the decoder may allocate for the header, and beside the pixels.
const SPARE_BYTES: usize = 32 << 20;

/// The decoder works in planes of floats, and holds about two for each channel.
const BYTES_PER_SAMPLE: usize = 9;

/// How often the decoder's allowance is doubled. Files with layers or large filters need more than most.
const MOST_DOUBLINGS: u32 = 2;

/// The part of a file that the decoder has yet to take.
struct Feed<'a> {
    rest: &'a [u8],
    offered: usize,
}

impl Feed<'_> {
    /// Offers one piece more than was left over. Returns false at the end of the file.
    fn more(&mut self, take: impl FnOnce(&[u8]) -> Result<usize, Cause>) -> Result<bool, Cause> {
        if self.offered == self.rest.len() {
            return Ok(false);
        }
        self.offered = self.rest.len().min(self.offered + PIECE_BYTES);
        let taken = take(&self.rest[..self.offered])?;
        self.rest = &self.rest[taken..];
        self.offered -= taken;
        Ok(true)
    }
}

/// Reads the header. The decoder counts its large buffers against `allowance`, and fails cleanly past it.
fn open(bytes: &[u8], allowance: usize) -> Result<(JxlImage, Feed<'_>), Cause> {
    let mut feed = Feed {
        rest: bytes,
        offered: 0,
    };
    let mut unready = JxlImage::builder()
        .alloc_tracker(AllocTracker::with_limit(allowance))
        .build_uninit();
    while feed.more(|piece| unready.feed_bytes(piece))? {
        match unready.try_init()? {
            InitializeResult::NeedMoreData(same) => unready = same,
            InitializeResult::Initialized(image) => return Ok((image, feed)),
        }
    }
    Err("it is cut short within its header".into())
}

pub fn header(bytes: &mut [u8]) -> Result<Header, Cause> {
    boxes::hide_compressed(bytes);
    let (image, _) = open(bytes, SPARE_BYTES)?;
    let metadata = &image.image_header().metadata;
    let channels = 3 + metadata.ec_info.len();
    let mut header = Header::new(
        pixels::size(image.width(), image.height()),
        channels * BYTES_PER_SAMPLE,
    );
    header.decoder_bytes = header
        .decoder_bytes
        .saturating_add(SPARE_BYTES + bytes.len());
    header.decoder_turn = orientation::from_number(Some(metadata.orientation as usize));
    header.alpha_bytes_per_pixel = metadata.alpha().map(|_| 0);
    if metadata.animation.is_some() {
        header.contents = Contents::UnreadAnimation;
    }
    Ok(header)
}

pub fn color_profile(bytes: &[u8]) -> Option<Vec<u8>> {
    Some(open(bytes, SPARE_BYTES).ok()?.0.rendered_icc())
}

pub fn decode(bytes: &[u8], header: &Header, keeps_alpha: bool) -> Result<Decoded, Cause> {
    let mut doublings = 0;
    loop {
        let allowance = header.decoder_bytes.saturating_mul(1 << doublings);
        // Not all of its buffers are counted.
        let _claim = memory::claim(allowance.saturating_add(4 * header.size.area()))?;
        match decode_within(bytes, allowance, keeps_alpha) {
            Err(cause) if is_past_allowance(&cause) && doublings < MOST_DOUBLINGS => doublings += 1,
            Err(cause) if is_past_allowance(&cause) => {
                return Err("its layers need far more memory than an image of its size".into());
            }
            result => return result,
        }
    }
}

fn is_past_allowance(cause: &Cause) -> bool {
    let mut causes = std::iter::successors(Some(&**cause as &dyn std::error::Error), |cause| {
        cause.source()
    });
    causes.any(|cause| cause.is::<jxl_grid::OutOfMemory>())
}

fn decode_within(bytes: &[u8], allowance: usize, keeps_alpha: bool) -> Result<Decoded, Cause> {
    let (mut image, mut feed) = open(bytes, allowance)?;
    if image.pixel_format().has_black() {
        image.request_color_encoding(EnumColourEncoding::srgb(RenderingIntent::Relative));
    }
    while image.num_loaded_keyframes() == 0 && feed.more(|piece| image.feed_bytes(piece))? {}

    let (render, flaw) = if image.num_loaded_keyframes() > 0 {
        (image.render_frame(0)?, None)
    } else if keeps_alpha {
        // The first passes hold a blur of the alpha, through which what was erased would show.
        return Err(super::LOST_ALPHA.into());
    } else {
        match image.render_loading_frame() {
            Ok(render) => (render, Some(Flaw::CutShort)),
            Err(cause) if is_past_allowance(&cause) => return Err(cause),
            Err(_) => return Err("it is cut short, and no part of it can be read".into()),
        }
    };
    let sample = match image.image_header().metadata.bit_depth {
        BitDepth::IntegerSample { bits_per_sample } => Sample::Unsigned(bits_per_sample),
        BitDepth::FloatSample {
            bits_per_sample, ..
        } => Sample::Float(bits_per_sample),
    };
    let mut decoded = Decoded::opaque(to_rgb(&render, sample)?, flaw);
    if keeps_alpha {
        decoded.alpha = Some(to_alpha(&render)?);
        let channels = &image.image_header().metadata.ec_info;
        if channels
            .iter()
            .find_map(|channel| channel.alpha_associated())
            == Some(true)
        {
            decoded.divide_by_alpha();
        }
    }
    Ok(decoded)
}

fn to_alpha(render: &Render) -> Result<GrayImage, Cause> {
    let mut stream = render.stream();
    let size = pixels::size(stream.width(), stream.height());
    let channels = stream.channels() as usize;
    let mut alpha: GrayImage = pixels::black(size)?;
    let mut samples: Vec<u8> = memory::zeroed(size.width * channels)?;
    for row in alpha.chunks_mut(size.width) {
        stream.write_to_buffer(&mut samples);
        pixels::to_alpha(&samples, channels, row, |opacity| opacity);
    }
    Ok(alpha)
}

fn to_rgb(render: &Render, sample: Sample) -> Result<RgbImage, Cause> {
    if sample.bits() <= 8 {
        return read_rows(render, |byte: u8| byte);
    }
    depth::with_fitting_scale(sample, |scale| match sample {
        Sample::Float(_) => read_rows(render, |value: f32| scale.byte(value.into())),
        // The decoder gives whole numbers as fractions of their range.
        _ => {
            let white = 2f64.powi(sample.bits() as i32) - 1.0;
            read_rows(render, |value: f32| {
                scale.byte((f64::from(value) * white).round())
            })
        }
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
