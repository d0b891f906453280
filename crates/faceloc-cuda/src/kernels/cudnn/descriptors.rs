//! cuDNN's descriptors, which tell it the shapes and types of what it is given.

use std::ffi::c_int;
use std::ptr::null_mut;

use cudarc::cudnn::sys::{
    cudnnActivationMode_t, cudnnActivationStruct, cudnnConvolutionMode_t, cudnnConvolutionStruct,
    cudnnDataType_t, cudnnFilterStruct, cudnnMathType_t, cudnnNanPropagation_t, cudnnStatus_t,
    cudnnTensorFormat_t, cudnnTensorStruct,
};
use faceloc_tensor::{Conv, Size};

use super::functions::{self, call};
use super::loading::load;
use crate::driver::Handle;
use crate::kernels::element::Element;
use crate::problem::Result;

/// Both maps and weights have the channels of a pixel side by side.
const LAYOUT: cudnnTensorFormat_t = cudnnTensorFormat_t::CUDNN_TENSOR_NHWC;

pub type TensorDescriptor = Descriptor<cudnnTensorStruct>;
pub type FilterDescriptor = Descriptor<cudnnFilterStruct>;
pub type ConvolutionDescriptor = Descriptor<cudnnConvolutionStruct>;
pub type ActivationDescriptor = Descriptor<cudnnActivationStruct>;

/// A descriptor that is destroyed when it is dropped.
pub struct Descriptor<T> {
    handle: Handle<T>,
    destroy: unsafe fn(*mut T) -> cudnnStatus_t,
}

/// Makes a blank descriptor, given the names of cuDNN's two functions for its kind.
macro_rules! blank {
    ($create:ident, $destroy:ident) => {{
        load()?;
        let mut handle = null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { call!($create(&mut handle)) }?;
        Descriptor {
            handle: Handle(handle),
            destroy: functions::$destroy,
        }
    }};
}

impl<T> Descriptor<T> {
    pub fn raw(&self) -> *mut T {
        self.handle.0
    }
}

impl<T> Drop for Descriptor<T> {
    fn drop(&mut self) {
        // SAFETY: this value owns the descriptor, and the function is the one for its type.
        unsafe { (self.destroy)(self.raw()) };
    }
}

impl TensorDescriptor {
    /// Describes `count` maps of one size that lie end to end.
    pub fn new(element: Element, count: usize, channels: usize, size: Size) -> Result<Self> {
        let tensor = blank!(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
        // SAFETY: the descriptor is alive.
        unsafe {
            call!(cudnnSetTensor4dDescriptor(
                tensor.raw(),
                LAYOUT,
                data_type(element),
                count as c_int,
                channels as c_int,
                size.height as c_int,
                size.width as c_int,
            ))
        }?;
        Ok(tensor)
    }
}

impl FilterDescriptor {
    /// Describes the shape of a convolution's weights.
    pub fn new(element: Element, conv: &Conv) -> Result<Self> {
        let filter = blank!(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);
        // SAFETY: the descriptor is alive.
        unsafe {
            call!(cudnnSetFilter4dDescriptor(
                filter.raw(),
                data_type(element),
                LAYOUT,
                conv.outputs() as c_int,
                conv.inputs() as c_int,
                conv.rows.kernel as c_int,
                conv.columns.kernel as c_int,
            ))
        }?;
        Ok(filter)
    }
}

impl ConvolutionDescriptor {
    /// Describes a convolution's padding and strides. Its sums are always kept in f32.
    pub fn new(element: Element, conv: &Conv) -> Result<Self> {
        let convolution = blank!(
            cudnnCreateConvolutionDescriptor,
            cudnnDestroyConvolutionDescriptor
        );
        let dilation = 1;
        let math = match element {
            Element::F16 => cudnnMathType_t::CUDNN_TENSOR_OP_MATH,
            // With any other setting, cuDNN may round f32 to TF32.
            Element::F32 => cudnnMathType_t::CUDNN_FMA_MATH,
        };
        // SAFETY: the descriptor is alive.
        unsafe {
            call!(cudnnSetConvolution2dDescriptor(
                convolution.raw(),
                conv.rows.pad as c_int,
                conv.columns.pad as c_int,
                conv.rows.stride as c_int,
                conv.columns.stride as c_int,
                dilation,
                dilation,
                cudnnConvolutionMode_t::CUDNN_CROSS_CORRELATION,
                cudnnDataType_t::CUDNN_DATA_FLOAT,
            ))?;
            call!(cudnnSetConvolutionMathType(convolution.raw(), math))?;
        }
        Ok(convolution)
    }
}

impl ActivationDescriptor {
    /// Describes what follows a convolution: a ReLU, or nothing.
    pub fn new(conv: &Conv) -> Result<Self> {
        let activation = blank!(
            cudnnCreateActivationDescriptor,
            cudnnDestroyActivationDescriptor
        );
        let mode = if conv.has_relu() {
            cudnnActivationMode_t::CUDNN_ACTIVATION_RELU
        } else {
            cudnnActivationMode_t::CUDNN_ACTIVATION_IDENTITY
        };
        let nans = cudnnNanPropagation_t::CUDNN_NOT_PROPAGATE_NAN;
        let unused_ceiling = 0.0;
        // SAFETY: the descriptor is alive.
        unsafe {
            call!(cudnnSetActivationDescriptor(
                activation.raw(),
                mode,
                nans,
                unused_ceiling
            ))
        }?;
        Ok(activation)
    }
}

fn data_type(element: Element) -> cudnnDataType_t {
    match element {
        Element::F16 => cudnnDataType_t::CUDNN_DATA_HALF,
        Element::F32 => cudnnDataType_t::CUDNN_DATA_FLOAT,
    }
}
