//! The licences of all that is inside the programs.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::entries;
use crate::platform::Platform;
use crate::{output, root};

pub const THIRD_PARTY: &str = "THIRD-PARTY.txt";

const MINGW_LICENCES: &str = "/usr/share/doc/mingw-w64-common/copyright";

/// A dependency of a build script, which compiles its source into the programs.
const AV1_DECODER: &str = "re_rav1d";

const INTRODUCTION: &str = "\
faceloc is built from these crates, and from Rust's standard library, which is the Rust Project Developers' under MIT or \
Apache-2.0. It holds no weights.\n\n";

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Crate>,
}

#[derive(Deserialize)]
struct Crate {
    name: String,
    version: String,
    license: Option<String>,
    authors: Vec<String>,
    manifest_path: PathBuf,
    /// Ours have none.
    source: Option<String>,
}

/// The name and text of each file.
pub fn of(platform: Platform) -> Result<Vec<(&'static str, String)>> {
    let own = |name: &'static str| anyhow::Ok((name, fs::read_to_string(root().join(name))?));
    Ok(vec![
        own("LICENSE-MIT")?,
        own("LICENSE-APACHE")?,
        (THIRD_PARTY, third_party(platform)?),
    ])
}

/// A line for each crate, and then each different text once.
fn third_party(platform: Platform) -> Result<String> {
    let mut list = INTRODUCTION.to_owned();
    let mut texts = BTreeMap::<String, Vec<String>>::new();
    for Crate {
        name,
        version,
        license,
        authors,
        manifest_path,
        ..
    } in crates_inside(platform)?
    {
        let licence = license.with_context(|| format!("{name} names no licence"))?;
        let is_permissive = |choice: &str| !choice.contains("GPL");
        ensure!(
            licence.split(" OR ").any(is_permissive),
            "{name} is under {licence}"
        );
        let by = if authors.is_empty() {
            String::new()
        } else {
            format!(", by {}", authors.join(", "))
        };
        list += &format!("{name} {version}: {licence}{by}\n");
        for text in texts_in(&manifest_path.with_file_name(""))? {
            texts.entry(text).or_default().push(name.clone());
        }
    }
    if platform.uses_mingw() {
        texts.insert(
            fs::read_to_string(MINGW_LICENCES).context(MINGW_LICENCES)?,
            vec!["mingw-w64's runtime".into()],
        );
    }
    Ok(texts.into_iter().fold(list, |all, (text, names)| {
        format!("{all}\n{:=<80}\n{}\n\n{text}\n", "", names.join(", "))
    }))
}

fn crates_inside(platform: Platform) -> Result<Vec<Crate>> {
    let cargo = |line: String| {
        output(
            Command::new("cargo")
                .args(line.split(' '))
                .arg("--locked")
                .current_dir(root()),
        )
    };
    let roots = "-p faceloc-cli -p faceloc-c -p faceloc-python";
    let tree = cargo(format!(
        "tree {roots} -e normal,no-proc-macro --prefix none --target {}",
        platform.target
    ))?;
    let inside: HashSet<(&str, &str)> = tree
        .lines()
        .filter_map(|line| line.split_once(" v"))
        .map(|(name, rest)| (name, rest.split(' ').next().unwrap_or(rest)))
        .collect();
    let all: Metadata = serde_json::from_str(&cargo(format!(
        "metadata --format-version 1 --filter-platform {}",
        platform.target
    ))?)?;
    let is_inside =
        |each: &Crate| each.name == AV1_DECODER || inside.contains(&(&*each.name, &*each.version));
    Ok(all
        .packages
        .into_iter()
        .filter(|each| each.source.is_some() && is_inside(each))
        .collect())
}

fn texts_in(folder: &Path) -> Result<Vec<String>> {
    let is_a_licence = |path: &PathBuf| {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        [
            "licen",
            "copying",
            "copyright",
            "notice",
            "unlicense",
            "patents",
        ]
        .iter()
        .any(|start| name.starts_with(start))
    };
    let mut texts = Vec::new();
    for path in entries(folder)?.into_iter().filter(is_a_licence) {
        for file in if path.is_dir() {
            entries(&path)?
        } else {
            vec![path]
        } {
            texts.push(
                String::from_utf8_lossy(&fs::read(file)?)
                    .trim()
                    .replace("\r\n", "\n"),
            );
        }
    }
    Ok(texts)
}
