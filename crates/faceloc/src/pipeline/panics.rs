//! Tells a bug of faceloc's from a third-party decoder that panics on a bad file.
//!
//! The library turns a decoder's panic into that file's error, and nothing more needs saying. A
//! panic is a bug of ours if it gets out of the work, or if it was raised in our own source,
//! whoever caught it.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::fmt;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::path::Path;
use std::sync::Once;

/// A panic that made the work on one item fail.
#[derive(Clone, Debug)]
pub struct Panic {
    message: String,
    /// The file, line and column. They are known only if the hook of [`quiet_decoder_panics`] is
    /// set, and the panic was on the worker's own thread.
    location: Option<String>,
    in_our_source: bool,
}

impl Panic {
    fn from_hook(info: &PanicHookInfo<'_>) -> Self {
        let location = info.location();
        Self {
            message: message(info.payload()),
            location: location.map(ToString::to_string),
            in_our_source: location.is_none_or(|location| is_ours(Path::new(location.file()))),
        }
    }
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
    /// Whether this thread is inside [`catch`].
    static IN_WORK: Cell<bool> = const { Cell::new(false) };
    /// The present item's first panic in our source or, without such a one, its last panic.
    static NOTED: RefCell<Option<Panic>> = const { RefCell::new(None) };
}

/// Sets a panic hook that prints nothing for other crates' panics inside a pipeline's work.
///
/// Those that are bugs of ours come back as a [`Panic`] with their location, for the caller to
/// print. The hook belongs to the whole process, so programs may call this and libraries may not.
pub fn quiet_decoder_panics() {
    static HOOKED: Once = Once::new();
    HOOKED.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| on_panic(info, &print)));
    });
}

fn on_panic(info: &PanicHookInfo<'_>, print: impl Fn(&PanicHookInfo<'_>)) {
    if !IN_WORK.get() {
        print(info);
        return;
    }
    let panic = Panic::from_hook(info);
    if panic.in_our_source {
        print(info);
    } else {
        log::debug!("{panic}");
    }
    let kept = match NOTED.take() {
        Some(earlier) if earlier.in_our_source => earlier,
        _ => panic,
    };
    NOTED.set(Some(kept));
}

/// Whether a source file is faceloc's. Wherever a crate was built, its files lie in `NAME/src`, so
/// a file is ours unless that name is another crate's.
fn is_ours(file: &Path) -> bool {
    let sources = file.ancestors().find(|folder| folder.ends_with("src"));
    let crate_name = sources.and_then(Path::parent).and_then(Path::file_name);
    crate_name.is_none_or(|name| name.as_encoded_bytes().starts_with(b"faceloc"))
}

fn message(payload: &(dyn Any + Send)) -> String {
    if let Some(text) = payload.downcast_ref::<&str>() {
        (*text).into()
    } else if let Some(text) = payload.downcast_ref::<String>() {
        text.clone()
    } else {
        "without a message".into()
    }
}

/// The result of `work`, unless it met a bug of ours.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    IN_WORK.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IN_WORK.set(false);

    let mut noted = NOTED.take();
    if let Some(bug) = noted.take_if(|noted| noted.in_our_source) {
        return Err(bug);
    }
    result.map_err(|payload| {
        let message = message(&*payload);
        // The panic that got out may have come from another thread, and not be the one noted.
        let location = match noted {
            Some(noted) if noted.message == message => noted.location,
            _ => None,
        };
        Panic {
            message,
            location,
            in_our_source: false,
        }
    })
}
