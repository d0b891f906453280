//! `faceloc serve`, on loopback. Unless a test is among the `published`, its weights are dlib's.

mod access;
mod endpoints;
#[cfg(unix)]
mod failing_gpus;
mod http;
mod limits;
mod people;
pub mod support;
