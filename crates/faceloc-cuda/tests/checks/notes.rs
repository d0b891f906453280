//! Collects what the runtime logs, which is how it tells of bands.

use std::cell::RefCell;

thread_local!(static NOTES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) });

struct Notebook;

impl log::Log for Notebook {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        NOTES.with_borrow_mut(|notes| notes.push(record.args().to_string()));
    }

    fn flush(&self) {}
}

/// The result of `work`, and what it logged on this thread.
pub fn during<T>(work: impl FnOnce() -> T) -> (T, Vec<String>) {
    let _ = log::set_logger(&Notebook);
    log::set_max_level(log::LevelFilter::Debug);
    NOTES.take();
    (work(), NOTES.take())
}
