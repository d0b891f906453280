//! Finds YuNet's heads among the layers of an ONNX file, and makes the graph that the runtimes run.

use faceloc_tensor::{Conv, Graph, Head, Input, Layout, Map, Op, Size, check_stride};
use ndarray::Axis;

use super::shape::{MULTIPLE, STRIDES};
use crate::weights::onnx::{Layer, Network};

/// The outputs of a head, with their channels and whether they end in a sigmoid. `obj` is the one
/// that rules out most cells, so it is the score, and the others are the details.
const PARTS: [(&str, usize, bool); 4] = [
    ("obj", 1, true),
    ("cls", 1, true),
    ("bbox", 4, false),
    ("kps", 10, false),
];

/// One head, in the maps of the file.
struct Branches {
    stride: usize,
    /// The last map that all parts share.
    fork: Map,
    /// For each part, the maps from the fork to its output.
    parts: Vec<Vec<Map>>,
}

pub fn build(network: &Network) -> Result<Graph, String> {
    let heads = STRIDES
        .into_iter()
        .map(|stride| branches(network, stride))
        .collect::<Result<Vec<_>, _>>()?;
    let mut graph = Graph::new(Input {
        layout: Layout::Padded { multiple: MULTIPLE },
        mean: [0.0; 3],
        scale: 1.0,
    });
    // For each map of the file, its place in the graph.
    let mut places = vec![Map::FIRST];
    for (layer, is_needed) in network.layers.iter().zip(trunk(network, &heads)) {
        let inputs: Vec<Map> = layer.inputs.iter().map(|input| places[input.0]).collect();
        if !is_needed {
            // Nothing in the graph reads this place.
            places.push(Map::FIRST);
            continue;
        }
        let refuse = |cause: String| layer.refuse(cause);
        let map = graph.push(for_rgb(layer)?, &inputs).map_err(refuse)?;
        check_stride(&graph, map, MULTIPLE).map_err(refuse)?;
        places.push(map);
    }
    for Branches {
        stride,
        fork,
        parts,
    } in heads
    {
        let from = places[fork.0];
        if graph.sizes(Size::new(MULTIPLE, MULTIPLE))[from.0].width * stride != MULTIPLE {
            return Err(format!(
                "the output obj_{stride} does not have a stride of {stride}"
            ));
        }
        let scores = parts[0]
            .iter()
            .map(|&map| network.layer(map).op.clone())
            .collect();
        let head = Head {
            from,
            scores,
            details: side_by_side(network, &parts[1..])?,
        };
        graph
            .add_head(head)
            .map_err(|cause| network.layer(parts[0][0]).refuse(cause))?;
    }
    Ok(graph)
}

fn branches(network: &Network, stride: usize) -> Result<Branches, String> {
    let mut paths = Vec::new();
    for (part, channels, sigmoid) in PARTS {
        let name = format!("{part}_{stride}");
        let Some(output) = network.outputs.iter().find(|output| output.name == name) else {
            return Err(format!("this is not YuNet: it has no output {name}"));
        };
        if (output.channels, output.sigmoid) != (channels, sigmoid) {
            let ending = if sigmoid { "a sigmoid" } else { "no sigmoid" };
            return Err(format!(
                "this is not YuNet, whose output {name} has {channels} channels and {ending}"
            ));
        }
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
        None => Ok(Branches {
            stride,
            fork,
            parts,
        }),
    }
}

/// For each layer, whether a head's fork depends on it.
fn trunk(network: &Network, heads: &[Branches]) -> Vec<bool> {
    let mut needed = vec![false; network.layers.len() + 1];
    for head in heads {
        needed[head.fork.0] = true;
    }
    for (index, layer) in network.layers.iter().enumerate().rev() {
        if needed[index + 1] {
            for input in &layer.inputs {
                needed[input.0] = true;
            }
        }
    }
    needed.split_off(1)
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
