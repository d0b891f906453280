//! Bindings to cuDNN 9's fused convolution. cudarc's would load any version it finds, and panic on a missing symbol.

use std::ffi::c_int;
use std::sync::{Arc, OnceLock};

use faceloc_tensor::{Conv, Size};
use half::f16;

use crate::device::{Context, Memory, Stream};
use crate::layers::Element;
use crate::library::{Destroy, Object, Owned, bindings, open};
use crate::probe::Version;
use crate::problem::{Problem, Result, out_of_memory};

bindings!(Cudnn {
    cudnnCreate(*mut Object);
    cudnnDestroy(Object);
    cudnnSetStream(Object, Object);
    cudnnCreateTensorDescriptor(*mut Object);
    cudnnDestroyTensorDescriptor(Object);
    cudnnSetTensor4dDescriptor(Object, c_int, c_int, c_int, c_int, c_int, c_int);
    cudnnCreateFilterDescriptor(*mut Object);
    cudnnDestroyFilterDescriptor(Object);
    cudnnSetFilter4dDescriptor(Object, c_int, c_int, c_int, c_int, c_int, c_int);
    cudnnCreateConvolutionDescriptor(*mut Object);
    cudnnDestroyConvolutionDescriptor(Object);
    cudnnSetConvolution2dDescriptor(Object, c_int, c_int, c_int, c_int, c_int, c_int, c_int, c_int);
    cudnnSetConvolutionMathType(Object, c_int);
    cudnnCreateActivationDescriptor(*mut Object);
    cudnnDestroyActivationDescriptor(Object);
    cudnnSetActivationDescriptor(Object, c_int, c_int, f64);
    cudnnGetConvolutionForwardWorkspaceSize(Object, Object, Object, Object, Object, c_int, *mut usize);
    cudnnConvolutionBiasActivationForward(
        Object, *const f32, Object, u64, Object, u64, Object, c_int, u64, usize, *const f32, Object, u64, Object, u64,
        Object, Object, u64
    );
});

const NHWC: c_int = 1;
const FLOAT: c_int = 0;
const HALF: c_int = 2;
const CROSS_CORRELATION: c_int = 1;
const TENSOR_OP_MATH: c_int = 1;
/// Keeps f32 from being rounded to TF32.
const FMA_MATH: c_int = 3;
const RELU: c_int = 1;
const IDENTITY: c_int = 5;
/// The one algorithm that fuses every activation, so none is ever searched for.
const IMPLICIT_PRECOMP_GEMM: c_int = 1;

const INSTALL: &str = "only if you want it: install cuDNN 9 and put its folder on the library search path";

/// Calls a function of cuDNN, and turns its status into a `Result`.
macro_rules! call {
    ($cudnn:expr, $function:ident($($argument:expr),*)) => {
        match ($cudnn.$function)($($argument),*) {
            0 => Ok(()),
            status => Err(failure(stringify!($function), status)),
        }
    };
}

fn failure(function: &str, status: c_int) -> Problem {
    let reason = |meaning: &str| format!("cuDNN status {status} in {function}{meaning}");
    match status {
        4003 | 4004 => out_of_memory(reason(": out of memory")),
        3000..4000 => Problem::new(reason(": not supported on this card")),
        _ => Problem::new(reason("")),
    }
}

/// The version of the cuDNN that would be used, or why there is none.
pub fn cudnn_version() -> Result<Version> {
    loaded().map(|(version, _)| *version)
}

pub fn library() -> Result<&'static Cudnn> {
    loaded().map(|(_, cudnn)| cudnn)
}

fn loaded() -> Result<&'static (Version, Cudnn)> {
    static LOADED: OnceLock<Result<(Version, Cudnn)>> = OnceLock::new();
    LOADED.get_or_init(|| load().map_err(|reason| Problem::new(reason).fix(INSTALL))).as_ref().map_err(Clone::clone)
}

fn load() -> std::result::Result<(Version, Cudnn), String> {
    let names = ["libcudnn.so.9", "cudnn64_9.dll", "libcudnn.so.8", "cudnn64_8.dll", "libcudnn.so.7", "libcudnn.so"];
    let library = open(&names).ok_or("cuDNN is not installed")?;
    // SAFETY: every version has this function with this signature.
    let number = unsafe { library.get::<unsafe extern "C" fn() -> usize>("cudnnGetVersion").map(|version| version()) };
    let number = number.map_err(|_| "the cuDNN library does not tell its version")? as u32;
    let unit = if number < 90000 { 1000 } else { 10000 };
    let version = Version(number / unit, number % unit / 100);
    if version.0 != 9 {
        return Err(format!("cuDNN {version} is installed, and only cuDNN 9 is used"));
    }
    // cuDNN ends the process if it misses one of its own parts, so they are looked for first, and stay loaded.
    for part in ["graph", "ops", "cnn"] {
        let part = open(&[&format!("libcudnn_{part}.so.9"), &format!("cudnn_{part}64_9.dll")]).ok_or(part);
        std::mem::forget(part.map_err(|part| format!("cuDNN {version} is incomplete: its {part} library is missing"))?);
    }
    Ok((version, Cudnn::bind(library).map_err(|symbol| format!("cuDNN {version} has no {symbol}"))?))
}

/// A descriptor or a handle, from the two functions of cuDNN that belong to its kind.
fn create(new: unsafe extern "C" fn(*mut Object) -> c_int, destroy: Destroy) -> Result<Owned> {
    let checked = |status| if status == 0 { Ok(()) } else { Err(failure("cudnnCreate", status)) };
    // SAFETY: the pointer is to the place for the object, and cuDNN is never unloaded.
    unsafe { Owned::new(|object| checked(new(object)), destroy) }
}

