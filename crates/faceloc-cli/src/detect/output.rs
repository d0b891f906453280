//! Where rows go, and how a file of them is taken up again.
//!
//! Each row is one write, so a run that is stopped leaves whole rows and at most a part of one. The settings that made
//! a jsonl file are kept beside it, since the file itself has one line for each image and no other.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use faceloc::{Detector, internal};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Row;
use super::inputs::path_from;
use super::rows::Style;
use crate::args::{DetectArgs, Format};
use crate::terminal;

/// The version of the settings file.
const SETTINGS_VERSION: u32 = 1;

/// The longest row that is read back, which is over a million faces.
const MOST_ROW_BYTES: u64 = 256 << 20;

/// The format that the flags mean.
pub fn format(args: &DetectArgs) -> Result<Format> {
    let ends_in = |ending: &str| {
        args.output.as_deref().and_then(Path::extension).is_some_and(|own| own.eq_ignore_ascii_case(ending))
    };
    let format = args.format.unwrap_or(match () {
        () if ends_in("csv") => Format::Csv,
        () if args.resume || ends_in("jsonl") || ends_in("json") => Format::Jsonl,
        () => Format::Plain,
    });
    ensure!(
        !args.resume || format == Format::Jsonl,
        "--resume needs --format jsonl, which also has rows for images without faces"
    );
    Ok(format)
}

pub struct Output {
    style: Style,
    file: Option<(File, PathBuf)>,
}

/// The images that have a row already: for the hash of each path, how many rows, and whether one is an error.
#[derive(Default)]
pub struct Done(HashMap<[u8; 16], (u32, bool)>);

impl Done {
    /// `a`, `./a` and its full path are one file.
    fn key(path: &Path) -> [u8; 16] {
        let full: PathBuf = std::path::absolute(path).unwrap_or(path.into()).components().collect();
        let hash = Sha256::digest(full.as_os_str().as_encoded_bytes());
        std::array::from_fn(|at| hash[at])
    }

    /// Uses up one row of `path`, if it has one, and tells whether it is an error.
    pub fn take(&mut self, path: &Path) -> Option<bool> {
        let (rows, failed) = self.0.get_mut(&Self::key(&path_from(path.as_os_str().as_encoded_bytes().into())))?;
        *rows = rows.checked_sub(1)?;
        Some(*failed)
    }
}

impl Output {
    pub fn open(args: &DetectArgs, format: Format, detector: &Detector) -> Result<(Self, Done)> {
        let (model, weights) = internal::model(detector);
        let labels = model.windows.iter().any(|window| window.label.is_some());
        let style = Style { format, labels, on_terminal: args.output.is_none() && io::stdout().is_terminal() };
        let (file, done) = match &args.output {
            Some(path) => {
                let (file, done) =
                    open_file(path, args, format, weights).with_context(|| path.display().to_string())?;
                (Some((file, path.clone())), done)
            }
            None => (None, Done::default()),
        };
        let mut output = Self { style, file };
        output.put(style.header().as_bytes())?;
        Ok((output, done))
    }

    pub fn write(&mut self, row: &Row) -> Result<()> {
        self.put(&self.style.lines(row)?)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        let to_stdout = || io::stdout().write_all(bytes);
        match &mut self.file {
            Some((file, path)) => file.write_all(bytes).with_context(|| format!("cannot write to {}", path.display())),
            None if self.style.on_terminal => Ok(terminal::beside_bar(to_stdout)?),
            None => to_stdout().context("cannot write the results"),
        }
    }

    /// A network or a full disk may only report its error now.
    pub fn finish(self) -> Result<()> {
        match self.file {
            Some((file, path)) if file.metadata()?.is_file() => {
                file.sync_all().with_context(|| format!("cannot write to {}", path.display()))
            }
            _ => Ok(()),
        }
    }
}

