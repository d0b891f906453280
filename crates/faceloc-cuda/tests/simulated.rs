//! Runs the host code and the kernels' sources on the simulated driver. `hardware.rs` tests a GPU.
#![cfg(target_os = "linux")]

mod checks;
#[path = "simulated/queue.rs"]
mod queue;
#[path = "simulated/simulator.rs"]
mod simulator;

use checks::subject::Subject;
use faceloc_cuda::{CudaRuntime, Tier};
use faceloc_tensor::testing::{self, Case};
use faceloc_tensor::{Chain, Program, RunOptions, Runtime, Size, TierRequest, Treatment};
use simulator::simulated;

/// One tier in each precision. The other tiers in f16 differ only in their strip kernels.
fn in_both_precisions() -> [Subject; 2] {
    [Tier::Sm30, Tier::Sm80].map(simulated)
}

#[test]
fn simulated_tiers_run_the_published_networks() {
    for tier in [Tier::Sm30, Tier::Sm80, Tier::Sm90] {
        simulated(tier).runs_the_published_networks(&[
            Case::new(1, 1, 0),
            Case::new(20, 3, 1),
            Case::new(285, 8, 0),
        ]);
    }
}

#[test]
fn simulated_f32_kernels_run_any_network() {
    simulated(Tier::Sm30).draws_the_canvas();
    simulated(Tier::Sm30).runs_any_network(30);
}

#[test]
fn simulated_bands_and_batches_change_nothing() {
    let network = testing::network(&[(4, 5, 2, 0), (5, 5, 2, 0), (6, 5, 1, 2), (2, 3, 1, 1)], 5);
    let cases = [
        Case::new(200, 150, 1),
        Case::new(30, 20, 0),
        Case::new(64, 90, 0),
    ];
    simulated(Tier::Sm30).gives_the_same_bits_in_bands_and_batches(&network, &cases, 12);
}

#[test]
fn simulated_cascades_draw_the_bits_that_bands_do() {
    let cases = [
        Case::new(171, 330, 0),
        Case::new(30, 20, 0),
        Case::new(3, 9, 0),
    ];
    simulated(Tier::Sm80).gives_the_same_bits_in_bands_and_batches(
        &testing::network(&testing::FACE, 5),
        &cases,
        11,
    );
}

#[test]
fn simulated_memory_that_is_too_small_is_an_error() {
    simulated(Tier::Sm30).refuses_what_cannot_fit_and_goes_on();
}

#[test]
fn simulated_tiers_run_the_published_shapes_without_fused_kernels() {
    for subject in in_both_precisions().map(Subject::without_fused_kernels) {
        subject.agrees(
            &testing::network(&testing::FACE, 1),
            &[Case::new(1, 1, 0), Case::new(20, 3, 1)],
        );
        subject.runs_separable_graphs(
            &[50],
            &[Case::quartered(1, 1, 0), Case::quartered(40, 17, 0)],
        );
        subject.runs_residual_graphs([38].into_iter());
    }
}

#[test]
fn simulated_tiers_run_every_op_on_every_layout() {
    for subject in in_both_precisions() {
        subject.runs_mixed_graphs(0..36);
    }
}

#[test]
fn simulated_fused_kernels_run_wherever_their_layers_are() {
    for subject in in_both_precisions() {
        subject.runs_fused_layers_in_other_graphs(1);
    }
}

#[test]
fn simulated_tiers_run_the_blocks_of_newer_networks() {
    for tier in [Tier::Sm30, Tier::Sm80, Tier::Sm90] {
        simulated(tier).runs_blocks_on_chips(&[(33, 64), (9, 6)], 1);
    }
    simulated(Tier::Sm80).runs_blocks_on_images(&[10]);
}

#[test]
fn simulated_mixed_graphs_give_the_same_bits_in_bands() {
    simulated(Tier::Sm30).cuts_mixed_graphs_into_bands(0..2);
}

#[test]
fn simulated_tensor_tiers_run_layers_that_have_no_strip_kernel() {
    let shapes = [(16, 5, 2, 0), (32, 5, 2, 0), (32, 7, 1, 3), (1, 9, 1, 4)];
    simulated(Tier::Sm80).agrees(&testing::network(&shapes, 1), &[Case::new(9, 5, 0)]);
}

#[test]
fn simulated_tiers_name_the_layer_that_they_cannot_run() {
    let network = testing::network(&[(16, 5, 2, 0), (32, 5, 2, 0), (32, 1, 5000, 0)], 1);
    for subject in in_both_precisions() {
        let error = subject.supports(&network).unwrap_err();
        assert!(
            error.reason.contains("layer 3: 32 -> 32 channels") && !error.is_out_of_memory(),
            "{error}"
        );
        assert_eq!(subject.open(&network, None).err(), Some(error));
    }
}

#[test]
fn simulated_cudnn_is_left_out_for_yunet_unless_it_is_named() {
    simulated(Tier::Cudnn);
    let device = CudaRuntime.devices().unwrap().remove(0);
    let is_left_out = |name: Option<&str>| {
        let tiers = device.tiers(TierRequest {
            name,
            ..TierRequest::default()
        });
        let cudnn = tiers.iter().find(|tier| tier.name == "cudnn").unwrap();
        // This machine may have no cuDNN, which is another reason.
        let verdict = device.supports(cudnn, &testing::separable_graph(8, 0));
        verdict.is_err_and(|error| error.reason.contains("slow for this kind of model"))
    };
    assert!(is_left_out(None));
    assert!(!is_left_out(Some("cudnn")));
}

#[test]
fn simulated_pyramids_take_the_inputs_scale() {
    let chain = Chain::of(&testing::network(&[(3, 1, 1, 0)], 1)).unwrap();
    simulated(Tier::Sm30).agrees(
        &Chain {
            scale: 0.01,
            ..chain
        }
        .to_graph()
        .unwrap(),
        &[Case::new(20, 9, 0)],
    );
}

