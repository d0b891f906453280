//! What to try next, after a run in which inputs have failed, were skipped or had no face.

use faceloc::internal::{traits_of, weights};
use faceloc::{Detector, Model};
use faceloc_scan::Counts;

use crate::args::DetectArgs;
use crate::progress::counted;

pub fn on_failures(counts: &Counts, can_resume: bool) {
    if counts.failed_before > 0 {
        let inputs = counted(counts.failed_before, "input");
        log::error!("{inputs} failed in an earlier run; --retry-failed tries error rows again");
    }
    if counts.ran_short > 0 && can_resume {
        let inputs = counted(counts.ran_short, "input");
        log::warn!("{inputs} ran short of memory or open files, and --resume will try again");
    }
}

/// Tells why there are no results, if the folders had files and none of them was searched.
pub fn on_skipped_files(counts: &Counts, args: &DetectArgs) {
    let inputs = counts.images + counts.frames + counts.failed + counts.done_before;
    if inputs > 0 || counts.skipped == 0 {
        return;
    }
    let files = counted(counts.skipped, "file");
    let remedy = if args.video {
        ""
    } else {
        "; --video also searches the videos in folders"
    };
    log::info!("no image was found among {files}{remedy}");
}

/// Tells how to find smaller faces, unless those are not wanted.
pub fn on_faceless_images(counts: &Counts, args: &DetectArgs, detector: &Detector) {
    // A user's own weights may be for something other than faces.
    if counts.faceless_images == 0 || args.larger_than.is_some() || !is_published(detector) {
        return;
    }
    let where_missing = match counts.images {
        1 => String::new(),
        images => format!(" in {} of {images} images", counts.faceless_images),
    };
    let model = detector.settings().model.unwrap_or_default();
    if traits_of(model).shrinks_images && args.search.min_face.is_none() {
        log::info!(
            "no face was found{where_missing}; {model} shrinks large photos, so for small faces try \
             --min-face 20"
        );
        return;
    }
    let unscaled = traits_of(model).smallest_face;
    let yunet_finds_smaller = traits_of(Model::Yunet).smallest_face < unscaled;
    let first_remedy = if yunet_finds_smaller {
        "--model yunet"
    } else {
        "a lower --threshold"
    };
    let (smallest, second_remedy) = match args.search.min_face {
        Some(pixels) => (pixels.get(), "a smaller --min-face".into()),
        None => {
            let smallest = unscaled.unbounded_shr(args.upsample).max(1);
            (smallest, format!("--upsample {}", args.upsample + 1))
        }
    };
    log::info!(
        "no face was found{where_missing}; for small faces, under about {smallest} pixels, try \
         {first_remedy} or {second_remedy}"
    );
}

fn is_published(detector: &Detector) -> bool {
    let sets = weights::sets();
    sets.iter()
        .any(|set| set.sha256 == detector.weights_sha256())
}
