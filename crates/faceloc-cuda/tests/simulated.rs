//! The host code and the kernels' sources on the simulated driver. `hardware.rs` is what tests a GPU.
#![cfg(target_os = "linux")]

mod checks;
#[path = "simulated/queue.rs"]
mod queue;
#[path = "simulated/simulator.rs"]
mod simulator;

use checks::Subject;
use faceloc_cuda::{Precision, Tier};
use faceloc_tensor::testing::{self, Case};
use faceloc_tensor::{Chain, Program, RunOptions, Size};

fn simulated(tier: Tier) -> Subject {
    simulator::load();
    Subject(
        tier,
        if tier == Tier::Sm30 {
            Precision::F32
        } else {
            Precision::F16
        },
    )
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
fn simulated_tensor_tiers_name_the_layer_that_they_cannot_run() {
    let network = testing::network(
        &[(16, 5, 2, 0), (32, 5, 2, 0), (32, 7, 1, 3), (1, 9, 1, 4)],
        1,
    );
    let error = simulated(Tier::Sm80).open(&network, None).err().unwrap();
    assert!(error.reason.contains("layer 3"), "{error}");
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
        Case::quartered(60, 1300, 0),
        Case::quartered(30, 20, 1),
        Case::quartered(64, 90, 0),
    ];
    simulated(Tier::Sm30).gives_the_same_bits_in_bands_and_batches(
        &testing::separable_graph(8, 3),
        &cases,
        15,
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
}

#[test]
fn simulated_f16_kernels_run_graphs_over_chips() {
    simulated(Tier::Sm80).runs_residual_graphs([38].into_iter());
}

#[test]
fn simulated_tiers_name_what_they_lack_for_a_graph() {
    let odd_chips = testing::residual_graph(61, &[(8, 1)], 0);
    for (tier, graph, words) in [
        (
            Tier::Cudnn,
            testing::separable_graph(64, 0),
            "no kernels for this kind of model",
        ),
        (Tier::Sm90, testing::separable_graph(40, 0), "layer 9"),
        (Tier::Sm80, testing::separable_graph(8, 0), "head 1"),
        (Tier::Sm75, odd_chips, "first layer"),
    ] {
        let error = faceloc_cuda::check(&simulated(tier).choice(&checks::first_card()), &graph)
            .unwrap_err();
        assert!(
            error.reason.contains(words) && !error.is_out_of_memory(),
            "{error}"
        );
    }
}

#[test]
fn simulated_graphs_read_pinned_images() {
    simulated(Tier::Sm30).reads_pinned_images_in_each_orientation();
}

#[test]
fn simulated_graphs_read_what_nvjpeg_decoded() {
    let subject = simulated(Tier::Sm30);
    let gpu = checks::gpu(None);
    let case = Case::quartered(40, 18, 1);
    let program = subject.load(&gpu, &testing::separable_graph(8, 0)).unwrap();
    let job = case.job();
    let mut file = b"P6 40 18 255\n".to_vec();
    (0..18).for_each(|y| file.extend(job.pixels.rgb_row(y, &mut Vec::new())));
    let decoder = gpu.jpeg_decoder().unwrap();
    let image = decoder.decode(&file, Size::new(40, 18)).unwrap();
    let cells = program
        .run_decoded(image.decoded(1), job.plan, f32::MIN)
        .unwrap();
    assert!(!cells.is_empty());
    assert_eq!(
        checks::listed(&cells),
        checks::listed(&program.run(&[job], RunOptions::above(f32::MIN)).unwrap()[0])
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
