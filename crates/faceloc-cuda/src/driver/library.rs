//! Optional NVIDIA libraries, bound by name at run time.

use std::ffi::{c_int, c_void};

use crate::device::Shared;
use crate::problem::Result;

pub type Object = *mut c_void;
pub type Destroy = unsafe extern "C" fn(Object) -> c_int;

/// An object of a library, with the function that destroys it.
pub struct Owned(Shared<Object>, Destroy);

impl Owned {
    /// # Safety
    /// `destroy` is for the kind of object that `create` writes, and stays loaded until the result is dropped.
    pub unsafe fn new(create: impl FnOnce(*mut Object) -> Result<()>, destroy: Destroy) -> Result<Self> {
        let mut object = std::ptr::null_mut();
        create(&mut object).map(|()| Self(Shared(object), destroy))
    }

    pub fn get(&self) -> Object {
        self.0.0
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the promise made to `new`, and the object is this value's own.
        unsafe { self.1(self.get()) };
    }
}

/// Declares a structure of C functions that return a status, with a `bind` that finds them all or names the one that
/// is missing.
macro_rules! bindings {
    ($name:ident { $($function:ident($($type:ty),*);)* }) => {
        #[allow(non_snake_case, clippy::type_complexity)]
        pub struct $name {
            $(pub $function: unsafe extern "C" fn($($type),*) -> std::ffi::c_int,)*
            _library: libloading::Library,
        }

        impl $name {
            pub fn bind(library: libloading::Library) -> std::result::Result<Self, &'static str> {
                // SAFETY: each signature is the one in the library's header, and the library is kept beside them.
                unsafe {
                    Ok(Self {
                        $($function: *library.get(stringify!($function)).map_err(|_| stringify!($function))?,)*
                        _library: library,
                    })
                }
            }
        }
    };
}
pub(crate) use bindings;

/// The first of `names` that the system's search path has.
pub fn open(names: &[&str]) -> Option<libloading::Library> {
    // SAFETY: loading one of NVIDIA's libraries runs its initialisers, which is what it is installed for.
    names.iter().find_map(|&name| unsafe { libloading::Library::new(name) }.ok())
}