fn tensor(data: c_int, channels: usize, size: Size) -> Result<Owned> {
    let cudnn = library()?;
    let tensor = create(cudnn.cudnnCreateTensorDescriptor, cudnn.cudnnDestroyTensorDescriptor)?;
    let [channels, height, width] = [channels, size.height, size.width].map(|n| n as c_int);
    // SAFETY: the descriptor is alive.
    unsafe { call!(cudnn, cudnnSetTensor4dDescriptor(tensor.get(), NHWC, data, 1, channels, height, width)) }?;
    Ok(tensor)
}

/// A layer's weights on the card, with channels padded to `inputs` and `outputs`.
pub struct Filter {
    pub conv: Conv,
    inputs: usize,
    pub outputs: usize,
    data: c_int,
    weights: Memory,
    bias: Memory,
    /// Filter, convolution, activation and bias.
    descriptors: [Owned; 4],
}

impl Filter {
    pub fn new(context: &Arc<Context>, conv: &Conv, element: Element, inputs: usize, outputs: usize) -> Result<Self> {
        let cudnn = library()?;
        let upload = |values: Vec<f32>| match element {
            Element::F16 => Memory::with(context, &values.into_iter().map(f16::from_f32).collect::<Vec<_>>()),
            Element::F32 => Memory::with(context, &values),
        };
        let weights = ndarray::indices((outputs, conv.rows.kernel, conv.columns.kernel, inputs)).into_iter();
        let weights =
            upload(weights.map(|(output, row, column, input)| conv.weight(output, input, row, column)).collect())?;
        let (data, math) = if element == Element::F16 { (HALF, TENSOR_OP_MATH) } else { (FLOAT, FMA_MATH) };
        let descriptors = [
            create(cudnn.cudnnCreateFilterDescriptor, cudnn.cudnnDestroyFilterDescriptor)?,
            create(cudnn.cudnnCreateConvolutionDescriptor, cudnn.cudnnDestroyConvolutionDescriptor)?,
            create(cudnn.cudnnCreateActivationDescriptor, cudnn.cudnnDestroyActivationDescriptor)?,
            tensor(data, outputs, Size::new(1, 1))?,
        ];
        let [filter, convolution, activation, _] = descriptors.each_ref().map(Owned::get);
        let [[rows, down, top], [columns, across, left]] =
            [conv.rows, conv.columns].map(|axis| [axis.kernel, axis.stride, axis.pad].map(|n| n as c_int));
        // SAFETY: the descriptors are alive.
        unsafe {
            call!(
                cudnn,
                cudnnSetFilter4dDescriptor(filter, data, NHWC, outputs as c_int, inputs as c_int, rows, columns)
            )?;
            call!(
                cudnn,
                cudnnSetConvolution2dDescriptor(convolution, top, left, down, across, 1, 1, CROSS_CORRELATION, FLOAT)
            )?;
            call!(cudnn, cudnnSetConvolutionMathType(convolution, math))?;
            call!(cudnn, cudnnSetActivationDescriptor(activation, if conv.relu { RELU } else { IDENTITY }, 0, 0.0))?;
        }
        Ok(Self {
            conv: conv.clone(),
            inputs,
            outputs,
            data,
            weights,
            bias: upload(conv.padded_bias(outputs))?,
            descriptors,
        })
    }
}

/// One layer over one map of `size`, between two places in the arena.
pub struct Call {
    pub filter: Arc<Filter>,
    pub size: Size,
    pub input: u64,
    pub output: u64,
}

/// cuDNN's state for one stream.
pub struct Session {
    handle: Owned,
    workspace: Memory,
}

impl Session {
    /// The context must be current.
    pub fn new(context: &Arc<Context>, stream: &Stream) -> Result<Self> {
        let cudnn = library()?;
        let handle = create(cudnn.cudnnCreate, cudnn.cudnnDestroy)?;
        // SAFETY: both are alive, and a slot drops its session before its stream.
        unsafe { call!(cudnn, cudnnSetStream(handle.get(), stream.handle.0.cast())) }?;
        Ok(Self { handle, workspace: Memory::new(context, 0)? })
    }

    /// # Safety
    /// The context is current, and the arena at `arena` holds the call's two maps.
    pub unsafe fn run(&mut self, context: &Arc<Context>, call: &Call, arena: u64) -> Result<()> {
        let (cudnn, layer, handle) = (library()?, &*call.filter, self.handle.get());
        let maps = [
            tensor(layer.data, layer.inputs, call.size)?,
            tensor(layer.data, layer.outputs, layer.conv.output(call.size))?,
        ];
        let [x, y] = maps.each_ref().map(Owned::get);
        let [filter, convolution, activation, bias] = layer.descriptors.each_ref().map(Owned::get);
        let (algorithm, input, output, mut bytes) = (IMPLICIT_PRECOMP_GEMM, arena + call.input, arena + call.output, 0);
        // SAFETY: the descriptors are alive and describe the weights and the caller's maps, and the workspace has the
        // size that cuDNN asked for. The map that would be added has a factor of 0, and is the output itself.
        unsafe {
            call!(
                cudnn,
                cudnnGetConvolutionForwardWorkspaceSize(handle, x, filter, convolution, y, algorithm, &mut bytes)
            )?;
            if bytes > self.workspace.len {
                self.workspace = Memory::new(context, bytes)?;
            }
            let (weights, space, biases) = (layer.weights.handle, self.workspace.handle, layer.bias.handle);
            call!(
                cudnn,
                cudnnConvolutionBiasActivationForward(
                    handle,
                    &1.0,
                    x,
                    input,
                    filter,
                    weights,
                    convolution,
                    algorithm,
                    space,
                    bytes,
                    &0.0,
                    y,
                    output,
                    bias,
                    biases,
                    activation,
                    y,
                    output
                )
            )
        }
    }
}
