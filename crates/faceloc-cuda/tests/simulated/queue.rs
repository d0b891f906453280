//! Shortages, panics, cancelling, and many callers on one card.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;
use std::time::Duration;

use faceloc_cuda::{GpuProgram, Tier};
use faceloc_tensor::testing::{self, Case, FACE};
use faceloc_tensor::{ErrorKind, Graph, Head, Job, Map, Program, RunOptions, Size, Treatment};
use rayon::prelude::*;

use crate::checks::subject::{gpu, listed};
use crate::simulator::{set, simulated, take};

/// This network is quick to simulate, and most of its memory is the canvas's.
fn light_network() -> Graph {
    testing::network(&[(1, 1, 8, 0)], 1)
}

/// This image takes about 2.4 MB as a whole.
fn case() -> Case {
    Case::new(150, 120, 0)
}

/// Runs the image, and returns the number of its bands.
fn searches(program: &GpuProgram) -> i64 {
    take(c"searches");
    program
        .run(&[case().job()], RunOptions::above(0.0))
        .unwrap();
    take(c"searches")
}

/// Fails where `work` would hang.
fn in_time(work: impl FnOnce() + Send + 'static) {
    let (done, wait) = channel();
    std::thread::spawn(move || {
        work();
        done.send(()).unwrap();
    });
    wait.recv_timeout(Duration::from_secs(300))
        .expect("it neither hangs nor panics");
}

#[test]
fn the_budget_recovers_from_a_passing_shortage() {
    let program = simulated(Tier::Sm30).open(&light_network(), None).unwrap();
    set(c"SIM_REFUSALS", 1);
    let bands: Vec<_> = (0..4).map(|_| searches(&program)).collect();
    assert!(
        take(c"refusals") == 1 && bands[0] > 1 && bands[2..] == [1, 1],
        "{bands:?}"
    );
}

#[test]
fn an_image_too_small_for_bands_outlasts_a_passing_shortage() {
    let program = simulated(Tier::Sm30).open(&light_network(), None).unwrap();
    set(c"SIM_REFUSALS", 1);
    program
        .run(&[Case::new(90, 70, 0).job()], RunOptions::above(0.0))
        .unwrap();
    assert_eq!(take(c"refusals"), 1);
}

#[test]
fn a_lasting_shortage_is_tried_less_and_less_until_it_ends() {
    let program = simulated(Tier::Sm30).open(&light_network(), None).unwrap();
    set(c"SIM_LARGEST_ALLOCATION", 2_000_000);
    assert!((0..40).all(|_| searches(&program) > 1));
    // One at first, and then after 2, 4, 8 and 16 runs.
    assert_eq!(take(c"refusals"), 5);
    set(c"SIM_LARGEST_ALLOCATION", i64::MAX);
    assert!((0..32).any(|_| searches(&program) == 1));
}

#[test]
fn memory_that_another_program_gives_back_is_used() {
    let subject = simulated(Tier::Sm30);
    set(c"SIM_FREE_MEGABYTES", 11);
    let program = subject.open(&light_network(), None).unwrap();
    assert!(searches(&program) > 1);
    set(c"SIM_FREE_MEGABYTES", 8000);
    assert!((0..32).any(|_| searches(&program) == 1));
}

#[test]
fn programs_on_two_tiers_share_one_arena() {
    let plain = simulated(Tier::Sm30);
    let tensor = simulated(Tier::Sm80);
    let gpu = gpu(Some(12));
    let first = plain.load(&gpu, &light_network()).unwrap();
    let second = tensor.load(&gpu, &testing::network(&FACE, 1)).unwrap();
    drop(gpu);
    searches(&first);
    take(c"allocated");
    assert_eq!(
        second
            .run(&[Case::new(7, 9, 0).job()], RunOptions::above(f32::MIN))
            .unwrap()[0]
            .len(),
        5
    );
    assert_eq!(take(c"allocated"), 0);
}

