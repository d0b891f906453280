//! Reads the layers of an ONNX file. Whatever faceloc cannot run refuses the file, by the name of its node.

mod attributes;
mod ops;
mod proto;
mod values;

use std::collections::HashMap;

use attributes::Attributes;
use faceloc_tensor::{Map, Op};
use prost::Message;
use proto::{ModelProto, NodeProto, TensorProto, ValueInfoProto, decode_all};
use values::{Order, Value, View};

/// YuNet has 0.3 MB, in 163 nodes.
const MOST_BYTES: usize = 32 << 20;
const MOST_NODES: usize = 4096;
const MOST_LAYERS: usize = 256;
const MOST_INPUTS: usize = 8;
const MOST_WEIGHTS: usize = 1 << 23;

/// One of the outputs that tell a YuNet from any other network.
const OUTPUT_OF_YUNET: &str = "obj_8";

/// All that a file computes. Map 0 is its input, and layer `n` makes map `n + 1`.
#[derive(Default)]
pub struct Network {
    pub layers: Vec<Layer>,
    pub outputs: Vec<Output>,
}

/// A node that computes a map, with the ReLU after it.
pub struct Layer {
    /// How errors name it.
    node: String,
    pub op: Op,
    pub inputs: Vec<Map>,
}

/// A layer's map, as a list of cells.
pub struct Output {
    pub name: String,
    pub map: Map,
    pub channels: usize,
    pub sigmoid: bool,
}

impl Network {
    /// The layer that makes a map other than the input.
    pub fn layer(&self, map: Map) -> &Layer {
        &self.layers[map.0 - 1]
    }
}

impl Layer {
    pub fn refuse(&self, cause: impl std::fmt::Display) -> String {
        format!("{}: {cause}", self.node)
    }
}

/// A model starts with the number of its format's version, and then a field whose length is given.
pub fn is_onnx(bytes: &[u8]) -> bool {
    matches!(bytes, [0x08, 1..=0x7f, next, ..] if next & 7 == 2 || *next == 0x28)
}

/// Reads the bytes of a file. The error is the cause, without the file's name.
pub fn parse(bytes: &[u8]) -> Result<Network, String> {
    if !is_onnx(bytes) {
        return Err(super::not_a_model(bytes)
            .unwrap_or("this is not an ONNX file")
            .into());
    }
    if bytes.len() > MOST_BYTES {
        return Err(not_yunet(&format!(
            "it is larger than {} MB",
            MOST_BYTES >> 20
        )));
    }
    let model = ModelProto::decode(bytes).map_err(proto::damaged)?;
    let graph = model
        .graph
        .ok_or("the ONNX file is cut short, or has no graph")?;
    let outputs: Vec<ValueInfoProto> = decode_all(&graph.outputs, "outputs", MOST_NODES)?;
    // This comes before the nodes, since another network would not run whatever its nodes were.
    if !outputs.iter().any(|output| output.name == OUTPUT_OF_YUNET) {
        return Err(not_yunet(&format!("it has no output {OUTPUT_OF_YUNET}")));
    }
    let nodes: Vec<NodeProto> = decode_all(&graph.nodes, "nodes", MOST_NODES)?;

    let mut reader = Reader::default();
    for tensor in decode_all::<TensorProto>(&graph.initializers, "constants", MOST_NODES)? {
        reader
            .values
            .insert(tensor.name.clone(), Value::Constant(tensor));
    }
    reader.name_the_image(decode_all(&graph.inputs, "inputs", MOST_NODES)?)?;
    for name in nodes
        .iter()
        .flat_map(|node| &node.inputs)
        .chain(outputs.iter().map(|output| &output.name))
    {
        *reader.uses.entry(name).or_default() += 1;
    }
    for (number, node) in (1..).zip(&nodes) {
        let name = if node.name.is_empty() {
            node.outputs.first().unwrap_or(&node.name)
        } else {
            &node.name
        };
        let label = format!(
            "node {number}, {name:?} ({})",
            node.op_type.escape_default()
        );
        reader
            .read(node, &label)
            .map_err(|cause| format!("{label}: {cause}"))?;
    }
    for ValueInfoProto { name } in &outputs {
        let Some(&Value::View(View {
            map,
            channels,
            order: Order::Cells,
            sigmoid,
        })) = reader.values.get(name)
        else {
            return Err(format!(
                "this is not YuNet: its output {name:?} is not a list of a layer's cells"
            ));
        };
        reader.network.outputs.push(Output {
            name: name.clone(),
            map,
            channels,
            sigmoid,
        });
    }
    Ok(reader.network)
}

fn not_yunet(evidence: &str) -> String {
    format!(
        "this is not a YuNet of 2023 ({evidence}), and faceloc runs no other ONNX detector; run yours elsewhere, and \
         give its boxes to the library's face_encodings or face_landmarks"
    )
}

#[derive(Default)]
struct Reader<'a> {
    network: Network,
    values: HashMap<String, Value>,
    /// How often each name is read.
    uses: HashMap<&'a str, usize>,
}

