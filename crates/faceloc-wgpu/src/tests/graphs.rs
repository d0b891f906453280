//! Every kind of graph against the reference.

use std::ops::Range;

use faceloc_tensor::testing::{self, Case, FACE, FORMATS, LAYOUTS, VEHICLE, score_maps};
use faceloc_tensor::{Job, Layout, Pixels, Plan, Program, RunOptions, Size};

use super::subject::{IN_F16, IN_F32, UNFUSED, agrees, load};
use crate::program::Target;

/// Two images of one size, which make a stack, and one of another.
fn cases(layout: Layout, seed: u64) -> [Case; 3] {
    [seed, seed, seed + 1000].map(|seed| Case::for_layout(layout, seed))
}

fn chips(side: usize, count: u64) -> Vec<Case> {
    let chip = |seed| Case::chip(Size::new(side, side), seed);
    (0..count).map(chip).collect()
}

/// Each seed gives one graph, and the layouts take turns.
fn runs_mixed_graphs(target: Target, seeds: Range<u64>) {
    for (seed, layout) in seeds.zip(LAYOUTS.into_iter().cycle()) {
        agrees(
            &testing::mixed_graph(layout, seed),
            target,
            &cases(layout, seed),
        );
    }
}

#[test]
fn mmods_networks_agree_with_the_reference() {
    let cases = [
        Case::new(47, 33, 0),
        Case::new(9, 14, 1),
        Case::new(1, 1, 0),
    ];
    agrees(&testing::network(&FACE, 1), IN_F32, &cases);
    agrees(&testing::network(&FACE, 1), IN_F16, &cases);
    agrees(&testing::network(&VEHICLE, 2), IN_F32, &cases[1..]);
}

#[test]
fn yunets_shape_agrees_with_the_reference() {
    let cases = [Case::quartered(75, 37, 0), Case::quartered(9, 5, 2)];
    for target in [IN_F32, IN_F16, UNFUSED] {
        agrees(&testing::separable_graph(64, 1), target, &cases);
    }
    agrees(&testing::separable_graph(10, 2), IN_F32, &cases);
}

#[test]
fn the_blocks_of_sface_arcface_and_scrfd_agree_with_the_reference() {
    let size = Size::new(28, 28);
    for target in [IN_F32, IN_F16, UNFUSED] {
        agrees(
            &testing::blocks_graph(Layout::Chip { size }, 36, 0),
            target,
            &chips(28, 5),
        );
    }
    let layout = Layout::Padded { multiple: 8 };
    agrees(
        &testing::blocks_graph(layout, 6, 1),
        IN_F32,
        &cases(layout, 1),
    );
}

#[test]
fn sums_of_unequal_shapes_agree_with_the_reference() {
    let graph = testing::residual_graph(41, &[(7, 1), (18, 2), (21, 1)], 3);
    agrees(&graph, IN_F32, &chips(41, 3));
    agrees(&graph, IN_F16, &chips(41, 3));
}

#[test]
fn any_graph_agrees_with_the_reference_in_f32() {
    runs_mixed_graphs(IN_F32, 0..18);
}

#[test]
fn any_graph_agrees_with_the_reference_in_f16() {
    runs_mixed_graphs(IN_F16, 18..27);
}

#[test]
fn any_chain_agrees_with_the_reference() {
    for seed in 0..6 {
        agrees(&testing::any_network(seed), IN_F32, &[Case::any(seed)]);
    }
}

#[test]
#[ignore = "takes many minutes on a software adapter"]
fn many_more_graphs_agree_with_the_reference() {
    runs_mixed_graphs(IN_F32, 100..220);
    runs_mixed_graphs(IN_F16, 220..280);
    runs_mixed_graphs(UNFUSED, 280..310);
}

/// One step of an 8-bit value is 4e-3 on the canvas, so this also shows that upsampling is exact.
#[test]
fn the_canvas_is_dlibs() {
    let sizes = [
        (1, 1, 0),
        (1, 40, 1),
        (40, 1, 2),
        (97, 61, 1),
        (23, 31, 2),
        (1400, 12, 0),
        (20, 300, 0),
    ];
    let cases = sizes.map(|(width, height, upsample)| Case::new(width, height, upsample));
    let graph = testing::network(&[(3, 1, 1, 0)], 1);
    testing::assert_agree(&[("f32", &load(&graph, IN_F32), 2e-6)], &graph, &cases);
}

#[test]
fn a_threshold_gives_just_the_cells_above_it_however_many_they_are() {
    let program = load(&testing::separable_graph(10, 2), IN_F32);
    // Half of these cells are more than a list has room for at first.
    let case = Case::quartered(500, 330, 0);
    testing::assert_thresholds(&program, &case, 2);
    testing::assert_thresholds(&program, &case, 50);
}

#[test]
fn an_image_has_the_same_bits_alone_and_in_a_batch() {
    let graph = testing::residual_graph(41, &[(7, 1), (18, 2), (21, 1)], 3);
    let program = load(&graph, IN_F32);
    let cases = chips(41, 300);
    let together = score_maps(&program, &graph, &cases);
    for number in [0, 255, 299] {
        assert!(score_maps(&program, &graph, &cases[number..=number])[0] == together[number]);
    }
}

#[test]
fn a_frame_of_any_format_gives_the_cells_of_its_red_green_and_blue() {
    let program = load(&testing::network(&[(3, 1, 1, 0)], 1), IN_F32);
    let size = Size::new(13, 6);
    let plan = Plan::new(size, 0, Default::default());
    let values = |pixels| {
        let cells = program.run(
            &[Job {
                pixels,
                plan: &plan,
            }],
            RunOptions::ALL_CELLS,
        );
        faceloc_tensor::self_test::values(&cells.unwrap()[0])
    };
    let bytes = faceloc_tensor::self_test::noise(Size::new(64, 20));
    let mut converted = vec![vec![0; 3 * size.area()]; FORMATS.len()];
    for (format, rgb) in FORMATS.into_iter().zip(&mut converted) {
        let frame = Pixels::new(&bytes, size, 64, format).unwrap();
        for (y, row) in rgb.chunks_mut(3 * size.width).enumerate() {
            frame.copy_rgb_row(y, row);
        }
        assert_eq!(
            values(frame),
            values(Pixels::rgb(rgb, size).unwrap()),
            "{format:?}"
        );
    }
}

#[test]
fn a_profile_names_each_stage_once() {
    let program = load(&testing::network(&FACE, 1), IN_F32);
    let stages = program.profile(&[Case::new(20, 20, 1).job()], RunOptions::above(0.0));
    let names: Vec<String> = stages
        .unwrap()
        .into_iter()
        .map(|stage| stage.name)
        .collect();
    assert_eq!(names[..4], ["upload", "upsample", "pyramid", "layer 1"]);
    assert_eq!(names[9..], ["layer 7", "candidates"]);
}
