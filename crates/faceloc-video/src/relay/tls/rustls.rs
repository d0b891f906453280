//! TLS through rustls, with the system's authorities.

use std::io;
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, SignatureScheme,
    StreamOwned,
};
use rustls_pki_types::{CertificateDer, ServerName, UnixTime};
use rustls_platform_verifier::Verifier as PlatformVerifier;

use crate::relay::address::Server;
use crate::relay::connection::{TlsConnection, connect_end_to_end};
use crate::relay::error::RelayError;

#[derive(Default)]
pub struct TlsClient {
    user_certificates: Vec<CertificateDer<'static>>,
    /// The system's authorities are read when they are first needed.
    config: OnceLock<Result<Arc<ClientConfig>, rustls::Error>>,
}

/// Accepts the user's own certificates as they are, and leaves all others to the authorities.
#[derive(Debug)]
struct Verifier {
    user_certificates: Vec<CertificateDer<'static>>,
    /// A system without any authority has none, and can still use a camera's own certificate.
    by_authorities: Option<PlatformVerifier>,
    provider: Arc<CryptoProvider>,
}

impl TlsClient {
    pub fn trusting(user_certificates: Vec<CertificateDer<'static>>) -> Self {
        Self {
            user_certificates,
            config: OnceLock::new(),
        }
    }

    pub fn connect(&self, server: &Server) -> Result<TlsConnection, RelayError> {
        let config = self.config.get_or_init(|| self.make_config()).clone()?;
        let name = ServerName::try_from(server.host.clone())
            .map_err(|error| RelayError::Tls(format!("{server} is no host's name: {error}")))?;
        let mut session = ClientConnection::new(config, name)?;
        let mut socket = connect_end_to_end(server)?;
        while session.is_handshaking() {
            if let Err(error) = session.complete_io(&mut socket) {
                return Err(handshake_error(server, &error));
            }
        }
        Ok(TlsConnection {
            socket: socket.try_clone()?,
            stream: Box::new(StreamOwned::new(session, socket)),
        })
    }

    fn make_config(&self) -> Result<Arc<ClientConfig>, rustls::Error> {
        // This provider lacks post-quantum keys, but the one that has them is far harder to build.
        #[allow(deprecated, reason = "it needs no more than a C compiler")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let extra_roots = self.user_certificates.clone();
        let by_authorities = PlatformVerifier::new_with_extra_roots(extra_roots, provider.clone());
        let verifier = Verifier {
            user_certificates: self.user_certificates.clone(),
            by_authorities: by_authorities.ok(),
            provider: provider.clone(),
        };
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        Ok(Arc::new(config))
    }
}

impl From<rustls::Error> for RelayError {
    fn from(error: rustls::Error) -> Self {
        Self::Tls(error.to_string())
    }
}

fn handshake_error(server: &Server, error: &io::Error) -> RelayError {
    let tls_error = error.get_ref().and_then(|inner| inner.downcast_ref());
    let Some(rustls::Error::InvalidCertificate(cause)) = tls_error else {
        let message = format!("{server} does not agree on TLS 1.2 or 1.3: {error}");
        return RelayError::Tls(message);
    };
    let mut reason = cause.to_string();
    let is_self_signed = reason.contains("CaUsedAsEndEntity");
    if is_self_signed || *cause == CertificateError::UnknownIssuer {
        reason = "no known authority has signed it".into();
    }
    RelayError::Untrusted {
        server: server.clone(),
        reason,
    }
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
        if self.user_certificates.iter().any(|own| own == certificate) {
            return Ok(ServerCertVerified::assertion());
        }
        let Some(by_authorities) = &self.by_authorities else {
            return Err(CertificateError::UnknownIssuer.into());
        };
        by_authorities.verify_server_cert(certificate, intermediates, name, ocsp_response, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        verify_tls12_signature(message, certificate, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        verify_tls13_signature(message, certificate, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        let algorithms = &self.provider.signature_verification_algorithms;
        algorithms.supported_schemes()
    }
}
