//! A track as it is seen, in steps, and as it has been judged, in parts.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use faceloc::Rect;

use crate::sighted::{Sighted, Verdict};

#[derive(Clone, Copy)]
pub struct Frame {
    /// When it is shown, in seconds.
    pub time: f64,
    /// How many cuts come before it.
    pub shot: usize,
}

/// How a face is linked to the one before it in its track, from the surest link to none.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Link {
    Unbroken,
    /// The face was missed in some frames between the two.
    Gap,
    /// The face looks very different.
    Leap,
    /// The face is the first of its track in its shot.
    Cut,
}

/// A track's face in one frame.
pub struct Step {
    pub frame: usize,
    pub face: Sighted,
    pub link: Link,
}

/// The number of a frame, and a box in it.
pub type BoxInFrame = (usize, Rect<f32>);

/// Some steps of a track that are of one person, and are all shown or all hidden. So a user's
/// correction to one part holds for one person.
pub struct Part {
    /// It has at least one.
    pub boxes: Vec<BoxInFrame>,
    /// How it is linked to the part before.
    pub link: Link,
    pub is_shown: bool,
    pub name: Option<Arc<str>>,
}

impl Part {
    /// Splits a track wherever it may pass to another person, or its verdict changes.
    pub fn all_of(steps: &[Step], shown: &[bool]) -> Vec<Self> {
        let mut parts = Vec::new();
        let mut start = 0;
        for end in 1..=steps.len() {
            let goes_on = |next: &Step| shown[end] == shown[start] && next.link <= Link::Gap;
            if steps.get(end).is_some_and(goes_on) {
                continue;
            }
            let own = &steps[start..end];
            parts.push(Self {
                boxes: own.iter().map(|it| (it.frame, it.face.rect)).collect(),
                link: own[0].link,
                is_shown: shown[start],
                name: name_of(own),
            });
            start = end;
        }
        parts
    }

    pub fn first(&self) -> BoxInFrame {
        self.boxes[0]
    }

    pub fn last(&self) -> BoxInFrame {
        self.boxes[self.boxes.len() - 1]
    }

    pub fn frames(&self) -> RangeInclusive<usize> {
        self.first().0..=self.last().0
    }
}

/// The known person that most of the clear faces are taken for.
fn name_of(steps: &[Step]) -> Option<Arc<str>> {
    let mut votes: BTreeMap<Arc<str>, usize> = BTreeMap::new();
    for name in steps.iter().filter_map(|step| step.face.name()) {
        *votes.entry(name).or_default() += 1;
    }
    let is_clear = |step: &&Step| step.face.verdict != Verdict::Unclear;
    let clear_faces = steps.iter().filter(is_clear).count();
    let (name, _) = votes
        .into_iter()
        .find(|&(_, votes)| 2 * votes > clear_faces)?;
    Some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_named_only_if_most_of_its_faces_are() {
        let step = |frame: usize| {
            let mut face = Sighted::made_up(Verdict::Doubt, [1.0, 0.0]);
            face.person = (frame < 3).then(|| ("Ada".into(), 0.1));
            let link = Link::Unbroken;
            Step { frame, face, link }
        };
        let steps: Vec<Step> = (0..6).map(step).collect();
        let parts = Part::all_of(&steps, &[true, true, false, false, false, false]);
        let names: Vec<_> = parts.iter().map(|part| part.name.as_deref()).collect();
        assert_eq!(names, [Some("Ada"), None]);
    }
}
