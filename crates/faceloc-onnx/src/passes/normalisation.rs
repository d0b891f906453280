//! Finds the nodes with which an encoder divides its vector by that vector's length, and joins them
//! into one `LpNormalization`.
//!
//! Exporters spell this in many ways, but each is a reduction over the vector's squares, some steps
//! on that one positive number, and a division or a product.

use std::collections::HashMap;

use crate::budget::Budget;
use crate::constant::{self, Constant};
use crate::file::{Graph, Node};

/// The most nodes that are followed from one to the next.
const LONGEST_CHAIN: usize = 16;

/// An encoder gives its vector, and perhaps the length.
const MOST_OUTPUTS: usize = 2;

/// A normalisation that has been found.
struct Found<'a> {
    vector: &'a str,
    /// The names on the way from the vector to its length.
    steps: Vec<&'a str>,
}

struct Search<'a, 'b> {
    graph: &'b Graph<'a>,
    makers: HashMap<&'a str, &'b Node<'a>>,
    budget: &'b Budget,
}

pub fn join_normalisation(graph: &mut Graph<'_>, budget: &Budget) {
    let search = Search {
        graph,
        makers: graph.makers(),
        budget,
    };
    let normalised = graph.outputs.iter().take(MOST_OUTPUTS).find_map(|output| {
        let node = search.maker_past(output.name, &["Identity", "Cast"])?;
        Some((node.number, search.normalisation(node)?))
    });
    let Some((number, Found { vector, steps })) = normalised else {
        return;
    };
    for node in graph.nodes.iter_mut().filter(|node| node.number == number) {
        node.op = "LpNormalization".into();
        node.inputs = vec![vector];
    }
    // Some encoders, such as AdaFace, give the length as a second output.
    graph.outputs.retain(|output| !steps.contains(&output.name));
}

impl<'a, 'b> Search<'a, 'b> {
    /// The node that makes a name, or the first before it that is none of the `skipped` ops.
    fn maker_past(&self, name: &str, skipped: &[&str]) -> Option<&'b Node<'a>> {
        let before = |node: &&Node<'a>| self.makers.get(node.inputs.first()?).copied();
        std::iter::successors(self.makers.get(name).copied(), before)
            .take(LONGEST_CHAIN)
            .find(|node| !skipped.contains(&node.op.as_str()))
    }

    fn normalisation(&self, node: &Node<'a>) -> Option<Found<'a>> {
        match (node.op.as_str(), &node.inputs[..]) {
            ("Div", &[vector, length]) => self.length_of(vector, length),
            ("Mul", &[first, second]) => self
                .length_of(first, second)
                .or_else(|| self.length_of(second, first)),
            _ => None,
        }
    }

    /// Follows a factor back to the vector, through steps that keep it one positive number.
    fn length_of(&self, vector: &'a str, factor: &'a str) -> Option<Found<'a>> {
        let mut steps = Vec::new();
        let mut name = factor;
        while steps.len() < LONGEST_CHAIN {
            steps.push(name);
            let node = self.makers.get(name)?;
            name = match (node.op.as_str(), &node.inputs[..]) {
                ("ReduceL2" | "ReduceSumSquare", &[summed, ..]) => {
                    let is_length = self.is_same(summed, vector) && self.reduces_vector(node);
                    return is_length.then_some(Found { vector, steps });
                }
                ("ReduceSum", &[summed, ..]) => {
                    let is_length = self.is_square_of(summed, vector) && self.reduces_vector(node);
                    return is_length.then_some(Found { vector, steps });
                }
                ("Sqrt" | "Reciprocal" | "Pow" | "Clip" | "Cast" | "Identity", &[input, ..])
                | ("Expand" | "Unsqueeze" | "Reshape", &[input, ..]) => input,
                ("Add" | "Max" | "Div" | "Mul", &[first, second]) => {
                    let is_positive = |name| self.number(name).is_some_and(|value| value >= 0.0);
                    match (is_positive(first), is_positive(second)) {
                        (true, _) => second,
                        (_, true) => first,
                        _ => return None,
                    }
                }
                _ => return None,
            };
        }
        None
    }

    /// Whether a name is the vector, or differs from it only in its signs or its precision.
    fn is_same(&self, name: &str, vector: &str) -> bool {
        let origin = |name| Some(self.maker_past(name, &["Abs", "Cast", "Identity"])?.number);
        name == vector || (origin(name).is_some() && origin(name) == origin(vector))
    }

    fn is_square_of(&self, name: &str, vector: &str) -> bool {
        let Some(node) = self.maker_past(name, &["Cast"]) else {
            return false;
        };
        match (node.op.as_str(), &node.inputs[..]) {
            ("Mul", &[first, second]) => first == second && self.is_same(first, vector),
            ("Pow", &[base, power]) => {
                self.number(power) == Some(2.0) && self.is_same(base, vector)
            }
            _ => false,
        }
    }

    /// Whether a reduction takes in the second or the last axis, which is that of a vector's
    /// values.
    fn reduces_vector(&self, node: &Node<'a>) -> bool {
        let axes = match node.inputs.get(1) {
            Some(name) => self
                .constant(name)
                .and_then(|axes| axes.into_ints(self.budget).ok()),
            None => node.attributes.clone().ints("axes").ok().flatten(),
        };
        axes.is_none_or(|axes| axes.is_empty() || axes.contains(&1) || axes.contains(&-1))
    }

    /// The value of a constant that is one number.
    fn number(&self, name: &str) -> Option<f32> {
        let constant = self.constant(name)?;
        if constant.count() != 1 {
            return None;
        }
        constant.into_floats(self.budget).ok()?.pop()
    }

    fn constant(&self, name: &str) -> Option<Constant<'a>> {
        let stored = |name: &str| self.graph.stored.get(name).copied();
        let message = match self.makers.get(name) {
            None => stored(name)?,
            Some(node) if node.op == "Constant" => {
                node.attributes.clone().tensor("value").ok()??
            }
            Some(node) if node.op == "Cast" => stored(node.inputs.first()?)?,
            Some(_) => return None,
        };
        constant::read(message, self.budget).ok()
    }
}
