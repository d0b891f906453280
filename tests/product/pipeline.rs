//! The library's pipeline, with made-up sources and work.

use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread::sleep;
use std::time::Duration;

use faceloc::internal::pipeline::{
    AHEAD_PER_WORKER, MemoryBudget, Pipeline, Progress, RetryGate, Source, Work,
    quiet_decoder_panics,
};

use crate::support::wait_until;

/// Time for threads to do what they should not.
const A_WHILE: Duration = Duration::from_millis(50);

struct Items<I>(I);

impl<I: Iterator<Item = usize> + Send + 'static> Source for Items<I> {
    type Item = usize;

    fn next(&mut self, _: &RetryGate) -> Option<usize> {
        self.0.next()
    }
}

/// Work whose `None` is a shortage.
struct Does<F>(F);

impl<F: Fn(usize, &MemoryBudget) -> Option<usize> + Send + Sync + 'static> Work<usize> for Does<F> {
    type Output = Option<usize>;
    type Postponed = Infallible;

    fn run(&self, &item: &usize, budget: &MemoryBudget) -> Progress<Option<usize>, Infallible> {
        Progress::Done(self.0(item, budget))
    }

    fn fills_a_batch(&self, _: &[Infallible]) -> bool {
        true
    }

    fn finish(&self, _: &[Infallible]) -> Vec<Option<usize>> {
        Vec::new()
    }

    fn ran_short(&self, output: &Option<usize>) -> bool {
        output.is_none()
    }
}

fn start(
    items: impl Iterator<Item = usize> + Send + 'static,
    workers: usize,
    work: impl Fn(usize, &MemoryBudget) -> Option<usize> + Send + Sync + 'static,
) -> Pipeline<usize, Option<usize>> {
    Pipeline::start(
        Items(items),
        Arc::new(Does(work)),
        workers,
        MemoryBudget::for_workers(workers),
    )
    .unwrap()
}

fn outputs(pipeline: Pipeline<usize, Option<usize>>) -> Vec<Option<usize>> {
    pipeline.map(|(_, result)| result.unwrap()).collect()
}

#[test]
fn results_keep_the_order_of_their_items() {
    static DONE: AtomicUsize = AtomicUsize::new(0);
    let results = start(0..500, 4, |item, _| {
        if item == 0 {
            wait_until(|| DONE.load(SeqCst) >= 20);
        }
        DONE.fetch_add(1, SeqCst);
        Some(2 * item)
    });
    let results: Vec<_> = results
        .map(|(item, result)| (item, result.unwrap().unwrap()))
        .collect();
    assert_eq!(
        results,
        (0..500).map(|item| (item, 2 * item)).collect::<Vec<_>>()
    );
}

#[test]
fn an_endless_source_is_read_only_so_far_ahead_and_stops_with_the_reader() {
    static READ: AtomicUsize = AtomicUsize::new(0);
    let (source_is_alive, source_has_gone) = mpsc::channel::<()>();
    let items = (0..).inspect(move |_| {
        let _ = &source_is_alive;
        READ.fetch_add(1, SeqCst);
    });
    let mut pipeline = start(items, 2, |item, _| Some(item));
    assert_eq!(pipeline.nth(9).unwrap().0, 9);
    // The feeder holds one more, which it cannot hand on.
    let most = 10 + 2 * AHEAD_PER_WORKER + 1;
    wait_until(|| READ.load(SeqCst) >= most);
    sleep(A_WHILE);
    drop(pipeline);
    assert_eq!(
        source_has_gone.recv_timeout(Duration::from_secs(60)),
        Err(mpsc::RecvTimeoutError::Disconnected)
    );
    assert_eq!(READ.load(SeqCst), most);
}

#[test]
fn stopping_waits_for_the_work_that_has_begun() {
    static BEGUN: AtomicUsize = AtomicUsize::new(0);
    static ENDED: AtomicUsize = AtomicUsize::new(0);
    let pipeline = start(0.., 3, |item, _| {
        BEGUN.fetch_add(1, SeqCst);
        sleep(A_WHILE);
        ENDED.fetch_add(1, SeqCst);
        Some(item)
    });
    wait_until(|| BEGUN.load(SeqCst) > 0);
    drop(pipeline);
    let ended = ENDED.load(SeqCst);
    sleep(A_WHILE);
    assert_eq!(BEGUN.load(SeqCst), ended);
}

#[test]
fn a_source_that_blocks_holds_up_no_result_no_second_try_and_no_stop() {
    static TRIES: AtomicUsize = AtomicUsize::new(0);
    let (to_source, items) = mpsc::channel();
    let mut pipeline = start(items.into_iter(), 2, |item, _| {
        (TRIES.fetch_add(1, SeqCst) % 2 == 1).then_some(item)
    });
    for item in [7, 8] {
        to_source.send(item).unwrap();
        assert_eq!(pipeline.next().unwrap().1.unwrap(), Some(item));
    }
    drop(pipeline);
}

#[test]
fn an_item_that_ran_short_gets_one_more_try_alone() {
    static RUNNING: AtomicUsize = AtomicUsize::new(0);
    static TRIES: Mutex<[usize; 60]> = Mutex::new([0; 60]);
    let results = start(0..60, 4, |item, _| {
        let others = RUNNING.fetch_add(1, SeqCst);
        sleep(Duration::from_millis(1));
        let was_alone = others == 0 && RUNNING.load(SeqCst) == 1;
        RUNNING.fetch_sub(1, SeqCst);
        let tries = &mut TRIES.lock().unwrap()[item];
        *tries += 1;
        match item % 3 {
            0 => Some(item),
            1 => (*tries == 2 && was_alone).then_some(item),
            _ => None,
        }
    });
    assert_eq!(
        outputs(results),
        (0..60)
            .map(|item| (item % 3 < 2).then_some(item))
            .collect::<Vec<_>>()
    );
    assert_eq!(TRIES.lock().unwrap()[..], [1, 2, 2].repeat(20));
}

