//! TLS through rustls, with the system's authorities.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, SignatureScheme,
    StreamOwned,
};
use rustls_pki_types::{CertificateDer, ServerName, UnixTime};

use super::{Secure, Untrusted};
use crate::video::relay::address::Server;
use crate::video::relay::connection;

#[derive(Default)]
pub struct Client {
    own: Vec<CertificateDer<'static>>,
    /// The system's authorities are read when they are first needed.
    config: OnceLock<Result<Arc<ClientConfig>, rustls::Error>>,
}

#[derive(Debug)]
struct Verifier {
    own: Vec<CertificateDer<'static>>,
    /// A system without any authority can still use a camera's own certificate.
    by_authorities: Result<rustls_platform_verifier::Verifier, rustls::Error>,
    provider: Arc<CryptoProvider>,
}

impl Client {
    pub fn trusting(own: Vec<CertificateDer<'static>>) -> Self {
        Self {
            own,
            config: OnceLock::new(),
        }
    }

    pub fn connect(&self, server: &Server) -> Result<Secure> {
        let config = self.config.get_or_init(|| self.make_config()).clone()?;
        let name = ServerName::try_from(server.host.clone())
            .with_context(|| format!("{server} is no host's name"))?;
        let mut session = ClientConnection::new(config, name)?;
        let mut socket = connection::end_to_end(server)?;
        while session.is_handshaking() {
            let Err(error) = session.complete_io(&mut socket) else {
                continue;
            };
            if let Some(rustls::Error::InvalidCertificate(cause)) =
                error.get_ref().and_then(|e| e.downcast_ref())
            {
                return Err(Untrusted {
                    server: server.to_string(),
                    reason: reason(cause),
                }
                .into());
            }
            return Err(error)
                .with_context(|| format!("{server} does not agree on TLS 1.2 or 1.3"));
        }
        Ok(Secure {
            socket: socket.try_clone()?,
            stream: Box::new(StreamOwned::new(session, socket)),
        })
    }

    fn make_config(&self) -> Result<Arc<ClientConfig>, rustls::Error> {
        #[allow(
            deprecated,
            reason = "it lacks post-quantum keys, but the provider that has them is far harder to build"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let by_authorities = rustls_platform_verifier::Verifier::new_with_extra_roots(
            self.own.clone(),
            provider.clone(),
        );
        let verifier = Verifier {
            own: self.own.clone(),
            by_authorities,
            provider: provider.clone(),
        };
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        Ok(Arc::new(
            builder
                .dangerous()
                .with_custom_certificate_verifier(Arc::new(verifier))
                .with_no_client_auth(),
        ))
    }
}

fn reason(cause: &CertificateError) -> String {
    let words = cause.to_string();
    let is_self_signed = words.contains("CaUsedAsEndEntity");
    if is_self_signed || *cause == CertificateError::UnknownIssuer {
        return "no known authority has signed it".into();
    }
    words
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.own.iter().any(|own| own == certificate) {
            return Ok(ServerCertVerified::assertion());
        }
        let by_authorities = self
            .by_authorities
            .as_ref()
            .map_err(|_| CertificateError::UnknownIssuer)?;
        by_authorities.verify_server_cert(certificate, intermediates, name, ocsp_response, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider
            .signature_verification_algorithms
            .supported_schemes()
    }
}
