//! Decides which steps of one track are shown.
//!
//! A *witness* is a face that may be shown by itself. Enough witnesses vouch for the doubtful faces
//! that are linked to them, as long as those still look like them.

use std::ops::Range;

use super::track::{Frame, Link, Step};
use crate::selection::{Rule, Selection};
use crate::sighted::Verdict;

/// A stretch is shown only if it has so many witnesses, or nothing else.
const LEAST_WITNESSES: usize = 3;

/// They also have to be this share of its clear faces, since a stranger who is seen for long enough
/// passes for somebody else now and then. A known person often looks away, and is then in doubt.
const LEAST_SHARE_OF_KNOWN: f64 = 0.25;
const LEAST_SHARE_OF_STRANGERS: f64 = 0.5;

/// Between two witnesses, a face may look unlike them for so many seconds.
const LONGEST_TURN_AWAY: f64 = 1.0;

/// A face whose links are broken for up to so many seconds stays shown, if it is the same before
/// and after.
const LONGEST_LAPSE: f64 = 0.5;

/// A face that would be shown for less than so many seconds beside hidden ones stays hidden.
const SHORTEST_GLIMPSE: f64 = 0.2;

/// In a dissolve, the next person shows through for so many seconds before the last witness.
const SECONDS_OF_A_DISSOLVE: f64 = 0.25;

/// Some consecutive steps of a track.
type Stretch = Range<usize>;

/// For each step of a track, whether it is shown.
pub fn shown_steps(steps: &[Step], frames: &[Frame], selection: &Selection) -> Vec<bool> {
    let mut shown = Vec::with_capacity(steps.len());
    for in_one_shot in steps.chunk_by(|_, next| next.link != Link::Cut) {
        let mut judge = ShotJudge {
            steps: in_one_shot,
            frames,
            selection,
            shown: vec![false; in_one_shot.len()],
        };
        judge.show_the_vouched_for();
        judge.show_lapses();
        judge.hide_glimpses();
        shown.extend(judge.shown);
    }
    shown
}

/// Splits a stretch before each step with which it does not go on.
fn split(whole: Stretch, goes_on: impl Fn(usize) -> bool) -> Vec<Stretch> {
    let mut stretches: Vec<Stretch> = Vec::new();
    for step in whole {
        match stretches.last_mut() {
            Some(stretch) if goes_on(step) => stretch.end += 1,
            _ => stretches.push(step..step + 1),
        }
    }
    stretches
}

/// The steps of a track that are in one shot.
struct ShotJudge<'a> {
    steps: &'a [Step],
    frames: &'a [Frame],
    selection: &'a Selection,
    shown: Vec<bool>,
}

