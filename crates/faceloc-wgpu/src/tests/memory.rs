//! Bands, the budget of memory, and the size of submissions.

use faceloc_tensor::testing::{self, Case, FACE, score_maps};
use faceloc_tensor::{Graph, Layout, Pixels, Plan, Program, Pyramid, RunOptions, Size};
use wgpu::DeviceType;

use super::subject::{IN_F16, IN_F32, adapter, card, card_on, load};
use crate::program::{Network, Origin, Target, Task, Tiles, write_script};
use crate::queue::{GpuProgram, submissions};

const MEGABYTE: usize = 1 << 20;

/// The budget takes this much off a limit, for the driver.
const OVERHEAD: usize = 8 * MEGABYTE;

fn task<'a>(pixels: Pixels<'a>, plan: &'a Plan) -> Task<'a> {
    Task {
        origin: Origin::Host(pixels),
        cut: None,
        plan,
        threshold: 0.0,
        lists_all: true,
    }
}

fn without_weights(graph: &Graph, target: Target) -> Network {
    Network::new(graph, target, |_| Ok(Vec::new())).unwrap()
}

/// Compares a run in the least memory, which makes the most bands, with one in plenty. Returns how
/// many times as much the whole image would take.
fn runs_in_least_memory(graph: &Graph, target: Target, case: Case) -> usize {
    let limits = std::iter::successors(Some(MEGABYTE / 2), |bytes| Some(bytes * 5 / 4));
    let fitting = |bytes: usize| {
        let card = card(Some(OVERHEAD + bytes));
        let program = GpuProgram::load(&card, graph, target).ok()?;
        program.run(&[case.job()], RunOptions::ALL_CELLS).ok()?;
        Some((program, card.budget()))
    };
    let (tight, budget) = limits.take(30).find_map(fitting).unwrap();
    let whole = without_weights(graph, target).bytes(&task(case.job().pixels, case.job().plan));
    let cases = [case];
    assert!(
        score_maps(&tight, graph, &cases) == score_maps(&load(graph, target), graph, &cases),
        "{graph}"
    );
    whole / budget
}

#[test]
fn a_pyramid_in_bands_has_the_bits_of_the_whole() {
    let graph = testing::network(&FACE, 1);
    assert!(runs_in_least_memory(&graph, IN_F32, Case::new(30, 700, 0)) >= 3);
    assert!(runs_in_least_memory(&graph, IN_F16, Case::new(14, 500, 1)) >= 3);
}

#[test]
fn padded_levels_in_bands_have_the_bits_of_the_whole() {
    let graph = testing::separable_graph(10, 2);
    assert!(runs_in_least_memory(&graph, IN_F32, Case::quartered(70, 4000, 0)) >= 3);
}

#[test]
fn any_graph_has_the_same_bits_in_the_least_memory() {
    for seed in [0, 3, 6] {
        runs_in_least_memory(
            &testing::mixed_graph(Layout::Pyramid, seed),
            IN_F32,
            Case::new(19, 251, 0),
        );
        let padded = testing::mixed_graph(Layout::Padded { multiple: 32 }, seed + 1);
        runs_in_least_memory(&padded, IN_F32, Case::quartered(20, 2400, 0));
    }
}

#[test]
fn an_image_that_cannot_fit_is_refused_and_the_next_one_runs() {
    let card = card(Some(OVERHEAD + 3 * MEGABYTE));
    let program = GpuProgram::load(&card, &testing::network(&FACE, 1), IN_F32).unwrap();
    let run = |case: Case| program.run(&[case.job()], RunOptions::ALL_CELLS);
    let error = run(Case::new(1500, 1000, 0)).unwrap_err();
    assert!(
        error.is_out_of_memory() && error.reason.contains("1500×1000"),
        "{error}"
    );
    assert_eq!(run(Case::new(7, 9, 0)).unwrap()[0].len(), 5);
}

#[test]
fn a_small_kept_image_takes_only_its_own_bytes_from_work_that_needs_the_rest() {
    let card = card(Some(OVERHEAD + 16 * MEGABYTE));
    let _weights = card.allowance.set_aside(11 * MEGABYTE);
    let before = card.budget();
    let _kept = card.keeper.take(Size::new(83, 88)).unwrap();
    assert!(card.budget() >= before / 4 * 3);
    card.keeper.give_way();
    card.allowance.look_again();
    assert!((before - MEGABYTE / 32..before).contains(&card.budget()));
}

#[test]
fn the_card_never_holds_more_than_it_is_allowed_and_gets_all_of_it_back() {
    let connection = adapter().connect_anew().unwrap();
    // Metal has no such report.
    let held = || {
        Some(
            connection
                .device
                .generate_allocator_report()?
                .total_allocated_bytes as usize,
        )
    };
    connection.settle().unwrap();
    let before = held();
    let allowed = 16 * MEGABYTE;
    let card = card_on(connection, Some(OVERHEAD + allowed));
    let program = GpuProgram::load(&card, &testing::separable_graph(10, 2), IN_F32).unwrap();
    let cases = [40, 2000, 300, 2000, 64].map(|height| Case::quartered(400, height, 0));
    let jobs = cases.each_ref().map(Case::job);
    program.run(&jobs, RunOptions::above(f32::MAX)).unwrap();
    let taken = held().zip(before).map(|(now, before)| now - before);
    assert!(
        taken.is_none_or(|bytes| (allowed / 2..allowed + MEGABYTE).contains(&bytes)),
        "{taken:?}"
    );
    drop((program, card));
    assert_eq!(held(), before);
}

#[test]
fn no_submission_has_more_than_its_share_of_a_large_photos_work() {
    let size = Size::new(4000, 3000);
    let bytes = vec![0; 3 * size.area()];
    let plan = Plan::new(size, 1, Pyramid::default());
    let network = without_weights(&testing::network(&FACE, 1), IN_F32);
    let tasks = [task(Pixels::rgb(&bytes, size).unwrap(), &plan)];
    let (script, _) = write_script(&network, &tasks, 2000 * MEGABYTE, Tiles::Fitting).unwrap();

    let most = submissions::most_work(DeviceType::DiscreteGpu);
    let mut all_groups = 0;
    let mut all_work = 0;
    for dispatches in submissions::plan(&script.launches, most) {
        let shares = || dispatches.iter().flat_map(|dispatch| &dispatch.shares);
        let work: usize = shares()
            .map(|share| share.groups.len() * share.launch.group_work)
            .sum();
        assert!(
            work <= most
                && dispatches
                    .iter()
                    .all(|dispatch| dispatch.groups() < 1 << 16)
        );
        all_groups += shares().map(|share| share.groups.len()).sum::<usize>();
        all_work += work;
    }
    assert_eq!(
        all_groups,
        script
            .launches
            .iter()
            .map(|launch| launch.groups)
            .sum::<usize>()
    );
    // MMOD multiplies about 3,650 times for each pixel of its canvas.
    assert!(all_work >= 3650 * plan.canvas.area());
}
