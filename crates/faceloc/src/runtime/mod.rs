//! Where a graph runs: what the user allows, the self-test, falling back, and the doctor's report. It knows no model.

mod backend;
mod choice;
pub mod doctor;
mod fallback;
mod fork;
mod gpu;
mod request;
mod self_test;

pub use backend::{Backend, Skipped};
pub use choice::{hold_context, usable, why_no_card};
pub(crate) use fallback::{Fallback, on_cpu};
pub(crate) use gpu::OpenCards;
pub(crate) use request::Request;
