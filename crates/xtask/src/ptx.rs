//! Generates the committed PTX from the CUDA source in `kernels/`, and checks it.

use std::path::PathBuf;
use std::process::{Child, Command};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::tools::{self, Tool};
use crate::workspace::root;

/// One file of kernels, for the cards of one architecture and later.
struct KernelFile {
    /// The name of its source file and of its PTX file, without their endings.
    name: &'static str,
    architecture: &'static str,
    /// The oldest compiler that can build the tier, since a driver refuses PTX newer than itself.
    compiler: Tool,
}

const FILES: [KernelFile; 4] = [
    KernelFile::new("sm30", "30", tools::NVRTC_10),
    KernelFile::new("sm75", "75", tools::NVRTC_11),
    KernelFile::new("sm80", "80", tools::NVRTC_11),
    KernelFile::new("sm90", "90a", tools::NVRTC_12),
];

/// The architectures of cards, from the oldest that one of our two assemblers still knows.
const CARDS: [u32; 21] = [
    35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 120, 121,
];

const ASSEMBLERS_AT_ONCE: usize = 2;

pub fn write_all() -> Result<()> {
    for file in &FILES {
        fs::write(file.ptx_path(), file.generate()?)?;
    }
    Ok(())
}

pub fn check_all() -> Result<()> {
    for file in &FILES {
        file.check()?;
    }
    Ok(())
}

impl KernelFile {
    const fn new(name: &'static str, architecture: &'static str, compiler: Tool) -> Self {
        Self {
            name,
            architecture,
            compiler,
        }
    }

    fn ptx_path(&self) -> PathBuf {
        root().join(format!("crates/faceloc-cuda/ptx/{}.ptx", self.name))
    }

    /// The architectures of the cards that the tier claims to run on.
    fn cards(&self) -> Vec<String> {
        let Ok(oldest) = self.architecture.parse::<u32>() else {
            // Code for an architecture that ends in a letter runs on no later card.
            return vec![self.architecture.to_owned()];
        };
        CARDS
            .into_iter()
            .filter(|&card| card >= oldest)
            .map(|card| card.to_string())
            .collect()
    }

    /// Compiles in another process, because NVRTC finds its second library by the search path.
    fn generate(&self) -> Result<String> {
        let library = self.compiler.install()?;
        let library_folder = library.parent().context("a library is in a folder")?;
        let output = Command::new(env::current_exe()?)
            .arg("compile")
            .arg(&library)
            .arg(format!("{}.cu", self.name))
            .arg(self.architecture)
            .current_dir(root().join("kernels"))
            .env("LD_LIBRARY_PATH", library_folder)
            .output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{}: {complaint}", self.name);
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Fails if the committed PTX is stale, or does not assemble for one of the tier's cards.
    fn check(&self) -> Result<()> {
        let name = self.name;
        let committed = fs::read_to_string(self.ptx_path())?;
        ensure!(
            committed == self.generate()?,
            "{name}.ptx is stale: run `cargo xtask ptx`"
        );
        let cards = self.cards();
        for group in cards.chunks(ASSEMBLERS_AT_ONCE) {
            let mut assemblers = Vec::new();
            for card in group {
                assemblers.push(self.start_assembler(card)?);
            }
            for (card, mut assembler) in group.iter().zip(assemblers) {
                let status = assembler.wait()?;
                ensure!(
                    status.success(),
                    "{name}.ptx does not assemble for sm_{card}"
                );
            }
        }
        let cards = cards.join(", ");
        println!("{name}.ptx is current, and assembles for sm_{cards}");
        Ok(())
    }

    fn start_assembler(&self, card: &str) -> Result<Child> {
        // CUDA 12 no longer knows the Kepler cards.
        let is_kepler = card.starts_with('3');
        let ptxas = if is_kepler {
            tools::PTXAS_11
        } else {
            tools::PTXAS_12
        };
        let assembler = Command::new(ptxas.install()?)
            .arg("--warning-as-error")
            .args(["--output-file", "/dev/null"])
            .args(["--gpu-name", &format!("sm_{card}")])
            .arg(self.ptx_path())
            .spawn()?;
        Ok(assembler)
    }
}
