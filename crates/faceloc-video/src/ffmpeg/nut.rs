//! Reads one stream of raw frames in NUT, ffmpeg's own container, which has each frame's exact
//! time.
//!
//! NUT's checksums leave out the pixels. So a frame can be changed, and handed on to an encoder
//! behind the same bytes that came before it. The format is at
//! <https://ffmpeg.org/~michael/nut.txt>.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use crate::error::{Error, Result};
use crate::options::DecodeOptions;

const SIGNATURE: &[u8] = b"nut/multimedia container\0";
const VERSION: u64 = 3;

/// A packet starts with this byte and seven more. A frame starts with any other byte: its code.
const PACKET_START: u8 = b'N';
const MAIN_HEADER: &[u8] = b"M\x7a\x56\x1f\x5f\x04\xad";
const STREAM_HEADER: &[u8] = b"S\x11\x40\x5b\xf2\xf9\xdb";
const SYNCPOINT: &[u8] = b"K\xe4\xad\xee\xca\x45\x69";

/// A packet that is longer than this has a checksum of its length, and a longer frame leaves out
/// none of its first bytes.
const MOST_SHORT_BYTES: u64 = 4096;
const MOST_PACKET_BYTES: u64 = 1 << 20;
const MOST_BYTES_PER_PIXEL: u64 = 4;
const CHECKSUM_BYTES: u64 = 4;
const FRAME_CODE_COUNT: usize = 256;

// The flags that say which fields a frame's header has.
const HAS_TIME: u64 = 8;
const HAS_STREAM: u64 = 16;
const HAS_SIZE: u64 = 32;
const HAS_CHECKSUM: u64 = 64;
const HAS_RESERVED: u64 = 128;
const HAS_PREFIX: u64 = 1024;
const HAS_MATCH_TIME: u64 = 2048;
const HAS_MORE_FLAGS: u64 = 4096;

/// A frame in whatever pixel format ffmpeg was asked for.
pub struct RawFrame {
    /// The width and height are the stream's. A live frame's pixels may have another size.
    pub width: u32,
    pub height: u32,
    /// When the frame is shown, in seconds.
    pub time: f64,
    pub pixels: Vec<u8>,
    /// All the bytes between the previous frame's pixels and these.
    framing: Vec<u8>,
    /// How many of the first bytes of `pixels` the stream left out, since the header implies them.
    prefix_len: usize,
}

/// What a frame's first byte implies about the frame.
#[derive(Clone, Copy, Default)]
struct FrameCode {
    flags: u64,
    time_step: i64,
    size_factor: u64,
    size_remainder: u64,
    reserved_count: u64,
    prefix_index: u64,
}

pub struct NutReader<R> {
    input: R,
    options: DecodeOptions,
    /// What has been read since the last frame's pixels.
    framing: Vec<u8>,
    has_read_signature: bool,
    codes: Vec<FrameCode>,
    /// Common first bytes, which short frames leave out. The first entry is empty.
    prefixes: Vec<Vec<u8>>,
    /// The seconds in a tick, as a numerator and a denominator.
    time_base: [u64; 2],
    /// How many low bits of its time a frame gives, if it does not give all.
    time_bits: u64,
    /// The time of the last frame or syncpoint, in ticks.
    last_time: i64,
    width: u64,
    height: u64,
}

impl RawFrame {
    /// Writes the frame. Frames that are written in the order of their reading make a whole stream.
    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        to.write_all(&self.framing)?;
        to.write_all(&self.pixels[self.prefix_len..])
    }
}

impl<R: BufRead> NutReader<R> {
    pub fn new(input: R, options: DecodeOptions) -> Self {
        Self {
            input,
            options,
            framing: Vec::new(),
            has_read_signature: false,
            codes: Vec::new(),
            prefixes: vec![Vec::new()],
            time_base: [0, 1],
            time_bits: 0,
            last_time: 0,
            width: 0,
            height: 0,
        }
    }

    pub fn next_frame(&mut self) -> Result<Option<RawFrame>> {
        while !self.input.fill_buf()?.is_empty() {
            if !self.has_read_signature {
                self.read_signature()?;
                continue;
            }
            match self.byte()? {
                PACKET_START => self.read_packet()?,
                code => return self.read_frame(code).map(Some),
            }
        }
        Ok(None)
    }

