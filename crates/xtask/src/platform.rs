//! The systems that packages are made for, and the names that files have on each.

use std::env::consts::{ARCH, OS};

use anyhow::{Context, Result};

use crate::workspace::VERSION;

#[derive(Clone, Copy)]
pub struct Platform {
    /// Our own name for the platform: its operating system, a dash, and its processor.
    pub name: &'static str,
    /// Rust's target triple.
    pub target: &'static str,
    /// Python's platform tags, with dots between them.
    pub wheel_tags: &'static str,
    /// .NET's runtime identifier.
    pub dotnet_runtime: &'static str,
}

pub const LINUX_X86_64: Platform = Platform {
    name: "linux-x86_64",
    target: "x86_64-unknown-linux-gnu",
    wheel_tags: "manylinux_2_17_x86_64.manylinux2014_x86_64",
    dotnet_runtime: "linux-x64",
};

pub const LINUX_AARCH64: Platform = Platform {
    name: "linux-aarch64",
    target: "aarch64-unknown-linux-gnu",
    wheel_tags: "manylinux_2_17_aarch64.manylinux2014_aarch64",
    dotnet_runtime: "linux-arm64",
};

pub const WINDOWS_X86_64: Platform = Platform {
    name: "windows-x86_64",
    // The usual target needs ProcessPrng, which wine 8 lacks.
    target: "x86_64-win7-windows-gnu",
    wheel_tags: "win_amd64",
    dotnet_runtime: "win-x64",
};

const MACOS_AARCH64: Platform = Platform {
    name: "macos-aarch64",
    target: "aarch64-apple-darwin",
    wheel_tags: "macosx_11_0_arm64",
    dotnet_runtime: "osx-arm64",
};

const MACOS_X86_64: Platform = Platform {
    name: "macos-x86_64",
    target: "x86_64-apple-darwin",
    wheel_tags: "macosx_10_12_x86_64",
    dotnet_runtime: "osx-x64",
};

pub const ALL: [Platform; 5] = [
    LINUX_X86_64,
    LINUX_AARCH64,
    WINDOWS_X86_64,
    MACOS_AARCH64,
    MACOS_X86_64,
];

impl Platform {
    pub fn named(name: &str) -> Result<Self> {
        ALL.into_iter()
            .find(|platform| platform.name == name)
            .with_context(|| format!("there is no platform {name}"))
    }

    /// The platform that this machine's own compilers build for.
    pub fn host() -> Result<Self> {
        let mut platform = Self::named(&format!("{OS}-{ARCH}"))?;
        // This machine's glibc may be of any age, so its wheel cannot claim to be manylinux.
        match (OS, ARCH) {
            ("linux", "x86_64") => platform.wheel_tags = "linux_x86_64",
            ("linux", _) => platform.wheel_tags = "linux_aarch64",
            _ => {}
        }
        if cfg!(target_env = "msvc") {
            platform.target = "x86_64-pc-windows-msvc";
        }
        Ok(platform)
    }

    pub fn is_windows(self) -> bool {
        self.name.starts_with("windows")
    }

    pub fn uses_mingw(self) -> bool {
        self.target.ends_with("windows-gnu")
    }

    /// The file name of the `faceloc` command.
    pub fn command_file(self) -> &'static str {
        if self.is_windows() {
            "faceloc.exe"
        } else {
            "faceloc"
        }
    }

    /// The file name of the C library.
    pub fn c_library_file(self) -> String {
        self.library_file("faceloc_c")
    }

    /// The file name that cargo gives to the Python module.
    pub fn python_library_file(self) -> String {
        self.library_file("faceloc_python")
    }

    fn library_file(self, name: &str) -> String {
        if self.is_windows() {
            format!("{name}.dll")
        } else if self.name.starts_with("macos") {
            format!("lib{name}.dylib")
        } else {
            format!("lib{name}.so")
        }
    }

    /// The name of the one folder at the top of the archive.
    pub fn archive_folder(self) -> String {
        format!("faceloc-{VERSION}-{}", self.name)
    }

    /// The file name of the archive.
    pub fn archive_file(self) -> String {
        let ending = if self.is_windows() { "zip" } else { "tar.gz" };
        format!("{}.{ending}", self.archive_folder())
    }

    /// The Python module that packs and unpacks the archive.
    pub fn archiver(self) -> &'static str {
        if self.is_windows() {
            "zipfile"
        } else {
            "tarfile"
        }
    }
}
