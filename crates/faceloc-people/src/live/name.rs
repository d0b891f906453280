//! The name of a person who is to be registered, which becomes the name of a folder.

use std::ffi::OsStr;
use std::path::Path;

use faceloc_saving::paths::portable_name;
use faceloc_scan::is_hidden;

use super::deletion;
use crate::error::Error;

/// This leaves room for the ending of a deletion's list in the 255 bytes of a file's name.
const MOST_BYTES: usize = 200;

/// A name that leads nowhere but to one folder, and that comes back the same when that is read.
#[derive(Clone, Debug)]
pub struct NewName(String);

impl NewName {
    /// Refuses a name that could be taken for a path, or whose folder would not be read.
    pub fn new(text: &str) -> Result<Self, Error> {
        match fault_of(text) {
            Some(fault) => Err(Error::UnusableName(fault)),
            None => Ok(Self(text.into())),
        }
    }

    /// The name as it was given.
    pub fn as_os_str(&self) -> &OsStr {
        self.0.as_ref()
    }
}

fn fault_of(name: &str) -> Option<&'static str> {
    if name.trim().is_empty() {
        return Some("is empty");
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
        || name.ends_with(deletion::ENDING)
        || portable_name(name.as_ref()) != name;
    is_reserved.then_some("cannot be that of a person's folder")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_visible_folder() {
        for name in ["Ada", "Zoë O'Neil", "李 雷", "a.b", "-x", "=1+1"] {
            assert_eq!(NewName::new(name).unwrap().as_os_str(), name);
        }
        let long = "é".repeat(101);
        let like_a_list = format!("Ada{}", deletion::ENDING);
        let paths = ["..", ".", "../a", "/a", "a/b", "a\\b", ".a", "a\0", "a\n"];
        for name in ["", " ", "@eaDir", &long, &like_a_list]
            .iter()
            .chain(&paths)
        {
            assert!(NewName::new(name).is_err(), "{name:?}");
        }
    }
}
