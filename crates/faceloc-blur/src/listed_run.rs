//! A run that hides the faces in a list, and searches nothing.

use std::path::{Path, PathBuf};
use std::time::Instant;

use faceloc::Settings;
use faceloc::hide::Hider;
use faceloc::internal::pipeline::MemoryBudget;
use faceloc::internal::{Workers, log_warning, quiet_about_more_images, stored_image};
use faceloc_rows::{Failure, Found, Origin, Row};
use faceloc_saving::paths::RealPath;
use faceloc_scan::{Counts, Input, Inputs, Observer, Summary, Videos};
use faceloc_video::{Container, DecodeOptions};

use crate::copier::Copier;
use crate::error::{CopyError, Error};
use crate::finder::Finder;
use crate::list::{FaceList, ListWriter};
use crate::marks::MarkedPicture;
use crate::options::CopyOptions;
use crate::targets::Targets;
use crate::video::VideoFaces;

/// Does what [`blur_files`](crate::blur_files) does, but hides just the faces in the file `faces`.
/// An input that this does not list gets no copy. The `settings` give the limits on threads and
/// pixels.
pub fn blur_listed(
    paths: Vec<PathBuf>,
    faces: &Path,
    hider: Hider,
    settings: &Settings,
    options: &CopyOptions,
    observer: &mut dyn Observer,
) -> Result<Summary, Error> {
    let started = Instant::now();
    let list = FaceList::read(faces)?;
    if let Some(new_list) = &options.save_faces
        && new_list
            .real()
            .is_ok_and(|real| faces.real().ok() == Some(real))
    {
        return Err(Error::WouldReplaceInput(new_list.clone()));
    }
    let new_list = ListWriter::new(options)?;
    let inputs = Inputs::new(paths, Videos::All);
    let targets = Targets::settle(&inputs, &options.output, options.overwrite)?;
    let walk = targets.leave_out_of(inputs).walk().all();
    let is_a_file = |input: &Input| !matches!(input, Input::Folder(_) | Input::Other(_));
    let files: Vec<Input> = walk.filter(is_a_file).collect();
    list.check_corrections(files.iter().map(Input::path))?;
    let run = ListedRun {
        list,
        new_list,
        targets,
        hider,
        settings,
        budget: MemoryBudget::for_workers(settings.threads()),
    };

    observer.started(None);
    let counts = run.copy_all(&files, observer);
    observer.ended();
    run.targets.clear_unfinished();
    run.new_list.finish()?;
    Ok(Summary {
        counts: counts?,
        started,
        backend: None,
    })
}

struct ListedRun<'a> {
    list: FaceList,
    new_list: ListWriter,
    targets: Targets,
    hider: Hider,
    settings: &'a Settings,
    budget: MemoryBudget,
}

impl ListedRun<'_> {
    fn copy_all(&self, files: &[Input], observer: &mut dyn Observer) -> Result<Counts, Error> {
        let threads = self.settings.threads();
        let mut ignore_progress = |_| {};
        let mut workers = Workers::new(threads, &mut ignore_progress);
        let mut counts = Counts::default();
        for part in files.chunks(threads) {
            let results = workers.step(0..part.len(), 0, |file| self.copy(&part[file]))?;
            for (input, result) in part.iter().zip(results) {
                counts.faces += result.as_ref().map_or(0, |&boxes| boxes as u64);
                let row = Row {
                    origin: Origin::unstamped(input.path().into()),
                    moment: None,
                    result: result.map(|_| Found::new(0, 0, Vec::new())),
                };
                counts.add_row(&row);
                observer.row(&row);
            }
        }
        Ok(counts)
    }

    /// Returns how many boxes the copy hides.
    fn copy(&self, input: &Input) -> Result<usize, Failure> {
        if let Input::Unreadable(_, failure) = input {
            return Err(failure.clone());
        }
        let pictures = self.copy_file(input.path()).map_err(|error| match &error {
            CopyError::Search(error) => Failure::from(error),
            _ => Failure::of(&error),
        })?;
        let boxes = pictures.iter().map(|it| it.marks.hidden.len()).sum();
        self.new_list.add(input.path(), pictures);
        Ok(boxes)
    }

    fn copy_file(&self, input: &Path) -> Result<Vec<MarkedPicture>, CopyError> {
        let copier = Copier {
            input,
            target: self.targets.of(input)?,
            finder: Finder::Listed(self.list.of(input)?),
            hider: self.hider,
        };
        if Container::of(copier.target).is_some() {
            let options = DecodeOptions {
                max_pixels: self.settings.max_pixels(),
                threads: self.settings.threads,
                ignore_orientation: false,
            };
            return copier.copy_video(options, VideoFaces::default());
        }
        let file = quiet_about_more_images(self.settings.loader()).open(input)?;
        log_warning(&file);
        let _reservation = self.budget.take(stored_image(&file).decoding_bytes());
        copier.copy_photo(&file, None, Vec::new())
    }
}
