//! The library's version.

use std::ffi::c_char;

/// The version of the library that is loaded, such as "0.2.0". The text is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
