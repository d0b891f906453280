//! What went wrong with the GPU and what would fix it, in plain words.

pub use faceloc_tensor::BackendError as Problem;

pub type Result<T> = std::result::Result<T, Problem>;

pub const REINSTALL: &str = "reinstall the NVIDIA driver, then restart the machine";
const MORE_MEMORY: &str = "close other programs that use the GPU (nvidia-smi lists them), or raise --gpu-memory";
const UPDATE: &str = "update the NVIDIA driver";
const STUB: &str = "take the CUDA toolkit's stubs folder out of LD_LIBRARY_PATH, and install the NVIDIA driver";
const HEALTH: &str = "check the card with nvidia-smi, and restart the machine if it is gone";

pub fn out_of_memory(reason: impl Into<String>) -> Problem {
    Problem { out_of_memory: true, ..Problem::new(reason).fix(MORE_MEMORY) }
}

/// Why a driver library without `symbol` cannot be used.
pub fn incomplete(library: Option<&str>, symbol: &str) -> Problem {
    let library = library.unwrap_or("the CUDA driver library");
    Problem::new(format!("{library} has no {symbol}, so it is a stub or damaged")).fix(STUB)
}

/// An error code of the driver. The texts are ours, since a broken driver may not have its own.
pub fn driver_error(call: &str, code: u32) -> Problem {
    let (meaning, fix) = match code {
        2 => ("out of memory", MORE_MEMORY),
        3 => ("initialization error", "if this process was forked after CUDA was used, start it by spawning instead"),
        34 => ("the driver library is only a stub", STUB),
        35 => ("CUDA driver version is insufficient", UPDATE),
        46 => ("the card is busy or unavailable", "another program holds it exclusively; nvidia-smi shows which"),
        98 => ("invalid device function", UPDATE),
        100 => {
            ("no CUDA-capable device is detected", "check that nvidia-smi lists the card; in a container, pass it in")
        }
        101 => ("invalid device ordinal", "check CUDA_VISIBLE_DEVICES"),
        209 => ("no kernel image is available for execution on the device", UPDATE),
        218 => ("the driver could not compile the PTX", UPDATE),
        221 => ("the driver's PTX compiler library is missing", REINSTALL),
        222 => ("the PTX was compiled with an unsupported toolchain", UPDATE),
        700 => ("an illegal memory access was encountered", HEALTH),
        702 => ("the launch timed out", "the card also drives a display; lower --gpu-memory to shorten each launch"),
        719 => ("unspecified launch failure", HEALTH),
        803 => {
            ("the driver's library and kernel module do not match", "restart the machine to finish the driver's update")
        }
        804 => ("forward compatibility is not supported on this card", "remove the cuda-compat libraries"),
        _ => ("unknown error", HEALTH),
    };
    Problem { out_of_memory: code == 2, ..Problem::new(format!("CUDA error {code} in {call}: {meaning}")).fix(fix) }
}