impl ShotJudge<'_> {
    fn show_the_vouched_for(&mut self) {
        // A known person who turns away can pass for a stranger. So where the known are hidden, one
        // face that is surely theirs hides all that it is linked to, even across gaps.
        let (weakest_link, veto) = match self.selection.rule() {
            Rule::Except => (Link::Unbroken, Verdict::Deleted),
            Rule::Only => (Link::Gap, Verdict::Hide),
        };
        let all = 0..self.steps.len();
        for linked in split(all, |step| self.steps[step].link <= weakest_link) {
            if self.count(&linked, veto) > 0 {
                continue;
            }
            let others = self.others_in(&linked);
            let is_another = |step: usize| others[step - linked.start];
            let goes_on = |step: usize| is_another(step) == is_another(step - 1);
            for stretch in split(linked.clone(), goes_on) {
                if self.has_enough_witnesses(&stretch) {
                    self.show_clear_of_dissolves(stretch, &linked);
                }
            }
        }
    }

    /// For each step, whether it may be another person than the witnesses. In a dissolve, one face
    /// turns into another with no leap.
    fn others_in(&self, linked: &Stretch) -> Vec<bool> {
        let witnesses = self.witnesses_in(linked);
        // The first and the last witnesses may be mixed with that other face already.
        let at_quarter = |quarter: usize| witnesses.get(quarter * witnesses.len() / 4).copied();
        let typical: Vec<usize> = (1..=3).filter_map(at_quarter).collect();
        let looks_typical = |step: usize| typical.iter().any(|&it| self.are_alike(it, step));

        let mut others = Vec::with_capacity(linked.len());
        let goes_on = |step: usize| self.is_witness(step) == self.is_witness(step - 1);
        for stretch in split(linked.clone(), goes_on) {
            let is_inside = linked.start < stretch.start && stretch.end < linked.end;
            let is_turn_away = is_inside && self.seconds_of(&stretch) <= LONGEST_TURN_AWAY;
            others.extend(stretch.map(|step| match self.steps[step].face.verdict {
                Verdict::Show => false,
                Verdict::Hide | Verdict::Deleted => true,
                Verdict::Doubt | Verdict::Unclear => !is_turn_away && !looks_typical(step),
            }));
        }
        others
    }

    /// Where a stretch borders on another person, it is shown only until a moment before its
    /// outermost witness.
    fn show_clear_of_dissolves(&mut self, stretch: Stretch, linked: &Stretch) {
        let witnesses = self.witnesses_in(&stretch);
        let (Some(&first), Some(&last)) = (witnesses.first(), witnesses.last()) else {
            return;
        };
        let follows_another = stretch.start > linked.start;
        let precedes_another = stretch.end < linked.end;
        for step in stretch {
            let since_first = self.time_of(step) - self.time_of(first);
            let until_last = self.time_of(last) - self.time_of(step);
            let is_fading_in = follows_another && since_first < SECONDS_OF_A_DISSOLVE;
            let is_fading_out = precedes_another && until_last < SECONDS_OF_A_DISSOLVE;
            self.shown[step] = !is_fading_in && !is_fading_out;
        }
    }

    fn show_lapses(&mut self) {
        for stretch in self.shown_and_hidden_stretches() {
            let is_inside = stretch.start > 0 && stretch.end < self.steps.len();
            let is_a_lapse = is_inside
                && !self.shown[stretch.start]
                && self.seconds_of(&stretch) <= LONGEST_LAPSE;
            if is_a_lapse && !self.may_have_another_in(&stretch) {
                self.shown[stretch].fill(true);
            }
        }
    }

    fn may_have_another_in(&self, lapse: &Stretch) -> bool {
        let has = |verdict: Verdict| self.count(lapse, verdict) > 0;
        let with_next = &self.steps[lapse.start..=lapse.end];
        let has_a_leap = with_next.iter().any(|step| step.link == Link::Leap);
        has(Verdict::Hide)
            || has(Verdict::Deleted)
            || (has(Verdict::Doubt) && has_a_leap)
            || !self.are_alike(lapse.start - 1, lapse.end)
    }

    fn hide_glimpses(&mut self) {
        for stretch in self.shown_and_hidden_stretches() {
            if stretch.len() < self.steps.len() && self.seconds_of(&stretch) < SHORTEST_GLIMPSE {
                self.shown[stretch].fill(false);
            }
        }
    }

    fn shown_and_hidden_stretches(&self) -> Vec<Stretch> {
        let goes_on = |step: usize| self.shown[step] == self.shown[step - 1];
        split(0..self.steps.len(), goes_on)
    }

    fn has_enough_witnesses(&self, stretch: &Stretch) -> bool {
        let least_share = match self.selection.rule() {
            Rule::Except => LEAST_SHARE_OF_KNOWN,
            Rule::Only => LEAST_SHARE_OF_STRANGERS,
        };
        let witnesses = self.count(stretch, Verdict::Show);
        let clear_faces = stretch.len() - self.count(stretch, Verdict::Unclear);
        witnesses >= LEAST_WITNESSES.min(stretch.len())
            && witnesses as f64 >= least_share * clear_faces as f64
    }

    fn is_witness(&self, step: usize) -> bool {
        self.steps[step].face.verdict == Verdict::Show
    }

    fn witnesses_in(&self, stretch: &Stretch) -> Vec<usize> {
        stretch.clone().filter(|&it| self.is_witness(it)).collect()
    }

    fn are_alike(&self, first: usize, second: usize) -> bool {
        let face = |step: usize| &self.steps[step].face;
        self.selection.are_alike(face(first), face(second))
    }

    fn count(&self, stretch: &Stretch, verdict: Verdict) -> usize {
        let steps = self.steps[stretch.clone()].iter();
        steps.filter(|step| step.face.verdict == verdict).count()
    }

    fn time_of(&self, step: usize) -> f64 {
        self.frames[self.steps[step].frame].time
    }

    /// From a stretch's first frame to the one after its last. It is rounded as a frame's time is.
    fn seconds_of(&self, stretch: &Stretch) -> f64 {
        let first = self.steps[stretch.start].frame;
        let after = (self.steps[stretch.end - 1].frame + 1).min(self.frames.len() - 1);
        ((self.frames[after].time - self.frames[first].time) * 1e3).round() / 1e3
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sighted::Sighted;

    /// Takes a track at ten frames a second. Its faces say `s`how, `h`ide, `d`oubt or `u`nclear, or
    /// are deleted (`x`), and those in capitals look like somebody else. Between them may be a gap
    /// (`_`), a leap (`/`) or a cut (`|`). Returns `S` for each face that is shown, and `#` for the
    /// others.
    fn judged(rule: Rule, track: &str) -> String {
        use Verdict::{Deleted, Doubt, Hide, Show, Unclear};
        let mut steps = Vec::new();
        let mut link = Link::Cut;
        for letter in track.chars() {
            if let Some(place) = "_/|".find(letter) {
                link = [Link::Gap, Link::Leap, Link::Cut][place];
                continue;
            }
            let place = "shduxSHDUX".find(letter).unwrap();
            let verdict = [Show, Hide, Doubt, Unclear, Deleted][place % 5];
            steps.push(Step {
                frame: steps.len(),
                face: Sighted::made_up(verdict, [[1.0, 0.0], [0.0, 1.0]][place / 5]),
                link: std::mem::replace(&mut link, Link::Unbroken),
            });
        }
        let frame = |number| Frame {
            time: number as f64 / 10.0,
            shot: 0,
        };
        let frames: Vec<Frame> = (0..=steps.len()).map(frame).collect();
        let shown = shown_steps(&steps, &frames, &Selection::made_up(rule)).into_iter();
        shown.map(|it| if it { 'S' } else { '#' }).collect()
    }

    #[test]
    fn a_track_is_judged_as_a_whole() {
        assert_eq!(judged(Rule::Except, "uudsdssduuuu"), "SSSSSSSSSSSS");
        assert_eq!(judged(Rule::Except, "ddsddsdddd"), "##########");
        assert_eq!(judged(Rule::Except, "sssdddddddddd"), "#############");
        assert_eq!(judged(Rule::Except, "ssssxsss"), "########");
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
    fn no_verdict_passes_through_a_dissolve_to_a_doubtful_or_tiny_face() {
        for rule in [Rule::Except, Rule::Only] {
            assert_eq!(judged(rule, "ssssssdDDD"), "SSS#######");
            assert_eq!(judged(rule, "UUUUussssss"), "########SSS");
        }
    }

    #[test]
    fn a_face_may_look_different_for_a_second() {
        assert_eq!(judged(Rule::Except, "sssDDDDDDsss"), "SSSSSSSSSSSS");
        assert_eq!(
            judged(Rule::Except, "sssssDDDDDDDDDDDsssss"),
            "SS#################SS"
        );
    }

    #[test]
    fn a_short_lapse_is_shown_unless_somebody_else_may_be_in_it() {
        assert_eq!(judged(Rule::Except, "sss/uu/sss"), "SSSSSSSS");
        assert_eq!(judged(Rule::Except, "sss_dd_sss"), "SSSSSSSS");
        assert_eq!(judged(Rule::Except, "sss/dd/sss"), "SSS##SSS");
        assert_eq!(judged(Rule::Except, "sss/uu/SSS"), "SSS##SSS");
        assert_eq!(judged(Rule::Except, "sss/h/sss"), "SSS#SSS");
        assert_eq!(judged(Rule::Except, "sss/uuuuuu/sss"), "SSS######SSS");
    }

    #[test]
    fn one_lucky_frame_shows_nobody() {
        assert_eq!(judged(Rule::Except, "ddd/s/ddd"), "#######");
        assert_eq!(judged(Rule::Only, "hhh/s/hhh"), "#######");
    }
}
