//! Turns C's pointers, strings and lists into Rust's values, and Rust's text into C's.

use std::alloc::Layout;
use std::ffi::{CStr, CString, OsStr, c_char};
use std::mem::MaybeUninit;

use faceloc::Error;

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::InvalidInput(message.into())
}

/// Refuses a pointer that is null. The message calls it `name`.
pub(crate) fn not_null<T>(value: Option<T>, name: &str) -> Result<T, Error> {
    value.ok_or_else(|| invalid(format!("{name} is null")))
}

/// Text as C takes it. A zero in the text, which would end it early, is replaced.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// # Safety
/// `text` is null, or ends in a zero byte and lives for `'a`.
pub(crate) unsafe fn os_str<'a>(text: *const c_char) -> Result<&'a OsStr, Error> {
    if text.is_null() {
        return Err(invalid("a string is null"));
    }
    // SAFETY: the caller's promise.
    let text = unsafe { CStr::from_ptr(text) };
    #[cfg(unix)]
    return Ok(std::os::unix::ffi::OsStrExt::from_bytes(text.to_bytes()));
    #[cfg(not(unix))]
    text.to_str()
        .map(OsStr::new)
        .map_err(|_| invalid("a string is not UTF-8"))
}

/// A list that the caller has filled.
///
/// # Safety
/// `first` is null, or `count` values can be read there for `'a`.
pub(crate) unsafe fn input_list<'a, T>(first: *const T, count: usize) -> Result<&'a [T], Error> {
    check_list(first, count)?;
    if count == 0 {
        return Ok(&[]);
    }
    // SAFETY: the caller's promise, and the pointer and the length were checked.
    Ok(unsafe { std::slice::from_raw_parts(first, count) })
}

/// The room that the caller has made for a list of results.
///
/// # Safety
/// `first` is null, or `count` values can be written there for `'a`.
pub(crate) unsafe fn output_list<'a, T>(
    first: *mut T,
    count: usize,
) -> Result<&'a mut [MaybeUninit<T>], Error> {
    check_list(first, count)?;
    if count == 0 {
        return Ok(&mut []);
    }
    // SAFETY: the caller's promise, and the pointer and the length were checked.
    Ok(unsafe { std::slice::from_raw_parts_mut(first.cast(), count) })
}

/// Writes `results` into the room that [`output_list`] gave.
pub(crate) fn fill<T>(room: &mut [MaybeUninit<T>], results: impl IntoIterator<Item = T>) {
    for (place, result) in room.iter_mut().zip(results) {
        place.write(result);
    }
}

fn check_list<T>(first: *const T, count: usize) -> Result<(), Error> {
    if first.is_null() && count > 0 {
        return Err(invalid("a list is null"));
    }
    if Layout::array::<T>(count).is_err() {
        return Err(invalid("the length is more than memory holds"));
    }
    Ok(())
}
