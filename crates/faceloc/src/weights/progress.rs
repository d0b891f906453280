//! What a download reports as it goes.

use std::fmt;

/// A step in the download of a set of weights, for [`ModelStore::on_progress`].
///
/// Displaying it gives a line for people to read. No password or token appears in it.
///
/// [`ModelStore::on_progress`]: crate::ModelStore::on_progress
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum DownloadProgress<'a> {
    /// A download begins.
    #[non_exhaustive]
    Started {
        /// The name of the set.
        name: &'a str,
        /// The size in bytes of the set, or about that of the zip file that it comes in.
        total: u64,
        /// The address, and the proxy if there is one, for people to read.
        source: &'a str,
    },
    /// The set that is being downloaded has terms beyond its licence.
    #[non_exhaustive]
    Restricted {
        /// The name of the set.
        name: &'a str,
        /// What the terms forbid.
        terms: &'a str,
    },
    /// More of the set has arrived. This comes every two seconds.
    #[non_exhaustive]
    Received {
        /// The name of the set.
        name: &'a str,
        /// The bytes so far. A compressed file ends before they reach `total`.
        received: u64,
        /// The size in bytes of the set, or about that of the zip file that it comes in.
        total: u64,
    },
    /// The download has failed, and another source or pip is tried next.
    #[non_exhaustive]
    Failed {
        /// Why it has failed.
        cause: &'a str,
    },
    /// pip begins to download the publisher's package, and reports nothing more.
    #[non_exhaustive]
    PipStarted {
        /// The package's name and version.
        package: &'a str,
    },
}

impl fmt::Display for DownloadProgress<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Started {
                name,
                total,
                source,
            } => {
                let size = megabytes(total);
                write!(f, "downloading the {name} weights ({size}) from {source}")
            }
            Self::Restricted { name, terms } => write!(f, "the {name} weights: {terms}"),
            Self::Received {
                name,
                received,
                total,
            } => {
                let received = megabytes(received);
                let total = megabytes(total);
                write!(f, "the {name} weights: {received} of {total}")
            }
            Self::Failed { cause } => f.write_str(cause),
            Self::PipStarted { package } => write!(
                f,
                "taking the weights from their publisher's package {package} through pip (100 MB)"
            ),
        }
    }
}

fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}
