//! The checks of graphs over a padded input.

use faceloc_cuda::{Card, Tier, Version};
use faceloc_tensor::testing::{self, Case};
use faceloc_tensor::{Job, KernelChoice, Pixels, Plan, Program, RunOptions, Size, Treatment};

use super::orientation::turned;
use super::subject::{Subject, first_card, gpu, largest_value, listed};

impl Subject {
    /// In f32 this also runs the narrower unit that the first Kepler cards get.
    pub fn runs_separable_graphs(self, widths: &[usize], cases: &[Case]) {
        let gpu = gpu(None);
        let kepler = self.choice(&Card {
            compute: Version(3, 0),
            ..first_card()
        });
        for &width in widths {
            let graph = testing::separable_graph(width, 1);
            // These graphs' values reach 10, where f16 has steps of 0.008. So the bound is two such
            // steps of the largest value, or four where the map inside each unit is rounded too.
            let tolerance = match (self.is_in_f32(), self.kernels) {
                (true, _) => self.tolerance(),
                (false, KernelChoice::Fastest) => largest_value(&graph, cases) / 512.0,
                (false, KernelChoice::General) => largest_value(&graph, cases) / 256.0,
            };
            let wide = self.load(&gpu, &graph).unwrap();
            let mut programs: Vec<(_, &dyn Program, _)> = vec![("wide", &wide, tolerance)];
            let narrow;
            if self.tier == Tier::Sm30 && self.kernels == KernelChoice::Fastest {
                narrow = gpu.load(&kepler, &graph, self.kernels).unwrap();
                programs.push(("narrow", &narrow, tolerance));
            }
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
                .run_decoded(
                    image.decoded(orientation),
                    Treatment::plain(&plan),
                    f32::MIN,
                )
                .unwrap()
                .cells;
            assert!(
                !cells.is_empty() && listed(&cells) == listed(&expected.unwrap()[0]),
                "orientation {orientation}"
            );
        }
    }
}
