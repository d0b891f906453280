//! A GPU that is [on trial](faceloc_tensor::Standing::OnTrial) is used unasked only once it has
//! passed its self-test and beaten this machine's CPU. The verdicts are kept in a file, so a later
//! run that ends up on the CPU starts no driver at all.
//!
//! A crash is remembered for a device with its driver, or for the whole setup if it came while the
//! devices were being listed. Speed is remembered for each network, since a small GPU can win with
//! one and lose with another.

use std::time::Duration;

use faceloc_tensor::{BackendError, DeviceInfo, NoDevices, Standing};

use super::candidate::{TierOnDevice, candidates};
use super::devices::LoadContext;
use super::list::Entry;
use super::loaded::Loaded;
use super::race;
use super::request::Request;
use super::trial_file::{PassedOver, Record, TrialFile, Verdict};
use crate::weights::sha256;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// So many digits of a hash stand for a setup or a network in a subject.
const HASH_DIGITS: usize = 16;

/// Behind a screen, the CPU searches a photo about this many times as fast. A GPU has no screen.
const SCREENS_GAIN: u32 = 4;

/// What has come of a runtime's trials.
#[derive(Default)]
pub struct Admission {
    /// The tiers of the first device that has passed, if one has.
    pub tiers: Vec<TierOnDevice>,
    pub passed_over: Vec<PassedOver>,
    /// What the user is told now, and not in later runs.
    pub news: Option<String>,
}

/// The trials of one runtime for one graph.
struct Trials<'a> {
    entry: &'a Entry,
    setup: &'a str,
    request: Request,
    context: LoadContext<'a>,
    file: &'a TrialFile,
    /// Stands for the graph, and for all that its speed on the CPU depends on.
    network: String,
    admission: Admission,
    /// Whether the next run would come to the same outcome.
    is_final: bool,
}

/// Tries a runtime's devices in their order, unless their verdicts are known.
pub fn admit(entry: &Entry, setup: &str, request: Request, context: LoadContext<'_>) -> Admission {
    let graph = context.graph;
    let for_speed = (request, request.isa().name());
    let mut trials = Trials {
        entry,
        setup,
        request,
        context,
        file: &context.devices.trial_file,
        network: short_hash(&format!("{graph} {:?} {for_speed:?}", graph.input())),
        admission: Admission::default(),
        is_final: true,
    };
    if let Err(error) = trials.run() {
        trials
            .admission
            .passed_over
            .push(PassedOver::new(entry.name, error, true));
    }
    trials.admission
}

/// Runs `list`, which starts a runtime's drivers, unless that has crashed before. Without a file to
/// remember a crash in, it just runs.
pub fn guard_listing<T>(
    entry: &Entry,
    file: &TrialFile,
    list: impl FnOnce() -> T,
) -> Result<T, BackendError> {
    match entry.standing() {
        Standing::OnTrial { setup } => guard_if_possible(entry, file, &setup_subject(&setup), list),
        Standing::Trusted | Standing::NoGpu(_) => Ok(list()),
    }
}

/// Does the same for some `work` on one device.
pub fn guard_device<T>(
    entry: &Entry,
    info: &DeviceInfo,
    file: &TrialFile,
    work: impl FnOnce() -> T,
) -> Result<T, BackendError> {
    match entry.standing() {
        Standing::OnTrial { .. } => guard_if_possible(entry, file, &device_subject(info), work),
        Standing::Trusted | Standing::NoGpu(_) => Ok(work()),
    }
}

/// Fails if a device has crashed in a trial.
pub fn check_no_crash(
    entry: &Entry,
    info: &DeviceInfo,
    file: &TrialFile,
) -> Result<(), BackendError> {
    let subject = device_subject(info);
    if !matches!(entry.standing(), Standing::OnTrial { .. }) || file.outcome(&subject).is_some() {
        return Ok(());
    }
    file.open()
        .map_or(Ok(()), |record| record.check_no_crash(&subject))
}

fn guard_if_possible<T>(
    entry: &Entry,
    file: &TrialFile,
    subject: &str,
    work: impl FnOnce() -> T,
) -> Result<T, BackendError> {
    if file.outcome(subject).is_some() {
        return Ok(work());
    }
    match file.open() {
        Ok(mut record) => record.guard(entry, subject, work),
        Err(_) => Ok(work()),
    }
}

fn setup_subject(setup: &str) -> String {
    format!("faceloc {VERSION} with the drivers {}", short_hash(setup))
}

fn device_subject(info: &DeviceInfo) -> String {
    format!("faceloc {VERSION} on {} with {}", info.name, info.driver)
}

fn short_hash(text: &str) -> String {
    sha256(text.as_bytes())[..HASH_DIGITS].into()
}

