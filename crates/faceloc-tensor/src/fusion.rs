//! Which nodes a runtime computes together, so that the maps between them are never stored.

use std::ops::Range;

use crate::graph::{Graph, Map, Node};

/// Nodes in a row, of which each but the first reads the one before and is its only reader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    /// The places of the nodes in [`Graph::nodes`].
    pub nodes: Range<usize>,
}

impl Group {
    /// The map that its last node makes.
    pub fn output(&self) -> Map {
        Map(self.nodes.end)
    }

    /// The maps that it reads and does not make.
    pub fn inputs<'a>(&self, graph: &'a Graph) -> impl Iterator<Item = Map> + use<'a> {
        let latest = Map(self.nodes.start);
        let read = graph.nodes()[self.nodes.clone()]
            .iter()
            .flat_map(|node| node.inputs.iter().copied());
        read.filter(move |&map| map <= latest)
    }
}

/// Cuts a graph into groups, each the longest that the runtime `has_kernel` for. Every node has a
/// kernel of its own.
pub fn fuse(graph: &Graph, has_kernel: impl Fn(&[Node]) -> bool) -> Vec<Group> {
    let nodes = graph.nodes();
    let follows_the_one_before = |index: usize| {
        let before = Map(index);
        nodes[index].inputs.contains(&before) && graph.readers(before) == 1
    };
    let mut groups = Vec::new();
    let mut start = 0;
    while start < nodes.len() {
        let longest = (start + 1..nodes.len())
            .find(|&index| !follows_the_one_before(index))
            .unwrap_or(nodes.len());
        let end = (start + 2..=longest)
            .rfind(|&end| has_kernel(&nodes[start..end]))
            .unwrap_or(start + 1);
        groups.push(Group { nodes: start..end });
        start = end;
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Op, testing};

    #[test]
    fn a_group_ends_where_a_map_has_another_reader_or_the_runtime_has_no_kernel() {
        let graph = testing::separable_graph(8, 0);
        let lengths = |groups: Vec<Group>| {
            groups
                .iter()
                .map(|group| group.nodes.len())
                .collect::<Vec<_>>()
        };
        assert_eq!(lengths(fuse(&graph, |_| true)), [17, 5, 7, 2, 4, 2, 6]);

        let is_unit = |nodes: &[Node]| {
            matches!(
                nodes,
                [
                    Node {
                        op: Op::Conv(_),
                        ..
                    },
                    Node {
                        op: Op::Depthwise(_),
                        ..
                    }
                ]
            )
        };
        assert_eq!(lengths(fuse(&graph, is_unit))[..5], [1, 2, 1, 2, 2]);
    }
}
