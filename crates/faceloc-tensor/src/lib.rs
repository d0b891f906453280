//! What faceloc's backends share: a network as data, the pyramid's geometry, the [`Backend`] trait, and the naive
//! [`reference`](mod@reference) that every kernel is tested against.
//!
//! This crate is internal to `faceloc` and makes no promise of stability.
#![deny(unsafe_code)]

mod backend;
mod network;
mod pixels;
mod plan;
pub mod reference;
pub mod resize;
pub mod testing;

pub use backend::{Backend, BackendError, Candidate, Job, Stage};
pub use network::{Axis, Conv, Network};
pub use pixels::{Channels, Pixels};
pub use plan::{Plan, Pyramid, Rect, Size};
