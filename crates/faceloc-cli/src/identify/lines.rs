//! The lines that `identify` prints, which are those of the face_recognition command, and valid CSV.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;

use super::gallery::Match;
use crate::terminal::printable;

#[derive(Clone, Copy)]
pub struct Lines {
    pub show_distance: bool,
    pub on_terminal: bool,
}

impl Lines {
    /// A line for each face of a photo, or one that says that it has none.
    pub fn of(self, photo: &Path, matches: &[Option<Match<'_>>]) -> Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        if matches.is_empty() {
            writer.write_record(self.fields(photo, "no_persons_found".as_ref(), None))?;
        }
        for found in matches {
            let name = found.map_or("unknown_person".as_ref(), |found| found.name);
            writer.write_record(self.fields(photo, name, found.map(|found| found.distance)))?;
        }
        Ok(writer.into_inner()?)
    }

    fn fields(self, photo: &Path, name: &OsStr, distance: Option<f64>) -> Vec<Vec<u8>> {
        // With `./` in front, a relative path still names its file.
        let mut fields = vec![self.text(photo.as_os_str(), "./"), self.text(name, "'")];
        if self.show_distance {
            // As Python writes them.
            fields.push(
                distance
                    .map_or("None".into(), |distance| format!("{distance:?}"))
                    .into(),
            );
        }
        fields
    }

    /// `guard` goes before what a spreadsheet would take for a formula. Control characters are escaped, so that a face stays
    /// one line.
    fn text(self, text: &OsStr, guard: &str) -> Vec<u8> {
        let mut bytes = text.as_encoded_bytes().to_vec();
        if self.on_terminal || text.to_string_lossy().contains(char::is_control) {
            bytes = printable(text).into();
        }
        if crate::detect::is_formula(&bytes) {
            [guard.as_bytes(), &bytes].concat()
        } else {
            bytes
        }
    }
}
