//! What all requests share.

use std::sync::Arc;

use faceloc::Loader;

use crate::access::Access;
use crate::connections::Clients;
use crate::engines::Engines;
use crate::metrics::Metrics;
use crate::options::Limits;
use crate::queue::Queue;

pub struct App {
    pub access: Access,
    pub limits: Limits,
    pub max_pixels: u64,
    pub clients: Arc<Clients>,
    pub engines: Engines,
    pub queue: Queue,
    pub metrics: Metrics,
}

impl App {
    pub fn loader(&self) -> Loader {
        Loader::new().max_pixels(self.max_pixels)
    }
}
