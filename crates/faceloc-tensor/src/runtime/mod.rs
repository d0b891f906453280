//! What a runtime offers. A [`Runtime`] finds its [`Device`]s, a device says which [`Tier`]s of
//! kernels it has and which graphs those support, and an [`OpenDevice`] loads a graph as a
//! [`Program`]. All of these traits are object-safe, so that one list can hold every runtime.

mod device;
mod device_input;
mod diagnosis;
mod options;
mod program;

pub use device::{
    Device, DeviceInfo, DeviceOptions, KernelChoice, NoDevices, OpenDevice, Precision, Runtime,
    Standing, Tier, TierRequest,
};
pub use device_input::{DecodeInto, DeviceInput, DeviceJob, Jpeg, JpegInput, Searched, Treatment};
pub use diagnosis::{Diagnosis, Finding};
pub use options::RunOptions;
pub use program::{Job, Program, Stage};
