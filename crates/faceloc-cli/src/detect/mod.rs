//! `faceloc detect`: inputs go through the library's pipeline, and rows come out in their order.

mod begun;
mod clip;
mod cut;
mod draw;
mod driving;
mod earlier;
mod earlier_crops;
mod extras;
mod folder;
mod format;
mod framing;
mod hint;
mod inputs;
mod listed;
mod live;
mod marked;
mod moment;
mod naming;
mod outdated;
mod output;
mod periods;
mod pictures;
mod piped;
mod progress;
mod reel;
mod repeats;
mod resuming;
mod row_file;
mod row_lines;
mod rows;
mod search;
mod settings;
mod stamps;
mod steps;
mod stored_row;
mod survey;
mod sweep;
mod working_folder;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
pub use driving::search_all;
use extras::ExtrasSaver;
use faceloc::DescribedFace;
use faceloc::internal::pipeline::RetryGate;
pub use inputs::{Input, Inputs, Videos};
pub use moment::Moment;
use output::{Output, Run};
use pictures::{Pictures, Saved};
use progress::Progress;
pub use rows::{StoredPath, is_formula};
pub use search::{Saver, Searched, Searcher};
use stamps::Stamp;
use survey::Survey;

use crate::Outcome;
use crate::args::DetectArgs;
use faceloc_video::{LiveSource, check_ffmpeg};
use faceloc_xmp::SidecarWriter;

/// What one input, or one frame of it, came to.
pub struct Row {
    pub origin: Origin,
    /// A video's failure has none.
    pub moment: Option<Moment>,
    pub result: Result<Found, Failure>,
}

#[derive(Clone)]
pub struct Origin {
    pub path: PathBuf,
    stamp: Option<Stamp>,
}

pub struct Found {
    pub width: u32,
    pub height: u32,
    /// The EXIF number of the turn that made it upright.
    pub orientation: u8,
    pub faces: Vec<DescribedFace>,
    pub warning: Option<String>,
    pub saved: Saved,
    /// Why its pictures or its sidecar are missing.
    pub unsaved: Option<Failure>,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: String,
    /// The system was out of memory or open files, and nothing is known to be wrong with the input.
    pub is_shortage: bool,
}

impl Found {
    fn new((width, height): (u32, u32), faces: Vec<DescribedFace>) -> Self {
        let saved = Saved::default();
        Self {
            width,
            height,
            orientation: 1,
            faces,
            warning: None,
            saved,
            unsaved: None,
        }
    }
}

/// Why there are no faces, or no pictures.
fn failure(result: &Result<Found, Failure>) -> Option<&Failure> {
    match result {
        Ok(found) => found.unsaved.as_ref(),
        Err(failure) => Some(failure),
    }
}

impl Row {
    fn failure(&self) -> Option<&Failure> {
        failure(&self.result)
    }

    fn ran_short(&self) -> bool {
        self.failure().is_some_and(|failure| failure.is_shortage)
    }

    /// Notes it in the row if saving something for it has failed.
    pub fn note_saving(&mut self, saved: Result<()>) {
        if let (Ok(found), Err(error)) = (&mut self.result, saved) {
            found.unsaved.get_or_insert(Failure::of(&error));
        }
    }
}

pub fn run(args: &DetectArgs) -> Result<Outcome> {
    let format = format::choose(args)?;
    let mut inputs = Inputs::new(args)?;
    let stream = args
        .live
        .then(|| LiveSource::new(&args.paths, args.certificate.as_deref()))
        .transpose()?;
    if args.stdin {
        piped::check(&args.paths)?;
    }
    if args.video {
        check_ffmpeg()?;
    }
    let pictures = Pictures::new(args, &inputs)?.map(Arc::new);
    let survey = args.update.then(|| Survey::of(&inputs)).transpose()?;
    let detector = crate::settings::detector(&args.settings(), args.wanted())?;
    if args.aligned {
        let aligning = faceloc::Details::default().landmarks(faceloc::Landmarks::Small);
        detector.recognizer().prepare(aligning)?;
    }
    let run = Run {
        args,
        format,
        detector: &detector,
        pictures: pictures.as_deref(),
        survey: survey.as_ref(),
    };
    let mut output = Output::open(run)?;
    if !output.takes_videos() {
        inputs.videos = Videos::None;
    }
    let mut searcher = Searcher::new(
        detector,
        args.upsample,
        args.ignore_orientation,
        args.wanted(),
    );
    (searcher.reading.every, searcher.reading.smooth) = (args.every, args.smooth);
    let sidecars = args
        .xmp
        .then(|| SidecarWriter::new(&searcher.detector, args.upsample));
    searcher.saver = Some(Arc::new(ExtrasSaver {
        sidecars,
        pictures: pictures.clone(),
    }));
    let searcher = Arc::new(searcher);

    let progress = if args.reads_a_stream() {
        search_stream(stream.as_ref(), inputs, &searcher, &mut output)
    } else {
        driving::search_after(output.earlier(), inputs, &searcher, |row| output.write(row))
    };
    if let Some(pictures) = &pictures {
        pictures.clear_unfinished();
    }
    let progress = progress?;
    let can_resume = output.can_resume() && !args.reads_a_stream();
    output.finish(survey.as_ref())?;
    let hint = progress
        .faceless()
        .zip(hint::about_small_faces(args, &searcher.detector));
    let outcome = progress.sum_up(&searcher.detector.backend(), can_resume);
    if let Some((faceless, hint)) = hint {
        log::info!("{faceless}; {hint}");
    }
    Ok(outcome)
}

/// Searches a live stream, or else the image on standard input. Neither needs the pipeline.
fn search_stream(
    live: Option<&LiveSource>,
    inputs: Inputs,
    searcher: &Searcher,
    output: &mut Output,
) -> Result<Progress> {
    let mut progress = Progress::start(inputs, RetryGate::default());
    let mut take = |row: Row| output.write(&row).map(|()| progress.report(&row));
    let searched = match live {
        Some(stream) => live::search(stream, searcher, take),
        None => piped::search(searcher).and_then(&mut take),
    };
    progress.hide();
    searched.map(|()| progress)
}
