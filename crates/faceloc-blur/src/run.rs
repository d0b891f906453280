//! A whole run: from files and folders to their copies.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use faceloc::internal::{Photo, check_cancelled};
use faceloc_scan::{
    Inputs, Observer, Row, SaveError, Saver, ScanOptions, Scanner, Searched, Summary, Videos,
};
use faceloc_video::Container;

use crate::blur::Blur;
use crate::copier::Copier;
use crate::error::{CopyError, Error};
use crate::finder::Finder;
use crate::list::ListWriter;
use crate::options::CopyOptions;
use crate::selection::judged;
use crate::targets::Targets;
use crate::thorough_search::details_for;
use crate::video::VideoFaces;

/// What the workers and the calling thread share. A photo's copy is made on the worker that has its
/// pixels. A video's is made on the calling thread, once all its frames have been searched.
struct Run {
    targets: Targets,
    blur: Blur,
    list: ListWriter,
}

/// Writes a copy of each photo and video in `paths`, which are files and folders. `make_blur` is
/// called once the copies' places are settled, so that a wrong path costs no download.
///
/// An input that cannot be copied does not end the run. The `observer` is told of it, and the
/// summary counts it. What else a user should know, such as a copy without a face, goes to the
/// `log` crate.
pub fn blur_files<E: From<Error>>(
    paths: Vec<PathBuf>,
    options: &CopyOptions,
    make_blur: impl FnOnce(&mut dyn Observer) -> Result<Blur, E>,
    observer: &mut dyn Observer,
) -> Result<Summary, E> {
    let list = ListWriter::new(options)?;
    let inputs = Inputs::new(paths, Videos::All);
    let targets = Targets::settle(&inputs, &options.output, options.overwrite)?;
    let inputs = targets.leave_out_of(inputs);
    let blur = make_blur(observer)?;

    let scan_options = ScanOptions {
        upsample: blur.upsample,
        details: details_for(&blur.detector, blur.selection.as_deref()),
        for_hiding: true,
        hiding_needs_cuts: blur.selection.is_some() || options.save_faces.is_some(),
        ..ScanOptions::default()
    };
    let scanner = Scanner::new(blur.detector.clone(), scan_options);
    let run = Arc::new(Run {
        targets,
        blur,
        list,
    });
    let scanner = scanner.with_saver(run.clone());
    let mut video_faces = VideoFaces::default();
    let summary = scanner.scan(inputs, observer, |row| {
        run.take_row(row, &mut video_faces, &scanner);
        check_cancelled().map_err(Error::from)
    });
    run.targets.clear_unfinished();
    // A run that has ended early lists the copies that it has made.
    let listed = run.list.finish();
    Ok(summary.and_then(|summary| listed.map(|()| summary))?)
}

impl Run {
    fn copier<'a>(&'a self, input: &'a Path) -> Result<Copier<'a>, CopyError> {
        Ok(Copier {
            input,
            target: self.targets.of(input)?,
            finder: Finder::Search(self.blur.search()),
            hider: self.blur.hider,
        })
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
        let selection = self.blur.selection.as_deref();
        if let Some(follower) = video_faces.follower() {
            let mut faces = judged(&found.faces, selection);
            if let Some(selection) = selection {
                let size = [found.width, found.height];
                let frame = Some((moment.stream, moment.frame));
                let deletions = selection.deletions();
                deletions.heed_by_place(&mut faces, &row.origin.path, size, frame);
            }
            follower.add_frame(moment.time, moment.cut, faces, selection);
        }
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
        let frames = self
            .copier(input)?
            .copy_video(scanner.decode_options(), faces)?;
        self.list.add(input, frames);
        Ok(())
    }
}

impl Saver for Run {
    fn save(&self, searched: Searched<'_, '_>) -> Result<(), SaveError> {
        let Photo::File { file, image } = searched.photo else {
            return Ok(());
        };
        let faces = judged(searched.faces, self.blur.selection.as_deref());
        let pictures = self
            .copier(searched.path)?
            .copy_photo(file, image.take(), faces)?;
        self.list.add(searched.path, pictures);
        Ok(())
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
