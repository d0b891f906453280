//! Finds SCRFD's heads among the outputs of an ONNX file, and makes the graph that the runtimes
//! run.

use std::collections::BTreeMap;

use faceloc_onnx::{Ending, Layer, Network, Output};
use faceloc_tensor::{Conv, Graph, Head, Input, Layout, Op, Size};

use super::boxes::{Anchors, BOX_VALUES, POINT_VALUES};
use crate::models::onnx::{Normalisation, Trunk, stride_of};

const LONGEST_STRIDE: usize = 128;

/// The layers that make the outputs at one stride.
struct Parts<'a> {
    scores: &'a Layer,
    boxes: &'a Layer,
    points: Option<&'a Layer>,
}

/// Takes a network that was read for an `image` of this size.
pub fn build(
    network: &Network,
    image: Size,
    normalisation: Normalisation,
) -> Result<(Graph, Anchors), String> {
    let mut by_stride: BTreeMap<usize, Vec<&Output>> = BTreeMap::new();
    for output in &network.outputs {
        let stride = stride_of(output, image).map_err(not_scrfd)?;
        by_stride.entry(stride).or_default().push(output);
    }
    let mut heads = Vec::new();
    for (&stride, outputs) in &by_stride {
        heads.push(parts(network, stride, outputs)?);
    }
    let anchors = Anchors {
        strides: by_stride.into_keys().collect(),
        count: heads[0].scores.channels,
        has_keypoints: heads[0].points.is_some(),
    };
    let is_like_first = |head: &Parts<'_>| {
        head.scores.channels == anchors.count && head.points.is_some() == anchors.has_keypoints
    };
    if !heads.iter().all(is_like_first) {
        return Err(not_scrfd("its heads have different outputs".into()));
    }

    let forks = heads.iter().map(|head| head.scores.inputs[0]);
    let multiple = anchors.multiple();
    let input = Input {
        layout: Layout::Padded { multiple },
        mean: normalisation.mean,
        scale: normalisation.scale,
    };
    let mut trunk = Trunk::new(network, forks, input, |layer| Ok(layer.op.clone()))?;
    for parts in &heads {
        let refuse = |cause: String| parts.scores.refuse(cause);
        trunk.add_head(head(parts)?).map_err(refuse)?;
    }
    Ok((trunk.into_graph(), anchors))
}

fn parts<'a>(
    network: &'a Network,
    stride: usize,
    outputs: &[&Output],
) -> Result<Parts<'a>, String> {
    let find = |values: usize, ending: Ending| {
        let is_part = |output: &&&Output| {
            let is_whole = output.channels.is_multiple_of(values);
            is_whole && output.shape.last() == Some(&values) && output.ending == ending
        };
        Some(network.layer(outputs.iter().find(is_part)?.map))
    };
    let points = find(POINT_VALUES, Ending::Plain);
    if let Some(scores) = find(1, Ending::Sigmoid)
        && let Some(boxes) = find(BOX_VALUES, Ending::Plain)
        && boxes.channels == BOX_VALUES * scores.channels
        && points.is_none_or(|points| points.channels == POINT_VALUES * scores.channels)
        && outputs.len() == 2 + usize::from(points.is_some())
        && stride.is_power_of_two()
        && stride <= LONGEST_STRIDE
    {
        return Ok(Parts {
            scores,
            boxes,
            points,
        });
    }
    Err(not_scrfd(format!(
        "its outputs at a stride of {stride} are not a sigmoid's score, a box and perhaps five \
         points for each anchor"
    )))
}

fn head(parts: &Parts<'_>) -> Result<Head, String> {
    let from = parts.scores.inputs[0];
    let filters = |layer: &Layer| -> Result<Conv, String> {
        match &layer.op {
            Op::Conv(conv) if layer.inputs == [from] => Ok(conv.clone()),
            _ => Err(layer.refuse("SCRFD's outputs at one stride are dense layers of one map")),
        }
    };
    let mut details = filters(parts.boxes)?;
    if let Some(points) = parts.points {
        let unlike = || points.refuse("SCRFD's boxes and points come from layers of one shape");
        details = details.side_by_side(&filters(points)?).ok_or_else(unlike)?;
    }
    Ok(Head {
        from,
        scores: vec![Op::Conv(filters(parts.scores)?)],
        details: vec![Op::Conv(details)],
    })
}

fn not_scrfd(evidence: String) -> String {
    format!("this is not an SCRFD, nor another detector that faceloc decodes: {evidence}")
}
