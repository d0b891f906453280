//! PackBits and LZW as streams, so that a chunk is never in memory whole.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};

use weezl::decode::Configuration;
use weezl::{BitOrder, LzwStatus};

/// PackBits's code for nothing. Lower codes copy bytes, and higher ones repeat a byte.
const NO_OPERATION: u8 = 128;

/// The bits of a value in TIFF's LZW.
const LZW_VALUE_BITS: u8 = 8;

pub struct PackBits<'a> {
    stored: Cursor<Cow<'a, [u8]>>,
    /// The bytes of the latest code, and how many of them have been read.
    run: Cursor<Vec<u8>>,
}

impl<'a> PackBits<'a> {
    pub fn new(stored: Cow<'a, [u8]>) -> Self {
        Self {
            stored: Cursor::new(stored),
            run: Cursor::default(),
        }
    }

    /// Replaces the run by the one that `code` starts.
    fn start_run(&mut self, code: u8) -> io::Result<()> {
        self.run.set_position(0);
        let run = self.run.get_mut();
        run.clear();
        match code {
            NO_OPERATION => {}
            ..NO_OPERATION => {
                let len = u64::from(code) + 1;
                self.stored.by_ref().take(len).read_to_end(run)?;
            }
            _ => {
                let mut value = [0];
                self.stored.read_exact(&mut value)?;
                run.resize(257 - usize::from(code), value[0]);
            }
        }
        Ok(())
    }
}

impl Read for PackBits<'_> {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        while self.run.position() == self.run.get_ref().len() as u64 {
            let mut code = [0];
            if self.stored.read(&mut code)? == 0 {
                return Ok(0);
            }
            self.start_run(code[0])?;
        }
        self.run.read(to)
    }
}

pub struct Lzw<'a> {
    stored: Cow<'a, [u8]>,
    /// How many of the stored bytes the decoder has taken.
    taken: usize,
    decoder: weezl::decode::Decoder,
}

impl<'a> Lzw<'a> {
    pub fn new(stored: Cow<'a, [u8]>) -> Self {
        // The first code is always the same, so it shows the bit order of the oldest writers.
        let configuration = match stored[..] {
            [0, second, ..] if second & 1 == 1 => Configuration::new(BitOrder::Lsb, LZW_VALUE_BITS),
            _ => Configuration::with_tiff_size_switch(BitOrder::Msb, LZW_VALUE_BITS),
        };
        Self {
            stored,
            taken: 0,
            decoder: configuration.with_yield_on_full_buffer(true).build(),
        }
    }
}

impl Read for Lzw<'_> {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        loop {
            let step = self.decoder.decode_bytes(&self.stored[self.taken..], to);
            self.taken += step.consumed_in;
            let has_output = step.consumed_out > 0;
            match step.status {
                Err(error) => return Err(io::Error::new(io::ErrorKind::InvalidData, error)),
                // Returning 0 would mean the end of the stream.
                Ok(LzwStatus::Ok) if !has_output && !to.is_empty() => {}
                Ok(LzwStatus::NoProgress) if !has_output => {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                Ok(_) => return Ok(step.consumed_out),
            }
        }
    }
}
