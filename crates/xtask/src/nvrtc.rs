//! Bindings to any version of NVRTC, chosen by its path.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use libloading::Library;

type Program = *mut c_void;
type Texts = *const *const c_char;
type Create =
    unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Texts, Texts) -> c_int;

/// The PTX of `source`, whose headers are in the current folder.
pub fn compile(library: &Path, source: &Path, architecture: &str) -> Result<String> {
    let text = CString::new(std::fs::read(source)?)?;
    let name = CString::new(source.to_string_lossy().as_bytes())?;
    let architecture = CString::new(format!("--gpu-architecture=compute_{architecture}"))?;
    let options = [
        architecture.as_ptr(),
        c"--std=c++14".as_ptr(),
        c"-I.".as_ptr(),
        c"-default-device".as_ptr(),
    ];
    // SAFETY: the signatures are those of nvrtc.h in every version, the strings outlive the calls, and each text is
    // read into a buffer of the size that NVRTC gave for it. The process ends soon after, so nothing is freed.
    unsafe {
        let library = Library::new(library)?;
        let mut program = null_mut();
        let created = library.get::<Create>("nvrtcCreateProgram")?(
            &mut program,
            text.as_ptr(),
            name.as_ptr(),
            0,
            null(),
            null(),
        );
        ensure!(created == 0, "nvrtcCreateProgram gave {created}");
        let compile = library
            .get::<unsafe extern "C" fn(Program, c_int, Texts) -> c_int>("nvrtcCompileProgram")?;
        let status = compile(program, options.len() as c_int, options.as_ptr());
        let read = |what: &str| -> Result<String> {
            let mut size = 0;
            library.get::<unsafe extern "C" fn(Program, *mut usize) -> c_int>(&*format!(
                "nvrtcGet{what}Size"
            ))?(program, &mut size);
            let mut text = vec![0u8; size + 1];
            library.get::<unsafe extern "C" fn(Program, *mut u8) -> c_int>(&*format!(
                "nvrtcGet{what}"
            ))?(program, text.as_mut_ptr());
            Ok(CStr::from_bytes_until_nul(&text)?.to_str()?.to_owned())
        };
        let log = read("ProgramLog")?;
        ensure!(status == 0 && log.trim().is_empty(), "{log}");
        read("PTX")
    }
}
