//! Where rows go. Each is one write, so a run that is stopped leaves whole rows and at most a part of one.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use faceloc::Detector;

use super::Row;
use super::earlier::Earlier;
use super::inputs::Inputs;
use super::pictures::Pictures;
use super::resuming::{self, Resumed};
use super::row_file::RowFile;
use super::rows::Style;
use super::settings::Settings;
use super::stamps::{Records, Stamps};
use super::survey::Survey;
use crate::args::{DetectArgs, Format};
use crate::video::is_video;
use crate::{names, overwriting, terminal};

pub struct Output {
    style: Style,
    target: Target,
    resumed: Resumed,
}

/// What a file's rows are held against.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub args: &'a DetectArgs,
    pub format: Format,
    pub detector: &'a Detector,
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
    /// `survey` is an update's.
    pub fn open(run: Run<'_>, inputs: &mut Inputs, survey: Option<Survey>) -> Result<Self> {
        let Run { args, format, detector, .. } = run;
        let (target, resumed) = match &args.output {
            Some(path) => open_path(path, run, inputs, survey).with_context(|| path.display().to_string())?,
            None => (Target::Stdout, Resumed::default()),
        };
        let on_terminal = match &target {
            Target::Stdout => io::stdout().is_terminal(),
            Target::Special(file, _) => file.is_terminal(),
            Target::File(..) => false,
        };
        let videos = format == Format::Csv && (args.video || args.live || args.paths.iter().any(|path| is_video(path)));
        let style = Style { format, labels: detector.has_labels(), on_terminal, videos };
        let mut output = Self { style, target, resumed };
        output.put(style.header().as_bytes())?;
        Ok(output)
    }

    pub fn earlier(&self) -> Earlier {
        self.resumed.earlier.clone()
    }

    pub fn can_resume(&self) -> bool {
        self.style.format == Format::Jsonl && matches!(self.target, Target::File(..))
    }

    /// A header that is written cannot gain columns.
    pub fn takes_videos(&self) -> bool {
        self.style.videos || self.style.format != Format::Csv
    }

    pub fn write(&mut self, row: &mut Row) -> Result<()> {
        self.resumed.carried.restore(row);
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
    pub fn finish(self) -> Result<()> {
        let Target::File(mut file, stamps) = self.target else { return Ok(()) };
        stamps.map_or(Ok(()), Stamps::finish)?;
        let Resumed { earlier, survey, .. } = self.resumed;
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

fn open_path(path: &Path, run: Run<'_>, inputs: &mut Inputs, survey: Option<Survey>) -> Result<(Target, Resumed)> {
    let Run { args, format, detector, .. } = run;
    if names::is_special(path) {
        ensure!(!args.resumes(), "only an ordinary file can be resumed");
        let file = File::options().write(true).open(path)?;
        return Ok((Target::Special(file, path.into()), Resumed::default()));
    }

    overwriting::check_is_text(path)?;
    let mut file = RowFile::open(path)?;
    let settings = Settings::new(path, args, detector);
    if format == Format::Jsonl {
        settings.check_place()?;
    }
    if !file.is_empty()? {
        if args.resumes() {
            let (resumed, stamps) = resuming::take_up(&mut file, &settings, run, inputs, survey)?;
            return Ok((Target::File(file, stamps), resumed));
        }
        ensure!(args.overwrite, "this file is not empty; --resume goes on with it, and --overwrite replaces it");
    }
    let mut stamps = (format == Format::Jsonl).then(|| Stamps::beside(path)).transpose()?;
    file.cut_to(0)?;
    if let Some(stamps) = &mut stamps {
        let none = Records::new();
        settings.write()?;
        stamps.replace(&none)?;
        stamps.open(&none)?;
    }
    Ok((Target::File(file, stamps), Resumed::default()))
}
