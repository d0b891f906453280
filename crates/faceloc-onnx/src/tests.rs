//! Runs ONNX's own cases for the ops that faceloc has. Each has to match, or to be refused by the
//! name of an op in it.
//!
//! A case is run with all its inputs as constants, and again with its first input as the image.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use faceloc_tensor::Map;
use ndarray::{Array4, ArrayView3, Axis};

use crate::budget::Budget;
use crate::call::Value;
use crate::constant::{self, Constant};
use crate::file::Graph;
use crate::network::{Ending, Network};
use crate::view::{PLANES, View};
use crate::walk::Walk;
use crate::{fold, fuse, lower, model, passes};

/// The tolerances of ONNX's own runner.
const RELATIVE: f32 = 1e-3;
const ABSOLUTE: f32 = 1e-7;

/// A tensor's shape and values.
type Tensor = (Vec<usize>, Vec<f32>);

/// The files of one case.
struct Case {
    model: Vec<u8>,
    inputs: Vec<Vec<u8>>,
    outputs: Vec<Vec<u8>>,
}

impl Case {
    fn read(folder: &Path) -> Self {
        let tensors = |kind: &str| {
            let path = |number| folder.join(format!("test_data_set_0/{kind}_{number}.pb"));
            (0..)
                .map_while(|number| fs::read(path(number)).ok())
                .collect()
        };
        Self {
            model: fs::read(folder.join("model.onnx")).unwrap(),
            inputs: tensors("input"),
            outputs: tensors("output"),
        }
    }

    /// The graph, with all but the first `maps` inputs as constants.
    fn graph(&self, maps: usize) -> Result<Graph<'_>, String> {
        let mut graph = Graph::read(&self.model)?;
        for (port, message) in graph.inputs.iter().zip(&self.inputs).skip(maps) {
            graph.stored.insert(port.name, message);
        }
        graph.inputs.truncate(maps);
        passes::drop_unused(&mut graph);
        model::check_ops(&graph)?;
        Ok(graph)
    }

    fn on_constants(&self) -> Result<Vec<Tensor>, String> {
        let budget = Budget::for_file(0);
        let graph = self.graph(0)?;
        let no_image = View::new(Map::FIRST, [1; 4], PLANES);
        let mut walk = Walk::through(&graph, "no image", no_image, &budget)?;
        let mut results = Vec::new();
        for port in &graph.outputs {
            let Value::Constant(constant) = walk.read(port.name)? else {
                panic!("constants have given a map");
            };
            results.push(tensor(constant));
        }
        Ok(results)
    }

    /// Returns `None` unless the first input can be taken for a batch of maps.
    fn on_a_map(&self) -> Option<Result<Vec<Tensor>, String>> {
        let input = constant::read(self.inputs.first()?, &Budget::for_file(0)).ok()?;
        let lengths = match *input.shape() {
            _ if !input.element().is_float() || input.count() == 0 => return None,
            [channels] => [1, channels, 1, 1],
            [batch, channels] => [batch, channels, 1, 1],
            [batch, channels, rows] => [batch, channels, rows, 1],
            [batch, channels, rows, columns] => [batch, channels, rows, columns],
            _ => return None,
        };
        let (shape, values) = tensor(input);
        let image = View {
            shape,
            ..View::new(Map::FIRST, lengths, PLANES)
        };
        let batch = Array4::from_shape_vec(lengths, values).unwrap();
        Some(self.run(&image, &batch))
    }

    fn run(&self, image: &View, batch: &Array4<f32>) -> Result<Vec<Tensor>, String> {
        let budget = Budget::for_file(0);
        let graph = self.graph(1)?;
        let name = graph
            .inputs
            .first()
            .ok_or("it does not read its input")?
            .name;
        let walk = || Walk::through(&graph, name, image.clone(), &budget);
        let view = match walk()?.read(graph.outputs[0].name)? {
            Value::Constant(constant) => return Ok(vec![tensor(constant)]),
            Value::View(view) => view,
        };
        let mut network = walk()?.into_network()?;
        fuse::fuse(&mut network);

        let mut result = Array4::zeros(view.lengths);
        for (image, mut map) in batch.outer_iter().zip(result.outer_iter_mut()) {
            map.assign(&first_output(&network, image));
        }
        let ordered = result.permuted_axes(view.order.map(|dim| dim as usize));
        Ok(vec![(view.shape, ordered.iter().copied().collect())])
    }
}

