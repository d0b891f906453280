//! `faceloc blur`: copies of photos and videos with their faces hidden.
//!
//! A copy is made anew from the decoded pixels, so no thumbnail, second image or tag of the original can be in it.

mod animation;
mod looking;
mod panorama;
mod photo;
mod seam;
mod targets;
mod video;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use faceloc::hide::Hider;
use faceloc::{Detector, Model};
use targets::Targets;
use video::Passes;

use crate::Outcome;
use crate::args::BlurArgs;
use crate::progress::{Progress, sum_up};
use faceloc_scan::{Inputs, SaveError, Saver, ScanOptions, Scanner, Searched, Videos};
use faceloc_video::Container;

/// A miss costs more here than a blurred patch of background.
const YUNET_THRESHOLD: f32 = 0.25;

struct Blurrer {
    targets: Targets,
    hiding: Hider,
    upsample: u32,
}

pub fn run(args: &BlurArgs) -> Result<Outcome> {
    let inputs = Inputs::new(args.paths.clone(), Videos::All);
    let targets = Targets::new(args, &inputs)?;
    let inputs = inputs.without(targets.folder());
    let blurrer = Arc::new(Blurrer {
        targets,
        hiding: Hider::new().style(args.style.into()).margin(args.margin),
        upsample: args.upsample,
    });
    let options = ScanOptions {
        upsample: args.upsample,
        for_hiding: true,
        ..ScanOptions::default()
    };
    let scanner = Scanner::new(detector(args)?, options).with_saver(blurrer.clone());
    let mut passes = Passes::default();
    let summary: Result<_> = scanner.scan(inputs, &mut Progress::new(), |row| {
        blurrer.take_frame(row, &mut passes, &scanner);
        Ok(())
    });
    blurrer.targets.clear_unfinished();
    Ok(sum_up(&summary?))
}

fn cannot_save(path: &Path) -> String {
    format!("cannot save {}", path.display())
}

fn detector(args: &BlurArgs) -> Result<Detector> {
    let mut settings = args.settings();
    if faceloc::internal::weights::load(&settings)?.kind == Model::Yunet {
        let threshold = *settings.threshold.get_or_insert(YUNET_THRESHOLD);
        ensure!(
            threshold < 1.0,
            "no face reaches a --threshold of {threshold}: yunet's scores are from 0 to 1"
        );
    }
    Ok(Detector::new(&settings)?)
}

impl Saver for Blurrer {
    fn save(&self, searched: Searched<'_, '_>) -> Result<(), SaveError> {
        self.save_photo(searched)
            .map_err(anyhow::Error::reallocate_into_boxed_dyn_error_without_backtrace)
    }

    fn check(&self, path: &Path) -> Result<(), SaveError> {
        Ok(self.targets.of(path).map(drop)?)
    }

    fn takes_as_video(&self, path: &Path) -> bool {
        self.targets
            .of(path)
            .is_ok_and(|target| Container::of(target).is_some())
    }
}

fn note_if_faceless(input: &Path, is_faceless: bool) {
    if is_faceless {
        log::info!(
            "{}: no face is found, so nothing is hidden",
            input.display()
        );
    }
}
