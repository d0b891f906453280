//! Decides which regions faceloc has in a sidecar after a run: the faces that it has just found,
//! and those of earlier runs that still hold.

use std::collections::HashSet;

use super::area::Area;
use super::region::{OurRegion, TheirRegion};

/// What this run knows of a photo.
pub struct Findings<'a> {
    /// The faces, with the names that this run gives them.
    pub faces: Vec<OurRegion>,
    /// The description of this run's search.
    pub search: &'a str,
    /// All the people whom this run could have named, if it names faces at all.
    pub known_people: Option<&'a HashSet<String>>,
    /// The faces that are too doubtful to be given a name, each with a person whom it may show.
    pub doubts: Vec<(Area, &'a str)>,
}

/// Our regions after the run: first those of `earlier` runs that stay, and then the new faces.
pub fn merge(
    earlier: Vec<OurRegion>,
    theirs: &[&TheirRegion],
    findings: Findings<'_>,
) -> Vec<OurRegion> {
    give_way_to(theirs, with_earlier(earlier, findings))
}

fn with_earlier(earlier: Vec<OurRegion>, mut findings: Findings<'_>) -> Vec<OurRegion> {
    let mut faces = std::mem::take(&mut findings.faces);
    let new_names: HashSet<String> = faces.iter().filter_map(|face| face.name.clone()).collect();

    let mut regions = Vec::new();
    for mut region in earlier {
        // A person is in a photo once, so a name that this run gives to a face moves there.
        region.name.take_if(|name| new_names.contains(name));

        let is_same_face = |face: &OurRegion| face.area.is_same_face(region.area);
        if let Some(index) = faces.iter().position(is_same_face) {
            let face = faces.remove(index);
            regions.push(found_again(region, face, &findings));
            continue;
        }
        // The same search, now with a higher threshold, takes back its own nameless finds. Every
        // other region that this run has missed stays.
        let is_taken_back = findings.known_people.is_none()
            && region.name.is_none()
            && region.search.as_deref() == Some(findings.search);
        if !is_taken_back {
            regions.push(region);
        }
    }
    regions.extend(faces);
    regions
}

/// The region for a `face` that has one from an `earlier` run.
fn found_again(mut earlier: OurRegion, face: OurRegion, findings: &Findings<'_>) -> OurRegion {
    let Some(known_people) = findings.known_people else {
        let is_from_another_search = earlier.search.is_some() && earlier.search != face.search;
        let stays = earlier.name.is_some() || is_from_another_search;
        return if stays { earlier } else { face };
    };
    // A run can tell that a face is not somebody only if it knows that person.
    let is_doubtful = |name: &str| findings.doubts.contains(&(face.area, name));
    earlier
        .name
        .take_if(|name| known_people.contains(name) && !is_doubtful(name));
    OurRegion {
        name: face.name.or(earlier.name),
        ..earlier
    }
}

