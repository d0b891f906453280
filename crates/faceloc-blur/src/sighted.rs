//! A face that has been found, and the verdict on it.

use std::sync::Arc;

use faceloc::{DescribedFace, Rect};

/// What one picture of a face says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// It is surely of somebody who may be shown.
    Show,
    /// It is surely of somebody who has to be hidden.
    Hide,
    /// It is a good picture, and could be of either.
    Doubt,
    /// It is too small or too blurred to say anything.
    Unclear,
    /// The user has deleted its crop, or has given that to somebody who is not to be shown.
    Deleted,
}

/// A face that has been found and judged.
#[derive(Clone, Debug)]
pub struct Sighted {
    /// Its unclipped box.
    pub rect: Rect<f32>,
    pub score: f32,
    pub verdict: Verdict,
    /// The known person that it is taken for, and its distance to them.
    pub person: Option<(Arc<str>, f64)>,
    /// Its embedding or encoding, which is empty if everybody is hidden.
    pub numbers: Box<[f32]>,
    /// Whether a crop that the user has kept was cut at its place.
    pub is_kept: bool,
}

impl Sighted {
    pub fn of(found: &DescribedFace, verdict: Verdict, numbers: &[f32]) -> Self {
        Self {
            rect: found.face.unclipped,
            score: found.face.score,
            verdict,
            person: None,
            numbers: numbers.into(),
            is_kept: false,
        }
    }

    #[cfg(test)]
    pub fn made_up(verdict: Verdict, numbers: [f32; 2]) -> Self {
        let face = faceloc::Face::new(Rect::default(), 1.0);
        Self::of(&face.into(), verdict, &numbers)
    }

    pub fn name(&self) -> Option<Arc<str>> {
        self.person.as_ref().map(|(name, _)| name.clone())
    }
}
