//! The kernels in bf16 against the reference: with emulated instructions on any processor, and with
//! the real ones where it has those.

use faceloc_tensor::testing::{self, Case, FACE, score_maps};
use faceloc_tensor::{Graph, KernelChoice, Layout, Precision, Size, reference};
use rten_simd::isa::GenericIsa;

use crate::bf16::emulated::Emulated;
use crate::kernels::bf16::{with_dots, with_tiles};
use crate::schedule::pack_in_bf16;
use crate::simd::Simd;
use crate::{Cpu, CpuProgram, Isa};

/// How far a value may be from the reference, as a share of the largest. A weight or a pixel in the
/// wrong place is off by far more.
const SHARE: f32 = 2e-2;

fn emulated<S: Simd>(simd: S, isa: Isa, graph: &Graph, cpu: &Cpu) -> [(String, CpuProgram); 2] {
    let kernels = KernelChoice::Fastest;
    let dots = pack_in_bf16(simd, isa, graph, kernels, &|site| {
        with_dots(Emulated(simd), site)
    });
    let tiles = pack_in_bf16(simd, isa, graph, kernels, &|site| {
        with_tiles(Emulated(simd), site)
    });
    [
        (format!("emulated dots on {isa:?}"), cpu.program(dots)),
        (format!("emulated tiles on {isa:?}"), cpu.program(tiles)),
    ]
}

/// The emulation has AMX's own shape of tiles where vectors have 16 lanes.
fn all_programs(graph: &Graph, threads: usize) -> Vec<(String, CpuProgram)> {
    let cpu = Cpu::new(threads);
    let mut programs = Vec::from(emulated(GenericIsa::new(), Isa::Portable, graph, &cpu));
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = rten_simd::isa::Avx512Isa::new() {
        programs.extend(emulated(simd, Isa::Avx512, graph, &cpu));
    }
    let is_usable = |isa: &Isa| isa.precision() == Precision::Bf16 && isa.ask_the_system().is_ok();
    for isa in Isa::available().filter(is_usable) {
        let program = cpu.load_for(isa, graph, KernelChoice::Fastest).unwrap();
        programs.push((isa.name().into(), program));
    }
    programs
}

/// Returns the largest error of each program, as a share of the largest value.
fn check(graph: &Graph, cases: &[Case]) -> Vec<f32> {
    let expected: Vec<_> = cases
        .iter()
        .map(|case| reference::heads(graph, case.job()))
        .collect();
    let expected: Vec<f32> = expected.into_iter().flatten().flatten().collect();
    let largest = expected
        .iter()
        .fold(0.5f32, |most, value| most.max(value.abs()));
    let mut errors = Vec::new();
    for ((name, alone), (_, shared)) in all_programs(graph, 1).iter().zip(all_programs(graph, 5)) {
        let maps = score_maps(alone, graph, cases);
        assert!(
            score_maps(&shared, graph, cases) == maps,
            "{name}: threads change a bit\n{graph}"
        );
        let found: Vec<f32> = maps.into_iter().flatten().flatten().collect();
        assert_eq!(found.len(), expected.len());
        let mut worst = 0.0f32;
        for (got, want) in found.iter().zip(&expected) {
            let error = (got - want).abs() / largest;
            assert!(error <= SHARE, "{name}: {got}, not {want}\n{graph}");
            worst = worst.max(error);
        }
        errors.push(worst);
    }
    errors
}

/// Also checks that each program has really rounded to bf16.
fn check_in_bf16(graph: &Graph, cases: &[Case]) {
    let errors = check(graph, cases);
    assert!(
        errors.iter().all(|&error| error > 5e-5),
        "{errors:?}\n{graph}"
    );
}

fn chips(side: usize, count: u64) -> Vec<Case> {
    (0..count)
        .map(|seed| Case::chip(Size::new(side, side), seed))
        .collect()
}

#[test]
fn the_published_detectors_agree() {
    check(
        &testing::network(&FACE, 1),
        &[Case::new(270, 30, 0), Case::new(3, 3, 0)],
    );
    check_in_bf16(
        &testing::separable_graph(64, 1),
        &[Case::quartered(290, 40, 0)],
    );
    check_in_bf16(
        &testing::scrfd_graph(1),
        &[Case::one_level(Size::new(150, 50))],
    );
}

#[test]
fn blank_canvas_is_filled_with_words_between_two_layers_in_bf16() {
    let network = testing::network(
        &[(16, 5, 2, 0), (18, 3, 2, 0), (20, 2, 2, 0), (1, 1, 1, 0)],
        5,
    );
    check_in_bf16(&network, &[Case::new(330, 130, 0)]);
}

#[test]
fn the_blocks_of_encoders_agree_around_the_edges_of_tiles() {
    for (seed, (side, channels)) in (0..).zip([(14, 40), (17, 34), (33, 18), (7, 130), (1, 70)]) {
        let size = Size::new(side, side);
        let graph = testing::blocks_graph(Layout::Chip { size }, channels, seed);
        for count in [1, 3] {
            check_in_bf16(&graph, &chips(side, count));
        }
    }
    let residual = testing::residual_graph(45, &[(21, 1), (50, 2)], 0);
    check_in_bf16(&residual, &chips(45, 18));
}

#[test]
fn any_op_agrees_on_any_layout() {
    for layout in testing::LAYOUTS {
        for seed in 0..40 {
            check(
                &testing::mixed_graph(layout, seed),
                &[Case::for_layout(layout, seed)],
            );
        }
    }
}
