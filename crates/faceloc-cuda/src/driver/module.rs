//! Compiled PTX, and the kernels in it.

use std::ffi::{CStr, CString, c_int};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};

use cudarc::driver::sys::{CUfunc_st, CUfunction_attribute, CUmod_st};
use memchr::memmem;

use super::context::{Context, DEFAULT_SHARED_MEMORY};
use super::functions::call;
use super::handle::Handle;
use crate::problem::Result;

/// Files of PTX, compiled for a card and loaded on it.
pub struct Module {
    context: Arc<Context>,
    files: Vec<PtxFile>,
}

/// One of a module's files, which is compiled when one of its kernels is first asked for.
struct PtxFile {
    ptx: &'static CStr,
    handle: Mutex<Option<Handle<CUmod_st>>>,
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
    /// Has the driver compile the first of these files of PTX. The others wait until they are
    /// needed. The driver caches the results for each card and release.
    pub fn new(context: &Arc<Context>, files: &[&'static CStr]) -> Result<Arc<Self>> {
        let file = |&ptx| PtxFile {
            ptx,
            handle: Mutex::new(None),
        };
        let module = Self {
            context: context.clone(),
            files: files.iter().map(file).collect(),
        };
        module.compiled(&module.files[0])?;
        Ok(Arc::new(module))
    }

    fn compiled(&self, file: &PtxFile) -> Result<*mut CUmod_st> {
        let mut handle = file.handle.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(Handle(module)) = *handle {
            return Ok(module);
        }
        let _current = self.context.enter()?;
        let mut module = null_mut();
        // SAFETY: the text ends in a zero byte, and the other pointer is to a local.
        unsafe { call!(cuModuleLoadData(&mut module, file.ptx.as_ptr().cast())) }?;
        *handle = Some(Handle(module));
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
    ) -> Result<Function> {
        let declaration = format!(" {name}_param_0[{parameter_bytes}]");
        let declares =
            |file: &&PtxFile| memmem::find(file.ptx.to_bytes(), declaration.as_bytes()).is_some();
        let Some(file) = self.files.iter().find(declares) else {
            panic!("the PTX does not declare{declaration}");
        };
        let module = self.compiled(file)?;
        let name = CString::new(name).expect("the PTX has this name, and no zero byte");
        let _current = self.context.enter()?;
        let mut function = null_mut();
        // SAFETY: the module is alive, and the name ends in a zero byte.
        unsafe { call!(cuModuleGetFunction(&mut function, module, name.as_ptr())) }?;
        if shared_memory > DEFAULT_SHARED_MEMORY {
            let limit = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // Layers share a kernel and differ in their needs, so it is allowed all that there is.
            let most = self.context.shared_memory as c_int;
            // SAFETY: the function's module is alive.
            unsafe { call!(cuFuncSetAttribute(function, limit, most)) }?;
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
        for file in &mut self.files {
            let handle = file
                .handle
                .get_mut()
                .unwrap_or_else(PoisonError::into_inner);
            if let Some(Handle(module)) = *handle {
                // SAFETY: this value owns the module, and each of its functions holds an `Arc` of
                // it.
                self.context
                    .free(|| unsafe { call!(cuModuleUnload(module)) });
            }
        }
    }
}

impl Function {
    /// The number of threads in a block.
    pub fn threads(&self) -> usize {
        self.threads
    }
}
