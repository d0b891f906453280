//! Takes up a file that has rows: checks that this run may go on with it, and finds out what is left to do.

use std::collections::HashSet;

use anyhow::Result;

use super::earlier::Earlier;
use super::extras::{Extras, NamedPictures};
use super::outdated::Review;
use super::output::Run;
use super::row_file::{Key, RowFile};
use super::settings::{SavedKinds, Settings};
use super::stamps::Stamps;
use super::{earlier_crops, repeats, working_folder};

/// What earlier runs leave to this one.
#[derive(Default)]
pub struct Resumed {
    pub earlier: Earlier,
    /// The inputs that have rows, and are searched again for a picture or a sidecar.
    pub incomplete: HashSet<Key>,
}

/// The stamps come back unless no new ones can be written.
pub fn take_up(
    file: &mut RowFile,
    settings: &Settings,
    mut stamps: Stamps,
    run: Run<'_>,
) -> Result<(Resumed, Option<Stamps>)> {
    let Run {
        args,
        pictures,
        survey,
        ..
    } = run;
    let stored_settings = settings.check_same_search()?;
    let mut records = stamps.read()?;
    file.normalize()?;
    working_folder::check(file, &stamps, &records, args.update)?;
    if args.crops.is_some() && args.crop_size.is_none() && stored_settings["margin"].is_null() {
        earlier_crops::check_cut_alike(file, args.margin, args.aligned)?;
    }
    settings.adopt_pictures(stored_settings, || saved_kinds(file))?;
    repeats::fold(file)?;

    if let Some(survey) = survey {
        Review::new(survey, settings.written()?).drop_outdated(file, &mut records, pictures)?;
        stamps.replace(&records)?;
    }
    let incomplete = Extras {
        pictures,
        sidecars: args.xmp,
    }
    .incomplete_inputs(file, &records)?;
    // An update ends with the rows of a new run, and what failed once may not fail again.
    let earlier = Earlier::read(
        file,
        &records,
        &incomplete,
        args.retry_failed || args.update,
    )?;

    // A run can do without new stamps, as in a folder where no file can be made.
    let opened = stamps
        .open(&records)
        .inspect_err(|error| log::warn!("{}", crate::with_causes(error)));
    Ok((
        Resumed {
            earlier,
            incomplete,
        },
        opened.is_ok().then_some(stamps),
    ))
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
