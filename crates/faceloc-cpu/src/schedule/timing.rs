//! The times that a profile reports.

use std::fmt;
use std::time::{Duration, Instant};

/// A part of a run that a profile reports by itself. They are listed in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Upsample,
    Pyramid,
    Levels,
    /// Reading, adding and writing whole maps.
    Copies,
    /// The kernel that starts at the layer with this number.
    Layer(usize),
    /// All dense layers of a graph that has too many layers to list.
    DenseLayers,
    /// Dense layers of such a graph whose kernel also computes the depthwise one before.
    SeparableLayers,
    /// The other layers of such a graph.
    OtherLayers,
    Heads,
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Upsample => f.write_str("upsample"),
            Self::Pyramid => f.write_str("pyramid"),
            Self::Levels => f.write_str("levels"),
            Self::Copies => f.write_str("copies"),
            Self::Layer(number) => write!(f, "layer {number}"),
            Self::DenseLayers => f.write_str("dense layers"),
            Self::SeparableLayers => f.write_str("depthwise with dense layers"),
            Self::OtherLayers => f.write_str("depthwise layers and pools"),
            Self::Heads => f.write_str("heads"),
        }
    }
}

/// Whether a run is timed. Reading the time for each row of each layer costs a few per cent, so
/// only a profile does it.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Clock {
    #[default]
    Off,
    On,
}

pub struct Stopwatch(Option<Instant>);

impl Clock {
    pub fn start(self) -> Stopwatch {
        Stopwatch((self == Self::On).then(Instant::now))
    }
}

impl Stopwatch {
    /// The time since the start, which is zero if the clock is off.
    pub fn elapsed(&self) -> Duration {
        self.0.map_or(Duration::ZERO, |start| start.elapsed())
    }
}
