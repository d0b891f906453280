//! Goes through an ONNX graph's nodes in their order, and makes layers of them.

use std::collections::HashMap;

use faceloc_tensor::{Activation, Map, Op};

use super::attributes::Attributes;
use super::network::{Layer, Network, Output};
use super::ops;
use super::proto::{NodeProto, TensorProto, ValueInfoProto};
use super::values::{self, Order, Value, View};

const MOST_LAYERS: usize = 256;
const MOST_INPUTS: usize = 8;
const MOST_WEIGHTS: usize = 1 << 23;

pub struct GraphReader<'a> {
    network: Network,
    /// What each name so far stands for.
    values: HashMap<String, Value>,
    /// How often each name is read in the whole graph.
    uses: HashMap<&'a str, usize>,
}

impl<'a> GraphReader<'a> {
    pub fn new(nodes: &'a [NodeProto], outputs: &'a [ValueInfoProto]) -> Self {
        let read_by_nodes = nodes.iter().flat_map(|node| &node.inputs);
        let output_names = outputs.iter().map(|output| &output.name);
        let mut uses = HashMap::new();
        for name in read_by_nodes.chain(output_names) {
            *uses.entry(name.as_str()).or_default() += 1;
        }
        Self {
            network: Network::default(),
            values: HashMap::new(),
            uses,
        }
    }

    pub fn add_constants(&mut self, constants: Vec<TensorProto>) {
        for tensor in constants {
            self.values
                .insert(tensor.name.clone(), Value::Constant(tensor));
        }
    }

    /// Finds the image among the graph's inputs, where old files also list their constants.
    pub fn add_image(&mut self, mut inputs: Vec<ValueInfoProto>) -> Result<(), String> {
        inputs.retain(|input| !self.values.contains_key(&input.name));
        let [image] = &inputs[..] else {
            return Err(format!("it has {} inputs, and not one image", inputs.len()));
        };
        let view = View::plain(Map::FIRST, 3);
        self.values.insert(image.name.clone(), Value::View(view));
        Ok(())
    }

    pub fn add_node(&mut self, node: &NodeProto, label: &str) -> Result<(), String> {
        let domain = &node.domain;
        if !matches!(domain.as_str(), "" | "ai.onnx") {
            return Err(format!(
                "it belongs to the domain {domain:?}, which faceloc does not run"
            ));
        }
        if node.inputs.len() > MOST_INPUTS {
            return Err(format!("it has more than {MOST_INPUTS} inputs"));
        }
        let mut attributes = Attributes::of(node)?;
        let value = if let Some(op) = self.op_of(node, &mut attributes)? {
            Value::View(self.add_layer(node, label, op)?)
        } else if node.op_type == "Relu" {
            Value::View(self.fold_relu(node)?)
        } else {
            values::rearrange(&node.op_type, &mut attributes, &self.inputs(node)?)?
        };
        attributes.finish()?;

        if let [name] = &node.outputs[..]
            && !self.values.contains_key(name)
        {
            self.values.insert(name.clone(), value);
            return Ok(());
        }
        Err("it does not have exactly one output with a name of its own".into())
    }

    pub fn add_output(&mut self, name: &str) -> Result<(), String> {
        let view = match self.values.get(name) {
            Some(Value::View(view)) if view.order == Order::Cells => view,
            _ => {
                return Err(format!(
                    "this is not YuNet: its output {name:?} is not a list of a layer's cells"
                ));
            }
        };
        self.network.outputs.push(Output {
            name: name.into(),
            map: view.map,
            channels: view.channels,
            sigmoid: view.sigmoid,
        });
        Ok(())
    }

    pub fn into_network(self) -> Network {
        self.network
    }

    fn input(&self, node: &NodeProto, at: usize) -> Result<&Value, String> {
        let name = node.inputs.get(at).ok_or("it has too few inputs")?;
        self.values
            .get(name)
            .ok_or_else(|| format!("no earlier node makes its input {name:?}"))
    }

    fn inputs(&self, node: &NodeProto) -> Result<Vec<&Value>, String> {
        (0..node.inputs.len())
            .map(|at| self.input(node, at))
            .collect()
    }

    /// A constant input that may be left out, either at the end of the list or by an empty name.
    fn optional_constant(
        &self,
        node: &NodeProto,
        at: usize,
    ) -> Result<Option<&TensorProto>, String> {
        if node.inputs.get(at).is_none_or(String::is_empty) {
            return Ok(None);
        }
        Ok(Some(self.input(node, at)?.constant()?))
    }

    /// What a node computes, if it makes a new map.
    fn op_of(&self, node: &NodeProto, attributes: &mut Attributes) -> Result<Option<Op>, String> {
        let op = match node.op_type.as_str() {
            "Conv" => {
                let filters = self.input(node, 1)?.constant()?;
                let bias = self.optional_constant(node, 2)?;
                ops::conv(attributes, filters, bias)?
            }
            "MaxPool" => ops::max_pool(attributes)?,
            "Resize" => {
                let scales = self.optional_constant(node, 2)?;
                ops::resize(attributes, scales)?
            }
            "Add" => Op::Add { relu: false },
            _ => return Ok(None),
        };
        Ok(Some(op))
    }

    fn add_layer(&mut self, node: &NodeProto, label: &str, op: Op) -> Result<View, String> {
        // The maps come first among a node's inputs.
        let map_count = if matches!(op, Op::Add { .. }) { 2 } else { 1 };
        let mut inputs = Vec::new();
        let mut input_channels = Vec::new();
        for at in 0..map_count {
            let view = self.input(node, at)?.plain()?;
            inputs.push(view.map);
            input_channels.push(view.channels);
        }
        let channels = op.channels(&input_channels)?;

        let layers = &mut self.network.layers;
        layers.push(Layer {
            label: label.into(),
            op,
            inputs,
        });
        let filters = layers.iter().filter_map(|layer| layer.op.filters());
        let weights: usize = filters.map(|conv| conv.weights.len()).sum();
        if layers.len() > MOST_LAYERS || weights > MOST_WEIGHTS {
            return Err(format!(
                "with it the network has more than {MOST_LAYERS} layers or {MOST_WEIGHTS} weights"
            ));
        }
        Ok(View::plain(Map(layers.len()), channels))
    }

    /// Makes a ReLU a part of the layer before it, which is right only if nothing else reads that.
    fn fold_relu(&mut self, node: &NodeProto) -> Result<View, String> {
        const REFUSAL: &str =
            "faceloc runs a ReLU only as the one reader of a convolution or a sum";
        let view = self.input(node, 0)?.plain()?;
        let is_only_reader = self.uses.get(node.inputs[0].as_str()) == Some(&1);
        if !is_only_reader || view.map == Map::FIRST {
            return Err(REFUSAL.into());
        }
        match &mut self.network.layers[view.map.0 - 1].op {
            Op::Conv(conv) | Op::Depthwise(conv) => conv.activation = Activation::Relu,
            Op::Add { relu } => *relu = true,
            _ => return Err(REFUSAL.into()),
        }
        Ok(view)
    }
}
