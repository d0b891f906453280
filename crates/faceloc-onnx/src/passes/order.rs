//! Puts each node after those that it reads. ONNX asks for that order, but ONNX Runtime does not,
//! and its own tools write files without it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use crate::file::Graph;

/// Nodes that are in such an order keep their places.
pub fn sort_nodes(graph: &mut Graph<'_>) -> Result<(), String> {
    let count = graph.nodes.len();
    let mut makers: HashMap<&str, usize> = HashMap::new();
    for (index, node) in graph.nodes.iter().enumerate() {
        makers.extend(node.outputs.iter().map(|&name| (name, index)));
    }
    // For each node, the nodes that read it, and the number of inputs that it still waits for.
    let mut readers = vec![Vec::new(); count];
    let mut awaited = vec![0; count];
    for (index, node) in graph.nodes.iter().enumerate() {
        for &maker in node.given_inputs().filter_map(|name| makers.get(name)) {
            readers[maker].push(index);
            awaited[index] += 1;
        }
    }

    let waits_for_none = |index: &usize| awaited[*index] == 0;
    let mut ready: BinaryHeap<_> = (0..count).filter(waits_for_none).map(Reverse).collect();
    let mut sorted = Vec::with_capacity(count);
    while let Some(Reverse(index)) = ready.pop() {
        sorted.push(std::mem::take(&mut graph.nodes[index]));
        for &reader in &readers[index] {
            awaited[reader] -= 1;
            if awaited[reader] == 0 {
                ready.push(Reverse(reader));
            }
        }
    }
    if sorted.len() < count {
        return Err("some of its nodes read their own results".into());
    }
    graph.nodes = sorted;
    Ok(())
}
