//! Decides which steps of one track are shown.

use std::ops::Range;
use std::sync::Arc;

use faceloc::Rect;

use crate::selection::{Rule, Verdict};

/// A stretch is shown only if so many of its faces say so, or all of them.
const LEAST_WITNESSES: usize = 3;

/// They also have to be this share of its clear faces, since a stranger who is seen for long enough
/// passes for somebody else now and then. A known person often looks away, and is then in doubt.
const LEAST_SHARE_OF_KNOWN: f64 = 0.25;
const LEAST_SHARE_OF_STRANGERS: f64 = 0.5;

/// A face that is unclear for up to so many seconds stays shown, if it is the same before and
/// after.
const LONGEST_LAPSE: f64 = 0.5;

/// A face that would be shown for less than so many seconds beside hidden ones stays hidden.
const SHORTEST_GLIMPSE: f64 = 0.2;

/// In a dissolve, a stranger shows through for so many seconds before the known face is lost.
const SECONDS_OF_A_DISSOLVE: f64 = 0.25;

#[derive(Clone, Copy)]
pub struct Frame {
    /// When it is shown, in seconds.
    pub time: f64,
    /// How many cuts come before it.
    pub shot: usize,
}

/// How a face is linked to the one before it in its track, from the surest link to none.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Link {
    Unbroken,
    /// The face was missed in some frames between the two.
    Gap,
    /// The face looks very different.
    Leap,
    /// The face is the first of its track in its shot.
    Cut,
}

/// A track's face in one frame.
pub struct Step {
    pub frame: usize,
    pub rect: Rect<f32>,
    pub verdict: Verdict,
    /// The known person that this one face is taken for.
    pub name: Option<Arc<str>>,
    pub link: Link,
}

/// For each step of a track, whether it is shown.
pub fn shown_steps(steps: &[Step], frames: &[Frame], rule: Rule) -> Vec<bool> {
    let mut shown = Vec::with_capacity(steps.len());
    for in_one_shot in steps.chunk_by(|_, next| next.link != Link::Cut) {
        let mut judge = ShotJudge {
            steps: in_one_shot,
            frames,
            shown: vec![false; in_one_shot.len()],
        };
        match rule {
            Rule::Except => judge.show_the_known(),
            Rule::Only => judge.show_strangers(),
        }
        judge.show_lapses();
        judge.hide_glimpses();
        shown.extend(judge.shown);
    }
    shown
}

/// The part of a track that is in one shot. A *stretch* is a range of its steps.
struct ShotJudge<'a> {
    steps: &'a [Step],
    frames: &'a [Frame],
    shown: Vec<bool>,
}

