//! `faceloc detect`: paths go to worker threads, and rows come out in the order of the paths.

mod budget;
mod draw;
mod inputs;
mod marked;
mod output;
mod pictures;
mod progress;
mod rows;

use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result};
use budget::Budget;
use crossbeam_channel::{Receiver, bounded};
use faceloc::{Detector, Error, Face, Loader, Search, internal};
use inputs::{Input, Inputs};
use output::{Done, Output};
use pictures::Pictures;
use progress::Progress;

use crate::Outcome;
use crate::args::DetectArgs;

/// The name of the threads that decode.
pub const WORKER: &str = "faceloc-worker";

/// Rows for each worker that may wait behind a slow image.
const ROWS_AHEAD: usize = 16;

/// What one input came to.
pub struct Row {
    pub path: PathBuf,
    pub result: Result<Found, String>,
}

pub struct Found {
    pub width: u32,
    pub height: u32,
    pub faces: Vec<Face>,
    warning: Option<String>,
    /// Why its pictures are missing.
    unsaved: Option<String>,
}

/// What the writer learns of each input, in order.
enum Event {
    /// A worker will send its row, or the error that ends the run.
    Pending(Receiver<Result<Row>>),
    NotAnImage,
    /// It has a row from an earlier run, which may be an error.
    Resumed {
        failed: bool,
    },
}

struct Work {
    detector: Detector,
    loader: Loader,
    search: Search,
    pictures: Option<Pictures>,
    budget: Budget,
}

pub fn run(args: &DetectArgs) -> Result<Outcome> {
    let format = output::format(args)?;
    let inputs = Inputs::new(args)?;
    let pictures = Pictures::new(args, &inputs)?;
    let builder = args.engine.builder().model(args.model).threshold(args.threshold).decoder(args.decoder);
    let builder = builder.max_pixels(args.max_pixels).pyramid(args.pyramid);
    let detector = args.engine.with_weights(|| builder.clone().build())?;
    let (mut output, done) = Output::open(args, format, &detector)?;
    let work = Arc::new(Work {
        detector,
        loader: Loader::new().max_pixels(args.max_pixels).ignore_orientation(args.ignore_orientation),
        search: args.min_face.map_or(Search::upsample(args.upsample), Search::min_face).rotations(args.rotations),
        pictures,
        budget: Budget::default(),
    });

    let mut progress = Progress::start(&inputs);
    let (events, workers) = start(&work, inputs, done, args.engine.threads()).context("cannot start threads")?;
    let written = events.into_iter().try_for_each(|event| {
        match event {
            Event::NotAnImage => progress.skipped(),
            Event::Resumed { failed } => progress.resumed(failed),
            Event::Pending(row) => {
                let row = row.recv()??;
                match &row.result {
                    Ok(found) => {
                        found.warning.iter().for_each(|warning| log::warn!("{}: {warning}", row.path.display()));
                        found.unsaved.iter().for_each(|cause| log::error!("{}: {cause}", row.path.display()));
                    }
                    Err(cause) => log::error!("{}: {cause}", row.path.display()),
                }
                output.write(&row)?;
                progress.count(&row);
            }
        }
        anyhow::Ok(())
    });
    // No thread may be inside the GPU driver while the process ends.
    workers.stop();
    let outcome = progress.finish(written.is_ok().then(|| work.detector.backend()));
    written.and_then(|()| output.finish()).map(|()| outcome)
}

struct Workers {
    /// Dropping this tells them to stop.
    running: crossbeam_channel::Sender<()>,
    threads: Vec<thread::JoinHandle<()>>,
}

impl Workers {
    fn stop(self) {
        drop(self.running);
        self.threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}

/// Starts the workers, and the thread that hands the inputs to them. That one may be waiting for standard input, so it
/// is never waited for.
fn start(work: &Arc<Work>, inputs: Inputs, mut done: Done, threads: usize) -> io::Result<(Receiver<Event>, Workers)> {
    let (to_workers, tasks) = bounded::<(PathBuf, crossbeam_channel::Sender<_>)>(threads);
    let (to_writer, events) = bounded(ROWS_AHEAD * threads);
    let (running, stopped) = bounded(0);
    let spawn = |_| {
        let (work, tasks, stopped) = (work.clone(), tasks.clone(), stopped.clone());
        thread::Builder::new().name(WORKER.into()).spawn(move || {
            while let Ok((path, reply)) = crossbeam_channel::select_biased! {
                recv(stopped) -> _ => Err(crossbeam_channel::RecvError),
                recv(tasks) -> task => task,
            } {
                drop(reply.send(work.row(path)));
            }
        })
    };
    let threads = (0..threads).map(spawn).collect::<Result<_, _>>()?;
    thread::Builder::new().spawn(move || {
        inputs.walk().try_for_each(|input| {
            let (Input::Image(path) | Input::Unreadable(path, _)) = &input else {
                return to_writer.send(Event::NotAnImage).ok();
            };
            if let Some(failed) = done.take(path) {
                return to_writer.send(Event::Resumed { failed }).ok();
            }
            let (reply, row) = bounded(1);
            to_writer.send(Event::Pending(row)).ok()?;
            match input {
                Input::Unreadable(path, cause) => reply.send(Ok(Row { path, result: Err(cause) })).ok(),
                Input::Image(path) => to_workers.send((path, reply)).ok(),
                Input::Other => Some(()),
            }
        })
    })?;
    Ok((events, Workers { running, threads }))
}

impl Work {
    /// Only a device that was insisted on and has failed, or a full disk, is an error here. All else costs one row.
    fn row(&self, path: PathBuf) -> Result<Row> {
        let result = match catch_unwind(AssertUnwindSafe(|| self.search(&path))) {
            Ok(Ok(found)) => Ok(found),
            Ok(Err(error)) => match error.downcast::<Error>()? {
                error @ Error::Device(_) => return Err(error.into()),
                Error::Image { cause, .. } => Err(cause),
                error => Err(error.to_string()),
            },
            Err(_) => Err("faceloc failed on this file; --verbose shows where".into()),
        };
        Ok(Row { path, result })
    }

    fn search(&self, path: &Path) -> Result<Found> {
        let file = self.loader.open(path)?;
        let _held = self.budget.take(internal::working_bytes(&self.detector, &file, self.search));
        let faces = self.detector.face_locations_in_file(&file, self.search)?;
        let unsaved = match self.pictures.iter().try_for_each(|pictures| pictures.save(path, &file, &faces)) {
            // The image gets no row, so that a resumed run saves its pictures.
            Err(error) if error.downcast_ref().is_some_and(is_out_of_room) => return Err(error),
            saved => saved.err().map(|error| format!("{error:#}")),
        };
        let warning = file.warning().map(Into::into);
        Ok(Found { width: file.width(), height: file.height(), faces, warning, unsaved })
    }
}

fn is_out_of_room(error: &io::Error) -> bool {
    use ErrorKind::{FileTooLarge, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge | ReadOnlyFilesystem)
}
