//! The hidden file that lists every face that has had a crop in a folder of people.
//!
//! After its first line, each line is a face's key and the number of its person. Lines are only
//! ever added, and each starts with its line feed, so one that was cut short spoils no other.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use faceloc_saving::Claim;
use faceloc_saving::paths::is_missing;

use super::face_key::FaceKey;
use crate::error::{AtPath, Error};

const NAME: &str = ".faceloc-faces";
const FIRST_LINE: &str = "faceloc faces 1";

/// A face that has had a crop, and the number of the person whom it was taken for.
pub type Entry = (FaceKey, u32);

/// The record of one folder, open for adding to. No other run can open it meanwhile.
pub struct Record {
    path: PathBuf,
    file: File,
}

impl Record {
    /// The entries of a folder, or nothing if it has no record.
    pub fn read(folder: &Path) -> Result<Option<Vec<Entry>>, Error> {
        let path = folder.join(NAME);
        let bytes = match fs::read(&path) {
            Err(error) if is_missing(&error) => return Ok(None),
            bytes => bytes.at(&path)?,
        };
        let text = String::from_utf8_lossy(&bytes);
        let mut lines = text.lines();
        match lines.next() {
            None => Ok(None),
            Some(FIRST_LINE) => Ok(Some(lines.filter_map(parse_entry).collect())),
            Some(_) => Err(Error::ForeignFile(path)),
        }
    }

    /// Opens the record of a folder. A new one stays empty until it is added to.
    pub fn claim(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(NAME);
        match Claim::to_write(&path).at(&path)? {
            Claim::Ours(file) | Claim::Unknown(file) => Ok(Self { path, file }),
            Claim::Taken => Err(Error::Busy(folder.into())),
        }
    }

    pub fn add(&mut self, entries: impl IntoIterator<Item = Entry>) -> Result<(), Error> {
        self.write(entries).at(&self.path)
    }

    fn write(&mut self, entries: impl IntoIterator<Item = Entry>) -> io::Result<()> {
        let mut text = String::new();
        if self.file.seek(SeekFrom::End(0))? == 0 {
            text += FIRST_LINE;
        }
        for (key, person) in entries {
            text += &format!("\n{key} {person}");
        }
        self.file.write_all(text.as_bytes())
    }
}

fn parse_entry(line: &str) -> Option<Entry> {
    let (key, person) = line.split_once(' ')?;
    Some((key.parse().ok()?, person.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_was_cut_short_spoils_no_later_one() {
        let folder = tempfile::tempdir().unwrap();
        let key: FaceKey = "0123456789abcdef".repeat(2).parse().unwrap();
        let mut record = Record::claim(folder.path()).unwrap();
        assert!(matches!(Record::claim(folder.path()), Err(Error::Busy(_))));
        assert_eq!(Record::read(folder.path()).unwrap(), None);

        record.add([(key, 1)]).unwrap();
        record.file.write_all(b"\n0123").unwrap();
        record.add([(key, 2)]).unwrap();
        let entries = Record::read(folder.path()).unwrap();
        assert_eq!(entries.unwrap(), [(key, 1), (key, 2)]);
    }
}
