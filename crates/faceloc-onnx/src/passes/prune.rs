//! Drops what no output depends on.

use std::collections::HashSet;

use crate::file::Graph;

/// Leaves only the nodes that an output needs, and the inputs that those read and that are not
/// constants.
pub fn drop_unused(graph: &mut Graph<'_>) {
    let mut needed: HashSet<&str> = graph.outputs.iter().map(|output| output.name).collect();
    let mut kept = Vec::new();
    while let Some(node) = graph.nodes.pop() {
        if node.outputs.iter().any(|name| needed.contains(name)) {
            needed.extend(node.given_inputs());
            kept.push(node);
        }
    }
    kept.reverse();
    graph.nodes = kept;

    let made = graph.makers();
    needed.retain(|name| !made.contains_key(name) && !graph.stored.contains_key(name));
    graph.inputs.retain(|input| needed.contains(input.name));
}
