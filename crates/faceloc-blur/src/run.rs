//! A whole run: from files and folders to their copies.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use faceloc::hide::Hider;
use faceloc::internal::Photo;
use faceloc::{Detector, Rect};
use faceloc_scan::{Inputs, Observer, Row, SaveError, Saver, Scanner, Searched, Summary, Videos};
use faceloc_video::Container;

use crate::copier::Copier;
use crate::error::{CopyError, Error};
use crate::options::BlurOptions;
use crate::targets::Targets;
use crate::thorough_search;
use crate::video::VideoFaces;

/// What the workers and the calling thread share. A photo's copy is made on the worker that has its
/// pixels. A video's is made on the calling thread, once all its frames have been searched.
struct Run {
    targets: Targets,
    hider: Hider,
    upsample: u32,
}

/// Writes a copy of each photo and video in `paths`, which are files and folders.
///
/// An input that cannot be copied does not end the run. The `observer` is told of it, and the
/// summary counts it. What else a user should know, such as a copy without a face, goes to the
/// `log` crate.
pub fn blur(
    paths: Vec<PathBuf>,
    options: &BlurOptions,
    observer: &mut dyn Observer,
) -> Result<Summary, Error> {
    let inputs = Inputs::new(paths, Videos::All);
    let targets = Targets::settle(&inputs, &options.output, options.overwrite)?;
    let inputs = inputs.without_folder(targets.own_folder());
    let run = Arc::new(Run {
        targets,
        hider: options.hider,
        upsample: options.upsample,
    });

    let detector = Detector::new(&thorough_search::detector_settings(&options.settings)?)?;
    let scan_options = thorough_search::scan_options(options.upsample);
    let scanner = Scanner::new(detector, scan_options).with_saver(run.clone());
    let mut video_faces = VideoFaces::default();
    let summary = scanner.scan(inputs, observer, |row| {
        run.take_row(row, &mut video_faces, &scanner);
        Ok(())
    });
    run.targets.clear_unfinished();
    summary
}

impl Run {
    fn copier<'a>(&self, detector: &'a Detector) -> Copier<'a> {
        Copier::new(detector, self.upsample, self.hider)
    }

    /// Gathers the faces of a video's frames, and writes its copy after the last.
    fn take_row(&self, row: &mut Row, video_faces: &mut VideoFaces, scanner: &Scanner) {
        let (Some(moment), Ok(found)) = (row.moment, &row.result) else {
            // This is a photo's row, or the error of a video that has failed midway.
            *video_faces = VideoFaces::default();
            return;
        };
        if moment.frame == 0 {
            video_faces.start_pass(moment.stream);
        }
        let faces = found.faces.iter();
        let tracked = faces.map(|it| (it.track.unwrap_or_default(), it.face.unclipped));
        video_faces.add_frame(moment.time, tracked);
        if !moment.is_last {
            return;
        }
        let copied = self.copy_video(&row.origin.path, std::mem::take(video_faces), scanner);
        if let Err(error) = copied {
            row.note_unsaved(&error);
        }
    }

    fn copy_video(
        &self,
        input: &Path,
        faces: VideoFaces,
        scanner: &Scanner,
    ) -> Result<(), CopyError> {
        let target = self.targets.of(input)?;
        let copier = self.copier(scanner.detector());
        copier.copy_video(input, scanner.decode_options(), faces, target)
    }
}

impl Saver for Run {
    fn save(&self, searched: Searched<'_, '_>) -> Result<(), SaveError> {
        let Photo::File { file, image } = searched.photo else {
            return Ok(());
        };
        let target = self.targets.of(searched.path)?;
        let faces: Vec<Rect<f32>> = searched.faces.iter().map(|it| it.face.unclipped).collect();
        let copier = self.copier(searched.detector);
        Ok(copier.copy_photo(searched.path, file, image.take(), faces, target)?)
    }

    fn check(&self, path: &Path) -> Result<(), SaveError> {
        self.targets.of(path)?;
        Ok(())
    }

    /// An animation whose copy is to be a video is read as one.
    fn takes_as_video(&self, path: &Path) -> bool {
        let target = self.targets.of(path);
        target.is_ok_and(|target| Container::of(target).is_some())
    }
}
