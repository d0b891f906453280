//! Ends a live stream's ffmpeg when a signal ends this process.
//!
//! An ffmpeg that waits for a quiet source would not notice that its reader is gone, and would keep
//! its port or its camera.

use std::process::Child;
use std::{io, thread};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// From now on, SIGINT and SIGTERM first kill `ffmpeg`, and then do what they would have done.
pub fn kill_on_signal(ffmpeg: &Child) -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let pid = Pid::from_child(ffmpeg);
    thread::Builder::new().spawn(move || {
        for signal in signals.forever() {
            let _ = kill_process(pid, Signal::KILL);
            let _ = emulate_default_handler(signal);
        }
    })?;
    Ok(())
}
