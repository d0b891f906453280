//! The `faceloc` command.

use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> std::process::ExitCode {
    let this = env::current_exe().unwrap_or("faceloc".into());
    if let Some(folder) = installed_weights(&this) {
        faceloc::internal::weights::also_search(folder);
    }
    faceloc_cli::run(env::args_os().collect(), vec![this.into()]).into()
}

/// face_recognition's copy of the weights, if pip has put that and this program into one environment.
fn installed_weights(this: &Path) -> Option<PathBuf> {
    let prefix = this.parent()?.parent()?;
    let versions = fs::read_dir(prefix.join("lib"))
        .into_iter()
        .flatten()
        .flatten();
    let versions =
        versions.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python"));
    let homes = versions
        .map(|entry| entry.path())
        .chain([prefix.join("Lib"), prefix.into()]);
    let sites =
        homes.flat_map(|home| ["site-packages", "dist-packages"].map(|site| home.join(site)));
    let search_path = env::var_os("PYTHONPATH").unwrap_or_default();
    let folders = env::split_paths(&search_path)
        .filter(|folder| !folder.as_os_str().is_empty())
        .chain(sites);
    folders
        .map(|site| site.join("face_recognition_models/models"))
        .find(|folder| folder.is_dir())
}
