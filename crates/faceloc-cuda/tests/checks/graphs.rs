//! The checks of graphs over a padded input.

use faceloc_cuda::{Card, Tier, Version};
use faceloc_tensor::testing::{self, Case, score_maps};
use faceloc_tensor::{
    Graph, Job, KernelChoice, Pixels, Plan, Program, RunOptions, Size, reference,
};

use super::{Subject, first_card, gpu, listed, notes};

impl Subject {
    /// In f32, also with the narrower kernel that the first Kepler cards get.
    pub fn runs_separable_graphs(self, widths: &[usize], cases: &[Case]) {
        let gpu = gpu(None);
        let kepler = Card {
            compute: Version(3, 0),
            ..first_card()
        };
        for &width in widths {
            let graph = testing::separable_graph(width, 1);
            let tolerance = if self.0 == Tier::Sm30 {
                self.tolerance()
            } else {
                half_tolerance(&graph, cases)
            };
            let wide = self.load(&gpu, &graph).unwrap();
            let narrow = (self.0 == Tier::Sm30).then(|| {
                gpu.load(&self.choice(&kepler), &graph, KernelChoice::Fastest)
                    .unwrap()
            });
            let programs = [("wide", &wide)]
                .into_iter()
                .chain(narrow.iter().map(|narrow| ("narrow", narrow)));
            let programs: Vec<_> = programs
                .map(|(name, program)| (name, program as &dyn Program, tolerance))
                .collect();
            testing::assert_agree(&programs, &graph, cases);
            testing::assert_thresholds(&wide, &cases[1], 20);
        }
    }

    pub fn runs_any_graph(self, seeds: u64) {
        for seed in 0..seeds as usize {
            let cases = [
                Case::quartered(1 + seed * 37 % 90, 1 + seed * 11 % 40, 0),
                Case::quartered(9, 5, seed % 3),
            ];
            self.agrees(&testing::any_graph(seed as u64), &cases);
        }
    }

    /// Each graph in the least memory that it runs in, which makes the most bands.
    pub fn cuts_any_graph_into_bands(self, seeds: u64) {
        let cases = [Case::quartered(20, 700, 0)];
        let mut in_bands = 0;
        for graph in (0..seeds).map(testing::any_graph) {
            let mut programs = (9..).map(|megabytes| self.open(&graph, Some(megabytes)).unwrap());
            let tight = programs
                .find(|program| {
                    program
                        .run(&[cases[0].job()], RunOptions::above(f32::MAX))
                        .is_ok()
                })
                .unwrap();
            let (scores, notes) = notes::during(|| score_maps(&tight, &graph, &cases));
            assert!(
                scores == score_maps(&self.open(&graph, None).unwrap(), &graph, &cases),
                "{graph}"
            );
            in_bands += u64::from(notes.iter().any(|note| note.contains("bands")));
        }
        assert_eq!(in_bands, seeds);
    }

    pub fn refuses_a_graph_that_cannot_fit_and_goes_on(self) {
        let program = self
            .open(&testing::separable_graph(8, 1), Some(20))
            .unwrap();
        let error = program
            .run(
                &[Case::quartered(1500, 1000, 0).job()],
                RunOptions::above(0.0),
            )
            .unwrap_err();
        assert!(
            error.is_out_of_memory() && error.reason.contains("1500×1000"),
            "{error}"
        );
        assert_eq!(
            program
                .run(
                    &[Case::quartered(7, 9, 0).job()],
                    RunOptions::above(f32::MIN)
                )
                .unwrap()[0]
                .len(),
            16 + 4 + 1
        );
    }

    pub fn reads_pinned_images_in_each_orientation(self) {
        let gpu = gpu(None);
        let stored = Size::new(35, 9);
        let program = self.load(&gpu, &testing::separable_graph(8, 2)).unwrap();
        let mut image = gpu.pinned_image(stored).unwrap();
        for orientation in 1..=8 {
            let bytes: Vec<u8> = (0..3 * stored.area())
                .map(|at| (at * at / 7 + usize::from(orientation)) as u8)
                .collect();
            image.cleared().copy_from_slice(&bytes);
            let (size, upright) = turned(&bytes, stored, orientation);
            let plan = Plan::quartered(size, 1, 32, 64);
            let expected = program.run(
                &[Job {
                    pixels: Pixels::rgb(&upright, size).unwrap(),
                    plan: &plan,
                }],
                RunOptions::above(f32::MIN),
            );
            let cells = program
                .run_decoded(image.decoded(orientation), &plan, f32::MIN)
                .unwrap();
            assert!(
                !cells.is_empty() && listed(&cells) == listed(&expected.unwrap()[0]),
                "orientation {orientation}"
            );
        }
    }
}

/// These graphs' values reach 10, where f16 has steps of 0.008. So the bound is two such steps of the largest.
fn half_tolerance(graph: &Graph, cases: &[Case]) -> f32 {
    let values = cases
        .iter()
        .flat_map(|case| reference::heads(graph, case.job()))
        .flatten();
    values.fold(0.0, |largest: f32, value| largest.max(value.abs())) / 512.0
}

/// The image that stored pixels show with an EXIF orientation.
pub fn turned(bytes: &[u8], stored: Size, orientation: u8) -> (Size, Vec<u8>) {
    let size = if orientation < 5 {
        stored
    } else {
        Size::new(stored.height, stored.width)
    };
    let right = stored.width - 1;
    let bottom = stored.height - 1;
    let mut upright = Vec::new();
    for (y, x) in ndarray::indices((size.height, size.width)) {
        let (column, row) = match orientation {
            1 => (x, y),
            2 => (right - x, y),
            3 => (right - x, bottom - y),
            4 => (x, bottom - y),
            5 => (y, x),
            6 => (y, bottom - x),
            7 => (right - y, bottom - x),
            _ => (right - y, x),
        };
        upright.extend(&bytes[3 * (row * stored.width + column)..][..3]);
    }
    (size, upright)
}
