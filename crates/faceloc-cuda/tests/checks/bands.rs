//! Checks that bands and batches change no bit of a result.

use std::ops::Range;

use faceloc_cuda::GpuProgram;
use faceloc_tensor::testing::{self, Case, score_maps};
use faceloc_tensor::{Graph, Layout, Program, RunOptions};

use super::notes;
use super::subject::Subject;

/// A budget of 8 MB leaves nothing for an arena.
const LEAST_MEGABYTES: usize = 9;

/// The number of bands that a note tells of.
fn bands(note: &str) -> Option<usize> {
    let (_, rest) = note.split_once(" go in ")?;
    rest.split(' ').next()?.parse().ok()
}

impl Subject {
    /// In `megabytes` some case has to take at least three bands, and a pyramid has to keep a
    /// level.
    pub fn gives_the_same_bits_in_bands_and_batches(
        self,
        graph: &Graph,
        cases: &[Case],
        megabytes: usize,
    ) {
        let program = self.open(graph, None).unwrap();
        let (whole, notes) = notes::during(|| score_maps(&program, graph, cases));
        assert!(
            notes.iter().all(|note| !note.contains("bands")),
            "{self:?}: {notes:?}"
        );
        for (case, whole) in cases.chunks(1).zip(whole.chunks(1)).skip(1) {
            assert!(
                score_maps(&program, graph, case) == whole,
                "{self:?}: alone"
            );
        }

        let program = self.open(graph, Some(megabytes)).unwrap();
        let (in_bands, notes) = notes::during(|| score_maps(&program, graph, cases));
        assert!(in_bands == whole, "{self:?}: in bands");
        let ending = if graph.input().layout == Layout::Pyramid {
            " kept"
        } else {
            " bands"
        };
        let tells_of_three = |note: &String| note.ends_with(ending) && bands(note) >= Some(3);
        assert!(notes.iter().any(tells_of_three), "{self:?}: {notes:?}");
    }

    pub fn cuts_any_graph_into_bands(self, seeds: u64) {
        for graph in (0..seeds).map(testing::any_graph) {
            assert!(
                self.takes_bands_in_least_memory(&graph, Case::quartered(20, 3200, 0)),
                "{graph}"
            );
        }
    }

    /// A graph that adds maps of different strides cannot be cut, but most others have to be.
    pub fn cuts_mixed_graphs_into_bands(self, seeds: Range<u64>) {
        let mut in_bands = 0;
        for seed in seeds.clone() {
            let pyramid = testing::mixed_graph(Layout::Pyramid, seed);
            in_bands +=
                usize::from(self.takes_bands_in_least_memory(&pyramid, Case::new(19, 251, 0)));
            let padded = testing::mixed_graph(Layout::Padded { multiple: 32 }, seed);
            in_bands += usize::from(
                self.takes_bands_in_least_memory(&padded, Case::quartered(20, 2400, 0)),
            );
        }
        assert!(in_bands >= seeds.count(), "{in_bands}");
    }

    /// Compares a run in the least memory, which makes the most bands, with one in plenty. Returns
    /// whether there were any bands.
    fn takes_bands_in_least_memory(self, graph: &Graph, case: Case) -> bool {
        let fits = |program: &GpuProgram| {
            program
                .run(&[case.job()], RunOptions::above(f32::MAX))
                .is_ok()
        };
        let mut programs =
            (LEAST_MEGABYTES..).map(|megabytes| self.open(graph, Some(megabytes)).unwrap());
        let tight = programs.find(fits).unwrap();
        let cases = [case];
        let (scores, notes) = notes::during(|| score_maps(&tight, graph, &cases));
        assert!(
            scores == score_maps(&self.open(graph, None).unwrap(), graph, &cases),
            "{graph}"
        );
        notes.iter().any(|note| bands(note).is_some())
    }
}
