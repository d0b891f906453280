//! Compares every tier on a real card with the reference, element by element. All tests pass only
//! with compute capability 9.0 and cuDNN 9. Name a tier to run only its tests.

mod checks;

use checks::subject::Subject;

use faceloc_cuda::Tier::{Cudnn, Sm30, Sm75, Sm80, Sm90};
use faceloc_tensor::testing::{self, Case, FACE};
use faceloc_tensor::{Layout, Size};

fn published(subject: Subject) {
    let sizes = [
        (1, 1, 0),
        (50, 30, 1),
        (7, 9, 0),
        (285, 70, 0),
        (131, 117, 0),
        (600, 9, 0),
    ];
    subject.runs_the_published_networks(
        &sizes.map(|(width, height, upsample)| Case::new(width, height, upsample)),
    );
}

/// cuDNN pads these images to one size, and takes them together.
fn stacked(subject: Subject) {
    published(subject);
    let cases: Vec<Case> = (0..11)
        .map(|step| Case::new(96 - step, 50 - step / 4, 0))
        .collect();
    subject.agrees(&testing::network(&FACE, 4), &cases);
}

fn own_kernels(subject: Subject) {
    published(subject);
    let cases = [
        Case::new(1000, 700, 1),
        Case::new(1920, 1080, 0),
        Case::new(31, 500, 0),
        Case::new(640, 480, 0),
    ];
    subject.gives_the_same_bits_in_bands_and_batches(&testing::network(&FACE, 3), &cases, 64);
    subject.refuses_what_cannot_fit_and_goes_on();
}

fn long_batch(subject: Subject) {
    let cases: Vec<Case> = (0..90)
        .map(|step| Case::new(2000 - 7 * step, 700 + 5 * step, 0))
        .collect();
    subject.gives_the_same_bits_in_bands_and_batches(&testing::network(&FACE, 3), &cases, 48);
}

fn separable(subject: Subject, widths: &[usize]) {
    let sizes = [
        (1, 1, 0),
        (50, 30, 1),
        (285, 70, 0),
        (131, 217, 0),
        (600, 9, 0),
        (33, 20, 2),
    ];
    let cases = sizes.map(|(width, height, upsample)| Case::quartered(width, height, upsample));
    subject.runs_separable_graphs(widths, &cases);
}

fn graph_in_bands(subject: Subject, megabytes: usize) {
    let sizes = [
        (1000, 1500, 1),
        (1920, 1080, 0),
        (31, 500, 0),
        (640, 480, 0),
    ];
    let cases = sizes.map(|(width, height, upsample)| Case::quartered(width, height, upsample));
    subject.gives_the_same_bits_in_bands_and_batches(
        &testing::separable_graph(64, 3),
        &cases,
        megabytes,
    );
}

fn twelve_megapixels() {
    let graph = testing::separable_graph(64, 4);
    let cases = [Case::quartered(4000, 3000, 0)];
    let scores = |megabytes| {
        testing::score_maps(
            &Subject::of(Sm30).open(&graph, megabytes).unwrap(),
            &graph,
            &cases,
        )
    };
    assert!(scores(Some(512)) == scores(None));
}

fn encoder(subject: Subject) {
    let graph = testing::residual_graph(150, &testing::ENCODER, 1);
    subject.gives_each_chip_the_same_bits_in_any_group(&graph, 150, 600, 64);
}

fn graphs_in_f16(subject: Subject) {
    separable(subject, &[64, 50]);
    graph_in_bands(subject, 70);
}

fn chips_in_f16(subject: Subject) {
    subject.runs_residual_graphs((38..80).step_by(6));
    encoder(subject);
}

fn without_fused_kernels(subject: Subject) {
    let subject = subject.without_fused_kernels();
    published(subject);
    separable(subject, &[64]);
    let chips = [0, 1, 2].map(|seed| Case::chip(Size::new(150, 150), seed));
    subject.agrees(&testing::residual_graph(150, &testing::ENCODER, 1), &chips);
}

fn any_graph(subject: Subject) {
    subject.runs_mixed_graphs(0..150);
    subject.runs_fused_layers_in_other_graphs(4);
    subject.cuts_mixed_graphs_into_bands(0..20);
}

fn blocks(subject: Subject) {
    subject.runs_blocks_on_chips(
        &[(9, 6), (43, 56), (60, 64), (21, 128), (20, 100), (9, 250)],
        3,
    );
    subject.runs_blocks_on_images(&[16, 50, 64]);
}

/// Few chips and many chips get tiles of different widths.
fn blocks_in_any_group(subject: Subject) {
    blocks(subject);
    let size = Size::new(26, 26);
    let graph = testing::blocks_graph(Layout::Chip { size }, 128, 0);
    subject.gives_each_chip_the_same_bits_in_any_group(&graph, 26, 3000, 64);
}

fn jpegs(subject: Subject) {
    // The published network has no cells in the smallest.
    let sizes = [(5, 1), (17, 33), (48, 16), (94, 59), (333, 250)];
    subject.decodes_each_kind_of_jpeg(if subject.tier == Sm30 {
        &sizes
    } else {
        &sizes[1..]
    });
    let (large, megabytes) = if subject.tier == Sm30 {
        (Size::new(100, 330), 13)
    } else {
        (Size::new(1500, 2000), 80)
    };
    subject.decodes_jpegs_together(large, megabytes);
    subject.refuses_unusual_jpegs();
    subject.refuses_what_the_cpu_finds_damaged(1000);
}

