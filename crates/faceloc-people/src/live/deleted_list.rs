//! The file that lists the pictures of a deleted person which have stayed in the folder.
//!
//! It tells pictures by their contents. So one stays deleted when it is renamed, and a new one in
//! its place counts. A line has a fingerprint, a `+` if somebody else had the same picture, and the
//! picture's place. Any other line is passed over, so no edit can spoil a list.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

use faceloc_rows::escape::printable;
use faceloc_saving::Replacement;
use faceloc_saving::paths::is_missing;

use super::fingerprint::Fingerprint;

/// A list's name is that of its person, and then this.
pub const ENDING: &str = ".deleted-by-a-client.txt";

const FIRST_LINE: &str = "faceloc serve passes over these pictures until you remove this file.";
const SHARED: &str = "+";

/// A picture at one place.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    /// Its path below the folder of people, with forward slashes.
    place: String,
    pub fingerprint: Fingerprint,
}

impl Entry {
    pub fn of(picture: &Path, root: &Path) -> io::Result<Self> {
        let below_root = picture.strip_prefix(root).unwrap_or(picture);
        let parts: Vec<_> = below_root.iter().map(printable).collect();
        Ok(Self {
            place: parts.join("/"),
            fingerprint: Fingerprint::of_file(picture)?,
        })
    }
}

/// Each entry, and whether somebody else had the same picture.
pub struct DeletedList(BTreeMap<Entry, bool>);

impl DeletedList {
    /// A list that is missing is empty.
    pub fn read(path: &Path) -> io::Result<Self> {
        let bytes = match fs::read(path) {
            Err(error) if is_missing(&error) => Vec::new(),
            bytes => bytes?,
        };
        let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
        Ok(Self(text.lines().filter_map(parse_line).collect()))
    }

    pub fn write(&self, path: &Path) -> io::Result<()> {
        let mut text = format!("{FIRST_LINE}\n");
        for (Entry { place, fingerprint }, &is_shared) in &self.0 {
            let mark = if is_shared { SHARED } else { "" };
            text += &format!("{fingerprint}{mark} {place}\n");
        }
        Replacement::of(path)?.finish_with(text.as_bytes())
    }

    pub fn add(&mut self, entry: Entry, is_shared: bool) {
        self.0.insert(entry, is_shared);
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.keys()
    }

    pub fn has(&self, entry: &Entry) -> bool {
        self.0.contains_key(entry)
    }

    /// The listed pictures that are not among those `present`, and so may lie elsewhere now.
    pub fn moved(&self, present: &BTreeSet<&Entry>) -> Moved {
        let mut moved = Moved::default();
        for (entry, &is_shared) in &self.0 {
            if present.contains(entry) {
                continue;
            }
            if is_shared {
                moved.shared.insert(entry.fingerprint);
            } else {
                moved.own.insert(entry.fingerprint);
            }
        }
        moved
    }
}

/// The listed pictures that have left their places.
#[derive(Default)]
pub struct Moved {
    pub own: BTreeSet<Fingerprint>,
    /// Somebody else had these too. Under any other name, one may be that person's.
    pub shared: BTreeSet<Fingerprint>,
}

fn parse_line(line: &str) -> Option<(Entry, bool)> {
    let (fingerprint, place) = line.split_once(' ')?;
    let entry = Entry {
        place: place.into(),
        fingerprint: Fingerprint::parse(fingerprint.trim_end_matches(SHARED))?,
    };
    Some((entry, fingerprint.ends_with(SHARED)))
}
