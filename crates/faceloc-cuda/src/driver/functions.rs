//! The driver's library, and the functions of it that we call. Only those for graphs are newer
//! than CUDA 10.1.
//!
//! cudarc looks a function up at its first call, and panics if it is missing. So every function is
//! on one of the lists here, and a list is checked before any function on it is called.

use std::sync::LazyLock;

use cudarc::driver::sys::{self, CUdevice, CUresult};
use libloading::Library;

use super::library::{self, CudarcLoader, Loaded, first_missing, use_from_cudarc};
use super::status::REMOVE_STUB;
use crate::problem::{Problem, Result};

use_from_cudarc! {
    /// Even a driver that is too old to use has these, so its cards can be named in the advice.
    const TO_LIST_CARDS = driver::sys::{
        cuDriverGetVersion,
        cuInit,
        cuDeviceGetCount,
        cuDeviceGet,
        cuDeviceGetName,
        cuDeviceGetAttribute,
        cuDeviceTotalMem_v2,
    };
}

use_from_cudarc! {
    /// The further functions that it takes to run kernels.
    const TO_USE_A_CARD = driver::sys::{
        cuDevicePrimaryCtxRetain,
        cuCtxPushCurrent_v2,
        cuCtxPopCurrent_v2,
        cuMemGetInfo_v2,
        cuMemGetAddressRange_v2,
        cuMemAlloc_v2,
        cuMemFree_v2,
        cuMemHostAlloc,
        cuMemFreeHost,
        cuMemcpyHtoDAsync_v2,
        cuMemcpyDtoHAsync_v2,
        cuMemcpy2DAsync_v2,
        cuMemsetD8Async,
        cuPointerGetAttributes,
        cuStreamCreate,
        cuStreamWaitEvent,
        cuStreamSynchronize,
        cuStreamDestroy_v2,
        cuEventCreate,
        cuEventRecord,
        cuEventSynchronize,
        cuEventElapsedTime,
        cuEventDestroy_v2,
        cuModuleLoadData,
        cuModuleUnload,
        cuModuleGetFunction,
        cuFuncSetAttribute,
        cuLaunchKernel,
    };
}

use_from_cudarc! {
    /// The functions that replay launches as a graph. A driver has them from CUDA 12.0 on.
    const TO_REPLAY = driver::sys::{
        cuGraphCreate,
        cuGraphAddKernelNode_v2,
        cuGraphInstantiateWithFlags,
        cuGraphLaunch,
        cuGraphExecDestroy,
        cuGraphDestroy,
    };
}

/// Calls one of the functions above. A failure becomes a `DriverError` that names the function.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::status::check(
            stringify!($function),
            $crate::driver::functions::$function($($argument),*),
        )
    };
}
pub(super) use call;

/// A driver installs `libcuda.so.1`. The bare name may be the toolkit's stub, so it comes last.
const FILE_NAMES: &[&str] = if cfg!(windows) {
    &["nvcuda.dll"]
} else {
    &["libcuda.so.1", "libcuda.so"]
};

const CUDARC: CudarcLoader = CudarcLoader {
    stems: &["cuda", "nvcuda"],
    load: sys::culib,
    landmark: "cuInit",
};

static INSTALLED: LazyLock<Option<Loaded>> = LazyLock::new(|| library::open(FILE_NAMES));

/// Whether there is a driver library at all, working or not.
pub fn is_installed() -> bool {
    INSTALLED.is_some()
}

/// The file of the driver library, where the system tells.
pub fn file() -> Option<String> {
    let file = library::loaded_file("libcuda.so")?;
    Some(file.to_string_lossy().into_owned())
}

/// Fails unless all of `functions` can be called.
pub fn require(functions: &[&str]) -> Result<()> {
    match first_missing(shared_with_cudarc()?, functions) {
        Some(function) => Err(lacks(function)),
        None => Ok(()),
    }
}

/// Fails unless the driver has all that it takes to run kernels. Only the first call looks.
pub fn require_for_cards() -> Result<ReleaseContext> {
    static VERDICT: LazyLock<Result<ReleaseContext>> = LazyLock::new(|| {
        require(TO_USE_A_CARD)?;
        release_context()
    });
    VERDICT.clone()
}

/// Whether the driver can replay launches as a graph.
pub fn has_graphs() -> bool {
    static VERDICT: LazyLock<bool> = LazyLock::new(|| require(TO_REPLAY).is_ok());
    *VERDICT
}

/// The function that gives up a card's primary context.
pub type ReleaseContext = unsafe extern "C" fn(CUdevice) -> CUresult;

/// Finds the one function that cudarc cannot call for us. It knows only the name from CUDA 11,
/// which release 418 lacks.
fn release_context() -> Result<ReleaseContext> {
    const NAME: &str = "cuDevicePrimaryCtxRelease_v2";
    const OLD_NAME: &str = "cuDevicePrimaryCtxRelease";

    let driver = shared_with_cudarc()?;
    // SAFETY: cuda.h gives both this signature, and the library stays loaded.
    let function = unsafe { driver.get(NAME).or_else(|_| driver.get(OLD_NAME)) };
    function.map(|function| *function).map_err(|_| lacks(NAME))
}

/// The installed driver, once it is certain that cudarc calls that one.
fn shared_with_cudarc() -> Result<&'static Library> {
    static SHARED: LazyLock<Result<&'static Library>> = LazyLock::new(|| {
        let Some(driver) = &*INSTALLED else {
            return Err(Problem::new("no NVIDIA driver is installed"));
        };
        CUDARC.hand_over(driver)?;
        Ok(driver.library)
    });
    SHARED.clone()
}

fn lacks(function: &str) -> Problem {
    let library = file().unwrap_or("the CUDA driver library".into());
    let reason = format!("{library} has no {function}, so it is a stub or damaged");
    Problem::new(reason).fix(REMOVE_STUB)
}
