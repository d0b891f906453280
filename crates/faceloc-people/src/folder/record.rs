//! The hidden file that lists every face that has had a crop in a folder of people.
//!
//! After its first line, a line is either a face's key and the number of its person, or a person's
//! name and number as a JSON array. Lines are only ever added, and each starts with its line feed,
//! so one that was cut short spoils no other.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use faceloc_saving::paths::is_missing;
use faceloc_saving::{Claim, ClaimedFile};
use faceloc_scan::PEOPLE_RECORD;

use super::face_key::FaceKey;
use crate::error::{AtPath, Error};

const FIRST_LINE: &str = "faceloc faces 1";

/// A face that has had a crop, and the number of the person whom it was taken for.
pub type Entry = (FaceKey, u32);

/// What a record says.
#[derive(Debug, Default, PartialEq)]
pub struct Recorded {
    pub faces: Vec<Entry>,
    /// The latest number of each named person.
    pub numbers: BTreeMap<String, u32>,
}

/// The record of one folder, open for adding to. No other run can open it meanwhile.
pub struct Record {
    path: PathBuf,
    file: ClaimedFile,
}

impl Record {
    pub fn path_in(folder: &Path) -> PathBuf {
        folder.join(PEOPLE_RECORD)
    }

    /// What a folder's record says, if it has one.
    pub fn read(folder: &Path) -> Result<Option<Recorded>, Error> {
        let path = Self::path_in(folder);
        let bytes = match fs::read(&path) {
            Err(error) if is_missing(&error) => return Ok(None),
            bytes => bytes.at(&path)?,
        };
        let text = String::from_utf8_lossy(&bytes);
        let mut lines = text.lines();
        match lines.next() {
            None => Ok(None),
            Some(FIRST_LINE) => Ok(Some(Recorded {
                faces: lines.clone().filter_map(parse_entry).collect(),
                numbers: lines.filter_map(parse_number).collect(),
            })),
            Some(_) => Err(Error::ForeignFile(path)),
        }
    }

    /// Opens the record of a folder. A new one stays empty until it is added to.
    pub fn claim(folder: &Path) -> Result<Self, Error> {
        let path = Self::path_in(folder);
        match Claim::to_write(&path).at(&path)? {
            Claim::Ours(file) | Claim::Unknown(file) => Ok(Self { path, file }),
            Claim::Taken => Err(Error::Busy(folder.into())),
        }
    }

    pub fn add(&mut self, entries: impl IntoIterator<Item = Entry>) -> Result<(), Error> {
        let line = |(key, person): Entry| format!("{key} {person}");
        self.write(entries.into_iter().map(line)).at(&self.path)
    }

    /// Notes the number that a named person has from now on.
    pub fn add_number(&mut self, name: &str, number: u32) -> Result<(), Error> {
        let line = serde_json::json!([name, number]).to_string();
        self.write([line]).at(&self.path)
    }

    fn write(&mut self, lines: impl IntoIterator<Item = String>) -> io::Result<()> {
        let mut text = String::new();
        if self.file.seek(SeekFrom::End(0))? == 0 {
            text += FIRST_LINE;
        }
        for line in lines {
            text += "\n";
            text += &line;
        }
        self.file.write_all(text.as_bytes())
    }
}

fn parse_entry(line: &str) -> Option<Entry> {
    let (key, person) = line.split_once(' ')?;
    Some((key.parse().ok()?, person.parse().ok()?))
}

fn parse_number(line: &str) -> Option<(String, u32)> {
    serde_json::from_str(line).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[cfg(unix)]
    #[test]
    fn a_claim_ends_although_a_child_still_has_the_file_open() {
        let folder = tempfile::tempdir().unwrap();
        let record = Record::claim(folder.path()).unwrap();
        let _as_after_a_fork = record.file.try_clone().unwrap();
        drop(record);
        assert!(Record::claim(folder.path()).is_ok());
    }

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
        record.add_number("A\nda", 7).unwrap();
        let recorded = Record::read(folder.path()).unwrap().unwrap();
        assert_eq!(recorded.faces, [(key, 1), (key, 2)]);
        assert_eq!(recorded.numbers["A\nda"], 7);
    }
}
