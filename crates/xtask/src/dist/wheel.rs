//! The Python package. Its command is the real program, and not a script, so that it starts as fast.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::{Contents, copy, copy_tree};
use crate::{output, root, tools};

const NAME: &str = concat!("faceloc-", env!("CARGO_PKG_VERSION"));

pub fn write(
    contents @ Contents {
        platform, built, ..
    }: &Contents<'_>,
    folder: &Path,
) -> Result<()> {
    let work = tempfile::tempdir()?;
    let wheel = tools::WHEEL.install()?;
    let top = work.path();
    copy_tree(
        &root().join("crates/faceloc-python/python"),
        top,
        &["py", "pyi", "typed"],
    )?;
    let module = if platform.is_windows() {
        "faceloc/_native.pyd"
    } else {
        "faceloc/_native.abi3.so"
    };
    copy(
        &built.join(platform.library("faceloc_python")),
        &top.join(module),
    )?;
    copy(
        &built.join(platform.command()),
        &top.join(format!("{NAME}.data/scripts"))
            .join(platform.command()),
    )?;

    let mut maturin = Command::new(wheel.with_file_name("maturin"));
    maturin
        .args(["pep517", "write-dist-info", "--metadata-directory"])
        .arg(top);
    output(
        maturin
            .arg("--interpreter")
            .arg(wheel.with_file_name("python"))
            .current_dir(root()),
    )?;
    let info = top.join(format!("{NAME}.dist-info"));
    fs::remove_file(info.join("entry_points.txt"))?;
    let tags: String = platform
        .wheel_tag
        .split('.')
        .map(|tag| format!("Tag: cp310-abi3-{tag}\n"))
        .collect();
    super::write(
        &info.join("WHEEL"),
        &format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\n{tags}"),
    )?;
    contents.write_licences(&info.join("licenses"))?;
    output(
        Command::new(wheel)
            .arg("pack")
            .arg(top)
            .arg("--dest-dir")
            .arg(folder),
    )
    .map(drop)
}
