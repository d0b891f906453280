//! Writes some words to a file when the process is asked to end, as by Ctrl-C. A later process can
//! then tell that from a driver's crash. The process still ends as it would have.

use std::fs::File;
use std::io::Write;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

struct Message {
    file: File,
    words: &'static [u8],
}

/// Whoever swaps a message out of this owns it.
static PENDING: AtomicPtr<Message> = AtomicPtr::new(ptr::null_mut());

/// The words are written only while this lives.
pub struct LastWords {
    _handlers: system::Handlers,
}

impl LastWords {
    /// Returns `None` if other words are pending.
    pub fn new(file: File, words: &'static [u8]) -> Option<Self> {
        let message = Box::into_raw(Box::new(Message { file, words }));
        let none = ptr::null_mut();
        let put = PENDING.compare_exchange(none, message, Ordering::SeqCst, Ordering::SeqCst);
        if put.is_err() {
            // SAFETY: the box was made above, and nobody else has seen it.
            drop(unsafe { Box::from_raw(message) });
            return None;
        }
        let _handlers = system::Handlers::install();
        Some(Self { _handlers })
    }
}

impl Drop for LastWords {
    fn drop(&mut self) {
        drop(take_message());
    }
}

fn take_message() -> Option<Box<Message>> {
    let message = PENDING.swap(ptr::null_mut(), Ordering::SeqCst);
    // SAFETY: only boxes are put there, and the swap gives each to one caller.
    (!message.is_null()).then(|| unsafe { Box::from_raw(message) })
}

/// This runs in a signal handler, so it takes no lock and frees nothing.
fn write_message() {
    if let Some(message) = take_message() {
        let Message { file, words } = Box::leak(message);
        let _ = file.write_all(words);
    }
}

#[cfg(unix)]
mod system {
    use libc::{SIG_DFL, SIGHUP, SIGINT, SIGTERM, c_int, sighandler_t};

    pub struct Handlers;

    const SIGNALS: [c_int; 3] = [SIGINT, SIGTERM, SIGHUP];

    extern "C" fn on_signal(signal: c_int) {
        super::write_message();
        // SAFETY: a signal handler may call both.
        unsafe {
            libc::signal(signal, SIG_DFL);
            libc::raise(signal);
        }
    }

    /// Leaves a signal alone that has any other handler than `old`, such as the program's own.
    fn replace(old: sighandler_t, new: sighandler_t) {
        for signal in SIGNALS {
            // SAFETY: zeros are a valid `sigaction`, and `new` is the default or `on_signal`.
            unsafe {
                let mut current: libc::sigaction = std::mem::zeroed();
                let is_known = libc::sigaction(signal, std::ptr::null(), &raw mut current) == 0;
                if is_known && current.sa_sigaction == old {
                    libc::signal(signal, new);
                }
            }
        }
    }

    impl Handlers {
        pub fn install() -> Self {
            replace(SIG_DFL, on_signal as *const () as sighandler_t);
            Self
        }
    }

    impl Drop for Handlers {
        fn drop(&mut self) {
            replace(on_signal as *const () as sighandler_t, SIG_DFL);
        }
    }
}

#[cfg(windows)]
mod system {
    use windows_sys::Win32::Foundation::{FALSE, TRUE};
    use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
    use windows_sys::core::BOOL;

    pub struct Handlers;

    /// Passes the event on to the next handler.
    unsafe extern "system" fn on_event(_: u32) -> BOOL {
        super::write_message();
        FALSE
    }

    impl Handlers {
        pub fn install() -> Self {
            // SAFETY: the handler is a function that may run on any thread.
            unsafe { SetConsoleCtrlHandler(Some(on_event), TRUE) };
            Self
        }
    }

    impl Drop for Handlers {
        fn drop(&mut self) {
            // SAFETY: this removes what `install` has added.
            unsafe { SetConsoleCtrlHandler(Some(on_event), FALSE) };
        }
    }
}
