//! NVIDIA's libraries, bound by name at run time.

use std::ffi::{OsStr, c_int, c_void};
use std::path::PathBuf;

use libloading::Library;

use crate::problem::Result;

pub type Object = *mut c_void;
pub type Destroy = unsafe extern "C" fn(Object) -> c_int;

/// A handle that any thread may use.
#[derive(Clone, Copy)]
pub(super) struct Handle(pub Object);

// SAFETY: the driver, cuDNN and nvJPEG tie none of their handles to a thread. Those that two threads must not use at
// once are kept behind `&mut`.
unsafe impl Send for Handle {}
// SAFETY: as for `Send`.
unsafe impl Sync for Handle {}

/// An object of a library, with the function that destroys it.
pub struct Owned(Handle, Destroy);

impl Owned {
    /// # Safety
    /// `destroy` is for the kind of object that `create` writes.
    pub unsafe fn new(
        create: impl FnOnce(*mut Object) -> Result<()>,
        destroy: Destroy,
    ) -> Result<Self> {
        let mut object = std::ptr::null_mut();
        create(&mut object)?;
        Ok(Self(Handle(object), destroy))
    }

    pub fn get(&self) -> Object {
        self.0.0
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the promise made to `new`. The object is this value's own, and no library is ever unloaded.
        unsafe { self.1(self.get()) };
    }
}

/// Declares a structure of C functions that return a status. `bind` finds them all, or names one that is missing; a
/// function may go by an older name too. Each is also a method, whose error `$failure` makes from its name and status.
macro_rules! bindings {
    ($(#[$doc:meta])* $name:ident, $failure:path => $error:ty {
        $($function:ident $(or $older:ident)? ($($argument:ident: $type:ty),*);)*
    }) => {
        $(#[$doc])*
        #[allow(non_snake_case, clippy::type_complexity)]
        pub struct $name {
            $(pub $function: unsafe extern "C" fn($($type),*) -> std::ffi::c_int,)*
        }

        // A destructor is only handed on, so its method goes unused.
        #[allow(non_snake_case, dead_code, clippy::too_many_arguments)]
        impl $name {
            /// # Safety
            /// The library is the one whose header has these signatures.
            unsafe fn bind(library: &'static libloading::Library) -> std::result::Result<Self, &'static str> {
                // SAFETY: the caller's promise, and the library stays loaded.
                unsafe {
                    Ok(Self {$(
                        $function: *library
                            .get(stringify!($function))
                            $(.or_else(|_| library.get(stringify!($older))))?
                            .map_err(|_| stringify!($function))?,
                    )*})
                }
            }

            $(
                /// # Safety
                /// The arguments are as the library's header requires.
                pub unsafe fn $function(&self, $($argument: $type),*) -> std::result::Result<(), $error> {
                    // SAFETY: the caller's promise.
                    match unsafe { (self.$function)($($argument),*) } {
                        0 => Ok(()),
                        status => Err($failure(stringify!($function), status)),
                    }
                }
            )*
        }
    };
}
pub(crate) use bindings;

/// The first of `names` that loads. It stays loaded for the life of the process.
pub fn open(names: &[impl AsRef<OsStr>]) -> Option<&'static Library> {
    let library = names.iter().find_map(|name| load(name.as_ref()))?;
    Some(Box::leak(Box::new(library)))
}

#[cfg(not(windows))]
fn load(name: &OsStr) -> Option<Library> {
    // SAFETY: loading one of NVIDIA's libraries runs its initialisers, which is what it is installed for.
    unsafe { Library::new(name) }.ok()
}

/// From the program's folder, the system's, or one on the `PATH`. Left to itself, Windows would also look in the
/// working folder, which may hold anyone's files.
#[cfg(windows)]
fn load(name: &OsStr) -> Option<Library> {
    use libloading::os::windows::{
        self, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, LOAD_WITH_ALTERED_SEARCH_PATH,
    };
    // SAFETY: loading one of NVIDIA's libraries runs its initialisers, which is what it is installed for.
    let load = |file: &OsStr, flags| {
        unsafe { windows::Library::load_with_flags(file, flags) }
            .ok()
            .map(Library::from)
    };
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let files = std::env::split_paths(&search_path)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name));
    let mut files = files.filter_map(|file| std::path::absolute(file).ok());
    load(name, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
        .or_else(|| files.find_map(|file| load(file.as_os_str(), LOAD_WITH_ALTERED_SEARCH_PATH)))
}

/// The file of a loaded library whose name starts so, where the system tells.
pub fn loaded_file(start: &str) -> Option<PathBuf> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let mut files = maps
        .lines()
        .filter_map(|line| Some(PathBuf::from(&line[line.find('/')?..])));
    files.find(|file| {
        file.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with(start))
    })
}
