//! The files that a command line stands for, in order.

use std::io::{self, IsTerminal};
use std::iter::once;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use faceloc::internal::pipeline::{RetryGate, Source};

use super::Failure;
use super::folder::{Folder, Outputs};
use super::listed::listed;
use crate::args::DetectArgs;
use crate::names::RealPath;
use faceloc_video as video;

pub enum Input {
    Image(PathBuf),
    Video(PathBuf),
    /// It might be an image or hold some, and cannot be looked at.
    Unreadable(PathBuf, Failure),
    /// What is in it follows.
    Folder(PathBuf),
    Other(PathBuf),
}

/// Which videos are searched.
#[derive(Clone, Copy, PartialEq)]
pub enum Videos {
    None,
    Named,
    /// Those in folders too.
    All,
}

#[derive(Clone)]
pub struct Inputs {
    pub paths: Vec<PathBuf>,
    pub videos: Videos,
    separator: u8,
    outputs: Outputs,
}

/// Paths from the command line or from standard input.
type Named = Box<dyn Iterator<Item = io::Result<PathBuf>> + Send>;

pub struct Walk {
    named: Named,
    videos: Videos,
    outputs: Outputs,
    /// The named folder that is being walked.
    folder: Option<Folder>,
}

fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

impl Inputs {
    pub fn new(args: &DetectArgs) -> Result<Self> {
        // A stream has no folder and no total, like a list on standard input.
        if args.reads_a_stream() {
            return Ok(Self::of(vec!["-".into()], Videos::None));
        }
        ensure!(
            !args.paths.is_empty() || !io::stdin().is_terminal(),
            "give files or folders to search; see `faceloc detect --help`"
        );
        let paths = if args.paths.is_empty() {
            vec!["-".into()]
        } else {
            args.paths.clone()
        };
        let outputs = Outputs {
            pictures: args.picture_folders().cloned().collect(),
            copies: None,
        };
        let videos = if args.video {
            Videos::All
        } else {
            Videos::Named
        };
        Ok(Self {
            paths,
            videos,
            separator: if args.null { 0 } else { b'\n' },
            outputs,
        })
    }

    /// For a run that saves no pictures.
    pub fn of(paths: Vec<PathBuf>, videos: Videos) -> Self {
        Self {
            paths,
            videos,
            separator: b'\n',
            outputs: Outputs::default(),
        }
    }

    /// The same, but that no walk enters this real path.
    pub fn without(self, folder: Option<&Path>) -> Self {
        Self {
            outputs: Outputs {
                copies: folder.map(Into::into),
                ..self.outputs
            },
            ..self
        }
    }

    /// The same for one of the paths.
    pub fn only(&self, path: &Path) -> Self {
        Self {
            paths: vec![path.into()],
            outputs: self.outputs.clone(),
            ..*self
        }
    }

    pub fn reads_stdin(&self) -> bool {
        self.paths.iter().any(|path| is_stdin(path))
    }

    pub fn walk(self) -> Walk {
        let Self {
            paths,
            videos,
            separator,
            mut outputs,
        } = self;
        outputs.pictures = outputs
            .pictures
            .iter()
            .filter_map(|folder| folder.real().ok())
            .collect();
        let named = paths.into_iter().flat_map(move |path| -> Named {
            if is_stdin(&path) {
                Box::new(listed(separator))
            } else {
                Box::new(once(Ok(path)))
            }
        });
        Walk {
            named: Box::new(named),
            videos,
            outputs,
            folder: None,
        }
    }
}

impl Walk {
    /// All of it, for a caller that runs nothing beside it.
    pub fn all(mut self) -> impl Iterator<Item = Input> {
        let gate = RetryGate::default();
        std::iter::from_fn(move || self.next(&gate))
    }
}

impl Source for Walk {
    type Item = Input;

    fn next(&mut self, gate: &RetryGate) -> Option<Input> {
        loop {
            if let Some(input) = self.folder.as_mut().and_then(|folder| folder.next(gate)) {
                return Some(input);
            }
            match self.named.next()? {
                Ok(path) if path.is_dir() => {
                    self.folder = Some(Folder::new(path, self.outputs.clone(), self.videos))
                }
                Ok(path) if video::is_video(&path) => {
                    let refusal = Failure::lasting(
                        "this is a video, which `faceloc detect --video` searches",
                    );
                    return Some(if self.videos == Videos::None {
                        Input::Unreadable(path, refusal)
                    } else {
                        Input::Video(path)
                    });
                }
                Ok(path) if cfg!(windows) && crate::args::has_wildcards(&path) => {
                    return Some(Input::Unreadable(path, Failure::lasting("no file matches")));
                }
                Ok(path) if video::is_address(&path) && !path.exists() => {
                    let failure = Failure::lasting(
                        "this is an address; --live reads a stream, and a photo has to be downloaded first",
                    );
                    return Some(Input::Unreadable(path, failure));
                }
                // A file that is named outright gets a row, whatever it is.
                Ok(path) => return Some(Input::Image(path)),
                Err(error) => {
                    let failure = Failure::lasting(format!("standard input: {error}"));
                    return Some(Input::Unreadable("-".into(), failure));
                }
            }
        }
    }
}

/// The path with these bytes, as far as the system allows.
pub fn path_from(bytes: Vec<u8>) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into();
    #[cfg(not(unix))]
    String::from_utf8_lossy(&bytes).into_owned().into()
}
