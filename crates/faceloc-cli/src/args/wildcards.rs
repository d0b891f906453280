//! `*` and `?` in a path. No name on Windows can hold either, so they need no quoting.

use std::fs;
use std::path::{Component, Path, PathBuf};

use wildmatch::WildMatch;

use crate::names;

/// The matches in name order, or the path itself if it has none, so that it gets an error.
pub fn expand(path: &Path) -> Vec<PathBuf> {
    if !has_wildcards(path) {
        let long_form = path
            .parent()
            .zip(path.file_name())
            .map(|(folder, name)| names::entry(folder, name));
        return vec![
            long_form
                .filter(|long| long != path && long.is_file())
                .unwrap_or(path.into()),
        ];
    }
    let mut found = vec![PathBuf::new()];
    for part in path.components() {
        found = match pattern(part) {
            Some(pattern) => found
                .iter()
                .flat_map(|folder| matches(folder, pattern))
                .collect(),
            None => found.iter().map(|before| before.join(part)).collect(),
        };
    }
    found.retain(|each| fs::symlink_metadata(each).is_ok());
    if found.is_empty() {
        vec![path.into()]
    } else {
        found
    }
}

pub fn has_wildcards(path: &Path) -> bool {
    path.components().any(|part| pattern(part).is_some())
}

fn pattern(part: Component<'_>) -> Option<&str> {
    let Component::Normal(name) = part else {
        return None;
    };
    name.to_str().filter(|name| name.contains(['*', '?']))
}

/// As in other shells, a name that starts with a dot has to be asked for.
fn matches(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let matcher = WildMatch::new_case_insensitive(if pattern == "*.*" { "*" } else { pattern });
    let is_match =
        |name: &str| matcher.matches(name) && (pattern.starts_with('.') || !name.starts_with('.'));
    let entries = fs::read_dir(if folder.as_os_str().is_empty() {
        Path::new(".")
    } else {
        folder
    });
    let all = entries
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name());
    let mut found: Vec<_> = all
        .filter(|name| is_match(&name.to_string_lossy()))
        .collect();
    found.sort_unstable();
    found
        .iter()
        .map(|name| names::entry(folder, name))
        .collect()
}
