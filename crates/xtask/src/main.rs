//! The project's own build steps. None needs a GPU, and the tools are installed on first use.

mod cross;
mod dist;
mod header;
mod nvrtc;
mod platform;
mod process;
mod ptx;
mod tools;
mod workspace;

use std::env;
use std::path::Path;

use anyhow::{Result, bail};

use crate::platform::Platform;

const USAGE: &str = "usage: cargo xtask STEP
  ptx, header                regenerate the PTX, or the C header
  check-ptx, check-header    fail if it is stale, or if the PTX does not assemble for a card \
                             that it claims
  dist [PLATFORM...]         build the packages of linux-x86_64, linux-aarch64 and \
                             windows-x86_64 into target/dist
  pack BUILT DIR             pack what cargo has built for this machine in BUILT, as an archive \
                             and a wheel in DIR
  nuget DIR                  make the NuGet package from the archives in DIR
  cross PLATFORM ARGUMENTS   run cargo with the compilers that dist uses, as in: \
                             cross linux-aarch64 build --release";

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match arguments.as_slice() {
        ["ptx"] => ptx::write_all(),
        ["check-ptx"] => ptx::check_all(),
        ["header"] => header::write(),
        ["check-header"] => header::check(),
        ["dist"] => dist::build_and_pack(&cross::platforms()),
        ["dist", names @ ..] => {
            let platforms = names.iter().map(|name| Platform::named(name));
            dist::build_and_pack(&platforms.collect::<Result<Vec<_>>>()?)
        }
        ["pack", built, folder] => dist::pack_built(Path::new(built), Path::new(folder)),
        ["nuget", folder] => dist::nuget::write(Path::new(folder)),
        ["cross", name, subcommand, rest @ ..] => {
            let mut cargo = cross::cargo(Platform::named(name)?, subcommand)?;
            process::run(cargo.args(rest))
        }
        // The `ptx` steps start this one in a process of its own, so the usage leaves it out.
        ["compile", library, source, architecture] => {
            let ptx = nvrtc::compile(Path::new(library), Path::new(source), architecture)?;
            print!("{ptx}");
            Ok(())
        }
        _ => bail!(USAGE),
    }
}
