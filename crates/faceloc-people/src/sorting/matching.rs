//! Finds the person of each face that is still to be sorted.

use std::ffi::OsString;

use faceloc::internal::{KnownFaces, Owner, Roster, Sorter, Workers};
use faceloc_scan::{Observer, Stage};

use super::standing::Standing;
use crate::encoder::Recognition;
use crate::error::Error;
use crate::library::Library;
use crate::stage::watched;

/// Finds each face's person, who is new or has a place among the known `names`.
pub struct Matcher<'a> {
    pub library: &'a Library,
    pub standings: &'a [Standing],
    pub names: &'a [OsString],
    pub recognition: &'a Recognition,
}

impl Matcher<'_> {
    pub fn owners(
        &self,
        roster: &Roster<OsString>,
        tolerance: Option<f32>,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Option<Owner>>, Error> {
        let mut of_open_faces = self
            .owners_of_open_faces(roster, tolerance, observer)?
            .into_iter();
        let is_new = |owner: &Owner| !matches!(owner, Owner::Known { .. });
        let owner = |standing: &Standing| match standing {
            Standing::Open => of_open_faces.next(),
            Standing::SomebodyElses => of_open_faces.next().filter(is_new),
            Standing::Placed { name, .. } => Some(Owner::Known {
                person: self.place_of(name),
                distance: 0.0,
            }),
            Standing::Untrusted | Standing::Deleted | Standing::WithinTheFolder => None,
        };
        Ok(self.standings.iter().map(owner).collect())
    }

    fn owners_of_open_faces(
        &self,
        roster: &Roster<OsString>,
        tolerance: Option<f32>,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Owner>, Error> {
        let with_standing = self.library.faces.iter().zip(self.standings);
        let open = with_standing.filter(|(_, standing)| standing.is_to_be_sorted());
        let faces: Vec<&[f32]> = open.map(|(face, _)| &*face.numbers).collect();
        let mut known = KnownFaces::default();
        for (name, numbers) in roster.faces() {
            known.add(self.place_of(name), numbers);
        }
        let comparison = self.recognition.comparison;
        let sorter = match tolerance {
            Some(tolerance) => Sorter::new(comparison, tolerance),
            None => Sorter::for_faces(comparison, &faces, &known),
        };
        log::debug!("the tolerance is {:.3}", sorter.tolerance());

        let pairs = faces.len() * faces.len().saturating_sub(1) / 2 + faces.len() * known.count();
        let threads = self.recognition.settings().threads();
        Ok(watched(observer, Stage::Comparing, pairs, |advance| {
            sorter.sort(&faces, &known, &mut Workers::new(threads, advance))
        })?)
    }

    fn place_of(&self, name: &OsString) -> usize {
        self.names.partition_point(|other| other < name)
    }
}
