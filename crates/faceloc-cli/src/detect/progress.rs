//! The progress bar and the closing summary.

use std::io::{self, IsTerminal};
use std::thread;
use std::time::{Duration, Instant};

use faceloc::Backend;
use faceloc::internal::pipeline::{RetryGate, Source};
use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use log::Level;

use super::inputs::{Input, Inputs};
use super::{Found, Row};
use crate::{Outcome, terminal};

pub struct Progress {
    bar: ProgressBar,
    started: Instant,
    images: u64,
    frames: u64,
    faces: usize,
    /// Images, and not frames.
    faceless: u64,
    failed: u64,
    /// Those of the failed that a shortage spoiled.
    ran_short: u64,
    skipped: u64,
    resumed: u64,
    failed_before: u64,
}

fn style(template: &str) -> ProgressStyle {
    let rate = |state: &ProgressState, to: &mut dyn std::fmt::Write| {
        write!(to, "{:.1}", state.per_sec()).unwrap_or_default()
    };
    ProgressStyle::with_template(template)
        .unwrap_or(ProgressStyle::default_bar())
        .with_key("rate", rate)
}

fn plural(count: u64) -> &'static str {
    if count == 1 { "" } else { "s" }
}

/// Shows a bar. It moves with each image even if its threads cannot start.
fn show_bar(inputs: Inputs, gate: RetryGate) -> ProgressBar {
    let bar =
        ProgressBar::no_length().with_style(style("{spinner} {pos} images, {rate} a second{msg}"));
    terminal::show(Some(bar.clone()));

    // The bar's own steady tick panics where no thread can be had.
    let ticking = bar.clone();
    let _ = thread::Builder::new().spawn(move || {
        while !ticking.is_finished() {
            ticking.tick();
            thread::sleep(Duration::from_millis(200));
        }
    });
    if !inputs.reads_stdin() {
        let counting = bar.clone();
        let _ = thread::Builder::new().spawn(move || count_inputs(inputs, &gate, &counting));
    }
    bar
}

/// The total comes from a second walk, so the first need neither wait for it nor hold all the paths.
fn count_inputs(inputs: Inputs, gate: &RetryGate, bar: &ProgressBar) {
    let mut walk = inputs.walk();
    let mut total = 0;
    while let Some(input) = walk.next(gate) {
        total += u64::from(matches!(
            input,
            Input::Image(_) | Input::Video(_) | Input::Unreadable(..)
        ));
    }
    bar.set_length(total);
    bar.set_style(style(
        "{wide_bar} {pos}/{len} images, {rate} a second, {eta} left{msg}",
    ));
}

impl Progress {
    pub fn start(inputs: Inputs, gate: RetryGate) -> Self {
        let is_watched = io::stderr().is_terminal() && log::log_enabled!(Level::Info);
        let bar = if is_watched {
            show_bar(inputs, gate)
        } else {
            ProgressBar::hidden()
        };
        let started = Instant::now();
        Self {
            bar,
            started,
            images: 0,
            frames: 0,
            faces: 0,
            faceless: 0,
            failed: 0,
            ran_short: 0,
            skipped: 0,
            resumed: 0,
            failed_before: 0,
        }
    }

    /// Counts a row, and says what went wrong with it.
    pub fn report(&mut self, row: &Row) {
        if let Ok(Found {
            warning: Some(warning),
            ..
        }) = &row.result
        {
            log::warn!("{}: {warning}", row.origin.path.display());
        }
        if let Some(failure) = row.failure() {
            log::error!("{}: {}", row.origin.path.display(), failure.cause);
        }
        self.count(row);
    }

    fn count(&mut self, row: &Row) {
        if let Ok(found) = &row.result {
            *(if row.moment.is_some() {
                &mut self.frames
            } else {
                &mut self.images
            }) += 1;
            self.faces += found.faces.len();
            self.faceless += u64::from(row.moment.is_none() && found.faces.is_empty());
        }
        self.failed += u64::from(row.failure().is_some());
        self.ran_short += u64::from(row.ran_short());
        match row.moment.filter(|moment| !moment.is_last) {
            Some(moment) => self
                .bar
                .set_message(format!(", {:.0} s into a video", moment.time)),
            None => {
                self.bar.set_message("");
                self.bar.inc(1);
            }
        }
    }

    pub fn skipped(&mut self) {
        self.skipped += 1;
    }

    pub fn resumed(&mut self, failed: bool) {
        self.resumed += 1;
        self.failed_before += u64::from(failed);
        self.bar.inc(1);
        self.bar.reset_eta();
    }

    pub fn hide(&self) {
        self.bar.finish_and_clear();
        terminal::show(None);
    }

    /// How many images had no face, in words, if any had none.
    pub fn faceless(&self) -> Option<String> {
        match (self.faceless, self.images) {
            (0, _) => None,
            (_, 1) => Some("no face was found".into()),
            (faceless, images) => Some(format!(
                "no face was found in {faceless} of {images} images"
            )),
        }
    }

    /// Sums up a run that came to its end on `backend`.
    pub fn sum_up(self, backend: &Backend, can_resume: bool) -> Outcome {
        let Self {
            images,
            frames,
            faces,
            failed,
            ran_short,
            skipped,
            resumed,
            failed_before,
            ..
        } = self;
        if failed_before > 0 {
            let inputs = format!("{failed_before} input{}", plural(failed_before));
            log::error!("{inputs} failed in an earlier run; --retry-failed tries error rows again");
        }
        if ran_short > 0 && can_resume {
            let inputs = format!("{ran_short} input{}", plural(ran_short));
            log::warn!("{inputs} ran short of memory or open files, and --resume will try again");
        }
        let earlier = if resumed > 0 {
            format!(", {resumed} done before ({failed_before} failed)")
        } else {
            String::new()
        };
        let frames = if frames > 0 {
            format!(", {frames} frame{}", plural(frames))
        } else {
            String::new()
        };
        log::log!(
            if io::stderr().is_terminal() {
                Level::Info
            } else {
                Level::Debug
            },
            "{images} image{}{frames}, {faces} face{}, {failed} failed, {skipped} skipped{earlier}, in {:.1} s on {backend}",
            plural(images),
            plural(faces as u64),
            self.started.elapsed().as_secs_f64()
        );
        if failed + failed_before == 0 {
            Outcome::Fine
        } else {
            Outcome::SomeFailed
        }
    }
}
