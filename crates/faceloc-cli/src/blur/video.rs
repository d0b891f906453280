//! The copy of a video.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use faceloc::saving::Replacement;

use super::cover::Sightings;
use super::hide::Edges;
use super::{Blurrer, note_if_faceless};
use crate::detect::Row;
use crate::names::cannot_save;
use crate::video::{Container, Limits, Rewrite};

impl Blurrer {
    /// Gathers a video's faces, and writes its copy after the last frame.
    pub(super) fn take_frame(&self, row: &mut Row, sightings: &mut Sightings, limits: Limits) {
        let (Some(moment), Ok(found)) = (row.moment, &row.result) else { return };
        if moment.frame == 0 {
            *sightings = Sightings::default();
        }
        sightings.add_frame(moment.time, &found.faces);
        if moment.is_last {
            let (input, boxes) = (&row.origin.path, std::mem::take(sightings).cover());
            note_if_faceless(input, boxes.iter().all(Vec::is_empty));
            let save = |target| self.save_video(input, target, &boxes, limits).with_context(|| cannot_save(target));
            row.note_saving(self.targets.of(input).and_then(save));
        }
    }

    /// `boxes` has those of each frame.
    fn save_video(&self, input: &Path, target: &Path, boxes: &[Vec<Edges>], limits: Limits) -> Result<()> {
        let container = Container::of(target).context("its ending is not a video's")?;
        let (file, hidden_path) = Replacement::for_another_program(target)?;
        let count = Rewrite { input, output: &hidden_path, container, limits }.run(|frame, planes| {
            for plane in planes {
                self.hiding.hide(plane, boxes.get(frame).map_or(&[], Vec::as_slice));
            }
        })?;
        ensure!(count == boxes.len(), "it had {} frames when it was searched, and {count} now", boxes.len());
        Ok(file.finish().map(drop)?)
    }
}