#[test]
fn simulated_f32_kernels_run_separable_graphs() {
    let cases = [
        Case::quartered(1, 1, 0),
        Case::quartered(130, 17, 1),
        Case::quartered(30, 70, 0),
    ];
    simulated(Tier::Sm30).runs_separable_graphs(&[19], &cases);
}

#[test]
fn simulated_f32_kernels_run_any_graph() {
    simulated(Tier::Sm30).runs_any_graph(20);
}

#[test]
fn simulated_graphs_give_the_same_bits_in_bands_and_batches() {
    let cases = [
        Case::quartered(60, 3600, 0),
        Case::quartered(30, 20, 1),
        Case::quartered(64, 90, 0),
    ];
    simulated(Tier::Sm30).gives_the_same_bits_in_bands_and_batches(
        &testing::separable_graph(8, 3),
        &cases,
        11,
    );
    simulated(Tier::Sm30).cuts_any_graph_into_bands(3);
}

#[test]
fn simulated_memory_that_is_too_small_for_a_graph_is_an_error() {
    simulated(Tier::Sm30).refuses_a_graph_that_cannot_fit_and_goes_on();
}

#[test]
fn simulated_f32_kernels_run_graphs_over_chips() {
    simulated(Tier::Sm30).runs_residual_graphs([37, 54].into_iter());
    let graph = testing::residual_graph(61, &[(8, 1), (12, 1)], 0);
    simulated(Tier::Sm30).gives_each_chip_the_same_bits_in_any_group(&graph, 61, 24, 10);
}

#[test]
fn simulated_f16_kernels_run_separable_graphs() {
    let cases = [
        Case::quartered(1, 1, 0),
        Case::quartered(130, 17, 1),
        Case::quartered(30, 70, 0),
    ];
    simulated(Tier::Sm80).runs_separable_graphs(&[50], &cases);
    // Turing brings the rows of a chain of units into shared memory in its own way.
    simulated(Tier::Sm75).runs_separable_graphs(&[64], &cases[1..]);
}

#[test]
fn simulated_f16_kernels_run_graphs_over_chips() {
    simulated(Tier::Sm80).runs_residual_graphs([38].into_iter());
}

#[test]
fn simulated_f16_kernels_run_graphs_that_their_fused_kernels_only_partly_fit() {
    // No unit takes 40 inputs, no head 8, and a chip of an odd width is not read in pairs.
    let subject = simulated(Tier::Sm80);
    for width in [40, 8] {
        subject.agrees_closely(
            &testing::separable_graph(width, 0),
            &[Case::quartered(40, 17, 0)],
        );
    }
    let odd_chips = testing::residual_graph(61, &[(8, 1)], 0);
    subject.agrees(&odd_chips, &[Case::chip(Size::new(61, 61), 0)]);
}

#[test]
fn simulated_graphs_read_pinned_images() {
    simulated(Tier::Sm30).reads_pinned_images_in_each_orientation();
}

#[test]
fn simulated_graphs_read_what_nvjpeg_decoded() {
    let subject = simulated(Tier::Sm30);
    let gpu = checks::subject::gpu(None);
    let case = Case::quartered(40, 18, 1);
    let program = subject.load(&gpu, &testing::separable_graph(8, 0)).unwrap();
    let job = case.job();
    let mut file = b"P6 40 18 255\n".to_vec();
    for y in 0..18 {
        file.extend(job.pixels.rgb_row(y, &mut Vec::new()));
    }
    let decoder = gpu.jpeg_decoder().unwrap();
    let image = decoder.decode(&file, Size::new(40, 18)).unwrap();
    let cells = program
        .run_decoded(image.decoded(1), Treatment::plain(job.plan), f32::MIN)
        .unwrap()
        .cells;
    assert!(!cells.is_empty());
    assert_eq!(
        checks::subject::listed(&cells),
        checks::subject::listed(&program.run(&[job], RunOptions::above(f32::MIN)).unwrap()[0])
    );
}

#[test]
fn simulated_jpegs_have_the_cpus_pixels() {
    simulated(Tier::Sm30).decodes_each_kind_of_jpeg(&[(5, 1), (17, 33), (48, 16), (94, 59)]);
}

#[test]
fn simulated_jpegs_go_together_turned_and_in_bands() {
    simulated(Tier::Sm30).decodes_jpegs_together(Size::new(100, 330), 13);
}

#[test]
fn simulated_jpegs_that_are_unusual_or_damaged_are_left_to_the_cpu() {
    simulated(Tier::Sm30).refuses_unusual_jpegs();
    simulated(Tier::Sm30).refuses_what_the_cpu_finds_damaged(600);
}

#[test]
fn simulated_frames_of_any_format_have_the_hosts_pixels() {
    simulated(Tier::Sm30).reads_frames_of_each_format(&[(1, 1), (2, 7), (37, 11)]);
}

#[test]
fn simulated_images_are_kept_within_the_budget() {
    simulated(Tier::Sm30).keeps_images_while_there_is_room();
}

#[test]
fn simulated_replays_give_the_bits_of_a_first_run() {
    for subject in in_both_precisions() {
        subject.replays_searches(Size::new(40, 17));
    }
}

#[test]
fn simulated_frames_give_the_same_bits_in_phases() {
    let mmod = testing::network(&testing::FACE, 2);
    let yunet = testing::separable_graph(64, 2);
    for subject in in_both_precisions() {
        subject.runs_frames_in_phases(&mmod, &Case::new(41, 187, 0), 4, 1);
        subject.runs_frames_in_phases(&yunet, &Case::quartered(13, 101, 1), 5, 1);
    }
}
