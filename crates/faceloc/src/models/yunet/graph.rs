//! Finds YuNet's heads among the layers of an ONNX file, and makes the graph that the runtimes run.

use faceloc_onnx::{Ending, Layer, Network, Output};
use faceloc_tensor::{Conv, Graph, Head, Input, Layout, Map, Op, Size};
use ndarray::Axis;

use super::shape::{MULTIPLE, STRIDES};
use crate::models::onnx::{Trunk, stride_of};

/// The outputs of a head, with their channels and how they end. `obj` is the one that rules out
/// most cells, so it is the score, and the others are the details. It is told from `cls` only by
/// coming later in the file, and a face's score would be the same if the two changed places.
const PARTS: [(&str, usize, Ending); 4] = [
    ("obj", 1, Ending::Sigmoid),
    ("cls", 1, Ending::Sigmoid),
    ("bbox", 4, Ending::Plain),
    ("kps", 10, Ending::Plain),
];

/// One head, in the maps of the file.
struct Branches {
    /// The last map that all parts share.
    fork: Map,
    /// For each part, the maps from the fork to its output.
    parts: Vec<Vec<Map>>,
}

/// Takes a network that was read for an `image` of this size.
pub fn build(network: &Network, image: Size) -> Result<Graph, String> {
    if network.scale != 1.0 || network.mean.iter().any(|&mean| mean != 0.0) {
        return Err("this is not YuNet, which takes the pixels as they are".into());
    }
    let mut outputs = Vec::new();
    for output in &network.outputs {
        outputs.push((stride_of(output, image)?, output));
    }
    let mut heads = Vec::new();
    for stride in STRIDES {
        heads.push(branches(network, &mut outputs, stride)?);
    }
    let input = Input {
        layout: Layout::Padded { multiple: MULTIPLE },
        mean: [0.0; 3],
        scale: 1.0,
    };
    let forks = heads.iter().map(|head| head.fork);
    let mut trunk = Trunk::new(network, forks, input, for_rgb)?;
    for Branches { fork, parts } in heads {
        let scores = parts[0]
            .iter()
            .map(|&map| network.layer(map).op.clone())
            .collect();
        let head = Head {
            from: fork,
            scores,
            details: side_by_side(network, &parts[1..])?,
        };
        trunk
            .add_head(head)
            .map_err(|cause| network.layer(parts[0][0]).refuse(cause))?;
    }
    Ok(trunk.into_graph())
}

/// Takes the head at one stride out of the `outputs`, each of which comes with its own stride.
fn branches(
    network: &Network,
    outputs: &mut Vec<(usize, &Output)>,
    stride: usize,
) -> Result<Branches, String> {
    let mut paths = Vec::new();
    for (part, channels, ending) in PARTS {
        let is_part = |&(own_stride, output): &(usize, &Output)| {
            (own_stride, output.channels, output.ending) == (stride, channels, ending)
        };
        let Some(place) = outputs.iter().rposition(is_part) else {
            return Err(format!(
                "this is not YuNet: it has no output like {part}_{stride}, with {channels} values \
                 for each cell at a stride of {stride}"
            ));
        };
        let (_, output) = outputs.remove(place);
        // The maps on the way back to the input, through each layer's first input.
        let back = |&map: &Map| (map != Map::FIRST).then(|| network.layer(map).inputs[0]);
        paths.push(std::iter::successors(Some(output.map), back).collect::<Vec<Map>>());
    }
    let is_shared = |map: &&Map| paths.iter().all(|path| path[1..].contains(map));
    let fork = paths[0]
        .iter()
        .find(is_shared)
        .copied()
        .unwrap_or(Map::FIRST);
    if fork == Map::FIRST {
        return Err(format!(
            "this is not YuNet: the outputs at stride {stride} share no layer"
        ));
    }

    let own = |path: &Vec<Map>| {
        path.iter()
            .rev()
            .copied()
            .filter(|&map| map > fork)
            .collect()
    };
    let parts: Vec<Vec<Map>> = paths.iter().map(own).collect();
    match parts
        .iter()
        .flatten()
        .map(|&map| network.layer(map))
        .find(|layer| layer.op.filters().is_none())
    {
        Some(layer) => {
            Err(layer.refuse("after its outputs part ways, a head has only convolutions"))
        }
        None => Ok(Branches { fork, parts }),
    }
}

/// YuNet takes blue, green and red, so the filters that read the image are reversed.
fn for_rgb(layer: &Layer) -> Result<Op, String> {
    match layer.op.clone() {
        op if !layer.inputs.contains(&Map::FIRST) => Ok(op),
        Op::Conv(mut conv) => {
            conv.weights.invert_axis(Axis(1));
            Ok(Op::Conv(conv))
        }
        _ => Err(layer.refuse("only a dense convolution may read the image")),
    }
}

/// Joins parts of the same shape into one with all their channels: a dense layer, and then
/// depthwise ones.
fn side_by_side(network: &Network, parts: &[Vec<Map>]) -> Result<Vec<Op>, String> {
    let unlike = |map: Map| {
        network
            .layer(map)
            .refuse("a head's cls, bbox and kps need layers of the same shapes")
    };
    if let Some(odd) = parts.iter().find(|part| part.len() != parts[0].len()) {
        return Err(unlike(odd[0]));
    }
    let mut ops = Vec::new();
    for depth in 0..parts[0].len() {
        let mut joined: Option<Conv> = None;
        for map in parts.iter().map(|part| part[depth]) {
            let conv = match (&network.layer(map).op, depth) {
                (Op::Conv(conv), 0) | (Op::Depthwise(conv), 1..) => conv,
                (Op::Conv(conv), 1..) if (conv.inputs(), conv.outputs()) == (1, 1) => conv,
                _ => {
                    return Err(network
                        .layer(map)
                        .refuse("a head has one dense layer, and then depthwise ones"));
                }
            };
            joined = Some(match joined {
                None => conv.clone(),
                Some(first) => first.side_by_side(conv).ok_or_else(|| unlike(map))?,
            });
        }
        ops.extend(joined.map(if depth == 0 { Op::Conv } else { Op::Depthwise }));
    }
    Ok(ops)
}
