//! The pipeline's source: what there is to do for each input, given the rows of earlier runs.

use std::path::PathBuf;

use faceloc::pipeline::{Source, Turns};

use super::Failure;
use super::earlier::Earlier;
use super::inputs::{Input, Walk};

pub enum Step {
    Search(PathBuf),
    Unreadable(PathBuf, Failure),
    NotAnImage,
    /// It has a row from an earlier run, which may be an error.
    DoneBefore {
        failed: bool,
    },
}

pub struct Steps {
    pub walk: Walk,
    pub earlier: Earlier,
}

impl Source for Steps {
    type Item = Step;

    fn next(&mut self, turns: &Turns) -> Option<Step> {
        loop {
            let (done_before, otherwise) = match self.walk.next(turns)? {
                Input::Image(path) => (self.earlier.take(&path), Step::Search(path)),
                Input::Unreadable(path, failure) => (self.earlier.take(&path), Step::Unreadable(path, failure)),
                Input::Other(path) => {
                    self.earlier.needs_no_row(&path);
                    return Some(Step::NotAnImage);
                }
                Input::Folder(path) => {
                    self.earlier.needs_no_row(&path);
                    continue;
                }
            };
            return Some(done_before.map_or(otherwise, |failed| Step::DoneBefore { failed }));
        }
    }
}