#[test]
fn a_cancelled_run_starts_no_group_and_leaves_the_program_usable() {
    let program = simulated(Tier::Sm30).open(&light_network(), None).unwrap();
    let flag = AtomicBool::new(true);
    let options = RunOptions {
        threshold: 0.0,
        cancel: Some(&flag),
    };
    let error = program.run(&[case().job()], options).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Cancelled);
    assert_eq!(take(c"searches"), 0);
    flag.store(false, Ordering::Relaxed);
    assert!(program.run(&[case().job()], options).is_ok());
}

#[test]
fn a_panic_is_seen_and_leaks_no_slot() {
    in_time(|| {
        // This budget has one slot.
        let subject = simulated(Tier::Sm30);
        let gpu = gpu(Some(20));
        let case = case();
        let program = subject.load(&gpu, &light_network()).unwrap();
        let other = Case::new(9, 9, 0);
        let image = gpu.pinned_image(Size::new(9, 9)).unwrap();
        let mismatched = Job {
            pixels: other.job().pixels,
            plan: case.job().plan,
        };
        for _ in 0..3 {
            assert!(
                catch_unwind(AssertUnwindSafe(
                    || program.run(&[mismatched], RunOptions::above(0.0))
                ))
                .is_err()
            );
            let decoded =
                || program.run_decoded(image.decoded(1), Treatment::plain(mismatched.plan), 0.0);
            assert!(catch_unwind(AssertUnwindSafe(decoded)).is_err());
        }
        assert_eq!(searches(&program), 1);
        program
            .run_decoded(image.decoded(1), Treatment::plain(other.job().plan), 0.0)
            .unwrap();
    });
}

#[test]
fn rayon_workers_can_share_one_slot() {
    in_time(|| {
        // Over a megabyte of pixels, which another caller would hand to the copying threads.
        let subject = simulated(Tier::Sm30);
        let gpu = gpu(Some(100));
        let cases = [(); 2].map(|()| Case::quartered(450, 400, 0));
        let small = Case::quartered(9, 9, 0);
        let mut graph = Graph::new(testing::separable_graph(8, 0).input());
        graph.add_head(Head::plain(Map::FIRST)).unwrap();
        let program = subject.load(&gpu, &graph).unwrap();
        let jobs = cases.each_ref().map(Case::job);
        let expected = listed(&program.run(&jobs, RunOptions::above(0.65)).unwrap()[1]);
        assert!(!expected.is_empty());
        let call = |_| {
            assert!(listed(&program.run(&jobs, RunOptions::above(0.65)).unwrap()[1]) == expected);
            let image = gpu.pinned_image(Size::new(9, 9)).unwrap();
            assert_eq!(
                program
                    .run_decoded(
                        image.decoded(1),
                        Treatment::plain(small.job().plan),
                        f32::MIN
                    )
                    .unwrap()
                    .cells
                    .len(),
                3 * 32 * 32
            );
        };
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(3)
            .build()
            .unwrap();
        pool.install(|| (0..6).into_par_iter().with_max_len(1).for_each(call));
    });
}

#[test]
fn a_search_that_comes_again_is_replayed_without_its_tables() {
    let program = simulated(Tier::Sm30).open(&light_network(), None).unwrap();
    let pixel_bytes = 3 * case().job().pixels.size().area() as i64;
    searches(&program);
    assert!(take(c"uploaded") > pixel_bytes);
    let replays = [(); 4].map(|()| {
        searches(&program);
        assert_eq!(take(c"uploaded"), pixel_bytes);
        take(c"replays")
    });
    // Each of the two phases has a graph.
    assert_eq!(replays, [0, 0, 2, 2]);
}

#[test]
fn a_driver_that_makes_no_graph_gets_the_launches_singly() {
    let program = simulated(Tier::Sm30).open(&light_network(), None).unwrap();
    set(c"SIM_GRAPH_ERROR", 801);
    assert!((0..6).all(|_| searches(&program) == 1));
    assert_eq!(take(c"replays"), 0);
}
