//! The systems that packages are made for, and what each calls things.

use std::env::consts::{ARCH, OS};

use anyhow::{Context, Result};

#[derive(Clone, Copy)]
pub struct Platform {
    pub name: &'static str,
    pub target: &'static str,
    pub wheel_tag: &'static str,
    /// .NET's name for it.
    pub runtime: &'static str,
}

const fn platform(
    name: &'static str,
    target: &'static str,
    wheel_tag: &'static str,
    runtime: &'static str,
) -> Platform {
    Platform {
        name,
        target,
        wheel_tag,
        runtime,
    }
}

pub const ALL: [Platform; 5] = [
    platform(
        "linux-x86_64",
        "x86_64-unknown-linux-gnu",
        "manylinux_2_17_x86_64.manylinux2014_x86_64",
        "linux-x64",
    ),
    platform(
        "linux-aarch64",
        "aarch64-unknown-linux-gnu",
        "manylinux_2_17_aarch64.manylinux2014_aarch64",
        "linux-arm64",
    ),
    // The usual target needs ProcessPrng, which wine 8 lacks.
    platform(
        "windows-x86_64",
        "x86_64-win7-windows-gnu",
        "win_amd64",
        "win-x64",
    ),
    platform(
        "macos-aarch64",
        "aarch64-apple-darwin",
        "macosx_11_0_arm64",
        "osx-arm64",
    ),
    platform(
        "macos-x86_64",
        "x86_64-apple-darwin",
        "macosx_10_12_x86_64",
        "osx-x64",
    ),
];

impl Platform {
    pub fn named(name: &str) -> Result<Self> {
        ALL.into_iter()
            .find(|platform| platform.name == name)
            .with_context(|| format!("there is no platform {name}"))
    }

    /// This machine with its own compilers, whose glibc may be of any age.
    pub fn here() -> Result<Self> {
        let platform = Self::named(&format!("{OS}-{ARCH}"))?;
        Ok(match (OS, ARCH) {
            ("linux", "x86_64") => Self {
                wheel_tag: "linux_x86_64",
                ..platform
            },
            ("linux", _) => Self {
                wheel_tag: "linux_aarch64",
                ..platform
            },
            _ if cfg!(target_env = "msvc") => Self {
                target: "x86_64-pc-windows-msvc",
                ..platform
            },
            _ => platform,
        })
    }

    pub fn is_windows(self) -> bool {
        self.name.starts_with("windows")
    }

    pub fn uses_mingw(self) -> bool {
        self.target.ends_with("windows-gnu")
    }

    pub fn command(self) -> &'static str {
        if self.is_windows() {
            "faceloc.exe"
        } else {
            "faceloc"
        }
    }

    pub fn library(self, name: &str) -> String {
        match self.name.split('-').next() {
            Some("windows") => format!("{name}.dll"),
            Some("macos") => format!("lib{name}.dylib"),
            _ => format!("lib{name}.so"),
        }
    }

    /// Also the name of its archive, without the ending.
    pub fn folder(self) -> String {
        format!("faceloc-{}-{}", env!("CARGO_PKG_VERSION"), self.name)
    }

    /// The archive's ending, and the module of Python's that packs and unpacks it.
    pub fn archive(self) -> (String, &'static str) {
        let (ending, module) = if self.is_windows() {
            ("zip", "zipfile")
        } else {
            ("tar.gz", "tarfile")
        };
        (format!("{}.{ending}", self.folder()), module)
    }
}
