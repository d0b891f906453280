//! Known people, and which of them an embedding is.

use super::roster::{Match, Roster};
use crate::comparison::Comparison;
use crate::embedding::Embedding;
use crate::error::Error;

/// A [`Gallery`](super::Gallery) for embeddings.
///
/// Its first face decides the encoder. Every call then fails with [`Error::InvalidInput`] for the
/// embedding of another one.
///
/// ```no_run
/// use faceloc::people::EmbeddingGallery;
///
/// let detector = faceloc::Detector::builder().encoder("sface").build()?;
/// let embeddings = |path| -> Result<Vec<_>, faceloc::Error> {
///     let faces = detector.face_locations(&faceloc::load_image(path)?, 0)?;
///     Ok(faces.into_iter().filter_map(|face| face.embedding).collect())
/// };
/// let mut gallery = EmbeddingGallery::new();
/// gallery.add("Ada", embeddings("ada.jpg")?.remove(0))?;
/// for face in embeddings("party.jpg")? {
///     println!("{:?}", gallery.nearest(&face, gallery.tolerance())?);
/// }
/// # Ok::<(), faceloc::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct EmbeddingGallery<N = String> {
    roster: Roster<N>,
    first_face: Option<Embedding>,
}

impl<N> Default for EmbeddingGallery<N> {
    fn default() -> Self {
        Self {
            roster: Roster::new(Comparison::OF_EMBEDDINGS.metric),
            first_face: None,
        }
    }
}

impl<N: Ord> EmbeddingGallery<N> {
    /// A gallery that knows nobody.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a face of the person called `name`, who may have others already.
    pub fn add(&mut self, name: N, face: Embedding) -> Result<(), Error> {
        self.roster.add(name, self.values_of(&face)?);
        self.first_face.get_or_insert(face);
        Ok(())
    }

    /// Whether the gallery knows nobody.
    pub fn is_empty(&self) -> bool {
        self.roster.is_empty()
    }

    /// The names of its people, in order.
    pub fn names(&self) -> impl Iterator<Item = &N> {
        self.roster.names()
    }

    /// The tolerance at which SFace names about one stranger in a hundred, or fewer. It falls as
    /// the gallery grows, since each face in it is one more chance for a stranger to match.
    /// For faces that a detector without keypoints has found, take 0.015 less.
    pub fn tolerance(&self) -> f64 {
        Comparison::OF_EMBEDDINGS.naming_tolerance_among(self.roster.face_count())
    }

    /// The person who is nearest to a face, if they are within `tolerance`.
    ///
    /// Start from the gallery's own [tolerance](Self::tolerance). A lower one is stricter.
    pub fn nearest(&self, face: &Embedding, tolerance: f64) -> Result<Option<Match<'_, N>>, Error> {
        Ok(self.roster.nearest(self.values_of(face)?, tolerance))
    }

    /// Names the faces of one photo, as [`Gallery::identify`](super::Gallery::identify) does.
    pub fn identify<'a>(
        &self,
        faces: impl IntoIterator<Item = &'a Embedding>,
        tolerance: f64,
    ) -> Result<Vec<Option<Match<'_, N>>>, Error> {
        let faces: Vec<&[f32]> = faces
            .into_iter()
            .map(|face| self.values_of(face))
            .collect::<Result<_, _>>()?;
        Ok(self.roster.identify(faces, tolerance))
    }

    fn values_of<'a>(&self, face: &'a Embedding) -> Result<&'a [f32], Error> {
        if let Some(first) = &self.first_face {
            first.check_comparable(face)?;
        }
        Ok(face.values())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gallery_measures_by_the_cosine_and_takes_one_encoder() {
        let face =
            |id: &str, values: [f32; 2]| Embedding::new(id.parse().unwrap(), &values).unwrap();
        let ours = "a:0123456789abcdef";
        let mut gallery = EmbeddingGallery::new();
        gallery.add("Ada", face(ours, [1.0, 0.0])).unwrap();
        let found = gallery.nearest(&face(ours, [3.0, 4.0]), 0.5).unwrap();
        assert!((found.unwrap().distance - 0.4).abs() < 1e-6);

        let foreign = face("a:fedcba9876543210", [1.0, 0.0]);
        assert!(gallery.nearest(&foreign, 2.0).is_err());
        assert!(gallery.identify([&foreign], 2.0).is_err());
        assert!(gallery.add("Bo", foreign).is_err());
        assert_eq!(gallery.names().count(), 1);
    }
}
