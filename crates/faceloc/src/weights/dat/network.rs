//! What the files of all of dlib's networks have in common.

use std::io::{self, Read};

use faceloc_tensor::Conv;

use super::reader::{Reader, Result};
use crate::weights::file::not_a_model;
use crate::weights::{bzip, predictor};

const MOST_LAYERS: usize = 256;
pub const MOST_WEIGHTS: usize = 1 << 24;

/// This much of a file is enough to tell what it is.
const HEAD_BYTES: u64 = 256;

/// dlib divides a pixel's value by 256, once it has taken the mean away.
pub const INPUT_SCALE: f32 = 1.0 / 256.0;

/// A larger mean than this cannot be that of pixels.
const LARGEST_MEAN: f32 = 1e6;

/// The version numbers by which a network's parts are told apart. The first layer ends the list.
const TAG_OR_SKIP: i64 = 1;
const LAYER: i64 = 2;
const FIRST_LAYER: i64 = 3;

/// One part of a network. The file holds nothing of a tag or a skip but its place.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Layer,
    TagOrSkip,
}

/// Returns a reader that has passed `start`. If the file starts otherwise, the error says what it
/// is in place of the `wanted` kind of model.
pub fn open<'a>(
    bytes: &'a [u8],
    start: &[u8],
    wanted: &str,
) -> Result<Reader<impl Read + use<'a>>> {
    let mut source = bzip::decompressed(bytes);
    let mut head = Vec::new();
    if let Err(error) = source.by_ref().take(HEAD_BYTES).read_to_end(&mut head) {
        return Err(format!("the bzip2 stream is damaged or cut short: {error}"));
    }
    if !head.starts_with(start) {
        return Err(what_else(&head, start, wanted));
    }
    let mut reader = Reader::new(io::Cursor::new(head).chain(source));
    reader.skip(start.len(), Reader::byte)?;
    Ok(reader)
}

/// Names what people commonly have in place of the model that they want.
fn what_else(head: &[u8], start: &[u8], wanted: &str) -> String {
    if let Some(cause) = not_a_model(head) {
        return cause.into();
    }
    let text = String::from_utf8_lossy(head);
    if start.starts_with(head) {
        "the file is cut short".into()
    } else if text.contains("loss_metric") {
        format!("this is dlib's face recognition model, not {wanted}")
    } else if text.contains("loss_mmod_") {
        format!("this is one of dlib's detectors, not {wanted}")
    } else if text.contains("loss_") {
        format!("this dlib network is not {wanted}")
    } else if predictor::is_predictor(head) {
        format!("this is dlib's landmark model (a shape predictor), not {wanted}")
    } else {
        format!("this is not {wanted} saved by dlib")
    }
}

/// Reads the list of a network's parts, and returns it from the input up. The first is a layer.
pub fn parts(reader: &mut Reader<impl Read>) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    while parts.len() < MOST_LAYERS {
        match reader.int()? {
            TAG_OR_SKIP => parts.push(Part::TagOrSkip),
            LAYER => parts.push(Part::Layer),
            FIRST_LAYER => {
                parts.push(Part::Layer);
                parts.reverse();
                return Ok(parts);
            }
            _ => return Err(reader.damaged("a layer's version was expected")),
        }
    }
    Err(format!("the network has more than {MOST_LAYERS} layers"))
}

/// Reads the means of red, green and blue from an input layer.
pub fn means(reader: &mut Reader<impl Read>) -> Result<[f32; 3]> {
    let mut means = [0.0; 3];
    for mean in &mut means {
        *mean = reader.float()? as f32;
    }
    Ok(means)
}

pub fn check_means(means: [f32; 3]) -> Result<()> {
    if means.iter().all(|mean| mean.abs() < LARGEST_MEAN) {
        return Ok(());
    }
    Err("the input's means are NaN or out of range".into())
}

pub fn count_weights<'a>(convs: impl IntoIterator<Item = &'a Conv>) -> usize {
    convs.into_iter().map(|conv| conv.weights.len()).sum()
}

/// Passes over what is left of training after a layer: three flags and three tensors, and a count
/// after the first layer.
pub fn skip_training(reader: &mut Reader<impl Read>, is_first: bool) -> Result<()> {
    reader.skip(3, Reader::bool)?;
    reader.skip(3, Reader::tensor)?;
    if is_first {
        reader.int()?;
    }
    Ok(())
}
