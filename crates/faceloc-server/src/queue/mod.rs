//! The way from a request to the workers, and back.

mod jobs;
mod tickets;

pub use tickets::{Queue, Ticket};
