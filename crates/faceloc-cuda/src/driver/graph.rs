//! Graphs of launches, which the driver starts with one call and runs with shorter gaps.
//!
//! They are built node by node. Capturing a stream would be shorter, but while a capture lasts, the
//! host program's own calls that wait for the whole card fail.

use std::ffi::c_uint;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{CUDA_KERNEL_NODE_PARAMS, CUgraph_st, CUgraphExec_st, CUgraphNode};

use super::context::{Context, Current};
use super::functions::{self, call};
use super::handle::Handle;
use super::module::Function;
use super::stream::Stream;
use crate::problem::Result;

/// A graph to which launches are added.
pub struct GraphBuilder {
    context: Arc<Context>,
    handle: Handle<CUgraph_st>,
    nodes: Vec<CUgraphNode>,
}

/// A graph that is ready to start.
pub struct LaunchGraph {
    context: Arc<Context>,
    handle: Handle<CUgraphExec_st>,
}

impl GraphBuilder {
    /// Returns `None` if the driver has no graphs.
    pub fn new(context: &Arc<Context>, _: &Current<'_>) -> Result<Option<Self>> {
        if !functions::has_graphs() {
            return Ok(None);
        }
        let mut handle = null_mut();
        let no_flags = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuGraphCreate(&mut handle, no_flags)) }?;
        Ok(Some(Self {
            context: context.clone(),
            handle: Handle(handle),
            nodes: Vec::new(),
        }))
    }

    /// Adds a launch as [`Stream::launch`] takes it. It starts once the earlier launches with the
    /// numbers in `after` have ended.
    pub fn add(
        &mut self,
        function: &Function,
        grid: [usize; 2],
        parameter: &[u8],
        after: &[usize],
    ) -> Result<()> {
        assert_eq!(parameter.len(), function.parameter_bytes);
        let mut parameters = [parameter.as_ptr().cast_mut().cast()];
        let launch = CUDA_KERNEL_NODE_PARAMS {
            func: function.handle()?,
            gridDimX: grid[0] as c_uint,
            gridDimY: grid[1] as c_uint,
            gridDimZ: 1,
            blockDimX: function.threads as c_uint,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: function.shared_memory as c_uint,
            kernelParams: parameters.as_mut_ptr(),
            extra: null_mut(),
            kern: null_mut(),
            ctx: null_mut(),
        };
        let earlier: Vec<CUgraphNode> = after.iter().map(|&number| self.nodes[number]).collect();
        let mut node = null_mut();
        // SAFETY: the nodes are this graph's, and the driver only copies the parameter, which has
        // the length that the PTX declares.
        unsafe {
            call!(cuGraphAddKernelNode_v2(
                &mut node,
                self.handle.0,
                earlier.as_ptr(),
                earlier.len(),
                &launch
            ))
        }?;
        self.nodes.push(node);
        Ok(())
    }

    pub fn finish(self) -> Result<LaunchGraph> {
        let mut handle = null_mut();
        let no_flags = 0;
        // SAFETY: the graph is alive, and the pointer is to a local.
        unsafe {
            call!(cuGraphInstantiateWithFlags(
                &mut handle,
                self.handle.0,
                no_flags
            ))
        }?;
        Ok(LaunchGraph {
            context: self.context.clone(),
            handle: Handle(handle),
        })
    }
}

impl Drop for GraphBuilder {
    fn drop(&mut self) {
        let graph = self.handle.0;
        // SAFETY: this value owns the graph, and what was made from it does not need it.
        self.context
            .free(|| unsafe { call!(cuGraphDestroy(graph)) });
    }
}

impl LaunchGraph {
    /// Queues all the launches.
    ///
    /// # Safety
    /// The promises of [`Stream::launch`] hold for each of them, in any order that the graph
    /// allows.
    pub unsafe fn launch(&self, _: &Current<'_>, stream: &Stream) -> Result<()> {
        // SAFETY: the graph and the stream are alive, and the caller answers for the kernels.
        unsafe { call!(cuGraphLaunch(self.handle.0, stream.raw())) }?;
        Ok(())
    }
}

impl Drop for LaunchGraph {
    fn drop(&mut self) {
        let graph = self.handle.0;
        // SAFETY: this value owns the graph, and the driver lets its work end first.
        self.context
            .free(|| unsafe { call!(cuGraphExecDestroy(graph)) });
    }
}
