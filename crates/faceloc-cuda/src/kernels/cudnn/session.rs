//! Runs convolutions on a stream.

use std::ffi::c_void;
use std::ptr::{from_ref, null_mut};
use std::sync::Arc;

use cudarc::cudnn::sys::{cudnnContext, cudnnConvolutionFwdAlgo_t};
use faceloc_tensor::Size;

use super::descriptors::TensorDescriptor;
use super::filter::Filter;
use super::functions::call;
use super::loading::load;
use crate::driver::{Allocation, Context, Current, Handle, Stream};
use crate::problem::Result;

/// Only this algorithm fuses every activation, so there is no search for a faster one.
const ALGORITHM: cudnnConvolutionFwdAlgo_t =
    cudnnConvolutionFwdAlgo_t::CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;

/// One layer, applied to maps that lie end to end in the arena.
pub struct Call {
    pub filter: Arc<Filter>,
    /// The number of maps.
    pub maps: usize,
    /// The size of each input map.
    pub size: Size,
    /// The offset of the first input map in the arena.
    pub input: u64,
    /// The offset of the first output map in the arena.
    pub output: u64,
}

/// cuDNN's handle and workspace for one stream.
pub struct Session {
    context: Arc<Context>,
    handle: Handle<cudnnContext>,
    workspace: Allocation,
    _stream: Arc<Stream>,
}

impl Session {
    pub fn new(context: &Arc<Context>, stream: &Arc<Stream>) -> Result<Self> {
        load()?;
        let _current = context.enter()?;
        let workspace = Allocation::new(context, 0)?;
        let mut handle = null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { call!(cudnnCreate(&mut handle)) }?;
        let session = Self {
            context: context.clone(),
            handle: Handle(handle),
            workspace,
            _stream: stream.clone(),
        };
        // SAFETY: the handle is alive, and the session keeps the stream alive.
        unsafe { call!(cudnnSetStream(handle, stream.raw().cast())) }?;
        Ok(session)
    }

    /// Queues a call on the session's stream.
    ///
    /// # Safety
    /// The arena at the address `arena` holds the call's maps. The arena and the filter stay alive
    /// until the stream has been waited for.
    pub unsafe fn run(&mut self, _: &Current<'_>, call: &Call, arena: u64) -> Result<()> {
        let filter = &*call.filter;
        let conv = &filter.conv;
        let describe =
            |channels, size| TensorDescriptor::new(filter.element, call.maps, channels, size);
        let input_shape = describe(conv.inputs(), call.size)?;
        let output_shape = describe(conv.outputs(), conv.output(call.size))?;
        let workspace_bytes = self.grow_workspace(filter, &input_shape, &output_shape)?;
        let output = on_card(arena + call.output);
        // cuDNN always adds a second map to the result. We give it the output itself, times zero.
        let convolution_factor = 1.0f32;
        let added_factor = 0.0f32;
        // SAFETY: the descriptors are alive and describe the weights and the caller's maps, and the
        // workspace has the size that cuDNN asked for.
        unsafe {
            call!(cudnnConvolutionBiasActivationForward(
                self.handle.0,
                from_ref(&convolution_factor).cast(),
                input_shape.raw(),
                on_card(arena + call.input),
                filter.weights_shape.raw(),
                on_card(filter.weights.address()),
                filter.convolution.raw(),
                ALGORITHM,
                on_card(self.workspace.address()),
                workspace_bytes,
                from_ref(&added_factor).cast(),
                output_shape.raw(),
                output,
                filter.bias_shape.raw(),
                on_card(filter.bias.address()),
                filter.activation.raw(),
                output_shape.raw(),
                output,
            ))
        }
    }

    /// Makes the workspace large enough for a convolution, and returns the bytes that it needs.
    fn grow_workspace(
        &mut self,
        filter: &Filter,
        input_shape: &TensorDescriptor,
        output_shape: &TensorDescriptor,
    ) -> Result<usize> {
        let mut bytes = 0;
        // SAFETY: the handle and the descriptors are alive, and the last pointer is to a local.
        unsafe {
            call!(cudnnGetConvolutionForwardWorkspaceSize(
                self.handle.0,
                input_shape.raw(),
                filter.weights_shape.raw(),
                filter.convolution.raw(),
                output_shape.raw(),
                ALGORITHM,
                &mut bytes,
            ))
        }?;
        if bytes > self.workspace.len() {
            self.workspace = Allocation::new(&self.context, bytes)?;
        }
        Ok(bytes)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _current = self.context.enter();
        // SAFETY: this value owns the handle.
        let _ = unsafe { call!(cudnnDestroy(self.handle.0)) };
    }
}

/// An address on the card as the pointer that cuDNN takes. The host never reads through it.
fn on_card(address: u64) -> *mut c_void {
    std::ptr::without_provenance_mut(address as usize)
}
