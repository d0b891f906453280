//! The packages that need no compiler.

mod archive;
mod licences;
mod nuget;
mod wheel;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use nuget::nuget;

use crate::platform::Platform;
use crate::{cross, root, run};

/// What is packed for one platform.
struct Contents<'a> {
    platform: Platform,
    /// The folder of the command and of the two libraries.
    built: &'a Path,
    /// A `faceloc` that runs here, and so can write its completions and man pages.
    runnable: &'a Path,
    /// The name and text of each file.
    licences: Vec<(&'static str, String)>,
}

pub fn all(names: &[&str]) -> Result<()> {
    let folder = root().join("target/dist");
    let own = Platform::named("linux-x86_64")?;
    let own_files = build(own)?;
    let runnable = own_files.path().join(own.command());
    for name in names {
        let platform = Platform::named(name)?;
        pack(platform, build(platform)?.path(), &runnable, &folder)?;
    }
    nuget(&folder)
}

pub fn pack_built(built: &Path, folder: &Path) -> Result<()> {
    let platform = Platform::here()?;
    pack(platform, built, &built.join(platform.command()), folder)
}

/// Returns a folder with the stripped files.
fn build(platform: Platform) -> Result<tempfile::TempDir> {
    run(cross::cargo(platform, "build")?
        .args("--release -p faceloc-cli -p faceloc-c -p faceloc-python".split(' ')))?;
    let built = cross::built(platform);
    let stripped = tempfile::tempdir()?;
    for name in [
        platform.command().into(),
        platform.library("faceloc_c"),
        platform.library("faceloc_python"),
    ] {
        cross::strip(platform, &built.join(&name), &stripped.path().join(&name))?;
    }
    if platform.is_windows() {
        copy(
            &built.join("libfaceloc_c.dll.a"),
            &stripped.path().join("libfaceloc_c.dll.a"),
        )?;
    }
    Ok(stripped)
}

fn pack(platform: Platform, built: &Path, runnable: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let contents = Contents {
        platform,
        built,
        runnable,
        licences: licences::of(platform)?,
    };
    let folder = std::path::absolute(folder)?;
    archive::write(&contents, &folder)?;
    wheel::write(&contents, &folder)?;
    println!("packed {} into {}", platform.name, folder.display());
    Ok(())
}

impl Contents<'_> {
    fn write_licences(&self, folder: &Path) -> Result<()> {
        self.licences
            .iter()
            .try_for_each(|(name, text)| write(&folder.join(name), text))
    }
}

fn with_its_folder(path: &Path) -> Result<&Path> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    Ok(path)
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(with_its_folder(path)?, text)
        .with_context(|| format!("cannot write {}", path.display()))
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::copy(from, with_its_folder(to)?)
        .map(drop)
        .with_context(|| format!("cannot copy {}", from.display()))
}

/// The entries of a folder, in name order.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// Copies the files below a folder that have one of these endings.
fn copy_tree(from: &Path, to: &Path, endings: &[&str]) -> Result<()> {
    for path in entries(from)? {
        let target = to.join(path.file_name().unwrap_or_default());
        if path.is_dir() {
            copy_tree(&path, &target, endings)?;
        } else if endings
            .iter()
            .any(|ending| path.extension().is_some_and(|own| own == *ending))
        {
            copy(&path, &target)?;
        }
    }
    Ok(())
}
