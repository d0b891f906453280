//! `faceloc identify`: names the faces in photos after a folder of known people.

use std::io::{self, IsTerminal};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use faceloc::internal::{Comparison, DEFAULT_ENCODER, DetectorInternals, published_encoders};
use faceloc::{Detector, EncoderId, Error, Model, Settings};
use faceloc_rows::format::NameFormatter;
use faceloc_scan::identify::{Identifier, KnownPhotos};
use faceloc_scan::{Extras, Inputs, Row, ScanOptions, Scanner, Sidecars, Videos};

use crate::args::IdentifyArgs;
use crate::outcome::Outcome;
use crate::progress::{Progress, sum_up};
use crate::terminal::{self, CANNOT_WRITE_RESULTS};

/// The thresholds that make sense for YuNet. Any other was meant for the CNN.
const YUNET_THRESHOLDS: Range<f32> = 0.25..1.0;

pub fn run(args: &IdentifyArgs) -> Result<Outcome> {
    let known = args.known.display();
    args.known.metadata().with_context(|| known.to_string())?;
    let mut scanner = scanner(args)?;

    let (known_photos, summary) = KnownPhotos::scan(&args.known, &scanner, &mut Progress::new())?;
    let all_known_were_read = sum_up(&summary) == Outcome::Fine;
    let comparison = scanner.detector().comparison();
    let gallery = known_photos.into_gallery(comparison);
    if gallery.is_empty() {
        ensure!(
            !args.xmp,
            "{known}: no known face is there, so no sidecar is changed; is it mounted?"
        );
        log::warn!("{known}: no known face is there, so everybody will be unknown");
    }
    if has_own_encoder(&scanner) && gallery.confuses_people(comparison.naming_tolerance) {
        let cause = "this encoder takes most of the known people for one another, so it may \
                     need another range of pixel values (see docs/onnx.md)";
        ensure!(!args.xmp, "{known}: {cause}; no sidecar is changed");
        log::warn!("{known}: {cause}");
    }
    let mut identifier = Identifier::new(gallery, comparison, all_known_were_read);
    match (args.tolerance, &args.encoder) {
        (Some(tolerance), Some(_)) => {
            identifier = identifier
                .naming_within(tolerance)
                .keeping_within(tolerance);
        }
        // This may be a number for dlib, so it neither loosens the naming nor takes names away.
        (Some(tolerance), None) => {
            refuse_looser_tolerance(tolerance, identifier.tolerance())?;
            identifier = identifier.naming_within(tolerance);
        }
        (None, _) => {}
    }
    let identifier = Arc::new(identifier);
    log::debug!("the tolerance is {:.3}", identifier.tolerance());
    if args.xmp {
        let extras = Extras {
            sidecars: Some(Sidecars::new(&scanner).with_names(identifier.clone())),
            pictures: None,
        };
        scanner = scanner.with_saver(Arc::new(extras));
    }

    let formatter = NameFormatter {
        show_distance: args.show_distance,
        on_terminal: io::stdout().is_terminal(),
    };
    let inputs = Inputs::new(args.paths.clone(), Videos::None);
    let print = |row: &mut Row| print_names(row, &identifier, formatter);
    let summary = scanner.scan(inputs, &mut Progress::new(), print)?;
    let all_were_read = sum_up(&summary) == Outcome::Fine;
    Ok(Outcome::failed_if(!(all_known_were_read && all_were_read)))
}

fn scanner(args: &IdentifyArgs) -> Result<Scanner> {
    let settings = args.settings();
    if args.encoder.is_none() {
        refuse_values_meant_for_dlib(args.tolerance, &settings)?;
    }
    let details = settings.details();
    let detector = Detector::new(&settings).map_err(|error| with_way_back(error, &settings))?;
    detector.recognizer().prepare(details)?;

    // With face_recognition's model, the default is to find the faces that its command finds.
    let is_scale_given = args.upsample.is_some() || args.search.min_face.is_some();
    let is_cnn = detector.settings().model == Some(Model::Cnn);
    let options = ScanOptions {
        upsample: args.upsample.unwrap_or(0),
        scale_like_face_recognition: is_cnn && !is_scale_given,
        ignore_orientation: args.ignore_orientation,
        details,
        ..ScanOptions::default()
    };
    Ok(Scanner::new(detector, options))
}

fn has_own_encoder(scanner: &Scanner) -> bool {
    let is_published = |id: &EncoderId| published_encoders().any(|set| set.name == id.name());
    scanner
        .detector()
        .encoder()
        .is_some_and(|id| !is_published(id))
}

fn is_detector_chosen(settings: &Settings) -> bool {
    settings.model.is_some() || settings.weights.is_some() || settings.screen
}

/// Names `--encoder dlib` in an error for missing weights, if that flag would do without them.
fn with_way_back(error: Error, settings: &Settings) -> anyhow::Error {
    let Some(missing) = error.missing_weights() else {
        return error.into();
    };
    let is_encoder = published_encoders().any(|set| set.name == missing);
    let is_default_detector = !is_detector_chosen(settings) && !settings.details().encodings;
    if !is_encoder && !is_default_detector {
        return error.into();
    }
    anyhow!(
        "{error}\nOr give --encoder dlib, which needs only face_recognition's weights, but names \
         far more strangers."
    )
}

/// Command lines that were written for face_recognition name no encoder, and their numbers mean
/// something else to SFace and YuNet. This refuses those that would name strangers, or find nothing
/// but rubbish.
fn refuse_values_meant_for_dlib(tolerance: Option<f64>, settings: &Settings) -> Result<()> {
    if let Some(tolerance) = tolerance {
        let loosest_default = Comparison::OF_EMBEDDINGS.naming_tolerance_among(1);
        refuse_looser_tolerance(tolerance, loosest_default)?;
    }
    if let Some(threshold) = settings.threshold
        && !is_detector_chosen(settings)
        && !YUNET_THRESHOLDS.contains(&threshold)
    {
        bail!(
            "--threshold {threshold} does not suit yunet, the default detector, whose scores run \
             from 0 to 1. Leave it out, or say which detector it is for with --model cnn or \
             --model yunet"
        );
    }
    Ok(())
}

fn refuse_looser_tolerance(tolerance: f64, default: f64) -> Result<()> {
    ensure!(
        tolerance <= default,
        "--tolerance {tolerance} would name many strangers with {DEFAULT_ENCODER}, the default \
         encoder, whose distances are not face_recognition's. Leave it out, or say which \
         encoder it is for with --encoder dlib or --encoder {DEFAULT_ENCODER}"
    );
    Ok(())
}

/// A photo that has failed gets no line.
fn print_names(row: &Row, identifier: &Identifier, formatter: NameFormatter) -> Result<()> {
    let Ok(found) = &row.result else {
        return Ok(());
    };
    let lines = formatter.lines(&row.origin.path, &identifier.matches(&found.faces))?;
    terminal::write_lines(&mut io::stdout(), &lines, formatter.on_terminal)
        .context(CANNOT_WRITE_RESULTS)
}
