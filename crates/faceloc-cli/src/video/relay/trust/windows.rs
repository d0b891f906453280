//! TLS through Windows's own, which needs no C compiler.

use anyhow::{Result, anyhow};
use native_tls::{Certificate, HandshakeError, TlsConnector};
use rustls_pki_types::CertificateDer;

use super::{Secure, Untrusted};
use crate::video::relay::address::Server;
use crate::video::relay::connection;

#[derive(Default)]
pub struct Client {
    own: Vec<CertificateDer<'static>>,
}

impl Client {
    pub fn trusting(own: Vec<CertificateDer<'static>>) -> Self {
        Self { own }
    }

    pub fn connect(&self, server: &Server) -> Result<Secure> {
        if let Some(secure) = self.connect_by_own_certificate(server)? {
            return Ok(secure);
        }
        let mut builder = TlsConnector::builder();
        for certificate in &self.own {
            builder.add_root_certificate(Certificate::from_der(certificate)?);
        }
        let socket = connection::end_to_end(server)?;
        match builder.build()?.connect(&server.host, socket.try_clone()?) {
            Ok(stream) => Ok(Secure {
                stream: Box::new(stream),
                socket,
            }),
            Err(HandshakeError::Failure(cause)) => Err(Untrusted {
                server: server.to_string(),
                reason: cause.to_string(),
            }
            .into()),
            Err(HandshakeError::WouldBlock(_)) => Err(anyhow!("{server} does not answer")),
        }
    }

    /// `None` unless the server shows one of the user's certificates. Nothing is sent to it before that is known.
    fn connect_by_own_certificate(&self, server: &Server) -> Result<Option<Secure>> {
        if self.own.is_empty() {
            return Ok(None);
        }
        let connector = TlsConnector::builder()
            .danger_accept_invalid_certs(true)
            .danger_accept_invalid_hostnames(true)
            .build()?;
        let socket = connection::end_to_end(server)?;
        let Ok(stream) = connector.connect(&server.host, socket.try_clone()?) else {
            return Ok(None);
        };
        let Some(shown) = stream.peer_certificate()? else {
            return Ok(None);
        };
        let shown = shown.to_der()?;
        if self.own.iter().all(|own| **own != *shown) {
            return Ok(None);
        }
        Ok(Some(Secure {
            stream: Box::new(stream),
            socket,
        }))
    }
}
