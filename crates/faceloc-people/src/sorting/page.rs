//! Writes `index.html`, which shows the people of a folder.
//!
//! The page is `page.html` with one piece of JSON in it. Its script makes elements only for what is
//! on the screen, and puts names into them as text.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use faceloc_saving::paths::common_folder;
use faceloc_saving::write_whole;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde::Serialize;

use crate::error::{AtPath, Error};
use crate::folder::PageFile;

const TEMPLATE: &str = include_str!("page.html");

/// The JSON takes the place of this word.
const PLACEHOLDER: &str = "PEOPLE_AS_JSON";

/// The bytes that are escaped in a part of an address.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

#[derive(Serialize)]
struct Section {
    name: String,
    /// Whether the user has named the folder.
    named: bool,
    photos: usize,
    /// The address of each crop, and that of its photo if it is known.
    faces: Vec<(String, Option<String>)>,
}

/// The page of one folder, with its people in the order in which they are given.
pub struct Page<'a> {
    folder: &'a Path,
    sections: Vec<Section>,
    section_of_name: HashMap<&'a OsStr, usize>,
}

impl<'a> Page<'a> {
    /// `folder` and all paths that are added have to be real ones.
    pub fn new(folder: &'a Path) -> Self {
        Self {
            folder,
            sections: Vec::new(),
            section_of_name: HashMap::new(),
        }
    }

    /// Adds the next person, who is in so many `photos`. The user may have `named` them.
    pub fn add_person(&mut self, name: &'a OsStr, named: bool, photos: usize) {
        self.section_of_name.insert(name, self.sections.len());
        self.sections.push(Section {
            name: name.to_string_lossy().into(),
            named,
            photos,
            faces: Vec::new(),
        });
    }

    /// Shows a picture of the person with this name, which leads to `photo`.
    pub fn add(&mut self, name: &OsStr, picture: &Path, photo: Option<&Path>) {
        let address_of = |path| address(path, self.folder);
        if let Some((&section, picture)) = self.section_of_name.get(name).zip(address_of(picture)) {
            let face = (picture, photo.and_then(address_of));
            self.sections[section].faces.push(face);
        }
    }

    /// Writes the page, and returns its path.
    pub fn write(mut self) -> Result<PathBuf, Error> {
        self.sections.retain(|section| !section.faces.is_empty());
        for section in &mut self.sections {
            section.faces.sort();
        }
        let path = PageFile::path_in(self.folder);
        let written = write_whole(&path, |to| {
            // Without this character, no name can end the script or start a comment in it.
            let json = serde_json::to_string(&self.sections)?.replace('<', "\\u003c");
            to.write_all(TEMPLATE.replacen(PLACEHOLDER, &json, 1).as_bytes())
        });
        written.at(&path)?;
        Ok(path)
    }
}

/// The address of a file relative to a folder. There is none from one drive to another.
fn address(file: &Path, folder: &Path) -> Option<String> {
    let common = common_folder(file.into(), folder.into());
    if !common.has_root() {
        return None;
    }
    let upward = folder.strip_prefix(&common).ok()?.components();
    let downward = file.strip_prefix(&common).ok()?.components();
    let escaped = |part: Component<'_>| {
        percent_encode(part.as_os_str().as_encoded_bytes(), ESCAPED).to_string()
    };
    let parts: Vec<String> = upward
        .map(|_| "..".into())
        .chain(downward.map(escaped))
        .collect();
    Some(parts.join("/"))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_relative_and_can_mean_nothing_but_a_file() {
        let of = |file: &str| address(file.as_ref(), "/home/people".as_ref());
        assert_eq!(of("/home/a b/#1.jpg").unwrap(), "../a%20b/%231.jpg");
        assert_eq!(
            of("/home/people/javascript:x/é").unwrap(),
            "javascript%3Ax/%C3%A9"
        );
        assert_eq!(of("gone.jpg"), None);
    }
}
