//! Where rows go. Each is one write, so a run that is stopped leaves whole rows and at most a part of one.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use faceloc::{Detector, files};

use super::Row;
use super::earlier::Earlier;
use super::row_file::RowFile;
use super::rows::Style;
use super::settings::Settings;
use crate::args::{DetectArgs, Format};
use crate::terminal;

pub struct Output {
    style: Style,
    target: Target,
}

enum Target {
    Stdout,
    /// A terminal, a pipe or another device.
    Special(File, PathBuf),
    File(RowFile),
}

impl Output {
    pub fn open(args: &DetectArgs, format: Format, detector: &Detector) -> Result<(Self, Earlier)> {
        let (target, earlier) = match &args.output {
            Some(path) => open_path(path, args, format, detector).with_context(|| path.display().to_string())?,
            None => (Target::Stdout, Earlier::default()),
        };
        let on_terminal = match &target {
            Target::Stdout => io::stdout().is_terminal(),
            Target::Special(file, _) => file.is_terminal(),
            Target::File(_) => false,
        };
        let style = Style { format, labels: detector.has_labels(), on_terminal };
        let mut output = Self { style, target };
        output.put(style.header().as_bytes())?;
        Ok((output, earlier))
    }

    pub fn can_resume(&self) -> bool {
        self.style.format == Format::Jsonl && matches!(self.target, Target::File(_))
    }

    pub fn write(&mut self, row: &Row) -> Result<()> {
        self.put(&self.style.lines(row)?)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        let mut write = || match &mut self.target {
            Target::Stdout => io::stdout().write_all(bytes).context("cannot write the results"),
            Target::Special(file, path) => file.write_all(bytes).with_context(|| cannot_write(path)),
            Target::File(file) => file.append(bytes).with_context(|| cannot_write(file.path())),
        };
        if self.style.on_terminal { terminal::beside_bar(write) } else { write() }
    }

    /// Ends a run that has been through all its inputs.
    pub fn finish(self, earlier: &Earlier) -> Result<()> {
        let Target::File(file) = self.target else { return Ok(()) };
        file.finish(&earlier.outdated()).with_context(|| cannot_write(file.path()))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write to {}", path.display())
}

fn open_path(path: &Path, args: &DetectArgs, format: Format, detector: &Detector) -> Result<(Target, Earlier)> {
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        ensure!(!args.resumes(), "only an ordinary file can be resumed");
        let file = File::options().write(true).open(path)?;
        return Ok((Target::Special(file, path.into()), Earlier::default()));
    }

    let mut file = RowFile::open(path)?;
    let settings = Settings::new(path, args, detector);
    if format == Format::Jsonl {
        settings.check_place()?;
    }
    if !file.is_empty()? {
        if args.resumes() {
            settings.check_same()?;
            let earlier = Earlier::read(&mut file, args.retry_failed)?;
            return Ok((Target::File(file), earlier));
        }
        ensure!(args.overwrite, "this file is not empty; --resume goes on with it, and --overwrite replaces it");
        ensure!(!files::starts_like_an_image(&file.head()?), "this file is an image, and is not overwritten");
        file.cut_to(0)?;
    }
    if format == Format::Jsonl {
        settings.write()?;
    }
    Ok((Target::File(file), Earlier::default()))
}
