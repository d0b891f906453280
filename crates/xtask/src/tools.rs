//! Compilers and packers at pinned versions, installed into `$FACELOC_TOOLS` or `.tools`.

use std::env;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::process::run;
use crate::workspace::root;

/// A program or a library, with the packages that bring it.
pub struct Tool {
    installer: Installer,
    /// The package that has the tool, with its version. The tool's folder is named after it.
    package: &'static str,
    /// Other packages that go into the same folder.
    companions: &'static [&'static str],
    /// The tool's path inside its folder.
    file: &'static str,
}

enum Installer {
    Conda,
    CondaWithoutDependencies,
    PipWithoutDependencies,
    /// Installs with pip into a new Python environment.
    Venv,
    Cargo,
}

pub const NVRTC_10: Tool = Tool {
    installer: Installer::CondaWithoutDependencies,
    package: "cudatoolkit=10.1.243",
    companions: &[],
    file: "lib/libnvrtc.so.10.1",
};

pub const NVRTC_11: Tool = Tool {
    installer: Installer::CondaWithoutDependencies,
    package: "cudatoolkit=11.0.3",
    companions: &[],
    file: "lib/libnvrtc.so.11.0",
};

pub const NVRTC_12: Tool = Tool {
    installer: Installer::CondaWithoutDependencies,
    package: "cuda-nvrtc=12.0.76",
    companions: &[],
    file: "lib/libnvrtc.so.12",
};

pub const PTXAS_11: Tool = Tool {
    installer: Installer::PipWithoutDependencies,
    package: "nvidia-cuda-nvcc-cu11==11.8.89",
    companions: &[],
    file: "nvidia/cuda_nvcc/bin/ptxas",
};

pub const PTXAS_12: Tool = Tool {
    installer: Installer::PipWithoutDependencies,
    package: "nvidia-cuda-nvcc-cu12==12.9.86",
    companions: &[],
    file: "nvidia/cuda_nvcc/bin/ptxas",
};

pub const CBINDGEN: Tool = Tool {
    installer: Installer::Cargo,
    package: "cbindgen@0.29.4",
    companions: &[],
    file: "bin/cbindgen",
};

/// The oldest Rust that faceloc supports, with C compilers for glibc 2.17.
pub const CROSS_CARGO: Tool = Tool {
    installer: Installer::Conda,
    package: "rust=1.94",
    companions: &[
        "rust-src=1.94",
        "rust-std-aarch64-unknown-linux-gnu=1.94",
        "gcc_impl_linux-aarch64",
        "sysroot_linux-64=2.17",
        "sysroot_linux-aarch64=2.17",
    ],
    file: "bin/cargo",
};

pub const PATCHELF: Tool = Tool {
    installer: Installer::Conda,
    package: "patchelf=0.17.2",
    companions: &[],
    file: "bin/patchelf",
};

/// The oldest .NET that the NuGet package is for.
pub const DOTNET: Tool = Tool {
    installer: Installer::Conda,
    package: "dotnet-sdk=8",
    companions: &[],
    file: "lib/dotnet/dotnet",
};

/// The `wheel` program, which has `maturin` and `python` beside it.
pub const WHEEL: Tool = Tool {
    installer: Installer::Venv,
    package: "wheel==0.45.1",
    companions: &["maturin==1.9.6"],
    file: if cfg!(windows) {
        "Scripts/wheel.exe"
    } else {
        "bin/wheel"
    },
};

/// The name of the system's own Python.
pub const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

const CONDA_CREATE: &str = "create --yes --quiet --override-channels -c conda-forge";
const PIP_INSTALL: &str = "-m pip install --quiet";

impl Tool {
    /// Returns the tool's path, after installing it if it is missing.
    pub fn install(&self) -> Result<PathBuf> {
        let package = self.package;
        let folder = self.folder()?;
        let file = folder.join(self.file);
        if file.exists() {
            return Ok(file);
        }
        eprintln!("Installing {package}");
        let mut installer = self.prepare_installer(&folder)?;
        run(installer.arg(package).args(self.companions))
            .with_context(|| format!("cannot install {package}"))?;
        ensure!(file.exists(), "{package} has no {}", self.file);
        Ok(file)
    }

    fn folder(&self) -> Result<PathBuf> {
        let all_tools = match env::var_os("FACELOC_TOOLS") {
            Some(folder) => PathBuf::from(folder),
            None => root().join(".tools"),
        };
        let name = self.package.replace("==", "-").replace(['=', '@'], "-");
        Ok(path::absolute(all_tools)?.join(name))
    }

    /// Returns a command that installs into `folder` the packages that are added as its arguments.
    fn prepare_installer(&self, folder: &Path) -> Result<Command> {
        let ending_in_folder = |program: &str, words: &str| {
            let mut command = Command::new(program);
            command.args(words.split(' ')).arg(folder);
            command
        };
        Ok(match self.installer {
            Installer::Conda => ending_in_folder("micromamba", &format!("{CONDA_CREATE} --prefix")),
            Installer::CondaWithoutDependencies => {
                ending_in_folder("micromamba", &format!("{CONDA_CREATE} --no-deps --prefix"))
            }
            Installer::PipWithoutDependencies => {
                ending_in_folder(PYTHON, &format!("{PIP_INSTALL} --no-deps --target"))
            }
            Installer::Cargo => ending_in_folder("cargo", "install --quiet --debug --root"),
            Installer::Venv => {
                run(&mut ending_in_folder(PYTHON, "-m venv"))?;
                let mut pip = Command::new(folder.join(self.file).with_file_name("python"));
                pip.args(PIP_INSTALL.split(' '))
                    .arg("--disable-pip-version-check");
                pip
            }
        })
    }
}
