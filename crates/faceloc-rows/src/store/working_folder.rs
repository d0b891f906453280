//! Checks that a run goes on in the right working folder.
//!
//! Relative paths in rows start from the working folder of the run that wrote them. From another
//! folder they would name other files, so a run may go on there only if the photos have come along.

use std::path::Path;

use super::error::{Result, StoreError};
use super::row_file::RowFile;
use super::stamp_file::{StampFile, StampRecords};
use crate::stamp::Stamp;

/// Refuses to go on with `file` if its paths start from another folder.
pub fn check(
    file: &RowFile,
    stamps: &StampFile,
    records: &StampRecords,
    is_update: bool,
) -> Result<()> {
    let Some(folder) = stamps.working_folder() else {
        // In the wrong folder a resumed run only adds rows, but an update would drop them.
        if is_update && !FileCounts::of(file, records, None)?.most_are_here() {
            return Err(StoreError::UnknownWorkingFolder);
        }
        return Ok(());
    };
    if is_same(&folder, Path::new(".")) {
        return Ok(());
    }
    let counts = FileCounts::of(file, records, Some(&folder))?;
    let were_moved = counts.there == 0;
    let rows_there = folder.join(file.path());
    let were_copied_with_the_rows = rows_there.exists() && !is_same(&rows_there, file.path());
    if counts.most_are_here() && (were_moved || were_copied_with_the_rows) {
        return Ok(());
    }
    let flag = if is_update { "--update" } else { "--resume" };
    Err(StoreError::OtherWorkingFolder { folder, flag })
}

fn is_same(full_path: &Path, other: &Path) -> bool {
    std::path::absolute(other).is_ok_and(|other| other == full_path)
        || same_file::is_same_file(full_path, other).unwrap_or(false)
}

/// Counts the files whose rows have relative paths.
#[derive(Default)]
struct FileCounts {
    all: usize,
    /// How many are below this run's working folder, with the size that they had.
    here: usize,
    /// How many are below the earlier working folder.
    there: usize,
}

impl FileCounts {
    fn of(file: &RowFile, records: &StampRecords, earlier_folder: Option<&Path>) -> Result<Self> {
        let mut counts = Self::default();
        let mut rows = file.rows()?;
        while let Some(row) = rows.next_row()? {
            if row.path.is_absolute() || row.is_error() || row.is_later_frame() {
                continue;
            }
            counts.all += 1;
            let record = records.get(&row.key());
            let has_its_size =
                |now: Stamp| record.is_none_or(|before| before.stamp.bytes == now.bytes);
            if Stamp::of(&row.path).is_some_and(has_its_size) {
                counts.here += 1;
            }
            if earlier_folder.is_some_and(|folder| folder.join(&row.path).exists()) {
                counts.there += 1;
            }
        }
        Ok(counts)
    }

    /// Cameras use their names again, so a few files with the right name prove nothing.
    fn most_are_here(&self) -> bool {
        2 * self.here >= self.all
    }
}
