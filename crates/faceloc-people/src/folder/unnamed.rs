//! The names of the folders that the user has not named yet.

use std::ffi::{OsStr, OsString};

/// Such a folder is called this, and then its person's number.
const PREFIX: &str = "person-";

/// A number has at least so many digits, so that names sort as numbers do.
const LEAST_DIGITS: usize = 4;

/// The name for a number, which has as many digits as the largest of its run.
pub fn name_for(number: u32, largest: u32) -> OsString {
    let digits = largest.to_string().len().max(LEAST_DIGITS);
    format!("{PREFIX}{number:0digits$}").into()
}

/// Whether the user has chosen a name.
pub fn is_chosen(name: &OsStr) -> bool {
    number_in(name).is_none()
}

/// The number in a folder's name, unless the user has named it.
pub fn number_in(name: &OsStr) -> Option<u32> {
    let digits = name.to_str()?.strip_prefix(PREFIX)?;
    // A number as long as a date is the user's own.
    if digits.len() >= 8 {
        return None;
    }
    digits.parse().ok()
}