fn tensor(constant: Constant<'_>) -> Tensor {
    let shape = constant.shape().to_vec();
    (shape, constant.into_floats(&Budget::for_file(0)).unwrap())
}

/// Computes a network by each op's reference.
fn first_output(network: &Network, image: ArrayView3<'_, f32>) -> ndarray::Array3<f32> {
    let mut first = image.to_owned();
    for (mut plane, mean) in first.axis_iter_mut(Axis(0)).zip(&network.mean) {
        plane.mapv_inplace(|value| (value - mean) * network.scale);
    }
    let mut maps = vec![first];
    for layer in &network.layers {
        let inputs: Vec<_> = layer.inputs.iter().map(|map| maps[map.0].view()).collect();
        let result = layer.op.reference(&inputs);
        maps.push(result);
    }
    let output = &network.outputs[0];
    let map = &maps[output.map.0];
    match output.ending {
        Ending::Plain => map.clone(),
        Ending::Sigmoid => map.mapv(|value| 1.0 / (1.0 + (-value).exp())),
        Ending::UnitLength => map / map.pow2().sum().sqrt().max(f32::MIN_POSITIVE),
    }
}

fn matches(found: &[Tensor], expected: &[Vec<u8>]) -> bool {
    let is_close = |(found, expected): (&f32, &f32)| {
        let is_same = found == expected || (found.is_nan() && expected.is_nan());
        is_same || (found - expected).abs() <= ABSOLUTE + RELATIVE * expected.abs()
    };
    let is_alike = |((shape, values), message): (&Tensor, &Vec<u8>)| {
        let expected = tensor(constant::read(message, &Budget::for_file(0)).unwrap());
        *shape == expected.0 && values.iter().zip(&expected.1).all(is_close)
    };
    found.len() == expected.len() && found.iter().zip(expected).all(is_alike)
}

#[test]
#[ignore = "needs ONNX_NODE_CASES, the folder onnx/backend/test/data/node of the onnx package"]
fn onnxs_own_cases_match_or_are_refused_by_name() {
    let folder = std::env::var_os("ONNX_NODE_CASES").unwrap();
    let has_op = |op: &String| fold::rule(op).is_some() || lower::rule(op).is_some();
    // For each op, the cases that match and those that are refused.
    let mut counts: BTreeMap<String, [usize; 2]> = BTreeMap::new();
    let mut faults = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let case = Case::read(&path);
        let nodes = Graph::read(&case.model).map(|graph| graph.nodes);
        let ops: Vec<String> = nodes.into_iter().flatten().map(|node| node.op).collect();
        if ops.is_empty() || !ops.iter().all(has_op) {
            continue;
        }
        let mut has_matched = false;
        for result in [Some(case.on_constants()), case.on_a_map()]
            .into_iter()
            .flatten()
        {
            match result {
                Ok(found) if matches(&found, &case.outputs) => has_matched = true,
                Ok(_) => faults.push(format!("{}: the result differs", path.display())),
                Err(cause) if ops.iter().any(|op| cause.contains(op)) => {}
                Err(cause) => faults.push(format!("{}: {cause}", path.display())),
            }
        }
        let group = if ops.len() == 1 {
            &ops[0]
        } else {
            "several ops"
        };
        counts.entry(group.into()).or_default()[usize::from(!has_matched)] += 1;
    }

    let [matched, refused] = [0, 1].map(|at| counts.values().map(|it| it[at]).sum::<usize>());
    println!("{matched} cases match and {refused} are refused: {counts:?}");
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(matched >= 190, "{matched}");
}
