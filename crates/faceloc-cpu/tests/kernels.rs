//! Every kernel that this processor runs, against the reference, element by element.

use std::sync::atomic::AtomicBool;

use faceloc_cpu::{Cpu, CpuProgram, Isa};
use faceloc_tensor::testing::{self, Case, FACE, VEHICLE, score_maps};
use faceloc_tensor::{ErrorKind, Graph, KernelChoice, Layout, Program, RunOptions, Size};

/// The bound that scores keep to dlib's.
const TOLERANCE: f32 = 1e-4;

fn load(isa: Isa, graph: &Graph, threads: usize) -> CpuProgram {
    Cpu::new(threads)
        .load_for(isa, graph, KernelChoice::Fastest)
        .unwrap()
}

/// Checks each instruction set with its fastest kernels, and again with only its general ones.
fn check(network: &Graph, cases: &[Case], tolerance: f32) {
    let mut programs = Vec::new();
    for isa in Isa::available_in_f32() {
        for kernels in [KernelChoice::Fastest, KernelChoice::General] {
            let program = Cpu::new(2).load_for(isa, network, kernels).unwrap();
            programs.push((format!("{isa:?}, {kernels:?}"), program));
        }
    }
    let programs: Vec<_> = programs
        .iter()
        .map(|(name, program)| (&**name, program as &dyn Program, tolerance))
        .collect();
    testing::assert_agree(&programs, network, cases);
}

#[test]
fn the_canvas_is_the_references() {
    // One level of an 8-bit value is 4e-3 on the canvas, so this also shows that upsampling is
    // exact.
    let network = testing::network(&[(3, 1, 1, 0)], 1);
    let sizes = [
        (1, 1, 0),
        (1, 40, 1),
        (40, 1, 2),
        (7, 9, 0),
        (97, 61, 1),
        (333, 200, 0),
        (4400, 12, 0),
        (20, 300, 0),
    ];
    check(
        &network,
        &sizes.map(|(width, height, upsample)| Case::new(width, height, upsample)),
        2e-6,
    );
}

#[test]
fn a_row_so_wide_that_dlibs_positions_jump_is_the_references() {
    check(
        &testing::network(&[(1, 1, 1, 0)], 1),
        &[Case::new(200_003, 6, 0)],
        2e-6,
    );
}

#[test]
fn levels_too_large_to_store_are_the_references() {
    check(
        &testing::network(&[(1, 1, 3, 0)], 2),
        &[Case::new(4300, 900, 0)],
        2e-6,
    );
}

#[test]
fn each_kernel_agrees_around_its_tile_edges() {
    let shapes = [
        (16, 5, 2, 0),
        (45, 5, 1, 2),
        (32, 5, 2, 2),
        (20, 3, 1, 1),
        (1, 9, 1, 4),
        (3, 4, 1, 1),
        (33, 2, 3, 1),
    ];
    for (seed, shape) in (0..).zip(shapes) {
        let cases: Vec<Case> = (0..13)
            .map(|step| Case::new(1 + 11 * step, 1 + step % 5 * 2, 0))
            .collect();
        check(&testing::network(&[shape], seed), &cases, TOLERANCE);
        check(
            &testing::network(&[(19, 1, 1, 0), shape], seed),
            &cases,
            TOLERANCE,
        );
    }
}

#[test]
fn the_published_networks_agree() {
    let cases = [
        Case::new(1, 1, 0),
        Case::new(7, 9, 0),
        Case::new(30, 20, 1),
        Case::new(170, 40, 0),
    ];
    check(&testing::network(&FACE, 3), &cases, TOLERANCE);
    check(&testing::network(&VEHICLE, 4), &cases[..3], TOLERANCE);
}

#[test]
fn blank_canvas_is_filled_with_what_would_be_computed() {
    let network = testing::network(&[(4, 5, 2, 0), (5, 5, 2, 0), (6, 5, 1, 2), (1, 3, 1, 1)], 5);
    check(&network, &[Case::new(700, 260, 0)], TOLERANCE);
}

