//! What the driver's error codes mean, and what fixes each. The texts are ours, since a broken
//! driver may be unable to give its own.

use cudarc::driver::sys::CUresult;

use crate::problem::{MORE_MEMORY, Problem};

pub const REINSTALL: &str = "reinstall the NVIDIA driver, then restart the machine";
pub const REMOVE_STUB: &str = if cfg!(windows) {
    "remove any nvcuda.dll beside this program or in a folder on the PATH, \
     and install the NVIDIA driver"
} else {
    "take the CUDA toolkit's stubs folder out of LD_LIBRARY_PATH, and install the NVIDIA driver"
};
const UPDATE: &str = "update the NVIDIA driver";
const CHECK_CARD: &str = "check the card with nvidia-smi, and restart the machine if it is gone";
const RESTART: &str = "restart this process, in which CUDA cannot work again; \
                       if nvidia-smi lacks the card, the machine";
const SHORTEN_LAUNCHES: &str = "restart this process, in which CUDA cannot work again; if the card \
                                also drives a display, lower --gpu-memory to shorten each launch";
const START_SERVICES: &str =
    "start the driver's services; on a machine with NVSwitch that is nvidia-fabricmanager";

/// A call of the driver that failed.
#[derive(Clone, Copy, Debug)]
pub struct DriverError {
    pub function: &'static str,
    /// The driver's code, as a number that can be printed. A newer driver has codes that cudarc's
    /// `CUresult` does not list, so nothing here matches on that enum.
    pub code: u32,
}

/// Turns what a function of the driver returned into a `Result`.
pub fn check(function: &'static str, status: CUresult) -> Result<(), DriverError> {
    let code = status as u32;
    if code == CUresult::CUDA_SUCCESS as u32 {
        return Ok(());
    }
    Err(DriverError { function, code })
}

impl DriverError {
    pub fn is(&self, status: CUresult) -> bool {
        self.code == status as u32
    }
}

impl From<DriverError> for Problem {
    fn from(error: DriverError) -> Self {
        let (meaning, fix) = meaning_and_fix(error.code);
        // NVIDIA's manual names its functions without the suffix.
        let function = error.function.trim_end_matches("_v2");
        let reason = format!("CUDA error {} in {function}: {meaning}", error.code);
        if error.is(CUresult::CUDA_ERROR_OUT_OF_MEMORY) {
            Self::out_of_memory(reason).fix(fix)
        } else {
            Self::new(reason).fix(fix)
        }
    }
}

/// The codes are written as numbers, as users see them and as the manual lists them.
fn meaning_and_fix(code: u32) -> (&'static str, &'static str) {
    match code {
        2 => ("out of memory", MORE_MEMORY),
        3 => (
            "initialization error",
            "if this process was forked after CUDA was used, start it by spawning instead",
        ),
        34 => ("the driver library is only a stub", REMOVE_STUB),
        35 => ("CUDA driver version is insufficient", UPDATE),
        46 => (
            "the card is busy or unavailable",
            "another program holds it exclusively; nvidia-smi shows which",
        ),
        98 => ("invalid device function", UPDATE),
        100 => (
            "no CUDA-capable device is detected",
            "check that nvidia-smi lists the card; in a container, pass it in",
        ),
        101 => ("invalid device ordinal", "check CUDA_VISIBLE_DEVICES"),
        209 => (
            "no kernel image is available for execution on the device",
            UPDATE,
        ),
        218 => ("the driver could not compile the PTX", UPDATE),
        221 => ("the driver's PTX compiler library is missing", REINSTALL),
        222 => ("the PTX was compiled with an unsupported toolchain", UPDATE),
        700 => ("an illegal memory access was encountered", RESTART),
        702 => ("the launch timed out", SHORTEN_LAUNCHES),
        719 => ("unspecified launch failure", RESTART),
        802 => (
            "a service that the driver needs is not running",
            START_SERVICES,
        ),
        803 => (
            "the driver's library and kernel module do not match",
            "restart the machine to finish the driver's update",
        ),
        804 => (
            "forward compatibility is not supported on this card",
            "remove the cuda-compat libraries",
        ),
        _ => ("unknown error", CHECK_CARD),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problem(status: CUresult) -> Problem {
        check("cuMemAlloc_v2", status).unwrap_err().into()
    }

    #[test]
    fn only_a_full_card_counts_as_out_of_memory() {
        let full = problem(CUresult::CUDA_ERROR_OUT_OF_MEMORY);
        assert_eq!(full.reason, "CUDA error 2 in cuMemAlloc: out of memory");
        assert!(full.is_out_of_memory());
        assert!(!problem(CUresult::CUDA_ERROR_LAUNCH_FAILED).is_out_of_memory());
    }
}
