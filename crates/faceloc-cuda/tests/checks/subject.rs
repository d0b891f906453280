//! The kernels that a test runs on, and what all the checks share.

use std::sync::OnceLock;

use faceloc_cuda::{Card, Choice, Driver, Gpu, GpuProgram, Options, Precision, Tier, choices};
use faceloc_tensor::testing::{self, Case};
use faceloc_tensor::{BackendError, Candidate, Cells, Graph, KernelChoice, reference};

#[derive(Clone, Copy, Debug)]
pub struct Subject {
    pub tier: Tier,
    precision: Precision,
    pub kernels: KernelChoice,
}

pub fn first_card() -> Card {
    let driver = Driver::probe().expect("a driver is installed");
    driver.cards.unwrap().remove(0)
}

pub fn gpu(megabytes: Option<usize>) -> Gpu {
    let options = Options {
        memory: megabytes.map(|megabytes| megabytes << 20),
        threads: 4,
        uses_nvjpeg: false,
        // So every lone frame of a test comes in phases, however small it is.
        least_split_bytes: 0,
    };
    // A real driver takes long to start its context anew, so one user of that is never dropped.
    static KEEPER: OnceLock<Gpu> = OnceLock::new();
    let open = || Gpu::open(&first_card(), options).unwrap();
    KEEPER.get_or_init(open);
    open()
}

/// The cells in an order that does not depend on the card.
pub fn listed(cells: &Cells) -> Vec<(Candidate, Vec<f32>)> {
    let sorted = cells.sorted().into_iter();
    sorted
        .map(|(cell, details)| (cell, details.to_vec()))
        .collect()
}

/// The largest magnitude among the reference's scores and details.
pub fn largest_value(graph: &Graph, cases: &[Case]) -> f32 {
    let maps = cases
        .iter()
        .flat_map(|case| reference::heads(graph, case.job()));
    maps.flatten().map(f32::abs).fold(0.0, f32::max)
}

impl Subject {
    /// A tier with all its kernels, in f16 if it has that.
    pub fn of(tier: Tier) -> Self {
        let subject = Self {
            tier,
            precision: Precision::F16,
            kernels: KernelChoice::Fastest,
        };
        if tier == Tier::Sm30 {
            subject.in_f32()
        } else {
            subject
        }
    }

    pub fn in_f32(self) -> Self {
        Self {
            precision: Precision::F32,
            ..self
        }
    }

    pub fn without_fused_kernels(self) -> Self {
        Self {
            kernels: KernelChoice::General,
            ..self
        }
    }

    pub fn is_in_f32(self) -> bool {
        self.precision == Precision::F32
    }

    pub fn choice(self, card: &Card) -> Choice {
        let version = Driver::probe().unwrap().version.unwrap();
        let mut all = choices(card, version, self.precision).into_iter();
        all.find(|choice| choice.tier == self.tier).unwrap()
    }

    pub fn supports(self, graph: &Graph) -> Result<(), BackendError> {
        faceloc_cuda::supports(&self.choice(&first_card()), graph)
    }

    pub fn load(self, gpu: &Gpu, graph: &Graph) -> Result<GpuProgram, BackendError> {
        gpu.load(&self.choice(&first_card()), graph, self.kernels)
    }

    pub fn open(self, graph: &Graph, megabytes: Option<usize>) -> Result<GpuProgram, BackendError> {
        self.load(&gpu(megabytes), graph)
    }

    /// The bound that scores keep to dlib's, for graphs whose values stay near 1.
    pub fn tolerance(self) -> f32 {
        if self.is_in_f32() { 1e-4 } else { 1e-2 }
    }

    pub fn agrees(self, graph: &Graph, cases: &[Case]) {
        self.agrees_within(self.tolerance(), graph, cases);
    }

    /// Compares a graph whose values may be of any size, with a bound in proportion to the largest.
    pub fn agrees_closely(self, graph: &Graph, cases: &[Case]) {
        let share = if self.is_in_f32() { 2e-5 } else { 4e-3 };
        self.agrees_within(share * largest_value(graph, cases).max(0.5), graph, cases);
    }

    pub fn agrees_within(self, tolerance: f32, graph: &Graph, cases: &[Case]) {
        let program = self.open(graph, None).unwrap();
        testing::assert_agree(&[(&format!("{self:?}"), &program, tolerance)], graph, cases);
    }
}
