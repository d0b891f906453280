//! Takes up a file that has rows: checks that this run may go on with it, and finds out what is left to do.

use anyhow::Result;

use super::earlier::Earlier;
use super::extras::{Carried, Extras, NamedPictures};
use super::inputs::Inputs;
use super::outdated::Review;
use super::output::Run;
use super::row_file::RowFile;
use super::settings::{SavedKinds, Settings};
use super::stamps::Stamps;
use super::survey::Survey;
use super::working_folder;

/// What earlier runs leave to this one.
#[derive(Default)]
pub struct Resumed {
    pub earlier: Earlier,
    pub carried: Carried,
    /// With a survey, the rows are put in the order of the inputs at the end.
    pub survey: Option<Survey>,
}

/// `survey` is an update's. The stamps are `None` where no new ones can be written.
pub fn take_up(
    file: &mut RowFile,
    settings: &Settings,
    run: Run<'_>,
    inputs: &mut Inputs,
    mut survey: Option<Survey>,
) -> Result<(Resumed, Option<Stamps>)> {
    let args = run.args;
    let stored_settings = settings.check_same_search()?;
    let mut stamps = Stamps::beside(file.path())?;
    let mut records = stamps.read()?;
    file.normalize()?;
    working_folder::check(file, &stamps, &records, args.update)?;
    let update_since = if args.update { Some(settings.written()?) } else { None };
    settings.adopt_pictures(stored_settings, || saved_kinds(file))?;

    let extras = Extras { pictures: run.pictures, sidecars: args.xmp };
    if survey.is_none() && extras.are_missing_in(file, &records)? {
        if inputs.reads_stdin() {
            log::info!("some rows lack their pictures or sidecars, so the whole list of paths is read first");
            inputs.read_whole_list()?;
        }
        survey = Some(Survey::of(inputs)?);
    }
    let mut carried = Carried::default();
    if let Some(survey) = &survey {
        carried = Review::new(survey, extras, update_since).drop_outdated(file, &mut records)?;
        stamps.replace(&records)?;
    }
    // An update ends with the rows of a new run, and what failed once may not fail again.
    let earlier = Earlier::read(file, &records, args.retry_failed || args.update)?;

    // A run can do without new stamps, as in a folder where no file can be made.
    let opened = stamps.open(&records).inspect_err(|error| log::warn!("{}", crate::with_causes(error)));
    Ok((Resumed { earlier, carried, survey }, opened.is_ok().then_some(stamps)))
}

fn saved_kinds(file: &RowFile) -> Result<SavedKinds> {
    let mut kinds = SavedKinds::default();
    file.read_rows(|row, _| {
        let named = NamedPictures::of(row);
        kinds.crops |= named.has_crops();
        kinds.thumbnails |= named.thumbnail.is_some();
        Ok(())
    })?;
    Ok(kinds)
}
