//! Finds a cuDNN 9 that is safe to call, and binds its fused convolution.

use std::ffi::c_int;
use std::path::PathBuf;
use std::sync::OnceLock;

use libloading::Library;

use crate::driver::Version;
use crate::driver::library::{Object, bindings, loaded_file, open};
use crate::problem::{Problem, Result, out_of_memory};

bindings! {
    Cudnn, failure => Problem {
        cudnnCreate(handle: *mut Object);
        cudnnDestroy(handle: Object);
        cudnnSetStream(handle: Object, stream: Object);
        cudnnCreateTensorDescriptor(tensor: *mut Object);
        cudnnDestroyTensorDescriptor(tensor: Object);
        cudnnSetTensor4dDescriptor(tensor: Object, format: c_int, data: c_int, n: c_int, c: c_int, h: c_int, w: c_int);
        cudnnCreateFilterDescriptor(filter: *mut Object);
        cudnnDestroyFilterDescriptor(filter: Object);
        cudnnSetFilter4dDescriptor(filter: Object, data: c_int, format: c_int, k: c_int, c: c_int, h: c_int, w: c_int);
        cudnnCreateConvolutionDescriptor(convolution: *mut Object);
        cudnnDestroyConvolutionDescriptor(convolution: Object);
        cudnnSetConvolution2dDescriptor(
            convolution: Object, top: c_int, left: c_int, down: c_int, across: c_int, row_dilation: c_int,
            column_dilation: c_int, mode: c_int, sums: c_int
        );
        cudnnSetConvolutionMathType(convolution: Object, math: c_int);
        cudnnCreateActivationDescriptor(activation: *mut Object);
        cudnnDestroyActivationDescriptor(activation: Object);
        cudnnSetActivationDescriptor(activation: Object, mode: c_int, nans: c_int, limit: f64);
        cudnnGetConvolutionForwardWorkspaceSize(
            handle: Object, x: Object, filter: Object, convolution: Object, y: Object, algorithm: c_int,
            bytes: *mut usize
        );
        cudnnConvolutionBiasActivationForward(
            handle: Object, factor: *const f32, x: Object, input: u64, filter: Object, weights: u64,
            convolution: Object, algorithm: c_int, workspace: u64, bytes: usize, added_factor: *const f32, z: Object,
            added: u64, bias: Object, biases: u64, activation: Object, y: Object, output: u64
        );
    }
}

/// From this cuDNN on, a card needs at least [`TURING`].
const WITHOUT_OLD_CARDS: Version = Version(9, 11);
const TURING: Version = Version(7, 5);

const INSTALL: &str = "only if you want it: install cuDNN 9 (9.10 or earlier for a card older than Turing), \
                       and put its folder on the library search path";
const INSTALL_OLDER: &str = "only if you want it: install cuDNN 9.10, the last for this card, and put its folder on the library search path";
const INSTALL_CUBLAS: &str =
    "only if you want cuDNN: install cuBLAS, and put its folder on the library search path";

pub fn failure(function: &str, status: c_int) -> Problem {
    let reason = |meaning: &str| format!("cuDNN status {status} in {function}{meaning}");
    match status {
        4003 | 4004 => out_of_memory(reason(": out of memory")),
        3000..4000 => Problem::new(reason(": not supported on this card")),
        _ => Problem::new(reason("")),
    }
}

/// The version of the cuDNN that would be used, or why there is none.
pub fn cudnn_version() -> Result<Version> {
    library()?;
    Ok(found()?.1)
}

/// Fails unless there is a cuDNN for a card of this compute capability.
pub fn check(compute: Version) -> Result<()> {
    if compute < TURING {
        let (_, version) = found().map_err(|problem| problem.fix(INSTALL_OLDER))?;
        if version >= WITHOUT_OLD_CARDS {
            let reason = format!(
                "cuDNN {version} needs compute capability {TURING}, and this card has {compute}"
            );
            return Err(Problem::new(reason).fix(INSTALL_OLDER));
        }
    }
    library().map(drop)
}

