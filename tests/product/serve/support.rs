//! Starts servers in temporary folders, and asks them the usual questions.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

pub use super::http::{Answer, Request, Server};
use crate::support::*;

/// With these flags, every endpoint runs on dlib's weights.
pub const ON_DLIB: &str = "--model=cnn --encoder=dlib --known=known";

/// A server in `folder`, with the words of `flags`.
pub fn serve(folder: &TempDir, flags: &str) -> Server {
    recognition_weights();
    Server::start(&mut folder.command(&format!("serve {flags}")))
}

pub fn bytes_of(name: &str) -> Vec<u8> {
    fs::read(fixture(name)).unwrap()
}

/// A request whose body is `face.png`.
pub fn face_to(path: &str) -> Request {
    Request::post(path, bytes_of("face.png"))
}

pub fn health(server: &Server) -> Value {
    server.ask(&Request::get("/health")).json(200)
}

/// The value of the metric whose line starts with `name`.
pub fn metric(server: &Server, name: &str) -> usize {
    let text = server.ask(&Request::get("/metrics")).text();
    let value = text.lines().find_map(|line| line.strip_prefix(name));
    value.unwrap().trim().parse().unwrap()
}
