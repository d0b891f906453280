//! Where a graph runs: what the user allows, the devices, the self-test and falling back.
//!
//! It knows no model, and only `list.rs` knows a maker of devices.

mod backend;
mod candidate;
mod choice;
mod device_tests;
mod devices;
mod list;
mod loaded;
mod network;
mod numbering;
mod race;
mod request;
mod self_test;
mod survey;
#[cfg(test)]
mod tests;
mod trial_file;
mod trials;

pub use backend::{Backend, Skipped};
pub use devices::Devices;
pub use list::{Decoder, Device, KERNEL_NAMES, Kernels, device_names};
pub use network::{Network, PackedGraph, run_on_cpu};
pub use request::Request;
pub use survey::{
    DeviceVerdicts, TierVerdict, diagnoses, hold_gpus, test_gpus, usable, why_no_gpu,
};
pub use trial_file::TrialFile;
