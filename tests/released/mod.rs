//! What earlier releases promised; see README.md here.

// These programs stay as they were written against their releases.
#![allow(clippy::too_many_lines)]

// Three of these spell out the paths of Linux.
#[cfg(unix)]
mod command;
#[cfg(unix)]
mod format_2;
mod library;
#[cfg(unix)]
mod stored;
