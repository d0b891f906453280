//! Compiled PTX, and the kernels in it.

use std::ffi::{CStr, CString, c_int};
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{CUfunc_st, CUfunction_attribute, CUmod_st};

use super::context::{Context, DEFAULT_SHARED_MEMORY};
use super::functions::call;
use super::handle::Handle;
use crate::problem::Result;

/// One PTX file, compiled for a card and loaded on it.
pub struct Module {
    context: Arc<Context>,
    handle: Handle<CUmod_st>,
    ptx: &'static str,
}

/// A kernel's entry point, with what each of its blocks needs. The module stays loaded while this
/// lives.
#[derive(Clone)]
pub struct Function {
    _module: Arc<Module>,
    pub(super) handle: Handle<CUfunc_st>,
    pub(super) threads: usize,
    pub(super) shared_memory: usize,
    pub(super) parameter_bytes: usize,
}

impl Module {
    /// Has the driver compile the PTX. The driver caches the result for each card and release.
    pub fn new(context: &Arc<Context>, ptx: &'static CStr) -> Result<Arc<Self>> {
        let text = ptx.to_str().expect("PTX is ASCII");
        let _current = context.enter()?;
        let mut module = null_mut();
        // SAFETY: the text ends in a zero byte, and the other pointer is to a local.
        unsafe { call!(cuModuleLoadData(&mut module, ptx.as_ptr().cast())) }?;
        Ok(Arc::new(Self {
            context: context.clone(),
            handle: Handle(module),
            ptx: text,
        }))
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// Finds a kernel whose blocks will have `threads` threads and `shared_memory` bytes.
    ///
    /// Panics unless the PTX has this entry point, with one parameter of `parameter_bytes`.
    pub fn function(
        self: &Arc<Self>,
        name: &str,
        parameter_bytes: usize,
        threads: usize,
        shared_memory: usize,
    ) -> Result<Function> {
        let declaration = format!(" {name}_param_0[{parameter_bytes}]");
        assert!(
            self.ptx.contains(&declaration),
            "the PTX does not declare{declaration}"
        );
        let name = CString::new(name).expect("the PTX has this name, and no zero byte");
        let _current = self.context.enter()?;
        let module = self.handle.0;
        let mut function = null_mut();
        // SAFETY: the module is alive, and the name ends in a zero byte.
        unsafe { call!(cuModuleGetFunction(&mut function, module, name.as_ptr())) }?;
        if shared_memory > DEFAULT_SHARED_MEMORY {
            let limit = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function's module is alive.
            unsafe { call!(cuFuncSetAttribute(function, limit, shared_memory as c_int)) }?;
        }
        Ok(Function {
            _module: self.clone(),
            handle: Handle(function),
            threads,
            shared_memory,
            parameter_bytes,
        })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        let module = self.handle.0;
        // SAFETY: this value owns the module, and each of its functions holds an `Arc` of it.
        self.context
            .free(|| unsafe { call!(cuModuleUnload(module)) });
    }
}

impl Function {
    /// The number of threads in a block.
    pub fn threads(&self) -> usize {
        self.threads
    }
}
