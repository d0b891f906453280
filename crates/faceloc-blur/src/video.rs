//! The copy of a video, whose frames have been searched and are now decoded again to be changed.

use std::collections::BTreeMap;
use std::path::Path;

use faceloc::hide::Hider;
use faceloc::internal::hide_in_plane;
use faceloc_saving::Replacement;
use faceloc_video::{
    Container, DecodeOptions, EditableFrame, Flatten, FrameReader, Rewrite, UnreadableTrack,
    VideoFile, VideoTrack,
};

use crate::error::CopyError;
use crate::finder::Finder;
use crate::following::Follower;
use crate::marks::{MarkedPicture, Marks, as_frames};
use crate::panorama::repeated_beyond_seam;
use crate::selection::Selection;
use crate::thorough_search::ThoroughSearch;

/// The time and the boxes of each frame, by the number of a video track.
type FramesByTrack = BTreeMap<usize, Vec<(f64, Marks)>>;

/// The faces that the search of one video has found.
///
/// Every video track needs a pass over all its frames. A track with transparency has two.
#[derive(Default)]
pub struct VideoFaces {
    passes: Vec<Pass>,
}

struct Pass {
    track: usize,
    follower: Follower,
}

impl VideoFaces {
    /// Starts a pass over the video track with this [number](VideoTrack::number).
    pub fn start_pass(&mut self, track: usize) {
        let follower = Follower::default();
        self.passes.push(Pass { track, follower });
    }

    /// What takes the frames of the current pass.
    pub fn follower(&mut self) -> Option<&mut Follower> {
        Some(&mut self.passes.last_mut()?.follower)
    }

    /// Adds a pass for the faces that a 360° track's left and right edges cut in two.
    fn search_seam(
        &mut self,
        track: &VideoTrack,
        search: ThoroughSearch<'_>,
    ) -> Result<(), CopyError> {
        for flatten in [Flatten::FullStrength, Flatten::OnGray] {
            let mut frames = FrameReader::start(track, flatten)?.with_cut_detection();
            let mut follower = Follower::default();
            while let Some(frame) = frames.next_frame()? {
                let faces = search.on_the_seam(&frame.image.into_rgb()?)?;
                follower.add_frame(frame.time, frame.is_cut, faces, search.selection);
            }
            let track = track.number();
            self.passes.push(Pass { track, follower });
            if !frames.has_met_transparency() {
                break;
            }
        }
        Ok(())
    }

    /// Joins what all the passes over each track have to hide.
    fn into_frames(self, selection: Option<&Selection>) -> FramesByTrack {
        let mut frames = FramesByTrack::new();
        let mut next_track = 0;
        for pass in self.passes {
            let of_track = frames.entry(pass.track).or_default();
            let of_pass = pass.follower.finish(selection, &mut next_track);
            for (number, (time, more)) in of_pass.into_iter().enumerate() {
                let Some((_, marks)) = of_track.get_mut(number) else {
                    of_track.push((time, more));
                    continue;
                };
                marks.hidden.extend(more.hidden);
                marks.shown.extend(more.shown);
            }
        }
        frames
    }
}

pub fn copy_video(
    finder: Finder<'_>,
    hider: Hider,
    input: &Path,
    options: DecodeOptions,
    faces: VideoFaces,
    target: &Path,
) -> Result<Vec<MarkedPicture>, CopyError> {
    let container = Container::of(target).ok_or(CopyError::NotAVideoEnding)?;
    let video = VideoFile::open(input, options)?;
    let all_tracks = video.all_tracks()?;
    for UnreadableTrack { number, error } in all_tracks.unreadable {
        let input = input.display();
        let ordinal = number + 1;
        log::warn!("{input}: its track of pictures {ordinal} is left out: {error}");
    }
    let tracks = all_tracks.readable;

    let frames = marked_frames(faces, &tracks, finder)?;
    let track_numbers = tracks.iter().map(VideoTrack::number);
    if !track_numbers.eq(frames.keys().copied()) {
        return Err(CopyError::TracksChanged);
    }

    let (file, unfinished_path) = Replacement::for_another_program(target)?;
    let rewrite = Rewrite::new(&video, &tracks, &unfinished_path, container)?;
    let frame_counts = rewrite.run(|frame| hide_in_frame(frame, &frames, &tracks, hider))?;
    for (now, of_track) in frame_counts.into_iter().zip(frames.values()) {
        let searched = of_track.len();
        match finder {
            _ if now == searched => {}
            Finder::Search(_) => return Err(CopyError::FrameCountChanged { searched, now }),
            Finder::Listed(_) => {
                return Err(CopyError::OtherFrameCount {
                    listed: searched,
                    now,
                });
            }
        }
    }
    file.finish()?;

    let of_track =
        |(track, frames): (&VideoTrack, _)| as_frames(track.number(), track.shown_size(), frames);
    Ok(tracks
        .iter()
        .zip(frames.into_values())
        .flat_map(of_track)
        .collect())
}

fn marked_frames(
    mut faces: VideoFaces,
    tracks: &[VideoTrack],
    finder: Finder<'_>,
) -> Result<FramesByTrack, CopyError> {
    match finder {
        Finder::Search(search) => {
            for track in tracks.iter().filter(|track| track.has_seam()) {
                faces.search_seam(track, search)?;
            }
            Ok(faces.into_frames(search.selection))
        }
        Finder::Listed(listed) => {
            listed.check_streams(&Vec::from_iter(tracks.iter().map(VideoTrack::number)))?;
            let frames_of = |track: &VideoTrack| {
                let stream = track.number();
                let count = listed.frame_count(stream);
                Ok((stream, listed.frames(stream, track.shown_size(), count)?))
            };
            tracks.iter().map(frames_of).collect()
        }
    }
}

fn hide_in_frame(
    frame: EditableFrame<'_>,
    frames: &FramesByTrack,
    tracks: &[VideoTrack],
    hider: Hider,
) {
    // A frame that the search has not seen makes the whole copy fail afterwards.
    let Some((_, marks)) = frames[&frame.track].get(frame.number) else {
        return;
    };
    let mut boxes = marks.boxes();
    if let Some(track) = tracks
        .iter()
        .find(|it| it.number() == frame.track && it.has_seam())
    {
        let [width, _] = track.shown_size();
        boxes = repeated_beyond_seam(&boxes, width);
    }
    for plane in frame.planes {
        hide_in_plane(hider, plane, &boxes, frame.pixel_size);
    }
}

#[cfg(test)]
mod tests {
    use faceloc::{Face, Rect};

    use super::*;
    use crate::selection::judged;

    #[test]
    fn the_passes_over_a_track_are_joined_and_tracks_are_kept_apart() {
        let face = Rect {
            left: 0,
            top: 0,
            right: 10,
            bottom: 10,
        };
        let mut faces = VideoFaces::default();
        for (track, found) in [(0, Some(face)), (0, Some(face.shifted(50, 0))), (2, None)] {
            let found = found.map(|rect| Face::new(rect, 1.0).into());
            faces.start_pass(track);
            let follower = faces.follower().unwrap();
            follower.add_frame(0.0, false, judged(found.as_slice(), None), None);
        }
        let frames = faces.into_frames(None);
        let hidden = frames[&0][0].1.hidden.iter();
        let places: Vec<_> = hidden.map(|mark| (mark.rect.left, mark.track)).collect();
        assert_eq!(places, [(0.0, Some(0)), (50.0, Some(1))]);
        assert_eq!(frames[&2], [(0.0, Marks::default())]);
    }
}
