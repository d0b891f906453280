//! Optional NVIDIA libraries, bound by name at run time.

/// Declares a structure of C functions that return a status, with a `bind` that finds them all or names the one that
/// is missing.
macro_rules! bindings {
    ($name:ident { $($function:ident($($type:ty),*);)* }) => {
        #[allow(non_snake_case, clippy::type_complexity)]
        pub struct $name {
            $($function: unsafe extern "C" fn($($type),*) -> std::ffi::c_int,)*
            _library: libloading::Library,
        }

        impl $name {
            fn bind(library: libloading::Library) -> std::result::Result<Self, &'static str> {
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
