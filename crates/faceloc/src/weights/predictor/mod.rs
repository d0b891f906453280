//! Reads a landmark model, which dlib calls a shape predictor, from bytes that may be hostile.
//!
//! A file has the mean shape, then each stage's trees, then the points that each stage's pixels are
//! anchored to, and then their offsets from those points.

mod reader;

use reader::{LEAST_FLOAT_BYTES, LEAST_INT_BYTES, Reader, Result};

use super::file::not_a_model;
use crate::landmarks::{Forest, Predictor, Probes, Split, Stage};

/// A file starts with its version, and with a matrix, whose sides dlib writes negated.
const START: &[u8] = b"\x01\x01\x81";

const MOST_POINTS: usize = 127;
const MOST_STAGES: usize = 256;
const MOST_TREES: usize = 1 << 16;
const MOST_SPLITS: usize = (1 << 16) - 1;
const MOST_PROBES: usize = 1 << 16;

/// A split is two whole numbers and a float.
const LEAST_SPLIT_BYTES: usize = 2 * LEAST_INT_BYTES + LEAST_FLOAT_BYTES;

/// A network's file names its loss within this many bytes.
const HEAD_BYTES: usize = 64;

pub fn is_predictor(bytes: &[u8]) -> bool {
    bytes.starts_with(START)
}

/// Reads the bytes of a file. The error is the cause, without the file's name.
pub fn parse(bytes: &[u8]) -> Result<Predictor> {
    if !is_predictor(bytes) {
        return Err(what_else(bytes).into());
    }
    let mut reader = Reader::new(bytes);
    reader.expect("the version", 1)?;
    let points = reader.column_len()? / 2;
    if !(2..=MOST_POINTS).contains(&points) {
        let cause = format!("the model has {points} points, and faceloc takes 2 to {MOST_POINTS}");
        return Err(cause.into());
    }
    let mean_shape = reader.list(points, Reader::point)?;

    let stage_count = reader.count("the number of stages", 1..=MOST_STAGES)?;
    // The leaves are nearly all of the file, and their number shows only at the end. So they get
    // room for as many floats as the file could hold.
    let mut leaves = reader.room_for(reader.bytes_left() / LEAST_FLOAT_BYTES, LEAST_FLOAT_BYTES)?;
    let forests = reader.list(stage_count, |reader| {
        read_forest(reader, 2 * points, &mut leaves)
    })?;
    leaves.shrink_to_fit();

    reader.expect("the number of lists of anchors", stage_count)?;
    let anchors = reader.list(stage_count, |reader| read_anchors(reader, points))?;

    reader.expect("the number of lists of offsets", stage_count)?;
    let mut stages = Vec::new();
    for (forest, anchors) in forests.into_iter().zip(anchors) {
        reader.expect("the number of a stage's offsets", anchors.len())?;
        if forest.probes() > anchors.len() {
            return Err(reader.damaged("a tree looks at a pixel that its stage does not have"));
        }
        let offsets = reader.list(anchors.len(), Reader::point)?;
        let probes = Probes { anchors, offsets };
        stages.push(Stage { probes, forest });
    }
    Ok(Predictor {
        mean_shape,
        stages,
        leaves,
    })
}

/// Names what people commonly have in place of a landmark model.
fn what_else(bytes: &[u8]) -> &'static str {
    if let Some(cause) = not_a_model(bytes) {
        return cause;
    }
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD_BYTES)]);
    if START.starts_with(bytes) {
        "the file is cut short"
    } else if head.contains("loss_metric") {
        "this is dlib's face recognition model, not a landmark model"
    } else if head.contains("loss_mmod") {
        "this is an MMOD detector, not a landmark model"
    } else if faceloc_onnx::is_onnx(bytes) {
        "this is an ONNX network, not one of dlib's landmark models"
    } else {
        "this is not a landmark model (a shape predictor) saved by dlib"
    }
}

/// Reads the trees of one stage. Each leaf adds `coordinates` values to `leaves`.
fn read_forest(
    reader: &mut Reader<'_>,
    coordinates: usize,
    leaves: &mut Vec<f32>,
) -> Result<Forest> {
    const SPLITS: &str = "the number of a tree's splits";
    let trees = reader.count("the number of a stage's trees", 1..=MOST_TREES)?;
    // All trees have to be as large as the first, whose size is read ahead.
    let splits_each = reader.clone().count(SPLITS, 1..=MOST_SPLITS)?;
    let leaves_each = splits_each + 1;
    if !leaves_each.is_power_of_two() {
        return Err(reader.damaged("a tree is not full"));
    }

    let mut splits = reader.room_for(trees.saturating_mul(splits_each), LEAST_SPLIT_BYTES)?;
    for _ in 0..trees {
        reader.expect(SPLITS, splits_each)?;
        for _ in 0..splits_each {
            splits.push(read_split(reader)?);
        }
        reader.expect("the number of a tree's leaves", leaves_each)?;
        for _ in 0..leaves_each {
            if reader.column_len()? != coordinates {
                return Err(reader.damaged("a leaf does not have the length of the shape"));
            }
            for _ in 0..coordinates {
                leaves.push(reader.float()?);
            }
        }
    }
    Ok(Forest::new(trees, leaves_each.ilog2(), &splits))
}

/// Reads the two pixels that a split compares, and the threshold for their difference.
fn read_split(reader: &mut Reader<'_>) -> Result<Split> {
    let mut probes = [0; 2];
    for probe in &mut probes {
        *probe = reader.count("the pixel of a split", 0..=MOST_PROBES - 1)? as u16;
    }
    Ok(Split::new(probes, reader.float()?))
}

/// Reads which of the shape's `points` each of a stage's pixels is anchored to.
fn read_anchors(reader: &mut Reader<'_>, points: usize) -> Result<Vec<u8>> {
    let count = reader.count("the number of a stage's pixels", 0..=MOST_PROBES)?;
    reader.list(count, |reader| {
        let point = reader.count("the point that a pixel follows", 0..=points - 1)?;
        Ok(point as u8)
    })
}
