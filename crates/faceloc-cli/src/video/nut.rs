//! Reads one stream of raw frames in NUT, ffmpeg's own container, which has each frame's exact time.
//!
//! Its checksums leave out the pixels. So a frame can be changed and handed on behind the bytes that came before it.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use super::ffmpeg::Limits;

const FILE_START: &[u8] = b"nut/multimedia container\0";

/// A packet starts with an `N` and seven more bytes. A frame starts with any other byte, which is its code.
const PACKET: u8 = b'N';
const MAIN_HEADER: [u8; 7] = *b"M\x7a\x56\x1f\x5f\x04\xad";
const STREAM_HEADER: [u8; 7] = *b"S\x11\x40\x5b\xf2\xf9\xdb";
const SYNCPOINT: [u8; 7] = *b"K\xe4\xad\xee\xca\x45\x69";

/// A longer packet has a checksum of its length, and a longer frame leaves out none of its bytes.
const SHORT: u64 = 4096;
const MOST_PACKET_BYTES: u64 = 1 << 20;
const CHECKSUM_BYTES: u64 = 4;
const MOST_PIXEL_BYTES: u64 = 4;

// Which fields a frame has.
const HAS_TIME: u64 = 8;
const HAS_STREAM: u64 = 16;
const HAS_SIZE: u64 = 32;
const HAS_CHECKSUM: u64 = 64;
const HAS_RESERVED: u64 = 128;
const HAS_START: u64 = 1024;
const HAS_MATCH: u64 = 2048;
const HAS_FLAGS: u64 = 4096;

pub struct Frame {
    pub width: u32,
    pub height: u32,
    /// In seconds.
    pub time: f64,
    pub pixels: Vec<u8>,
    /// All since the last frame's pixels, and how many bytes of these pixels that stands for.
    framing: Vec<u8>,
    left_out: usize,
}

/// What a frame's code implies.
#[derive(Clone, Copy, Default)]
struct Code {
    flags: u64,
    time_step: i64,
    size_factor: u64,
    size: u64,
    reserved: u64,
    start: u64,
}

/// Keeps what it reads, but for pixels.
pub struct Nut<R> {
    input: R,
    framing: Vec<u8>,
    has_begun: bool,
    codes: Vec<Code>,
    /// Common first bytes, which short frames leave out.
    starts: Vec<Vec<u8>>,
    /// Seconds for each tick, as a fraction.
    tick: [u64; 2],
    time_bits: u64,
    last_time: i64,
    size: [u64; 2],
}

fn invalid() -> io::Error {
    io::Error::new(
        ErrorKind::InvalidData,
        "ffmpeg's frames are not as they were asked for",
    )
}

impl Frame {
    /// Frames that are written in the order of their reading make the same stream again.
    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        to.write_all(&self.framing)?;
        to.write_all(&self.pixels[self.left_out..])
    }
}

impl<R: BufRead> Nut<R> {
    pub fn new(input: R) -> Self {
        let framing = Vec::new();
        let codes = Vec::new();
        let starts = vec![Vec::new()];
        Self {
            input,
            framing,
            has_begun: false,
            codes,
            starts,
            tick: [0, 1],
            time_bits: 0,
            last_time: 0,
            size: [0; 2],
        }
    }

    /// The next frame. Its width and height are the stream's, which a live frame's pixels may depart from.
    pub fn next(&mut self, limits: Limits) -> io::Result<Option<Frame>> {
        while !self.input.fill_buf()?.is_empty() {
            if !std::mem::replace(&mut self.has_begun, true) {
                (self.bytes(FILE_START.len() as u64)? == FILE_START)
                    .then_some(())
                    .ok_or_else(invalid)?;
                continue;
            }
            match self.bytes(1)?[0] {
                PACKET => self.packet()?,
                code => return self.frame(code, limits).map(Some),
            }
        }
        Ok(None)
    }

    fn bytes(&mut self, len: u64) -> io::Result<&[u8]> {
        let start = self.framing.len();
        if len > MOST_PACKET_BYTES {
            return Err(invalid());
        }
        self.framing.resize(start + len as usize, 0);
        self.input.read_exact(&mut self.framing[start..])?;
        Ok(&self.framing[start..])
    }

    /// Seven bits in each byte, the highest first.
    fn number(&mut self) -> io::Result<u64> {
        let mut number = 0;
        loop {
            let byte = self.bytes(1)?[0];
            number = number << 7 | u64::from(byte & 0x7f);
            if byte < 0x80 {
                return Ok(number);
            }
        }
    }

    fn number_if(&mut self, is_there: bool, otherwise: u64) -> io::Result<u64> {
        if is_there {
            self.number()
        } else {
            Ok(otherwise)
        }
    }

    fn skip_numbers(&mut self, count: u64) -> io::Result<()> {
        (0..count).try_for_each(|_| self.number().map(drop))
    }

    fn counted_bytes(&mut self) -> io::Result<Vec<u8>> {
        let len = self.number()?;
        Ok(self.bytes(len)?.to_vec())
    }

