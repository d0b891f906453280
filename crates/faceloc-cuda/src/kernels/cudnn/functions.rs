//! The functions of cuDNN that we call. None may be called until `loading::load` has succeeded.

use cudarc::cudnn::sys::cudnnStatus_t;

use crate::driver::library::use_from_cudarc;
use crate::problem::{Problem, Result, out_of_memory};

use_from_cudarc! {
    /// cudarc would panic if one of these were missing.
    const REQUIRED = cudnn::sys::{
        cudnnGetCudartVersion,
        cudnnCreate,
        cudnnDestroy,
        cudnnSetStream,
        cudnnCreateTensorDescriptor,
        cudnnDestroyTensorDescriptor,
        cudnnSetTensor4dDescriptor,
        cudnnCreateFilterDescriptor,
        cudnnDestroyFilterDescriptor,
        cudnnSetFilter4dDescriptor,
        cudnnCreateConvolutionDescriptor,
        cudnnDestroyConvolutionDescriptor,
        cudnnSetConvolution2dDescriptor,
        cudnnSetConvolutionMathType,
        cudnnCreateActivationDescriptor,
        cudnnDestroyActivationDescriptor,
        cudnnSetActivationDescriptor,
        cudnnGetConvolutionForwardWorkspaceSize,
        cudnnConvolutionBiasActivationForward,
    };
}

/// Calls one of the functions above. A failure becomes a [`Problem`] that names the function.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::kernels::cudnn::functions::check_status(
            stringify!($function),
            $crate::kernels::cudnn::functions::$function($($argument),*),
        )
    };
}
pub(super) use call;

// Statuses are compared as numbers, since a newer cuDNN has some that cudarc does not list.
const SUCCESS: u32 = cudnnStatus_t::CUDNN_STATUS_SUCCESS as u32;
const HOST_IS_FULL: u32 = cudnnStatus_t::CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED as u32;
const CARD_IS_FULL: u32 =
    cudnnStatus_t::CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED as u32;
/// Every status from this one up to [`INTERNAL_ERROR`] is a way of not being supported.
const NOT_SUPPORTED: u32 = cudnnStatus_t::CUDNN_STATUS_NOT_SUPPORTED as u32;
const INTERNAL_ERROR: u32 = cudnnStatus_t::CUDNN_STATUS_INTERNAL_ERROR as u32;

/// Turns what a function of cuDNN returned into a `Result`.
pub fn check_status(function: &str, status: cudnnStatus_t) -> Result<()> {
    let code = status as u32;
    if code == SUCCESS {
        return Ok(());
    }
    let reason = format!("cuDNN status {code} in {function}");
    Err(match code {
        HOST_IS_FULL | CARD_IS_FULL => out_of_memory(reason + ": out of memory"),
        NOT_SUPPORTED..INTERNAL_ERROR => Problem::new(reason + ": not supported on this card"),
        _ => Problem::new(reason),
    })
}
