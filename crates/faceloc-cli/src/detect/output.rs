//! Where rows go. Each is one write, so a run that is stopped leaves whole rows and at most a part of one.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use faceloc::Detector;

use super::earlier::Earlier;
use super::pictures::Pictures;
use super::resuming::{self, Resumed};
use super::row_file::{Key, RowFile};
use super::rows::Style;
use super::settings::Settings;
use super::stamps::{Records, Stamps};
use super::survey::Survey;
use super::{Row, repeats};
use crate::args::{DetectArgs, Format};
use crate::{names, overwriting, terminal};
use faceloc_video::is_video;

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
    /// For an update.
    pub survey: Option<&'a Survey>,
}

enum Target {
    Stdout,
    /// A terminal, a pipe or another device.
    Special(File, PathBuf),
    /// With stamps if its rows are JSON.
    File(RowFile, Option<Stamps>),
}

impl Output {
    pub fn open(run: Run<'_>) -> Result<Self> {
        let Run {
            args,
            format,
            detector,
            ..
        } = run;
        let (target, resumed) = match &args.output {
            Some(path) => open_path(path, run).with_context(|| path.display().to_string())?,
            None => (Target::Stdout, Resumed::default()),
        };
        let on_terminal = match &target {
            Target::Stdout => io::stdout().is_terminal(),
            Target::Special(file, _) => file.is_terminal(),
            Target::File(..) => false,
        };
        let videos = format == Format::Csv
            && (args.video || args.live || args.paths.iter().any(|path| is_video(path)));
        let style = Style {
            format,
            labels: detector.has_labels(),
            on_terminal,
            videos,
        };
        let mut output = Self {
            style,
            target,
            resumed,
        };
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

    pub fn write(&mut self, row: &Row) -> Result<()> {
        let incomplete = &self.resumed.incomplete;
        let is_repeat = !incomplete.is_empty() && incomplete.contains(&Key::of(&row.origin.path));
        // An input that cannot be read just now keeps the row that it has.
        if is_repeat && row.result.is_err() {
            return Ok(());
        }
        if let Target::File(_, Some(stamps)) = &mut self.target {
            stamps.note(row)?;
        }
        let lines = self.style.lines(row)?;
        self.put(&if is_repeat {
            repeats::marked(lines)
        } else {
            lines
        })
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        let mut write = || match &mut self.target {
            Target::Stdout => io::stdout()
                .write_all(bytes)
                .context("cannot write the results"),
            Target::Special(file, path) => {
                file.write_all(bytes).with_context(|| cannot_write(path))
            }
            Target::File(file, _) => file
                .append(bytes)
                .with_context(|| cannot_write(file.path())),
        };
        if self.style.on_terminal {
            terminal::beside_bar(write)
        } else {
            write()
        }
    }

    /// Ends a run that has been through all its inputs.
    pub fn finish(self, survey: Option<&Survey>) -> Result<()> {
        let Target::File(mut file, stamps) = self.target else {
            return Ok(());
        };
        stamps.map_or(Ok(()), Stamps::finish)?;
        let mut finish = || {
            file.finish(&self.resumed.earlier.outdated())?;
            if !self.resumed.incomplete.is_empty() {
                repeats::fold(&mut file)?;
            }
            survey.map_or(Ok(()), |survey| survey.sort(&mut file))
        };
        finish().with_context(|| cannot_write(file.path()))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write to {}", path.display())
}

fn open_path(path: &Path, run: Run<'_>) -> Result<(Target, Resumed)> {
    let Run {
        args,
        format,
        detector,
        ..
    } = run;
    if names::is_special(path) {
        ensure!(!args.resumes(), "only an ordinary file can be resumed");
        let file = File::options().write(true).open(path)?;
        return Ok((Target::Special(file, path.into()), Resumed::default()));
    }

    overwriting::check_is_text(path)?;
    let lists_paths =
        args.paths.is_empty() || args.paths.iter().any(|path| path.as_os_str() == "-");
    ensure!(
        !(lists_paths && overwriting::is_standard_input(path)),
        "this file is the input, and is not overwritten"
    );
    let mut file = RowFile::open(path)?;
    let settings = Settings::new(path, args, detector);
    if format == Format::Jsonl {
        settings.check_place()?;
    }
    if !file.is_empty()? {
        if args.resumes() {
            let (resumed, stamps) =
                resuming::take_up(&mut file, &settings, stamps_beside(path, run)?, run)?;
            return Ok((Target::File(file, stamps), resumed));
        }
        ensure!(
            args.overwrite,
            "this file is not empty; --resume goes on with it, and --overwrite replaces it"
        );
    }
    let mut stamps = (format == Format::Jsonl)
        .then(|| stamps_beside(path, run))
        .transpose()?;
    file.cut_to(0)?;
    if let Some(stamps) = &mut stamps {
        let none = Records::new();
        settings.write()?;
        stamps.replace(&none)?;
        stamps.open(&none)?;
    }
    Ok((Target::File(file, stamps), Resumed::default()))
}

/// The stamps also tell the pictures where the photos were before they moved.
fn stamps_beside(rows: &Path, run: Run<'_>) -> Result<Stamps> {
    let stamps = Stamps::beside(rows)?;
    if let Some(pictures) = run.pictures {
        pictures.note_moves(stamps.earlier_working_folders());
    }
    Ok(stamps)
}
