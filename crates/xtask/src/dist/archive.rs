//! The archive, which holds the command and the C library with their manuals and licences.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::contents::{Contents, MINGW_IMPORT_LIBRARY, MSVC_IMPORT_LIBRARY};
use super::files;
use crate::process::{output, run};
use crate::workspace::root;
use crate::{header, tools};

/// Each shell, and the name of its file of completions.
const COMPLETIONS: [(&str, &str); 5] = [
    ("bash", "faceloc.bash"),
    ("zsh", "_faceloc"),
    ("fish", "faceloc.fish"),
    ("elvish", "faceloc.elv"),
    ("powershell", "faceloc.ps1"),
];

/// Writes the archive into `folder`, which has to be an absolute path.
pub fn write(contents: &Contents<'_>, folder: &Path) -> Result<()> {
    let platform = contents.platform;
    let work = tempfile::tempdir()?;
    let top = work.path().join(platform.archive_folder());
    files::copy_into(&contents.command(), &top)?;
    add_c_library(contents, &top)?;
    add_completions(contents.host_command, &top)?;
    add_manuals(contents.host_command, &top)?;
    contents.licences.write(&top)?;

    run(Command::new(tools::PYTHON)
        .args(["-m", platform.archiver(), "--create"])
        .arg(folder.join(platform.archive_file()))
        .arg(platform.archive_folder())
        .current_dir(&work))
}

fn add_c_library(contents: &Contents<'_>, top: &Path) -> Result<()> {
    let lib = top.join("lib");
    files::copy_into(&contents.c_library(), &lib)?;
    for name in [MINGW_IMPORT_LIBRARY, MSVC_IMPORT_LIBRARY] {
        let import_library = contents.built.join(name);
        if import_library.exists() {
            files::copy_into(&import_library, &lib)?;
        }
    }
    files::copy_into(&root().join(header::PATH), &top.join("include"))
}

fn add_completions(faceloc: &Path, top: &Path) -> Result<()> {
    for (shell, name) in COMPLETIONS {
        let script = output(Command::new(faceloc).args(["completions", shell]))?;
        files::write(&top.join("completions").join(name), &script)?;
    }
    Ok(())
}

fn add_manuals(faceloc: &Path, top: &Path) -> Result<()> {
    run(Command::new(faceloc).arg("man").arg(top.join("man/man1")))?;
    for page in ["README.md", "CHANGELOG.md"] {
        files::copy_into(&root().join(page), top)?;
    }
    for name in ["docs", "models", "samples"] {
        files::copy_tree(&root().join(name), &top.join(name), &["md", "jpg", "svg"])?;
    }
    Ok(())
}
