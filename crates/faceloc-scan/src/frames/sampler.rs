//! Picks the frames that are searched.

/// A frame may come this many seconds early, since some containers round times to milliseconds.
const TIME_SLACK: f64 = 6e-4;

/// Picks the first frame in each period. Periods count from the video's first frame.
pub struct FrameSampler {
    /// The length of a period in seconds. Without one, every frame is picked.
    period: Option<f64>,
    /// When the next frame is due, once the first has come.
    next_due: Option<f64>,
    first_time: f64,
}

impl FrameSampler {
    pub fn new(period: Option<f64>) -> Self {
        Self {
            period,
            next_due: None,
            first_time: 0.0,
        }
    }

    /// Whether to search the next frame, which has this time.
    pub fn picks(&mut self, time: f64) -> bool {
        let Some(period) = self.period else {
            return true;
        };
        match self.next_due {
            Some(due) if time + TIME_SLACK < due => return false,
            Some(_) => {}
            None => self.first_time = time,
        }
        let whole_periods = ((time + TIME_SLACK - self.first_time) / period).floor();
        self.next_due = Some(self.first_time + (whole_periods + 1.0) * period);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_count_from_the_first_frame_and_allow_for_rounded_times() {
        let mut sampler = FrameSampler::new(Some(1.0));
        let mut times = vec![0.5, 1.0, 1.4995, 1.6, 4.2, 4.4, 4.5];
        times.retain(|&time| sampler.picks(time));
        assert_eq!(times, [0.5, 1.4995, 4.2, 4.5]);
    }
}
