//! The one place that decides what a graph runs on: the first tier in the list that supports it and
//! passes its self-test, and the next such tier when that one fails in mid-run.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use faceloc_cpu::CpuProgram;
use faceloc_tensor::{BackendError, Graph, NoDevices};

use super::backend::{Backend, Skipped};
use super::candidate::{TierOnDevice, candidates};
use super::devices::Devices;
use super::list::Entry;
use super::loaded::Loaded;
use super::request::Request;

/// How far down the list a graph has come.
#[derive(Default)]
pub struct FallbackState {
    /// The tier in use. There is none if all that the request allows have failed.
    pub current: Option<Current>,
    untried: VecDeque<TierOnDevice>,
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

/// What a graph is loaded with.
#[derive(Clone, Copy)]
pub struct LoadContext<'a> {
    pub graph: &'a Graph,
    pub devices: &'a Devices,
    /// The graph on the CPU in f32.
    pub reference: &'a Arc<CpuProgram>,
}

/// A line for the log, which the caller writes once it holds no lock.
pub type Announcement = (log::Level, String);

impl FallbackState {
    /// Starts the drivers of some runtimes, and lists the tiers that the request allows on them.
    /// Nothing is loaded yet.
    pub fn new(runtimes: &[&Entry], request: Request) -> Self {
        let mut choice = Self::default();
        for entry in runtimes {
            match candidates(entry, request) {
                Ok(found) => choice.untried.extend(found),
                Err(NoDevices::NotInstalled(error)) => {
                    choice.skipped.push(Skipped::new(entry.name, &error));
                    choice.cause = Some(error);
                }
                Err(NoDevices::Broken(error)) => {
                    choice.note_failure(entry.name.into(), error, false)
                }
            }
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
        while let Some(candidate) = self.untried.pop_front() {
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

    fn note_failure(&mut self, what: String, error: BackendError, was_on_cpu: bool) {
        self.skipped.push(Skipped::new(&what, &error));
        self.failure.get_or_insert(Failure {
            what,
            error,
            was_on_cpu,
        });
    }
}
