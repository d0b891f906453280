//! Builds for other systems, and for an old glibc, on Linux for x86-64.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::platform::Platform;
use crate::{output, root, run, tools};

pub const PLATFORMS: [&str; 3] = ["linux-x86_64", "linux-aarch64", "windows-x86_64"];

/// What the programs of each one's C compiler start with.
const COMPILERS: [&str; 3] = [
    "x86_64-conda-linux-gnu",
    "aarch64-conda-linux-gnu",
    "x86_64-w64-mingw32",
];

fn target_folder() -> PathBuf {
    root().join("target/cross")
}

/// Where a release build ends up.
pub fn built(platform: Platform) -> PathBuf {
    target_folder().join(platform.target).join("release")
}

pub fn cargo(platform: Platform, step: &str) -> Result<Command> {
    let is_possible = cfg!(all(target_os = "linux", target_arch = "x86_64"))
        && PLATFORMS.contains(&platform.name);
    ensure!(
        is_possible,
        "{} cannot be built here; build on such a machine, and run `cargo xtask pack`",
        platform.name
    );
    let cargo = tools::CROSS_CARGO.install()?;
    let mut command = Command::new(&cargo);
    let search_path = env::var_os("PATH").unwrap_or_default();
    let folders = [cargo.with_file_name("")]
        .into_iter()
        .chain(env::split_paths(&search_path));
    command
        .env("PATH", env::join_paths(folders)?)
        .env("CARGO_TARGET_DIR", target_folder())
        .current_dir(root());
    // The second lets a stable cargo build the standard library. All platforms get the same, and so share build scripts.
    command
        .env("PYO3_NO_PYTHON", "1")
        .env("RUSTC_BOOTSTRAP", "1");
    for (name, compiler) in PLATFORMS.into_iter().zip(COMPILERS) {
        let target = Platform::named(name)?.target.replace('-', "_");
        command.env(
            format!("CARGO_TARGET_{}_LINKER", target.to_uppercase()),
            format!("{compiler}-gcc"),
        );
        command
            .env(format!("CC_{target}"), format!("{compiler}-gcc"))
            .env(format!("AR_{target}"), format!("{compiler}-ar"));
    }
    command.args([step, "--locked", "--target", platform.target]);
    if platform.is_windows() {
        let mingw = output(Command::new("x86_64-w64-mingw32-gcc").arg("--version"));
        mingw.context(
            "a build for Windows needs mingw-w64, as in `apt install gcc-mingw-w64-x86-64`",
        )?;
        command.arg("-Zbuild-std");
    }
    Ok(command)
}

/// Copies a program or a library without its symbols, and without the compiler's own folder as a place to load from.
pub fn strip(platform: Platform, from: &Path, to: &Path) -> Result<()> {
    let index = PLATFORMS
        .iter()
        .position(|&name| name == platform.name)
        .context("it is not built here")?;
    let name = format!("{}-strip", COMPILERS[index]);
    if platform.is_windows() {
        return run(Command::new(name).arg(from).arg("-o").arg(to));
    }
    run(
        Command::new(tools::CROSS_CARGO.install()?.with_file_name(name))
            .arg(from)
            .arg("-o")
            .arg(to),
    )?;
    run(Command::new(tools::PATCHELF.install()?)
        .arg("--remove-rpath")
        .arg(to))
}
