//! The comment in a crop, which goes wherever the crop is moved or copied.

use std::io;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use faceloc_saving::read_head;
use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::face_key::{FaceKey, short_hash};
use crate::encoder::Encoder;

/// Each crop names so many of the others that were saved with it. That is enough to tell which
/// faces the user has deleted, should the record be lost.
pub const WITNESSES: usize = 48;

/// The comment is this, and then JSON.
const PREFIX: &[u8] = faceloc_scan::CROP_NOTE_PREFIX;

/// A JPEG's comment starts with this marker, and then its length in two bytes.
const COMMENT_MARKER: [u8; 2] = [0xff, 0xfe];

/// The comment goes after a JPEG's start and its JFIF segment, which has to come first.
const OFFSET: usize = 20;

/// A photo manager may put its own metadata first, so the comment is looked for in so many bytes.
const HEAD_BYTES: u64 = 192 << 10;

/// More numbers than this do not fit into a comment, and are left out.
const MOST_NUMBERS: usize = 8192;

/// The [`Note::home`] of a face that a server's client has registered. Such a crop does not make
/// its folder one that faces are sorted into.
pub const NO_HOME: u64 = 0;

/// What a crop says of itself.
#[derive(Debug, PartialEq)]
pub struct Note {
    /// The face that it shows.
    pub key: FaceKey,
    /// The number of the person whose folder it was saved in.
    pub person: u32,
    /// The [hash](home_of) of the folder of people that it was saved in.
    pub home: u64,
    /// What has made the numbers.
    pub encoder: Encoder,
    /// The numbers of the face in its own photo.
    pub numbers: Box<[f32]>,
    /// Some faces whose crops were saved in the same run.
    pub witnessed: Vec<FaceKey>,
}

#[derive(Serialize, Deserialize)]
struct StoredNote {
    key: String,
    person: u32,
    home: u64,
    encoder: String,
    /// Little-endian `f32` in Base64.
    numbers: String,
    /// Keys, with spaces between them.
    witnessed: String,
}

/// What stands for a folder of people in its crops.
pub fn home_of(real_folder: &Path) -> u64 {
    short_hash([real_folder.as_os_str().as_encoded_bytes()])
}

impl Note {
    /// The note of a file, if it is a crop.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        Ok(Self::find(&read_head(path, HEAD_BYTES)?))
    }

    /// A JPEG with this note in it.
    pub fn added_to(&self, jpeg: &[u8]) -> io::Result<Vec<u8>> {
        let text = [PREFIX, &serde_json::to_vec(&self.to_stored())?].concat();
        let length = u16::try_from(text.len() + 2).map_err(io::Error::other)?;
        let (start, rest) = jpeg.split_at(OFFSET);
        Ok([start, &COMMENT_MARKER, &length.to_be_bytes(), &text, rest].concat())
    }

    fn find(head: &[u8]) -> Option<Self> {
        let start = memmem::find(head, PREFIX)?;
        if !head
            .get(start.checked_sub(4)?..)?
            .starts_with(&COMMENT_MARKER)
        {
            return None;
        }
        let mut json = serde_json::Deserializer::from_slice(&head[start + PREFIX.len()..]);
        Self::from_stored(StoredNote::deserialize(&mut json).ok()?)
    }

    fn to_stored(&self) -> StoredNote {
        let mut bytes = Vec::new();
        if self.numbers.len() <= MOST_NUMBERS {
            bytes.extend(self.numbers.iter().flat_map(|number| number.to_le_bytes()));
        }
        let witnessed: Vec<String> = self.witnessed.iter().map(FaceKey::to_string).collect();
        StoredNote {
            key: self.key.to_string(),
            person: self.person,
            home: self.home,
            encoder: self.encoder.to_string(),
            numbers: BASE64.encode(bytes),
            witnessed: witnessed.join(" "),
        }
    }

    fn from_stored(stored: StoredNote) -> Option<Self> {
        let bytes = BASE64.decode(stored.numbers).ok()?;
        let (words, _) = bytes.as_chunks();
        let numbers: Box<[f32]> = words.iter().copied().map(f32::from_le_bytes).collect();
        if !numbers.iter().all(|number| number.is_finite()) {
            return None;
        }
        let witnessed = stored.witnessed.split(' ');
        Some(Self {
            key: stored.key.parse().ok()?,
            person: stored.person,
            home: stored.home,
            encoder: Encoder::parse(&stored.encoder)?,
            numbers,
            witnessed: witnessed.filter_map(|key| key.parse().ok()).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_is_found_after_other_metadata_but_not_when_it_is_cut_short() {
        let key = "0123456789abcdef".repeat(2).parse().unwrap();
        let note = Note {
            key,
            person: 7,
            home: home_of("/people".as_ref()),
            encoder: Encoder::Dlib,
            numbers: [0.1, -2.0].into(),
            witnessed: vec![key; 2],
        };
        let jpeg = note.added_to(&[0; 30]).unwrap();
        assert_eq!(Note::find(&jpeg[..jpeg.len() - 11]), None);
        assert_eq!(Note::find(&[vec![1; 999], jpeg].concat()), Some(note));
    }
}
