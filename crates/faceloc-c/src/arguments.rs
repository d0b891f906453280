//! Strings and lists on their way in.

use std::alloc::Layout;
use std::ffi::{CStr, OsStr, c_char};
use std::mem::MaybeUninit;

use faceloc::Error;

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::InvalidInput(message.into())
}

/// # Safety
/// `text` is null, or ends in a zero byte and lives for `'a`.
pub(crate) unsafe fn os_text<'a>(text: *const c_char) -> Result<&'a OsStr, Error> {
    // SAFETY: the caller's promise.
    let text = (!text.is_null())
        .then(|| unsafe { CStr::from_ptr(text) })
        .ok_or_else(|| invalid("a string is null"))?;
    #[cfg(unix)]
    return Ok(std::os::unix::ffi::OsStrExt::from_bytes(text.to_bytes()));
    #[cfg(not(unix))]
    text.to_str()
        .map(OsStr::new)
        .map_err(|_| invalid("a string is not UTF-8"))
}

pub(crate) fn given<T>(value: Option<T>, name: &str) -> Result<T, Error> {
    value.ok_or_else(|| invalid(format!("{name} is null")))
}

/// # Safety
/// `first` is null, or `count` values can be read there for `'a`.
pub(crate) unsafe fn list<'a, T>(first: *const T, count: usize) -> Result<&'a [T], Error> {
    check_list(first, count)?;
    // SAFETY: the caller's promise, and the pointer and the length were checked.
    Ok(if count == 0 {
        &[]
    } else {
        unsafe { std::slice::from_raw_parts(first, count) }
    })
}

/// # Safety
/// `first` is null, or `count` values can be written there for `'a`.
pub(crate) unsafe fn room<'a, T>(
    first: *mut T,
    count: usize,
) -> Result<&'a mut [MaybeUninit<T>], Error> {
    check_list(first, count)?;
    // SAFETY: the caller's promise, and the pointer and the length were checked.
    Ok(if count == 0 {
        &mut []
    } else {
        unsafe { std::slice::from_raw_parts_mut(first.cast(), count) }
    })
}

fn check_list<T>(first: *const T, count: usize) -> Result<(), Error> {
    if first.is_null() && count > 0 {
        return Err(invalid("a list is null"));
    }
    Layout::array::<T>(count)
        .map(drop)
        .map_err(|_| invalid("the length is more than memory holds"))
}
