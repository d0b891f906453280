//! What goes into the archive and the wheel of one platform.

use std::path::{Path, PathBuf};

use super::licences::Licences;
use crate::platform::Platform;

/// The file through which mingw-w64 links a program to the C library.
pub const MINGW_IMPORT_LIBRARY: &str = "libfaceloc_c.dll.a";

/// The file through which MSVC links a program to the C library.
pub const MSVC_IMPORT_LIBRARY: &str = "faceloc_c.dll.lib";

pub struct Contents<'a> {
    pub platform: Platform,
    /// The folder that has the command and the two libraries.
    pub built: &'a Path,
    /// A `faceloc` that runs on this machine, and so can write the completions and the man pages.
    pub host_command: &'a Path,
    pub licences: Licences,
}

impl Contents<'_> {
    pub fn command(&self) -> PathBuf {
        self.built.join(self.platform.command_file())
    }

    pub fn c_library(&self) -> PathBuf {
        self.built.join(self.platform.c_library_file())
    }

    pub fn python_library(&self) -> PathBuf {
        self.built.join(self.platform.python_library_file())
    }
}
