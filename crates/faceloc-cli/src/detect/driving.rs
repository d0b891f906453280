//! Runs the pipeline over some inputs, and turns its results into rows, messages and counts.

use std::sync::Arc;

use anyhow::{Context, Result};
use faceloc::internal::pipeline::{self, MemoryBudget, Panic, Pipeline};

use super::earlier::Earlier;
use super::inputs::Inputs;
use super::progress::Progress;
use super::search::{Done, Searcher};
use super::steps::{Step, Steps};
use super::{Failure, Row};
use crate::Outcome;

/// Gives each row to `take`, in order, and says what failed. `take` may note in the row what it could not save.
pub fn search_all(
    inputs: Inputs,
    searcher: &Arc<Searcher>,
    take: impl FnMut(&mut Row) -> Result<()>,
) -> Result<Outcome> {
    Ok(search_after(Earlier::default(), inputs, searcher, take)?
        .sum_up(&searcher.detector.backend(), false))
}

/// Leaves out what `earlier` runs have done.
pub fn search_after(
    earlier: Earlier,
    inputs: Inputs,
    searcher: &Arc<Searcher>,
    mut take: impl FnMut(&mut Row) -> Result<()>,
) -> Result<Progress> {
    pipeline::quiet_decoder_panics();
    let steps = Steps::new(inputs.clone().walk(), earlier, searcher);
    let workers = searcher.detector.workers();
    let budget = MemoryBudget::for_workers(searcher.detector.settings().threads());
    let mut results = Pipeline::start(steps, searcher.clone(), workers, budget)
        .context("cannot start threads")?;
    let mut progress = Progress::start(inputs, results.retry_gate());
    let taken = results.try_for_each(|(step, result)| {
        let Some(mut row) = row_of(step, result, &mut progress)? else {
            return Ok(());
        };
        take(&mut row).map(|()| progress.report(&row))
    });
    // No thread may be inside the GPU driver while the process ends.
    drop(results);
    progress.hide();
    taken.map(|()| progress)
}

/// A step that has no row is counted.
fn row_of(
    step: Step,
    result: Result<Result<Done>, Panic>,
    progress: &mut Progress,
) -> Result<Option<Row>> {
    let bug = |panic| {
        Ok(Done::Search(Err(Failure::lasting(format!(
            "a bug in faceloc, which {panic}"
        )))))
    };
    match (step, result.unwrap_or_else(bug)?) {
        (Step::Search(origin), Done::Search(result)) => {
            return Ok(Some(Row {
                origin,
                moment: None,
                result,
            }));
        }
        (Step::Frame(shot), Done::Search(mut result)) if !shot.clip.has_failed() => {
            match &mut result {
                Ok(found) => shot.clip.follow(shot.moment, &mut found.faces),
                // The error stands for the rest of the video.
                Err(_) => shot.clip.fail(),
            }
            if shot.is_replay && result.is_ok() {
                return Ok(None);
            }
            return Ok(Some(Row {
                origin: shot.clip.origin.clone(),
                moment: result.is_ok().then_some(shot.moment),
                result,
            }));
        }
        (Step::Unreadable(origin, failure), _) => {
            return Ok(Some(Row {
                origin,
                moment: None,
                result: Err(failure),
            }));
        }
        (Step::NotAnImage, _) => progress.skipped(),
        (Step::DoneBefore { failed }, _) => progress.resumed(failed),
        (Step::Search(_) | Step::Frame(_), _) => {}
    }
    Ok(None)
}
