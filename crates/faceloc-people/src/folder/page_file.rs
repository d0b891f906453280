//! Tells faceloc's own `index.html` from somebody else's.

use std::path::{Path, PathBuf};

use faceloc_saving::paths::is_missing;
use faceloc_saving::read_head;

use crate::error::{AtPath, Error};

/// A page that has this near its start is ours, and may be replaced.
const MARK: &str = r#"<meta name="generator" content="faceloc">"#;
const HEAD_BYTES: u64 = 512;

/// What a folder has at the place of its page.
#[derive(PartialEq)]
pub enum PageFile {
    Missing,
    Ours,
    Foreign,
}

impl PageFile {
    pub fn path_in(folder: &Path) -> PathBuf {
        folder.join("index.html")
    }

    pub fn of(folder: &Path) -> Result<Self, Error> {
        let path = Self::path_in(folder);
        let head = match read_head(&path, HEAD_BYTES) {
            Err(error) if is_missing(&error) => return Ok(Self::Missing),
            head => head.at(&path)?,
        };
        if head.is_empty() {
            return Ok(Self::Missing);
        }
        let is_ours = String::from_utf8_lossy(&head).contains(MARK);
        Ok(if is_ours { Self::Ours } else { Self::Foreign })
    }
}
