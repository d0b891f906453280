//! Compiles CUDA source with any version of NVRTC, which is chosen by the path of its library.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fs;
use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use libloading::Library;

const SUCCESS: c_int = 0;

// These are the types and signatures of nvrtc.h, which are the same in every version.
type Handle = *mut c_void;
type Text = *const c_char;
type CreateProgram =
    unsafe extern "C" fn(*mut Handle, Text, Text, c_int, *const Text, *const Text) -> c_int;
type CompileProgram = unsafe extern "C" fn(Handle, c_int, *const Text) -> c_int;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type GetText = unsafe extern "C" fn(Handle, *mut u8) -> c_int;

/// Returns the PTX of `source`, whose headers are in the current folder. A warning is an error.
pub fn compile(library: &Path, source: &Path, architecture: &str) -> Result<String> {
    let program = Program::new(library, source)?;
    let architecture = CString::new(format!("--gpu-architecture=compute_{architecture}"))?;
    let options = [
        architecture.as_c_str(),
        c"--std=c++14",
        c"-I.",
        c"-default-device",
    ];
    let status = program.compile(&options)?;
    let log = program.text("ProgramLog")?;
    ensure!(status == SUCCESS && log.trim().is_empty(), "{log}");
    program.text("PTX")
}

/// One source file inside NVRTC. The process ends soon after compiling, so it is never destroyed.
struct Program {
    library: Library,
    handle: Handle,
}

impl Program {
    fn new(library: &Path, source: &Path) -> Result<Self> {
        let code = CString::new(fs::read(source)?)?;
        let name = CString::new(source.to_string_lossy().as_bytes())?;
        // SAFETY: the library is NVRTC, which asks nothing of the process that loads it.
        let library = unsafe { Library::new(library)? };
        let mut handle = null_mut();
        // SAFETY: the signature is that of nvrtc.h, and the strings outlive the call.
        let status = unsafe {
            let create = library.get::<CreateProgram>("nvrtcCreateProgram")?;
            create(&mut handle, code.as_ptr(), name.as_ptr(), 0, null(), null())
        };
        ensure!(status == SUCCESS, "nvrtcCreateProgram gave {status}");
        Ok(Self { library, handle })
    }

    /// Compiles the program, and returns NVRTC's status.
    fn compile(&self, options: &[&CStr]) -> Result<c_int> {
        let options: Vec<Text> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the signature is that of nvrtc.h, and the options outlive the call.
        let status = unsafe {
            let compile = self.library.get::<CompileProgram>("nvrtcCompileProgram")?;
            compile(self.handle, options.len() as c_int, options.as_ptr())
        };
        Ok(status)
    }

    /// Fetches what compiling has made. `kind` is `ProgramLog` or `PTX`.
    fn text(&self, kind: &str) -> Result<String> {
        let size_function = format!("nvrtcGet{kind}Size");
        let text_function = format!("nvrtcGet{kind}");
        // SAFETY: the signatures are those of nvrtc.h, and the buffer holds as many bytes as NVRTC
        // has said that the text takes.
        let buffer = unsafe {
            let get_size = self.library.get::<GetSize>(size_function.as_str())?;
            let get_text = self.library.get::<GetText>(text_function.as_str())?;
            let mut size = 0;
            get_size(self.handle, &mut size);
            let mut buffer = vec![0u8; size + 1];
            get_text(self.handle, buffer.as_mut_ptr());
            buffer
        };
        Ok(CStr::from_bytes_until_nul(&buffer)?.to_str()?.to_owned())
    }
}
