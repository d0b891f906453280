//! Loads the simulated libraries into this process, and reaches the driver's settings and counts
//! for the calling thread.

use std::ffi::{CStr, c_char, c_long};
use std::sync::LazyLock;

use faceloc_cuda::Tier;
use libloading::Library;

use crate::checks::subject::Subject;

/// The driver and nvJPEG. Once they are loaded, their names find them and no others.
static LIBRARIES: LazyLock<[Library; 2]> = LazyLock::new(|| {
    let files = [
        (faceloc_simulator::DRIVER, "libcuda.so.1"),
        (faceloc_simulator::NVJPEG, "libnvjpeg.so.13"),
    ];
    // SAFETY: the libraries are this workspace's own.
    files.map(|(folder, name)| unsafe { Library::new(format!("{folder}/{name}")) }.unwrap())
});

/// Loads the simulated driver, and returns one of its tiers.
pub fn simulated(tier: Tier) -> Subject {
    LazyLock::force(&LIBRARIES);
    Subject::of(tier)
}

pub fn set(setting: &CStr, value: c_long) {
    // SAFETY: the signature is the one in `api.cpp`.
    unsafe {
        LIBRARIES[0]
            .get::<unsafe extern "C" fn(*const c_char, c_long)>("simSet")
            .unwrap()(setting.as_ptr(), value)
    }
}

/// A count since it was last taken.
pub fn take(count: &CStr) -> c_long {
    // SAFETY: the signature is the one in `api.cpp`.
    unsafe {
        LIBRARIES[0]
            .get::<unsafe extern "C" fn(*const c_char) -> c_long>("simTake")
            .unwrap()(count.as_ptr())
    }
}
