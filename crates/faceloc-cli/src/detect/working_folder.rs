//! Relative paths in rows start from the working folder of the run that wrote them. From another folder they would name
//! other files, so a run may go on there only if the photos have come along.

use std::path::Path;

use anyhow::{Result, ensure};

use super::row_file::{Key, RowFile};
use super::stamps::{Records, Stamp, Stamps};

/// Of the files whose rows have relative paths, how many are where.
#[derive(Default)]
struct Count {
    all: usize,
    /// Below this run's working folder, with the size that they had.
    here: usize,
    /// Below the earlier one.
    there: usize,
}

impl Count {
    fn of(file: &RowFile, records: &Records, earlier_folder: Option<&Path>) -> Result<Self> {
        let mut count = Self::default();
        file.read_rows(|row, _| {
            let path = row.path.path();
            if path.is_absolute() || row.is_error() || row.frame.is_some_and(|frame| frame > 0) {
                return Ok(());
            }
            let before = records.get(&Key::of(&path));
            let is_the_same =
                |now: Stamp| before.is_none_or(|before| before.stamp.bytes == now.bytes);
            count.all += 1;
            count.here += usize::from(Stamp::of(&path).is_some_and(is_the_same));
            count.there +=
                usize::from(earlier_folder.is_some_and(|folder| folder.join(&path).exists()));
            Ok(())
        })?;
        Ok(count)
    }

    /// Cameras use their names again, so a few files of the right name prove nothing.
    fn most_are_here(&self) -> bool {
        2 * self.here >= self.all
    }
}

/// Refuses to go on with `file` if its paths start from another folder. `drops_rows` is for an update.
pub fn check(file: &RowFile, stamps: &Stamps, records: &Records, drops_rows: bool) -> Result<()> {
    let flag = if drops_rows { "--update" } else { "--resume" };
    let Some(earlier_folder) = stamps.working_folder() else {
        ensure!(
            !drops_rows || Count::of(file, records, None)?.most_are_here(),
            "most of its files are not here, so its paths may start from another folder; run --update there, or run \
             --resume once to say that this is the one"
        );
        return Ok(());
    };
    if is_same(&earlier_folder, Path::new(".")) {
        return Ok(());
    }
    let count = Count::of(file, records, Some(&earlier_folder))?;
    let have_moved = count.there == 0;
    let rows_there = earlier_folder.join(file.path());
    let were_copied_with_the_rows = rows_there.exists() && !is_same(&rows_there, file.path());
    ensure!(
        count.most_are_here() && (have_moved || were_copied_with_the_rows),
        "its paths start from {}, so run {flag} there",
        earlier_folder.display()
    );
    Ok(())
}

fn is_same(a: &Path, b: &Path) -> bool {
    std::path::absolute(b).is_ok_and(|b| a == b) || same_file::is_same_file(a, b).unwrap_or(false)
}
