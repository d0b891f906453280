//! Which nodes a runtime computes together, so that the maps between them are never stored.

use std::ops::Range;

use crate::graph::{Graph, Map};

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

/// Cuts a graph into the longest groups. A runtime's kernels may each take a part of one.
pub fn fuse(graph: &Graph) -> Vec<Group> {
    let nodes = graph.nodes();
    let follows_the_one_before = |index: usize| {
        let before = Map(index);
        nodes[index].inputs.contains(&before) && graph.readers(before) == 1
    };
    let mut groups = Vec::new();
    let mut start = 0;
    while start < nodes.len() {
        let end = (start + 1..nodes.len())
            .find(|&index| !follows_the_one_before(index))
            .unwrap_or(nodes.len());
        groups.push(Group { nodes: start..end });
        start = end;
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing;

    #[test]
    fn a_group_ends_where_a_map_has_another_reader() {
        let groups = fuse(&testing::separable_graph(8, 0));
        let lengths: Vec<usize> = groups.iter().map(|group| group.nodes.len()).collect();
        assert_eq!(lengths, [17, 5, 7, 2, 4, 2, 6]);
    }
}
