//! What the writers of the three animated formats have in common.

use super::samples::Samples;
use crate::patch::Delay;

/// How long an animation is.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// The number of frames.
    pub frames: usize,
    /// How often the animation plays, or 0 if it never stops.
    pub plays: u32,
}

/// The part of a frame that is stored, and its place on the canvas.
pub struct ChangedPart<'a> {
    pub left: u32,
    pub top: u32,
    pub samples: Samples<'a>,
    pub delay: Delay,
}

/// Rounds delays to a format's ticks, in such a way that the roundings do not add up.
pub struct Clock {
    ticks_per_second: f64,
    /// The ticks by which the frames so far are too short.
    owed: f64,
}

impl Clock {
    pub fn new(ticks_per_second: u16) -> Self {
        Self {
            ticks_per_second: ticks_per_second.into(),
            owed: 0.0,
        }
    }

    /// The ticks for the next frame.
    pub fn ticks(&mut self, delay: Delay) -> u32 {
        self.owed += delay.seconds() * self.ticks_per_second;
        let ticks = self.owed.round().max(0.0);
        self.owed -= ticks;
        ticks as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thirty_frames_at_thirty_a_second_take_a_second_in_hundredths() {
        let mut clock = Clock::new(100);
        let delay = Delay {
            ticks: 1,
            ticks_per_second: 30,
        };
        let ticks: Vec<u32> = (0..30).map(|_| clock.ticks(delay)).collect();
        assert_eq!(ticks[..3], [3, 4, 3]);
        assert_eq!(ticks.iter().sum::<u32>(), 100);
    }
}
