//! Fallback and the shared devices, on a runtime that exists only here. That it needs nothing but
//! an [`Entry`] is part of what is tested.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use faceloc_cpu::{Cpu, CpuProgram, Isa};
use faceloc_tensor::testing::{self, Case};
use faceloc_tensor::{
    self as tensor, BackendError, Cells, DeviceInfo, DeviceOptions, Diagnosis, Graph, Job,
    KernelChoice, NoDevices, OpenDevice, Program, RunOptions, Runtime, Stage, Standing, Tier,
    TierRequest,
};

use super::devices::Devices;
use super::list::{Device, Entry, Kernels, RUNTIMES};
use super::network::Network;
use super::request::Request;
use super::trial_file::TrialFile;
use crate::cancel::CancelToken;
use crate::error::Error;
use crate::names::Precision;

/// A card with two tiers, which computes on the CPU and counts how it is used.
#[derive(Clone, Default)]
struct FakeCard(Arc<Counts>);

#[derive(Default)]
struct Counts {
    times_opened: AtomicUsize,
    open_now: AtomicUsize,
    /// Every run fails until the card has been closed, as it does in a driver's broken context.
    is_broken: AtomicBool,
    is_on_trial: AtomicBool,
    /// How often a batch of a trial has run.
    races: AtomicUsize,
}

struct FakeContext(Arc<Counts>);

struct FakeProgram {
    on_cpu: CpuProgram,
    counts: Arc<Counts>,
}

/// The fake card borrows the names of the first runtime in the list.
fn tier_names() -> &'static [Kernels] {
    &RUNTIMES[0].kernels[..2]
}

impl Runtime for FakeCard {
    fn devices(&self) -> Result<Vec<Arc<dyn tensor::Device>>, NoDevices> {
        Ok(vec![Arc::new(self.clone())])
    }

    fn standing(&self) -> Standing {
        if !self.0.is_on_trial.load(SeqCst) {
            return Standing::Trusted;
        }
        Standing::OnTrial {
            setup: "one card".into(),
        }
    }

    fn diagnose(&self) -> Diagnosis {
        Diagnosis::default()
    }
}

impl tensor::Device for FakeCard {
    fn info(&self) -> DeviceInfo {
        DeviceInfo::default()
    }

    fn tiers(&self, _: TierRequest<'_>) -> Vec<Tier> {
        let tier = |&kernels: &Kernels| Tier {
            name: kernels.into(),
            precision: tensor::Precision::F32,
            refusal: None,
            is_baseline: false,
            is_named: false,
        };
        tier_names().iter().map(tier).collect()
    }

    fn supports(&self, _: &Tier, graph: &Graph) -> Result<(), BackendError> {
        if graph.nodes().len() > 2 {
            return Err(BackendError::new("has no kernel for layer 3"));
        }
        Ok(())
    }

    fn open(&self, _: &DeviceOptions) -> Result<Box<dyn OpenDevice>, BackendError> {
        assert_eq!(
            self.0.open_now.fetch_add(1, SeqCst),
            0,
            "the card has a second budget"
        );
        self.0.times_opened.fetch_add(1, SeqCst);
        Ok(Box::new(FakeContext(self.0.clone())))
    }
}

impl OpenDevice for FakeContext {
    fn load(
        &self,
        _: &Tier,
        graph: &Graph,
        kernels: KernelChoice,
    ) -> Result<Box<dyn Program>, BackendError> {
        let on_cpu = Cpu::new(1).load_for(Isa::fastest_in_f32(), graph, kernels)?;
        Ok(Box::new(FakeProgram {
            on_cpu,
            counts: self.0.clone(),
        }))
    }
}

impl Drop for FakeContext {
    fn drop(&mut self) {
        self.0.is_broken.store(false, SeqCst);
        self.0.open_now.fetch_sub(1, SeqCst);
    }
}

