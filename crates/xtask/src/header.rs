//! Generates the committed C header from the source of `faceloc-c`.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process::output;
use crate::tools;
use crate::workspace::root;

/// The header's path from the top of the checkout.
pub const PATH: &str = "crates/faceloc-c/include/faceloc.h";

pub fn write() -> Result<()> {
    fs::write(root().join(PATH), generate()?)?;
    Ok(())
}

pub fn check() -> Result<()> {
    let committed = fs::read_to_string(root().join(PATH))?;
    ensure!(
        committed == generate()?,
        "{PATH} is stale: run `cargo xtask header`"
    );
    Ok(())
}

fn generate() -> Result<String> {
    let mut cbindgen = Command::new(tools::CBINDGEN.install()?);
    cbindgen
        .args(["--quiet", "--config=cbindgen.toml", "src/lib.rs"])
        .current_dir(root().join("crates/faceloc-c"));
    output(&mut cbindgen)
}
