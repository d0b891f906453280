//! What every tier must pass, on a real card or on the simulated one.

use faceloc_cuda::{Driver, Gpu, GpuProgram, Options, Precision, Tier, choices};
use faceloc_tensor::testing::{self, Case, FACE, VEHICLE, score_maps};
use faceloc_tensor::{BackendError, Graph, Program, Runtime};

#[derive(Clone, Copy, Debug)]
pub struct Subject(pub Tier, pub Precision);

impl Subject {
    pub fn open(self, network: &Graph, megabytes: Option<usize>) -> Result<GpuProgram, BackendError> {
        let driver = Driver::probe().expect("a driver is installed");
        let card = &driver.cards?[0];
        let choice = choices(card, driver.version.unwrap(), self.1).into_iter().find(|choice| choice.tier == self.0);
        let options = Options { memory: megabytes.map(|megabytes| megabytes << 20), threads: 4 };
        Gpu::open(card, options)?.on_tier(&choice.unwrap()).load(network)
    }

    /// The bounds that scores keep to dlib's.
    fn tolerance(self) -> f32 {
        if self.1 == Precision::F32 { 1e-4 } else { 1e-2 }
    }

    pub fn agrees(self, network: &Graph, cases: &[Case]) {
        testing::assert_agree(&[(self.0.name(), &self.open(network, None).unwrap(), self.tolerance())], network, cases);
    }

    pub fn runs_the_published_networks(self, cases: &[Case]) {
        self.agrees(&testing::network(&FACE, 1), cases);
        self.agrees(&testing::network(&VEHICLE, 2), &cases[..2]);
    }

    pub fn runs_any_network(self, seeds: u64) {
        for seed in 0..seeds {
            self.agrees(&testing::any_network(seed), &[Case::any(seed), Case::any(seed + 1000)]);
        }
    }

    /// One level of an 8-bit value is 4e-3 on the canvas, so this also shows that upsampling is exact.
    pub fn draws_the_canvas(self) {
        let sizes = [(1, 1, 0), (1, 40, 1), (40, 1, 2), (97, 61, 1), (333, 200, 0), (1400, 12, 0), (20, 300, 0)];
        let network = testing::network(&[(3, 1, 1, 0)], 1);
        let cases = sizes.map(|(width, height, upsample)| Case::new(width, height, upsample));
        testing::assert_agree(&[(self.0.name(), &self.open(&network, None).unwrap(), 2e-6)], &network, &cases);
    }

    /// `megabytes` is too little for the first case as a whole.
    pub fn gives_the_same_bits_in_bands_and_batches(self, network: &Graph, cases: &[Case], megabytes: usize) {
        let gpu = self.open(network, None).unwrap();
        let whole = score_maps(&gpu, network, cases);
        for (case, whole) in cases.chunks(1).zip(whole.chunks(1)).skip(1) {
            assert!(score_maps(&gpu, network, case) == whole, "{self:?}: alone");
        }
        assert!(
            score_maps(&self.open(network, Some(megabytes)).unwrap(), network, cases) == whole,
            "{self:?}: in bands"
        );
    }

    pub fn refuses_what_cannot_fit_and_goes_on(self) {
        let gpu = self.open(&testing::network(&FACE, 1), Some(11)).unwrap();
        let error = gpu.run(&[Case::new(1500, 1000, 0).job()], 0.0).unwrap_err();
        assert!(error.out_of_memory && error.reason.contains("1500×1000"), "{error}");
        assert_eq!(gpu.run(&[Case::new(7, 9, 0).job()], f32::MIN).unwrap()[0].len(), 5);
    }
}
