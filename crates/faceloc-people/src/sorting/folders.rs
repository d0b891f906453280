//! The folders of people that one run reads, and the one that it adds to.

use std::fs;
use std::path::{Path, PathBuf};

use faceloc_saving::paths::RealPath;
use faceloc_scan::Observer;

use super::page;
use crate::error::{AtPath, Error};
use crate::folder::{Contents, Record};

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
        if let Some(known) = known
            && !is_known_too
        {
            read_only = Some(listed(known, false, observer)?);
        }
        Ok(Self {
            target: Some(Target::open(folders, is_known_too, observer)?),
            known: read_only,
        })
    }

    fn of_known(known: &Path, observer: &mut dyn Observer) -> Result<Self, Error> {
        if Record::read(known)?.is_none() {
            let contents = listed(known, false, observer)?;
            if !contents.is_sorted_into {
                return Ok(Self {
                    target: None,
                    known: Some(contents),
                });
            }
        }
        Ok(Self {
            target: Some(Target::open(known, true, observer)?),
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
    /// Unless the user has said that it `has_people`, a folder with pictures has to have crops. So
    /// a slip cannot strew crops over a folder of photos.
    fn open(given: &Path, has_people: bool, observer: &mut dyn Observer) -> Result<Self, Error> {
        page::check_is_ours(given)?;
        if !has_people && Record::read(given)?.is_none() {
            let contents = listed(given, true, observer)?;
            if contents.crops.is_empty() && !contents.photos.is_empty() {
                return Err(Error::ForeignFolder(given.into()));
            }
        }
        // The folder is read under the claim, since another run may have just added to it.
        let mut record = Record::claim(given)?;
        let path = given.real().at(given)?;
        let mut contents = listed(&path, true, observer)?;
        record.add(std::mem::take(&mut contents.unrecorded))?;
        Ok(Self {
            path,
            contents,
            record,
        })
    }
}

fn listed(root: &Path, is_target: bool, observer: &mut dyn Observer) -> Result<Contents, Error> {
    let mut contents = Contents::read(root, is_target, observer)?;
    match contents.unlisted.take() {
        Some((path, cause)) => Err(Error::Unreadable { path, cause }),
        None => Ok(contents),
    }
}
