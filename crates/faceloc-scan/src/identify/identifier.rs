//! Names the faces of a photo.

use std::collections::HashSet;
use std::ffi::OsString;

use faceloc::DescribedFace;
use faceloc::people::{Gallery, Match};

/// A gallery, with the tolerance at which it names faces.
pub struct Identifier {
    gallery: Gallery<OsString>,
    tolerance: f64,
    names_it_can_rule_out: HashSet<String>,
}

impl Identifier {
    /// `is_complete` tells whether all the known photos could be read.
    pub fn new(gallery: Gallery<OsString>, tolerance: f64, is_complete: bool) -> Self {
        let mut names_it_can_rule_out = HashSet::new();
        // An incomplete gallery may lack the very photo that a face has matched before.
        if is_complete {
            names_it_can_rule_out.extend(gallery.names().map(as_text));
        }
        Self {
            gallery,
            tolerance,
            names_it_can_rule_out,
        }
    }

    /// An entry for each face of one photo. The faces must have encodings.
    pub fn matches(&self, faces: &[DescribedFace]) -> Vec<Option<Match<'_, OsString>>> {
        let encodings = faces.iter().filter_map(|face| face.encoding.as_ref());
        self.gallery.identify(encodings, self.tolerance)
    }

    /// The name of each face of one photo, as text.
    pub(crate) fn names_of(&self, faces: &[DescribedFace]) -> Vec<Option<String>> {
        let matches = self.matches(faces).into_iter();
        matches.map(|found| Some(as_text(found?.name))).collect()
    }

    /// The names that a face loses in its sidecar if it does not match that person now.
    pub(crate) fn names_it_can_rule_out(&self) -> &HashSet<String> {
        &self.names_it_can_rule_out
    }
}

fn as_text(name: &OsString) -> String {
    name.to_string_lossy().into_owned()
}
