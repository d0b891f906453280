//! The connections to clients: who has one, what each holds, and when it ends.

mod client;
mod clients;
mod listener;
mod serving;

pub use client::{Client, HeldBytes};
pub use clients::Clients;
pub use listener::listen;
pub use serving::serve_until;
