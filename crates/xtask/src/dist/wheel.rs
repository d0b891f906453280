//! The Python wheel. Its command is the real program and not a script, so it starts just as fast.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::contents::Contents;
use super::files;
use crate::platform::Platform;
use crate::process::output;
use crate::tools;
use crate::workspace::{VERSION, root};

/// Writes the wheel into `folder`.
pub fn write(contents: &Contents<'_>, folder: &Path) -> Result<()> {
    let work = tempfile::tempdir()?;
    let top = work.path();
    let wheel_tool = tools::WHEEL.install()?;
    add_code(contents, top)?;
    add_metadata(contents, &wheel_tool, top)?;

    let mut pack = Command::new(wheel_tool);
    output(pack.arg("pack").arg(top).arg("--dest-dir").arg(folder))?;
    Ok(())
}

/// Adds the Python source, the native module and the command.
fn add_code(contents: &Contents<'_>, top: &Path) -> Result<()> {
    let source = root().join("crates/faceloc-python/python");
    files::copy_tree(&source, top, &["py", "pyi", "typed"])?;
    let module = if contents.platform.is_windows() {
        "faceloc/_native.pyd"
    } else {
        "faceloc/_native.abi3.so"
    };
    files::copy(&contents.python_library(), &top.join(module))?;
    let scripts = top.join(format!("faceloc-{VERSION}.data/scripts"));
    files::copy_into(&contents.command(), &scripts)
}

/// Lets maturin write the `dist-info` folder from pyproject.toml, and adapts it to this wheel.
fn add_metadata(contents: &Contents<'_>, wheel_tool: &Path, top: &Path) -> Result<()> {
    let mut maturin = Command::new(wheel_tool.with_file_name("maturin"));
    maturin
        .args(["pep517", "write-dist-info", "--metadata-directory"])
        .arg(top)
        .arg("--interpreter")
        .arg(wheel_tool.with_file_name("python"))
        .current_dir(root());
    output(&mut maturin)?;

    let dist_info = top.join(format!("faceloc-{VERSION}.dist-info"));
    // The entry point would make pip install a script in the place of the real command.
    fs::remove_file(dist_info.join("entry_points.txt"))?;
    files::write(&dist_info.join("WHEEL"), &wheel_file(contents.platform))?;
    contents.licences.write(&dist_info.join("licenses"))
}

/// The text of the `WHEEL` file, which tells pip where the wheel can be installed.
fn wheel_file(platform: Platform) -> String {
    let mut text = String::from("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\n");
    for tag in platform.wheel_tags.split('.') {
        text += &format!("Tag: cp310-abi3-{tag}\n");
    }
    text
}
