//! The copy of an animated GIF, PNG or WebP.
//!
//! As a video is, it is read twice: once to follow its faces, and once to hide them. So memory holds a few frames,
//! however many there are.

use anyhow::Result;
use faceloc::internal::Outline;
use faceloc::{Error, Face, Tracker};
use faceloc_formats::{Delay, Frame};

use super::note_if_faceless;
use super::photo::PhotoCopy;
use faceloc::Rect;
use faceloc::hide::Sightings;
use faceloc_formats::encode::{Animation, AnimationWriter, Timing};

/// Viewers show a frame whose delay is at most the first of these for the second, in seconds.
const IGNORED_DELAY: f64 = 0.01;
const USUAL_DELAY: f64 = 0.1;

/// What the first reading finds.
struct Survey {
    /// Those to hide in each frame.
    boxes: Vec<Vec<Rect<f32>>>,
    has_alpha: bool,
}

impl PhotoCopy<'_> {
    pub fn save_animation(&self) -> Result<()> {
        let Survey { boxes, has_alpha } = self.survey()?;
        note_if_faceless(self.input, boxes.iter().all(Vec::is_empty));
        let animation = Animation {
            width: self.file.width(),
            height: self.file.height(),
            has_alpha,
            profile: self.file.color_profile(),
            timing: Timing {
                frames: boxes.len(),
                plays: self.file.plays(),
            },
        };
        self.write_in_parts(|to| {
            let mut writer = self.saving(AnimationWriter::new(
                to,
                animation,
                &self.tags,
                self.format,
                self.target,
            ))?;
            for (frame, boxes) in self.file.frames().map_err(Error::from)?.zip(&boxes) {
                let Frame { mut raster, delay } = frame.map_err(Error::from)?;
                let original = self.original_for_palette(&raster);
                self.hide(&mut raster, boxes);
                self.saving(writer.add(raster, original.as_ref(), delay))?;
            }
            self.saving(writer.finish())
        })
    }

    fn survey(&self) -> Result<Survey> {
        let mut tracker = Tracker::new();
        let mut sightings = Sightings::default();
        let mut time = 0.0;
        let mut has_alpha = false;
        for frame in self.file.frames().map_err(Error::from)? {
            let Frame { raster, delay } = frame.map_err(Error::from)?;
            let faces = self.looking.faces(&raster, None)?;
            sightings.add_frame(time, followed(&mut tracker, faces, time));
            time += shown_seconds(delay);
            has_alpha |= raster.alpha.is_some();
        }
        Ok(Survey {
            boxes: sightings.boxes_to_hide(),
            has_alpha,
        })
    }
}

fn shown_seconds(delay: Delay) -> f64 {
    if delay.seconds() <= IGNORED_DELAY {
        USUAL_DELAY
    } else {
        delay.seconds()
    }
}

/// Gives the faces of the next frame their tracks.
pub fn followed(tracker: &mut Tracker, faces: Vec<Face>, time: f64) -> Vec<(u64, Rect<f32>)> {
    let outline = |face: &Face| Outline {
        rect: face.unclipped.map(f64::from),
        keypoints: None,
    };
    let mut outlines: Vec<Outline> = faces.iter().map(outline).collect();
    let tracks = faceloc::internal::follow_outlines(tracker, &mut outlines, time);
    tracks
        .into_iter()
        .zip(faces.iter().map(|face| face.unclipped))
        .collect()
}
