//! Where rows go. Each is one write, so a run that is stopped leaves whole rows and at most a part of one.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use faceloc::{Detector, files};

use super::Row;
use super::earlier::Earlier;
use super::pictures::Pictures;
use super::row_file::RowFile;
use super::rows::Style;
use super::settings::Settings;
use super::stamps::{Records, Stamps};
use super::update::Survey;
use crate::args::{DetectArgs, Format};
use crate::video::is_video;
use crate::{names, terminal};

pub struct Output {
    style: Style,
    target: Target,
}

/// What a file's rows are held against.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub args: &'a DetectArgs,
    pub format: Format,
    pub detector: &'a Detector,
    /// For an update.
    pub survey: Option<&'a Survey>,
    pub pictures: Option<&'a Pictures>,
}

enum Target {
    Stdout,
    /// A terminal, a pipe or another device.
    Special(File, PathBuf),
    /// With stamps if its rows are JSON.
    File(RowFile, Option<Stamps>),
}

impl Output {
    pub fn open(run @ Run { args, format, detector, .. }: Run<'_>) -> Result<(Self, Earlier)> {
        let (target, earlier) = match &args.output {
            Some(path) => open_path(path, run).with_context(|| path.display().to_string())?,
            None => (Target::Stdout, Earlier::default()),
        };
        let on_terminal = match &target {
            Target::Stdout => io::stdout().is_terminal(),
            Target::Special(file, _) => file.is_terminal(),
            Target::File(..) => false,
        };
        let videos = format == Format::Csv && (args.video || args.live || args.paths.iter().any(|path| is_video(path)));
        let style = Style { format, labels: detector.has_labels(), on_terminal, videos };
        let mut output = Self { style, target };
        output.put(style.header().as_bytes())?;
        Ok((output, earlier))
    }

    pub fn can_resume(&self) -> bool {
        self.style.format == Format::Jsonl && matches!(self.target, Target::File(..))
    }

    /// A header that is written cannot gain columns.
    pub fn takes_videos(&self) -> bool {
        self.style.videos || self.style.format != Format::Csv
    }

    pub fn write(&mut self, row: &Row) -> Result<()> {
        if let Target::File(_, Some(stamps)) = &mut self.target {
            stamps.note(row)?;
        }
        self.put(&self.style.lines(row)?)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        let mut write = || match &mut self.target {
            Target::Stdout => io::stdout().write_all(bytes).context("cannot write the results"),
            Target::Special(file, path) => file.write_all(bytes).with_context(|| cannot_write(path)),
            Target::File(file, _) => file.append(bytes).with_context(|| cannot_write(file.path())),
        };
        if self.style.on_terminal { terminal::beside_bar(write) } else { write() }
    }

    /// Ends a run that has been through all its inputs.
    pub fn finish(self, earlier: &Earlier, survey: Option<&Survey>) -> Result<()> {
        let Target::File(mut file, stamps) = self.target else { return Ok(()) };
        stamps.map_or(Ok(()), Stamps::finish)?;
        let finished = file.finish(&earlier.outdated()).and_then(|()| match survey {
            Some(survey) => survey.sort(&mut file),
            None => Ok(()),
        });
        finished.with_context(|| cannot_write(file.path()))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write to {}", path.display())
}

fn open_path(path: &Path, run @ Run { args, format, detector, .. }: Run<'_>) -> Result<(Target, Earlier)> {
    if names::is_special(path) {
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
            return go_on_with(file, &settings, run);
        }
        ensure!(args.overwrite, "this file is not empty; --resume goes on with it, and --overwrite replaces it");
        ensure!(!files::starts_like_an_image(&file.head()?), "this file is an image, and is not overwritten");
    }
    let mut stamps = (format == Format::Jsonl).then(|| Stamps::beside(path)).transpose()?;
    file.cut_to(0)?;
    if let Some(stamps) = &mut stamps {
        settings.write()?;
        stamps.replace(&Records::new())?;
        stamps.open()?;
    }
    Ok((Target::File(file, stamps), Earlier::default()))
}

fn go_on_with(mut file: RowFile, settings: &Settings, run: Run<'_>) -> Result<(Target, Earlier)> {
    settings.check_same()?;
    let mut stamps = Stamps::beside(file.path())?;
    if let Some(survey) = run.survey {
        survey.drop_outdated(&mut file, &stamps, settings.written()?, run.pictures)?;
    }
    let earlier = Earlier::read(&mut file, &stamps.read()?, run.args.retry_failed)?;
    // It can do without new ones, as in a folder where no file can be made.
    let opened = stamps.open().inspect_err(|error| log::warn!("{}", crate::with_causes(error)));
    Ok((Target::File(file, opened.is_ok().then_some(stamps)), earlier))
}
