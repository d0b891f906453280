//! Shows how a run goes: a progress bar, a message for each input that fails, and a summary.

use std::io::{self, IsTerminal};
use std::time::Duration;
use std::{fmt, thread};

use faceloc_scan::{InputCounter, Observer, Row, Summary};
use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use log::Level;

use crate::outcome::Outcome;
use crate::terminal;

const WITHOUT_TOTAL: &str = "{spinner} {pos} images, {rate} a second{msg}";
const WITH_TOTAL: &str = "{wide_bar} {pos}/{len} images, {rate} a second, {eta} left{msg}";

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
}

impl Observer for Progress {
    fn started(&mut self, counter: Option<InputCounter>) {
        if !(io::stderr().is_terminal() && log::log_enabled!(Level::Info)) {
            return;
        }
        self.bar = ProgressBar::no_length().with_style(style(WITHOUT_TOTAL));
        terminal::set_bar(Some(self.bar.clone()));

        // The bar's own steady tick panics where no thread can be had. Without these two threads,
        // the bar still moves with each image.
        let bar = self.bar.clone();
        let _ = thread::Builder::new().spawn(move || keep_ticking(&bar));
        if let Some(counter) = counter {
            let bar = self.bar.clone();
            let _ = thread::Builder::new().spawn(move || show_total(&bar, counter));
        }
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
    parts.push(format!("in {seconds:.1} s on {}", summary.backend));

    let level = if io::stderr().is_terminal() {
        Level::Info
    } else {
        Level::Debug
    };
    log::log!(level, "{}", parts.join(", "));
    Outcome::failed_if(summary.has_failures())
}
