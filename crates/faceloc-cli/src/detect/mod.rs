//! `faceloc detect`: inputs go through the library's pipeline, and rows come out in their order.

mod draw;
mod earlier;
mod folder;
mod format;
mod inputs;
mod marked;
mod output;
mod pictures;
mod progress;
mod row_file;
mod rows;
mod search;
mod settings;
mod steps;
mod unfinished;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use earlier::Earlier;
use faceloc::described::Described;
use faceloc::pipeline::{self, Panic, Pipeline};
pub use inputs::Inputs;
use output::Output;
use pictures::Pictures;
use progress::Progress;
pub use rows::plain_field;
pub use search::Searcher;
use steps::{Step, Steps};

use crate::args::DetectArgs;
use crate::{Outcome, pip};

/// What one input came to.
pub struct Row {
    pub path: PathBuf,
    pub result: Result<Found, Failure>,
}

pub struct Found {
    pub width: u32,
    pub height: u32,
    pub faces: Vec<Described>,
    pub warning: Option<String>,
    /// Why its pictures are missing.
    pub unsaved: Option<Failure>,
}

#[derive(Clone)]
pub struct Failure {
    pub cause: String,
    /// The system was out of memory or open files, and nothing is known to be wrong with the input.
    pub is_shortage: bool,
}

impl Row {
    /// Why it has no faces, or no pictures.
    fn failure(&self) -> Option<&Failure> {
        match &self.result {
            Ok(found) => found.unsaved.as_ref(),
            Err(failure) => Some(failure),
        }
    }

    fn ran_short(&self) -> bool {
        self.failure().is_some_and(|failure| failure.is_shortage)
    }
}

pub fn run(args: &DetectArgs) -> Result<Outcome> {
    let format = format::choose(args)?;
    let inputs = Inputs::new(args)?;
    let pictures = Pictures::new(args, &inputs)?;
    let (settings, wanted) = (args.settings(), args.wanted());
    let detector = pip::detector(&settings, wanted)?;
    let (mut output, earlier) = Output::open(args, format, &detector)?;
    let search = settings.search(args.upsample);
    let loader = settings.loader().ignore_orientation(args.ignore_orientation);
    let searcher = Arc::new(Searcher { detector, loader, search: Box::new(move |_| search), wanted, pictures });

    let progress = search_after(earlier.clone(), inputs, &searcher, |row| output.write(row));
    if let Some(pictures) = &searcher.pictures {
        pictures.clear_unfinished();
    }
    let (progress, can_resume) = (progress?, output.can_resume());
    output.finish(&earlier)?;
    Ok(progress.sum_up(&searcher.detector.backend(), can_resume))
}

/// Gives the row of each input to `take`, in order, and says what failed.
pub fn search_all(inputs: Inputs, searcher: &Arc<Searcher>, take: impl FnMut(&Row) -> Result<()>) -> Result<Outcome> {
    Ok(search_after(Earlier::default(), inputs, searcher, take)?.sum_up(&searcher.detector.backend(), false))
}

/// Leaves out the inputs that `earlier` runs have done.
fn search_after(
    earlier: Earlier,
    inputs: Inputs,
    searcher: &Arc<Searcher>,
    mut take: impl FnMut(&Row) -> Result<()>,
) -> Result<Progress> {
    pipeline::quiet_decoder_panics();
    let (steps, workers) = (Steps { walk: inputs.clone().walk(), earlier }, searcher.detector.settings().threads());
    let mut results = Pipeline::start(steps, searcher.clone(), workers).context("cannot start threads")?;
    let mut progress = Progress::start(inputs, results.turns());
    let taken = results.try_for_each(|(step, result)| report(step, result, &mut take, &mut progress));
    // No thread may be inside the GPU driver while the process ends.
    drop(results);
    progress.hide();
    taken.map(|()| progress)
}

/// Hands on and counts what one step came to.
fn report(
    step: Step,
    result: Result<Result<Option<Row>>, Panic>,
    take: impl FnOnce(&Row) -> Result<()>,
    progress: &mut Progress,
) -> Result<()> {
    let row = match (step, result) {
        (Step::Search(_), Ok(searched)) => searched?,
        (Step::Search(path), Err(panic)) => {
            let cause = format!("a bug in faceloc, which {panic}");
            Some(Row { path, result: Err(Failure { cause, is_shortage: false }) })
        }
        (Step::Unreadable(path, failure), _) => Some(Row { path, result: Err(failure) }),
        (Step::NotAnImage, _) => {
            progress.skipped();
            None
        }
        (Step::DoneBefore { failed }, _) => {
            progress.resumed(failed);
            None
        }
    };
    let Some(row) = row else { return Ok(()) };
    if let Ok(Found { warning: Some(warning), .. }) = &row.result {
        log::warn!("{}: {warning}", row.path.display());
    }
    if let Some(failure) = row.failure() {
        log::error!("{}: {}", row.path.display(), failure.cause);
    }
    take(&row)?;
    progress.count(&row);
    Ok(())
}
