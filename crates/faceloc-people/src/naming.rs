//! Names the faces in photos and in stored rows.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use faceloc::internal::check_cancelled;
use faceloc::people::Match;
use faceloc_rows::format::json_line;
use faceloc_rows::{Label, RowText, labelled};
use faceloc_scan::{Inputs, Observer, Row, Scanner, Summary, Videos};

use crate::encoder::Recognition;
use crate::error::{AtPath, Error};
use crate::identifier::Identifier;
use crate::library::Library;

/// A row, and who its faces are.
pub struct NamedRow<'a> {
    /// The photo or the video.
    pub path: &'a Path,
    /// The known person of each face, or nothing if the row is an error.
    pub matches: Option<&'a [Option<Match<'a, OsString>>]>,
    line: &'a str,
}

impl NamedRow<'_> {
    /// Whether a face in it has this name.
    pub fn shows(&self, name: &OsStr) -> bool {
        let mut matches = self.matches.into_iter().flatten().flatten();
        matches.any(|found| found.name == name)
    }

    /// The row as JSON, with a `name` and a `distance` on each face that is known.
    pub fn to_json(&self) -> io::Result<String> {
        with_names(self.line, self.matches.unwrap_or_default())
    }
}

/// A row's `line` of JSON, with a `name` and a `distance` on each face that has a match.
pub fn with_names(line: &str, matches: &[Option<Match<'_, OsString>>]) -> io::Result<String> {
    let label = |found: &Option<Match<'_, OsString>>| Label {
        person: None,
        name: found.map(|found| found.name.to_string_lossy().into()),
        distance: found.map(|found| found.distance),
        keeps_name: false,
    };
    let labels: Vec<Label> = matches.iter().map(label).collect();
    Ok(labelled(line, &labels)?)
}

/// Photos, folders of them, and files of rows, in their order.
pub struct NamingInputs(Vec<Part>);

enum Part {
    Photos(Vec<PathBuf>),
    Rows(RowText, Library),
}

impl NamingInputs {
    /// Reads the files of rows among these paths. The photos are left for later.
    pub fn open(paths: &[PathBuf], observer: &mut dyn Observer) -> Result<Self, Error> {
        let mut parts = Vec::new();
        for path in paths {
            if RowText::is_at(path) {
                let mut text = RowText::open(path)?;
                let mut library = Library::default();
                library.add_rows(&mut text, path, observer)?;
                parts.push(Part::Rows(text, library));
            } else if let Some(Part::Photos(photos)) = parts.last_mut() {
                photos.push(path.clone());
            } else {
                parts.push(Part::Photos(vec![path.clone()]));
            }
        }
        Ok(Self(parts))
    }

    /// The faces of each file of rows.
    pub fn libraries(&self) -> impl Iterator<Item = &Library> {
        self.0.iter().filter_map(|part| match part {
            Part::Rows(_, library) => Some(library),
            Part::Photos(_) => None,
        })
    }

    /// Calls `take` with each row, in order. `adapt` may change the scanner of the photos. Returns
    /// a summary of each run over photos.
    pub fn name<E: From<Error> + From<faceloc_scan::Error> + From<faceloc_rows::ReadError>>(
        self,
        identifier: &Identifier,
        recognition: &Recognition,
        adapt: impl Fn(Scanner) -> Scanner,
        observer: &mut dyn Observer,
        mut take: impl FnMut(NamedRow<'_>) -> Result<(), E>,
    ) -> Result<Vec<Summary>, E> {
        for encoder in self.libraries().filter_map(Library::encoder) {
            encoder.check_is(&recognition.encoder)?;
        }
        let mut summaries = Vec::new();
        for part in self.0 {
            match part {
                Part::Photos(paths) => {
                    let scanner = adapt(recognition.scanner()?.clone());
                    let inputs = Inputs::new(paths, Videos::None);
                    let name = |row: &mut Row| name_photo(row, identifier, &mut take);
                    summaries.push(scanner.scan(inputs, observer, name)?);
                }
                Part::Rows(text, library) => {
                    let threads = recognition.settings().threads();
                    let matches = identifier.matches_in(&library, threads, observer)?;
                    let mut shots = library.shots().iter().zip(&matches);
                    text.for_each_line(|line| {
                        let (shot, matches) = shots.next().ok_or(Error::RowsChanged)?;
                        take(NamedRow {
                            path: &shot.path,
                            matches: (!shot.has_failed).then_some(matches),
                            line,
                        })
                    })?;
                }
            }
        }
        Ok(summaries)
    }
}

fn name_photo<E: From<Error>>(
    row: &Row,
    identifier: &Identifier,
    take: impl FnOnce(NamedRow<'_>) -> Result<(), E>,
) -> Result<(), E> {
    check_cancelled().map_err(Error::from)?;
    let path = &row.origin.path;
    let found = row.result.as_ref().ok();
    let matches = found.map(|it| identifier.matches(path, [it.width, it.height], &it.faces));
    let line = json_line(row).map_err(io::Error::from).at(path)?;
    take(NamedRow {
        path,
        matches: matches.as_deref(),
        line: &String::from_utf8_lossy(&line),
    })
}
