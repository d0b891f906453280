//! What faceloc's backends share: a network as a [`Graph`], its fusion and memory plan, the geometry of an image's
//! levels, the [`Runtime`] and [`Program`] traits, and the naive [`reference`](mod@reference) that judges every kernel.
//!
//! This crate is internal to `faceloc` and makes no promise of stability.
#![deny(unsafe_code)]

mod cells;
mod chain;
mod fusion;
mod graph;
mod guide;
mod input;
mod memory;
mod ops;
mod pixels;
mod plan;
pub mod reference;
pub mod resize;
mod runtime;
pub mod testing;

pub use cells::{Candidate, Cells};
pub use chain::Chain;
pub use fusion::{Group, fuse};
pub use graph::{Graph, Head, Map, Node};
pub use guide::{Guide, Region};
pub use input::{Input, Layout};
pub use memory::MemoryPlan;
pub use ops::{Axis, Conv, Op, Pool};
pub use pixels::{Channels, Pixels};
pub use plan::{Plan, Pyramid, QUARTER, Rect, Size};
pub use runtime::{BackendError, Job, Program, Runtime, Stage};
