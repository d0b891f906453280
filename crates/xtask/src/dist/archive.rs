//! The command and the C library, with what goes with them.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::{Contents, copy, copy_tree};
use crate::{HEADER, output, root, run, tools};

const COMPLETIONS: [(&str, &str); 5] = [
    ("bash", "faceloc.bash"),
    ("zsh", "_faceloc"),
    ("fish", "faceloc.fish"),
    ("elvish", "faceloc.elv"),
    ("powershell", "faceloc.ps1"),
];

/// What mingw-w64 and MSVC link a program with.
const IMPORT_LIBRARIES: [&str; 2] = ["libfaceloc_c.dll.a", "faceloc_c.dll.lib"];

pub fn write(
    contents @ Contents {
        platform,
        built,
        runnable,
        ..
    }: &Contents<'_>,
    folder: &Path,
) -> Result<()> {
    let work = tempfile::tempdir()?;
    let top = work.path().join(platform.folder());
    copy(
        &built.join(platform.command()),
        &top.join(platform.command()),
    )?;
    let import_libraries = IMPORT_LIBRARIES
        .into_iter()
        .filter(|name| built.join(name).exists())
        .map(String::from);
    for name in import_libraries.chain([platform.library("faceloc_c")]) {
        copy(&built.join(&name), &top.join("lib").join(name))?;
    }
    copy(&root().join(HEADER), &top.join("include/faceloc.h"))?;

    for (shell, name) in COMPLETIONS {
        super::write(
            &top.join("completions").join(name),
            &output(Command::new(runnable).args(["completions", shell]))?,
        )?;
    }
    run(Command::new(runnable).arg("man").arg(top.join("man/man1")))?;
    for page in ["README.md", "CHANGELOG.md"] {
        copy(&root().join(page), &top.join(page))?;
    }
    for manual in ["docs", "models", "samples"] {
        copy_tree(
            &root().join(manual),
            &top.join(manual),
            &["md", "jpg", "svg"],
        )?;
    }
    contents.write_licences(&top)?;

    let (name, module) = platform.archive();
    run(Command::new(tools::PYTHON)
        .args(["-m", module, "-c"])
        .arg(folder.join(name))
        .arg(platform.folder())
        .current_dir(&work))
}
