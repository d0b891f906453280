//! Which servers are trusted, and connections to them.

#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(not(windows), path = "rustls.rs")]
mod tls;

use std::fmt;
use std::net::TcpStream;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;

use super::address::Server;
use super::connection::Duplex;

const MOST_FILE_BYTES: u64 = 4 << 20;

/// A certificate in DER is a sequence of more than 255 bytes.
const DER_START: &[u8] = b"\x30\x82";

/// A server is trusted if the system's authorities or the user's vouch for its name. It is also trusted if it shows
/// one of the user's certificates itself, whatever name and dates that has: a camera's seldom fit.
#[derive(Clone, Default)]
pub struct Trust(Arc<tls::Client>);

pub struct Secure {
    pub stream: Box<dyn Duplex>,
    /// What the stream is sent over.
    pub socket: TcpStream,
}

/// The error for a certificate that was refused.
#[derive(Debug)]
pub struct Untrusted {
    server: String,
    reason: String,
}

impl Trust {
    /// With the certificates of a file in PEM or DER.
    pub fn with_file(path: &Path) -> Result<Self> {
        let bytes = crate::head::read(path, MOST_FILE_BYTES)?;
        let certificates: Vec<CertificateDer<'static>> = if bytes.starts_with(DER_START) {
            vec![bytes.into()]
        } else {
            CertificateDer::pem_slice_iter(&bytes).flatten().collect()
        };
        ensure!(
            !certificates.is_empty(),
            "this file has no certificate in PEM or DER"
        );
        Ok(Self(Arc::new(tls::Client::trusting(certificates))))
    }

    pub(super) fn connect(&self, server: &Server) -> Result<Secure> {
        self.0.connect(server)
    }
}

impl fmt::Display for Untrusted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { server, reason } = self;
        write!(
            f,
            "the certificate of {server} is not trusted ({reason}); --certificate FILE takes a camera's own"
        )
    }
}

impl std::error::Error for Untrusted {}
