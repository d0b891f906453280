//! The committed PTX, from `kernels/`.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::{root, tools};

struct Tier {
    name: &'static str,
    architecture: &'static str,
    /// The oldest compiler that can build it, since a driver refuses PTX newer than itself.
    compiler: tools::Package,
    /// The architectures that it claims, from the oldest that a ptxas still knows.
    cards: &'static [&'static str],
}

const CARDS: [&str; 21] = [
    "35", "37", "50", "52", "53", "60", "61", "62", "70", "72", "75", "80", "86", "87", "89", "90",
    "100", "101", "103", "120", "121",
];

const TIERS: [Tier; 4] = [
    Tier {
        name: "sm30",
        architecture: "30",
        compiler: tools::NVRTC_10,
        cards: &CARDS,
    },
    Tier {
        name: "sm75",
        architecture: "75",
        compiler: tools::NVRTC_11,
        cards: CARDS.split_at(10).1,
    },
    Tier {
        name: "sm80",
        architecture: "80",
        compiler: tools::NVRTC_11,
        cards: CARDS.split_at(11).1,
    },
    Tier {
        name: "sm90",
        architecture: "90a",
        compiler: tools::NVRTC_12,
        cards: &["90a"],
    },
];

pub fn write_all() -> Result<()> {
    TIERS
        .iter()
        .try_for_each(|tier| Ok(fs::write(ptx_path(tier), generate(tier)?)?))
}

pub fn check_all() -> Result<()> {
    TIERS.iter().try_for_each(check)
}

fn ptx_path(tier: &Tier) -> PathBuf {
    root().join(format!("crates/faceloc-cuda/ptx/{}.ptx", tier.name))
}

/// Compiles in a process of its own, because NVRTC finds its second library by the search path.
fn generate(tier: &Tier) -> Result<String> {
    let library = tier.compiler.install()?;
    let output = Command::new(env::current_exe()?)
        .arg("compile")
        .arg(&library)
        .args([&format!("{}.cu", tier.name), tier.architecture])
        .current_dir(root().join("kernels"))
        .env(
            "LD_LIBRARY_PATH",
            library.parent().context("a library is in a folder")?,
        )
        .output()?;
    ensure!(
        output.status.success(),
        "{}: {}",
        tier.name,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}

fn check(tier: &Tier) -> Result<()> {
    let path = ptx_path(tier);
    ensure!(
        fs::read_to_string(&path)? == generate(tier)?,
        "{}.ptx is stale: run `cargo xtask ptx`",
        tier.name
    );
    let old = tools::PTXAS_11.install()?;
    let new = tools::PTXAS_12.install()?;
    for pair in tier.cards.chunks(2) {
        let assemble = |card: &&str| {
            Command::new(if card.starts_with('3') { &old } else { &new })
                .args([
                    "--warning-as-error",
                    "--output-file",
                    "/dev/null",
                    "--gpu-name",
                    &format!("sm_{card}"),
                ])
                .arg(&path)
                .spawn()
        };
        for (card, child) in pair
            .iter()
            .zip(pair.iter().map(assemble).collect::<Vec<_>>())
        {
            ensure!(
                child?.wait()?.success(),
                "{}.ptx does not assemble for sm_{card}",
                tier.name
            );
        }
    }
    println!(
        "{}.ptx is current, and assembles for sm_{}",
        tier.name,
        tier.cards.join(", ")
    );
    Ok(())
}
