//! From a runtime to a loaded graph.

use std::any::Any;
use std::fs::File;
use std::sync::Arc;

use super::diagnosis::Diagnosis;
use super::program::Program;
use crate::error::BackendError;
use crate::graph::Graph;

/// One way to reach devices, such as the processor's own instructions or a maker's driver.
pub trait Runtime: Send + Sync {
    /// Starts the driver if there is one, and lists at least one device, best first.
    fn devices(&self) -> Result<Vec<Arc<dyn Device>>, NoDevices>;

    /// Whether this process was forked from one that had started a driver which does not survive
    /// that. Asking does not start the driver.
    fn is_spoiled_by_fork(&self) -> bool {
        false
    }

    /// Whether its devices have to prove themselves before they are used unasked. Asking does not
    /// start the driver, and takes well under a millisecond.
    fn standing(&self) -> Standing {
        Standing::Trusted
    }

    /// What `faceloc doctor` says of this runtime, beside its devices.
    fn diagnose(&self) -> Diagnosis;

    /// What it says instead if the driver may not be started, for the reason in `error`.
    fn diagnose_unstarted(&self, error: BackendError) -> Diagnosis {
        Diagnosis {
            lines: vec![("Driver", error.into())],
            ..Diagnosis::default()
        }
    }

    /// While the result lives, a request to end the process, such as Ctrl-C, first has `words`
    /// written to `file`. A runtime on trial offers this, so that the request is not taken for a
    /// crash of its driver.
    fn leave_last_words(&self, _file: File, _words: &'static [u8]) -> Box<dyn Any> {
        Box::new(())
    }
}

/// What is known of a runtime's devices before its driver has been started.
#[derive(Clone, Debug)]
pub enum Standing {
    /// They are faster than the processor, or are the processor.
    Trusted,
    /// They may be slower than the processor, and their drivers may crash.
    OnTrial {
        /// Some text that changes whenever the machine's GPUs or their drivers do.
        setup: String,
    },
    /// The machine shows no GPU, for this reason.
    NoGpu(BackendError),
}

/// Why a runtime has no device.
#[derive(Clone, Debug)]
pub enum NoDevices {
    /// The machine has no driver for it, which is usual and deserves no warning.
    NotInstalled(BackendError),
    /// A driver is installed and does not work, so the user is warned.
    Broken(BackendError),
}

/// A processor or a card, before anything has been allocated on it.
pub trait Device: Send + Sync {
    /// What the device is.
    fn info(&self) -> DeviceInfo;

    /// The tiers to try, fastest first. The caller passes over those that the user did not name.
    fn tiers(&self, request: TierRequest<'_>) -> Vec<Tier>;

    /// Fails if one of this device's tiers cannot run a graph, and names what stands in the way.
    /// This is cheap, and allocates nothing on the device.
    fn supports(&self, tier: &Tier, graph: &Graph) -> Result<(), BackendError>;

    /// Starts what the device's programs share. It is freed once the result and all the programs
    /// that it has loaded are dropped.
    fn open(&self, options: &DeviceOptions) -> Result<Box<dyn OpenDevice>, BackendError>;
}

/// A device with its threads or its context, and one budget of memory for all its programs.
pub trait OpenDevice: Send + Sync {
    /// Chooses the kernels for a graph, and packs its weights for them. It fails where
    /// [`Device::supports`] does. Whether the kernels compute the right thing is for the caller
    /// to test.
    fn load(
        &self,
        tier: &Tier,
        graph: &Graph,
        kernels: KernelChoice,
    ) -> Result<Box<dyn Program>, BackendError>;
}

/// A description of a [`Device`].
#[derive(Clone, Debug, Default)]
pub struct DeviceInfo {
    /// The device's number among those of its runtime.
    pub ordinal: usize,
    /// The product's name.
    pub name: String,
    /// What else `faceloc doctor` prints about it, such as its memory.
    pub summary: String,
    /// The same facts, as keys for the report's JSON.
    pub json: serde_json::Map<String, serde_json::Value>,
    /// What the user can do if the device computes wrong results.
    pub fix_for_wrong_results: Option<&'static str>,
    /// Its place on the PCI bus, such as `0000:01:00`, by which two runtimes know the same card.
    pub bus: Option<String>,
    /// The name and the version of its driver, if it is [on trial](Standing::OnTrial).
    pub driver: String,
    /// Whether it only imitates a GPU on the processor.
    pub is_software: bool,
}

/// The limits and choices that a user can set for a device.
#[derive(Clone, Debug)]
pub struct DeviceOptions {
    /// The most threads that work for the device at once.
    pub threads: usize,
    /// The most bytes of the device's own memory to take.
    pub memory: Option<usize>,
    /// The name of a library that should decode JPEGs, if the user asked for one.
    pub jpeg_library: Option<&'static str>,
}

/// The type that a tier multiplies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Single precision.
    F32,
    /// Half precision.
    F16,
    /// The upper half of an f32, which has eight significant bits.
    Bf16,
}

impl Precision {
    /// How far a score may be from the one computed in f32, as a share of the largest score.
    pub fn tolerance(self) -> f32 {
        match self {
            Self::F32 => 1e-4,
            Self::F16 => 1e-2,
            Self::Bf16 => 4e-2,
        }
    }
}

/// What the user has asked of a device's tiers.
#[derive(Clone, Copy, Debug, Default)]
pub struct TierRequest<'a> {
    /// Without one, the device takes the precision that is fastest on it.
    pub precision: Option<Precision>,
    /// Whether the graph's results are meant to be exact on a processor, which then takes bf16 only
    /// if it is asked to.
    pub is_exact: bool,
    /// The name of the only tier that is wanted.
    pub name: Option<&'a str>,
}

/// A set of kernels on a device.
#[derive(Clone, Debug)]
pub struct Tier {
    /// The name that users give, such as `avx2`.
    pub name: &'static str,
    /// The precision that it would run in.
    pub precision: Precision,
    /// Why the device, its driver or the request rules it out for every graph.
    pub refusal: Option<BackendError>,
    /// Whether this is the tier that asks least of the device, so that its refusal is the best
    /// account of why the device goes unused.
    pub is_baseline: bool,
    /// Whether the user asked for this tier by its name. A device may then accept a graph that it
    /// would otherwise leave to a faster tier.
    pub is_named: bool,
}

/// Which of its kernels a runtime may choose from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelChoice {
    /// The fastest for each group of nodes, which users always get.
    Fastest,
    /// Only each op's general kernel, with nothing fused. Tests run every model this way too.
    General,
}
