//! From where faces were found in a video to all that is hidden: also the frames in between, before and after.

use std::collections::BTreeMap;

use faceloc::DescribedFace;

use super::hide::Edges;

/// A face is hidden for this long before it is first found and after it is last, and for at least so many frames.
const LEAD_SECONDS: f64 = 0.2;
const LEAD_FRAMES: usize = 5;

/// A box that moves by more than this share of its side from one frame to the next has jumped.
const MOST_STEP: f32 = 0.4;

/// A face's speed at the end of its track is taken over so many sightings.
const STEADYING: usize = 4;

#[derive(Default)]
pub struct Sightings {
    /// Of each frame.
    times: Vec<f64>,
    tracks: BTreeMap<u64, Vec<Sighting>>,
}

#[derive(Clone, Copy)]
struct Sighting {
    frame: usize,
    edges: Edges,
}

impl Sighting {
    /// Whether `next` is in the next frame, and near.
    fn leads_to(&self, next: &Self) -> bool {
        let side = (self.edges[2] - self.edges[0]).max(self.edges[3] - self.edges[1]);
        next.frame == self.frame + 1
            && self
                .edges
                .iter()
                .zip(next.edges)
                .all(|(edge, next)| (edge - next).abs() <= MOST_STEP * side)
    }
}

impl Sightings {
    pub fn add_frame(&mut self, time: f64, faces: &[DescribedFace]) {
        for DescribedFace { face, track, .. } in faces {
            let sighting = Sighting {
                frame: self.times.len(),
                edges: super::looking::edges_of(face),
            };
            self.tracks
                .entry(track.expect("a frame's faces have tracks"))
                .or_default()
                .push(sighting);
        }
        self.times.push(time);
    }

    /// The boxes to hide in each frame.
    pub fn cover(&self) -> Vec<Vec<Edges>> {
        let mut boxes = vec![Vec::new(); self.times.len()];
        for track in self.tracks.values() {
            track
                .iter()
                .for_each(|seen| boxes[seen.frame].push(seen.edges));
            for pair in track.windows(2) {
                let missed = pair[0].frame + 1..pair[1].frame;
                missed.for_each(|frame| boxes[frame].push(self.along(pair[0], pair[1], frame)));
            }
            // Across a gap or a jump it may be another face, or may not have moved as the bridge does.
            for run in track.chunk_by(Sighting::leads_to) {
                let last = run.len() - 1;
                let inner = STEADYING.min(run.len() - 1);
                self.go_on(run[0], run[inner], (0..run[0].frame).rev(), &mut boxes);
                self.go_on(
                    run[last],
                    run[last - inner],
                    run[last].frame + 1..self.times.len(),
                    &mut boxes,
                );
            }
        }
        boxes
    }

    /// Where a face that goes straight through two sightings is in a frame.
    fn along(&self, from: Sighting, to: Sighting, frame: usize) -> Edges {
        let [start, end, now] = [from.frame, to.frame, frame].map(|frame| self.times[frame]);
        let share = if end == start {
            0.0
        } else {
            ((now - start) / (end - start)) as f32
        };
        std::array::from_fn(|edge| from.edges[edge] + share * (to.edges[edge] - from.edges[edge]))
    }

    /// Covers the `frames` beyond one `end` of a track. The face may stand still there or move on, so both are hidden.
    fn go_on(
        &self,
        end: Sighting,
        inner: Sighting,
        frames: impl Iterator<Item = usize>,
        boxes: &mut [Vec<Edges>],
    ) {
        let is_near = |frame: &usize| {
            frame.abs_diff(end.frame) <= LEAD_FRAMES
                || (self.times[*frame] - self.times[end.frame]).abs() <= LEAD_SECONDS
        };
        for frame in frames.take_while(is_near) {
            let still = end.edges;
            let moved = self.along(end, inner, frame);
            let [x, y] = [0, 1]
                .map(|axis| (moved[axis] + moved[axis + 2] - still[axis] - still[axis + 2]) / 2.0);
            boxes[frame].push(still);
            boxes[frame].extend(
                Some([still[0] + x, still[1] + y, still[2] + x, still[3] + y])
                    .filter(|&moved| moved != still),
            );
        }
    }
}
