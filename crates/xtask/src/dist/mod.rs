//! Makes the packages that users install without a compiler: archives, wheels and a NuGet package.

mod archive;
mod contents;
mod files;
mod licences;
pub mod nuget;
mod wheel;

use std::fs;
use std::path::{self, Path};

use anyhow::Result;
use tempfile::TempDir;

use self::contents::{Contents, MINGW_IMPORT_LIBRARY};
use self::licences::Licences;
use crate::cross;
use crate::platform::{self, Platform};
use crate::process::run;
use crate::workspace::{SHIPPED_CRATES, root};

/// Builds for each of the platforms, and puts all their packages into `target/dist`.
pub fn build_and_pack(platforms: &[Platform]) -> Result<()> {
    let folder = root().join("target/dist");
    let host = platform::LINUX_X86_64;
    let host_files = build(host)?;
    let host_command = host_files.path().join(host.command_file());
    for &platform in platforms {
        let built = build(platform)?;
        pack(platform, built.path(), &host_command, &folder)?;
    }
    nuget::write(&folder)
}

/// Packs what cargo has already built for this machine, as an archive and a wheel in `folder`.
pub fn pack_built(built: &Path, folder: &Path) -> Result<()> {
    let host = Platform::host()?;
    pack(host, built, &built.join(host.command_file()), folder)
}

/// Builds the command and the two libraries, and returns a folder with stripped copies of them.
fn build(platform: Platform) -> Result<TempDir> {
    let mut cargo = cross::cargo(platform, "build")?;
    run(cargo.arg("--release").args(SHIPPED_CRATES))?;

    let built = cross::release_folder(platform);
    let stripped = tempfile::tempdir()?;
    let names = [
        platform.command_file().to_owned(),
        platform.c_library_file(),
        platform.python_library_file(),
    ];
    for name in &names {
        cross::strip(platform, &built.join(name), &stripped.path().join(name))?;
    }
    if platform.is_windows() {
        files::copy_into(&built.join(MINGW_IMPORT_LIBRARY), stripped.path())?;
    }
    Ok(stripped)
}

fn pack(platform: Platform, built: &Path, host_command: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let folder = path::absolute(folder)?;
    let contents = Contents {
        platform,
        built,
        host_command,
        licences: Licences::gather(platform)?,
    };
    archive::write(&contents, &folder)?;
    wheel::write(&contents, &folder)?;
    println!("packed {} into {}", platform.name, folder.display());
    Ok(())
}
