//! Finds a cuDNN 9 that is safe to call.
//!
//! cuDNN is a small front library, which loads its large parts and cuBLASLt when it first needs
//! them. It ends the process if one is missing, so they are all loaded here beforehand.

use std::path::PathBuf;
use std::sync::LazyLock;

use libloading::Library;

use super::functions::{REQUIRED, cudnnGetCudartVersion};
use crate::driver::Version;
use crate::driver::library::{CudarcLoader, Loaded, first_missing, loaded_file, open};
use crate::problem::{Problem, Result};

const CUDNN_9_NAMES: [&str; 2] = ["libcudnn.so.9", "cudnn64_9.dll"];

/// If there is no cuDNN 9, these are tried, so that the message can say what is installed.
const OTHER_NAMES: [&str; 5] = [
    "libcudnn.so.8",
    "cudnn64_8.dll",
    "libcudnn.so.7",
    "cudnn64_7.dll",
    "libcudnn.so",
];

const CUDARC: CudarcLoader = CudarcLoader {
    stems: &["cudnn"],
    load: cudarc::cudnn::sys::culib,
    landmark: "cudnnGetVersion",
};

/// From this version of cuDNN on, a card needs a compute capability of at least [`TURING`].
const WITHOUT_OLD_CARDS: Version = Version(9, 11);
const TURING: Version = Version(7, 5);

const INSTALL: &str = "only if you want it: install cuDNN 9 (9.10 or earlier for a card older than \
                       Turing), and put its folder on the library search path";
const INSTALL_OLDER: &str = "only if you want it: install cuDNN 9.10, the last for this card, \
                             and put its folder on the library search path";
const INSTALL_CUBLAS: &str =
    "only if you want cuDNN: install cuBLAS, and put its folder on the library search path";

/// The version of the cuDNN that would be used, or why there is none.
pub fn cudnn_version() -> Result<Version> {
    load()?;
    Ok(front_library()?.version)
}

/// Fails unless there is a cuDNN for a card of this compute capability.
pub fn check(compute: Version) -> Result<()> {
    if compute < TURING {
        let front = front_library().map_err(|problem| problem.fix(INSTALL_OLDER))?;
        let version = front.version;
        if version >= WITHOUT_OLD_CARDS {
            let reason = format!(
                "cuDNN {version} needs compute capability {TURING}, and this card has {compute}"
            );
            return Err(Problem::new(reason).fix(INSTALL_OLDER));
        }
    }
    load()
}

/// Loads all of cuDNN, once. After this has succeeded, its functions may be called.
pub fn load() -> Result<()> {
    static LOADED: LazyLock<Result<()>> = LazyLock::new(load_the_rest);
    LOADED.clone()
}

/// The front library of a cuDNN 9, whose large parts may not be loaded yet.
struct FrontLibrary {
    loaded: Loaded,
    version: Version,
}

fn front_library() -> Result<&'static FrontLibrary> {
    static FRONT: LazyLock<Result<FrontLibrary>> = LazyLock::new(load_front_library);
    FRONT.as_ref().map_err(Clone::clone)
}

fn load_front_library() -> Result<FrontLibrary> {
    let loaded = match open(&CUDNN_9_NAMES) {
        Some(loaded) => {
            // cuDNN 9 may need this part even to tell its version.
            load_part("graph")?;
            loaded
        }
        None => open(&OTHER_NAMES).ok_or_else(|| unusable("cuDNN is not installed"))?,
    };
    let version = version_of(loaded.library)?;
    if version.0 != 9 {
        let reason = format!("cuDNN {version} is installed, and only cuDNN 9 is used");
        return Err(unusable(reason));
    }
    Ok(FrontLibrary { loaded, version })
}

/// Asks the library directly, since cudarc cannot find a cuDNN 7 or 8 by its usual name.
fn version_of(library: &Library) -> Result<Version> {
    // SAFETY: the function has this signature in every cuDNN.
    let get_version = unsafe { library.get::<extern "C" fn() -> usize>("cudnnGetVersion") }
        .map_err(|_| unusable("the cuDNN library has no cudnnGetVersion"))?;
    // cuDNN 7.6.5 gives 7605, and cuDNN 9.10.2 gives 91002.
    let number = get_version() as u32;
    let major_step = if number < 90_000 { 1000 } else { 10_000 };
    Ok(Version(number / major_step, number % major_step / 100))
}

fn load_the_rest() -> Result<()> {
    let FrontLibrary { loaded, version } = front_library()?;
    load_part("ops")?;
    load_part("cnn")?;
    if let Some(function) = first_missing(loaded.library, REQUIRED) {
        return Err(unusable(format!("cuDNN {version} has no {function}")));
    }
    CUDARC.hand_over(loaded)?;
    // SAFETY: the function takes no arguments.
    let cuda_major = unsafe { cudnnGetCudartVersion() } / 1000;
    if open(&cublas_files(cuda_major)).is_none() {
        let reason = format!("cuDNN {version} needs cuBLASLt {cuda_major}, which is not installed");
        return Err(Problem::new(reason).fix(INSTALL_CUBLAS));
    }
    Ok(())
}

fn load_part(part: &str) -> Result<()> {
    let names = [
        format!("libcudnn_{part}.so.9"),
        format!("cudnn_{part}64_9.dll"),
    ];
    if open(&names).is_none() {
        let reason = format!("cuDNN 9 is incomplete: its {part} library is missing");
        return Err(unusable(reason));
    }
    Ok(())
}

/// The places where cuDNN would find cuBLASLt: on the search path, beside itself, or in a pip
/// package next to its own.
fn cublas_files(cuda_major: usize) -> Vec<PathBuf> {
    let name = format!("libcublasLt.so.{cuda_major}");
    let windows_name = format!("cublasLt64_{cuda_major}.dll");
    let mut files = vec![PathBuf::from(&name), PathBuf::from(windows_name)];
    if let Some(cudnn) = loaded_file("libcudnn.so") {
        for folder in [
            ".",
            "../../cublas/lib",
            &format!("../../cu{cuda_major}/lib"),
        ] {
            files.push(cudnn.with_file_name(folder).join(&name));
        }
    }
    files
}

fn unusable(reason: impl Into<String>) -> Problem {
    Problem::new(reason).fix(INSTALL)
}
