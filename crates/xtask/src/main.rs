//! The project's own build steps. None needs a GPU, and the tools are installed on first use.

mod cross;
mod dist;
mod nvrtc;
mod platform;
mod ptx;
mod tools;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use platform::Platform;

const USAGE: &str = "usage: cargo xtask STEP
  ptx, header                regenerate the PTX, or the C header
  check-ptx, check-header    fail if it is stale, or if the PTX does not assemble for a card that it claims
  dist [PLATFORM...]         build the packages of linux-x86_64, linux-aarch64 and windows-x86_64 into target/dist
  pack BUILT DIR             pack what cargo has built for this machine in BUILT, as an archive and a wheel in DIR
  nuget DIR                  make the NuGet package from the archives in DIR
  cross PLATFORM ARGUMENTS   run cargo with the compilers that dist uses, as in: cross linux-aarch64 build --release";

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["ptx"] => ptx::write_all(),
        ["check-ptx"] => ptx::check_all(),
        ["header"] => Ok(fs::write(root().join(HEADER), header()?)?),
        ["check-header"] => {
            ensure!(
                fs::read_to_string(root().join(HEADER))? == header()?,
                "{HEADER} is stale: run `cargo xtask header`"
            );
            Ok(())
        }
        ["dist", ref names @ ..] => dist::all(if names.is_empty() {
            &cross::PLATFORMS
        } else {
            names
        }),
        ["pack", built, folder] => dist::pack_built(built.as_ref(), folder.as_ref()),
        ["nuget", folder] => dist::nuget(folder.as_ref()),
        ["cross", name, step, ref rest @ ..] => {
            run(cross::cargo(Platform::named(name)?, step)?.args(rest))
        }
        ["compile", library, source, architecture] => {
            print!(
                "{}",
                nvrtc::compile(Path::new(library), Path::new(source), architecture)?
            );
            Ok(())
        }
        _ => bail!(USAGE),
    }
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("this crate is in the workspace")
}

const HEADER: &str = "crates/faceloc-c/include/faceloc.h";

fn header() -> Result<String> {
    let mut cbindgen = Command::new(tools::CBINDGEN.install()?);
    output(
        cbindgen
            .args(["--quiet", "--config=cbindgen.toml", "src/lib.rs"])
            .current_dir(root().join("crates/faceloc-c")),
    )
}

fn run(command: &mut Command) -> Result<()> {
    let status = command
        .status()
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    ensure!(
        status.success(),
        "{} failed",
        command.get_program().display()
    );
    Ok(())
}

/// What a command prints. The rest of what it says is shown only if it fails.
fn output(command: &mut Command) -> Result<String> {
    let done = command
        .output()
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let said = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(
        done.status.success(),
        "{} failed: {}",
        command.get_program().display(),
        said.concat()
    );
    Ok(String::from_utf8(done.stdout)?)
}
