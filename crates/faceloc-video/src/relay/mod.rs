//! Stands between ffmpeg and a server, so that every certificate is checked in the same way with
//! any build of ffmpeg.
//!
//! Older releases of ffmpeg trust any server. Their `tls_verify` reaches neither RTSP nor the
//! segments of HLS, and some builds never check a host's name. So ffmpeg is allowed no TLS at all.
//! It talks to a port of ours on the loopback interface, and the relay encrypts from there on.

mod address;
mod connection;
mod cookies;
mod error;
mod failures;
mod gateway;
mod http;
mod input;
mod listener;
mod tls;
mod trust;
mod tunnel;

pub use failures::RelayFailures;
pub use input::add_input;
pub use trust::TrustStore;
