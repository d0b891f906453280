//! The copy of a video, whose frames have been searched and are now decoded again to be changed.

use std::collections::BTreeMap;
use std::path::Path;

use faceloc::Rect;
use faceloc::hide::{Hider, Sightings};
use faceloc::internal::hide_in_plane;
use faceloc_saving::Replacement;
use faceloc_video::{
    Container, DecodeOptions, EditableFrame, Flatten, FrameReader, Rewrite, UnreadableTrack,
    VideoFile, VideoTrack,
};

use crate::error::CopyError;
use crate::following::Follower;
use crate::panorama::repeated_beyond_seam;
use crate::thorough_search::{ThoroughSearch, note_faceless};

/// The boxes to hide, by the number of a video track and then by frame.
type BoxesByTrack = BTreeMap<usize, Vec<Vec<Rect<f32>>>>;

/// The faces that the search of one video has found.
///
/// Every video track needs a pass over all its frames. A track with transparency has two.
#[derive(Debug, Default)]
pub struct VideoFaces {
    passes: Vec<Pass>,
}

#[derive(Debug)]
struct Pass {
    track: usize,
    sightings: Sightings,
}

impl VideoFaces {
    /// Starts a pass over the video track with this [number](VideoTrack::number).
    pub fn start_pass(&mut self, track: usize) {
        let sightings = Sightings::new();
        self.passes.push(Pass { track, sightings });
    }

    /// Adds the next frame of the current pass, as [`Sightings::add_frame`] does.
    pub fn add_frame(&mut self, seconds: f64, faces: impl IntoIterator<Item = (u64, Rect<f32>)>) {
        if let Some(pass) = self.passes.last_mut() {
            pass.sightings.add_frame(seconds, faces);
        }
    }

    /// Adds a pass for the faces that a 360° track's left and right edges cut in two.
    fn search_seam(
        &mut self,
        track: &VideoTrack,
        search: ThoroughSearch<'_>,
    ) -> Result<(), CopyError> {
        for flatten in [Flatten::FullStrength, Flatten::OnGray] {
            let mut frames = FrameReader::start(track, flatten)?;
            let mut follower = Follower::default();
            while let Some(frame) = frames.next_frame()? {
                let image = frame.image.into_rgb()?;
                follower.add_frame(frame.time, search.on_the_seam(&image)?);
            }
            self.passes.push(Pass {
                track: track.number(),
                sightings: follower.sightings,
            });
            if !frames.has_met_transparency() {
                break;
            }
        }
        Ok(())
    }

    /// Joins what all the passes over each track have to hide.
    fn into_boxes(self) -> BoxesByTrack {
        let mut boxes = BoxesByTrack::new();
        for pass in self.passes {
            let of_pass = pass.sightings.boxes_to_hide();
            let of_track = boxes.entry(pass.track).or_default();
            of_track.resize(of_track.len().max(of_pass.len()), Vec::new());
            for (frame, more) in of_track.iter_mut().zip(of_pass) {
                frame.extend(more);
            }
        }
        boxes
    }
}

pub fn copy_video(
    search: ThoroughSearch<'_>,
    input: &Path,
    options: DecodeOptions,
    faces: VideoFaces,
    target: &Path,
) -> Result<(), CopyError> {
    let container = Container::of(target).ok_or(CopyError::NotAVideoEnding)?;
    let video = VideoFile::open(input, options)?;
    let all_tracks = video.all_tracks()?;
    for UnreadableTrack { number, error } in all_tracks.unreadable {
        let input = input.display();
        let ordinal = number + 1;
        log::warn!("{input}: its track of pictures {ordinal} is left out: {error}");
    }
    let tracks = all_tracks.readable;

    let boxes = boxes_to_hide(faces, &tracks, search)?;
    if boxes.values().flatten().all(Vec::is_empty) {
        note_faceless(input);
    }
    let track_numbers = tracks.iter().map(VideoTrack::number);
    if !track_numbers.eq(boxes.keys().copied()) {
        return Err(CopyError::TracksChanged);
    }

    let (file, unfinished_path) = Replacement::for_another_program(target)?;
    let rewrite = Rewrite::new(&video, &tracks, &unfinished_path, container)?;
    let frame_counts = rewrite.run(|frame| hide_in_frame(frame, &boxes, search.hider))?;
    for (now, of_track) in frame_counts.into_iter().zip(boxes.values()) {
        let searched = of_track.len();
        if now != searched {
            return Err(CopyError::FrameCountChanged { searched, now });
        }
    }
    file.finish()?;
    Ok(())
}

fn boxes_to_hide(
    mut faces: VideoFaces,
    tracks: &[VideoTrack],
    search: ThoroughSearch<'_>,
) -> Result<BoxesByTrack, CopyError> {
    let tracks_with_seam = || tracks.iter().filter(|track| track.has_seam());
    for track in tracks_with_seam() {
        faces.search_seam(track, search)?;
    }
    let mut boxes = faces.into_boxes();
    for track in tracks_with_seam() {
        let [width, _] = track.shown_size();
        for frame in boxes.entry(track.number()).or_default() {
            *frame = repeated_beyond_seam(frame, width);
        }
    }
    Ok(boxes)
}

fn hide_in_frame(frame: EditableFrame<'_>, boxes: &BoxesByTrack, hider: Hider) {
    // A frame that the search has not seen makes the whole copy fail afterwards.
    let Some(boxes) = boxes[&frame.track].get(frame.number) else {
        return;
    };
    for plane in frame.planes {
        hide_in_plane(hider, plane, boxes, frame.pixel_size);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_passes_over_a_track_are_joined_and_tracks_are_kept_apart() {
        let face = Rect {
            left: 0.0,
            top: 0.0,
            right: 10.0,
            bottom: 10.0,
        };
        let other_face = face.shifted(50.0, 0.0);
        let mut faces = VideoFaces::default();
        for (track, found) in [(0, Some(face)), (0, Some(other_face)), (2, None)] {
            faces.start_pass(track);
            faces.add_frame(0.0, found.map(|face| (0, face)));
        }
        let expected = [(0, vec![vec![face, other_face]]), (2, vec![vec![]])];
        assert_eq!(faces.into_boxes(), expected.into());
    }
}
