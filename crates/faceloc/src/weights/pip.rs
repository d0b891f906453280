//! Takes sets of weights from their publisher's Python package, through the user's own pip and so their own mirror.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use super::{PipPackage, WeightSet, offline};
use crate::Error;
use crate::error::Cause;

const PIPS: [&str; 5] = ["python3 -m pip", "python -m pip", "py -m pip", "pip3", "pip"];

const DOWNLOAD: &str =
    "download --quiet --no-deps --no-input --disable-pip-version-check --require-hashes -r requirements.txt -d got";

static OWN_PYTHON: OnceLock<PathBuf> = OnceLock::new();

/// Names the Python that this library runs in. Its pip is tried first.
pub fn prefer_python(program: PathBuf) {
    OWN_PYTHON.get_or_init(|| program);
}

/// A set, and its verified bytes.
pub type Fetched<'a> = (&'a WeightSet, Vec<u8>);

/// Gets `sets`, with one download for those that share a package.
pub fn fetch<'a>(sets: &[&'a WeightSet]) -> Result<Vec<Fetched<'a>>, Error> {
    fetch_with(sets, &[]).map_err(|cause| Error::WeightsMissing(cause.to_string()))
}

/// Gets `sets` after the download of one has failed with `missing`, and the `spare` ones that come with them. If that
/// fails too, the error tells of both.
pub fn fetch_instead<'a>(
    sets: &[&'a WeightSet],
    spare: &[&'a WeightSet],
    missing: Error,
) -> Result<Vec<Fetched<'a>>, Error> {
    if sets.iter().any(|set| set.pip.is_none()) || offline() {
        return Err(missing);
    }
    log::info!("{}", missing.to_string().lines().next().unwrap_or_default());
    fetch_with(sets, spare).map_err(|cause| Error::WeightsMissing(format!("{cause}\n{missing}")))
}

fn fetch_with<'a>(sets: &[&'a WeightSet], spare: &[&'a WeightSet]) -> Result<Vec<Fetched<'a>>, Cause> {
    let (mut packages, mut fetched) = (BTreeSet::new(), Vec::new());
    for set in sets {
        packages.insert(set.pip.as_ref().ok_or_else(|| format!("the {} weights are in no Python package", set.name))?);
    }
    for package in packages {
        let folder = tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        let in_it = sets.iter().chain(spare).copied().filter(|set| set.pip.as_ref() == Some(package));
        let taken = take_from(&download(package, folder.path())?, in_it.collect());
        fetched
            .extend(taken.map_err(|cause| format!("cannot take the weights from {}: {cause}", package.requirement))?);
    }
    match sets.iter().find(|set| fetched.iter().all(|(found, _)| found.name != set.name)) {
        Some(absent) => Err(format!("the publisher's package has no {}", absent.files[0]).into()),
        None => Ok(fetched),
    }
}

/// Returns the archive, which is in `folder`.
fn download(package: &PipPackage, folder: &Path) -> Result<PathBuf, Cause> {
    if offline() {
        return Err("FACELOC_OFFLINE forbids a download".into());
    }
    log::info!("taking the weights from their publisher's package {} through pip (100 MB)", package.requirement);
    fs::write(folder.join("requirements.txt"), format!("{} --hash=sha256:{}\n", package.requirement, package.sha256))?;
    let output = pip(folder).ok_or("pip is not installed")?.args(DOWNLOAD.split(' ')).output()?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(format!("pip failed: {}", said.trim().lines().last().unwrap_or("it gave no reason")).into());
    }
    Ok(fs::read_dir(folder.join("got"))?.next().ok_or("pip downloaded nothing")??.path())
}

/// The first that works.
fn pip(folder: &Path) -> Option<Command> {
    let command = |words: &[OsString]| {
        let mut command = Command::new(&words[0]);
        // `python -m` looks in the current folder first, and that may hold anyone's files.
        command.args(&words[1..]).current_dir(folder).stdin(Stdio::null());
        command
    };
    let own = OWN_PYTHON.get().map(|python| vec![python.into(), "-m".into(), "pip".into()]);
    let mut pips = own.into_iter().chain(PIPS.map(|line| line.split(' ').map(Into::into).collect()));
    let works =
        |words: &Vec<OsString>| command(words).arg("--version").output().is_ok_and(|done| done.status.success());
    pips.find(works).map(|words| command(&words))
}

/// Those of `sets` that the archive has, in one pass over it.
fn take_from<'a>(archive: &Path, mut sets: Vec<&'a WeightSet>) -> Result<Vec<Fetched<'a>>, Cause> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(File::open(archive)?));
    let (mut entries, mut taken) = (archive.entries()?, Vec::new());
    while !sets.is_empty()
        && let Some(entry) = entries.next().transpose()?
    {
        let path = entry.path()?;
        let Some(index) = sets.iter().position(|set| path.ends_with(&set.files[0])) else { continue };
        let (set, mut file) = (sets.remove(index), Vec::new());
        entry.take(2 * set.bytes).read_to_end(&mut file)?;
        taken.push((set, set.verify(file).map_err(|cause| format!("its {} is wrong: {cause}", set.files[0]))?));
    }
    Ok(taken)
}
