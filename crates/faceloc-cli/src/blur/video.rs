//! The copy of a video.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use faceloc_saving::Replacement;

use super::cannot_save;
use super::looking::Looking;
use super::{Blurrer, note_if_faceless, panorama, seam};
use faceloc::Rect;
use faceloc::hide::Sightings;
use faceloc_scan::{Row, Scanner};
use faceloc_video::{Container, EditableFrame, Rewrite, UnreadableTrack, VideoFile, VideoTrack};

/// What the search of one video has found so far. Each of its tracks of pictures is read once, or twice if it has
/// transparency, and comes with its number.
#[derive(Default)]
pub struct Passes(Vec<(usize, Sightings)>);

/// For each track of pictures, the boxes to hide in each frame.
type Boxes = BTreeMap<usize, Vec<Vec<Rect<f32>>>>;

impl Passes {
    fn boxes_to_hide(self) -> Boxes {
        let mut boxes = Boxes::new();
        for (track, sightings) in self.0 {
            let cover = sightings.boxes_to_hide();
            let frames = boxes.entry(track).or_default();
            frames.resize(frames.len().max(cover.len()), Vec::new());
            frames
                .iter_mut()
                .zip(cover)
                .for_each(|(frame, more)| frame.extend(more));
        }
        boxes
    }
}

impl Blurrer {
    /// Gathers a video's faces, and writes its copy after the last frame.
    pub(super) fn take_frame(&self, row: &mut Row, passes: &mut Passes, searcher: &Scanner) {
        let (Some(moment), Ok(found)) = (row.moment, &row.result) else {
            // A video may have failed midway.
            *passes = Passes::default();
            return;
        };
        if moment.frame == 0 {
            passes.0.push((moment.stream, Sightings::default()));
        }
        if let Some((_, sightings)) = passes.0.last_mut() {
            let faces = found.faces.iter();
            sightings.add_frame(
                moment.time,
                faces.map(|it| (it.track.unwrap_or_default(), it.face.unclipped)),
            );
        }
        if moment.is_last {
            let input = &row.origin.path;
            let passes = std::mem::take(passes);
            let save = |target| {
                self.save_video(input, target, passes, searcher)
                    .with_context(|| cannot_save(target))
            };
            if let Err(error) = self.targets.of(input).and_then(save) {
                row.note_unsaved(error.as_ref());
            }
        }
    }

    /// Adds the faces across the seam of each track that has one to those of the `passes`.
    fn boxes_to_hide(
        &self,
        mut passes: Passes,
        tracks: &[VideoTrack],
        searcher: &Scanner,
    ) -> Result<Boxes> {
        let looking = Looking {
            detector: searcher.detector(),
            upsample: self.upsample,
            hiding: self.hiding,
            has_seam: true,
            pixel_aspect: 1.0,
        };
        let round_tracks = || tracks.iter().filter(|pictures| pictures.has_seam());
        for pictures in round_tracks() {
            passes.0.extend(
                seam::sightings(pictures, looking)?
                    .into_iter()
                    .map(|seen| (pictures.number(), seen)),
            );
        }
        let mut boxes = passes.boxes_to_hide();
        for pictures in round_tracks() {
            let [width, _] = pictures.shown_size();
            for frame in boxes.entry(pictures.number()).or_default() {
                *frame = panorama::across_the_seam(frame, width);
            }
        }
        Ok(boxes)
    }

    fn save_video(
        &self,
        input: &Path,
        target: &Path,
        passes: Passes,
        searcher: &Scanner,
    ) -> Result<()> {
        let container = Container::of(target).context("its ending is not a video's")?;
        let video = VideoFile::open(input, searcher.decode_options())?;
        let tracks = video.all_tracks()?;
        for UnreadableTrack { number, error } in &tracks.unreadable {
            log::warn!(
                "{}: its track of pictures {} is left out: {error}",
                input.display(),
                number + 1
            );
        }
        let boxes = self.boxes_to_hide(passes, &tracks.readable, searcher)?;
        note_if_faceless(input, boxes.values().flatten().all(Vec::is_empty));
        let numbers = tracks.readable.iter().map(|pictures| pictures.number());
        ensure!(
            numbers.eq(boxes.keys().copied()),
            "it had other tracks of pictures when it was searched"
        );

        let (file, hidden_path) = Replacement::for_another_program(target)?;
        let hide = |EditableFrame {
                        track,
                        number: frame,
                        planes,
                        pixel_size,
                    }: EditableFrame<'_>| {
            let boxes = boxes[&track].get(frame).map_or(&[][..], Vec::as_slice);
            planes.into_iter().for_each(|plane| {
                faceloc::internal::hide_in_plane(self.hiding, plane, boxes, pixel_size)
            });
        };
        let counts = Rewrite::new(&video, &tracks.readable, &hidden_path, container)?.run(hide)?;
        for (count, searched) in counts.into_iter().zip(boxes.values().map(Vec::len)) {
            ensure!(
                count == searched,
                "it had {searched} frames when it was searched, and {count} now"
            );
        }
        Ok(file.finish().map(drop)?)
    }
}
