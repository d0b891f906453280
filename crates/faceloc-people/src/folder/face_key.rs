//! What tells a face in one run to be a face of an earlier one.
//!
//! Either of two things is enough. Its *numbers* stay the same when its photo is moved or renamed.
//! Its *place* in its photo stays about the same when it is found again by another detector or
//! device, or gets another encoder's numbers.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use faceloc::Rect;
use faceloc_saving::paths::RealPath;
use sha2::{Digest, Sha256};

/// The bits of each of a key's two hashes.
const HASH_BITS: u32 = 48;

/// A face is at a key's place if its middle is at most this share of its box from there.
const PLACE_TOLERANCE: f32 = 0.25;

/// The first bits of the SHA-256 of some bytes.
pub fn short_hash(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> u64 {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part);
    }
    let hash = hasher.finalize();
    let start = hash.iter().take(HASH_BITS as usize / 8);
    start.fold(0, |bits, &byte| (bits << 8) | u64::from(byte))
}

fn hash_of_numbers(numbers: &[f32]) -> u64 {
    let bytes: Vec<u8> = numbers.iter().flat_map(|it| it.to_le_bytes()).collect();
    short_hash([bytes])
}

/// A photo, or a frame of a video.
#[derive(Clone, Copy, Debug)]
pub struct PictureId {
    hash: u64,
    size: [u32; 2],
}

impl PictureId {
    /// `frame` is the number of a video's stream, and that of the frame in it.
    pub(crate) fn new(real_path: &Path, size: [u32; 2], frame: Option<(usize, u64)>) -> Self {
        let frame = frame.map(|(stream, frame)| format!(" {stream} {frame}"));
        let facts = format!("\0{}", frame.unwrap_or_default());
        let path = real_path.as_os_str().as_encoded_bytes();
        let hash = short_hash([path, facts.as_bytes()]);
        Self { hash, size }
    }

    /// The picture of a file, which has this width and height.
    pub fn of_file(path: &Path, size: [u32; 2], frame: Option<(usize, u64)>) -> Self {
        Self::new(&path.real().unwrap_or(path.into()), size, frame)
    }

    /// The key of a face in this picture.
    pub(crate) fn key_of(self, rect: Rect<f32>, numbers: &[f32]) -> FaceKey {
        let rect = self.in_steps(rect);
        FaceKey {
            numbers: hash_of_numbers(numbers),
            picture: self.hash,
            x: ((rect.left + rect.right) / 2.0) as u16,
            y: ((rect.top + rect.bottom) / 2.0) as u16,
        }
    }

    /// The part of a box that is in the picture, in the steps in which a key has its place.
    fn in_steps(self, rect: Rect<f32>) -> Rect<f32> {
        let [per_column, per_row] = self
            .size
            .map(|side| f32::from(u16::MAX) / side.max(1) as f32);
        let scaled = rect.map_axes(|x| x * per_column, |y| y * per_row);
        scaled.map(|edge| edge.clamp(0.0, u16::MAX.into()))
    }
}

/// One face. As text it is 32 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FaceKey {
    /// A hash of its numbers.
    numbers: u64,
    /// A hash of its picture's path, and of the number of a frame.
    picture: u64,
    /// The middle of its box, in 65,535ths of the picture's width and height.
    x: u16,
    y: u16,
}

impl FaceKey {
    /// Eight digits that set a crop's name apart from all others.
    pub fn digits_for_a_name(self) -> String {
        format!("{:08x}", short_hash([self.to_string()]) as u32)
    }
}

impl fmt::Display for FaceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:012x}{:012x}", self.numbers, self.picture)?;
        write!(f, "{:04x}{:04x}", self.x, self.y)
    }
}

impl FromStr for FaceKey {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        if text.len() != 32 {
            return Err(());
        }
        let bits = u128::from_str_radix(text, 16).map_err(drop)?;
        let hash_mask = (1 << HASH_BITS) - 1;
        Ok(Self {
            numbers: (bits >> (HASH_BITS + 32)) as u64,
            picture: (bits >> 32) as u64 & hash_mask,
            x: (bits >> 16) as u16,
            y: bits as u16,
        })
    }
}

/// Some keys, each with a value, which can be looked up in either way.
#[derive(Clone, Debug, Default)]
pub struct KeyIndex<T> {
    by_numbers: HashMap<u64, T>,
    by_picture: HashMap<u64, Vec<(FaceKey, T)>>,
}

