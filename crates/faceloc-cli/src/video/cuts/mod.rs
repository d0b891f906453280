//! Finds the cuts of a video: the frames that show something else than the frame before.
//!
//! Frames are compared as small gray sketches, block by block. A block counts as kept if the other frame has the same
//! pattern nearby, however bright it is there. So movement, pans, flashes and fades change little.

mod sketch;

use std::collections::VecDeque;

pub use sketch::Sketch;

/// So much [change](Sketch::change_from) is a cut in the midst of any movement.
const CERTAIN_CHANGE: f32 = 0.7;

/// So much is a cut if it is also so many times the change of the frames before.
const CLEAR_CHANGE: f32 = 0.4;
const CLEAR_RISE: f32 = 1.75;

/// So much is a cut if it is so many times the change of the frames before, and of the frame after. That is what
/// another face before the same background comes to.
const SLIGHT_CHANGE: f32 = 0.08;
const SLIGHT_RISE: f32 = 6.0;

/// The frames whose change counts as usual. Some videos repeat each picture several times.
const RECENT_FRAMES: usize = 8;

/// A flash can wipe out a picture. It lasts no longer than both of these, and no frame is held back for longer.
const LONGEST_FLASH_SECONDS: f64 = 0.25;
const LONGEST_FLASH_FRAMES: usize = 8;

/// A frame that is brighter than the last by so much of 255 may be a flash.
const FLASH_BRIGHTENING: f32 = 25.0;

/// Takes a video's frames, and gives them back in order. It holds back a few where only later ones tell a cut from a
/// flash or from a jolt.
pub struct Cuts<F> {
    waiting: VecDeque<Waiting<F>>,
    has_ended: bool,
    /// The last frame that was given back and was no flash, and its time.
    last: Option<(Sketch, f64)>,
    /// While frames are blank, the one of their shot that came before them.
    before_blank: Option<Sketch>,
    recent_changes: VecDeque<f32>,
}

struct Waiting<F> {
    frame: F,
    sketch: Sketch,
    time: f64,
    /// From the last frame, once that is known.
    change: Option<f32>,
}

pub struct Judged<F> {
    pub frame: F,
    /// It is the first of a new shot.
    pub is_cut: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    SameShot,
    Flash,
    Cut,
}

impl<F> Cuts<F> {
    pub fn new() -> Self {
        Self {
            waiting: VecDeque::new(),
            has_ended: false,
            last: None,
            before_blank: None,
            recent_changes: VecDeque::new(),
        }
    }

    /// Takes the next frame, which is at `time` seconds.
    pub fn push(&mut self, frame: F, sketch: Sketch, time: f64) {
        self.waiting.push_back(Waiting {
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

    /// The oldest frame, unless there is none or it needs a later one.
    pub fn pop(&mut self) -> Option<Judged<F>> {
        let oldest = self.waiting.front()?;
        let change = oldest
            .change
            .unwrap_or_else(|| self.change_to(&oldest.sketch));
        self.waiting[0].change = Some(change);
        let verdict = self.judge_oldest(change)?;
        let Waiting {
            frame,
            sketch,
            time,
            ..
        } = self.waiting.pop_front()?;
        match verdict {
            Verdict::Flash => {}
            Verdict::SameShot => self.go_on_with(sketch, time, change),
            Verdict::Cut => {
                self.last = Some((sketch, time));
                self.before_blank = None;
            }
        }
        Some(Judged {
            frame,
            is_cut: verdict == Verdict::Cut,
        })
    }

    fn change_to(&self, sketch: &Sketch) -> f32 {
        let Some((last, _)) = &self.last else {
            return 0.0;
        };
        let change = sketch.change_from(last);
        match &self.before_blank {
            // A fade through black may lead to another shot.
            Some(before) if !sketch.is_blank() => change.max(sketch.change_from(before)),
            _ => change,
        }
    }

    fn go_on_with(&mut self, sketch: Sketch, time: f64, change: f32) {
        let is_blank = sketch.is_blank();
        let before = self.last.replace((sketch, time));
        if !is_blank {
            self.before_blank = None;
        } else if let Some((before, _)) = before
            && !before.is_blank()
        {
            self.before_blank = Some(before);
        }
        if self.recent_changes.len() == RECENT_FRAMES {
            self.recent_changes.pop_front();
        }
        self.recent_changes.push_back(change);
    }

    /// `None` if it takes another frame to tell.
    fn judge_oldest(&self, change: f32) -> Option<Verdict> {
        let Some((last, last_time)) = &self.last else {
            return Some(Verdict::SameShot);
        };
        let oldest = &self.waiting[0];
        let usual = self.recent_changes.iter().copied().fold(0.0, f32::max);
        let is_clear = change >= CERTAIN_CHANGE || change >= CLEAR_CHANGE.max(CLEAR_RISE * usual);
        let is_slight = change >= SLIGHT_CHANGE.max(SLIGHT_RISE * usual);
        if !is_clear && !is_slight {
            return Some(Verdict::SameShot);
        }

        let may_wait = !self.has_ended && self.waiting.len() <= LONGEST_FLASH_FRAMES;
        let is_soon = |frame: &Waiting<F>| (frame.time - last_time).abs() <= LONGEST_FLASH_SECONDS;
        if oldest.sketch.brightness() > last.brightness() + FLASH_BRIGHTENING && is_soon(oldest) {
            let is_back =
                |later: &Waiting<F>| self.change_to(&later.sketch) < CLEAR_CHANGE.min(change / 2.0);
            if self.waiting.iter().skip(1).any(is_back) {
                return Some(Verdict::Flash);
            }
            if may_wait && self.waiting.iter().all(is_soon) {
                return None;
            }
        }
        if is_clear {
            return Some(Verdict::Cut);
        }
        match self.waiting.get(1) {
            Some(next) if SLIGHT_RISE * next.sketch.change_from(&oldest.sketch) > change => {
                Some(Verdict::SameShot)
            }
            None if may_wait && is_soon(oldest) => None,
            _ => Some(Verdict::Cut),
        }
    }
}
