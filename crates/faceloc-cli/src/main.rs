//! The `faceloc` command.

use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> std::process::ExitCode {
    let this = env::current_exe().unwrap_or("faceloc".into());
    let mut store = faceloc::ModelStore::default();
    if let Some(folder) = installed_weights(&this) {
        store = store.fallback_folder(folder);
    }
    faceloc_cli::run(env::args_os().collect(), vec![this.into()], &store).into()
}

/// The folder of face_recognition's weights, if pip has put that package and this program into one
/// environment, or if the package is on `PYTHONPATH`.
fn installed_weights(this: &Path) -> Option<PathBuf> {
    let environment = this.parent()?.parent()?;
    package_folders(environment)
        .into_iter()
        .map(|packages| packages.join("face_recognition_models/models"))
        .find(|folder| folder.is_dir())
}

/// The folders in which an environment's Python may look for packages, in its order.
fn package_folders(environment: &Path) -> Vec<PathBuf> {
    let search_path = env::var_os("PYTHONPATH").unwrap_or_default();
    let mut folders: Vec<PathBuf> = env::split_paths(&search_path).collect();
    folders.retain(|folder| !folder.as_os_str().is_empty());

    // Unix has a folder for each version, such as lib/python3.12, and Windows has Lib.
    let mut libraries = Vec::new();
    if let Ok(entries) = fs::read_dir(environment.join("lib")) {
        for entry in entries.flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(b"python") {
                libraries.push(entry.path());
            }
        }
    }
    libraries.push(environment.join("Lib"));
    libraries.push(environment.into());
    for library in libraries {
        folders.push(library.join("site-packages"));
        folders.push(library.join("dist-packages"));
    }
    folders
}
