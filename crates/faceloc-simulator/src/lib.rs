//! A stand-in for the NVIDIA driver, for tests on machines with no GPU. It can only be built on
//! Linux, either for that machine or for Windows.
//!
//! The simulator compiles the sources in `kernels/` as C++ and runs each GPU thread as a fibre, so
//! the host code and the kernels' logic are the real ones. It does not run the PTX, and so shows
//! nothing about real hardware.
//!
//! Most constants here are folders to put on the library search path. These variables of the
//! environment set up the machine and its faults:
//!
//! | Variable | Meaning | Default |
//! |---|---|---|
//! | `SIM_CARDS` | `name,major,minor,megabytes`, with `;` between cards | an H100 with 8,000 MB |
//! | `SIM_DRIVER` | The CUDA version that the driver reports, such as `11030` | the library's |
//! | `SIM_INIT_ERROR` | What `cuInit` returns | 0 |
//! | `SIM_LOAD_ERROR` | What loading a module returns | 0 |
//! | `SIM_LAUNCH_ERROR` | What a launch returns. With -1 it succeeds and does nothing. | 0 |
//! | `SIM_BROKEN_FROM` | The oldest tier, such as `75`, to which the two above apply | 0 |
//! | `SIM_IDLE_KERNEL` | The name of a kernel whose launches succeed and do nothing | none |
//! | `SIM_GRAPH_ERROR` | What making a graph of launches returns | 0 |
//! | `SIM_LOST_AFTER` | The device is lost after this many searches for candidates | never |
//! | `SIM_LOST_ERROR` | What every call returns once the device is lost | 719 |
//! | `SIM_FREE_MEGABYTES` | The most memory that shows as free | no limit |
//! | `SIM_LARGEST_ALLOCATION` | Allocations of more bytes fail, though there is room | no limit |
//! | `SIM_REFUSALS` | On each thread, this many allocations of over 512 KB fail at first | 0 |
//! | `SIM_NVJPEG_FAILS` | The function of nvJPEG that fails, and says so on stderr | none |
//! | `SIM_LOG` | A file that gets `peak BYTES`, `searches COUNT` and `cuts COUNT` at the end | none |
//!
//! Tests that share a process cannot use the environment, so the driver has more functions.
//! `simSet(name, value)` sets a number for the calling thread alone. `simTake(name)` returns that
//! thread's count of `searches`, `refusals` or `replays` of a graph, or of the bytes that were
//! `allocated`, `uploaded` or `read` in rows, and resets it.
//! `simQueueCopy(to, from, bytes, stream)` writes to the card only once something waits for that
//! stream, as a slow producer of frames would.

/// A current driver, as `libcuda.so.1` and `libcuda.so`, or as `nvcuda.dll`.
pub const DRIVER: &str = concat!(env!("OUT_DIR"), "/driver");

/// A driver of release 418, with only the functions, attributes and PTX of CUDA 10.1.
pub const CUDA_10: &str = concat!(env!("OUT_DIR"), "/cuda10");

/// A driver that is too old to use, with only the functions of CUDA 8.
pub const CUDA_8: &str = concat!(env!("OUT_DIR"), "/cuda8");

/// The CUDA toolkit's stub: a `libcuda.so` that has no symbols.
pub const STUB: &str = concat!(env!("OUT_DIR"), "/stub");

/// A stub that goes by the driver's own name too, and so hides a real driver.
pub const STUB_AS_DRIVER: &str = concat!(env!("OUT_DIR"), "/stub_as_driver");

/// A `cuda.dll` and an `nvcuda.dll` that end any process that loads them. Only Windows has these.
pub const STRAY: &str = concat!(env!("OUT_DIR"), "/stray");

/// A cuDNN 7 that only tells its version. On Linux it is linked as `libcudnn.so` too.
pub const CUDNN_7: &str = concat!(env!("OUT_DIR"), "/cudnn7");

/// A cuDNN 9.10 that refuses every card, with a cuBLASLt.
pub const CUDNN_9: &str = concat!(env!("OUT_DIR"), "/cudnn9");

/// A cuDNN 9.11 that refuses every card, with a cuBLASLt.
pub const CUDNN_9_11: &str = concat!(env!("OUT_DIR"), "/cudnn9_11");

/// A cuDNN 9.10 without cuBLASLt, which aborts when it is used.
pub const CUDNN_9_ALONE: &str = concat!(env!("OUT_DIR"), "/cudnn9_alone");

/// A cuDNN 9.10 that has no functions but those that tell versions.
pub const CUDNN_9_DAMAGED: &str = concat!(env!("OUT_DIR"), "/cudnn9_damaged");

/// An nvJPEG that reads a JPEG's size but cannot decode it, and decodes binary PPM instead.
pub const NVJPEG: &str = concat!(env!("OUT_DIR"), "/nvjpeg");

/// For `VK_DRIVER_FILES`: Mesa's lavapipe, as a discrete GPU. It says on stderr when it is
/// `starting` and when it is `opening` a device. Only Linux has it. These variables add faults:
///
/// | Variable | Meaning |
/// |---|---|
/// | `SIM_VULKAN_CRASH` | The process ends at this one of those two steps. |
/// | `SIM_VULKAN_INTERRUPT` | The process gets SIGTERM at this step. |
/// | `SIM_VULKAN_NO_SHADERS` | With 1, no shader compiles. |
/// | `SIM_VULKAN_LARGEST_ALLOCATION` | Allocations of more bytes are refused. |
/// | `SIM_VULKAN_LOST_AFTER` | The device is lost after this many submissions. |
/// | `SIM_VULKAN_LOST_IN_WAIT` | With 1, that shows only when the host waits. |
pub const VULKAN_DRIVER: &str = concat!(env!("OUT_DIR"), "/vulkan/simulated.json");

/// For `VK_DRIVER_FILES`: lavapipe as it is, and no other driver.
pub const LAVAPIPE: &str = concat!(env!("OUT_DIR"), "/vulkan/lavapipe.json");