#[test]
fn random_networks_agree_on_random_images() {
    for seed in 0..40 {
        check(
            &testing::any_network(seed),
            &[Case::any(seed), Case::any(seed + 1000)],
            TOLERANCE,
        );
    }
}

#[test]
fn the_published_separable_graph_agrees() {
    let cases = [
        Case::quartered(1, 1, 0),
        Case::quartered(70, 33, 0),
        Case::quartered(40, 9, 1),
    ];
    check(&testing::separable_graph(64, 1), &cases, TOLERANCE);
}

#[test]
fn separable_graphs_agree_around_tile_edges() {
    for (seed, width) in (0..).zip([16, 32, 20]) {
        let cases: Vec<Case> = (0..5)
            .map(|step| Case::quartered(29 + 32 * step + 160 * (step / 4), 9, 0))
            .collect();
        check(&testing::separable_graph(width, seed), &cases, TOLERANCE);
    }
}

#[test]
fn random_graphs_agree_on_random_images() {
    for seed in 0..60 {
        let side = |step: usize| 1 + seed * step % 70;
        check(
            &testing::any_graph(seed as u64),
            &[Case::quartered(side(13), side(5) / 2 + 1, seed % 3 / 2)],
            TOLERANCE,
        );
    }
}

#[test]
fn details_are_the_same_at_few_cells_as_at_all() {
    let graphs = (0..12)
        .map(testing::any_graph)
        .chain([testing::separable_graph(64, 2)]);
    for (graph, one_in) in graphs.zip([3, 40, 11].into_iter().cycle()) {
        for isa in Isa::available_in_f32() {
            let case = Case::quartered(330, 130, 0);
            testing::assert_thresholds(&load(isa, &graph, 3), &case, one_in);
        }
    }
}

fn chips(side: usize, count: u64) -> Vec<Case> {
    (0..count)
        .map(|seed| Case::chip(Size::new(side, side), seed))
        .collect()
}

#[test]
fn the_published_encoder_agrees() {
    check(
        &testing::residual_graph(150, &testing::ENCODER, 1),
        &chips(150, 1),
        TOLERANCE,
    );
}

#[test]
fn the_blocks_of_newer_networks_agree_on_chips_and_on_images() {
    for (seed, (side, channels)) in (0..).zip([(9, 6), (14, 40), (29, 18), (7, 130), (13, 190)]) {
        let size = Size::new(side, side);
        let graph = testing::blocks_graph(Layout::Chip { size }, channels, seed);
        // One chip has all threads for each layer, and several chips have a thread each.
        for count in [1, 3] {
            check(&graph, &chips(side, count), TOLERANCE);
        }
        let layout = Layout::Padded { multiple: 8 };
        let graph = testing::blocks_graph(layout, channels.min(24), seed);
        check(&graph, &[Case::for_layout(layout, seed)], TOLERANCE);
    }
}

#[test]
fn scrfds_shape_agrees() {
    check(
        &testing::scrfd_graph(1),
        &[Case::one_level(Size::new(90, 50))],
        TOLERANCE,
    );
}

#[test]
fn threads_that_share_a_layer_change_no_bit() {
    let graphs = [
        testing::sface_graph(1),
        testing::mobilefacenet_graph(1),
        testing::iresnet_graph([1, 1, 2, 2], 1),
    ];
    let cases = chips(112, 2);
    for graph in &graphs {
        let run =
            |threads, cases| score_maps(&load(Isa::fastest_in_f32(), graph, threads), graph, cases);
        let alone = run(1, &cases);
        assert!(run(5, &cases) == alone && run(3, &cases[1..]) == alone[1..]);
    }
}

#[test]
fn the_large_first_maps_of_a_chip_are_streamed_to_the_same_result() {
    for graph in [testing::sface_graph(2), testing::mobilefacenet_graph(2)] {
        let program = load(Isa::fastest_in_f32(), &graph, 3);
        testing::assert_agree(&[("streamed", &program, TOLERANCE)], &graph, &chips(112, 1));
    }
}

