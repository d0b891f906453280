//! Decides, from the changes between frames, which of them start a new shot.

use std::collections::VecDeque;

use super::change::change_between;
use super::sketch::Sketch;

/// This much change is a cut in the midst of any movement.
const CERTAIN_CHANGE: f32 = 0.7;

/// This much change is a cut if it is also this many times that of the recent frames.
const CLEAR_CHANGE: f32 = 0.4;
const CLEAR_RISE: f32 = 1.75;

/// This much change is a cut if it is also this many times that of the recent frames and of the
/// next one. Another face before the same background makes about so much.
const SLIGHT_CHANGE: f32 = 0.08;
const SLIGHT_RISE: f32 = 6.0;

/// The number of frames that count as recent. Some videos repeat each picture several times.
const RECENT_FRAMES: usize = 8;

/// A flash can wipe out a picture. It lasts no longer than both of these, and no frame is held back
/// for longer.
const LONGEST_FLASH_SECONDS: f64 = 0.25;
const LONGEST_FLASH_FRAMES: usize = 8;

/// A frame that is brighter than the last by this much, out of 255, may be a flash.
const FLASH_BRIGHTENING: f32 = 25.0;

/// Takes a video's frames, and gives them back in order with their cuts marked. It holds back a few
/// where only later ones can tell a cut from a flash or from a jolt of the camera.
pub struct CutDetector<F> {
    waiting: VecDeque<WaitingFrame<F>>,
    has_ended: bool,
    /// The last frame that was given back and was no flash.
    last: Option<LastFrame>,
    /// While the frames are blank, the last one of their shot that was not.
    before_blank: Option<Sketch>,
    recent_changes: VecDeque<f32>,
}

struct WaitingFrame<F> {
    frame: F,
    sketch: Sketch,
    time: f64,
    /// The change from the last frame, once it has been measured.
    change: Option<f32>,
}

struct LastFrame {
    sketch: Sketch,
    time: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    SameShot,
    Flash,
    Cut,
    NeedsAnotherFrame,
}

impl<F> CutDetector<F> {
    pub fn new() -> Self {
        Self {
            waiting: VecDeque::new(),
            has_ended: false,
            last: None,
            before_blank: None,
            recent_changes: VecDeque::new(),
        }
    }

    /// Takes the next frame, which is shown at `time` seconds.
    pub fn push(&mut self, frame: F, sketch: Sketch, time: f64) {
        self.waiting.push_back(WaitingFrame {
            frame,
            sketch,
            time,
            change: None,
        });
    }

    /// Says that no frame follows, so that none is held back.
    pub fn end(&mut self) {
        self.has_ended = true;
    }

    /// Gives back the oldest frame, and whether it starts a new shot. Returns `None` if no frame is
    /// waiting, or if it takes a later one to tell.
    pub fn pop(&mut self) -> Option<(F, bool)> {
        let change = self.change_of_oldest()?;
        let verdict = self.judge_oldest(change);
        if verdict == Verdict::NeedsAnotherFrame {
            return None;
        }
        let oldest = self.waiting.pop_front()?;
        let last = LastFrame {
            sketch: oldest.sketch,
            time: oldest.time,
        };
        match verdict {
            Verdict::SameShot => self.continue_shot(last, change),
            Verdict::Cut => self.start_shot(last),
            Verdict::Flash | Verdict::NeedsAnotherFrame => {}
        }
        Some((oldest.frame, verdict == Verdict::Cut))
    }

    fn start_shot(&mut self, frame: LastFrame) {
        self.last = Some(frame);
        self.before_blank = None;
    }

    fn continue_shot(&mut self, frame: LastFrame, change: f32) {
        let is_blank = frame.sketch.is_blank();
        let previous = self.last.replace(frame);
        if !is_blank {
            self.before_blank = None;
        } else if let Some(previous) = previous
            && !previous.sketch.is_blank()
        {
            self.before_blank = Some(previous.sketch);
        }
        if self.recent_changes.len() == RECENT_FRAMES {
            self.recent_changes.pop_front();
        }
        self.recent_changes.push_back(change);
    }

    /// Measures the change only once, however often the frame has to wait.
    fn change_of_oldest(&mut self) -> Option<f32> {
        let oldest = self.waiting.front()?;
        if oldest.change.is_none() {
            self.waiting[0].change = Some(self.change_to(&oldest.sketch));
        }
        self.waiting[0].change
    }

