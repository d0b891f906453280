//! cuDNN's fused convolution, bias and ReLU.

mod api;

use std::ffi::c_int;
use std::sync::Arc;

pub use api::{check, cudnn_version};
use api::{failure, library};
use faceloc_tensor::{Conv, Size};
use half::f16;

use super::element::Element;
use crate::driver::library::{Destroy, Object, Owned};
use crate::driver::{Allocation, Context, Current, Stream};
use crate::memory::Weights;
use crate::problem::Result;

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

/// A descriptor or a handle.
///
/// # Safety
/// The two functions are cuDNN's for one kind of object.
unsafe fn create(
    new: unsafe extern "C" fn(*mut Object) -> c_int,
    destroy: Destroy,
) -> Result<Owned> {
    let checked = |status| {
        if status == 0 {
            Ok(())
        } else {
            Err(failure("cudnnCreate", status))
        }
    };
    // SAFETY: the pointer is to the place for the object, and the caller's promise.
    unsafe { Owned::new(|object| checked(new(object)), destroy) }
}

fn tensor(data: c_int, maps: usize, channels: usize, size: Size) -> Result<Owned> {
    let cudnn = library()?;
    // SAFETY: both are for tensors.
    let tensor = unsafe {
        create(
            cudnn.cudnnCreateTensorDescriptor,
            cudnn.cudnnDestroyTensorDescriptor,
        )
    }?;
    let [maps, channels, height, width] =
        [maps, channels, size.height, size.width].map(|n| n as c_int);
    // SAFETY: the descriptor is alive.
    unsafe {
        cudnn.cudnnSetTensor4dDescriptor(tensor.get(), NHWC, data, maps, channels, height, width)
    }?;
    Ok(tensor)
}

/// A layer's weights on the card.
pub struct Filter {
    conv: Conv,
    data: c_int,
    weights: Weights,
    bias: Weights,
    /// Filter, convolution, activation and bias.
    descriptors: [Owned; 4],
}

impl Filter {
    pub fn new(context: &Arc<Context>, conv: &Conv, element: Element) -> Result<Self> {
        let cudnn = library()?;
        let inputs = conv.inputs();
        let outputs = conv.outputs();
        let upload = |values: Vec<f32>| match element {
            Element::F16 => Weights::new(
                context,
                &values.into_iter().map(f16::from_f32).collect::<Vec<_>>(),
            ),
            Element::F32 => Weights::new(context, &values),
        };
        let weights =
            ndarray::indices((outputs, conv.rows.kernel, conv.columns.kernel, inputs)).into_iter();
        let weights = upload(
            weights
                .map(|(output, row, column, input)| conv.weight(output, input, row, column))
                .collect(),
        )?;
        let (data, math) = if element == Element::F16 {
            (HALF, TENSOR_OP_MATH)
        } else {
            (FLOAT, FMA_MATH)
        };
        // SAFETY: each pair is for one kind of descriptor.
        let descriptors = unsafe {
            [
                create(
                    cudnn.cudnnCreateFilterDescriptor,
                    cudnn.cudnnDestroyFilterDescriptor,
                )?,
                create(
                    cudnn.cudnnCreateConvolutionDescriptor,
                    cudnn.cudnnDestroyConvolutionDescriptor,
                )?,
                create(
                    cudnn.cudnnCreateActivationDescriptor,
                    cudnn.cudnnDestroyActivationDescriptor,
                )?,
                tensor(data, 1, outputs, Size::new(1, 1))?,
            ]
        };
        let [filter, convolution, activation, _] = descriptors.each_ref().map(Owned::get);
        let [[rows, down, top], [columns, across, left]] = [conv.rows, conv.columns]
            .map(|axis| [axis.kernel, axis.stride, axis.pad].map(|n| n as c_int));
        // SAFETY: the descriptors are alive.
        unsafe {
            cudnn.cudnnSetFilter4dDescriptor(
                filter,
                data,
                NHWC,
                outputs as c_int,
                inputs as c_int,
                rows,
                columns,
            )?;
            cudnn.cudnnSetConvolution2dDescriptor(
                convolution,
                top,
                left,
                down,
                across,
                1,
                1,
                CROSS_CORRELATION,
                FLOAT,
            )?;
            cudnn.cudnnSetConvolutionMathType(convolution, math)?;
            cudnn.cudnnSetActivationDescriptor(
                activation,
                if conv.relu { RELU } else { IDENTITY },
                0,
                0.0,
            )?;
        }
        Ok(Self {
            conv: conv.clone(),
            data,
            weights,
            bias: upload(conv.bias.clone())?,
            descriptors,
        })
    }
}

/// One layer over `maps` of `size` that lie end to end, between two places in the arena.
pub struct Call {
    pub filter: Arc<Filter>,
    pub maps: usize,
    pub size: Size,
    pub input: u64,
    pub output: u64,
}

/// cuDNN's state for one stream.
pub struct Session {
    context: Arc<Context>,
    /// Empty only while this is dropped.
    handle: Option<Owned>,
    workspace: Allocation,
    _stream: Arc<Stream>,
}

impl Drop for Session {
    fn drop(&mut self) {
        let _current = self.context.enter();
        self.handle = None;
    }
}

impl Session {
    pub fn new(context: &Arc<Context>, stream: &Arc<Stream>) -> Result<Self> {
        let cudnn = library()?;
        let _current = context.enter()?;
        // SAFETY: both are for handles.
        let handle = unsafe { create(cudnn.cudnnCreate, cudnn.cudnnDestroy) }?;
        // SAFETY: both are alive, and the session keeps the stream so.
        unsafe { cudnn.cudnnSetStream(handle.get(), stream.raw()) }?;
        let workspace = Allocation::new(context, 0)?;
        Ok(Self {
            context: context.clone(),
            handle: Some(handle),
            workspace,
            _stream: stream.clone(),
        })
    }

    /// # Safety
    /// The arena at the address `arena` holds the call's maps. It and the filter stay alive until the stream has
    /// been waited for.
    pub unsafe fn run(&mut self, _: &Current<'_>, call: &Call, arena: u64) -> Result<()> {
        let handle = self
            .handle
            .as_ref()
            .expect("it is there until this is dropped")
            .get();
        let cudnn = library()?;
        let layer = &*call.filter;
        let maps = [
            tensor(layer.data, call.maps, layer.conv.inputs(), call.size)?,
            tensor(
                layer.data,
                call.maps,
                layer.conv.outputs(),
                layer.conv.output(call.size),
            )?,
        ];
        let [x, y] = maps.each_ref().map(Owned::get);
        let [filter, convolution, activation, bias] = layer.descriptors.each_ref().map(Owned::get);
        let algorithm = IMPLICIT_PRECOMP_GEMM;
        let input = arena + call.input;
        let output = arena + call.output;
        let mut bytes = 0;
        // SAFETY: the descriptors are alive and describe the weights and the caller's maps, and the workspace has the
        // size that cuDNN asked for. The map that would be added has a factor of 0, and is the output itself.
        unsafe {
            cudnn.cudnnGetConvolutionForwardWorkspaceSize(
                handle,
                x,
                filter,
                convolution,
                y,
                algorithm,
                &mut bytes,
            )?;
            if bytes > self.workspace.len() {
                self.workspace = Allocation::new(&self.context, bytes)?;
            }
            let weights = layer.weights.address();
            let space = self.workspace.address();
            let biases = layer.bias.address();
            cudnn.cudnnConvolutionBiasActivationForward(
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
                output,
            )
        }
    }
}
