//! What a whole run came to.

use std::time::Instant;

use faceloc::Backend;
use faceloc_rows::Row;

/// A run that has been through all its inputs.
#[derive(Clone, Debug)]
pub struct Summary {
    /// What it has met.
    pub counts: Counts,
    /// When it started.
    pub started: Instant,
    /// What the detector ran on at the end, if there was one.
    pub backend: Option<Backend>,
}

impl Summary {
    /// Whether any input has failed, in this run or in one that it went on from.
    pub fn has_failures(&self) -> bool {
        self.counts.failed + self.counts.failed_before > 0
    }
}

/// How many of each thing a run has met.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    /// The images that were searched, not counting frames.
    pub images: u64,
    /// The images that had no face.
    pub faceless_images: u64,
    /// The frames of videos that were searched.
    pub frames: u64,
    /// The faces in all images and frames.
    pub faces: u64,
    /// The rows that are errors, or for which something could not be saved.
    pub failed: u64,
    /// The failed rows whose cause was a shortage of memory or open files.
    pub ran_short: u64,
    /// The files in folders that are no images.
    pub skipped: u64,
    /// The inputs that have their rows from an earlier run.
    pub done_before: u64,
    /// The inputs whose rows from an earlier run are errors.
    pub failed_before: u64,
}

impl Counts {
    /// Counts one more row.
    pub fn add_row(&mut self, row: &Row) {
        self.failed += u64::from(row.failure().is_some());
        self.ran_short += u64::from(row.ran_short());
        let Ok(found) = &row.result else {
            return;
        };
        self.faces += found.faces.len() as u64;
        if row.moment.is_some() {
            self.frames += 1;
        } else {
            self.images += 1;
            self.faceless_images += u64::from(found.faces.is_empty());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use faceloc_rows::{Found, Moment, Origin};

    use super::*;

    fn faceless_row(moment: Option<Moment>) -> Row {
        Row {
            origin: Origin::unstamped("a".into()),
            moment,
            result: Ok(Found::new(1, 1, Vec::new())),
        }
    }

    #[test]
    fn a_frame_is_never_faceless_and_an_unsaved_picture_is_a_failure() {
        let mut counts = Counts::default();
        counts.add_row(&faceless_row(Some(Moment::new(0, 0, 0.0, false))));
        let mut photo = faceless_row(None);
        photo.note_unsaved(&io::Error::from(io::ErrorKind::OutOfMemory));
        counts.add_row(&photo);

        let expected = Counts {
            images: 1,
            faceless_images: 1,
            frames: 1,
            failed: 1,
            ran_short: 1,
            ..Counts::default()
        };
        assert_eq!(counts, expected);
    }
}