    fn change_to(&self, sketch: &Sketch) -> f32 {
        let Some(last) = &self.last else {
            return 0.0;
        };
        let change = change_between(&last.sketch, sketch);
        match &self.before_blank {
            // A fade through black may lead to another shot.
            Some(before) if !sketch.is_blank() => change.max(change_between(before, sketch)),
            _ => change,
        }
    }

    fn judge_oldest(&self, change: f32) -> Verdict {
        let Some(last) = &self.last else {
            return Verdict::SameShot;
        };
        let usual = self.recent_changes.iter().copied().fold(0.0, f32::max);
        let is_clear = change >= CERTAIN_CHANGE || change >= CLEAR_CHANGE.max(CLEAR_RISE * usual);
        let is_slight = change >= SLIGHT_CHANGE.max(SLIGHT_RISE * usual);
        if !is_clear && !is_slight {
            return Verdict::SameShot;
        }

        let oldest = &self.waiting[0];
        let may_wait = !self.has_ended && self.waiting.len() <= LONGEST_FLASH_FRAMES;
        let is_soon =
            |frame: &WaitingFrame<F>| (frame.time - last.time).abs() <= LONGEST_FLASH_SECONDS;
        let is_brighter = oldest.sketch.brightness() > last.sketch.brightness() + FLASH_BRIGHTENING;
        if is_brighter && is_soon(oldest) {
            if self.shot_comes_back(change) {
                return Verdict::Flash;
            }
            if may_wait && self.waiting.iter().all(is_soon) {
                return Verdict::NeedsAnotherFrame;
            }
        }
        if is_clear {
            return Verdict::Cut;
        }

        // A slight change that goes on into the next frame is the start of a movement.
        match self.waiting.get(1) {
            Some(next) if SLIGHT_RISE * change_between(&oldest.sketch, &next.sketch) > change => {
                Verdict::SameShot
            }
            None if may_wait && is_soon(oldest) => Verdict::NeedsAnotherFrame,
            _ => Verdict::Cut,
        }
    }

    /// Whether a frame after the oldest, which had this `change`, shows the last frame's shot
    /// again.
    fn shot_comes_back(&self, change: f32) -> bool {
        let most_change = CLEAR_CHANGE.min(change / 2.0);
        let mut later_frames = self.waiting.iter().skip(1);
        later_frames.any(|later| self.change_to(&later.sketch) < most_change)
    }
}

#[cfg(test)]
mod tests {
    use image::{Rgb, RgbImage};

    use super::*;

    /// Random squares of gray, which are the same for each `seed`, seen from `left` on.
    fn scene(seed: u32, left: u32) -> Sketch {
        let image = RgbImage::from_fn(96, 64, |x, y| {
            let square = (x + left) / 2 + 1000 * (y / 2) + 100_000 * seed;
            let hash = square.wrapping_mul(0x9e37_79b9);
            let hash = (hash ^ (hash >> 15)).wrapping_mul(0x85eb_ca6b);
            Rgb([(hash >> 25) as u8; 3])
        });
        Sketch::of(&image.into()).unwrap()
    }

    /// The numbers of the frames that are cuts, at 25 frames a second.
    fn cuts(sketches: impl IntoIterator<Item = Sketch>) -> Vec<u32> {
        let mut detector = CutDetector::new();
        let mut marked = Vec::new();
        for (number, sketch) in (0..).zip(sketches) {
            detector.push(number, sketch, f64::from(number) / 25.0);
            marked.extend(std::iter::from_fn(|| detector.pop()));
        }
        detector.end();
        marked.extend(std::iter::from_fn(|| detector.pop()));
        marked.retain(|&(_, is_cut)| is_cut);
        marked.into_iter().map(|(number, _)| number).collect()
    }

    #[test]
    fn another_scene_is_a_cut_and_a_pan_is_not() {
        assert_eq!(cuts([scene(1, 0), scene(1, 0), scene(2, 0)]), [2]);
        assert_eq!(cuts([scene(1, 0), scene(1, 12), scene(1, 24)]), [0; 0]);
    }

    #[test]
    fn a_white_frame_is_a_flash_only_if_the_scene_comes_back() {
        let white = Sketch::of(&RgbImage::from_pixel(1, 1, Rgb([255; 3])).into()).unwrap();
        assert_eq!(cuts([scene(1, 0), white.clone(), scene(1, 0)]), [0; 0]);
        assert_eq!(cuts([scene(1, 0), white.clone(), white]), [1]);
    }
}
