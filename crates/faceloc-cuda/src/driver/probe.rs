//! Finds the driver and its cards. Either may be missing or broken.

use cudarc::driver::sys::CUresult::CUDA_ERROR_NO_DEVICE;

use super::device::{Card, Version};
use super::functions::{self, TO_LIST_CARDS, call};
use super::status::DriverError;
use crate::problem::{Problem, Result};

/// An installed driver, working or not.
#[derive(Clone, Debug)]
pub struct Driver {
    /// The file that was loaded, where the system tells.
    pub library: Option<String>,
    /// The newest CUDA version that the driver runs, if it tells.
    pub version: Option<Version>,
    /// At least one card, or why there is none.
    pub cards: Result<Vec<Card>>,
}

impl Driver {
    /// Returns `None` on a machine with no NVIDIA driver.
    pub fn probe() -> Option<Self> {
        if !functions::is_installed() {
            return None;
        }
        let library = functions::file();
        if let Err(problem) = functions::require(TO_LIST_CARDS) {
            return Some(Self {
                library,
                version: None,
                cards: Err(problem),
            });
        }
        Some(Self {
            library,
            version: cuda_version(),
            cards: cards(),
        })
    }
}

fn cuda_version() -> Option<Version> {
    let mut number = 0;
    // SAFETY: the pointer is to a local.
    unsafe { call!(cuDriverGetVersion(&mut number)) }.ok()?;
    if number <= 0 {
        return None;
    }
    // CUDA 11.3 is given as 11030.
    let number = number as u32;
    Some(Version(number / 1000, number % 1000 / 10))
}

fn cards() -> Result<Vec<Card>> {
    let count = start_and_count_cards().map_err(blame_hidden_cards)?;
    (0..count).map(Card::describe).collect()
}

/// Starts the driver, and fails unless it has at least one card.
fn start_and_count_cards() -> std::result::Result<usize, DriverError> {
    let mut count = 0;
    // SAFETY: the pointer is to a local.
    unsafe {
        call!(cuInit(0))?;
        call!(cuDeviceGetCount(&mut count))?;
    }
    if count <= 0 {
        return Err(DriverError {
            function: "cuDeviceGetCount",
            code: CUDA_ERROR_NO_DEVICE as u32,
        });
    }
    Ok(count as usize)
}

/// If the driver sees no card while `CUDA_VISIBLE_DEVICES` is set, that is the likely cause.
fn blame_hidden_cards(error: DriverError) -> Problem {
    let problem = Problem::from(error);
    match std::env::var_os("CUDA_VISIBLE_DEVICES") {
        Some(visible) if error.is(CUDA_ERROR_NO_DEVICE) => problem.fix(format!(
            "CUDA_VISIBLE_DEVICES is {visible:?}, which names no card: unset it or correct it"
        )),
        _ => problem,
    }
}
