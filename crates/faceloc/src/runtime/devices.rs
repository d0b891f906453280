//! The one set of devices that a detector has opened. All of its networks borrow them, and so share
//! one number of threads and one budget of memory on each card.
//!
//! The set also owns the programs that run on those devices. So when one network finds that a card
//! has failed, everything on the card is freed, and the other networks load their graphs again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::{Duration, Instant};

use faceloc_cpu::Cpu;
use faceloc_tensor::{BackendError, DeviceOptions};

use super::candidate::Candidate;
use super::list::Device;
use super::loaded::{Loaded, Opened};
use super::request::Request;

/// How long closing a device waits for the calls that are still running on it. If they take longer,
/// the device stays open and is used again as it is.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const BETWEEN_LOOKS: Duration = Duration::from_millis(1);

/// The devices of one detector or recognizer.
pub struct Devices {
    cpu: Cpu,
    options: DeviceOptions,
    open: Mutex<HashMap<Device, Tenancy>>,
}

/// What is on one device. The device is open for as long as a program, or a search for a working
/// tier, holds it.
#[derive(Default)]
struct Tenancy {
    device: Weak<Opened>,
    /// This outlives `device` by the time that freeing the device takes.
    until_freed: Weak<()>,
    programs: Vec<Arc<Loaded>>,
}

impl Devices {
    /// Opens nothing but the CPU, which starts no thread yet.
    pub fn new(request: Request) -> Arc<Self> {
        Arc::new(Self {
            cpu: Cpu::new(request.threads),
            options: request.device_options(),
            open: Mutex::default(),
        })
    }

    /// The threads and the memory for all work on the processor.
    pub fn cpu(&self) -> &Cpu {
        &self.cpu
    }

    fn tenancies(&self) -> MutexGuard<'_, HashMap<Device, Tenancy>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A candidate's device, which is opened unless it is open already.
    pub(super) fn open(&self, candidate: &Candidate) -> Result<Arc<Opened>, BackendError> {
        let mut tenancies = self.tenancies();
        let tenancy = tenancies.entry(candidate.device).or_default();
        if let Some(opened) = tenancy.device.upgrade() {
            return Ok(opened);
        }
        let opened = Arc::new(Opened::new(if candidate.is_cpu() {
            Box::new(self.cpu.clone())
        } else {
            candidate.hardware.open(&self.options)?
        }));
        tenancy.device = Arc::downgrade(&opened);
        tenancy.until_freed = opened.until_freed();
        Ok(opened)
    }

    /// Keeps a program until its device is closed.
    pub(super) fn keep(&self, loaded: Loaded) -> Weak<Loaded> {
        let loaded = Arc::new(loaded);
        let handle = Arc::downgrade(&loaded);
        let mut tenancies = self.tenancies();
        tenancies
            .entry(loaded.candidate.device)
            .or_default()
            .programs
            .push(loaded);
        handle
    }

    /// Frees the device that a program has failed on, with all its programs. A driver gives a
    /// working context again only once the broken one has no user left.
    pub(super) fn close_after_failure(&self, failed: &Weak<Loaded>) {
        let is_failed = |program: &Arc<Loaded>| Arc::downgrade(program).ptr_eq(failed);
        let mut tenancies = self.tenancies();
        let mut all = tenancies.values_mut();
        // If no device has the program, another network has met the same failure first.
        let Some(tenancy) = all.find(|tenancy| tenancy.programs.iter().any(is_failed)) else {
            return;
        };
        tenancy.programs.clear();
        let deadline = Instant::now() + LONGEST_WAIT;
        while tenancy.until_freed.strong_count() > 0 && Instant::now() < deadline {
            thread::sleep(BETWEEN_LOOKS);
        }
    }
}
