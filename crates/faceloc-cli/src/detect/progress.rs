//! The progress bar and the closing summary.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use faceloc::Backend;
use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use log::Level;

use super::Row;
use super::inputs::{Input, Inputs};
use crate::{Outcome, terminal};

pub struct Progress {
    bar: ProgressBar,
    started: Instant,
    images: u64,
    faces: usize,
    failed: u64,
    skipped: u64,
    resumed: u64,
    failed_before: u64,
}

fn style(template: &str) -> ProgressStyle {
    let rate =
        |state: &ProgressState, to: &mut dyn std::fmt::Write| write!(to, "{:.1}", state.per_sec()).unwrap_or_default();
    ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar()).with_key("rate", rate)
}

impl Progress {
    pub fn start(inputs: &Inputs) -> Self {
        let mut bar = ProgressBar::hidden();
        if io::stderr().is_terminal() && log::log_enabled!(Level::Info) {
            bar = ProgressBar::no_length().with_style(style("{spinner} {pos} images, {rate} a second"));
            bar.enable_steady_tick(Duration::from_millis(200));
            terminal::show(Some(bar.clone()));
            // The total comes from a second walk, so the first need neither wait for it nor hold all the paths.
            let (inputs, bar) = (inputs.clone(), bar.clone());
            let count = move || {
                if !inputs.reads_stdin() {
                    bar.set_length(inputs.walk().filter(|input| !matches!(input, Input::Other)).count() as u64);
                    bar.set_style(style("{wide_bar} {pos}/{len} images, {rate} a second, {eta} left"));
                }
            };
            drop(std::thread::Builder::new().spawn(count));
        }
        Self { bar, started: Instant::now(), images: 0, faces: 0, failed: 0, skipped: 0, resumed: 0, failed_before: 0 }
    }

    pub fn count(&mut self, row: &Row) {
        match &row.result {
            Ok(found) => {
                (self.images, self.faces) = (self.images + 1, self.faces + found.faces.len());
                self.failed += u64::from(found.unsaved.is_some());
            }
            Err(_) => self.failed += 1,
        }
        self.bar.inc(1);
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

    /// Takes the bar away, and sums up a run that came to its end on `backend`.
    pub fn finish(self, backend: Option<Backend>) -> Outcome {
        self.bar.finish_and_clear();
        terminal::show(None);
        if let Some(backend) = backend {
            let Self { images, faces, failed, skipped, resumed, failed_before, .. } = self;
            let plural = |count: u64| if count == 1 { "" } else { "s" };
            let earlier =
                if resumed > 0 { format!(", {resumed} done before ({failed_before} failed)") } else { String::new() };
            log::log!(
                if io::stderr().is_terminal() { Level::Info } else { Level::Debug },
                "{images} image{}, {faces} face{}, {failed} failed, {skipped} skipped{earlier}, in {:.1} s on {backend}",
                plural(images),
                plural(faces as u64),
                self.started.elapsed().as_secs_f64()
            );
        }
        if self.failed + self.failed_before == 0 { Outcome::Fine } else { Outcome::SomeFailed }
    }
}
