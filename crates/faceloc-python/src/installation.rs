//! What the running Python adds to the places that weights come from.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use faceloc::{DownloadProgress, ModelStore};
use pyo3::prelude::*;

/// The Python whose pip is tried first, and the folders of face_recognition's copy of the weights.
/// Python gives this as a tuple.
#[derive(Default, FromPyObject)]
pub struct Installation(Option<PathBuf>, Vec<PathBuf>);

impl Installation {
    /// The store for the command, which reports downloads itself.
    pub fn store(self) -> ModelStore {
        let Self(python, folders) = self;
        let mut store = ModelStore::default();
        if let Some(python) = python {
            store = store.python(python);
        }
        for folder in folders {
            store = store.fallback_folder(folder);
        }
        store
    }

    /// The store for the library, which shows its downloads if standard error is a terminal.
    pub fn store_with_progress(self) -> ModelStore {
        self.store().on_progress(show_progress)
    }
}

fn show_progress(progress: DownloadProgress<'_>) {
    if io::stderr().is_terminal() {
        let line = progress.to_string().replace(char::is_control, "\u{fffd}");
        let _ = writeln!(io::stderr(), "faceloc: {line}");
    }
}
