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
use hide::{Edges, Hiding};
use image::{GrayImage, RgbImage};
use photo::hidden;
use targets::Targets;

use crate::Outcome;
use crate::args::BlurArgs;
use crate::detect::unfinished::{self, cannot_save};
use crate::detect::{self, Inputs, Row, Saver, Searched, Searcher, Videos};
use crate::encode::{Picture, lay_on};
use crate::video::{Container, Limits, Rewrite};

/// A miss costs more here than a blurred patch of background.
const YUNET_THRESHOLD: f32 = 0.25;

/// This makes YuNet search at half the scale. Its levels are four times apart, and it misses some faces that lie between.
const HALF_SCALE_FACE: u32 = 64;

struct Blurrer {
    targets: Targets,
    hiding: Hiding,
    upsample: u32,
}

pub fn run(args: &BlurArgs) -> Result<Outcome> {
    let inputs = Inputs::of(args.paths.clone(), Videos::All);
    let targets = Targets::new(args, &inputs)?;
    let inputs = inputs.without(targets.folder());
    let blurrer = Arc::new(Blurrer {
        targets,
        hiding: Hiding { style: args.style, margin: args.margin },
        upsample: args.upsample,
    });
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
    if faceloc::weights::load(&settings)?.kind == Model::Yunet {
        let threshold = *settings.threshold.get_or_insert(YUNET_THRESHOLD);
        ensure!(threshold < 1.0, "no face reaches a --threshold of {threshold}: yunet's scores are from 0 to 1");
    }
    Ok(crate::settings::detector(&settings, Wanted::default())?)
}

impl Saver for Blurrer {
    fn save(&self, Searched { path, photo, faces, detector, .. }: Searched<'_, '_>) -> Result<()> {
        let &mut Photo::File { file, .. } = photo else { return Ok(()) };
        let target = self.targets.of(path)?;
        if file.is_animated() {
            log::warn!("{}: it is animated, and only its first frame is saved", path.display());
        }
        let (image, alpha) = (photo.image()?, file.alpha()?);
        let mut boxes: Vec<_> = faces.iter().map(|face| face.face.unclipped).collect();
        self.search_again(detector, image, alpha.as_ref(), &mut boxes)?;
        note_if_faceless(path, boxes.is_empty());
        let copy = Picture { image, alpha, profile: file.color_profile() };
        let bytes = hidden(copy, &boxes, self.hiding, target).with_context(|| cannot_save(target))?;
        unfinished::write_whole(target, &[&bytes]).with_context(|| cannot_save(target))
    }

    fn check(&self, path: &Path) -> Result<()> {
        self.targets.of(path).map(drop)
    }
}

impl Blurrer {
    /// Adds the faces that show at another scale, or only where transparency lets a background through.
    fn search_again(
        &self,
        detector: &Detector,
        image: &RgbImage,
        alpha: Option<&GrayImage>,
        boxes: &mut Vec<Edges>,
    ) -> Result<()> {
        let (settings, mut faces) = (detector.settings(), Vec::new());
        if settings.model == Some(Model::Yunet) {
            faces = detector.face_locations(image, Search::min_face(HALF_SCALE_FACE).rotations(settings.rotations))?;
        }
        for (alpha, ground) in alpha.into_iter().flat_map(|alpha| [(alpha, 0), (alpha, u8::MAX)]) {
            let mut seen = image.clone();
            lay_on(ground, &mut seen, alpha);
            faces.extend(detector.face_locations(&seen, settings.search(self.upsample))?);
        }
        for face in faces {
            if !boxes.iter().any(|&known| self.hiding.covers(known, face.unclipped)) {
                boxes.push(face.unclipped);
            }
        }
        Ok(())
    }

    /// Gathers a video's faces, and writes its copy after the last frame.
    fn take_frame(&self, row: &mut Row, sightings: &mut Sightings, limits: Limits) {
        let (Some(moment), Ok(found)) = (row.moment, &row.result) else { return };
        if moment.frame == 0 {
            *sightings = Sightings::default();
        }
        sightings.add_frame(moment.time, &found.faces);
        if moment.is_last {
            let (input, boxes) = (&row.origin.path, std::mem::take(sightings).cover());
            note_if_faceless(input, boxes.iter().all(Vec::is_empty));
            let save = |target| self.save_video(input, target, &boxes, limits).with_context(|| cannot_save(target));
            row.note_saving(self.targets.of(input).and_then(save));
        }
    }

    /// `boxes` has those of each frame.
    fn save_video(&self, input: &Path, target: &Path, boxes: &[Vec<Edges>], limits: Limits) -> Result<()> {
        let container = Container::of(target).context("its ending is not a video's")?;
        let file = unfinished::beside(target)?;
        let count = Rewrite { input, output: file.path(), container, limits }.run(|frame, planes| {
            for plane in planes {
                self.hiding.hide(plane, boxes.get(frame).map_or(&[], Vec::as_slice));
            }
        })?;
        ensure!(count == boxes.len(), "it had {} frames when it was searched, and {count} now", boxes.len());
        Ok(unfinished::put_in_place(file, target)?)
    }
}

fn note_if_faceless(input: &Path, is_faceless: bool) {
    if is_faceless {
        log::info!("{}: no face is found, so nothing is hidden", input.display());
    }
}
