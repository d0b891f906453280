//! Live streams: cameras, pipes and addresses, of which only the newest frame is wanted.

mod arrivals;
mod fitting;
mod opening;
mod reader;
#[cfg(unix)]
mod signals;
mod source;

pub use reader::{LiveFrame, LiveReader};
pub use source::{LiveSource, is_address};
