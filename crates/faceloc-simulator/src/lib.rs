//! A stand-in for the NVIDIA driver, for tests on machines with no GPU. It is built on Linux, for that or for Windows.
//!
//! It compiles the sources in `kernels/` as C++ and runs each GPU thread as a fibre, so the host code and the kernels'
//! logic are the real ones. It does not run the PTX, and shows nothing about real hardware.
//!
//! | Variable | Meaning | Default |
//! |---|---|---|
//! | `SIM_CARDS` | `name,major,minor,megabytes`, with `;` between cards | an H100 with 8,000 MB |
//! | `SIM_DRIVER` | the CUDA version, as `11030` | that of the library |
//! | `SIM_INIT_ERROR` | what `cuInit` returns | 0 |
//! | `SIM_LOAD_ERROR`, `SIM_LAUNCH_ERROR` | what loading and launching return; a launch error of -1 succeeds and does nothing | 0 |
//! | `SIM_BROKEN_FROM` | the oldest target, as `75`, to which those two apply | 0 |
//! | `SIM_IDLE_KERNEL` | the name of a kernel whose launches succeed and do nothing | none |
//! | `SIM_LOST_AFTER` | the device is lost after this many candidate searches | never |
//! | `SIM_LOST_ERROR` | what every call returns from then on | 719 |
//! | `SIM_FREE_MEGABYTES` | the most memory that shows as free | no limit |
//! | `SIM_REFUSALS` | each thread's first allocations of over 512 KB fail, this many times | 0 |
//! | `SIM_NVJPEG_FAILS` | the function of nvJPEG that fails, having said so on stderr | none |
//! | `SIM_LARGEST_ALLOCATION` | bytes; larger allocations fail, though the memory shows as free | no limit |
//! | `SIM_LOG` | a file that gets `peak BYTES` and `searches COUNT` when the process ends | none |
//!
//! For tests that share a process, the driver's `simSet(name, value)` sets a number for the calling thread alone, and
//! `simTake(name)` returns and resets that thread's count of `searches`, `refusals` or `allocated` bytes.

/// The folder with the simulated driver, as `libcuda.so.1` and `libcuda.so`, or as `nvcuda.dll`.
pub const DRIVER: &str = concat!(env!("OUT_DIR"), "/driver");

/// The same as release 418, with the functions, attributes and PTX of CUDA 10.1.
pub const CUDA_10: &str = concat!(env!("OUT_DIR"), "/cuda10");

/// The same, without the functions that came after CUDA 8.
pub const CUDA_8: &str = concat!(env!("OUT_DIR"), "/cuda8");

/// A folder with a `libcuda.so` that has no symbols.
pub const STUB: &str = concat!(env!("OUT_DIR"), "/stub");

/// The same stub, linked as `libcuda.so.1` too, so that it hides a real driver.
pub const STUB_AS_DRIVER: &str = concat!(env!("OUT_DIR"), "/stub_as_driver");

/// A folder with a cuDNN 7 that only tells its version.
pub const CUDNN_7: &str = concat!(env!("OUT_DIR"), "/cudnn7");

/// A folder with a cuDNN 9.10 that refuses every card, and a cuBLASLt.
pub const CUDNN_9: &str = concat!(env!("OUT_DIR"), "/cudnn9");

/// The same as cuDNN 9.11.
pub const CUDNN_9_11: &str = concat!(env!("OUT_DIR"), "/cudnn9_11");

/// cuDNN 9.10 without cuBLASLt, so that it aborts when it is used.
pub const CUDNN_9_ALONE: &str = concat!(env!("OUT_DIR"), "/cudnn9_alone");

/// A folder with an nvJPEG that reads a JPEG's size but cannot decode it, and decodes binary PPM instead.
pub const NVJPEG: &str = concat!(env!("OUT_DIR"), "/nvjpeg");
