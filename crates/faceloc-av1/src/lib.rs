//! The AV1 decoder rav1d, built so that it can live inside another program. `build.rs` says how it
//! differs.
//!
//! This crate is internal to `faceloc` and makes no promise of stability.

// The source is not ours to tidy.
#![allow(warnings, clippy::all)]

include!(concat!(env!("OUT_DIR"), "/re_rav1d/src/lib.rs"));
