//! `faceloc blur`: copies of photos and videos with their faces hidden.
//!
//! A copy is made anew from the decoded pixels, so no thumbnail, second image or tag of the original can be in it.

mod cover;
mod hide;
mod photo;
mod targets;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use cover::Sightings;
use faceloc::described::{Photo, Wanted};
use faceloc::{Detector, Model, Search};
use hide::Hiding;
use targets::Targets;

use crate::args::BlurArgs;
use crate::detect::{self, Inputs, Row, Saver, Searched, Searcher, Videos, unfinished};
use crate::video::{self, Container, Limits};
use crate::{Outcome, pip};

/// A miss costs more here than a blurred patch of background.
const YUNET_THRESHOLD: f32 = 0.25;

/// This makes YuNet search at half the scale. Its levels are four times apart, and it misses some faces that lie between.
const HALF_SCALE_FACE: u32 = 64;

struct Blurrer {
    targets: Targets,
    hiding: Hiding,
}

pub fn run(args: &BlurArgs) -> Result<Outcome> {
    let inputs = Inputs::of(args.paths.clone(), Videos::All);
    let targets = Targets::new(args, &inputs)?;
    let inputs = inputs.without(targets.folder());
    let blurrer = Arc::new(Blurrer { targets, hiding: Hiding { style: args.style, margin: args.margin } });
    let mut searcher = Searcher::new(detector(args)?, args.upsample, false, Wanted::default());
    searcher.saver = Some(blurrer.clone());

    let (limits, mut sightings) = (searcher.reading.limits, Sightings::default());
    let outcome = detect::search_all(inputs, &Arc::new(searcher), |row| {
        blurrer.take_frame(row, &mut sightings, limits);
        Ok(())
    });
    blurrer.targets.clear_unfinished();
    outcome
}

fn detector(args: &BlurArgs) -> Result<Detector> {
    let mut settings = args.settings();
    if settings.threshold.is_none() && pip::with_weights(&settings, faceloc::weights::load)?.kind == Model::Yunet {
        settings.threshold = Some(YUNET_THRESHOLD);
    }
    pip::detector(&settings, Wanted::default())
}

impl Saver for Blurrer {
    fn save(&self, Searched { path, photo, faces, detector, .. }: Searched<'_, '_>) -> Result<()> {
        let &mut Photo::File { file, .. } = photo else { return Ok(()) };
        let target = self.targets.of(path)?;
        if file.is_animated() {
            log::warn!("{}: it is animated, and only its first frame is saved", path.display());
        }
        let mut boxes: Vec<_> = faces.iter().map(|face| face.face.unclipped).collect();
        if detector.settings().model == Some(Model::Yunet) {
            let search = Search::min_face(HALF_SCALE_FACE).rotations(detector.settings().rotations);
            for face in detector.face_locations(photo.image()?, search)? {
                if !boxes.iter().any(|&known| self.hiding.covers(known, face.unclipped)) {
                    boxes.push(face.unclipped);
                }
            }
        }
        let bytes = photo::hidden(file, photo.image()?, &boxes, self.hiding, target)?;
        unfinished::write_whole(target, &[&bytes]).with_context(|| cannot_save(target))
    }
}

impl Blurrer {
    /// Gathers a video's faces, and writes its copy after the last frame.
    fn take_frame(&self, row: &mut Row, sightings: &mut Sightings, limits: Limits) {
        let (Some(moment), Ok(found)) = (row.moment, &row.result) else { return };
        if moment.frame == 0 {
            *sightings = Sightings::default();
        }
        sightings.add_frame(moment.time, &found.faces);
        if moment.is_last {
            row.note_saving(self.save_video(&row.origin.path, std::mem::take(sightings), limits));
        }
    }

    fn save_video(&self, path: &Path, sightings: Sightings, limits: Limits) -> Result<()> {
        let (target, boxes) = (self.targets.of(path)?, sightings.cover());
        let save = || {
            let (container, file) =
                (Container::of(target).context("its ending is not a video's")?, unfinished::beside(target)?);
            let count = video::rewrite(path, file.path(), container, limits, |frame, planes| {
                planes
                    .into_iter()
                    .for_each(|plane| self.hiding.hide(plane, boxes.get(frame).map_or(&[], Vec::as_slice)));
            })?;
            ensure!(count == boxes.len(), "it had {} frames when it was searched, and {count} now", boxes.len());
            file.as_file().sync_all()?;
            file.persist(target).map(drop).map_err(|error| error.error.into())
        };
        save().with_context(|| cannot_save(target))
    }
}

fn cannot_save(target: &Path) -> String {
    format!("cannot save {}", target.display())
}