fn open_file(path: &Path, args: &DetectArgs, format: Format, weights: &str) -> Result<(File, Done)> {
    let is_special = fs::metadata(path).is_ok_and(|metadata| !metadata.is_file());
    ensure!(!(is_special && args.resume), "only an ordinary file can be resumed");
    // Windows cannot shorten a file that is open for appending.
    let mut file = File::options().read(!is_special).write(true).create(true).truncate(false).open(path)?;
    if is_special {
        return Ok((file, Done::default()));
    }
    // A file system without locks is no reason to refuse.
    ensure!(!matches!(file.try_lock(), Err(TryLockError::WouldBlock)), "another faceloc is writing to this file");

    let (settings, beside) = (settings(args, weights), path.with_added_extension("settings"));
    let is_foreign = fs::metadata(&beside).is_ok_and(|metadata| metadata.len() > 0)
        && !read_settings(&beside).is_ok_and(|stored| stored["weights"].is_string());
    ensure!(!(format == Format::Jsonl && is_foreign), "{} is not faceloc's, and is in the way", beside.display());
    if file.metadata()?.len() > 0 {
        if args.resume {
            check_settings(&beside, &settings)?;
            let done = read_rows(&mut file)?;
            return Ok((file, done));
        }
        ensure!(args.overwrite, "this file is not empty; --resume goes on with it, and --overwrite replaces it");
        let mut head = Vec::new();
        (&file).take(64).read_to_end(&mut head)?;
        ensure!(!internal::starts_like_an_image(&head), "this file is an image, and is not overwritten");
        truncate(&mut file, 0)?;
    }
    if format == Format::Jsonl {
        let write = |mut file: File| writeln!(file, "{settings}").and_then(|()| file.sync_all());
        File::create(&beside).and_then(write).with_context(|| format!("cannot write {}", beside.display()))?;
    }
    Ok((file, Done::default()))
}

fn truncate(file: &mut File, len: u64) -> io::Result<()> {
    file.set_len(len)?;
    io::Seek::seek(file, io::SeekFrom::Start(len)).map(drop)
}

/// What changes the rows, by the name of its flag. The device is left out: a run may go on where its GPU is gone.
fn settings(args: &DetectArgs, weights: &str) -> Value {
    json!({
        "version": SETTINGS_VERSION,
        "weights": weights,
        "upsample": args.upsample,
        "min-face": args.min_face,
        "rotations": args.rotations,
        "threshold": args.threshold.to_string(),
        "pyramid": args.pyramid,
        "precision": args.engine.precision.to_string(),
        "decoder": args.decoder.to_string(),
        "ignore-orientation": args.ignore_orientation,
    })
}

fn read_settings(path: &Path) -> Result<Value> {
    Ok(serde_json::from_reader(BufReader::new(File::open(path)?.take(1 << 16)))?)
}

fn check_settings(path: &Path, settings: &Value) -> Result<()> {
    let stored = read_settings(path)
        .with_context(|| format!("its settings are unknown, so it cannot be resumed: {}", path.display()))?;
    ensure!(
        stored["version"] == SETTINGS_VERSION,
        "it was made by a newer faceloc, or {} is not faceloc's",
        path.display()
    );
    let differences = settings.as_object().into_iter().flatten().filter(|(name, value)| stored[name] != **value);
    let differences: Vec<String> =
        differences.map(|(name, value)| format!("--{name} was {}, and is now {value}", stored[name])).collect();
    ensure!(differences.is_empty(), "it was made with other settings: {}", differences.join("; "));
    Ok(())
}

/// Reads the whole rows, and cuts off a last one that is not whole.
fn read_rows(file: &mut File) -> Result<Done> {
    #[derive(serde::Deserialize)]
    struct Stored {
        path: String,
        path_hex: Option<String>,
        error: Option<String>,
    }
    let (mut reader, mut done, mut line, mut whole) = (BufReader::new(&*file), Done::default(), Vec::new(), 0);
    for number in 1.. {
        line.clear();
        let len = (&mut reader).take(MOST_ROW_BYTES).read_until(b'\n', &mut line)? as u64;
        // After a power cut the end of a file can be zeros.
        let is_start = line.iter().zip(b"{\"path\":").all(|(&byte, &expected)| byte == expected || byte == 0);
        if !line.ends_with(b"\n") && is_start && len < MOST_ROW_BYTES {
            break;
        }
        let Some(row) = serde_json::from_slice::<Stored>(&line).ok().filter(|_| line.ends_with(b"\n")) else {
            bail!("line {number} is not one of faceloc's rows, so the file is left as it is");
        };
        let byte = |hex: &str, at: usize| u8::from_str_radix(hex.get(2 * at..2 * at + 2)?, 16).ok();
        let exact = row.path_hex.map(|hex| path_from((0..).map_while(|at| byte(&hex, at)).collect()));
        let (rows, failed) = done.0.entry(Done::key(&exact.unwrap_or(row.path.into()))).or_default();
        (*rows, *failed, whole) = (*rows + 1, row.error.is_some(), whole + len);
    }
    truncate(file, whole)?;
    Ok(done)
}
