//! Shows how a run goes: a progress bar, a message for each input that fails, and a summary.

use std::io::{self, IsTerminal};
use std::time::Duration;
use std::{fmt, thread};

use faceloc_scan::{InputCounter, Observer, Row, Stage, Summary};
use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use log::Level;

use crate::outcome::Outcome;
use crate::terminal;

const WITHOUT_TOTAL: &str = "{spinner} {pos} images, {rate} a second{msg}";
const WITH_TOTAL: &str = "{wide_bar} {pos}/{len} images, {rate} a second, {eta} left{msg}";

const READING: &str = "{spinner} reading, {human_pos} so far";
const COMPARING: &str = "{wide_bar} {percent}% of the faces compared, {eta} left";
const SAVING: &str = "{wide_bar} {pos}/{len} crops, {rate} a second, {eta} left";

const TICK: Duration = Duration::from_millis(200);

/// The observer of the command's runs. Its bar shows only on a terminal.
pub struct Progress {
    bar: ProgressBar,
}

impl Progress {
    pub fn new() -> Self {
        let bar = ProgressBar::hidden();
        Self { bar }
    }

    /// Shows a new bar, if anybody watches. Returns whether it does.
    fn show(&mut self, bar: ProgressBar, template: &str) -> bool {
        if !(io::stderr().is_terminal() && log::log_enabled!(Level::Info)) {
            return false;
        }
        self.bar = bar.with_style(style(template));
        terminal::set_bar(Some(self.bar.clone()));

        // The bar's own steady tick panics where no thread can be had. Without this thread, the
        // bar still moves with each step.
        let bar = self.bar.clone();
        let _ = thread::Builder::new().spawn(move || keep_ticking(&bar));
        true
    }
}

impl Observer for Progress {
    fn started(&mut self, counter: Option<InputCounter>) {
        if self.show(ProgressBar::no_length(), WITHOUT_TOTAL)
            && let Some(counter) = counter
        {
            let bar = self.bar.clone();
            let _ = thread::Builder::new().spawn(move || show_total(&bar, counter));
        }
    }

    fn stage_started(&mut self, stage: Stage, total: u64) {
        let template = match stage {
            Stage::Reading => READING,
            Stage::Comparing => COMPARING,
            Stage::Saving => SAVING,
        };
        self.show(ProgressBar::new(total), template);
    }

    fn advanced(&mut self, amount: u64) {
        self.bar.inc(amount);
    }

    fn row(&mut self, row: &Row) {
        let path = row.origin.path.display();
        if let Ok(found) = &row.result
            && let Some(warning) = &found.warning
        {
            log::warn!("{path}: {warning}");
        }
        if let Some(failure) = row.failure() {
            log::error!("{path}: {}", failure.cause);
        }
        match row.moment {
            Some(moment) if !moment.is_last => {
                let message = format!(", {:.0} s into a video", moment.time);
                self.bar.set_message(message);
            }
            _ => {
                self.bar.set_message("");
                self.bar.inc(1);
            }
        }
    }

    fn done_before(&mut self) {
        self.bar.inc(1);
        self.bar.reset_eta();
    }

    fn ended(&mut self) {
        self.bar.finish_and_clear();
        terminal::set_bar(None);
    }
}

fn style(template: &str) -> ProgressStyle {
    let write_rate = |state: &ProgressState, to: &mut dyn fmt::Write| {
        let _ = write!(to, "{:.1}", state.per_sec());
    };
    ProgressStyle::with_template(template)
        .unwrap_or(ProgressStyle::default_bar())
        .with_key("rate", write_rate)
}

fn keep_ticking(bar: &ProgressBar) {
    while !bar.is_finished() {
        bar.tick();
        thread::sleep(TICK);
    }
}

fn show_total(bar: &ProgressBar, counter: InputCounter) {
    bar.set_length(counter.count());
    bar.set_style(style(WITH_TOTAL));
}

/// A number with its noun, such as "1 face" or "2 faces".
pub fn counted(count: u64, noun: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{plural}")
}

/// Says what a run came to. Where nobody watches, that takes `--verbose`.
pub fn sum_up(summary: &Summary) -> Outcome {
    let counts = &summary.counts;
    let mut parts = vec![counted(counts.images, "image")];
    if counts.frames > 0 {
        parts.push(counted(counts.frames, "frame"));
    }
    parts.push(counted(counts.faces, "face"));
    parts.push(format!("{} failed", counts.failed));
    parts.push(format!("{} skipped", counts.skipped));
    if counts.done_before > 0 {
        parts.push(format!(
            "{} done before ({} failed)",
            counts.done_before, counts.failed_before
        ));
    }
    let seconds = summary.started.elapsed().as_secs_f64();
    let backend = summary
        .backend
        .as_ref()
        .map(|backend| format!(" on {backend}"));
    parts.push(format!("in {seconds:.1} s{}", backend.unwrap_or_default()));
    log::log!(summary_level(), "{}", parts.join(", "));
    Outcome::failed_if(summary.has_failures())
}

/// The level of a message that is only for somebody who watches.
pub fn summary_level() -> Level {
    if io::stderr().is_terminal() {
        Level::Info
    } else {
        Level::Debug
    }
}
