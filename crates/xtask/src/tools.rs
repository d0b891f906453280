//! NVIDIA's compilers and cbindgen, at pinned versions, installed into `$FACELOC_TOOLS` or `.tools`.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// One file of a package on conda-forge, PyPI or crates.io.
pub struct Package {
    /// In conda's syntax with one `=`, pip's with two, or cargo's with `@`.
    requirement: &'static str,
    file: &'static str,
}

pub const NVRTC_10: Package = Package { requirement: "cudatoolkit=10.1.243", file: "lib/libnvrtc.so.10.1" };
pub const NVRTC_11: Package = Package { requirement: "cudatoolkit=11.0.3", file: "lib/libnvrtc.so.11.0" };
pub const NVRTC_12: Package = Package { requirement: "cuda-nvrtc=12.0.76", file: "lib/libnvrtc.so.12" };
pub const PTXAS_11: Package =
    Package { requirement: "nvidia-cuda-nvcc-cu11==11.8.89", file: "nvidia/cuda_nvcc/bin/ptxas" };
pub const PTXAS_12: Package =
    Package { requirement: "nvidia-cuda-nvcc-cu12==12.9.86", file: "nvidia/cuda_nvcc/bin/ptxas" };

pub const CBINDGEN: Package = Package { requirement: "cbindgen@0.29.4", file: "bin/cbindgen" };

impl Package {
    /// The path of the file, after installing the package if it is missing.
    pub fn install(&self) -> Result<PathBuf> {
        let tools = std::env::var_os("FACELOC_TOOLS").map_or_else(|| crate::root().join(".tools"), PathBuf::from);
        let folder = std::path::absolute(tools)?.join(self.requirement.replace("==", "-").replace(['=', '@'], "-"));
        let file = folder.join(self.file);
        if !file.exists() {
            let (program, arguments) = match self.requirement.contains("==") {
                _ if self.requirement.contains('@') => ("cargo", "install --quiet --debug --root"),
                true => ("python3", "-m pip install --quiet --no-deps --target"),
                false => ("micromamba", "create --yes --quiet --no-deps --override-channels -c conda-forge --prefix"),
            };
            eprintln!("Installing {}", self.requirement);
            let status = Command::new(program).args(arguments.split(' ')).arg(&folder).arg(self.requirement).status();
            let status = status.with_context(|| format!("{program} is needed to install {}", self.requirement))?;
            ensure!(status.success() && file.exists(), "could not install {}", self.requirement);
        }
        Ok(file)
    }
}