    fn packet(&mut self) -> io::Result<()> {
        let kind: [u8; 7] = self.bytes(7)?.try_into().expect("so many were read");
        let len = self.number()?;
        self.bytes(if len > SHORT { CHECKSUM_BYTES } else { 0 })?;
        let start = self.framing.len();
        match kind {
            MAIN_HEADER => self.main_header()?,
            STREAM_HEADER => self.stream_header()?,
            SYNCPOINT => self.last_time = self.number()? as i64,
            _ => {}
        }
        let rest = len
            .checked_sub((self.framing.len() - start) as u64)
            .ok_or_else(invalid)?;
        self.bytes(rest).map(drop)
    }

    fn main_header(&mut self) -> io::Result<()> {
        let [version, streams, _most_distance, ticks] = [
            self.number()?,
            self.number()?,
            self.number()?,
            self.number()?,
        ];
        if (version, streams, ticks) != (3, 1, 1) {
            return Err(invalid());
        }
        self.tick = [self.number()?, self.number()?];
        self.read_codes()?;
        self.starts.truncate(1);
        for _ in 0..self.number()? {
            let start = self.counted_bytes()?;
            self.starts.push(start);
        }
        Ok(())
    }

    /// They come in runs, whose sizes count up. A run keeps most of the fields that it does not name.
    fn read_codes(&mut self) -> io::Result<()> {
        let mut code = Code {
            size_factor: 1,
            ..Code::default()
        };
        self.codes.clear();
        while self.codes.len() < 256 {
            code.flags = self.number()?;
            let fields = self.number()?;
            if fields > 0 {
                let step = self.number()?.wrapping_add(1);
                code.time_step = (step / 2) as i64 * if step % 2 == 0 { 1 } else { -1 };
            }
            code.size_factor = self.number_if(fields > 1, code.size_factor)?;
            let _stream = self.number_if(fields > 2, 0)?;
            code.size = self.number_if(fields > 3, 0)?;
            code.reserved = self.number_if(fields > 4, 0)?;
            let count = self.number_if(fields > 5, code.size_factor.wrapping_sub(code.size))?;
            let _match = self.number_if(fields > 6, 0)?;
            code.start = self.number_if(fields > 7, code.start)?;
            self.skip_numbers(fields.saturating_sub(8))?;
            for more in 0..count.min(256) {
                if self.codes.len() == usize::from(PACKET) {
                    self.codes.push(Code::default());
                }
                self.codes.push(Code {
                    size: code.size.wrapping_add(more),
                    ..code
                });
            }
        }
        Ok(())
    }

    fn stream_header(&mut self) -> io::Result<()> {
        // Its number and class, its coding, and which tick it has.
        self.skip_numbers(2)?;
        self.counted_bytes()?;
        self.skip_numbers(1)?;
        self.time_bits = self.number()?.min(32);
        // The longest step of time, the delay and flags, and the decoder's settings.
        self.skip_numbers(3)?;
        self.counted_bytes()?;
        self.size = [self.number()?, self.number()?];
        Ok(())
    }

    /// A time is given whole with a bit above it, or by its low bits, or not at all.
    fn time(&mut self, is_given: bool, step: i64) -> io::Result<i64> {
        if !is_given {
            return Ok(self.last_time.wrapping_add(step));
        }
        let given = self.number()? as i64;
        let range = 1 << self.time_bits;
        let earliest = self.last_time.wrapping_sub((range - 1) / 2);
        Ok(if given >= range {
            given - range
        } else {
            earliest.wrapping_add(given.wrapping_sub(earliest) & (range - 1))
        })
    }

    fn frame(&mut self, code: u8, limits: Limits) -> io::Result<Frame> {
        let code = *self.codes.get(usize::from(code)).ok_or_else(invalid)?;
        let flags = code.flags ^ self.number_if(code.flags & HAS_FLAGS != 0, 0)?;
        let has = |flag: u64| flags & flag != 0;
        self.number_if(has(HAS_STREAM), 0)?;
        self.last_time = self.time(has(HAS_TIME), code.time_step)?;
        let len = self
            .number_if(has(HAS_SIZE), 0)?
            .saturating_mul(code.size_factor)
            .saturating_add(code.size);
        self.number_if(has(HAS_MATCH), 0)?;
        let start = self.number_if(has(HAS_START), code.start)?;
        let reserved = self.number_if(has(HAS_RESERVED), code.reserved)?;
        self.skip_numbers(reserved)?;
        self.bytes(if has(HAS_CHECKSUM) { CHECKSUM_BYTES } else { 0 })?;

        let start = self
            .starts
            .get(if len > SHORT { 0 } else { start as usize })
            .ok_or_else(invalid)?;
        let [Ok(width), Ok(height)] = self.size.map(u32::try_from) else {
            return Err(invalid());
        };
        limits.check_size(width.into(), height.into())?;
        if len < start.len().max(1) as u64 || len.div_ceil(MOST_PIXEL_BYTES) > limits.max_pixels {
            return Err(invalid());
        }
        let mut pixels = start.clone();
        pixels.try_reserve_exact(len as usize - start.len())?;
        (&mut self.input)
            .take(len - start.len() as u64)
            .read_to_end(&mut pixels)?;
        if (pixels.len() as u64) < len {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let time = self.last_time as f64 * self.tick[0] as f64 / self.tick[1].max(1) as f64;
        Ok(Frame {
            width,
            height,
            time,
            pixels,
            framing: std::mem::take(&mut self.framing),
            left_out: start.len(),
        })
    }
}
