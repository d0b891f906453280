//! The checks of chains of convolutions over a pyramid.

use faceloc_tensor::testing::{self, Case, FACE, VEHICLE};
use faceloc_tensor::{Program, RunOptions};

use super::subject::Subject;

impl Subject {
    pub fn runs_the_published_networks(self, cases: &[Case]) {
        self.agrees(&testing::network(&FACE, 1), cases);
        self.agrees(&testing::network(&VEHICLE, 2), &cases[..2]);
    }

    pub fn runs_any_network(self, seeds: u64) {
        for seed in 0..seeds {
            self.agrees(
                &testing::any_network(seed),
                &[Case::any(seed), Case::any(seed + 1000)],
            );
        }
    }

    /// One step of an 8-bit value is 4e-3 on the canvas, so this also shows that upsampling is
    /// exact.
    pub fn draws_the_canvas(self) {
        let sizes = [
            (1, 1, 0),
            (1, 40, 1),
            (40, 1, 2),
            (97, 61, 1),
            (333, 200, 0),
            (1400, 12, 0),
            (20, 300, 0),
        ];
        let cases = sizes.map(|(width, height, upsample)| Case::new(width, height, upsample));
        self.agrees_within(2e-6, &testing::network(&[(3, 1, 1, 0)], 1), &cases);
    }

    pub fn refuses_what_cannot_fit_and_goes_on(self) {
        let program = self.open(&testing::network(&FACE, 1), Some(11)).unwrap();
        let run = |case: Case| program.run(&[case.job()], RunOptions::ALL_CELLS);
        let error = run(Case::new(1500, 1000, 0)).unwrap_err();
        assert!(
            error.is_out_of_memory() && error.reason.contains("1500×1000"),
            "{error}"
        );
        assert_eq!(run(Case::new(7, 9, 0)).unwrap()[0].len(), 5);
    }
}
