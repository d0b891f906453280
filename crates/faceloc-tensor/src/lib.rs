//! What faceloc's runtimes share: a network as a [`Graph`], its fusion and memory plan, the
//! geometry of an image's levels, the [`Runtime`] and [`Program`] traits, and the naive
//! [`reference`](mod@reference) that judges every kernel.
//!
//! A *map* is what a layer reads or writes: a grid of *cells*, each with the same channels. A
//! *level* is an image at one of the scales at which it is searched. A *chip* is a small image of
//! one face, cut out and aligned for an encoder.
//!
//! This crate is internal to `faceloc` and makes no promise of stability.
#![deny(unsafe_code)]
// A new op or layout has to be a compile error wherever it needs a decision.
#![warn(clippy::wildcard_enum_match_arm)]

mod cells;
mod chain;
mod error;
mod fusion;
mod graph;
mod guide;
mod image;
mod input;
mod memory;
mod ops;
mod plan;
pub mod reference;
pub mod resize;
mod runtime;
pub mod self_test;
mod size;
mod strides;
pub mod testing;

pub use cells::{Candidate, Cells};
pub use chain::Chain;
pub use error::{BackendError, ErrorKind};
pub use fusion::{Group, fuse};
pub use graph::{Graph, Head, Map, Node};
pub use guide::{Guide, Region};
pub use image::{
    Blend, Channels, Component, Cut, DeviceImage, Halved, Image, PixelFormat, Pixels, Plane,
    PlaneStart, Resized, VisitWindow, Warp, Window, Yuv,
};
pub use input::{Input, Layout};
pub use memory::MemoryPlan;
pub use ops::{Activation, Axis, Conv, Op, Pool};
pub use plan::{Placement, Plan, Pyramid, QUARTER};
pub use runtime::{
    DecodeInto, Device, DeviceInfo, DeviceInput, DeviceJob, DeviceOptions, Diagnosis, Finding, Job,
    Jpeg, JpegInput, KernelChoice, NoDevices, OpenDevice, Precision, Program, RunOptions, Runtime,
    Searched, Stage, Standing, Tier, TierRequest, Treatment,
};
pub use size::Size;
pub use strides::check_stride;
