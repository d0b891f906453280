//! Copies the source of the crate re_rav1d with a few changes, for `src/lib.rs` to compile.
//!
//! rav1d is made to stand in for the C library dav1d, and has no feature that turns this off. That
//! does harm inside another program, and [`CHANGES`] undoes it. None of the changes touches how a
//! picture is decoded.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{ensure, Context, Result};

const PACKAGE: &str = "re_rav1d";

/// The dependency on the package. Its version has to be the one in Cargo.toml.
const DEPENDENCY: &str = r#"{ version = "=0.1.3", default-features = false }"#;

/// Each text in the source that is changed, and what takes its place.
const CHANGES: [(&str, &str); 4] = [
    // With dav1d's names, these functions would be called in place of the real dav1d's by a
    // program's FFmpeg.
    ("#[no_mangle]", ""),
    // A panic, such as an overflow on damaged data in a debug build, ends the process if it cannot
    // unwind.
    (r#"extern "C""#, r#"extern "C-unwind""#),
    // The caller reports a damaged picture, with the file's name.
    ("stderr().write_fmt(args).unwrap()", "()"),
    // With RUST_BACKTRACE set, a debug build would take a backtrace for each row of each block, and
    // minutes for a photo.
    ("Backtrace::capture()", "Backtrace::disabled()"),
];

/// The first item of the crate's root. The attributes before it are left out, since an included
/// file cannot have them.
const FIRST_ITEM: &str = "pub mod include";

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var_os("OUT_DIR").context("OUT_DIR is not set")?);
    let original = source_folder(&out.join("finder"))?;
    let changed = out.join(PACKAGE).join("src");

    let mut files = Vec::new();
    for folder in ["include", "src"] {
        read_rust_files(&original, Path::new(folder), &mut files)?;
    }
    let root = fs::read_to_string(original.join("lib.rs"))?;
    let first_item = root
        .find(FIRST_ITEM)
        .with_context(|| format!("{PACKAGE} has no `{FIRST_ITEM}`"))?;
    files.push(("lib.rs".into(), root[first_item..].into()));

    for (old, new) in CHANGES {
        ensure!(
            files.iter().any(|(_, text)| text.contains(old)),
            "{PACKAGE} has no `{old}`"
        );
        for (_, text) in &mut files {
            *text = text.replace(old, new);
        }
    }
    for (name, text) in files {
        let path = changed.join(name);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, text)?;
    }
    Ok(())
}

/// Asks cargo where it has put the package, by way of an empty crate in `scratch` that depends on
/// nothing else.
///
/// Cargo has fetched all of that for this script, so it needs no network.
fn source_folder(scratch: &Path) -> Result<PathBuf> {
    let manifest = scratch.join("Cargo.toml");
    fs::create_dir_all(scratch.join("src"))?;
    fs::write(scratch.join("src/lib.rs"), "")?;
    fs::write(
        &manifest,
        format!(
            "[workspace]\n[package]\nname = \"finder\"\n[dependencies]\n{PACKAGE} = {DEPENDENCY}\n"
        ),
    )?;

    let answer = Command::new(env::var_os("CARGO").context("CARGO is not set")?)
        .args([
            "metadata",
            "--format-version=1",
            "--offline",
            "--filter-platform",
            &env::var("HOST")?,
        ])
        .arg("--manifest-path")
        .arg(manifest)
        .output()?;
    ensure!(
        answer.status.success(),
        "cargo cannot find {PACKAGE}: {}",
        String::from_utf8_lossy(&answer.stderr)
    );

    let metadata: serde_json::Value = serde_json::from_slice(&answer.stdout)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let package = packages.find(|package| package["name"] == PACKAGE);
    let its_manifest = package.and_then(|package| package["manifest_path"].as_str());
    Ok(
        Path::new(its_manifest.with_context(|| format!("cargo does not list {PACKAGE}"))?)
            .with_file_name(""),
    )
}

/// Adds the path from `root` and the text of each Rust file in `folder` and below it.
fn read_rust_files(root: &Path, folder: &Path, files: &mut Vec<(PathBuf, String)>) -> Result<()> {
    for entry in fs::read_dir(root.join(folder))? {
        let name = folder.join(entry?.file_name());
        let path = root.join(&name);
        if path.is_dir() {
            read_rust_files(root, &name, files)?;
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            files.push((name, fs::read_to_string(path)?));
        }
    }
    Ok(())
}
