//! The files that a command line stands for, in order.

use std::fs::{self, File};
use std::io::{self, BufRead, IsTerminal, Read};
use std::iter::once;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use faceloc::internal::{has_image_ending, starts_like_an_image};
use walkdir::{DirEntry, WalkDir};

use super::marked;
use crate::args::DetectArgs;

/// More than any path. It bounds what is held when standard input is not a list at all.
const MOST_PATH_BYTES: u64 = 1 << 16;

pub enum Input {
    Image(PathBuf),
    /// It might be an image or hold some, and cannot be looked at.
    Unreadable(PathBuf, String),
    Other,
}

#[derive(Clone)]
pub struct Inputs {
    pub paths: Vec<PathBuf>,
    separator: u8,
    /// Folders that this run writes pictures to.
    outputs: Vec<PathBuf>,
}

fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

impl Inputs {
    pub fn new(args: &DetectArgs) -> Result<Self> {
        ensure!(
            !args.paths.is_empty() || !io::stdin().is_terminal(),
            "give files or folders to search; see `faceloc detect --help`"
        );
        let paths = if args.paths.is_empty() { vec!["-".into()] } else { args.paths.clone() };
        let outputs = [&args.annotate, &args.crops].into_iter().flatten().cloned().collect();
        Ok(Self { paths, separator: if args.null { 0 } else { b'\n' }, outputs })
    }

    pub fn reads_stdin(&self) -> bool {
        self.paths.iter().any(|path| is_stdin(path))
    }

    pub fn walk(self) -> impl Iterator<Item = Input> {
        let Self { paths, separator, outputs } = self;
        let outputs: Vec<PathBuf> = outputs.iter().filter_map(|folder| folder.canonicalize().ok()).collect();
        let named = paths.into_iter().flat_map(move |path| -> Box<dyn Iterator<Item = io::Result<PathBuf>>> {
            if is_stdin(&path) { Box::new(listed(separator)) } else { Box::new(once(Ok(path))) }
        });
        named.flat_map(move |path| -> Box<dyn Iterator<Item = Input>> {
            match path {
                Ok(path) if path.is_dir() => Box::new(folder(&path, outputs.clone())),
                // A file that is named outright gets a row, whatever it is.
                Ok(path) => Box::new(once(Input::Image(path))),
                Err(error) => Box::new(once(Input::Unreadable("-".into(), format!("standard input: {error}")))),
            }
        })
    }
}

/// The paths on standard input.
fn listed(separator: u8) -> impl Iterator<Item = io::Result<PathBuf>> {
    let mut failed = false;
    let lines = std::iter::from_fn(move || {
        let mut line = Vec::new();
        match (!failed).then(|| io::stdin().lock().take(MOST_PATH_BYTES).read_until(separator, &mut line))? {
            Ok(0) => return None,
            Ok(_) => {}
            Err(error) => {
                failed = true;
                return Some(Err(error));
            }
        }
        let line = line.strip_suffix(&[separator]).unwrap_or(&line);
        // Windows ends its lines with two bytes, and may start its lists with a byte order mark.
        let line = if separator == b'\n' { line.strip_suffix(b"\r").unwrap_or(line) } else { line };
        Some(Ok(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).to_vec()))
    });
    lines.filter(|line| !line.as_ref().is_ok_and(Vec::is_empty)).map(|line| line.map(path_from))
}

/// The path with these bytes, as far as the system allows.
pub fn path_from(bytes: Vec<u8>) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into();
    #[cfg(not(unix))]
    String::from_utf8_lossy(&bytes).into_owned().into()
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn folder(root: &Path, outputs: Vec<PathBuf>) -> impl Iterator<Item = Input> + use<> {
    let is_output = move |entry: &DirEntry| {
        !outputs.is_empty()
            && entry.path().canonicalize().is_ok_and(|path| outputs.iter().any(|folder| path.starts_with(folder)))
            && marked::is_ours(entry.path())
    };
    // A link to a folder that is walked anyway is left out. Otherwise folders that link to each other multiply.
    let mut walked: Vec<PathBuf> = root.canonicalize().into_iter().collect();
    let mut is_repeat = move |entry: &DirEntry| {
        let link = (entry.path_is_symlink() && entry.file_type().is_dir()).then(|| entry.path().canonicalize().ok());
        let Some(target) = link.flatten() else { return false };
        let is_below = |top: &PathBuf| target.strip_prefix(top).is_ok_and(|rest| !rest.ancestors().any(is_hidden));
        let repeat = walked.iter().any(is_below) || walked.first().is_some_and(|root| root.starts_with(&target));
        walked.extend((!repeat).then_some(target));
        repeat
    };
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    let root = root.to_owned();
    let wanted = move |entry: &DirEntry| {
        entry.depth() == 0 || !(is_hidden(entry.path()) || is_output(entry) || is_repeat(entry))
    };
    entries.filter_entry(wanted).filter_map(move |entry| match entry {
        Ok(entry) if entry.file_type().is_dir() => None,
        Ok(entry) => Some(classify(entry)),
        Err(error) => {
            // An error that is not the system's is a link to a folder above it.
            let (path, cause) = (error.path().unwrap_or(&root), error.io_error()?);
            match cause.kind() {
                _ if (error.depth() > 0 && is_hidden(path)) || links_to_itself(path) => None,
                io::ErrorKind::NotFound if !has_image_ending(path) => Some(Input::Other),
                _ => Some(Input::Unreadable(path.into(), cause.to_string())),
            }
        }
    })
}

/// Whether following a link never comes to an end.
fn links_to_itself(path: &Path) -> bool {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).nth(64).is_some()
}

fn classify(entry: DirEntry) -> Input {
    let mut head = Vec::new();
    if has_image_ending(entry.path()) {
        Input::Image(entry.into_path())
    } else if !entry.file_type().is_file() {
        Input::Other
    } else if let Err(error) = File::open(entry.path()).and_then(|file| file.take(64).read_to_end(&mut head)) {
        Input::Unreadable(entry.into_path(), error.to_string())
    } else if starts_like_an_image(&head) {
        Input::Image(entry.into_path())
    } else {
        Input::Other
    }
}
