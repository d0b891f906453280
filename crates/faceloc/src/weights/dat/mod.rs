//! Reads networks as dlib saves them, in a `.dat` or a `.dat.bz2`: a loss, a list of wrappers from the last layer down,
//! the input, and then the layers from the input up.

mod layers;
pub mod metric;
mod mmod;
mod reader;

use std::io::{self, BufReader, Read};

use bzip2::bufread::BzDecoder;
pub use mmod::{MmodFile, parse};
pub use reader::MOST_BYTES;
use reader::{Reader, Result};

/// Enough for the largest file at the smallest size of block.
const MOST_STREAMS: usize = 1400;
const MOST_LAYERS: usize = 256;
const MOST_WEIGHTS: usize = 1 << 24;

pub fn is_dat(bytes: &[u8]) -> bool {
    bytes.starts_with(mmod::START) || bytes.starts_with(b"BZh")
}

/// The bytes of a file, decompressed as they are read if it is bzip2.
pub fn decompressed(bytes: &[u8]) -> Box<dyn Read + '_> {
    if bytes.starts_with(b"BZh") {
        Box::new(BufReader::new(Streams(BzDecoder::new(bytes), 1)))
    } else {
        Box::new(bytes)
    }
}

/// Streams of bzip2 one after another, as parallel compressors write them, and how many have been started. Even an empty
/// one takes a while to start, so they are counted.
struct Streams<'a>(BzDecoder<&'a [u8]>, usize);

impl Read for Streams<'_> {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.0.read(to)?;
            let rest = *self.0.get_ref();
            if len > 0 || to.is_empty() || rest.is_empty() {
                return Ok(len);
            }
            if self.1 == MOST_STREAMS {
                return Err(io::Error::other(format!(
                    "it has more than {MOST_STREAMS} parts"
                )));
            }
            *self = Self(BzDecoder::new(rest), self.1 + 1);
        }
    }
}

/// A reader that has passed `start`. A file that starts otherwise is named as what it is in place of the `wanted` kind.
fn open<'a>(bytes: &'a [u8], start: &[u8], wanted: &str) -> Result<Reader<impl Read + use<'a>>> {
    let mut head = Vec::new();
    let mut source = decompressed(bytes);
    let damaged = |error| format!("the bzip2 stream is damaged or cut short: {error}");
    (&mut source)
        .take(256)
        .read_to_end(&mut head)
        .map_err(damaged)?;
    if !head.starts_with(start) {
        return Err(what_else(&head, start, wanted));
    }
    let mut reader = Reader::new(io::Cursor::new(head).chain(source));
    reader.skip(start.len(), Reader::byte).map(|()| reader)
}

/// Names what people commonly have in place of the model that they want.
fn what_else(head: &[u8], start: &[u8], wanted: &str) -> String {
    if let Some(cause) = super::not_a_model(head) {
        return cause.into();
    }
    let text = String::from_utf8_lossy(head);
    match () {
        () if start.starts_with(head) => "the file is cut short".into(),
        () if text.contains("loss_metric") => {
            format!("this is dlib's face recognition model, not {wanted}")
        }
        () if text.contains("loss_mmod_") => {
            format!("this is one of dlib's detectors, not {wanted}")
        }
        () if text.contains("loss_") => format!("this dlib network is not {wanted}"),
        // A shape predictor starts with its version and a matrix, whose sides dlib writes negated.
        () if head.starts_with(b"\x01\x01\x81") => {
            format!("this is dlib's landmark model (a shape predictor), not {wanted}")
        }
        () => format!("this is not {wanted} saved by dlib"),
    }
}

/// One part of a network's type. The file holds nothing of a tag or a skip but its place.
#[derive(Clone, Copy, PartialEq)]
enum Wrapper {
    Layer,
    TagOrSkip,
}

/// The wrappers from the input up. The first is a layer.
fn wrappers(reader: &mut Reader<impl Read>) -> Result<Vec<Wrapper>> {
    let mut wrappers = Vec::new();
    while wrappers.len() < MOST_LAYERS {
        match reader.int()? {
            1 => wrappers.push(Wrapper::TagOrSkip),
            2 => wrappers.push(Wrapper::Layer),
            3 => {
                return Ok(std::iter::once(Wrapper::Layer)
                    .chain(wrappers.into_iter().rev())
                    .collect());
            }
            _ => return Err(reader.damaged("a layer's version was expected")),
        }
    }
    Err(format!("the network has more than {MOST_LAYERS} layers"))
}

/// Passes what is left of training after a layer: three flags and three tensors, and a count after the first layer.
fn skip_training(reader: &mut Reader<impl Read>, is_first: bool) -> Result<()> {
    reader.skip(3, Reader::bool)?;
    reader.skip(3, Reader::tensor)?;
    reader.skip(usize::from(is_first), Reader::int)
}
