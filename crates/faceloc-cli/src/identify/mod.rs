//! `faceloc identify`: names the faces in photos and in stored rows after a folder of known people.

pub mod defaults;
mod printer;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use faceloc_people::{Identifier, KnownPeople, NamedRow, NamingInputs, Recognition};
use faceloc_rows::overwriting;
use faceloc_saving::paths::RealPath;
use faceloc_saving::write_whole;
use faceloc_scan::{Extras, Scanner, Sidecars};

use self::printer::Printer;
use crate::args::IdentifyArgs;
use crate::outcome::Outcome;
use crate::progress::{Progress, sum_up};
use crate::terminal::CANNOT_WRITE_RESULTS;

pub fn run(args: &IdentifyArgs) -> Result<Outcome> {
    let known = args.known.display();
    args.known.metadata().with_context(|| known.to_string())?;
    check_output(args)?;
    let inputs = NamingInputs::open(&args.paths, &mut Progress::new())?;
    ensure!(
        !args.xmp || inputs.libraries().next().is_none(),
        "--xmp needs the photos themselves, and not their rows"
    );
    let with_faces = inputs.libraries().find(|it| it.encoder().is_some());
    let is_encoder_chosen = args.encoder.is_some() || with_faces.is_some();
    let recognition = match with_faces {
        Some(library) => library.recognition(args.settings(), args.upsample)?,
        None => defaults::recognition(args)?,
    };

    let known = KnownPeople::read(&args.known, &recognition, &mut Progress::new())?;
    let all_known_were_read = known.is_complete;
    check_known(args, &known, &recognition)?;
    let identifier = Identifier::new(known, recognition.comparison);
    let identifier = Arc::new(with_tolerance(
        identifier,
        args.tolerance,
        is_encoder_chosen,
    )?);
    log::debug!("the tolerance is {:.3}", identifier.tolerance());

    let name_into = |to: &mut dyn Write| name_all(args, inputs, &identifier, &recognition, to);
    let all_were_read = match &args.output {
        Some(output) => write_whole_unless_failed(output, name_into)?,
        None => name_into(&mut io::stdout())?,
    };
    Ok(Outcome::failed_if(!(all_known_were_read && all_were_read)))
}

fn check_output(args: &IdentifyArgs) -> Result<()> {
    let Some(output) = &args.output else {
        return Ok(());
    };
    if let Ok(real) = output.real() {
        let is_output = |input: &PathBuf| input.real().is_ok_and(|input| input == real);
        ensure!(
            !args.paths.iter().any(is_output),
            "{} is an input, and is never written over",
            output.display()
        );
    }
    Ok(overwriting::check(output, args.overwrite)?)
}

/// Warns of known people who cannot give right names, or refuses them if names are to be saved.
fn check_known(args: &IdentifyArgs, known: &KnownPeople, recognition: &Recognition) -> Result<()> {
    let folder = args.known.display();
    if known.roster.is_empty() {
        ensure!(
            !args.xmp,
            "{folder}: no known face is there, so no sidecar is changed; is it mounted?"
        );
        log::warn!("{folder}: no known face is there, so everybody will be unknown");
    }
    let tolerance = recognition.comparison.naming_tolerance;
    if !recognition.encoder.is_published() && known.roster.confuses_people(tolerance) {
        let cause = "this encoder takes most of the known people for one another, so it may \
                     need another range of pixel values (see docs/onnx.md)";
        ensure!(!args.xmp, "{folder}: {cause}; no sidecar is changed");
        log::warn!("{folder}: {cause}");
    }
    for name in &args.people {
        ensure!(
            known.roster.names().any(|known| known == name),
            "{folder}: nobody there is called {}; a person's name is that of their folder or photo",
            name.display()
        );
    }
    Ok(())
}

fn with_tolerance(
    identifier: Identifier,
    tolerance: Option<f64>,
    is_encoder_chosen: bool,
) -> Result<Identifier> {
    let Some(tolerance) = tolerance else {
        return Ok(identifier);
    };
    if is_encoder_chosen {
        return Ok(identifier
            .naming_within(tolerance)
            .keeping_within(tolerance));
    }
    // This may be a number for dlib, so it neither loosens the naming nor takes names away.
    defaults::refuse_looser_tolerance(tolerance, identifier.tolerance())?;
    Ok(identifier.naming_within(tolerance))
}

/// Returns whether all photos could be read.
fn name_all(
    args: &IdentifyArgs,
    inputs: NamingInputs,
    identifier: &Arc<Identifier>,
    recognition: &Recognition,
    to: &mut dyn Write,
) -> Result<bool> {
    let with_sidecars = |scanner: Scanner| {
        if !args.xmp {
            return scanner;
        }
        let extras = Extras {
            sidecars: Some(Sidecars::new(&scanner).with_names(identifier.clone())),
            pictures: None,
        };
        scanner.with_saver(Arc::new(extras))
    };
    let mut printer = Printer::new(args);
    let print = |row: NamedRow<'_>| printer.print(&row, to).context(CANNOT_WRITE_RESULTS);
    let summaries = inputs.name(
        identifier,
        recognition,
        with_sidecars,
        &mut Progress::new(),
        print,
    )?;
    let outcomes: Vec<Outcome> = summaries.iter().map(sum_up).collect();
    Ok(outcomes.iter().all(|outcome| *outcome == Outcome::Fine))
}

/// Writes a file that appears only if `write` succeeds.
fn write_whole_unless_failed<T>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    let mut outcome = None;
    let saved = write_whole(path, |to| {
        // Any error here keeps the file from appearing. The real one is told below.
        let has_failed = outcome.insert(write(to)).is_err();
        if has_failed {
            return Err(io::ErrorKind::Other.into());
        }
        Ok(())
    });
    let value = outcome.transpose()?;
    let cannot_write = || format!("cannot write {}", path.display());
    saved.with_context(cannot_write)?;
    value.with_context(cannot_write)
}