impl Program for FakeProgram {
    fn run(&self, jobs: &[Job<'_>], options: RunOptions<'_>) -> Result<Vec<Cells>, BackendError> {
        if self.counts.is_broken.load(SeqCst) {
            return Err(BackendError::new("the context is broken"));
        }
        // Only a trial wants no cell at all, and the card wins that by doing nothing.
        if options.threshold == f32::MAX {
            self.counts.races.fetch_add(1, SeqCst);
            return Ok(vec![Cells::default(); jobs.len()]);
        }
        self.on_cpu.run(jobs, options)
    }

    fn profile(
        &self,
        jobs: &[Job<'_>],
        options: RunOptions<'_>,
    ) -> Result<Vec<Stage>, BackendError> {
        self.on_cpu.profile(jobs, options)
    }
}

const REQUEST: Request = Request {
    is_exact: true,
    is_screened: false,
    device: Device::Auto,
    kernels: None,
    precision: Precision::Auto,
    decoder: None,
    threads: 1,
    gpu_memory: None,
};

/// One detector's devices, on a machine with the fake card and the real CPU.
struct Machine {
    counts: Arc<Counts>,
    card: Entry,
    devices: Arc<Devices>,
}

impl Machine {
    fn new() -> Self {
        let card = FakeCard::default();
        Self {
            counts: card.0.clone(),
            card: Entry {
                name: "fake",
                runtime: Some(Box::leak(Box::new(card))),
                device: RUNTIMES[0].device,
                kernels: tier_names(),
            },
            devices: Devices::new(REQUEST, TrialFile::default()),
        }
    }

    fn network(&self, layers: usize) -> Network {
        let graph = testing::network(&vec![(4, 3, 1, 1); layers], 0);
        let runtimes = [&self.card, RUNTIMES.last().unwrap()];
        Network::on_runtimes(&runtimes, graph, REQUEST, &self.devices).unwrap()
    }

    fn break_the_card(&self) {
        self.counts.is_broken.store(true, SeqCst);
    }
}

/// Runs a network, and tells which kernels it has ended up on.
fn kernels_after_a_run(network: &Network) -> Kernels {
    let cells = network.run(&[Case::new(9, 9, 0).job()], f32::NEG_INFINITY);
    assert!(!cells.unwrap()[0].is_empty());
    network.describe().kernels
}

#[test]
fn a_card_that_fails_is_freed_whole_and_opened_once_for_all_networks() {
    let machine = Machine::new();
    let detector = machine.network(1);
    let encoder = machine.network(2);
    assert_eq!(machine.counts.times_opened.load(SeqCst), 1);

    machine.break_the_card();
    assert_eq!(kernels_after_a_run(&detector), tier_names()[1]);
    // The encoder's kernels have done nothing wrong, so it keeps its tier.
    assert_eq!(kernels_after_a_run(&encoder), tier_names()[0]);
    assert_eq!(machine.counts.times_opened.load(SeqCst), 2);
}

#[test]
fn a_card_that_no_network_uses_any_more_is_closed() {
    let machine = Machine::new();
    let network = machine.network(1);
    for _ in tier_names() {
        machine.break_the_card();
        kernels_after_a_run(&network);
    }
    assert!(network.is_on_cpu());
    assert_eq!(network.describe().skipped.len(), tier_names().len());
    assert_eq!(machine.counts.open_now.load(SeqCst), 0);
}

#[test]
fn threads_that_meet_one_failure_give_up_one_tier() {
    let machine = Machine::new();
    let network = machine.network(1);
    machine.break_the_card();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(kernels_after_a_run(&network), tier_names()[1]));
        }
    });
}

#[test]
fn a_graph_that_the_card_does_not_support_runs_on_the_cpu_and_says_why() {
    let machine = Machine::new();
    let backend = machine.network(3).describe();
    assert_eq!(backend.device, Device::Cpu);
    assert_eq!(backend.skipped[0].reason, "has no kernel for layer 3");
    assert_eq!(machine.counts.times_opened.load(SeqCst), 0);
}

#[test]
fn a_card_that_has_won_its_trial_is_used_and_is_not_tried_again_for_that_network() {
    let cache = tempfile::tempdir().unwrap();
    let races_for = |layers: usize| {
        let machine = Machine {
            devices: Devices::new(REQUEST, TrialFile::in_cache(Some(cache.path().into()))),
            ..Machine::new()
        };
        machine.counts.is_on_trial.store(true, SeqCst);
        assert_eq!(
            kernels_after_a_run(&machine.network(layers)),
            tier_names()[0]
        );
        machine.counts.races.load(SeqCst)
    };
    // Those that start together wait for one trial.
    let races = std::thread::scope(|scope| {
        let starters = [(); 3].map(|()| scope.spawn(|| races_for(1)));
        starters.map(|starter| starter.join().unwrap())
    });
    assert_eq!(races.iter().filter(|&&count| count > 0).count(), 1);
    assert_eq!(races_for(1), 0);
    assert!(races_for(2) > 0);
}

#[test]
fn a_cancelled_run_is_no_failure_of_the_card() {
    let network = Machine::new().network(1);
    let token = CancelToken::new();
    token.cancel();
    let result = token.run(|| network.run(&[Case::new(9, 9, 0).job()], 0.0));
    assert!(matches!(result, Err(Error::Cancelled)));
    assert_eq!(kernels_after_a_run(&network), tier_names()[0]);
}

#[test]
fn only_the_list_names_a_maker() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/runtime");
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.ends_with("list.rs") || path.ends_with("tests.rs") {
            continue;
        }
        let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).to_lowercase();
        for name in ["cuda", "nvidia", "cudnn", "nvjpeg", "wgpu", "vulkan"] {
            assert!(!text.contains(name), "{} names {name}", path.display());
        }
    }
}
