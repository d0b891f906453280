//! Lists at once all that faceloc lacks for a graph, so that nobody finds it out one op at a time.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::file::{Graph, Node};
use crate::{fold, lower};

/// The ops that faceloc lacks, in the order of the alphabet. One that it has for other uses is
/// named with this use.
pub fn lacking_ops(graph: &Graph<'_>) -> Vec<String> {
    let uses = graph.uses();
    // The names that depend on the image's values.
    let mut maps: HashSet<&str> = graph.inputs.iter().map(|input| input.name).collect();
    // The names that come from an op which is taken only at the end, each with that op.
    let mut ended: HashMap<&str, &str> = HashMap::new();
    let mut lacking = BTreeSet::new();
    for node in &graph.nodes {
        let op = node.op.as_str();
        if fold::reads_only_shape(op) {
            continue;
        }
        let read_maps = node.given_inputs().filter(|name| maps.contains(name));
        let map_count = read_maps.count();
        let mut further_outputs = node.outputs.iter().skip(1);
        if let Some(what) = lack_of(node, map_count) {
            lacking.insert(what);
        } else if further_outputs.any(|name| uses.contains_key(name)) {
            lacking.insert(format!("{op} with a second output"));
        }

        let ending = node
            .given_inputs()
            .find_map(|name| ended.get(name).copied());
        if let Some(last_op) = ending {
            if lower::arranging_rule(op).is_some() {
                ended.insert(node.output(), last_op);
            } else {
                lacking.insert(format!("{last_op} before the network's end"));
            }
        }
        if matches!(op, "Sigmoid" | "LpNormalization") {
            ended.insert(node.output(), op);
        }
        if map_count > 0 {
            maps.extend(&node.outputs);
        }
    }
    lacking.into_iter().collect()
}

/// What faceloc lacks for a node that reads this many maps.
fn lack_of(node: &Node<'_>, map_count: usize) -> Option<String> {
    let op = node.op.as_str();
    let takes_maps = lower::rule(op).is_some();
    let takes_constants = fold::rule(op).is_some();
    let adds = matches!(op, "Add" | "Sub" | "Sum" | "com.microsoft.FusedConv");
    match map_count {
        _ if !takes_maps && !takes_constants => Some(op.into()),
        0 if !takes_constants => Some(format!("{op} of constants")),
        1.. if !takes_maps => Some(format!("{op} of maps")),
        2.. if !adds => Some(format!("{op} of two maps")),
        _ => None,
    }
}
