//! Gathers the licences of all the code that is inside the programs.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::files;
use crate::platform::Platform;
use crate::process::output;
use crate::workspace::{SHIPPED_CRATES, root};

pub const THIRD_PARTY_FILE: &str = "THIRD-PARTY.txt";

const OWN_FILES: [&str; 2] = ["LICENSE-MIT", "LICENSE-APACHE"];

const MINGW_LICENCES: &str = "/usr/share/doc/mingw-w64-common/copyright";

/// Cargo lists this crate only as a dependency of a build script, but that script compiles its
/// source into the programs.
const AV1_DECODER: &str = "re_rav1d";

/// A crate's file or folder holds licences if its name, in lower case, starts with one of these.
const LICENCE_PREFIXES: [&str; 6] = [
    "licen",
    "copying",
    "copyright",
    "notice",
    "unlicense",
    "patents",
];

const INTRODUCTION: &str = "\
    faceloc is built from these crates, and from Rust's standard library, which is the Rust \
    Project Developers' under MIT or Apache-2.0. It holds no weights.\n\n";

/// The width of the line that is drawn above each licence's text.
const RULE_WIDTH: usize = 80;

/// The licences that go with one platform's programs.
pub struct Licences {
    third_party: String,
}

impl Licences {
    pub fn gather(platform: Platform) -> Result<Self> {
        let third_party = third_party_text(platform)?;
        Ok(Self { third_party })
    }

    /// Writes our own licences, and one file with all the others, into a folder.
    pub fn write(&self, folder: &Path) -> Result<()> {
        for name in OWN_FILES {
            files::copy_into(&root().join(name), folder)?;
        }
        files::write(&folder.join(THIRD_PARTY_FILE), &self.third_party)
    }
}

/// The part of `cargo metadata`'s output that is needed here.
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
    /// The registry that the crate comes from. Our own crates have none.
    source: Option<String>,
}

impl Crate {
    /// The crate's line in the list. A crate that offers no permissive licence is an error.
    fn summary(&self) -> Result<String> {
        let name = &self.name;
        let licence = self
            .license
            .as_ref()
            .with_context(|| format!("{name} names no licence"))?;
        let is_permissive = licence.split(" OR ").any(|choice| !choice.contains("GPL"));
        ensure!(is_permissive, "{name} is under {licence}");
        let mut line = format!("{name} {}: {licence}", self.version);
        if !self.authors.is_empty() {
            line += &format!(", by {}", self.authors.join(", "));
        }
        Ok(line)
    }

    /// The text of each licence file that comes with the crate.
    fn licence_texts(&self) -> Result<Vec<String>> {
        let folder = self.manifest_path.with_file_name("");
        let mut texts = Vec::new();
        for file in licence_files(&folder)? {
            let bytes = fs::read(file)?;
            texts.push(String::from_utf8_lossy(&bytes).trim().replace("\r\n", "\n"));
        }
        Ok(texts)
    }
}

fn licence_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in files::entries(folder)? {
        if !has_licence_name(&path) {
            continue;
        }
        if path.is_dir() {
            found.extend(files::entries(&path)?);
        } else {
            found.push(path);
        }
    }
    Ok(found)
}

fn has_licence_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_lowercase();
    LICENCE_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

/// A line for each crate, and then each different licence text once, under the crates that have it.
fn third_party_text(platform: Platform) -> Result<String> {
    let mut page = INTRODUCTION.to_owned();
    let mut names_by_text = BTreeMap::<String, Vec<String>>::new();
    for dependency in shipped_dependencies(platform)? {
        page += &dependency.summary()?;
        page.push('\n');
        for text in dependency.licence_texts()? {
            let names = names_by_text.entry(text).or_default();
            names.push(dependency.name.clone());
        }
    }
    if platform.uses_mingw() {
        let text = fs::read_to_string(MINGW_LICENCES).context(MINGW_LICENCES)?;
        names_by_text.insert(text, vec!["mingw-w64's runtime".into()]);
    }
    let rule = "=".repeat(RULE_WIDTH);
    for (text, names) in names_by_text {
        page += &format!("\n{rule}\n{}\n\n{text}\n", names.join(", "));
    }
    Ok(page)
}

/// The crates of other people whose code ends up in a platform's programs.
fn shipped_dependencies(platform: Platform) -> Result<Vec<Crate>> {
    let tree = output(
        cargo("tree")
            .args(SHIPPED_CRATES)
            .args(["--edges", "normal,no-proc-macro"])
            .args(["--prefix", "none"])
            .args(["--target", platform.target]),
    )?;
    let linked: HashSet<(&str, &str)> = tree.lines().filter_map(name_and_version).collect();

    let json = output(
        cargo("metadata")
            .args(["--format-version", "1"])
            .args(["--filter-platform", platform.target]),
    )?;
    let mut crates = serde_json::from_str::<Metadata>(&json)?.packages;
    crates.retain(|each| {
        let is_linked = linked.contains(&(each.name.as_str(), each.version.as_str()));
        each.source.is_some() && (is_linked || each.name == AV1_DECODER)
    });
    Ok(crates)
}

fn cargo(subcommand: &str) -> Command {
    let mut cargo = Command::new("cargo");
    cargo.args([subcommand, "--locked"]).current_dir(root());
    cargo
}

/// Reads a line of `cargo tree`, such as `log v0.4.27 (*)`.
fn name_and_version(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.split_once(" v")?;
    let version = rest.split(' ').next()?;
    Some((name, version))
}