impl ShotJudge<'_> {
    /// A face that is surely a stranger's ends a stretch even without a leap, as in a dissolve. The
    /// doubtful faces beside it, and a moment more, are then hidden with it.
    fn show_the_known(&mut self) {
        let is_stranger = |step: usize| self.steps[step].verdict == Verdict::Hide;
        let is_linked = |step: usize| {
            self.steps
                .get(step)
                .is_some_and(|it| it.link == Link::Unbroken)
        };
        let goes_on = |step: usize| is_linked(step) && is_stranger(step) == is_stranger(step - 1);
        for stretch in self.stretches(goes_on) {
            if !self.is_backed(stretch.clone(), LEAST_SHARE_OF_KNOWN) {
                continue;
            }
            let known = stretch
                .clone()
                .filter(|&step| self.steps[step].verdict == Verdict::Show);
            let mut seconds = f64::MIN..f64::MAX;
            if is_linked(stretch.start) {
                let first = known.clone().min().unwrap_or(stretch.start);
                seconds.start = self.time_of(first) + SECONDS_OF_A_DISSOLVE;
            }
            if is_linked(stretch.end) {
                let last = known.max().unwrap_or(stretch.start);
                seconds.end = self.time_of(last) - SECONDS_OF_A_DISSOLVE;
            }
            for step in stretch {
                self.shown[step] = seconds.contains(&self.time_of(step));
            }
        }
    }

    /// A known person who turns away can pass for a stranger. So one face that is surely theirs
    /// hides all that it is linked to.
    fn show_strangers(&mut self) {
        for stretch in self.stretches(|step| self.steps[step].link <= Link::Gap) {
            let has_known = self.count(stretch.clone(), Verdict::Hide) > 0;
            if !has_known && self.is_backed(stretch.clone(), LEAST_SHARE_OF_STRANGERS) {
                self.shown[stretch].fill(true);
            }
        }
    }

    fn show_lapses(&mut self) {
        for stretch in self.stretches(|step| self.shown[step] == self.shown[step - 1]) {
            let is_between_shown = stretch.start > 0 && stretch.end < self.steps.len();
            if self.shown[stretch.start] || !is_between_shown {
                continue;
            }
            let doubts = self.count(stretch.clone(), Verdict::Doubt);
            let mut links = self.steps[stretch.start..=stretch.end]
                .iter()
                .map(|it| it.link);
            let may_be_another = self.count(stretch.clone(), Verdict::Hide) > 0
                || (doubts > 0 && links.any(|link| link == Link::Leap));
            if !may_be_another && self.seconds_of(&stretch) <= LONGEST_LAPSE {
                self.shown[stretch].fill(true);
            }
        }
    }

    fn hide_glimpses(&mut self) {
        for stretch in self.stretches(|step| self.shown[step] == self.shown[step - 1]) {
            if stretch.len() < self.steps.len() && self.seconds_of(&stretch) < SHORTEST_GLIMPSE {
                self.shown[stretch].fill(false);
            }
        }
    }

    /// Splits the steps before each one with which a stretch does not go on.
    fn stretches(&self, goes_on: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
        let mut stretches: Vec<Range<usize>> = Vec::new();
        for step in 0..self.steps.len() {
            match stretches.last_mut() {
                Some(stretch) if goes_on(step) => stretch.end += 1,
                _ => stretches.push(step..step + 1),
            }
        }
        stretches
    }

    fn time_of(&self, step: usize) -> f64 {
        self.frames[self.steps[step].frame].time
    }

    fn count(&self, stretch: Range<usize>, verdict: Verdict) -> usize {
        let steps = self.steps[stretch].iter();
        steps.filter(|step| step.verdict == verdict).count()
    }

    /// Whether enough of a stretch's faces may be shown by themselves.
    fn is_backed(&self, stretch: Range<usize>, least_share: f64) -> bool {
        let witnesses = self.count(stretch.clone(), Verdict::Show);
        let clear_faces = stretch.len() - self.count(stretch.clone(), Verdict::Unclear);
        witnesses >= LEAST_WITNESSES.min(stretch.len())
            && witnesses as f64 >= least_share * clear_faces as f64
    }

    /// From a stretch's first frame to the one after its last. It is rounded as a frame's time is.
    fn seconds_of(&self, stretch: &Range<usize>) -> f64 {
        let first = self.steps[stretch.start].frame;
        let after = (self.steps[stretch.end - 1].frame + 1).min(self.frames.len() - 1);
        ((self.frames[after].time - self.frames[first].time) * 1e3).round() / 1e3
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Takes a track at ten frames a second. Its faces say `s`how, `h`ide, `d`oubt or `u`nclear,
    /// and between them may be a gap (`_`), a leap (`/`) or a cut (`|`). Returns `S` for each face
    /// that is shown, and `#` for the others.
    fn judged(rule: Rule, track: &str) -> String {
        let mut steps = Vec::new();
        let mut link = Link::Cut;
        for letter in track.chars() {
            if let Some(place) = "_/|".find(letter) {
                link = [Link::Gap, Link::Leap, Link::Cut][place];
                continue;
            }
            let verdicts = [
                Verdict::Show,
                Verdict::Hide,
                Verdict::Doubt,
                Verdict::Unclear,
            ];
            steps.push(Step {
                frame: steps.len(),
                rect: Rect::default(),
                verdict: verdicts["shdu".find(letter).unwrap()],
                name: None,
                link: std::mem::replace(&mut link, Link::Unbroken),
            });
        }
        let frame = |number| Frame {
            time: number as f64 / 10.0,
            shot: 0,
        };
        let frames: Vec<Frame> = (0..=steps.len()).map(frame).collect();
        let shown = shown_steps(&steps, &frames, rule).into_iter();
        shown.map(|it| if it { 'S' } else { '#' }).collect()
    }

    #[test]
    fn a_track_is_judged_as_a_whole() {
        assert_eq!(judged(Rule::Except, "uudsdssduuuu"), "SSSSSSSSSSSS");
        assert_eq!(judged(Rule::Except, "ddsddsdddd"), "##########");
        assert_eq!(judged(Rule::Except, "sssdddddddddd"), "#############");
        assert_eq!(judged(Rule::Only, "usdssu"), "SSSSSS");
        assert_eq!(judged(Rule::Only, "ssss_ssshs"), "#########");
    }

    #[test]
    fn no_verdict_crosses_a_cut_or_a_leap_and_only_hiding_crosses_a_gap() {
        for link in ["|", "/", "_"] {
            assert_eq!(judged(Rule::Except, &format!("sss{link}uud")), "SSS###");
        }
        assert_eq!(judged(Rule::Except, "hh|sss|uu|sss"), "##SSS##SSS");
        assert_eq!(judged(Rule::Only, "hhh|sss/hhh"), "###SSS###");
    }

    #[test]
    fn the_doubt_in_a_dissolve_is_hidden() {
        assert_eq!(
            judged(Rule::Except, "dsssssddhhddsssssd"),
            "SSS############SSS"
        );
    }

    #[test]
    fn a_short_lapse_is_shown_unless_somebody_else_may_be_in_it() {
        assert_eq!(judged(Rule::Except, "sss/uu/sss"), "SSSSSSSS");
        assert_eq!(judged(Rule::Except, "sss_dd_sss"), "SSSSSSSS");
        assert_eq!(judged(Rule::Except, "sss/dd/sss"), "SSS##SSS");
        assert_eq!(judged(Rule::Except, "sss/h/sss"), "SSS#SSS");
        assert_eq!(judged(Rule::Except, "sss/uuuuuu/sss"), "SSS######SSS");
    }

    #[test]
    fn one_lucky_frame_shows_nobody() {
        assert_eq!(judged(Rule::Except, "ddd/s/ddd"), "#######");
        assert_eq!(judged(Rule::Only, "hhh/s/hhh"), "#######");
    }
}
