//! Writes, copies and lists files. A folder that is written to is made if it is missing.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

fn create_parent(path: &Path) -> Result<()> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    Ok(())
}

pub fn write(path: &Path, text: &str) -> Result<()> {
    create_parent(path)?;
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

pub fn copy(from: &Path, to: &Path) -> Result<()> {
    create_parent(to)?;
    fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display()))?;
    Ok(())
}

/// Copies a file into a folder, under the name that it has.
pub fn copy_into(file: &Path, folder: &Path) -> Result<()> {
    copy(file, &folder.join(file.file_name().unwrap_or_default()))
}

/// Copies the files at any depth below a folder that have one of these endings.
pub fn copy_tree(from: &Path, to: &Path, endings: &[&str]) -> Result<()> {
    for path in entries(from)? {
        let target = to.join(path.file_name().unwrap_or_default());
        let ending = path.extension().unwrap_or_default();
        if path.is_dir() {
            copy_tree(&path, &target, endings)?;
        } else if endings.iter().any(|&wanted| ending == wanted) {
            copy(&path, &target)?;
        }
    }
    Ok(())
}

/// The entries of a folder, in the order of their names.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        paths.push(entry?.path());
    }
    paths.sort();
    Ok(paths)
}
