//! Takes up a file that has rows: checks that this run may go on with it, and finds out what is
//! left to do.

use std::collections::HashSet;

use super::earlier::EarlierRows;
use super::error::Result;
use super::incomplete::incomplete_inputs;
use super::options::{OpenMode, StoreOptions};
use super::outdated::Review;
use super::path_key::PathKey;
use super::row_file::RowFile;
use super::settings::SettingsFile;
use super::stamp_file::StampFile;
use super::{legacy, repeats, working_folder};

/// What a run starts from.
#[derive(Default)]
pub struct StartingPoint {
    pub earlier: EarlierRows,
    /// The inputs that have rows, and are searched again for a picture or a sidecar.
    pub incomplete: HashSet<PathKey>,
    /// Where new stamps go, if any can be written.
    pub stamps: Option<StampFile>,
}

pub fn resume(
    file: &mut RowFile,
    settings: &SettingsFile,
    mut stamps: StampFile,
    options: &StoreOptions<'_>,
) -> Result<StartingPoint> {
    let is_update = matches!(options.mode, OpenMode::Update(_));
    let stored_settings = settings.check_same_search()?;
    let mut records = stamps.read()?;
    file.normalize()?;
    working_folder::check(file, &stamps, &records, is_update)?;
    if let Some(pictures) = options.pictures {
        if !legacy::tells_how_crops_were_cut(&stored_settings) {
            legacy::check_crops_are_cut_alike(file, pictures.options())?;
        }
        settings.adopt_picture_settings(stored_settings, file)?;
    }
    repeats::fold(file)?;

    if let OpenMode::Update(inputs) = options.mode {
        let review = Review::new(inputs, settings.first_written()?);
        review.drop_outdated(file, &mut records, options.pictures)?;
        stamps.replace(&records)?;
    }
    let incomplete = incomplete_inputs(file, &records, options)?;
    let retry_failed = is_update || matches!(options.mode, OpenMode::Resume { retry_failed: true });
    let earlier = EarlierRows::read(file, &records, &incomplete, retry_failed)?;

    // A run can do without new stamps, as it has to in a folder where no file can be made.
    let stamps = match stamps.open_for_adding(&records) {
        Ok(()) => Some(stamps),
        Err(error) => {
            log::warn!("{error}");
            None
        }
    };
    Ok(StartingPoint {
        earlier,
        incomplete,
        stamps,
    })
}
