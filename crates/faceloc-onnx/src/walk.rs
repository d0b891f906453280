//! Goes through a graph's nodes in their order. Each gives a constant, or a view of a map.

use std::collections::HashMap;

use crate::budget::Budget;
use crate::call::{Call, Value};
use crate::constant;
use crate::file::{Graph, Node};
use crate::fold;
use crate::lower::{self, Layers};
use crate::network::{Ending, Network, Output};
use crate::view::{CELLS, View};
use crate::wire::quoted;

pub struct Walk<'a, 'b> {
    graph: &'b Graph<'a>,
    budget: &'b Budget,
    layers: Layers,
    /// What each name stands for, until it has been read for the last time.
    values: HashMap<&'a str, Value<'a>>,
    /// How often each name is still to be read.
    uses: HashMap<&'a str, usize>,
    image_channels: usize,
}

impl<'a, 'b> Walk<'a, 'b> {
    /// Goes through all the nodes, with `image` as the input of this name.
    pub fn through(
        graph: &'b Graph<'a>,
        name: &'a str,
        image: View,
        budget: &'b Budget,
    ) -> Result<Self, String> {
        let mut walk = Self {
            graph,
            budget,
            layers: Layers::new(&image),
            image_channels: image.channels(),
            values: HashMap::from([(name, Value::View(image))]),
            uses: graph.uses(),
        };
        for node in &graph.nodes {
            walk.visit(node)
                .map_err(|cause| format!("{}: {cause}", node.label()))?;
        }
        Ok(walk)
    }

    /// The layers as the nodes have given them, before any are merged.
    pub fn into_network(mut self) -> Result<Network, String> {
        let mut outputs = Vec::new();
        for port in &self.graph.outputs {
            let name = quoted(port.name);
            let Value::View(view) = self.read(port.name)? else {
                return Err(format!("its output {name} does not depend on the image"));
            };
            let view = self.layers.without_margins(view, self.budget)?;
            outputs.push(Output {
                name,
                map: view.map,
                channels: view.channels(),
                size: view.size(),
                is_by_cell: view.has_order(CELLS),
                ending: view.ending,
                shape: view.shape,
            });
        }
        Ok(Network {
            mean: vec![0.0; self.image_channels],
            scale: 1.0,
            layers: self.layers.into_list(),
            outputs,
        })
    }

    /// What a name stands for. Its last reader gets the only copy.
    pub fn read(&mut self, name: &'a str) -> Result<Value<'a>, String> {
        let value = match (self.values.remove(name), self.graph.stored.get(name)) {
            (Some(value), _) => value,
            (None, Some(message)) => Value::Constant(constant::read(message, self.budget)?),
            (None, None) => return Err(format!("no earlier node makes {}", quoted(name))),
        };
        let uses = self.uses.entry(name).or_default();
        *uses = uses.saturating_sub(1);
        if *uses > 0 {
            self.values.insert(name, value.clone());
        }
        Ok(value)
    }

    fn visit(&mut self, node: &Node<'a>) -> Result<(), String> {
        let mut inputs = Vec::new();
        for &name in &node.inputs {
            let is_given = !name.is_empty();
            inputs.push(is_given.then(|| self.read(name)).transpose()?);
        }
        let mut call = Call {
            op: &node.op,
            opset: self.graph.opset,
            attributes: node.attributes.clone(),
            inputs,
            budget: self.budget,
        };
        self.layers.label = node.label();
        let value = compute(&mut call, &mut self.layers)?;
        call.attributes.finish()?;

        let name = node.output();
        if self.graph.stored.contains_key(name) || self.values.insert(name, value).is_some() {
            return Err("its output has no name of its own".into());
        }
        Ok(())
    }
}

fn compute<'a>(call: &mut Call<'a, '_>, layers: &mut Layers) -> Result<Value<'a>, String> {
    const LACKING: &str = "faceloc does not run this op on such inputs";
    let mut endings = Vec::new();
    for input in call.inputs.iter().flatten() {
        if let Value::View(view) = input {
            endings.push(view.ending);
        }
    }
    if endings.is_empty() || fold::reads_only_shape(call.op) {
        let rule = fold::rule(call.op).ok_or(LACKING)?;
        return rule(call).map(Value::Constant);
    }
    let rule = if endings.iter().all(|&ending| ending == Ending::Plain) {
        lower::rule(call.op).ok_or(LACKING)?
    } else {
        let cause = "it follows a sigmoid or a normalisation, which faceloc runs only at the end";
        lower::arranging_rule(call.op).ok_or(cause)?
    };
    rule(call, layers).map(Value::View)
}
