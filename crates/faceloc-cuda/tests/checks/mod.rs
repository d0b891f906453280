//! What every tier must pass, on a real card or on the simulated one.

mod chips;
mod graphs;
mod jpegs;
mod notes;

use faceloc_cuda::{Card, Choice, Driver, Gpu, GpuProgram, Options, Precision, Tier, choices};
use faceloc_tensor::testing::{self, Case, FACE, VEHICLE, score_maps};
use faceloc_tensor::{
    BackendError, Candidate, Cells, Graph, KernelChoice, Layout, Program, RunOptions,
};

#[derive(Clone, Copy, Debug)]
pub struct Subject(pub Tier, pub Precision);

pub fn first_card() -> Card {
    Driver::probe()
        .expect("a driver is installed")
        .cards
        .unwrap()
        .remove(0)
}

pub fn gpu(megabytes: Option<usize>) -> Gpu {
    Gpu::open(
        &first_card(),
        Options {
            memory: megabytes.map(|megabytes| megabytes << 20),
            threads: 4,
            uses_nvjpeg: false,
        },
    )
    .unwrap()
}

/// In an order that does not depend on the card.
pub fn listed(cells: &Cells) -> Vec<(Candidate, Vec<f32>)> {
    let mut listed: Vec<_> = cells
        .iter()
        .map(|(cell, details)| (cell, details.to_vec()))
        .collect();
    listed.sort_by_key(|(cell, _)| cell.place());
    listed
}

impl Subject {
    pub fn choice(self, card: &Card) -> Choice {
        let version = Driver::probe().unwrap().version.unwrap();
        choices(card, version, self.1)
            .into_iter()
            .find(|choice| choice.tier == self.0)
            .unwrap()
    }

    pub fn load(self, gpu: &Gpu, network: &Graph) -> Result<GpuProgram, BackendError> {
        gpu.load(&self.choice(&first_card()), network, KernelChoice::Fastest)
    }

    pub fn open(
        self,
        network: &Graph,
        megabytes: Option<usize>,
    ) -> Result<GpuProgram, BackendError> {
        self.load(&gpu(megabytes), network)
    }

    /// The bounds that scores keep to dlib's.
    fn tolerance(self) -> f32 {
        if self.1 == Precision::F32 { 1e-4 } else { 1e-2 }
    }

    pub fn agrees(self, network: &Graph, cases: &[Case]) {
        testing::assert_agree(
            &[(
                self.0.name(),
                &self.open(network, None).unwrap(),
                self.tolerance(),
            )],
            network,
            cases,
        );
    }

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

    /// One level of an 8-bit value is 4e-3 on the canvas, so this also shows that upsampling is exact.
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
        let network = testing::network(&[(3, 1, 1, 0)], 1);
        let cases = sizes.map(|(width, height, upsample)| Case::new(width, height, upsample));
        testing::assert_agree(
            &[(self.0.name(), &self.open(&network, None).unwrap(), 2e-6)],
            &network,
            &cases,
        );
    }

    /// In `megabytes` some case takes at least three bands, and a pyramid keeps a level.
    pub fn gives_the_same_bits_in_bands_and_batches(
        self,
        network: &Graph,
        cases: &[Case],
        megabytes: usize,
    ) {
        let program = self.open(network, None).unwrap();
        let (whole, notes) = notes::during(|| score_maps(&program, network, cases));
        assert!(
            notes.iter().all(|note| !note.contains("bands")),
            "{self:?}: {notes:?}"
        );
        for (case, whole) in cases.chunks(1).zip(whole.chunks(1)).skip(1) {
            assert!(
                score_maps(&program, network, case) == whole,
                "{self:?}: alone"
            );
        }

        let program = self.open(network, Some(megabytes)).unwrap();
        let (in_bands, notes) = notes::during(|| score_maps(&program, network, cases));
        assert!(in_bands == whole, "{self:?}: in bands");
        let ending = if network.input().layout == Layout::Pyramid {
            " kept"
        } else {
            " bands"
        };
        let bands = |note: &String| {
            note.split_once(" go in ")?
                .1
                .split(' ')
                .next()?
                .parse::<usize>()
                .ok()
        };
        let is_it = |note: &String| note.ends_with(ending) && bands(note) >= Some(3);
        assert!(notes.iter().any(is_it), "{self:?}: {notes:?}");
    }

    pub fn refuses_what_cannot_fit_and_goes_on(self) {
        let gpu = self.open(&testing::network(&FACE, 1), Some(11)).unwrap();
        let error = gpu
            .run(&[Case::new(1500, 1000, 0).job()], RunOptions::above(0.0))
            .unwrap_err();
        assert!(
            error.is_out_of_memory() && error.reason.contains("1500×1000"),
            "{error}"
        );
        assert_eq!(
            gpu.run(&[Case::new(7, 9, 0).job()], RunOptions::above(f32::MIN))
                .unwrap()[0]
                .len(),
            5
        );
    }
}
