//! What all requests share.

use std::sync::Arc;

use faceloc::Settings;

use crate::access::Access;
use crate::connections::Clients;
use crate::engines::Engines;
use crate::metrics::Metrics;
use crate::options::Limits;
use crate::queue::Queue;

pub struct App {
    pub access: Access,
    pub limits: Limits,
    pub settings: Settings,
    pub clients: Arc<Clients>,
    pub engines: Engines,
    pub queue: Queue,
    pub metrics: Metrics,
}