    fn read_signature(&mut self) -> Result<()> {
        self.has_read_signature = true;
        if self.bytes(SIGNATURE.len() as u64)? != SIGNATURE {
            return Err(Error::GarbledFrames);
        }
        Ok(())
    }

    fn read_packet(&mut self) -> Result<()> {
        let kind = self.bytes(MAIN_HEADER.len() as u64)?.to_vec();
        let len = self.number()?;
        if len > MOST_SHORT_BYTES {
            self.bytes(CHECKSUM_BYTES)?;
        }
        let body_start = self.framing.len();
        match kind.as_slice() {
            MAIN_HEADER => self.read_main_header()?,
            STREAM_HEADER => self.read_stream_header()?,
            SYNCPOINT => self.last_time = self.number()? as i64,
            _ => {}
        }
        let parsed_len = (self.framing.len() - body_start) as u64;
        let rest_len = len.checked_sub(parsed_len).ok_or(Error::GarbledFrames)?;
        self.bytes(rest_len)?;
        Ok(())
    }

    fn read_main_header(&mut self) -> Result<()> {
        let version = self.number()?;
        let stream_count = self.number()?;
        let _syncpoint_distance = self.number()?;
        let time_base_count = self.number()?;
        if version != VERSION || stream_count != 1 || time_base_count != 1 {
            return Err(Error::GarbledFrames);
        }
        self.time_base = [self.number()?, self.number()?];
        self.read_frame_codes()?;

        self.prefixes.truncate(1);
        for _ in 0..self.number()? {
            let prefix = self.counted_bytes()?;
            self.prefixes.push(prefix);
        }
        Ok(())
    }

    /// The codes come in runs, which differ only in a size that counts up. A run gives only its
    /// first few fields, and keeps some of the others from the run before.
    fn read_frame_codes(&mut self) -> Result<()> {
        let mut code = FrameCode {
            size_factor: 1,
            ..FrameCode::default()
        };
        self.codes.clear();
        while self.codes.len() < FRAME_CODE_COUNT {
            code.flags = self.number()?;
            let field_count = self.number()?;
            if field_count > 0 {
                code.time_step = self.signed_number()?;
            }
            code.size_factor = self.number_if(field_count > 1, code.size_factor)?;
            let _stream = self.number_if(field_count > 2, 0)?;
            code.size_remainder = self.number_if(field_count > 3, 0)?;
            code.reserved_count = self.number_if(field_count > 4, 0)?;
            let usual_run_len = code.size_factor.wrapping_sub(code.size_remainder);
            let run_len = self.number_if(field_count > 5, usual_run_len)?;
            let _match_time = self.number_if(field_count > 6, 0)?;
            code.prefix_index = self.number_if(field_count > 7, code.prefix_index)?;
            self.skip_numbers(field_count.saturating_sub(8))?;
            self.add_run(code, run_len);
        }
        Ok(())
    }

    fn add_run(&mut self, first: FrameCode, len: u64) {
        for step in 0..len.min(FRAME_CODE_COUNT as u64) {
            // The byte that starts a packet is no frame's code, so a run passes over it.
            if self.codes.len() == usize::from(PACKET_START) {
                self.codes.push(FrameCode::default());
            }
            self.codes.push(FrameCode {
                size_remainder: first.size_remainder.wrapping_add(step),
                ..first
            });
        }
    }

    fn read_stream_header(&mut self) -> Result<()> {
        let _stream = self.number()?;
        let _class = self.number()?;
        let _codec = self.counted_bytes()?;
        let _time_base_index = self.number()?;
        self.time_bits = self.number()?.min(32);
        let _longest_time_step = self.number()?;
        let _decoding_delay = self.number()?;
        let _flags = self.number()?;
        let _codec_settings = self.counted_bytes()?;
        self.width = self.number()?;
        self.height = self.number()?;
        Ok(())
    }