pub fn library() -> Result<&'static Cudnn> {
    static BOUND: OnceLock<Result<Cudnn>> = OnceLock::new();
    BOUND.get_or_init(load).as_ref().map_err(Clone::clone)
}

fn unusable(reason: impl Into<String>) -> Problem {
    Problem::new(reason).fix(INSTALL)
}

/// cuDNN's small front library, and its version. Its large parts are not loaded yet.
fn found() -> Result<(&'static Library, Version)> {
    static FOUND: OnceLock<Result<(&'static Library, Version)>> = OnceLock::new();
    FOUND.get_or_init(find).clone()
}

fn find() -> Result<(&'static Library, Version)> {
    let names = [
        "libcudnn.so.9",
        "cudnn64_9.dll",
        "libcudnn.so.8",
        "cudnn64_8.dll",
        "libcudnn.so.7",
        "cudnn64_7.dll",
        "libcudnn.so",
    ];
    let library = open(&names).ok_or_else(|| unusable("cuDNN is not installed"))?;
    // Even the version can come from the graph library, and cuDNN ends the process if that is missing.
    if open(&names[..2]).is_some() {
        load_part("graph")?;
    }
    let number = ask(library, "cudnnGetVersion")?;
    let unit = if number < 90000 { 1000 } else { 10000 };
    let version = Version(number / unit, number % unit / 100);
    if version.0 != 9 {
        return Err(unusable(format!(
            "cuDNN {version} is installed, and only cuDNN 9 is used"
        )));
    }
    Ok((library, version))
}

/// Calls one of cuDNN's two functions that take nothing and give a version.
fn ask(library: &Library, name: &str) -> Result<u32> {
    // SAFETY: both have this signature in every cuDNN.
    let number = unsafe {
        library
            .get::<unsafe extern "C" fn() -> usize>(name)
            .map(|function| function())
    };
    number
        .map(|number| number as u32)
        .map_err(|_| unusable(format!("the cuDNN library has no {name}")))
}

/// cuDNN ends the process if it misses a library that it loads late. So those are loaded first, and stay loaded.
fn load() -> Result<Cudnn> {
    let (library, version) = found()?;
    load_part("ops")?;
    load_part("cnn")?;
    let cuda = ask(library, "cudnnGetCudartVersion")? / 1000;
    if open(&cublas_files(cuda)).is_none() {
        let reason = format!("cuDNN {version} needs cuBLASLt {cuda}, which is not installed");
        return Err(Problem::new(reason).fix(INSTALL_CUBLAS));
    }
    // SAFETY: the signatures are those of cuDNN 9's headers.
    unsafe { Cudnn::bind(library) }
        .map_err(|symbol| unusable(format!("cuDNN {version} has no {symbol}")))
}

fn load_part(part: &str) -> Result<()> {
    match open(&[
        format!("libcudnn_{part}.so.9"),
        format!("cudnn_{part}64_9.dll"),
    ]) {
        Some(_) => Ok(()),
        None => Err(unusable(format!(
            "cuDNN 9 is incomplete: its {part} library is missing"
        ))),
    }
}

/// Where cuDNN would find cuBLASLt: on the search path, beside itself, or in a pip package next to its own.
fn cublas_files(cuda: u32) -> Vec<PathBuf> {
    let name = format!("libcublasLt.so.{cuda}");
    let mut files = vec![
        PathBuf::from(&name),
        format!("cublasLt64_{cuda}.dll").into(),
    ];
    if let Some(cudnn) = loaded_file("libcudnn.so") {
        let folders = [
            ".".into(),
            "../../cublas/lib".into(),
            format!("../../cu{cuda}/lib"),
        ];
        files.extend(folders.map(|folder: String| cudnn.with_file_name(folder).join(&name)));
    }
    files
}
