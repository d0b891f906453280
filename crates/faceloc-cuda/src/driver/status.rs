//! The driver's error codes. The texts are ours, since a broken driver may not have its own.

use std::ffi::c_int;

use crate::problem::{MORE_MEMORY, Problem};

pub const REINSTALL: &str = "reinstall the NVIDIA driver, then restart the machine";
pub const STUB: &str = if cfg!(windows) {
    "remove any nvcuda.dll beside this program or in a folder on the PATH, and install the NVIDIA driver"
} else {
    "take the CUDA toolkit's stubs folder out of LD_LIBRARY_PATH, and install the NVIDIA driver"
};
const UPDATE: &str = "update the NVIDIA driver";
const HEALTH: &str = "check the card with nvidia-smi, and restart the machine if it is gone";
const LOST: &str = "restart this process, in which CUDA cannot work again; if nvidia-smi lacks the card, the machine";
const TIMED_OUT: &str = "restart this process, in which CUDA cannot work again; \
                         if the card also drives a display, lower --gpu-memory to shorten each launch";
const SERVICE: &str =
    "start the driver's services; on a machine with NVSwitch that is nvidia-fabricmanager";

const OUT_OF_MEMORY: c_int = 2;
pub const NO_DEVICE: c_int = 100;

/// A call of the driver that failed.
#[derive(Clone, Copy, Debug)]
pub struct Status {
    call: &'static str,
    pub code: c_int,
}

impl Status {
    pub fn new(call: &'static str, code: c_int) -> Self {
        Self {
            call: call.trim_end_matches("_v2"),
            code,
        }
    }
}

impl From<Status> for Problem {
    fn from(Status { call, code }: Status) -> Self {
        let (meaning, fix) = meaning_and_fix(code);
        let problem = Self::new(format!("CUDA error {code} in {call}: {meaning}")).fix(fix);
        Self {
            out_of_memory: code == OUT_OF_MEMORY,
            ..problem
        }
    }
}

fn meaning_and_fix(code: c_int) -> (&'static str, &'static str) {
    match code {
        OUT_OF_MEMORY => ("out of memory", MORE_MEMORY),
        3 => (
            "initialization error",
            "if this process was forked after CUDA was used, start it by spawning instead",
        ),
        34 => ("the driver library is only a stub", STUB),
        35 => ("CUDA driver version is insufficient", UPDATE),
        46 => (
            "the card is busy or unavailable",
            "another program holds it exclusively; nvidia-smi shows which",
        ),
        98 => ("invalid device function", UPDATE),
        NO_DEVICE => (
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
        700 => ("an illegal memory access was encountered", LOST),
        702 => ("the launch timed out", TIMED_OUT),
        719 => ("unspecified launch failure", LOST),
        802 => ("a service that the driver needs is not running", SERVICE),
        803 => (
            "the driver's library and kernel module do not match",
            "restart the machine to finish the driver's update",
        ),
        804 => (
            "forward compatibility is not supported on this card",
            "remove the cuda-compat libraries",
        ),
        _ => ("unknown error", HEALTH),
    }
}
