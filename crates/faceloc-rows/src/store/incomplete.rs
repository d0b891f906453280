//! Finds the inputs that have rows, but lack a picture or a sidecar that this run is asked for.

use std::collections::HashSet;

use faceloc_formats::sidecar;

use super::error::Result;
use super::options::StoreOptions;
use super::path_key::PathKey;
use super::row_file::RowFile;
use super::stamp_file::{StampRecord, StampRecords};
use super::stored_row::StoredRow;
use crate::row::SidecarState;
use crate::stamp::Stamp;

/// The inputs that have to be searched again for the sake of a picture or a sidecar.
pub fn incomplete_inputs(
    file: &RowFile,
    records: &StampRecords,
    options: &StoreOptions<'_>,
) -> Result<HashSet<PathKey>> {
    let mut incomplete = HashSet::new();
    if options.pictures.is_none() && !options.writes_sidecars {
        return Ok(incomplete);
    }
    let mut rows = file.rows()?;
    while let Some(row) = rows.next_row()? {
        let key = row.key();
        if row.is_error() || incomplete.contains(&key) {
            continue;
        }
        let record = records.get(&key);
        if lacks_something(&row, record, options) && can_be_repeated(&row, record) {
            incomplete.insert(key);
        }
    }
    Ok(incomplete)
}

fn lacks_something(
    row: &StoredRow<'_>,
    record: Option<&StampRecord>,
    options: &StoreOptions<'_>,
) -> bool {
    let named = row.pictures();
    if let Some(pictures) = options.pictures
        && !pictures.are_complete(&row.path, row.frame, &named)
    {
        return true;
    }
    if !options.writes_sidecars || row.frame.is_some() {
        return false;
    }
    let has_sidecar = || sidecar::path_of(&row.path).exists();
    match record.and_then(StampRecord::sidecar) {
        Some(SidecarState::Written) => named.has_faces() && !has_sidecar(),
        Some(SidecarState::NotNeeded) => false,
        // A photo without faces may have replaced one whose names are still in the sidecar.
        None => named.has_faces() || has_sidecar(),
    }
}

fn can_be_repeated(row: &StoredRow<'_>, record: Option<&StampRecord>) -> bool {
    let Some(now) = Stamp::of(&row.path) else {
        return false;
    };
    // The frames of a video that has changed would not be those of its rows.
    row.frame.is_none() || record.is_none_or(|record| record.stamp == now)
}
