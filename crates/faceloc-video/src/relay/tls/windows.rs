//! TLS through Windows's own library, which needs no C compiler.

use native_tls::{Certificate, HandshakeError, TlsConnector};
use rustls_pki_types::CertificateDer;

use crate::relay::address::Server;
use crate::relay::connection::{TlsConnection, connect_end_to_end};
use crate::relay::error::RelayError;

#[derive(Default)]
pub struct TlsClient {
    user_certificates: Vec<CertificateDer<'static>>,
}

impl TlsClient {
    pub fn trusting(user_certificates: Vec<CertificateDer<'static>>) -> Self {
        Self { user_certificates }
    }

    pub fn connect(&self, server: &Server) -> Result<TlsConnection, RelayError> {
        if let Some(connection) = self.connect_by_user_certificate(server)? {
            return Ok(connection);
        }
        let mut builder = TlsConnector::builder();
        for certificate in &self.user_certificates {
            builder.add_root_certificate(Certificate::from_der(certificate)?);
        }
        let socket = connect_end_to_end(server)?;
        match builder.build()?.connect(&server.host, socket.try_clone()?) {
            Ok(stream) => Ok(TlsConnection {
                stream: Box::new(stream),
                socket,
            }),
            Err(HandshakeError::Failure(cause)) => Err(RelayError::Untrusted {
                server: server.clone(),
                reason: cause.to_string(),
            }),
            Err(HandshakeError::WouldBlock(_)) => {
                Err(RelayError::Tls(format!("{server} does not answer")))
            }
        }
    }

    /// Connects without any check, and keeps the connection only if the server has shown one of the
    /// user's certificates. Nothing is sent to it before that is known.
    fn connect_by_user_certificate(
        &self,
        server: &Server,
    ) -> Result<Option<TlsConnection>, RelayError> {
        if self.user_certificates.is_empty() {
            return Ok(None);
        }
        let connector = TlsConnector::builder()
            .danger_accept_invalid_certs(true)
            .danger_accept_invalid_hostnames(true)
            .build()?;
        let socket = connect_end_to_end(server)?;
        let Ok(stream) = connector.connect(&server.host, socket.try_clone()?) else {
            return Ok(None);
        };
        let Some(shown) = stream.peer_certificate()? else {
            return Ok(None);
        };
        let shown = shown.to_der()?;
        if self.user_certificates.iter().all(|own| **own != *shown) {
            return Ok(None);
        }
        Ok(Some(TlsConnection {
            stream: Box::new(stream),
            socket,
        }))
    }
}

impl From<native_tls::Error> for RelayError {
    fn from(error: native_tls::Error) -> Self {
        Self::Tls(error.to_string())
    }
}
