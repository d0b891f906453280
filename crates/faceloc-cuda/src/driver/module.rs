//! Compiled PTX, and the functions in it.

use std::ffi::{CStr, CString, c_int};
use std::ptr::null_mut;
use std::sync::Arc;

use super::api::MAX_DYNAMIC_SHARED_SIZE_BYTES;
use super::context::{Context, PLAIN_SHARED_MEMORY};
use super::library::Handle;
use crate::problem::Result;

pub struct Module {
    context: Arc<Context>,
    handle: Handle,
    ptx: &'static str,
}

/// An entry point with the size of its block. It keeps its module loaded.
#[derive(Clone)]
pub struct Function {
    _module: Arc<Module>,
    pub(super) handle: Handle,
    pub(super) threads: usize,
    pub(super) shared_memory: usize,
    pub(super) parameter_bytes: usize,
}

impl Module {
    /// The driver compiles the PTX for the card that is there, and keeps the result by card and driver.
    pub fn new(context: &Arc<Context>, ptx: &'static CStr) -> Result<Arc<Self>> {
        let text = ptx.to_str().expect("PTX is ASCII");
        let _current = context.enter()?;
        let mut module = null_mut();
        // SAFETY: the text ends in a zero byte.
        unsafe {
            context
                .api
                .cuModuleLoadData(&mut module, ptx.as_ptr().cast())
        }?;
        Ok(Arc::new(Self {
            context: context.clone(),
            handle: Handle(module),
            ptx: text,
        }))
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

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
        let api = &self.context.api;
        let _current = self.context.enter()?;
        let mut function = null_mut();
        // SAFETY: the module is alive, and the name ends in a zero byte.
        unsafe { api.cuModuleGetFunction(&mut function, self.handle.0, name.as_ptr()) }?;
        if shared_memory > PLAIN_SHARED_MEMORY {
            // SAFETY: the function is of a module that is alive.
            unsafe {
                api.cuFuncSetAttribute(
                    function,
                    MAX_DYNAMIC_SHARED_SIZE_BYTES,
                    shared_memory as c_int,
                )
            }?;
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

impl Function {
    /// In a block.
    pub fn threads(&self) -> usize {
        self.threads
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the module is this value's own, and each of its functions holds an `Arc` of it.
        self.context
            .release(|api| unsafe { api.cuModuleUnload(self.handle.0) });
    }
}
