//! The NuGet package, which holds the .NET wrapper and the C library of each platform.

use std::path::{self, Path};
use std::process::Command;

use anyhow::{Result, ensure};

use super::files;
use super::licences::THIRD_PARTY_FILE;
use crate::platform::{self, Platform};
use crate::process::{output, run};
use crate::tools;
use crate::workspace::{VERSION, root};

/// With these, dotnet sends no telemetry, looks for no updates, and leaves nothing in the user's
/// folders.
const QUIET_ENVIRONMENT: [(&str, &str); 5] = [
    ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
    ("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "true"),
    ("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false"),
    ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
    ("DOTNET_NOLOGO", "1"),
];

/// Writes the package into `folder`, for the platforms whose archives are there.
pub fn write(folder: &Path) -> Result<()> {
    let folder = path::absolute(folder)?;
    let work = tempfile::tempdir()?;
    let native_files = work.path().join("files");
    for platform in platform::ALL {
        let archive = folder.join(platform.archive_file());
        if archive.exists() {
            take_native_files(platform, &archive, &native_files)?;
        }
    }
    ensure!(native_files.exists(), "{} has no archive", folder.display());

    let mut dotnet = Command::new(tools::DOTNET.install()?);
    dotnet
        .envs(QUIET_ENVIRONMENT)
        .env("DOTNET_CLI_HOME", work.path())
        .arg("pack")
        .arg(root().join("dotnet/FaceLoc/FaceLoc.csproj"))
        .arg("--disable-build-servers")
        .arg(format!("-p:Version={VERSION}"))
        .arg(format!("-p:NativeFiles={}", native_files.display()))
        .arg("--artifacts-path")
        .arg(work.path().join("build"))
        .arg("--output")
        .arg(&folder);
    output(&mut dotnet)?;
    println!("packed the NuGet package into {}", folder.display());
    Ok(())
}

/// Copies an archive's C library and third-party licences into `folder`, in NuGet's layout.
fn take_native_files(platform: Platform, archive: &Path, folder: &Path) -> Result<()> {
    let unpacked = tempfile::tempdir()?;
    run(Command::new(tools::PYTHON)
        .args(["-m", platform.archiver(), "--extract"])
        .arg(archive)
        .arg(unpacked.path()))?;
    let top = unpacked.path().join(platform.archive_folder());
    let library = top.join("lib").join(platform.c_library_file());
    let licences = top.join(THIRD_PARTY_FILE);
    let runtime = platform.dotnet_runtime;
    files::copy_into(&library, &folder.join(format!("runtimes/{runtime}/native")))?;
    files::copy_into(&licences, &folder.join(format!("licenses/{runtime}")))
}
