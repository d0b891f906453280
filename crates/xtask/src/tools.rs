//! Compilers and packers at pinned versions, installed into `$FACELOC_TOOLS` or `.tools`.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// One file of some packages.
pub struct Package {
    source: Source,
    /// With spaces between them. The first names the folder.
    requirements: &'static str,
    file: &'static str,
}

#[derive(Clone, Copy)]
enum Source {
    Conda,
    /// Without what they depend on.
    CondaAlone,
    PipAlone,
    /// Into a Python environment of their own.
    Pip,
    Cargo,
}

const fn package(source: Source, requirements: &'static str, file: &'static str) -> Package {
    Package {
        source,
        requirements,
        file,
    }
}

pub const NVRTC_10: Package = package(
    Source::CondaAlone,
    "cudatoolkit=10.1.243",
    "lib/libnvrtc.so.10.1",
);
pub const NVRTC_11: Package = package(
    Source::CondaAlone,
    "cudatoolkit=11.0.3",
    "lib/libnvrtc.so.11.0",
);
pub const NVRTC_12: Package = package(
    Source::CondaAlone,
    "cuda-nvrtc=12.0.76",
    "lib/libnvrtc.so.12",
);
pub const PTXAS_11: Package = package(
    Source::PipAlone,
    "nvidia-cuda-nvcc-cu11==11.8.89",
    "nvidia/cuda_nvcc/bin/ptxas",
);
pub const PTXAS_12: Package = package(
    Source::PipAlone,
    "nvidia-cuda-nvcc-cu12==12.9.86",
    "nvidia/cuda_nvcc/bin/ptxas",
);

pub const CBINDGEN: Package = package(Source::Cargo, "cbindgen@0.29.4", "bin/cbindgen");

/// The oldest Rust that faceloc takes, with C compilers for glibc 2.17.
pub const CROSS_CARGO: Package = package(
    Source::Conda,
    "rust=1.94 rust-src=1.94 rust-std-aarch64-unknown-linux-gnu=1.94 gcc_impl_linux-aarch64 sysroot_linux-64=2.17 \
     sysroot_linux-aarch64=2.17",
    "bin/cargo",
);

pub const PATCHELF: Package = package(Source::Conda, "patchelf=0.17.2", "bin/patchelf");

/// The oldest .NET that the package is for.
pub const DOTNET: Package = package(Source::Conda, "dotnet-sdk=8", "lib/dotnet/dotnet");

pub const WHEEL: Package = package(
    Source::Pip,
    "wheel==0.45.1 maturin==1.9.6",
    if cfg!(windows) {
        "Scripts/wheel.exe"
    } else {
        "bin/wheel"
    },
);

pub const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

impl Package {
    /// The path of the file, after installing the packages if it is missing.
    pub fn install(&self) -> Result<PathBuf> {
        let first = self.requirements.split(' ').next().unwrap_or_default();
        let tools = std::env::var_os("FACELOC_TOOLS")
            .map_or_else(|| crate::root().join(".tools"), PathBuf::from);
        let folder =
            std::path::absolute(tools)?.join(first.replace("==", "-").replace(['=', '@'], "-"));
        let file = folder.join(self.file);
        if file.exists() {
            return Ok(file);
        }
        eprintln!("Installing {first}");
        let (program, arguments) = match self.source {
            Source::Conda => (
                "micromamba",
                "create --yes --quiet --override-channels -c conda-forge --prefix",
            ),
            Source::CondaAlone => (
                "micromamba",
                "create --yes --quiet --no-deps --override-channels -c conda-forge --prefix",
            ),
            Source::PipAlone => (PYTHON, "-m pip install --quiet --no-deps --target"),
            Source::Pip => (PYTHON, "-m venv"),
            Source::Cargo => ("cargo", "install --quiet --debug --root"),
        };
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).arg(&folder);
        if matches!(self.source, Source::Pip) {
            crate::run(&mut command)?;
            command = Command::new(file.with_file_name("python"));
            command.args("-m pip install --quiet --disable-pip-version-check".split(' '));
        }
        crate::run(command.args(self.requirements.split_whitespace()))
            .with_context(|| format!("cannot install {first}"))?;
        ensure!(file.exists(), "{first} has no {}", self.file);
        Ok(file)
    }
}