    fn read_frame(&mut self, code: u8) -> Result<RawFrame> {
        let code = self.codes.get(usize::from(code));
        let code = *code.ok_or(Error::GarbledFrames)?;
        let flags = code.flags ^ self.number_if(code.flags & HAS_MORE_FLAGS != 0, 0)?;
        let has = |flag: u64| flags & flag != 0;

        let _stream = self.number_if(has(HAS_STREAM), 0)?;
        self.last_time = if has(HAS_TIME) {
            self.read_time()?
        } else {
            self.last_time.wrapping_add(code.time_step)
        };
        let len = self
            .number_if(has(HAS_SIZE), 0)?
            .saturating_mul(code.size_factor)
            .saturating_add(code.size_remainder);
        let _match_time = self.number_if(has(HAS_MATCH_TIME), 0)?;
        let prefix_index = self.number_if(has(HAS_PREFIX), code.prefix_index)?;
        let reserved_count = self.number_if(has(HAS_RESERVED), code.reserved_count)?;
        self.skip_numbers(reserved_count)?;
        if has(HAS_CHECKSUM) {
            self.bytes(CHECKSUM_BYTES)?;
        }

        let prefix = self.prefix(prefix_index, len)?.to_vec();
        let [width, height] = self.checked_size()?;
        let [numerator, denominator] = self.time_base;
        Ok(RawFrame {
            width,
            height,
            time: self.last_time as f64 * numerator as f64 / denominator.max(1) as f64,
            prefix_len: prefix.len(),
            pixels: self.read_pixels(prefix, len)?,
            framing: std::mem::take(&mut self.framing),
        })
    }

    /// A frame gives either its whole time plus `1 << time_bits`, or only the low bits. Those stand
    /// for the time that is nearest to the last one.
    fn read_time(&mut self) -> Result<i64> {
        let given = self.number()? as i64;
        let period = 1 << self.time_bits;
        if given >= period {
            return Ok(given - period);
        }
        let mask = period - 1;
        let earliest = self.last_time.wrapping_sub(mask / 2);
        Ok(earliest.wrapping_add(given.wrapping_sub(earliest) & mask))
    }

    fn prefix(&self, index: u64, frame_len: u64) -> Result<&[u8]> {
        if frame_len > MOST_SHORT_BYTES {
            return Ok(&[]);
        }
        let prefix = self.prefixes.get(index as usize);
        Ok(prefix.ok_or(Error::GarbledFrames)?)
    }

    fn checked_size(&self) -> Result<[u32; 2]> {
        let [Ok(width), Ok(height)] = [self.width, self.height].map(u32::try_from) else {
            return Err(Error::GarbledFrames);
        };
        self.options.check_size([width, height])?;
        Ok([width, height])
    }

    /// Reads the rest of a frame of `len` bytes, of which `pixels` has the first already.
    fn read_pixels(&mut self, mut pixels: Vec<u8>, len: u64) -> Result<Vec<u8>> {
        let is_too_short = len == 0 || len < pixels.len() as u64;
        let is_too_long = len.div_ceil(MOST_BYTES_PER_PIXEL) > self.options.max_pixels;
        if is_too_short || is_too_long {
            return Err(Error::GarbledFrames);
        }
        let rest_len = len - pixels.len() as u64;
        let reserved = pixels.try_reserve_exact(rest_len as usize);
        reserved.map_err(io::Error::from)?;
        (&mut self.input).take(rest_len).read_to_end(&mut pixels)?;
        if (pixels.len() as u64) < len {
            return Err(Error::Io(ErrorKind::UnexpectedEof.into()));
        }
        Ok(pixels)
    }

    /// Reads bytes that are not pixels, and keeps them for [`RawFrame::write`].
    fn bytes(&mut self, len: u64) -> Result<&[u8]> {
        if len > MOST_PACKET_BYTES {
            return Err(Error::GarbledFrames);
        }
        let start = self.framing.len();
        self.framing.resize(start + len as usize, 0);
        self.input.read_exact(&mut self.framing[start..])?;
        Ok(&self.framing[start..])
    }

    fn byte(&mut self) -> Result<u8> {
        Ok(self.bytes(1)?[0])
    }