#[test]
fn the_budget_bounds_the_items_in_work_and_lets_a_larger_one_run_alone() {
    for (bytes, most_at_once) in [(400 << 20, 2), (usize::MAX, 1)] {
        let holders = AtomicUsize::new(0);
        let results = start(0..12, 4, move |_, budget| {
            let _held = budget.take(bytes);
            holders.fetch_add(1, SeqCst);
            sleep(Duration::from_millis(3));
            Some(holders.fetch_sub(1, SeqCst))
        });
        assert!(
            outputs(results)
                .iter()
                .all(|at_once| at_once.unwrap() <= most_at_once)
        );
    }
}

#[test]
fn the_budget_lets_each_of_many_workers_hold_a_12_megapixel_photo() {
    static HOLDERS: AtomicUsize = AtomicUsize::new(0);
    let results = start(0..16, 16, |item, budget| {
        let _held = budget.take(4032 * 3024 * 14);
        HOLDERS.fetch_add(1, SeqCst);
        wait_until(|| HOLDERS.load(SeqCst) == 16);
        Some(item)
    });
    assert_eq!(outputs(results).len(), 16);
}

#[test]
fn a_bug_costs_its_item_and_a_decoders_panic_that_was_caught_costs_nothing() {
    quiet_decoder_panics();
    let in_another_crate = || fastrand::char('b'..'a');
    let results = start(0..5, 1, move |item, budget| {
        let _held = budget.take(usize::MAX);
        match item {
            0 => panic!("our bug"),
            1 => assert!(catch_unwind(|| panic!("our bug, caught")).is_err()),
            2 => assert!(in_another_crate().is_ascii()),
            3 => assert!(catch_unwind(in_another_crate).is_err()),
            _ => {}
        }
        Some(item)
    });
    let results: Vec<_> = results
        .map(|(_, result)| result.map_err(|panic| panic.to_string()))
        .collect();
    for (result, parts) in results.iter().zip([
        ["pipeline.rs:", "our bug"],
        ["pipeline.rs:", "caught"],
        ["fastrand", ".rs:"],
    ]) {
        assert!(
            result
                .as_ref()
                .is_err_and(|text| parts.iter().all(|part| text.contains(part))),
            "{result:?}"
        );
    }
    assert_eq!(results[3..], [Ok(Some(3)), Ok(Some(4))]);
}

#[test]
fn a_sources_panic_does_not_pass_for_its_end() {
    let mut pipeline = start(
        (0..).inspect(|&item| assert!(item < 2, "the source's bug")),
        2,
        |item, _| Some(item),
    );
    assert_eq!(pipeline.nth(1).unwrap().0, 1);
    assert!(catch_unwind(AssertUnwindSafe(|| pipeline.next().is_none())).is_err());
}

#[test]
fn a_step_outside_the_work_also_gets_a_second_try_once_the_workers_are_idle() {
    static ENDED: AtomicUsize = AtomicUsize::new(0);
    static FIRST_TRY: Barrier = Barrier::new(2);
    let pipeline = start(0..1, 1, |item, _| {
        FIRST_TRY.wait();
        sleep(A_WHILE);
        ENDED.fetch_add(1, SeqCst);
        Some(item)
    });
    let tries = AtomicUsize::new(0);
    let ended = pipeline.retry_gate().attempt_io(|| {
        if tries.fetch_add(1, SeqCst) > 0 {
            return Ok(ENDED.load(SeqCst));
        }
        FIRST_TRY.wait();
        Err(std::io::ErrorKind::OutOfMemory.into())
    });
    assert_eq!(ended.unwrap(), 1);
}

/// Work that postpones every item but the multiples of five. Its result is the size of the batch.
struct InBatches;

impl Work<usize> for InBatches {
    type Output = usize;
    type Postponed = ();

    fn run(&self, item: &usize, _: &MemoryBudget) -> Progress<usize, ()> {
        // The feeder has the next item ready by the end of this.
        std::thread::sleep(A_WHILE);
        match item % 5 {
            0 => Progress::Done(0),
            _ => Progress::Postponed(()),
        }
    }

    fn fills_a_batch(&self, items: &[()]) -> bool {
        items.len() == 3
    }

    fn finish(&self, items: &[()]) -> Vec<usize> {
        vec![items.len(); items.len()]
    }

    fn ran_short(&self, _: &usize) -> bool {
        false
    }
}

#[test]
fn postponed_items_are_finished_in_batches_and_when_no_more_are_waiting() {
    let (sender, receiver) = std::sync::mpsc::channel();
    for item in 1..=8 {
        sender.send(item).unwrap();
    }
    // The source blocks after the eighth item.
    let items = Items(receiver.into_iter());
    let pipeline =
        Pipeline::start(items, Arc::new(InBatches), 1, MemoryBudget::for_workers(1)).unwrap();
    let batches: Vec<usize> = pipeline.take(8).map(|(_, size)| size.unwrap()).collect();
    assert_eq!(batches, [3, 3, 3, 3, 0, 3, 3, 1]);
}
