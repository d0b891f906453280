//! A stand-in for the NVIDIA driver, for tests on machines with no GPU. Linux only.
//!
//! It compiles the sources in `kernels/` as C++ and runs each GPU thread as a fibre, so the host code and the kernels'
//! logic are the real ones. It does not run the PTX, and shows nothing about real hardware.
//!
//! | Variable | Meaning | Default |
//! |---|---|---|
//! | `SIM_CARDS` | `name,major,minor,megabytes`, with `;` between cards | an H100 with 8,000 MB |
//! | `SIM_DRIVER` | the CUDA version, as `11030` | `13000` |
//! | `SIM_INIT_ERROR` | what `cuInit` returns | 0 |
//! | `SIM_LOAD_ERROR`, `SIM_LAUNCH_ERROR` | what loading and launching return; a launch error of -1 succeeds and does nothing | 0 |
//! | `SIM_BROKEN_FROM` | the oldest target, as `75`, to which those two apply | 0 |
//! | `SIM_LOST_AFTER` | the device is lost after this many candidate searches | never |
//! | `SIM_LARGEST_ALLOCATION` | bytes; larger allocations fail, though the memory shows as free | no limit |
//! | `SIM_LOG` | a file that gets `peak BYTES` and `searches COUNT` when the process ends | none |

/// The folder with the simulated `libcuda.so`.
pub const DRIVER: &str = concat!(env!("OUT_DIR"), "/driver");

/// The same, without the functions that came after CUDA 8.
pub const CUDA_8: &str = concat!(env!("OUT_DIR"), "/cuda8");

/// A folder with a `libcuda.so` that has no symbols.
pub const STUB: &str = concat!(env!("OUT_DIR"), "/stub");

/// A folder with a cuDNN 7 that only tells its version.
pub const CUDNN_7: &str = concat!(env!("OUT_DIR"), "/cudnn7");

/// A folder with a cuDNN 9 that refuses every card.
pub const CUDNN_9: &str = concat!(env!("OUT_DIR"), "/cudnn9");
