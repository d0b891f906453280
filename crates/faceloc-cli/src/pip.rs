//! Takes a set of weights from its publisher's Python package, through the user's own pip and so their own mirror.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use faceloc::Error;
use faceloc::settings::Settings;
use faceloc::weights::{self, WeightSet};

const PIPS: [&[&str]; 5] =
    [&["python3", "-m", "pip"], &["python", "-m", "pip"], &["py", "-m", "pip"], &["pip3"], &["pip"]];

/// Calls `load`. If the weights could not be downloaded, takes them through pip and calls it again.
pub fn with_weights<T>(settings: &Settings, load: fn(&Settings) -> Result<T, Error>) -> Result<T> {
    match (load(settings), weights::chosen_set(settings)) {
        (Err(missing @ Error::WeightsMissing(_)), Some(set)) => {
            fetch_instead(set, missing)?;
            Ok(load(settings)?)
        }
        (result, _) => Ok(result?),
    }
}

/// Fetches a set whose download has failed with `missing`. If that fails too, the error tells of both.
pub fn fetch_instead(set: &WeightSet, missing: Error) -> Result<PathBuf> {
    if set.pip.is_none() || weights::offline() {
        return Err(missing.into());
    }
    log::warn!("{}", missing.to_string().lines().next().unwrap_or_default());
    fetch(set).map_err(|error| anyhow!("{error:#}\n{missing}"))
}

/// Puts a set into the cache, and returns its path.
pub fn fetch(set: &WeightSet) -> Result<PathBuf> {
    let package = set.pip.as_ref().with_context(|| format!("the {} weights are in no Python package", set.name))?;
    ensure!(!weights::offline(), "FACELOC_OFFLINE forbids a download");
    log::info!("taking the weights from their publisher's package {} through pip (100 MB, once)", package.requirement);
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    fs::write(
        folder.path().join("requirements.txt"),
        format!("{} --hash=sha256:{}\n", package.requirement, package.sha256),
    )?;

    let command = |pip: &[&str]| {
        let mut command = Command::new(pip[0]);
        // `python -m` looks in the current folder first, and that may hold anyone's files.
        command.args(&pip[1..]).current_dir(folder.path()).stdin(Stdio::null());
        command
    };
    let works = |pip: &&[&str]| command(pip).arg("--version").output().is_ok_and(|output| output.status.success());
    let pip = PIPS.into_iter().find(works).context("pip is not installed")?;
    let arguments =
        "download --quiet --no-deps --no-input --disable-pip-version-check --require-hashes -r requirements.txt -d got";
    let output = command(pip).args(arguments.split(' ')).output()?;
    if !output.status.success() {
        bail!(
            "pip failed: {}",
            String::from_utf8_lossy(&output.stderr).trim().lines().last().unwrap_or("it gave no reason")
        );
    }
    let archive = fs::read_dir(folder.path().join("got"))?.next().context("pip downloaded nothing")??.path();
    let file = extract(&archive, &set.files[0], 2 * set.bytes)
        .with_context(|| format!("cannot unpack {}", package.requirement))?;
    let bytes = set.verify(&file).map_err(|cause| anyhow!("the file in {} is wrong: {cause}", package.requirement))?;
    Ok(set.store(&bytes)?)
}

fn extract(archive: &Path, name: &str, limit: u64) -> io::Result<Vec<u8>> {
    for entry in tar::Archive::new(flate2::read::GzDecoder::new(File::open(archive)?)).entries()? {
        let entry = entry?;
        if entry.path()?.ends_with(name) {
            let mut bytes = Vec::new();
            return entry.take(limit).read_to_end(&mut bytes).map(|_| bytes);
        }
    }
    Err(io::Error::other(format!("it has no {name}")))
}
