//! The kernels that a test runs on, and what all the tests share.

use std::sync::Arc;

use faceloc_tensor::testing::{self, Case};
use faceloc_tensor::{
    Cells, DeviceOptions, Graph, Job, KernelChoice, Program, RunOptions, Stage, reference,
};

use crate::Result;
use crate::driver::{Adapter, Connection, adapters};
use crate::program::Target;
use crate::queue::{Card, GpuProgram};
use crate::shaders::Element;

pub const IN_F32: Target = Target {
    element: Element::F32,
    kernels: KernelChoice::Fastest,
};

pub const IN_F16: Target = Target {
    element: Element::F16,
    ..IN_F32
};

pub const UNFUSED: Target = Target {
    kernels: KernelChoice::General,
    ..IN_F32
};

/// A program that launches the variants for large launches, whatever their size.
pub struct WithWideTiles<'a>(pub &'a GpuProgram);

impl Program for WithWideTiles<'_> {
    fn run(&self, jobs: &[Job<'_>], options: RunOptions<'_>) -> Result<Vec<Cells>> {
        self.0.run_with_wide_tiles(jobs, options)
    }

    fn profile(&self, jobs: &[Job<'_>], options: RunOptions<'_>) -> Result<Vec<Stage>> {
        self.0.profile(jobs, options)
    }
}

pub fn adapter() -> &'static Adapter {
    let usable = adapters()
        .unwrap()
        .iter()
        .find(|adapter| adapter.refusal.is_none());
    usable.expect("these tests need a GPU, or lavapipe from mesa-vulkan-drivers")
}

pub fn card_on(connection: &'static Connection, memory: Option<usize>) -> Arc<Card> {
    let options = DeviceOptions {
        threads: 2,
        memory,
        jpeg_library: None,
    };
    Card::open(connection, &options).unwrap()
}

pub fn card(memory: Option<usize>) -> Arc<Card> {
    card_on(adapter().connect().unwrap(), memory)
}

pub fn load(graph: &Graph, target: Target) -> GpuProgram {
    GpuProgram::load(&card(None), graph, target).unwrap_or_else(|error| panic!("{error}\n{graph}"))
}

/// Compares a graph with the reference, with a bound in proportion to its largest value. Both of
/// each kernel's variants have to give the same bits.
pub fn agrees(graph: &Graph, target: Target, cases: &[Case]) {
    let maps = cases
        .iter()
        .flat_map(|case| reference::heads(graph, case.job()));
    let largest = maps.flatten().map(f32::abs).fold(0.5, f32::max);
    let share = match target.element {
        Element::F32 => 2e-5,
        Element::F16 => 4e-3,
    };
    let program = load(graph, target);
    testing::assert_agree(
        &[(target.element.name(), &program, share * largest)],
        graph,
        cases,
    );
    let with_wide_tiles = testing::score_maps(&WithWideTiles(&program), graph, cases);
    assert!(
        with_wide_tiles == testing::score_maps(&program, graph, cases),
        "{graph}"
    );
}
