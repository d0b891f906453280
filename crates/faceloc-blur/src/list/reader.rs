//! Reads a list of faces that the user has corrected, and finds each input in it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use faceloc_rows::RowText;
use faceloc_rows::store::Provenance;
use faceloc_saving::paths::RealPath;

use super::file::ListedFile;
use super::row::JsonRow;
use crate::error::{CopyError, Error};

pub struct FaceList {
    path: PathBuf,
    /// The files, by their real paths.
    files: BTreeMap<PathBuf, ListedFile>,
}

impl FaceList {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let provenance = Provenance::of(path);
        if provenance.ignores_orientation {
            return Err(Error::ListIgnoresOrientation(path.into()));
        }
        let mut real_paths: HashMap<PathBuf, PathBuf> = HashMap::new();
        let mut files: BTreeMap<PathBuf, ListedFile> = BTreeMap::new();
        let mut text = RowText::open(path)?.refusing_a_cut_line();
        text.for_each_row(|row: JsonRow| {
            let resolve = |given: &PathBuf| real_or_given(&provenance.locate(given));
            let real = real_paths
                .entry(row.path.to_path())
                .or_insert_with_key(resolve);
            files
                .entry(real.clone())
                .or_default()
                .add(row.into_statement()?);
            Ok(())
        })?;
        for (input, file) in &files {
            if let Some(track) = file.unknown_track() {
                let list = path.into();
                let input = input.clone();
                return Err(Error::UnknownTrack { list, input, track });
            }
        }
        let path = path.into();
        Ok(Self { path, files })
    }

    /// Refuses a line that the user has added to a saved list, if its path is a slip. The input
    /// that was meant would get its copy without that correction.
    pub fn check_corrections<'a>(
        &self,
        inputs: impl Iterator<Item = &'a Path>,
    ) -> Result<(), Error> {
        if !self.files.values().any(ListedFile::has_saved_lines) {
            return Ok(());
        }
        let inputs: HashSet<PathBuf> = inputs.map(real_or_given).collect();
        let mut missing = Vec::new();
        for (path, file) in self.files.iter().filter(|it| !inputs.contains(it.0)) {
            let exists = path.exists();
            if file.seems_misaddressed(exists) {
                let list = self.path.clone();
                let path = path.clone();
                return Err(Error::CorrectsNoInput { list, path });
            }
            if !exists {
                missing.push(path);
            }
        }
        // A line that was copied whole cannot be told from that of a file which has been removed.
        if let Some(first) = missing.first() {
            log::warn!(
                "{}: {} of its files cannot be found, such as {}, so their lines hide nothing",
                self.path.display(),
                missing.len(),
                first.display()
            );
        }
        Ok(())
    }

    pub fn of(&self, input: &Path) -> Result<&ListedFile, CopyError> {
        match self.files.get(&real_or_given(input)) {
            Some(file) if file.has_pictures() => Ok(file),
            _ => Err(CopyError::NotListed),
        }
    }
}

fn real_or_given(path: &Path) -> PathBuf {
    path.real().unwrap_or(path.into())
}
