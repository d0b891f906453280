//! The folders of people that one run reads, and the one that it adds to.

use std::fs;
use std::path::{Path, PathBuf};

use faceloc_saving::paths::RealPath;
use faceloc_scan::Observer;

use crate::error::{AtPath, Error};
use crate::folder::{Contents, PageFile, Purpose, Record};

/// The folder that crops are added to. No other run can add to it meanwhile.
pub struct Target {
    /// Its real path.
    pub path: PathBuf,
    pub contents: Contents,
    pub record: Record,
}

#[derive(Default)]
pub struct Folders {
    pub target: Option<Target>,
    /// A folder of known people that is only read.
    pub known: Option<Contents>,
}

impl Folders {
    /// Without `folders`, the crops go into `known` if faceloc has sorted faces into that before.
    pub fn open(
        folders: Option<&Path>,
        known: Option<&Path>,
        observer: &mut dyn Observer,
    ) -> Result<Self, Error> {
        let real_known = known.map(|path| path.real().at(path)).transpose()?;
        let Some(folders) = folders else {
            return known.map_or(Ok(Self::default()), |known| Self::of_known(known, observer));
        };
        fs::create_dir_all(folders).at(folders)?;
        let is_known_too = real_known == Some(folders.real().at(folders)?);
        let mut read_only = None;
        if !is_known_too {
            refuse_a_folder_of_photos(folders, observer)?;
            let read = |known| listed(known, Purpose::Know, observer);
            read_only = known.map(read).transpose()?;
        }
        Ok(Self {
            target: Some(Target::open(folders, observer)?),
            known: read_only,
        })
    }

    fn of_known(known: &Path, observer: &mut dyn Observer) -> Result<Self, Error> {
        if Record::read(known)?.is_none() {
            let contents = listed(known, Purpose::Know, observer)?;
            if !contents.is_sorted_into {
                return Ok(Self {
                    target: None,
                    known: Some(contents),
                });
            }
        }
        Ok(Self {
            target: Some(Target::open(known, observer)?),
            known: None,
        })
    }

    /// The contents of both folders, first those of the target.
    pub fn contents(&self) -> impl Iterator<Item = &Contents> {
        let of_target = self.target.iter().map(|target| &target.contents);
        of_target.chain(&self.known)
    }

    pub fn contents_mut(&mut self) -> impl Iterator<Item = &mut Contents> {
        let of_target = self.target.iter_mut().map(|target| &mut target.contents);
        of_target.chain(&mut self.known)
    }
}

impl Target {
    fn open(given: &Path, observer: &mut dyn Observer) -> Result<Self, Error> {
        if PageFile::of(given)? == PageFile::Foreign {
            return Err(Error::ForeignFile(PageFile::path_in(given)));
        }
        // The folder is read under the claim, since another run may have just added to it.
        let mut record = Record::claim(given)?;
        let path = given.real().at(given)?;
        let mut contents = listed(&path, Purpose::SortInto, observer)?;
        record.add(std::mem::take(&mut contents.unrecorded))?;
        Ok(Self {
            path,
            contents,
            record,
        })
    }
}

/// A folder with pictures has to have crops. So a slip cannot strew crops over a folder of photos.
fn refuse_a_folder_of_photos(folder: &Path, observer: &mut dyn Observer) -> Result<(), Error> {
    if Record::read(folder)?.is_some() {
        return Ok(());
    }
    let contents = listed(folder, Purpose::SortInto, observer)?;
    if contents.crops.is_empty() && !contents.photos.is_empty() {
        return Err(Error::ForeignFolder(folder.into()));
    }
    Ok(())
}

fn listed(root: &Path, purpose: Purpose, observer: &mut dyn Observer) -> Result<Contents, Error> {
    let mut contents = Contents::read(root, purpose, observer)?;
    match contents.unlisted.take() {
        Some((path, cause)) => Err(Error::Unreadable { path, cause }),
        None => Ok(contents),
    }
}
