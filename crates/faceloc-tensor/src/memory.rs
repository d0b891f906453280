//! Where the maps between groups lie in one allocation. A map's place is used again once nothing
//! will read it.

use std::ops::Range;

use crate::fusion::Group;
use crate::graph::{Graph, Map};

/// The places of the stored maps, in whatever unit their lengths were given.
#[derive(Clone, Debug)]
pub struct MemoryPlan {
    /// The place of each map, which is empty for a map that is not stored.
    places: Vec<Range<usize>>,
    /// The length of the allocation.
    pub total: usize,
}

impl MemoryPlan {
    /// Plans for `groups` that run in turn, after the first map is made. A head runs right after
    /// its map is made.
    ///
    /// `len` is asked for the first map and the output of each group, and is 0 for one that the
    /// runtime never stores. Each place starts at a sum of such lengths, so it is aligned as they
    /// are.
    pub fn new(graph: &Graph, groups: &[Group], len: impl Fn(Map) -> usize) -> Self {
        let made = std::iter::once(Map::FIRST).chain(groups.iter().map(Group::output));
        let mut lifetimes = Vec::new();
        for (made_at, map) in made.enumerate() {
            // A map that nothing reads is freed at once.
            let last_step = last_step_to_read(graph, groups, map).unwrap_or(made_at);
            lifetimes.push((map, made_at..last_step + 1));
        }
        // The largest maps are placed first, and the smaller ones fill the gaps.
        lifetimes.sort_by_key(|&(map, _)| std::cmp::Reverse(len(map)));

        let mut places = vec![0..0; graph.nodes().len() + 1];
        for (index, (map, life)) in lifetimes.iter().enumerate() {
            let taken = lifetimes[..index]
                .iter()
                .filter(|(_, other_life)| {
                    other_life.start < life.end && life.start < other_life.end
                })
                .map(|(other, _)| places[other.0].clone())
                .collect();
            places[map.0] = first_gap(taken, len(*map));
        }
        Self {
            total: places.iter().map(|place| place.end).max().unwrap_or(0),
            places,
        }
    }

    /// Where a map lies.
    pub fn place(&self, map: Map) -> Range<usize> {
        self.places[map.0].clone()
    }
}

/// Step 0 makes the first map, and step `n + 1` runs group `n`.
fn last_step_to_read(graph: &Graph, groups: &[Group], map: Map) -> Option<usize> {
    let reads_map = |group: &Group| group.inputs(graph).any(|input| input == map);
    Some(groups.iter().rposition(reads_map)? + 1)
}

/// The first place of `len` units that overlaps none of those that are `taken`.
fn first_gap(mut taken: Vec<Range<usize>>, len: usize) -> Range<usize> {
    taken.sort_by_key(|place| place.start);
    let mut start = 0;
    for place in taken {
        if start + len <= place.start {
            break;
        }
        start = start.max(place.end);
    }
    start..start + len
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Size, fuse, testing};

    /// Groups of at most `len` nodes.
    fn groups_of(graph: &Graph, len: usize) -> Vec<Group> {
        let mut groups = Vec::new();
        for Group { nodes } in fuse(graph) {
            for start in nodes.clone().step_by(len) {
                let nodes = start..nodes.end.min(start + len);
                groups.push(Group { nodes });
            }
        }
        groups
    }

    #[test]
    fn no_map_is_written_over_before_its_last_reader() {
        for graph in (0..200)
            .map(testing::any_graph)
            .chain([testing::separable_graph(8, 0)])
        {
            let groups = groups_of(&graph, 2);
            let sizes = graph.sizes(Size::new(32, 32));
            let plan = MemoryPlan::new(&graph, &groups, |map| {
                sizes[map.0].area() * graph.channels(map)
            });
            let mut owners = vec![Map::FIRST; plan.total];
            for group in &groups {
                owners[plan.place(group.output())].fill(group.output());
                for input in group.inputs(&graph) {
                    assert!(
                        owners[plan.place(input)]
                            .iter()
                            .all(|&owner| owner == input),
                        "{input:?} of\n{graph}"
                    );
                }
            }
        }
    }

    #[test]
    fn a_chain_takes_no_more_than_its_two_largest_neighbours() {
        let graph = testing::network(&testing::FACE, 0);
        assert_eq!(
            MemoryPlan::new(&graph, &groups_of(&graph, 1), |map| 10 - map.0).total,
            19
        );
    }
}
