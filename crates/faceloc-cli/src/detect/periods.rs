//! `--every`: which frames are searched.

/// Some containers round times to milliseconds.
const TIME_SLACK: f64 = 6e-4;

pub struct Periods {
    every: Option<f64>,
    /// When the next frame is due, once the first has come.
    due: Option<f64>,
    first_time: f64,
}

impl Periods {
    /// Of so many seconds each. Without any, all frames are searched.
    pub fn new(every: Option<f64>) -> Self {
        Self {
            every,
            due: None,
            first_time: 0.0,
        }
    }

    /// The first frame of each period is searched. Periods count from the video's first frame.
    pub fn is_due(&mut self, time: f64) -> bool {
        let Some(every) = self.every else { return true };
        match self.due {
            Some(due) if time + TIME_SLACK < due => return false,
            Some(_) => {}
            None => self.first_time = time,
        }
        let periods = ((time + TIME_SLACK - self.first_time) / every).floor();
        self.due = Some(self.first_time + (periods + 1.0) * every);
        true
    }
}
