//! Notes the files that a job could not do.

use std::path::PathBuf;

use faceloc_scan::{Observer, Row};

/// A file that a job has had to leave out.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Failed {
    /// The file.
    pub path: PathBuf,
    /// Why.
    pub cause: String,
}

/// Gathers the failures of a run, and logs its warnings.
#[derive(Default)]
pub struct Failures(pub Vec<Failed>);

impl Failures {
    /// Logs each failure, for a call whose result has no place for them.
    pub fn warn(self) {
        for Failed { path, cause } in self.0 {
            log::warn!("{}: {cause}", path.display());
        }
    }
}

impl Observer for Failures {
    fn row(&mut self, row: &Row) {
        let path = &row.origin.path;
        if let Ok(found) = &row.result
            && let Some(warning) = &found.warning
        {
            log::warn!("{}: {warning}", path.display());
        }
        if let Some(failure) = row.failure() {
            self.0.push(Failed {
                path: path.clone(),
                cause: failure.cause.clone(),
            });
        }
    }
}
