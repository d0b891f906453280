//! What the user chooses about a server.

use std::path::PathBuf;
use std::time::Duration;

use faceloc::{Landmarks, Settings};

/// The bodies of all requests and answers together may have this many bytes, unless one body may be
/// more than half of that.
const USUAL_HELD_BYTES: usize = 512 << 20;

/// Where a server listens, whom it knows, and how it searches. It has a key, and so no `Debug`.
pub struct ServeOptions {
    /// An address, or a name for one.
    pub host: String,
    /// With 0, the system picks a port.
    pub port: u16,
    /// The key that clients have to send. Without one, the host has to be a loopback address.
    pub api_key: Option<String>,
    /// The folder of people.
    pub known: Option<PathBuf>,
    /// The distance within which faces are named, in place of the encoder's own.
    pub tolerance: Option<f64>,
    /// What these leave open, each endpoint fills in as the command of its name does.
    pub settings: Settings,
    /// How often images are doubled, unless a request says otherwise.
    pub upsample: Option<u32>,
    /// The landmarks that `/v1/detect` gives.
    pub landmarks: Option<Landmarks>,
    /// The limits, other than that on pixels in the settings.
    pub limits: Limits,
}

/// Beyond these, a request is refused.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most bytes in a request's body.
    pub body_bytes: usize,
    /// The most requests that wait for a worker or have one.
    pub queue: usize,
    /// The longest time from a request's arrival to its result.
    pub search_time: Duration,
    /// The longest that the server waits for a client's next step.
    pub client_time: Duration,
}

impl Limits {
    /// The most bytes that are held for all clients together.
    pub(crate) fn held_bytes(&self) -> usize {
        USUAL_HELD_BYTES.max(2 * self.body_bytes)
    }
}