/// What the user or the photo says of a face or a name counts for more than what faceloc has found.
fn give_way_to(theirs: &[&TheirRegion], ours: Vec<OurRegion>) -> Vec<OurRegion> {
    let their_faces = theirs.iter().filter(|region| region.face.is_some());
    let mut taken_names: HashSet<String> =
        their_faces.filter_map(|face| face.name.clone()).collect();

    let mut kept = Vec::new();
    for mut region in ours {
        let at_this_face = || theirs.iter().filter(|other| other.marks(region.area));
        let is_marked = at_this_face().next().is_some();
        let is_settled = at_this_face().any(|other| other.name.is_some() || other.is_rejected);
        if is_settled {
            continue;
        }
        if let Some(name) = &region.name
            && !taken_names.insert(name.clone())
        {
            region.name = None;
        }
        // Beside a nameless region of theirs, ours adds something only if it has a name.
        if region.name.is_some() || !is_marked {
            kept.push(region);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(middle_x: f64) -> Area {
        Area {
            middle_x,
            middle_y: 0.5,
            width: 0.1,
            height: 0.1,
        }
    }

    /// An empty `name` stands for none.
    fn ours(x: f64, name: &str, search: &str) -> OurRegion {
        OurRegion {
            area: at(x),
            name: (!name.is_empty()).then(|| name.into()),
            search: Some(search.into()),
            fingerprint: None,
        }
    }

    /// A region without a name is one from which the user has taken ours.
    fn theirs(face: Option<Area>, name: Option<&str>) -> TheirRegion {
        TheirRegion {
            face,
            name: name.map(String::from),
            is_rejected: name.is_none(),
        }
    }

    /// Merges as a run does that knows the people in `known`, which are separated by spaces.
    fn identify(
        earlier: Vec<OurRegion>,
        theirs: &[&TheirRegion],
        faces: Vec<OurRegion>,
        known: &str,
    ) -> Vec<OurRegion> {
        let known_people = known.split(' ').map(String::from).collect();
        let findings = Findings {
            faces,
            search: "cnn",
            known_people: Some(&known_people),
            doubts: Vec::new(),
        };
        merge(earlier, theirs, findings)
    }

    #[test]
    fn a_search_takes_back_only_its_own_nameless_finds() {
        let earlier = vec![
            ours(0.1, "", "cnn"),
            ours(0.3, "", "yunet"),
            ours(0.5, "A", "cnn"),
        ];
        let nothing_found = Findings {
            faces: Vec::new(),
            search: "cnn",
            known_people: None,
            doubts: Vec::new(),
        };
        assert_eq!(merge(earlier.clone(), &[], nothing_found), earlier[1..]);
        assert_eq!(identify(earlier.clone(), &[], Vec::new(), "A"), earlier);
    }

    #[test]
    fn a_doubt_keeps_a_name_on_its_own_face_alone() {
        let known_people = ["A", "B"].map(String::from).into();
        let findings = Findings {
            faces: vec![ours(0.1, "", "cnn"), ours(0.3, "", "cnn")],
            search: "cnn",
            known_people: Some(&known_people),
            doubts: vec![(at(0.1), "B"), (at(0.1), "A")],
        };
        let earlier = vec![ours(0.1, "A", "cnn"), ours(0.3, "B", "cnn")];
        let expected = [ours(0.1, "A", "cnn"), ours(0.3, "", "cnn")];
        assert_eq!(merge(earlier, &[], findings), expected);
    }

    #[test]
    fn a_name_goes_only_if_the_run_knows_that_person() {
        let earlier = vec![ours(0.1, "A", "yunet"), ours(0.3, "B", "yunet")];
        let faces = vec![ours(0.11, "", "cnn"), ours(0.31, "", "cnn")];
        let merged = identify(earlier, &[], faces, "B");
        assert_eq!(merged, [ours(0.1, "A", "yunet"), ours(0.3, "", "yunet")]);
    }

    #[test]
    fn what_the_user_has_said_of_a_face_stands() {
        let beside = |region: TheirRegion| {
            identify(Vec::new(), &[&region], vec![ours(0.5, "A", "cnn")], "A")
        };
        let head_and_shoulders = Area {
            width: 0.2,
            height: 0.2,
            ..at(0.52)
        };
        assert_eq!(beside(theirs(Some(at(0.5)), None)), []);
        assert_eq!(beside(theirs(Some(head_and_shoulders), Some("B"))), []);
        // A pet may have a person's name.
        assert_eq!(beside(theirs(None, Some("A"))), [ours(0.5, "A", "cnn")]);
    }

    #[test]
    fn a_name_is_on_one_face() {
        let earlier = vec![ours(0.1, "A", "yunet")];
        let moved = identify(earlier, &[], vec![ours(0.5, "A", "cnn")], "A");
        assert_eq!(moved, [ours(0.1, "", "yunet"), ours(0.5, "A", "cnn")]);

        let named_by_user = theirs(Some(at(0.1)), Some("A"));
        let faces = vec![ours(0.1, "B", "cnn"), ours(0.5, "A", "cnn")];
        let merged = identify(Vec::new(), &[&named_by_user], faces, "A B");
        assert_eq!(merged, [ours(0.5, "", "cnn")]);
    }
}
