//! Windows and macOS, which always have a graphics driver.

use std::path::PathBuf;

use faceloc_tensor::{BackendError, Standing};

use super::stamp::stamp;

fn system_folder() -> PathBuf {
    let windows = std::env::var_os("SystemRoot").unwrap_or_else(|| r"C:\Windows".into());
    PathBuf::from(windows).join("System32")
}

/// Windows would look for a loader that it lacks in the working folder too.
pub fn may_load_vulkan() -> bool {
    !cfg!(windows) || system_folder().join("vulkan-1.dll").is_file()
}

pub fn standing() -> Standing {
    let changes_with_drivers = if cfg!(windows) {
        system_folder().join(r"DriverStore\FileRepository")
    } else {
        "/System/Library/CoreServices/SystemVersion.plist".into()
    };
    let setup = stamp(&changes_with_drivers);
    Standing::OnTrial { setup }
}

/// The account for when the drivers list no GPU.
pub fn why_no_gpu() -> BackendError {
    BackendError::new("the system offers no GPU").fix("install the driver of the GPU's maker")
}