fn frames(subject: Subject) {
    subject.reads_frames_of_each_format(&[(37, 11), (50, 64), (1283, 517)]);
    subject.replays_searches(Size::new(1280, 720));
    let mmod = testing::network(&testing::FACE, 2);
    let yunet = testing::separable_graph(64, 2);
    for (width, height, upsample) in [(1279, 721, 0), (333, 450, 1)] {
        subject.runs_frames_in_phases(&mmod, &Case::new(width, height, upsample), 4, 4);
        let case = Case::quartered(width, height, upsample);
        subject.runs_frames_in_phases(&yunet, &case, 4, 4);
    }
}

macro_rules! on_a_gpu {
    ($($name:ident: $check:expr;)*) => {$(
        #[test]
        #[ignore = "needs an NVIDIA GPU"]
        fn $name() {
            $check
        }
    )*};
}

on_a_gpu! {
    sm30_runs_the_published_networks: own_kernels(Subject::of(Sm30));
    sm75_runs_the_published_networks: own_kernels(Subject::of(Sm75));
    sm80_runs_the_published_networks: own_kernels(Subject::of(Sm80));
    sm90_runs_the_published_networks: own_kernels(Subject::of(Sm90));
    sm80_runs_a_long_batch: long_batch(Subject::of(Sm80));
    sm30_decodes_jpegs: jpegs(Subject::of(Sm30));
    sm75_decodes_jpegs: jpegs(Subject::of(Sm75));
    sm80_decodes_jpegs: jpegs(Subject::of(Sm80));
    sm90_decodes_jpegs: jpegs(Subject::of(Sm90));
    sm30_reads_frames_and_replays: frames(Subject::of(Sm30));
    sm75_reads_frames_and_replays: frames(Subject::of(Sm75));
    sm80_reads_frames_and_replays: frames(Subject::of(Sm80));
    sm90_reads_frames_and_replays: frames(Subject::of(Sm90));
    sm30_keeps_images: Subject::of(Sm30).keeps_images_while_there_is_room();
    sm30_draws_the_canvas: Subject::of(Sm30).draws_the_canvas();
    sm30_runs_any_network: Subject::of(Sm30).runs_any_network(60);
    sm30_graph_of_units: separable(Subject::of(Sm30), &[64, 24]);
    sm30_graph_of_any_shape: Subject::of(Sm30).runs_any_graph(100);
    sm30_graph_in_bands_and_batches: graph_in_bands(Subject::of(Sm30), 160);
    sm30_graph_of_any_shape_in_bands: Subject::of(Sm30).cuts_any_graph_into_bands(40);
    sm30_graph_of_twelve_megapixels_in_512_mb: twelve_megapixels();
    sm30_graph_that_cannot_fit: Subject::of(Sm30).refuses_a_graph_that_cannot_fit_and_goes_on();
    sm30_graph_on_pinned_images: Subject::of(Sm30).reads_pinned_images_in_each_orientation();
    sm30_chips_of_any_shape: Subject::of(Sm30).runs_residual_graphs((37..80).step_by(3));
    sm30_chips_through_the_encoder: encoder(Subject::of(Sm30));
    sm75_graph_in_f16: graphs_in_f16(Subject::of(Sm75));
    sm75_chips_in_f16: chips_in_f16(Subject::of(Sm75));
    sm80_graph_in_f16: graphs_in_f16(Subject::of(Sm80));
    sm80_chips_in_f16: chips_in_f16(Subject::of(Sm80));
    sm90_graph_in_f16: graphs_in_f16(Subject::of(Sm90));
    sm90_chips_in_f16: chips_in_f16(Subject::of(Sm90));
    sm30_blocks_of_newer_networks: blocks_in_any_group(Subject::of(Sm30));
    sm75_blocks_of_newer_networks: blocks_in_any_group(Subject::of(Sm75));
    sm80_blocks_of_newer_networks: blocks_in_any_group(Subject::of(Sm80));
    sm90_blocks_of_newer_networks: blocks_in_any_group(Subject::of(Sm90));
    cudnn_f32_blocks_of_newer_networks: blocks(Subject::of(Cudnn).in_f32());
    cudnn_f16_blocks_of_newer_networks: blocks(Subject::of(Cudnn));
    sm30_without_fused_kernels: without_fused_kernels(Subject::of(Sm30));
    sm30_runs_every_op_on_every_layout: any_graph(Subject::of(Sm30));
    sm75_without_fused_kernels: without_fused_kernels(Subject::of(Sm75));
    sm75_runs_every_op_on_every_layout: any_graph(Subject::of(Sm75));
    sm80_without_fused_kernels: without_fused_kernels(Subject::of(Sm80));
    sm80_runs_every_op_on_every_layout: any_graph(Subject::of(Sm80));
    sm90_without_fused_kernels: without_fused_kernels(Subject::of(Sm90));
    sm90_runs_every_op_on_every_layout: any_graph(Subject::of(Sm90));
    cudnn_f32_without_fused_kernels: without_fused_kernels(Subject::of(Cudnn).in_f32());
    cudnn_f16_without_fused_kernels: without_fused_kernels(Subject::of(Cudnn));
    cudnn_f32_runs_every_op_on_every_layout: Subject::of(Cudnn).in_f32().runs_mixed_graphs(0..45);
    cudnn_f16_runs_every_op_on_every_layout: Subject::of(Cudnn).runs_mixed_graphs(0..45);
    cudnn_f32_runs_the_published_networks: stacked(Subject::of(Cudnn).in_f32());
    cudnn_f16_runs_the_published_networks: stacked(Subject::of(Cudnn));
    cudnn_f32_runs_any_network: Subject::of(Cudnn).in_f32().runs_any_network(20);
    cudnn_f16_runs_any_network: Subject::of(Cudnn).runs_any_network(20);
}
