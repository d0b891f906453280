//! What can go wrong between the relay and a server.

use std::io;

use super::address::Server;

/// A message includes its cause.
#[derive(Debug, thiserror::Error)]
pub enum RelayError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it leads to an address that has no host")]
    NoHost,
    #[error("cannot reach {server}: {source}")]
    Unreachable { server: Server, source: io::Error },
    #[error("the proxy in http_proxy does not lead to {server}: {answer}")]
    ProxyRefused { server: Server, answer: String },
    #[error("{server} does not answer: {source}")]
    NoAnswer { server: Server, source: io::Error },
    #[error(
        "the certificate of {server} is not trusted ({reason}); \
         --certificate FILE takes a camera's own"
    )]
    Untrusted { server: Server, reason: String },
    /// TLS failed for another reason than the server's certificate.
    #[error("{0}")]
    Tls(String),
}
