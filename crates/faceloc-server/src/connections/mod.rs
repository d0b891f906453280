//! The connections to clients: who has one, what each holds, and when it ends.

mod clients;
mod listener;
mod serving;

pub use clients::{Client, Clients, HeldBytes};
pub use listener::listen;
pub use serving::serve_until;
