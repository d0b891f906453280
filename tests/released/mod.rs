//! What release 0.1.0 promised; see README.md here.

// The release ran on Linux alone, and two of these spell out its paths.
#[cfg(unix)]
mod command;
mod library;
#[cfg(unix)]
mod stored;
