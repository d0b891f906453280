//! Finds the driver and the cards, without trusting either.

use std::ffi::CStr;
use std::fmt;

use cudarc::driver::sys::CUdevice_attribute as Attribute;

use crate::driver::{self, *};
use crate::problem::{Problem, REINSTALL, Result, driver_error, incomplete};

/// A compute capability, or the CUDA version of a driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// A GPU, as the driver describes it.
#[derive(Clone, Debug)]
pub struct Card {
    /// The `N` of `cuda:N`.
    pub ordinal: usize,
    /// Such as `NVIDIA GeForce GT 710`.
    pub name: String,
    /// Compute capability.
    pub compute: Version,
    /// Bytes of memory.
    pub memory: usize,
}

/// An installed driver, working or not.
#[derive(Clone, Debug)]
pub struct Driver {
    /// The file that was loaded, where the system tells.
    pub library: Option<String>,
    /// The newest CUDA version that it runs, if it tells.
    pub version: Option<Version>,
    /// At least one card, or why there is none.
    pub cards: Result<Vec<Card>>,
}

impl Driver {
    /// Returns `None` on a machine with no NVIDIA driver.
    pub fn probe() -> Option<Self> {
        if !driver::is_present() {
            return None;
        }
        let missing = driver::missing_symbol();
        let library = library_path();
        let mut number = 0;
        // SAFETY: this symbol is the first that is looked for, and the pointer is to a local.
        let told = missing != Some("cuDriverGetVersion") && unsafe { cuDriverGetVersion(&mut number) }.is_ok();
        let version = (told && number > 0).then_some(Version(number as u32 / 1000, number as u32 % 1000 / 10));
        // Old drivers lack later functions, but can still name their cards, and then the advice can be exact.
        let cards = match missing {
            Some(symbol) if symbol.starts_with("cuDevicePrimaryCtx") || symbol.starts_with("cuFunc") => cards(),
            Some(symbol) => Err(incomplete(library.as_deref(), symbol)),
            None => cards(),
        };
        Some(Self { library, version, cards })
    }
}

fn library_path() -> Option<String> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    maps.lines()
        .filter_map(|line| Some(&line[line.find('/')?..]))
        .find(|path| path.contains("/libcuda.so"))
        .map(Into::into)
}

fn cards() -> Result<Vec<Card>> {
    let mut count = 0;
    // SAFETY: the symbols up to `cuDeviceTotalMem_v2` are present, and the pointer is to a local.
    let listed = unsafe { cuInit(0).and_then(|()| cuDeviceGetCount(&mut count)) };
    let listed = listed.and_then(|()| if count > 0 { Ok(()) } else { Err(driver_error("cuDeviceGetCount", 100)) });
    listed.map_err(|problem| match std::env::var_os("CUDA_VISIBLE_DEVICES") {
        Some(visible) if problem.reason.contains("error 100") => {
            problem.fix(format!("CUDA_VISIBLE_DEVICES is {visible:?}, which names no card: unset it or correct it"))
        }
        _ => problem,
    })?;
    (0..count as usize).map(card).collect()
}

fn card(ordinal: usize) -> Result<Card> {
    let (mut device, mut name, mut memory, mut major, mut minor) = (0, [0u8; 256], 0, 0, 0);
    // SAFETY: as in `cards`; the name's last byte stays zero.
    unsafe {
        cuDeviceGet(&mut device, ordinal as i32)?;
        cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, device)?;
        cuDeviceTotalMem_v2(&mut memory, device)?;
        cuDeviceGetAttribute(&mut major, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device)?;
        cuDeviceGetAttribute(&mut minor, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device)?;
    }
    let name = CStr::from_bytes_until_nul(&name).map_err(|_| Problem::new("the driver gave no name").fix(REINSTALL))?;
    Ok(Card {
        ordinal,
        name: name.to_string_lossy().into_owned(),
        compute: Version(major as u32, minor as u32),
        memory,
    })
}