    /// Reads a length, and then that many bytes.
    fn counted_bytes(&mut self) -> Result<Vec<u8>> {
        let len = self.number()?;
        Ok(self.bytes(len)?.to_vec())
    }

    /// A number has seven bits in each byte, the highest first. The top bit says that more follow.
    fn number(&mut self) -> Result<u64> {
        let mut number = 0;
        loop {
            let byte = self.byte()?;
            number = (number << 7) | u64::from(byte & 0x7f);
            if byte < 0x80 {
                return Ok(number);
            }
        }
    }

    /// The numbers 0, 1, 2, 3 and 4 stand for 0, 1, -1, 2 and -2.
    fn signed_number(&mut self) -> Result<i64> {
        let coded = self.number()?.wrapping_add(1);
        let magnitude = (coded / 2) as i64;
        Ok(if coded % 2 == 0 {
            magnitude
        } else {
            -magnitude
        })
    }

    /// Reads a field that the stream may leave out.
    fn number_if(&mut self, is_there: bool, otherwise: u64) -> Result<u64> {
        if is_there {
            self.number()
        } else {
            Ok(otherwise)
        }
    }

    fn skip_numbers(&mut self, count: u64) -> Result<()> {
        for _ in 0..count {
            self.number()?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPTIONS: DecodeOptions = DecodeOptions {
        max_pixels: 2,
        threads: 0,
        ignore_orientation: false,
    };

    fn packet(kind: &[u8], body: &[u8]) -> Vec<u8> {
        let checksum = [0; CHECKSUM_BYTES as usize];
        let len = (body.len() + checksum.len()) as u8;
        [&[PACKET_START], kind, &[len], body, &checksum].concat()
    }

    /// Two frames of 2×1 gray pixels, at 1.5 and 1.7 seconds.
    fn stream() -> Vec<u8> {
        let counts_and_time_base = [3, 1, 0, 1, 1, 10];
        // One run of 255 codes, whose frames give their times and whose sizes count up from 0.
        let codes = [HAS_TIME as u8, 6, 0, 1, 0, 0, 0, 0x81, 0x7f];
        let main_header = [&counts_and_time_base[..], &codes, &[0]].concat();
        // Times have four low bits.
        let stream_header = [0, 0, 0, 0, 4, 0, 0, 0, 0, 2, 1];
        let frame_with_whole_time = [2, 16 + 15, 10, 11];
        let frame_with_low_bits = [2, 17 % 16, 20, 21];
        [
            SIGNATURE,
            &packet(MAIN_HEADER, &main_header),
            &packet(STREAM_HEADER, &stream_header),
            &frame_with_whole_time,
            &frame_with_low_bits,
        ]
        .concat()
    }

    fn read_all(stream: &[u8], options: DecodeOptions) -> Result<Vec<RawFrame>> {
        let mut reader = NutReader::new(stream, options);
        std::iter::from_fn(|| reader.next_frame().transpose()).collect()
    }

    #[test]
    fn frames_have_their_times_and_make_the_same_stream_again() {
        let frames = read_all(&stream(), OPTIONS).unwrap();
        let times: Vec<f64> = frames.iter().map(|frame| frame.time).collect();
        assert_eq!(times, [1.5, 1.7]);
        assert_eq!(frames[1].pixels, [20, 21]);

        let mut written = Vec::new();
        for frame in &frames {
            frame.write(&mut written).unwrap();
        }
        assert_eq!(written, stream());
    }

    #[test]
    fn a_frame_past_the_limit_is_refused() {
        let options = DecodeOptions {
            max_pixels: 1,
            ..OPTIONS
        };
        let result = read_all(&stream(), options);
        assert!(matches!(result, Err(Error::TooManyPixels { .. })));
    }

    #[test]
    fn a_stream_that_breaks_off_never_gives_a_part_of_a_frame() {
        let stream = stream();
        for len in 0..stream.len() {
            let frames = read_all(&stream[..len], OPTIONS).unwrap_or_default();
            assert!(frames.len() < 2, "at {len}");
            assert!(frames.iter().all(|frame| frame.pixels == [10, 11]));
        }
    }
}
