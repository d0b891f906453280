//! Finds the driver and the cards, without trusting either.

use std::ffi::CStr;
use std::fmt;

use super::api::{self, Inquiry};
use super::status::{NO_DEVICE, REINSTALL, Status};
use crate::problem::{Problem, Result};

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
        if !api::is_present() {
            return None;
        }
        let library = api::file();
        Some(match Inquiry::load() {
            Ok(inquiry) => Self {
                library,
                version: version(&inquiry),
                cards: cards(&inquiry),
            },
            Err(problem) => Self {
                library,
                version: None,
                cards: Err(problem),
            },
        })
    }
}

fn version(inquiry: &Inquiry) -> Option<Version> {
    let mut number = 0;
    // SAFETY: the pointer is to a local.
    unsafe { inquiry.cuDriverGetVersion(&mut number) }.ok()?;
    (number > 0).then_some(Version(number as u32 / 1000, number as u32 % 1000 / 10))
}

fn cards(inquiry: &Inquiry) -> Result<Vec<Card>> {
    match (count(inquiry), std::env::var_os("CUDA_VISIBLE_DEVICES")) {
        (Ok(count), _) => (0..count).map(|ordinal| card(inquiry, ordinal)).collect(),
        (Err(status), Some(visible)) if status.code == NO_DEVICE => {
            let fix = format!(
                "CUDA_VISIBLE_DEVICES is {visible:?}, which names no card: unset it or correct it"
            );
            Err(Problem::from(status).fix(fix))
        }
        (Err(status), _) => Err(status.into()),
    }
}

/// Starts the driver, and tells how many cards it has: at least one.
fn count(inquiry: &Inquiry) -> std::result::Result<usize, Status> {
    let mut count = 0;
    // SAFETY: the pointer is to a local.
    unsafe {
        inquiry.cuInit(0)?;
        inquiry.cuDeviceGetCount(&mut count)?;
    }
    if count > 0 {
        Ok(count as usize)
    } else {
        Err(Status::new("cuDeviceGetCount", NO_DEVICE))
    }
}

fn card(inquiry: &Inquiry, ordinal: usize) -> Result<Card> {
    let device = inquiry.device(ordinal)?;
    let mut name = [0u8; 256];
    let mut memory = 0;
    // SAFETY: the pointers are to locals, and the name's last byte stays zero.
    unsafe {
        inquiry.cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, device)?;
        inquiry.cuDeviceTotalMem_v2(&mut memory, device)?;
    }
    let name = CStr::from_bytes_until_nul(&name)
        .map_err(|_| Problem::new("the driver gave no name").fix(REINSTALL))?;
    let major = inquiry.attribute(device, api::COMPUTE_CAPABILITY_MAJOR)?;
    let minor = inquiry.attribute(device, api::COMPUTE_CAPABILITY_MINOR)?;
    Ok(Card {
        ordinal,
        name: name.to_string_lossy().into_owned(),
        compute: Version(major, minor),
        memory,
    })
}
