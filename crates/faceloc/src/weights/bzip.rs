//! bzip2, in which dlib publishes its weights.

use std::io::{self, BufReader, Read};

use bzip2::bufread::BzDecoder;

/// This many streams are enough for the largest file at the smallest size of block. They are
/// counted because even an empty one takes a while to start.
const MOST_STREAMS: usize = 1400;

pub fn is_compressed(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BZh")
}

/// A reader of a file's bytes, which decompresses them if the file is bzip2.
pub fn decompressed(bytes: &[u8]) -> Box<dyn Read + '_> {
    if !is_compressed(bytes) {
        return Box::new(bytes);
    }
    let streams = Streams {
        decoder: BzDecoder::new(bytes),
        started: 1,
    };
    Box::new(BufReader::new(streams))
}

/// Streams of bzip2 one after another, as parallel compressors write them.
struct Streams<'a> {
    decoder: BzDecoder<&'a [u8]>,
    started: usize,
}

impl Read for Streams<'_> {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.decoder.read(to)?;
            let rest = *self.decoder.get_ref();
            if len > 0 || to.is_empty() || rest.is_empty() {
                return Ok(len);
            }
            if self.started == MOST_STREAMS {
                let cause = format!("it has more than {MOST_STREAMS} parts");
                return Err(io::Error::other(cause));
            }
            self.decoder = BzDecoder::new(rest);
            self.started += 1;
        }
    }
}