impl Reader<'_> {
    /// Old files list their constants among their inputs.
    fn name_the_image(&mut self, mut inputs: Vec<ValueInfoProto>) -> Result<(), String> {
        inputs.retain(|input| !self.values.contains_key(&input.name));
        let [image] = &inputs[..] else {
            return Err(format!("it has {} inputs, and not one image", inputs.len()));
        };
        let view = View {
            map: Map::FIRST,
            channels: 3,
            order: Order::Planes,
            sigmoid: false,
        };
        self.values.insert(image.name.clone(), Value::View(view));
        Ok(())
    }

    fn read(&mut self, node: &NodeProto, label: &str) -> Result<(), String> {
        if !matches!(&*node.domain, "" | "ai.onnx") {
            return Err(format!(
                "it belongs to the domain {:?}, which faceloc does not run",
                node.domain
            ));
        }
        if node.inputs.len() > MOST_INPUTS {
            return Err(format!("it has more than {MOST_INPUTS} inputs"));
        }
        let mut attributes = Attributes::of(node)?;
        let value = match self.operation(node, &mut attributes)? {
            Some((op, inputs)) => Value::View(self.add_layer(label, op, &inputs)?),
            None if node.op_type == "Relu" => Value::View(self.fold_relu(node)?),
            None => {
                let inputs = (0..node.inputs.len())
                    .map(|at| self.input(node, at))
                    .collect::<Result<Vec<_>, _>>()?;
                values::rearrange(&node.op_type, &mut attributes, &inputs)?
            }
        };
        attributes.finish()?;
        match &node.outputs[..] {
            [name] if self.values.insert(name.clone(), value).is_none() => Ok(()),
            _ => Err("it does not have exactly one output with a name of its own".into()),
        }
    }

    fn input(&self, node: &NodeProto, at: usize) -> Result<&Value, String> {
        let name = node.inputs.get(at).ok_or("it has too few inputs")?;
        self.values
            .get(name)
            .ok_or_else(|| format!("no earlier node makes its input {name:?}"))
    }

    /// An input that is left out has no name.
    fn optional_constant(
        &self,
        node: &NodeProto,
        at: usize,
    ) -> Result<Option<&TensorProto>, String> {
        let is_given = node.inputs.get(at).is_some_and(|name| !name.is_empty());
        is_given
            .then(|| self.input(node, at)?.constant())
            .transpose()
    }

    /// What a node computes and the maps that it reads, if it makes a new map.
    fn operation(
        &self,
        node: &NodeProto,
        attributes: &mut Attributes,
    ) -> Result<Option<(Op, Vec<View>)>, String> {
        let (op, maps) = match &*node.op_type {
            "Conv" => (
                ops::conv(
                    attributes,
                    self.input(node, 1)?.constant()?,
                    self.optional_constant(node, 2)?,
                )?,
                1,
            ),
            "MaxPool" => (ops::max_pool(attributes)?, 1),
            "Resize" => (
                ops::resize(attributes, self.optional_constant(node, 2)?)?,
                1,
            ),
            "Add" => (Op::Add { relu: false }, 2),
            _ => return Ok(None),
        };
        let inputs = (0..maps)
            .map(|at| self.input(node, at)?.plain())
            .collect::<Result<_, _>>()?;
        Ok(Some((op, inputs)))
    }

    fn add_layer(&mut self, label: &str, op: Op, inputs: &[View]) -> Result<View, String> {
        let channels = op.channels(
            &inputs
                .iter()
                .map(|input| input.channels)
                .collect::<Vec<_>>(),
        )?;
        let layers = &mut self.network.layers;
        layers.push(Layer {
            node: label.into(),
            op,
            inputs: inputs.iter().map(|input| input.map).collect(),
        });
        let weights: usize = layers
            .iter()
            .filter_map(|layer| layer.op.filters())
            .map(|conv| conv.weights.len())
            .sum();
        if layers.len() > MOST_LAYERS || weights > MOST_WEIGHTS {
            return Err(format!(
                "with it the network has more than {MOST_LAYERS} layers or {MOST_WEIGHTS} weights"
            ));
        }
        Ok(View {
            map: Map(layers.len()),
            channels,
            order: Order::Planes,
            sigmoid: false,
        })
    }

    fn fold_relu(&mut self, node: &NodeProto) -> Result<View, String> {
        let view = self.input(node, 0)?.plain()?;
        let is_only_reader = self.uses.get(&*node.inputs[0]) == Some(&1);
        let layer = view
            .map
            .0
            .checked_sub(1)
            .filter(|_| is_only_reader)
            .map(|at| &mut self.network.layers[at].op);
        match layer {
            Some(Op::Conv(conv) | Op::Depthwise(conv)) => conv.relu = true,
            Some(Op::Add { relu }) => *relu = true,
            _ => {
                return Err(
                    "faceloc runs a ReLU only as the one reader of a convolution or a sum".into(),
                );
            }
        }
        Ok(view)
    }
}
