//! The faces of a file with their landmarks and encodings, as the command and Ray write them. Not a public API.

use image::RgbImage;

use crate::files::Raster;
use crate::{Alignment, Detector, Encoding, Error, Face, ImageFile, Landmarks, Search};

/// Which faces are wanted, and what of each beside its box.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wanted {
    pub landmarks: Option<Landmarks>,
    /// They are aligned by 5 points, as face_recognition's are, whichever `landmarks` are wanted.
    pub encodings: bool,
    /// The caller will ask for aligned chips.
    pub chips: bool,
    /// Only the faces of which each side has more pixels than this.
    pub larger_than: Option<u32>,
    /// Only so many of those, the best.
    pub max_faces: Option<usize>,
}

impl Wanted {
    fn pick(self, faces: Vec<Face>) -> Vec<Face> {
        let short_side = |face: &Face| {
            face.right
                .saturating_sub(face.left)
                .min(face.bottom.saturating_sub(face.top))
        };
        let is_large = |face: &Face| {
            self.larger_than
                .is_none_or(|pixels| short_side(face) > pixels)
        };
        faces
            .into_iter()
            .filter(is_large)
            .take(self.max_faces.unwrap_or(usize::MAX))
            .collect()
    }

    /// The landmark models that this needs.
    pub(crate) fn predictors(self) -> Vec<Landmarks> {
        let aligning = (self.encodings || self.chips) && self.landmarks != Some(Landmarks::Small);
        aligning
            .then_some(Landmarks::Small)
            .into_iter()
            .chain(self.landmarks)
            .collect()
    }
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Described {
    #[serde(flatten)]
    pub face: Face,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landmarks: Option<Vec<[i32; 2]>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<Encoding>,
    /// In a video, what a [`Tracker`](crate::Tracker) calls it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub track: Option<u64>,
}

/// A file, which is decoded whole at most once, or the pixels of a video's frame.
pub enum Photo<'a> {
    File {
        file: &'a ImageFile,
        image: Option<RgbImage>,
    },
    Pixels(&'a mut RgbImage),
}

impl<'a> Photo<'a> {
    pub fn new(file: &'a ImageFile) -> Self {
        Self::File { file, image: None }
    }

    /// The upright image.
    pub fn image(&mut self) -> Result<&mut RgbImage, Error> {
        match self {
            Self::File {
                image: Some(image), ..
            } => Ok(image),
            Self::File { file, image } => Ok(image.insert(file.decode()?)),
            Self::Pixels(image) => Ok(image),
        }
    }

    /// Makes [`Photo::image`] the picture as it is seen on white, without the colours that its transparency had erased.
    /// Call it after the search, and before anything is saved.
    pub fn flatten(&mut self) -> Result<(), Error> {
        if let Self::File { file, image } = self
            && file.needs_decoding_for_copy()
        {
            // One image is in memory at a time.
            *image = None;
            *image = Some(file.decode_for_copy()?.flattened());
        }
        Ok(())
    }

    /// Hands over the picture as it is seen, with its transparency. A frame is left empty.
    pub fn take_raster(&mut self) -> Result<Raster, Error> {
        let image = match self {
            Self::File { file, image } if file.needs_decoding_for_copy() => {
                *image = None;
                return file.decode_for_copy();
            }
            Self::File { file, image } => image.take().map_or_else(|| file.decode(), Ok)?,
            Self::Pixels(image) => std::mem::take(*image),
        };
        Ok(Raster { image, alpha: None })
    }

    /// Landmarks and encodings come from all the pixels, also where the search took fewer.
    pub fn describe(
        &mut self,
        detector: &Detector,
        search: Search,
        wanted: Wanted,
    ) -> Result<Vec<Described>, Error> {
        let faces = wanted.pick(match self {
            Self::File { file, image } => detector.search_file(file, search, image)?,
            Self::Pixels(image) => detector.face_locations(&**image, search)?,
        });
        let recognizer = detector.recognizer();
        let mut landmarks = Vec::new();
        let mut encodings = Vec::new();
        if let Some(model) = wanted.landmarks.filter(|_| !faces.is_empty()) {
            landmarks = recognizer.face_landmarks(self.image()?, &faces, model)?;
        }
        if wanted.encodings && !faces.is_empty() {
            encodings = recognizer.face_encodings(self.image()?, &faces, Alignment::default())?;
        }
        let mut landmarks = landmarks.into_iter();
        let mut encodings = encodings.into_iter();
        Ok(faces
            .into_iter()
            .map(|face| Described {
                face,
                landmarks: landmarks.next(),
                encoding: encodings.next(),
                track: None,
            })
            .collect())
    }
}
