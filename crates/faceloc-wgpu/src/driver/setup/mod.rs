//! What the file system tells of this machine's GPUs and drivers. Starting the drivers can take a
//! third of a second, and this spares it to a run that would not use them.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod other_systems;
mod stamp;

#[cfg(target_os = "linux")]
pub use linux::{may_load_vulkan, standing, why_no_gpu};
#[cfg(not(target_os = "linux"))]
pub use other_systems::{may_load_vulkan, standing, why_no_gpu};
