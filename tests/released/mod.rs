//! What release 0.1.0 promised; see README.md here.

mod command;
mod library;
mod stored;
