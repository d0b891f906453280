//! Expands `*` and `?` in a path. No name on Windows can hold either, so they need no quoting.

use std::fs;
use std::path::{Path, PathBuf};

use faceloc_saving::paths::{entry_path, has_wildcards, wildcard_pattern};
use wildmatch::WildMatch;

/// The paths that match, in name order. If there are none, the path itself is returned, so that it
/// gets an error.
pub fn expand(path: &Path) -> Vec<PathBuf> {
    if !has_wildcards(path) {
        return vec![openable(path)];
    }
    let mut found = vec![PathBuf::new()];
    for part in path.components() {
        let folders = found.iter();
        found = match wildcard_pattern(part) {
            Some(pattern) => folders
                .flat_map(|folder| matches_in(folder, pattern))
                .collect(),
            None => folders.map(|folder| folder.join(part)).collect(),
        };
    }
    found.retain(|path| fs::symlink_metadata(path).is_ok());
    if found.is_empty() {
        found.push(path.into());
    }
    found
}

/// The long form of a path, if it names a file that Windows would take for a device.
fn openable(path: &Path) -> PathBuf {
    if let (Some(folder), Some(name)) = (path.parent(), path.file_name()) {
        let long_form = entry_path(folder, name);
        if long_form != path && long_form.is_file() {
            return long_form;
        }
    }
    path.into()
}

/// The entries of one folder that match, in name order. As in other shells, a name that starts with
/// a dot has to be asked for.
fn matches_in(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let listed = if folder.as_os_str().is_empty() {
        Path::new(".")
    } else {
        folder
    };
    let Ok(entries) = fs::read_dir(listed) else {
        return Vec::new();
    };
    // On Windows, `*.*` has always matched names without a dot too.
    let pattern = if pattern == "*.*" { "*" } else { pattern };
    let matcher = WildMatch::new_case_insensitive(pattern);
    let is_match =
        |name: &str| matcher.matches(name) && (pattern.starts_with('.') || !name.starts_with('.'));

    let mut names: Vec<_> = entries.flatten().map(|entry| entry.file_name()).collect();
    names.retain(|name| is_match(&name.to_string_lossy()));
    names.sort_unstable();
    names.iter().map(|name| entry_path(folder, name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_match_in_any_case_and_pass_over_hidden_names() {
        let folder = tempfile::tempdir().unwrap();
        let below = |name: &str| folder.path().join(name);
        for name in ["b.JPG", "a.jpg", ".c.jpg", "d"] {
            fs::write(below(name), "").unwrap();
        }
        assert_eq!(expand(&below("*.jpg")), ["a.jpg", "b.JPG"].map(below));
        assert_eq!(expand(&below("*.*")), ["a.jpg", "b.JPG", "d"].map(below));
        assert_eq!(expand(&below("?.png")), [below("?.png")]);
    }
}
