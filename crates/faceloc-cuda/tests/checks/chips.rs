//! The checks of graphs over chips.

use faceloc_tensor::testing::{self, Case, score_maps};
use faceloc_tensor::{Graph, Layout, Size};

use super::subject::Subject;

fn chips(side: usize, count: u64) -> Vec<Case> {
    (0..count)
        .map(|seed| Case::chip(Size::new(side, side), seed))
        .collect()
}

impl Subject {
    /// The graphs have odd numbers of channels, and sums of unequal shapes.
    pub fn runs_residual_graphs(self, sides: impl Iterator<Item = usize>) {
        for side in sides {
            let stages = [(5 + side % 30, 1), (side, 2), (70 + side, 1 + side % 2)];
            self.agrees(
                &testing::residual_graph(side, &stages, side as u64),
                &chips(side, 3),
            );
        }
    }

    /// Each graph has one of each block of SFace, ArcFace and SCRFD. The pairs give the side of a
    /// chip, and the channels.
    pub fn runs_blocks_on_chips(self, shapes: &[(usize, usize)], count: u64) {
        for (seed, &(side, channels)) in (0..).zip(shapes) {
            let size = Size::new(side, side);
            let graph = testing::blocks_graph(Layout::Chip { size }, channels, seed);
            self.agrees_closely(&graph, &chips(side, count));
        }
    }

    /// In `megabytes`, the chips make several groups.
    pub fn gives_each_chip_the_same_bits_in_any_group(
        self,
        graph: &Graph,
        side: usize,
        count: u64,
        megabytes: usize,
    ) {
        let cases = chips(side, count);
        let program = self.open(graph, None).unwrap();
        self.agrees(graph, &cases[..1]);
        let together = score_maps(&program, graph, &cases);
        assert!(score_maps(&program, graph, &cases[1..2]) == together[1..2]);
        assert!(score_maps(&self.open(graph, Some(megabytes)).unwrap(), graph, &cases) == together);
    }
}
