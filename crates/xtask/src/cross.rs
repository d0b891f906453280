//! Builds for other systems, and for an old glibc. All of this runs only on Linux for x86-64.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::platform::{self, Platform};
use crate::process::{output, run};
use crate::tools;
use crate::workspace::root;

/// The C compiler, archiver and `strip` for one platform.
struct Toolchain {
    platform: Platform,
    /// The text that the names of its programs start with.
    prefix: &'static str,
}

static TOOLCHAINS: [Toolchain; 3] = [
    Toolchain {
        platform: platform::LINUX_X86_64,
        prefix: "x86_64-conda-linux-gnu",
    },
    Toolchain {
        platform: platform::LINUX_AARCH64,
        prefix: "aarch64-conda-linux-gnu",
    },
    Toolchain {
        platform: platform::WINDOWS_X86_64,
        prefix: "x86_64-w64-mingw32",
    },
];

impl Toolchain {
    fn for_platform(platform: Platform) -> Result<&'static Self> {
        let cannot_build = || {
            format!(
                "{} cannot be built here; build on such a machine, and run `cargo xtask pack`",
                platform.name
            )
        };
        let runs_here = cfg!(all(target_os = "linux", target_arch = "x86_64"));
        ensure!(runs_here, cannot_build());
        TOOLCHAINS
            .iter()
            .find(|toolchain| toolchain.platform.name == platform.name)
            .with_context(cannot_build)
    }

    /// The full name of a program such as `gcc`.
    fn program(&self, name: &str) -> String {
        format!("{}-{name}", self.prefix)
    }

    /// Tells cargo and its build scripts to use this toolchain for its platform.
    fn configure(&self, cargo: &mut Command) {
        let target = self.platform.target.replace('-', "_");
        let linker_variable = format!("CARGO_TARGET_{}_LINKER", target.to_uppercase());
        cargo
            .env(linker_variable, self.program("gcc"))
            .env(format!("CC_{target}"), self.program("gcc"))
            .env(format!("AR_{target}"), self.program("ar"));
    }
}

/// The platforms that have a toolchain.
pub fn platforms() -> Vec<Platform> {
    TOOLCHAINS
        .iter()
        .map(|toolchain| toolchain.platform)
        .collect()
}

fn target_folder() -> PathBuf {
    root().join("target/cross")
}

/// The folder in which a release build ends up.
pub fn release_folder(platform: Platform) -> PathBuf {
    target_folder().join(platform.target).join("release")
}

/// The command `cargo SUBCOMMAND` for a platform, to which the caller adds arguments.
pub fn cargo(platform: Platform, subcommand: &str) -> Result<Command> {
    let toolchain = Toolchain::for_platform(platform)?;
    let program = tools::CROSS_CARGO.install()?;
    let mut cargo = Command::new(&program);
    cargo
        .args([subcommand, "--locked", "--target", platform.target])
        .current_dir(root());

    // Every platform gets the same environment, so that they share their compiled build scripts.
    // `RUSTC_BOOTSTRAP` lets a stable cargo build the standard library, as Windows needs.
    let compilers_folder = program.with_file_name("");
    cargo
        .env("PATH", search_path_starting_with(compilers_folder)?)
        .env("CARGO_TARGET_DIR", target_folder())
        .env("PYO3_NO_PYTHON", "1")
        .env("RUSTC_BOOTSTRAP", "1");
    for each in &TOOLCHAINS {
        each.configure(&mut cargo);
    }

    if platform.is_windows() {
        output(Command::new(toolchain.program("gcc")).arg("--version")).context(
            "a build for Windows needs mingw-w64, as in `apt install gcc-mingw-w64-x86-64`",
        )?;
        cargo.arg("-Zbuild-std");
    }
    Ok(cargo)
}

fn search_path_starting_with(folder: PathBuf) -> Result<OsString> {
    let inherited = env::var_os("PATH").unwrap_or_default();
    let mut folders = vec![folder];
    folders.extend(env::split_paths(&inherited));
    Ok(env::join_paths(folders)?)
}

/// Copies a program or a library without its symbols.
///
/// On Linux the copy also stops looking for libraries in the compiler's own folder.
pub fn strip(platform: Platform, from: &Path, to: &Path) -> Result<()> {
    let name = Toolchain::for_platform(platform)?.program("strip");
    if platform.is_windows() {
        return run(Command::new(name).arg(from).arg("-o").arg(to));
    }
    let strip = tools::CROSS_CARGO.install()?.with_file_name(name);
    run(Command::new(strip).arg(from).arg("-o").arg(to))?;
    let patchelf = tools::PATCHELF.install()?;
    run(Command::new(patchelf).arg("--remove-rpath").arg(to))
}