#[test]
fn passes_that_are_cut_in_two_for_many_threads_change_no_bit() {
    let searches = [
        (testing::network(&FACE, 2), Case::new(500, 300, 0)),
        (
            testing::separable_graph(64, 4),
            Case::quartered(900, 500, 0),
        ),
        (
            testing::scrfd_graph(2),
            Case::one_level(Size::new(640, 480)),
        ),
    ];
    for (graph, case) in searches {
        let cases = [case];
        let run = |threads| {
            score_maps(
                &load(Isa::fastest_in_f32(), &graph, threads),
                &graph,
                &cases,
            )
        };
        assert!(run(32) == run(1));
    }
}

#[test]
fn residual_graphs_agree_around_tile_edges() {
    for (seed, side) in (0..).zip((37..80).step_by(5)) {
        let stages = [(5 + side % 30, 1), (side, 2), (70 + side, 1 + side % 2)];
        check(
            &testing::residual_graph(side, &stages, seed),
            &chips(side, 3),
            TOLERANCE,
        );
    }
}

fn assert_same_bits_on_any_threads(graph: &Graph, cases: &[Case]) {
    for isa in Isa::available_in_f32() {
        let whole = score_maps(&load(isa, graph, 1), graph, cases);
        for threads in [2, 7] {
            let program = load(isa, graph, threads);
            assert!(
                score_maps(&program, graph, cases) == whole,
                "{isa:?}: a batch on {threads} threads"
            );
            for (case, whole) in cases.chunks(1).zip(whole.chunks(1)) {
                assert!(
                    score_maps(&program, graph, case) == whole,
                    "{isa:?}: one image on {threads} threads"
                );
            }
        }
    }
}

#[test]
fn threads_and_batches_do_not_change_a_bit() {
    let cases = [
        Case::new(420, 150, 0),
        Case::new(3, 3, 0),
        Case::new(60, 90, 1),
    ];
    for network in [
        testing::network(&FACE, 6),
        testing::any_network(7),
        testing::any_network(8),
    ] {
        assert_same_bits_on_any_threads(&network, &cases);
    }
    let cases = [
        Case::quartered(1300, 420, 0),
        Case::quartered(3, 3, 0),
        Case::quartered(60, 290, 1),
    ];
    assert_same_bits_on_any_threads(&testing::separable_graph(64, 3), &cases);
    assert_same_bits_on_any_threads(
        &testing::residual_graph(61, &[(16, 1), (40, 2), (130, 2)], 4),
        &chips(61, 35),
    );
    for seed in 0..6 {
        assert_same_bits_on_any_threads(&testing::any_graph(seed), &[Case::quartered(260, 150, 0)]);
    }
}

#[test]
fn an_instruction_set_that_the_processor_lacks_is_refused() {
    let foreign = if cfg!(target_arch = "aarch64") {
        Isa::Avx2
    } else {
        Isa::Neon
    };
    let error = Cpu::new(1)
        .load_for(foreign, &testing::network(&FACE, 9), KernelChoice::Fastest)
        .err()
        .unwrap();
    assert!(error.to_string().contains(foreign.name()));
}

#[test]
fn any_op_agrees_on_any_layout() {
    for layout in testing::LAYOUTS {
        for seed in 0..80 {
            let graph = testing::mixed_graph(layout, seed);
            let cases = [seed, seed + 1000].map(|seed| Case::for_layout(layout, seed));
            check(&graph, &cases, TOLERANCE);
            if seed < 15 {
                assert_same_bits_on_any_threads(&graph, &cases);
            }
        }
    }
}

#[test]
fn both_schedules_stop_when_they_are_cancelled() {
    let encoder = testing::residual_graph(40, &[(8, 1)], 0);
    let detector = testing::network(&FACE, 0);
    for (graph, case) in [
        (encoder, chips(40, 1).remove(0)),
        (detector, Case::new(90, 90, 0)),
    ] {
        let program = load(Isa::fastest_in_f32(), &graph, 2);
        let options = RunOptions {
            threshold: 0.0,
            cancel: Some(&AtomicBool::new(true)),
        };
        let error = program.run(&[case.job()], options).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Cancelled);
        assert!(program.run(&[case.job()], RunOptions::ALL_CELLS).is_ok());
    }
}
