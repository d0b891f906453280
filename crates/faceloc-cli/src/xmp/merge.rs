//! Decides which regions faceloc has in a sidecar after a run: the faces that it has just found, and those of earlier runs
//! that still hold.

use std::collections::HashSet;

use super::region::{OurRegion, TheirRegion};

/// What a run knows.
pub struct Findings<'a> {
    /// The faces, with the names that this run gives them.
    pub faces: Vec<OurRegion>,
    pub finder: &'a str,
    /// For `identify`, the names of all the people that it knows.
    pub people: Option<&'a HashSet<String>>,
}

/// `earlier` are our regions that still show what they showed. The result is in the order of `earlier`, then of the faces.
pub fn merge(
    earlier: Vec<OurRegion>,
    theirs: &[TheirRegion],
    findings: Findings<'_>,
) -> Vec<OurRegion> {
    let Findings {
        mut faces,
        finder,
        people,
    } = findings;
    let given_now: HashSet<String> = faces.iter().filter_map(|face| face.name.clone()).collect();

    let mut regions = Vec::new();
    for mut region in earlier {
        region.name.take_if(|name| given_now.contains(name));
        match faces
            .iter()
            .position(|face| face.area.is_same_face(region.area))
        {
            Some(index) => regions.push(seen_again(region, faces.remove(index), people)),
            // The same search with a higher threshold takes back its own finds. All else that is missed stays.
            None if people.is_none()
                && region.name.is_none()
                && region.finder.as_deref() == Some(finder) => {}
            None => regions.push(region),
        }
    }
    regions.extend(faces);

    // What the user or the photo says of a face or a name counts for more.
    let mut taken: HashSet<String> = theirs
        .iter()
        .filter_map(|region| region.face.and(region.name.clone()))
        .collect();
    regions.retain_mut(|region| {
        let mut at_the_face = theirs.iter().filter(|other| {
            other
                .face
                .is_some_and(|area| area.is_drawn_round(region.area))
        });
        if at_the_face
            .clone()
            .any(|other| other.name.is_some() || other.is_rejected)
        {
            return false;
        }
        region.name.take_if(|name| !taken.insert(name.clone()));
        region.name.is_some() || at_the_face.next().is_none()
    });
    regions
}

/// The region for a face that has one from an earlier run.
fn seen_again(
    mut region: OurRegion,
    face: OurRegion,
    people: Option<&HashSet<String>>,
) -> OurRegion {
    let Some(people) = people else {
        let is_another_searchs = region.finder.is_some() && region.finder != face.finder;
        return if region.name.is_some() || is_another_searchs {
            region
        } else {
            face
        };
    };
    // A run can tell that a face is not somebody only if it knows that person.
    region.name.take_if(|name| people.contains(name));
    OurRegion {
        name: face.name.or(region.name),
        ..region
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::xmp::area::Area;

    fn at(x: f64) -> Area {
        Area {
            middle: [x, 0.5],
            size: [0.1, 0.1],
        }
    }

    fn ours(x: f64, name: &str, finder: &str) -> OurRegion {
        let name = (!name.is_empty()).then(|| name.into());
        OurRegion {
            area: at(x),
            name,
            finder: Some(finder.into()),
            fingerprint: None,
        }
    }

    fn identify(
        earlier: Vec<OurRegion>,
        theirs: &[TheirRegion],
        faces: Vec<OurRegion>,
        known: &str,
    ) -> Vec<OurRegion> {
        let people = known.split(' ').map(String::from).collect();
        merge(
            earlier,
            theirs,
            Findings {
                faces,
                finder: "cnn",
                people: Some(&people),
            },
        )
    }

    #[test]
    fn a_search_takes_back_only_its_own_nameless_finds() {
        let earlier = vec![
            ours(0.1, "", "cnn"),
            ours(0.3, "", "yunet"),
            ours(0.5, "A", "cnn"),
        ];
        let merged = merge(
            earlier.clone(),
            &[],
            Findings {
                faces: Vec::new(),
                finder: "cnn",
                people: None,
            },
        );
        assert_eq!(merged, earlier[1..]);
        assert_eq!(identify(earlier.clone(), &[], Vec::new(), "A"), earlier);
    }

    #[test]
    fn a_name_goes_only_if_the_run_knows_that_person() {
        let earlier = vec![ours(0.1, "A", "yunet"), ours(0.3, "B", "yunet")];
        let merged = identify(
            earlier,
            &[],
            vec![ours(0.11, "", "cnn"), ours(0.31, "", "cnn")],
            "B",
        );
        assert_eq!(merged, [ours(0.1, "A", "yunet"), ours(0.3, "", "yunet")]);
    }

    #[test]
    fn what_the_user_has_said_of_a_face_stands() {
        let theirs = |face: Option<Area>, name: Option<&str>| TheirRegion {
            face,
            name: name.map(String::from),
            is_rejected: name.is_none(),
        };
        let with =
            |region: TheirRegion| identify(Vec::new(), &[region], vec![ours(0.5, "A", "cnn")], "A");
        assert_eq!(with(theirs(Some(at(0.5)), None)), []);
        assert_eq!(
            with(theirs(
                Some(Area {
                    size: [0.2, 0.2],
                    ..at(0.52)
                }),
                Some("B")
            )),
            []
        );
        // A pet may have a person's name.
        assert_eq!(with(theirs(None, Some("A"))), [ours(0.5, "A", "cnn")]);
    }

    #[test]
    fn a_name_is_on_one_face() {
        let moved = identify(
            vec![ours(0.1, "A", "yunet")],
            &[],
            vec![ours(0.5, "A", "cnn")],
            "A",
        );
        assert_eq!(moved, [ours(0.1, "", "yunet"), ours(0.5, "A", "cnn")]);

        let theirs = [TheirRegion {
            face: Some(at(0.1)),
            name: Some("A".into()),
            is_rejected: false,
        }];
        let faces = vec![ours(0.1, "B", "cnn"), ours(0.5, "A", "cnn")];
        assert_eq!(
            identify(Vec::new(), &theirs, faces, "A B"),
            [ours(0.5, "", "cnn")]
        );
    }
}
