//! The one set of devices that a detector has opened. All of its networks borrow them, and so share
//! one number of threads and one budget of memory on each card.
//!
//! The set also owns the programs that run on those devices. So when one network finds that a card
//! has failed, everything on the card is freed, and the other networks load their graphs again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::{Duration, Instant};

use faceloc_cpu::{Cpu, CpuProgram};
use faceloc_tensor::{BackendError, DeviceOptions, Graph};

use super::candidate::{DeviceKey, TierOnDevice};
use super::loaded::{Loaded, Opened};
use super::request::Request;
use super::trial_file::TrialFile;

/// How long closing a device waits for the calls that are still running on it. If they take longer,
/// the device stays open and is used again as it is.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// The devices of one detector or recognizer.
pub struct Devices {
    cpu: Cpu,
    options: DeviceOptions,
    pub(super) trial_file: TrialFile,
    open: Mutex<HashMap<DeviceKey, DeviceState>>,
    /// Held while a network looks for a tier, and while a device is closed.
    changing: Mutex<()>,
}

/// What a graph is loaded with.
#[derive(Clone, Copy)]
pub struct LoadContext<'a> {
    pub graph: &'a Graph,
    pub devices: &'a Devices,
    /// The graph on the CPU in f32.
    pub reference: &'a Arc<CpuProgram>,
}

/// What is on one device. The device is open for as long as a program, or a search for a working
/// tier, holds it.
#[derive(Default)]
struct DeviceState {
    device: Weak<Opened>,
    /// This outlives `device` by the time that freeing the device takes.
    until_freed: Weak<()>,
    programs: Vec<Arc<Loaded>>,
}

impl Devices {
    /// Opens nothing but the CPU, which starts no thread yet.
    pub fn new(request: Request, trial_file: TrialFile) -> Arc<Self> {
        Arc::new(Self {
            cpu: Cpu::new(request.threads),
            options: request.device_options(),
            trial_file,
            open: Mutex::default(),
            changing: Mutex::default(),
        })
    }

    /// The threads and the memory for all work on the processor.
    pub fn cpu(&self) -> &Cpu {
        &self.cpu
    }

    fn states(&self) -> MutexGuard<'_, HashMap<DeviceKey, DeviceState>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps other networks from loading or closing anything until the result is dropped. A network
    /// that is loading holds its device open, so closing that has to wait for it.
    pub(super) fn lock_for_change(&self) -> MutexGuard<'_, ()> {
        self.changing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A candidate's device, which is opened unless it is open already.
    pub(super) fn open(&self, candidate: &TierOnDevice) -> Result<Arc<Opened>, BackendError> {
        let mut states = self.states();
        let state = states.entry(candidate.device_key()).or_default();
        if let Some(opened) = state.device.upgrade() {
            return Ok(opened);
        }
        let opened = Arc::new(Opened::new(if candidate.is_cpu() {
            Box::new(self.cpu.clone())
        } else {
            candidate.hardware.open(&self.options)?
        }));
        state.device = Arc::downgrade(&opened);
        state.until_freed = opened.until_freed();
        Ok(opened)
    }

    /// Keeps a program until its device is closed.
    pub(super) fn keep(&self, loaded: Loaded) -> Weak<Loaded> {
        let loaded = Arc::new(loaded);
        let handle = Arc::downgrade(&loaded);
        let mut states = self.states();
        states
            .entry(loaded.candidate.device_key())
            .or_default()
            .programs
            .push(loaded);
        handle
    }

    /// Frees the device that a program has failed on, with all its programs. A driver gives a
    /// working context again only once the broken one has no user left.
    pub(super) fn close_after_failure(&self, failed: &Weak<Loaded>) {
        let is_failed = |program: &Arc<Loaded>| Arc::downgrade(program).ptr_eq(failed);
        let _changing = self.lock_for_change();
        let mut states = self.states();
        let mut all = states.values_mut();
        // If no device has the program, another network has met the same failure first.
        let Some(state) = all.find(|state| state.programs.iter().any(is_failed)) else {
            return;
        };
        state.programs.clear();
        let deadline = Instant::now() + LONGEST_WAIT;
        while state.until_freed.strong_count() > 0 && Instant::now() < deadline {
            thread::sleep(POLL_INTERVAL);
        }
    }
}
