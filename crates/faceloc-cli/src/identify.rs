//! `faceloc identify`: names the faces in photos after a folder of known people.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use faceloc::{Details, Detector, Model};
use faceloc_rows::format::NameFormatter;
use faceloc_scan::identify::{Identifier, KnownPhotos};
use faceloc_scan::{Extras, Inputs, Row, ScanOptions, Scanner, Sidecars, Videos};

use crate::args::IdentifyArgs;
use crate::outcome::Outcome;
use crate::progress::{Progress, sum_up};
use crate::terminal::{self, CANNOT_WRITE_RESULTS};

pub fn run(args: &IdentifyArgs) -> Result<Outcome> {
    let known = args.known.display();
    args.known.metadata().with_context(|| known.to_string())?;
    let mut scanner = scanner(args)?;

    let (known_photos, summary) = KnownPhotos::scan(&args.known, &scanner, &mut Progress::new())?;
    let all_known_were_read = sum_up(&summary) == Outcome::Fine;
    let gallery = known_photos.into_gallery();
    if gallery.is_empty() {
        ensure!(
            !args.xmp,
            "{known}: no known face is there, so no sidecar is changed; is it mounted?"
        );
        log::warn!("{known}: no known face is there, so everybody will be unknown");
    }
    let identifier = Arc::new(Identifier::new(
        gallery,
        args.tolerance,
        all_known_were_read,
    ));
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
    let details = Details::default().encodings(true);
    let detector = Detector::new(&args.settings())?;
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

/// A photo that has failed gets no line.
fn print_names(row: &Row, identifier: &Identifier, formatter: NameFormatter) -> Result<()> {
    let Ok(found) = &row.result else {
        return Ok(());
    };
    let lines = formatter.lines(&row.origin.path, &identifier.matches(&found.faces))?;
    terminal::write_lines(&mut io::stdout(), &lines, formatter.on_terminal)
        .context(CANNOT_WRITE_RESULTS)
}
