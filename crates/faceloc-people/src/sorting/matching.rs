//! Finds the person of each face that is still to be sorted.

use std::ffi::OsString;

use faceloc::internal::{KnownFaces, Owner, Roster, Sorter, Workers};
use faceloc_scan::{Observer, Stage};

use super::census::Member;
use super::standing::Standing;
use crate::encoder::Recognition;
use crate::error::Error;
use crate::library::Library;
use crate::stage::watched;

/// Finds each face's person, as a place among the known names or beyond them.
pub struct Matcher<'a> {
    pub library: &'a Library,
    pub standings: &'a [Standing],
    pub names: &'a [OsString],
    pub recognition: &'a Recognition,
}

impl Matcher<'_> {
    pub fn members(
        &self,
        roster: &Roster<OsString>,
        tolerance: Option<f32>,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Option<Member>>, Error> {
        let mut owners = self
            .owners_of_open_faces(roster, tolerance, observer)?
            .into_iter();
        let member = |standing: &Standing| match standing {
            Standing::Open => owners.next().map(|owner| self.member_for(owner)),
            Standing::Placed { name, .. } => Some(Member {
                person: self.place_of(name),
                distance: Some(0.0),
            }),
            Standing::Untrusted | Standing::Deleted | Standing::WithinTheFolder => None,
        };
        Ok(self.standings.iter().map(member).collect())
    }

    fn owners_of_open_faces(
        &self,
        roster: &Roster<OsString>,
        tolerance: Option<f32>,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Owner>, Error> {
        let with_standing = self.library.faces.iter().zip(self.standings);
        let open = with_standing.filter(|(_, standing)| **standing == Standing::Open);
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

    fn member_for(&self, owner: Owner) -> Member {
        match owner {
            Owner::Known { person, distance } => Member {
                person,
                distance: Some(distance),
            },
            Owner::New(group) => Member {
                person: self.names.len() + group,
                distance: None,
            },
        }
    }
}
