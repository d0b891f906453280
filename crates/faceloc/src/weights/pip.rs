//! Takes sets of weights from their publisher's Python package, through the user's own pip and so their own mirror.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::thread;

use super::mirror::without_secrets;
use super::{PipPackage, WeightSet, offline, read_in_pieces};
use crate::error::Cause;
use crate::{Error, cancel};

const PIPS: [&str; 5] = [
    "python3 -m pip",
    "python -m pip",
    "py -m pip",
    "pip3",
    "pip",
];

const DOWNLOAD: &str = "download --quiet --no-deps --no-input --disable-pip-version-check --require-hashes -r requirements.txt -d got";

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
    cancel::check()?;
    if sets.iter().any(|set| set.pip.is_none()) || offline() {
        return Err(missing);
    }
    log::info!("{}", missing.to_string().lines().next().unwrap_or_default());
    fetch_with(sets, spare).map_err(|cause| Error::WeightsMissing(format!("{cause}\n{missing}")))
}

fn fetch_with<'a>(
    sets: &[&'a WeightSet],
    spare: &[&'a WeightSet],
) -> Result<Vec<Fetched<'a>>, Cause> {
    let mut packages = BTreeSet::new();
    let mut fetched = Vec::new();
    for set in sets {
        packages.insert(
            set.pip
                .as_ref()
                .ok_or_else(|| format!("the {} weights are in no Python package", set.name))?,
        );
    }
    for package in packages {
        let folder = tempfile::tempdir()
            .map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        let in_it = sets
            .iter()
            .chain(spare)
            .copied()
            .filter(|set| set.pip.as_ref() == Some(package));
        let taken = take_from(&download(package, folder.path())?, in_it.collect());
        fetched.extend(taken.map_err(|cause| {
            format!(
                "cannot take the weights from {}: {cause}",
                package.requirement
            )
        })?);
    }
    match sets
        .iter()
        .find(|set| fetched.iter().all(|(found, _)| found.name != set.name))
    {
        Some(absent) => Err(format!("the publisher's package has no {}", absent.files[0]).into()),
        None => Ok(fetched),
    }
}

/// Returns the archive, which is in `folder`.
fn download(package: &PipPackage, folder: &Path) -> Result<PathBuf, Cause> {
    if offline() {
        return Err("FACELOC_OFFLINE forbids a download".into());
    }
    log::info!(
        "taking the weights from their publisher's package {} through pip (100 MB)",
        package.requirement
    );
    fs::write(
        folder.join("requirements.txt"),
        format!("{} --hash=sha256:{}\n", package.requirement, package.sha256),
    )?;
    let errors = folder.join("errors.txt");
    let status = run(find_pip(folder)?
        .args(DOWNLOAD.split(' '))
        .stderr(File::create(&errors)?))?;
    if !status.success() {
        let errors = fs::read(errors)?;
        let errors = String::from_utf8_lossy(&errors);
        let last_line = errors.trim().lines().last().unwrap_or("it gave no reason");
        return Err(format!("pip failed: {}", without_secrets(last_line)).into());
    }
    Ok(fs::read_dir(folder.join("got"))?
        .next()
        .ok_or("pip downloaded nothing")??
        .path())
}

/// The first pip that works, set to run in `folder`.
fn find_pip(folder: &Path) -> Result<Command, Cause> {
    let own = OWN_PYTHON
        .get()
        .map(|python| vec![python.into(), "-m".into(), "pip".into()]);
    let on_the_path = PIPS.map(|line| line.split(' ').map(OsString::from).collect());
    for words in own.into_iter().chain(on_the_path) {
        let works =
            run(command_in(folder, &words).arg("--version")).is_ok_and(|status| status.success());
        cancel::check()?;
        if works {
            return Ok(command_in(folder, &words));
        }
    }
    Err("pip is not installed".into())
}

fn command_in(folder: &Path, words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    // `python -m` looks in the current folder first, and that may hold anyone's files.
    command.current_dir(folder);
    // A pip that is killed leaves its temporary files, which then go with the folder.
    command.env("TMPDIR", folder);
    command
}

/// Runs a program to its end, or kills it if the call is interrupted.
fn run(command: &mut Command) -> Result<ExitStatus, Cause> {
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if let Err(interrupted) = cancel::check() {
            child.kill()?;
            child.wait()?;
            return Err(interrupted.into());
        }
        thread::sleep(cancel::LONGEST_SLEEP);
    }
}

/// Those of `sets` that the archive has, in one pass over it.
fn take_from<'a>(archive: &Path, mut sets: Vec<&'a WeightSet>) -> Result<Vec<Fetched<'a>>, Cause> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(File::open(archive)?));
    let mut entries = archive.entries()?;
    let mut taken = Vec::new();
    while !sets.is_empty()
        && let Some(entry) = entries.next().transpose()?
    {
        cancel::check()?;
        let path = entry.path()?;
        let Some(index) = sets.iter().position(|set| path.ends_with(&set.files[0])) else {
            continue;
        };
        let set = sets.remove(index);
        let file = read_in_pieces(entry.take(2 * set.bytes))?;
        taken.push((
            set,
            set.verify(file)
                .map_err(|cause| format!("its {} is wrong: {cause}", set.files[0]))?,
        ));
    }
    Ok(taken)
}