impl Trials<'_> {
    fn run(&mut self) -> Result<(), BackendError> {
        let summary = self.with_network(&setup_subject(self.setup));
        if let Some(Verdict::Unused(all)) = self.file.outcome(&summary) {
            self.admission.passed_over = all;
            return Ok(());
        }
        let found = self.list()?;
        for tiers in found.chunk_by(|first, second| first.device == second.device) {
            let Some(passed_over) = self.judge(tiers)? else {
                self.admission.tiers = tiers.to_vec();
                return Ok(());
            };
            self.admission.passed_over.push(passed_over);
        }
        if !self.is_final {
            return Ok(());
        }
        let unused = Verdict::Unused(self.admission.passed_over.clone());
        self.file.open()?.note(&summary, unused)
    }

    fn with_network(&self, subject: &str) -> String {
        format!("{subject}, for the network {}", self.network)
    }

    /// Starts the drivers.
    fn list(&mut self) -> Result<Vec<TierOnDevice>, BackendError> {
        let subject = setup_subject(self.setup);
        let list = || candidates(self.entry, self.request);
        let listed = match self.file.outcome(&subject) {
            Some(_) => list(),
            None => self.file.open()?.guard(self.entry, &subject, list)?,
        };
        match listed {
            Ok(found) => Ok(found),
            Err(NoDevices::Broken(error)) => Err(error),
            Err(NoDevices::NotInstalled(error)) => {
                self.admission
                    .passed_over
                    .push(PassedOver::new(self.entry.name, error, false));
                Ok(Vec::new())
            }
        }
    }

    /// Why the device with these `tiers` is not used, unless it has passed.
    fn judge(&mut self, tiers: &[TierOnDevice]) -> Result<Option<PassedOver>, BackendError> {
        let info = tiers[0].hardware.info();
        let passed_over = |error, is_fault| PassedOver::new(tiers[0].name(), error, is_fault);
        if let Err(error) = tiers[tiers.len() - 1].supports(self.context.graph) {
            return Ok(Some(passed_over(error, !info.is_software)));
        }
        let subject = device_subject(&info);
        let for_network = self.with_network(&subject);
        let recall = |verdict: &Verdict| match verdict {
            Verdict::Unused(all) => all
                .first()
                .map(|why| passed_over(why.error(), why.is_fault)),
            Verdict::Begun | Verdict::Passed => None,
        };
        if let Some(verdict) = self.file.outcome(&for_network) {
            return Ok(recall(&verdict));
        }
        let mut record = self.file.open()?;
        // Another process may have held this trial while this one waited for the lock.
        if let Some(verdict) = record.verdict(&for_network) {
            return Ok(recall(verdict));
        }
        if let Err(error) = record.check_no_crash(&subject) {
            return Ok(Some(passed_over(error, true)));
        }

        let outcome = match record.guard(self.entry, &subject, || self.race(tiers))? {
            Ok((on_gpu, on_cpu)) if on_gpu < on_cpu => None,
            Ok((on_gpu, on_cpu)) => {
                let error = slower(&tiers[0], on_gpu, on_cpu, &record);
                self.admission.news =
                    Some(format!("{} is not used: {}", info.name, error.with_fix()));
                Some(passed_over(error, false))
            }
            // The memory may be free again in the next run.
            Err(error) if error.is_out_of_memory() => {
                self.is_final = false;
                return Ok(Some(passed_over(error, true)));
            }
            Err(error) => Some(passed_over(with_retry(error, &record), true)),
        };
        let verdict = outcome
            .clone()
            .map_or(Verdict::Passed, |why| Verdict::Unused(vec![why]));
        record.note(&for_network, verdict)?;
        Ok(outcome)
    }

    /// The time for an image on the device, and that on the CPU.
    fn race(&self, tiers: &[TierOnDevice]) -> Result<(Duration, Duration), BackendError> {
        let on_gpu = self.time_the_first_that_works(tiers)?;
        let on_cpu = candidates(Entry::cpu(), self.request).unwrap_or_default();
        let gain = if self.request.is_screened {
            SCREENS_GAIN
        } else {
            1
        };
        Ok((on_gpu, self.time_the_first_that_works(&on_cpu)? / gain))
    }

    fn time_the_first_that_works(&self, tiers: &[TierOnDevice]) -> Result<Duration, BackendError> {
        let mut last_error = BackendError::new("it has no kernels");
        for tier in tiers {
            match self.load(tier) {
                Ok(loaded) => return race::time(&*loaded.program, self.context.graph),
                Err(error) => last_error = error,
            }
        }
        Err(last_error)
    }

    fn load(&self, tier: &TierOnDevice) -> Result<Loaded, BackendError> {
        let LoadContext {
            graph,
            devices,
            reference,
        } = self.context;
        tier.supports(graph)?;
        Loaded::new(tier, &devices.open(tier)?, graph, reference)
    }
}

fn slower(
    tier: &TierOnDevice,
    on_gpu: Duration,
    on_cpu: Duration,
    record: &Record,
) -> BackendError {
    let reason = format!(
        "in its trial with this model it took {on_gpu:.1?} for an image, and the CPU {on_cpu:.1?}"
    );
    let fix = format!(
        "use it all the same with --device {}, or {}",
        tier.device,
        record.how_to_retry()
    );
    BackendError::new(reason).fix(fix)
}

fn with_retry(error: BackendError, record: &Record) -> BackendError {
    let fix = match &error.fix {
        Some(fix) => format!("{fix}, or {}", record.how_to_retry()),
        None => record.how_to_retry(),
    };
    error.fix(fix)
}
