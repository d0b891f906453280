//! The .NET package, with the C library of each archive in a folder.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::copy;
use super::licences::THIRD_PARTY;
use crate::{output, platform, root, run, tools};

/// No telemetry, no look for updates, and nothing left in the user's folders.
const QUIET: [(&str, &str); 5] = [
    ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
    ("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "true"),
    ("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false"),
    ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
    ("DOTNET_NOLOGO", "1"),
];

pub fn nuget(folder: &Path) -> Result<()> {
    let work = tempfile::tempdir()?;
    let folder = std::path::absolute(folder)?;
    let files = work.path().join("files");
    for platform in platform::ALL
        .into_iter()
        .filter(|platform| folder.join(platform.archive().0).exists())
    {
        let (name, module) = platform.archive();
        let library = platform.library("faceloc_c");
        run(Command::new(tools::PYTHON)
            .args(["-m", module, "-e"])
            .arg(folder.join(name))
            .arg(work.path()))?;
        let top = work.path().join(platform.folder());
        copy(
            &top.join("lib").join(&library),
            &files.join(format!("runtimes/{}/native/{library}", platform.runtime)),
        )?;
        copy(
            &top.join(THIRD_PARTY),
            &files.join(format!("licenses/{}/{THIRD_PARTY}", platform.runtime)),
        )?;
    }
    ensure!(files.exists(), "{} has no archive", folder.display());

    let mut dotnet = Command::new(tools::DOTNET.install()?);
    dotnet
        .envs(QUIET)
        .env("DOTNET_CLI_HOME", work.path())
        .arg("pack")
        .arg(root().join("dotnet/FaceLoc/FaceLoc.csproj"));
    dotnet.args([
        "--disable-build-servers",
        concat!("-p:Version=", env!("CARGO_PKG_VERSION")),
    ]);
    dotnet
        .arg(format!("-p:NativeFiles={}", files.display()))
        .arg("--artifacts-path")
        .arg(work.path().join("build"));
    output(dotnet.arg("--output").arg(&folder))?;
    println!("packed the NuGet package into {}", folder.display());
    Ok(())
}
