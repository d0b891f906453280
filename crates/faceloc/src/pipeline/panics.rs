//! Tells a bug of faceloc's from a third-party decoder that panics on a bad file.
//!
//! The library turns a decoder's panic into that file's error, and nothing more needs saying. A panic is a bug of ours
//! if it gets out of the work, or if it was raised in our own source, whoever caught it.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;

/// A bug that cost one item.
#[derive(Debug)]
pub struct Panic {
    message: String,
    /// File, line and column. Only the hook learns them, and only of a panic on the worker's own thread.
    location: Option<String>,
    in_our_source: bool,
}

impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Some(location) => write!(f, "panicked at {location}: {}", self.message),
            None => write!(f, "panicked: {}", self.message),
        }
    }
}

thread_local! {
    static IN_WORK: Cell<bool> = const { Cell::new(false) };
    /// The present item's first panic in our source or, without one, its last.
    static NOTED: RefCell<Option<Panic>> = const { RefCell::new(None) };
}

/// Sets a panic hook that prints nothing for other crates' panics inside a pipeline's work. Those that are bugs of ours
/// come back as a [`Panic`] with their location, for the caller to print. The hook is the whole process's, so this is
/// for programs to call, and not for libraries.
pub fn quiet_decoder_panics() {
    static HOOKED: Once = Once::new();
    HOOKED.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IN_WORK.get() {
                return print(info);
            }
            let panic = Panic {
                message: message(info.payload()),
                location: info.location().map(ToString::to_string),
                in_our_source: info
                    .location()
                    .is_none_or(|location| is_ours(Path::new(location.file()))),
            };
            if panic.in_our_source {
                print(info);
            } else {
                log::debug!("{panic}");
            }
            let earlier_bug = NOTED.take().filter(|earlier| earlier.in_our_source);
            NOTED.set(earlier_bug.or(Some(panic)));
        }));
    });
}

/// Another crate's files lie in `NAME/src`, wherever it was built.
fn is_ours(file: &Path) -> bool {
    let sources = file.ancestors().find(|folder| folder.ends_with("src"));
    let name = sources.and_then(Path::parent).and_then(Path::file_name);
    name.is_none_or(|name| name.as_encoded_bytes().starts_with(b"faceloc"))
}

fn message(payload: &(dyn Any + Send)) -> String {
    let text = payload
        .downcast_ref::<&str>()
        .copied()
        .or(payload.downcast_ref::<String>().map(String::as_str));
    text.unwrap_or("without a message").into()
}

/// The result of `work`, unless it met a bug of ours.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    IN_WORK.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IN_WORK.set(false);
    match (result, NOTED.take()) {
        (_, Some(noted)) if noted.in_our_source => Err(noted),
        (Ok(output), _) => Ok(output),
        (Err(payload), noted) => {
            let message = message(&*payload);
            let location = noted
                .filter(|noted| noted.message == message)
                .and_then(|noted| noted.location);
            Err(Panic {
                message,
                location,
                in_our_source: false,
            })
        }
    }
}
