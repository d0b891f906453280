//! Known people, and which of them an encoding is.

use super::roster::{Match, Roster};
use crate::comparison::Metric;
use crate::encoding::Encoding;

/// People whose faces are known, each under a name of type `N`.
///
/// A name can be anything that has an order, such as a `String` or the key of a database.
#[derive(Clone, Debug)]
pub struct Gallery<N = String>(Roster<N>);

impl<N> Default for Gallery<N> {
    fn default() -> Self {
        Self(Roster::new(Metric::Euclidean))
    }
}

impl<N: Ord> Gallery<N> {
    /// A gallery that knows nobody.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a face of the person called `name`, who may have others already.
    pub fn add(&mut self, name: N, face: Encoding) {
        self.0.add(name, face.values());
    }

    /// Whether the gallery knows nobody.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The names of its people, in order.
    pub fn names(&self) -> impl Iterator<Item = &N> {
        self.0.names()
    }

    /// The person who is nearest to a face, if they are within `tolerance`.
    ///
    /// face_recognition's tolerance is 0.6, and a lower one is stricter.
    pub fn nearest(&self, face: &Encoding, tolerance: f64) -> Option<Match<'_, N>> {
        self.0.nearest(face.values(), tolerance)
    }

    /// Names the faces of one photo, and returns an entry for each.
    ///
    /// Nobody is in a photo twice. So if one person is [nearest](Self::nearest) to several faces,
    /// only the nearest of those gets the name. The others stay unknown, since the person who is
    /// second nearest to them is an even worse match.
    pub fn identify<'a>(
        &self,
        faces: impl IntoIterator<Item = &'a Encoding>,
        tolerance: f64,
    ) -> Vec<Option<Match<'_, N>>> {
        let faces = faces.into_iter().map(|face| face.values().as_slice());
        self.0.identify(faces, tolerance)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn face_at(position: f32) -> Encoding {
        let mut values = [0.0; 128];
        values[0] = position;
        values.into()
    }

    fn gallery() -> Gallery<&'static str> {
        let mut gallery = Gallery::new();
        gallery.add("Ada", face_at(0.0));
        gallery.add("Ada", face_at(5.0));
        gallery.add("Bo", face_at(0.75));
        gallery
    }

    #[test]
    fn any_of_a_persons_faces_can_match_up_to_the_tolerance_itself() {
        let gallery = gallery();
        let found = gallery.nearest(&face_at(5.5), 0.5).unwrap();
        assert_eq!((*found.name, found.distance), ("Ada", 0.5));
        assert!(gallery.nearest(&face_at(5.5), 0.49).is_none());
    }

    #[test]
    fn a_name_goes_to_one_face_and_the_other_gets_no_second_choice() {
        let gallery = gallery();
        let matches = gallery.identify(&[face_at(0.25), face_at(0.125)], 0.6);
        assert!(matches[0].is_none());
        assert_eq!(*matches[1].unwrap().name, "Ada");
    }
}
