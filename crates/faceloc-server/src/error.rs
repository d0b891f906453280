//! Why a server cannot start. Each message includes its cause.

use std::io;
use std::path::PathBuf;

/// Why a server cannot start.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error(
        "other machines can reach {0}, so it needs a key; give --api-key, or set FACELOC_API_KEY"
    )]
    NeedsKey(String),
    #[error("the API key is empty, or has spaces at its ends or control characters")]
    UnusableKey,
    #[error("cannot listen on {host}, port {port}: {source}")]
    CannotListen {
        host: String,
        port: u16,
        source: io::Error,
    },
    #[error("{}: this cannot be the folder of known people: {source}", path.display())]
    KnownFolder { path: PathBuf, source: io::Error },
    #[error("cannot start the server: {0}")]
    System(#[from] io::Error),
    #[error("cannot set up the metrics: {0}")]
    Metrics(#[from] prometheus::Error),
    #[error("{0}")]
    Engine(#[from] faceloc::Error),
    #[error("{0}")]
    People(#[from] faceloc_people::Error),
    #[error("{0}")]
    Blur(#[from] faceloc_blur::Error),
}
