//! `faceloc detect`: writes a row for each input, and saves the pictures and sidecars that are
//! asked for.

mod advice;
mod format;
mod output;
mod source;

use std::sync::Arc;

use anyhow::Result;
use faceloc::internal::DetectorInternals;
use faceloc::{Details, Detector, Landmarks};
use faceloc_rows::format::{Format, RowFormatter};
use faceloc_rows::store::{OpenMode, SavedPictures, StoreOptions};
use faceloc_scan::{Extras, InputSnapshot, Pictures, Row, Scanner, Sidecars, Summary, Videos};

use self::output::Output;
use self::source::Source;
use crate::args::DetectArgs;
use crate::outcome::Outcome;
use crate::progress::{Progress, sum_up};

pub fn run(args: &DetectArgs) -> Result<Outcome> {
    // What is quick to check comes before the models are loaded, and the output comes last.
    let format = format::choose(args)?;
    let source = Source::of(args)?;
    let pictures = Pictures::new(args.picture_options(), source.picture_inputs())?.map(Arc::new);
    let snapshot = match &source {
        Source::Files(inputs) if args.update => Some(InputSnapshot::take(inputs)?),
        _ => None,
    };
    let scanner = scanner(args, pictures.clone())?;
    let reads_files = matches!(source, Source::Files(_));
    let options = StoreOptions {
        mode: open_mode(args, snapshot.as_ref()),
        formatter: RowFormatter {
            format,
            has_labels: scanner.detector().has_labels(),
            expects_videos: format == Format::Csv && format::may_have_videos(args),
            on_terminal: false,
        },
        detector: scanner.detector(),
        search: scanner.options().search_settings(),
        pictures: pictures.as_deref().map(|own| own as &dyn SavedPictures),
        writes_sidecars: args.xmp,
        reads_standard_input: args.reads_standard_input(),
        reads_files,
    };
    let mut output = Output::open(args.output.as_deref(), options)?;
    if let Some(path) = &args.output {
        format::warn_of_misleading_name(path, format);
    }
    let can_resume = format == Format::Jsonl && output.is_ordinary_file() && reads_files;

    let searched = search(source, &scanner, options.formatter, &mut output);
    if let Some(pictures) = &pictures {
        pictures.clear_unfinished();
    }
    let summary = searched?;
    output.finish()?;

    advice::on_failures(&summary.counts, can_resume);
    let outcome = sum_up(&summary);
    advice::on_skipped_files(&summary.counts, args);
    advice::on_faceless_images(&summary.counts, args, scanner.detector());
    Ok(outcome)
}

/// Loads all the models that the run needs.
fn scanner(args: &DetectArgs, pictures: Option<Arc<Pictures>>) -> Result<Scanner> {
    let options = args.scan_options();
    let detector = Detector::new(&args.settings())?;
    if args.aligned {
        let for_aligning = Details::default().landmarks(Landmarks::Small);
        detector.recognizer().prepare(for_aligning)?;
    }
    detector.recognizer().prepare(options.details)?;

    let scanner = Scanner::new(detector, options);
    let sidecars = args.xmp.then(|| Sidecars::new(&scanner));
    if sidecars.is_none() && pictures.is_none() {
        return Ok(scanner);
    }
    Ok(scanner.with_saver(Arc::new(Extras { sidecars, pictures })))
}

fn open_mode<'a>(args: &DetectArgs, snapshot: Option<&'a InputSnapshot>) -> OpenMode<'a> {
    if let Some(snapshot) = snapshot {
        OpenMode::Update(snapshot)
    } else if args.resumes() {
        let retry_failed = args.retry_failed;
        OpenMode::Resume { retry_failed }
    } else if args.overwrite {
        OpenMode::Overwrite
    } else {
        OpenMode::New
    }
}

fn search(
    source: Source,
    scanner: &Scanner,
    formatter: RowFormatter,
    output: &mut Output<'_>,
) -> Result<Summary> {
    let earlier = output.earlier_rows();
    let progress = &mut Progress::new();
    let write = |row: &mut Row| output.write(row);
    match source {
        Source::Files(mut inputs) => {
            if !formatter.takes_videos() {
                inputs = inputs.with_videos(Videos::None);
            }
            scanner.resume(inputs, earlier, progress, write)
        }
        Source::PipedImage => scanner.scan_piped_image(progress, write),
        Source::Live(stream) => scanner.scan_live(&stream, progress, write),
    }
}
