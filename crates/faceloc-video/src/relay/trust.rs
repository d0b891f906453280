//! Which servers are trusted.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use faceloc_saving::read_head;
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;

use super::address::Server;
use super::connection::TlsConnection;
use super::error::RelayError;
use super::tls::TlsClient;

const MOST_FILE_BYTES: u64 = 4 << 20;

/// A certificate in DER starts as a sequence of more than 255 bytes does.
const DER_START: &[u8] = b"\x30\x82";

/// The system's authorities, and any certificates of the user's.
///
/// A server is trusted if one of those vouches for its name. It is also trusted if it shows one of
/// the user's certificates itself, whatever name and dates that has, since a camera's seldom fit.
#[derive(Clone, Default)]
pub struct TrustStore(Arc<TlsClient>);

impl TrustStore {
    /// Also trusts the certificates of a file in PEM or DER.
    pub fn with_file(path: &Path) -> io::Result<Self> {
        let bytes = read_head(path, MOST_FILE_BYTES)?;
        let certificates: Vec<CertificateDer<'static>> = if bytes.starts_with(DER_START) {
            vec![bytes.into()]
        } else {
            CertificateDer::pem_slice_iter(&bytes).flatten().collect()
        };
        if certificates.is_empty() {
            let message = "this file has no certificate in PEM or DER";
            return Err(io::Error::new(ErrorKind::InvalidData, message));
        }
        Ok(Self(Arc::new(TlsClient::trusting(certificates))))
    }

    /// Connects over TLS, if the server is trusted.
    pub(super) fn connect(&self, server: &Server) -> Result<TlsConnection, RelayError> {
        self.0.connect(server)
    }
}
