//! Describes a file in a way that changes when the file does.

use std::path::Path;

/// A line with the path, and with the size and the time if the file is there.
pub fn stamp(path: &Path) -> String {
    let facts = path.metadata().ok();
    let facts = facts.map(|file| (file.len(), file.modified().ok()));
    format!("{} {facts:?}\n", path.display())
}
