//! What earlier releases promised; see README.md here.

// Three of these spell out the paths of Linux.
#[cfg(unix)]
mod command;
#[cfg(unix)]
mod format_2;
mod library;
#[cfg(unix)]
mod stored;
