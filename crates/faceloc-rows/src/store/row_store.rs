//! A file of rows with its companions, from the start of a run to its end.

use std::collections::HashSet;
use std::path::Path;

use same_file::Handle;

use super::earlier::EarlierRows;
use super::error::{Result, StoreError};
use super::options::{CurrentInputs, OpenMode, StoreOptions};
use super::path_key::PathKey;
use super::repeats;
use super::resuming::{StartingPoint, resume};
use super::row_file::RowFile;
use super::settings::SettingsFile;
use super::stamp_file::{StampFile, StampRecords};
use crate::format::{Format, RowFormatter};
use crate::overwriting;
use crate::row::Row;

/// An ordinary file that a run writes its rows to. No other run can write to it meanwhile.
pub struct RowStore<'a> {
    file: RowFile,
    formatter: RowFormatter,
    /// Only JSON rows have stamps.
    stamps: Option<StampFile>,
    earlier: EarlierRows,
    /// The inputs whose new rows are repeats.
    incomplete: HashSet<PathKey>,
    /// The inputs of an update, in whose order the rows are put at the end.
    order: Option<&'a dyn CurrentInputs>,
}

impl<'a> RowStore<'a> {
    /// Makes the file, or takes up one that exists as the options say.
    pub fn open(path: &Path, options: StoreOptions<'a>) -> Result<Self> {
        overwriting::check_is_text(path)?;
        let (file, start) = open_file(path, &options).map_err(|error| StoreError::Open {
            path: path.into(),
            source: Box::new(error),
        })?;
        let order = match options.mode {
            OpenMode::Update(inputs) => Some(inputs),
            _ => None,
        };
        let mut store = Self {
            file,
            formatter: options.formatter,
            stamps: start.stamps,
            earlier: start.earlier,
            incomplete: start.incomplete,
            order,
        };
        store.append(options.formatter.header().as_bytes())?;
        Ok(store)
    }

    /// The rows that the file had, which tell the run what to leave out.
    pub fn earlier_rows(&self) -> EarlierRows {
        self.earlier.clone()
    }

    /// Adds a row in one write, so that a run that is stopped leaves whole rows and at most a part
    /// of one.
    pub fn write(&mut self, row: &Row) -> Result<()> {
        let is_repeat =
            !self.incomplete.is_empty() && self.incomplete.contains(&PathKey::of(&row.origin.path));
        // An input that cannot be read just now keeps the row that it has.
        if is_repeat && row.result.is_err() {
            return Ok(());
        }
        if let Some(stamps) = &mut self.stamps {
            stamps.add(row)?;
        }
        let mut lines = self.formatter.lines(row)?;
        if is_repeat {
            repeats::mark(&mut lines);
        }
        self.append(&lines)
    }

    /// Ends a run that has been through all its inputs, and drops the rows that it has replaced.
    pub fn finish(mut self) -> Result<()> {
        if let Some(stamps) = self.stamps.take() {
            stamps.finish()?;
        }
        self.tidy_rows()
            .map_err(|error| StoreError::write_rows(self.file.path(), error))
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file
            .append(bytes)
            .map_err(|error| StoreError::write_rows(self.file.path(), error))
    }

    fn tidy_rows(&mut self) -> Result<()> {
        self.file.sync()?;
        self.file
            .replace_rows(&self.earlier.outdated())
            .map_err(|error| StoreError::DropRetried(Box::new(error)))?;
        if !self.incomplete.is_empty() {
            repeats::fold(&mut self.file)?;
        }
        let Some(inputs) = self.order else {
            return Ok(());
        };
        // The row of a file that is not among the inputs stays behind the row before it.
        let mut rank = 0;
        self.file.rearrange(|row| {
            rank = inputs.rank(&row.path).unwrap_or(rank);
            Some(rank)
        })
    }
}

fn open_file(path: &Path, options: &StoreOptions<'_>) -> Result<(RowFile, StartingPoint)> {
    if options.reads_standard_input && is_standard_input(path) {
        return Err(StoreError::IsTheInput);
    }
    let mut file = RowFile::open(path)?;
    let is_json = options.formatter.format == Format::Jsonl;
    let settings = SettingsFile::beside(path, options);
    if is_json {
        settings.check_is_ours()?;
    }
    if !file.is_empty()? {
        match options.mode {
            OpenMode::Overwrite => {}
            OpenMode::Resume { .. } | OpenMode::Update(_) if is_json => {
                let stamps = stamps_beside(path, options)?;
                let start = resume(&mut file, &settings, stamps, options)?;
                return Ok((file, start));
            }
            _ if is_json && options.reads_files && settings.are_stored()? => {
                return Err(StoreError::HasEarlierRun);
            }
            _ => return Err(StoreError::NotEmpty),
        }
    }

    let mut start = StartingPoint::default();
    // Stamps that are in the way have to be refused before any row is dropped.
    if is_json {
        start.stamps = Some(stamps_beside(path, options)?);
    }
    file.truncate(0)?;
    if let Some(stamps) = &mut start.stamps {
        let no_records = StampRecords::new();
        settings.write()?;
        stamps.replace(&no_records)?;
        stamps.open_for_adding(&no_records)?;
    }
    Ok((file, start))
}

/// Finds the stamps, and tells the pictures where the photos were before they were moved.
fn stamps_beside(rows: &Path, options: &StoreOptions<'_>) -> Result<StampFile> {
    let stamps = StampFile::beside(rows)?;
    if let Some(pictures) = options.pictures {
        pictures.note_earlier_working_folders(stamps.earlier_working_folders());
    }
    Ok(stamps)
}

fn is_standard_input(path: &Path) -> bool {
    match (Handle::stdin(), Handle::from_path(path)) {
        (Ok(input), Ok(file)) => input == file,
        _ => false,
    }
}
