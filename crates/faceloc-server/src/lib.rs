//! The HTTP server of `faceloc serve`.
//!
//! A few threads serve all connections, and only a request that has arrived whole gets a place in
//! the queue. So a slow client never holds a worker. The workers are those of a run over a folder,
//! and make batches in the same way.
//!
//! | Module | Job |
//! |---|---|
//! | `running` | Starts the server, and stops it |
//! | `connections` | Accepts connections, and gives up slow ones when room is short |
//! | `routes` | The endpoints: faceloc's own, and DeepStack's |
//! | `access` | Decides whose requests are answered |
//! | `request` | Reads a request's images and fields |
//! | `queue` | Hands images to the workers, within the limits of number and time |
//! | `engines` | Loads the detector of each endpoint |
//! | `watcher` | Notices what the user changes in the folder of people |
//!
//! This crate is a part of faceloc, and makes no promise of stability.
#![forbid(unsafe_code)]

mod access;
mod app;
mod connections;
mod engines;
mod error;
mod image;
mod metrics;
mod options;
mod queue;
mod refusal;
mod request;
mod routes;
mod running;
mod signals;
mod summary;
mod watcher;

pub use error::Error;
pub use options::{Limits, ServeOptions};
pub use running::serve;
