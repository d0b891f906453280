//! A tier's kernels. The driver compiles each family of them when one of its kernels is first
//! launched, so a model pays only for what it uses.

use std::collections::HashMap;
use std::ffi::{CString, c_int};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cudarc::driver::sys::{CUfunc_st, CUfunction, CUfunction_attribute, CUmod_st};

use super::context::{Context, DEFAULT_SHARED_MEMORY};
use super::functions::call;
use super::handle::Handle;
use super::ptx::{Ptx, family_of};
use crate::problem::Result;

/// A file of PTX, and those of its families that have been compiled for a card and loaded on it.
pub struct Module {
    context: Arc<Context>,
    ptx: Ptx,
    compiled: Mutex<HashMap<String, Handle<CUmod_st>>>,
}

/// A kernel's entry point, with what each of its blocks needs. The module stays loaded while this
/// lives.
#[derive(Clone)]
pub struct Function {
    entry: Arc<EntryPoint>,
    pub(super) threads: usize,
    pub(super) shared_memory: usize,
    pub(super) parameter_bytes: usize,
}

struct EntryPoint {
    module: Arc<Module>,
    name: String,
    handle: OnceLock<Handle<CUfunc_st>>,
}

impl Module {
    pub fn new(context: &Arc<Context>, ptx: &'static str) -> Arc<Self> {
        Arc::new(Self {
            context: context.clone(),
            ptx: Ptx::new(ptx),
            compiled: Mutex::default(),
        })
    }

    /// The driver caches what it compiles, for each card and release.
    fn compiled(&self, family: &str) -> Result<*mut CUmod_st> {
        let mut compiled = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&Handle(module)) = compiled.get(family) {
            return Ok(module);
        }
        let ptx = self.ptx.with_only(family);
        let mut module = null_mut();
        // SAFETY: the text ends in a zero byte, and the other pointer is to a local.
        unsafe { call!(cuModuleLoadData(&mut module, ptx.as_ptr().cast())) }?;
        compiled.insert(family.into(), Handle(module));
        Ok(module)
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
    ) -> Function {
        assert!(
            self.ptx.declares(name, parameter_bytes),
            "the PTX has no kernel {name} that takes {parameter_bytes} bytes"
        );
        let entry = EntryPoint {
            module: self.clone(),
            name: name.into(),
            handle: OnceLock::new(),
        };
        Function {
            entry: Arc::new(entry),
            threads,
            shared_memory,
            parameter_bytes,
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        let compiled = self
            .compiled
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        for &Handle(module) in compiled.values() {
            // SAFETY: this value owns the module, and each of its functions holds an `Arc` of it.
            self.context
                .free(|| unsafe { call!(cuModuleUnload(module)) });
        }
    }
}

impl Function {
    /// The number of threads in a block.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// The driver's handle. The first call compiles the kernel's family if need be.
    pub(super) fn handle(&self) -> Result<CUfunction> {
        let EntryPoint {
            module,
            name,
            handle,
        } = &*self.entry;
        if let Some(&Handle(function)) = handle.get() {
            return Ok(function);
        }
        let _current = module.context.enter()?;
        let compiled = module.compiled(family_of(name))?;
        let name = CString::new(&**name).expect("the PTX has this name, and no zero byte");
        let mut function = null_mut();
        // SAFETY: the module is alive, and the name ends in a zero byte.
        unsafe { call!(cuModuleGetFunction(&mut function, compiled, name.as_ptr())) }?;
        if self.shared_memory > DEFAULT_SHARED_MEMORY {
            let limit = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // Layers share a kernel and differ in their needs, so it is allowed all that there is.
            let most = module.context.shared_memory as c_int;
            // SAFETY: the function's module is alive.
            unsafe { call!(cuFuncSetAttribute(function, limit, most)) }?;
        }
        Ok(handle.get_or_init(|| Handle(function)).0)
    }
}
