//! The one place that decides what a graph runs on: the first tier in the list that supports it and
//! passes its self-test, and the next such tier when that one fails in mid-run.

use std::collections::VecDeque;
use std::sync::Weak;

use faceloc_tensor::{BackendError, NoDevices, Standing};

use super::backend::{Backend, Skipped};
use super::candidate::{TierOnDevice, candidates};
use super::devices::LoadContext;
use super::list::Entry;
use super::loaded::Loaded;
use super::request::Request;
use super::trials;

/// How far down the list a graph has come.
pub struct FallbackState {
    request: Request,
    /// The tier in use. There is none if all that the request allows have failed.
    pub current: Option<Current>,
    untried: VecDeque<TierOnDevice>,
    /// The runtimes whose drivers are started only once all that is `untried` has failed.
    unstarted: VecDeque<Entry>,
    /// What a trial has found, which the user has not been told yet.
    news: Option<String>,
    pub skipped: Vec<Skipped>,
    /// The first failure that the user has not been told of yet.
    failure: Option<Failure>,
    /// The best account of why nothing faster runs.
    pub cause: Option<BackendError>,
}

pub struct Current {
    pub candidate: TierOnDevice,
    /// The program is gone if its device was closed after another graph's failure.
    pub loaded: Weak<Loaded>,
}

struct Failure {
    what: String,
    error: BackendError,
    was_on_cpu: bool,
}

/// A line for the log, which the caller writes once it holds no lock.
pub type Announcement = (log::Level, String);

impl FallbackState {
    /// Starts the driver of the first of some runtimes, unless that is on trial. Nothing is loaded
    /// yet.
    pub fn new(runtimes: &[&Entry], request: Request) -> Self {
        let mut choice = Self {
            request,
            current: None,
            untried: VecDeque::new(),
            unstarted: runtimes.iter().map(|&&entry| entry).collect(),
            news: None,
            skipped: Vec::new(),
            failure: None,
            cause: None,
        };
        let is_trusted = |entry: &mut Entry| matches!(entry.standing(), Standing::Trusted);
        if let Some(first) = choice.unstarted.pop_front_if(is_trusted) {
            choice.start(&first);
        }
        choice
    }

    /// Gives up the current tier, which has failed in mid-run.
    pub fn give_up_current(&mut self, error: BackendError) {
        if let Some(Current { candidate, .. }) = self.current.take() {
            self.note_failure(candidate.name(), error, candidate.is_cpu());
        }
    }

    /// Makes the current tier the next to try again, since its program is gone.
    pub fn retry_current(&mut self) {
        if let Some(current) = self.current.take() {
            self.untried.push_front(current.candidate);
        }
    }

    /// Tries tiers until one works, and returns what the user should hear of it.
    pub fn advance(&mut self, context: LoadContext<'_>) -> Option<Announcement> {
        let refusal = self.load_first_that_works(context);
        let failure = self.failure.take();
        let news = self.news.take();
        let error = failure
            .as_ref()
            .map(|failure| failure.error.clone())
            .or(refusal);
        if error.is_some() {
            self.cause.clone_from(&error);
        }

        let candidate = &self.current.as_ref()?.candidate;
        let running = candidate.describe();
        let reason = match failure {
            Some(Failure {
                what,
                error,
                was_on_cpu,
            }) if was_on_cpu || !candidate.is_cpu() => {
                format!("{what} failed: {}", error.with_fix())
            }
            _ if candidate.is_cpu() && news.is_some() => news?,
            _ if candidate.is_cpu() => {
                // Nothing has gone wrong on a machine that has no GPU's driver, so nothing is said.
                let error = error?;
                format!("the GPU cannot be used: {}", error.with_fix())
            }
            _ => return Some((log::Level::Debug, format!("running on {running}"))),
        };
        Some((
            log::Level::Warn,
            format!("running on {running}, because {reason}"),
        ))
    }

    /// What runs now, if anything does.
    pub fn running(&self) -> Option<Backend> {
        Some(self.current.as_ref()?.candidate.describe())
    }

    /// Returns the best reason why the tiers that were passed over did not apply.
    fn load_first_that_works(&mut self, context: LoadContext<'_>) -> Option<BackendError> {
        let _changing = context.devices.lock_for_change();
        let mut refusal = None;
        // Opening a card takes a second, so it stays open from one of its tiers to the next.
        let mut held_open = Vec::new();
        while let Some(candidate) = self.next_candidate(context) {
            if let Err(error) = candidate.supports(context.graph) {
                self.skipped.push(Skipped::new(candidate.name(), &error));
                // A tier of the CPU that is passed over says nothing of why no GPU runs.
                let is_cause = !candidate.is_cpu() || self.untried.is_empty();
                if is_cause && (candidate.tier.is_baseline || refusal.is_none()) {
                    refusal = Some(error);
                }
                continue;
            }
            let loaded = context.devices.open(&candidate).and_then(|device| {
                held_open.push(device.clone());
                Loaded::new(&candidate, &device, context.graph, context.reference)
            });
            match loaded {
                Ok(loaded) => {
                    let loaded = context.devices.keep(loaded);
                    self.current = Some(Current { candidate, loaded });
                    break;
                }
                Err(error) => self.note_failure(candidate.name(), error, candidate.is_cpu()),
            }
        }
        refusal
    }

    /// The next tier in the list. Its runtime is started if need be.
    fn next_candidate(&mut self, context: LoadContext<'_>) -> Option<TierOnDevice> {
        while self.untried.is_empty() {
            let entry = self.unstarted.pop_front()?;
            match entry.standing() {
                Standing::OnTrial { setup } if self.request.is_auto() => {
                    self.start_on_trial(&entry, &setup, context)
                }
                Standing::NoGpu(error) if self.request.is_auto() => {
                    self.note_absence(entry.name.into(), error)
                }
                _ => self.start(&entry),
            }
        }
        self.untried.pop_front()
    }

    /// Starts a runtime's driver, and lists the tiers that the request allows on its devices.
    fn start(&mut self, entry: &Entry) {
        match candidates(entry, self.request) {
            Ok(found) => self.untried.extend(found),
            Err(NoDevices::NotInstalled(error)) => self.note_absence(entry.name.into(), error),
            Err(NoDevices::Broken(error)) => self.note_failure(entry.name.into(), error, false),
        }
    }

    fn start_on_trial(&mut self, entry: &Entry, setup: &str, context: LoadContext<'_>) {
        let admission = trials::admit(entry, setup, self.request, context);
        self.untried.extend(admission.tiers);
        self.news = admission.news;
        for passed_over in admission.passed_over {
            let error = passed_over.error();
            if passed_over.is_fault {
                self.note_failure(passed_over.what, error, false);
            } else {
                self.note_absence(passed_over.what, error);
            }
        }
    }

    /// Notes something that is not used, although nothing has gone wrong.
    fn note_absence(&mut self, what: String, error: BackendError) {
        self.skipped.push(Skipped::new(what, &error));
        self.cause = Some(error);
    }

    fn note_failure(&mut self, what: String, error: BackendError, was_on_cpu: bool) {
        self.skipped.push(Skipped::new(&what, &error));
        self.failure.get_or_insert(Failure {
            what,
            error,
            was_on_cpu,
        });
    }
}