impl<T: Copy> FromIterator<(FaceKey, T)> for KeyIndex<T> {
    /// Of two keys that are alike, the first counts.
    fn from_iter<I: IntoIterator<Item = (FaceKey, T)>>(entries: I) -> Self {
        let mut by_numbers = HashMap::new();
        let mut by_picture: HashMap<_, Vec<_>> = HashMap::new();
        for (key, value) in entries {
            by_numbers.entry(key.numbers).or_insert(value);
            by_picture
                .entry(key.picture)
                .or_default()
                .push((key, value));
        }
        Self {
            by_numbers,
            by_picture,
        }
    }
}

impl<T: Copy> KeyIndex<T> {
    pub fn is_empty(&self) -> bool {
        self.by_numbers.is_empty()
    }

    /// The value of a key that has these very numbers.
    pub fn with_numbers(&self, numbers: &[f32]) -> Option<T> {
        self.by_numbers.get(&hash_of_numbers(numbers)).copied()
    }

    /// The value of a key whose place is the middle of this box.
    pub fn at_place_of(&self, picture: PictureId, rect: Rect<f32>) -> Option<T> {
        let rect = picture.in_steps(rect);
        let is_in_the_middle = |place: u16, start: f32, end: f32| {
            let offset = f32::from(place) - (start + end) / 2.0;
            offset.abs() <= PLACE_TOLERANCE * (end - start) + 1.0
        };
        let is_there = |(key, _): &&(FaceKey, T)| {
            is_in_the_middle(key.x, rect.left, rect.right)
                && is_in_the_middle(key.y, rect.top, rect.bottom)
        };
        let (_, value) = self.by_picture.get(&picture.hash)?.iter().find(is_there)?;
        Some(*value)
    }
}

/// Some faces, such as those whose crops the user has deleted.
#[derive(Clone, Debug, Default)]
pub struct FaceSet(KeyIndex<()>);

impl FromIterator<FaceKey> for FaceSet {
    fn from_iter<I: IntoIterator<Item = FaceKey>>(keys: I) -> Self {
        Self(keys.into_iter().map(|key| (key, ())).collect())
    }
}

impl FaceSet {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one had these very numbers.
    pub fn has_numbers(&self, numbers: &[f32]) -> bool {
        !self.is_empty() && self.0.with_numbers(numbers).is_some()
    }

    /// Whether one was where this box is.
    pub fn has_place_of(&self, picture: PictureId, rect: Rect<f32>) -> bool {
        self.0.at_place_of(picture, rect).is_some()
    }

    /// Whether a face is among them, in either way.
    pub fn has(&self, picture: PictureId, rect: Rect<f32>, numbers: &[f32]) -> bool {
        self.has_place_of(picture, rect) || self.has_numbers(numbers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FACE: Rect<f32> = Rect {
        left: 100.0,
        top: 50.0,
        right: 180.0,
        bottom: 150.0,
    };

    fn picture(path: &str) -> PictureId {
        PictureId::new(path.as_ref(), [640, 480], None)
    }

    #[test]
    fn a_key_is_stored_as_it_always_was() {
        let key = picture("/a.jpg").key_of(FACE, &[1.0, 0.0]);
        assert_eq!(key.to_string(), "434b26042aff6c58483c080d37ff3555");
        assert_eq!(key.to_string().parse(), Ok(key));
        assert!(key.to_string()[..31].parse::<FaceKey>().is_err());
    }

    #[test]
    fn a_face_is_known_again_after_a_move_or_after_another_search() {
        let deleted = FaceSet::from_iter([picture("/a.jpg").key_of(FACE, &[1.0])]);
        let has = |path, rect, number| deleted.has(picture(path), rect, &[number]);
        let halved = PictureId::new("/a.jpg".as_ref(), [320, 240], None);
        assert!(deleted.has(halved, FACE.map(|edge| edge / 2.0), &[0.5]));
        assert!(has("/moved.jpg", FACE, 1.0));
        assert!(has("/a.jpg", FACE.shifted(9.0, -9.0), 0.5));
        assert!(!has("/a.jpg", FACE.shifted(40.0, 0.0), 0.5));
        assert!(!has("/b.jpg", FACE, 0.5));
    }
}
