//! The name of a person who is to be registered, which becomes the name of a folder.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use faceloc::internal::Roster;
use faceloc_rows::format::{NO_PERSONS_FOUND, UNKNOWN_PERSON};
use faceloc_saving::paths::portable_name;
use faceloc_scan::is_hidden;
use unicode_normalization::UnicodeNormalization;

use super::deleted_list;
use crate::error::Error;

/// This leaves room for the ending of a deletion's list in the 255 bytes of a file's name.
const MOST_BYTES: usize = 200;

/// What DeepStack's API calls a face that has no name.
pub const UNKNOWN: &str = "unknown";

/// A person with one of these names could not be told from a stranger.
const NAMES_FOR_NOBODY: [&str; 3] = [UNKNOWN, UNKNOWN_PERSON, NO_PERSONS_FOUND];

/// A name that leads nowhere but to one folder, and that comes back the same when that is read.
#[derive(Clone, Debug)]
pub struct NewName(String);

impl NewName {
    /// Refuses a name that could be taken for a path, or whose folder would not be read.
    pub fn new(text: &str) -> Result<Self, Error> {
        let name = plain(text);
        match fault_of(&name) {
            Some(fault) => Err(Error::UnusableName(fault)),
            None => Ok(Self(name)),
        }
    }

    /// The name, without spaces at its ends.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name as a known person has it, if one has a name that looks the same.
    pub(super) fn as_in(&self, known: &Roster<OsString>) -> OsString {
        let is_meant = looks_like(&self.0);
        let same = known.names().find(|name| is_meant(name));
        same.cloned().unwrap_or_else(|| self.0.clone().into())
    }
}

/// A test of whether a person's name is the one that a client means by some `text`.
pub fn looks_like(text: &str) -> impl Fn(&OsStr) -> bool {
    let meant = plain(text);
    move |name| plain(&name.to_string_lossy()) == meant
}

/// Phones add a space to a name, and Macs write an accent apart from its letter.
fn plain(name: &str) -> String {
    name.trim().nfc().collect()
}

fn fault_of(name: &str) -> Option<&'static str> {
    if name.is_empty() {
        return Some("is empty");
    }
    if NAMES_FOR_NOBODY
        .iter()
        .any(|it| name.eq_ignore_ascii_case(it))
    {
        return Some("is the one that strangers get");
    }
    if name.len() > MOST_BYTES {
        return Some("has more than 200 bytes");
    }
    if name.contains(['/', '\\']) || name.contains(char::is_control) {
        return Some("has a slash or a control character");
    }
    if name.starts_with('.') {
        return Some("starts with a dot");
    }
    let is_reserved = is_hidden(Path::new(name))
        || name.ends_with(deleted_list::ENDING)
        || portable_name(name.as_ref()) != name;
    is_reserved.then_some("cannot be that of a person's folder")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_visible_folder() {
        for name in ["Ada", "Zoë O'Neil", "李 雷", "a.b", "-x", "=1+1"] {
            assert_eq!(NewName::new(name).unwrap().as_str(), name);
        }
        assert_eq!(NewName::new(" Zoe\u{308} ").unwrap().as_str(), "Zoë");
        let long = "é".repeat(101);
        let like_a_list = format!("Ada{}", deleted_list::ENDING);
        let paths = ["..", ".", "../a", "/a", "a/b", "a\\b", ".a", "a\0", "a\nb"];
        for name in ["", " ", "Unknown", "@eaDir", &long, &like_a_list]
            .iter()
            .chain(&paths)
        {
            assert!(NewName::new(name).is_err(), "{name:?}");
        }
    }
}
