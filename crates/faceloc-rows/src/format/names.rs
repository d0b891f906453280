//! The lines of `faceloc identify`, which are those of the face_recognition command, and valid CSV.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;

use faceloc::people::Match;

use super::field::{PATH_GUARD, TEXT_GUARD, is_formula};
use crate::escape::{has_controls, printable};

/// What stands in a name's place for a stranger.
pub const UNKNOWN_PERSON: &str = "unknown_person";
/// What stands in a name's place for a photo without faces.
pub const NO_PERSONS_FOUND: &str = "no_persons_found";

/// Writes `path,name` for each face of a photo.
#[derive(Clone, Copy, Debug)]
pub struct NameFormatter {
    /// Whether each line ends in the distance of its match.
    pub show_distance: bool,
    /// Whether the lines go to a terminal, so that bytes which are not text have to be escaped.
    pub on_terminal: bool,
}

impl NameFormatter {
    /// A line for each face of a photo, or one line that says that it has none.
    pub fn lines(
        self,
        photo: &Path,
        matches: &[Option<Match<'_, OsString>>],
    ) -> io::Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        if matches.is_empty() {
            writer.write_record(self.fields(photo, NO_PERSONS_FOUND.as_ref(), None))?;
        }
        for found in matches {
            writer.write_record(match found {
                Some(found) => self.fields(photo, found.name, Some(found.distance)),
                None => self.fields(photo, UNKNOWN_PERSON.as_ref(), None),
            })?;
        }
        writer.into_inner().map_err(csv::IntoInnerError::into_error)
    }

    /// A line with nothing but a photo's path, as other commands read lists of files.
    pub fn path_line(self, photo: &Path) -> Vec<u8> {
        [self.on_one_line(photo.as_os_str()), b"\n".into()].concat()
    }

    fn fields(self, photo: &Path, name: &OsStr, distance: Option<f64>) -> Vec<Vec<u8>> {
        let mut fields = vec![
            self.text_field(photo.as_os_str(), PATH_GUARD),
            self.text_field(name, TEXT_GUARD),
        ];
        if self.show_distance {
            // Both forms are Python's.
            fields.push(match distance {
                Some(distance) => format!("{distance:?}").into(),
                None => "None".into(),
            });
        }
        fields
    }

    /// Foreign text as a field. Control characters are escaped, so that a face stays on one line,
    /// and `guard` goes before what would be taken for a formula.
    fn text_field(self, text: &OsStr, guard: &str) -> Vec<u8> {
        let field = self.on_one_line(text);
        if is_formula(&field) {
            [guard.as_bytes(), &field].concat()
        } else {
            field
        }
    }

    fn on_one_line(self, text: &OsStr) -> Vec<u8> {
        if self.on_terminal || has_controls(text) {
            printable(text).into_bytes()
        } else {
            text.as_encoded_bytes().to_vec()
        }
    }
}

#[cfg(test)]
mod tests {
    use faceloc::Encoding;
    use faceloc::people::Gallery;

    use super::*;

    #[test]
    fn each_face_has_a_line_and_so_has_a_photo_without_any() {
        let formatter = NameFormatter {
            show_distance: true,
            on_terminal: false,
        };
        let face = Encoding::from([0.0; 128]);
        let mut gallery = Gallery::new();
        gallery.add(OsString::from("@ada, b"), face.clone());

        let matches = gallery.identify([&face, &face], 0.6);
        let lines = formatter.lines("a".as_ref(), &matches).unwrap();
        assert_eq!(lines, b"a,\"'@ada, b\",0.0\na,unknown_person,None\n");
        let lines = formatter.lines("a".as_ref(), &[]).unwrap();
        assert_eq!(lines, b"a,no_persons_found,None\n");
    }
}
