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
use faceloc::Details;
use faceloc::hide::{self, Hider};
use faceloc::{Detector, Model};
use targets::Targets;
use video::Passes;

use crate::Outcome;
use crate::args::{BlurArgs, Style};
use crate::detect::{self, Inputs, Saver, Searched, Searcher, Videos};
use faceloc_video::Container;

/// A miss costs more here than a blurred patch of background.
const YUNET_THRESHOLD: f32 = 0.25;

struct Blurrer {
    targets: Targets,
    hiding: Hider,
    upsample: u32,
}

pub fn run(args: &BlurArgs) -> Result<Outcome> {
    let inputs = Inputs::of(args.paths.clone(), Videos::All);
    let targets = Targets::new(args, &inputs)?;
    let inputs = inputs.without(targets.folder());
    let style = match args.style {
        Style::Blur => hide::Style::Blur,
        Style::Mosaic => hide::Style::Mosaic,
        Style::Solid => hide::Style::Solid,
    };
    let blurrer = Arc::new(Blurrer {
        targets,
        hiding: Hider::new().style(style).margin(args.margin),
        upsample: args.upsample,
    });
    let mut searcher = Searcher::new(detector(args)?, args.upsample, false, Details::default());
    searcher.loader = faceloc::internal::quiet_about_more_images(searcher.loader);
    searcher.saver = Some(blurrer.clone());
    searcher.reading.is_for_hiding = true;

    let searcher = Arc::new(searcher);
    let mut passes = Passes::default();
    let outcome = detect::search_all(inputs, &searcher, |row| {
        blurrer.take_frame(row, &mut passes, &searcher);
        Ok(())
    });
    blurrer.targets.clear_unfinished();
    outcome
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
    Ok(crate::settings::detector(&settings, Details::default())?)
}

impl Saver for Blurrer {
    fn save(&self, searched: Searched<'_, '_>) -> Result<()> {
        self.save_photo(searched)
    }

    fn check(&self, path: &Path) -> Result<()> {
        self.targets.of(path).map(drop)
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
