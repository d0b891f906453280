//! The client for TLS, which is the system's own on Windows and rustls elsewhere.

#[cfg(not(windows))]
mod rustls;
#[cfg(windows)]
mod windows;

#[cfg(not(windows))]
pub use self::rustls::TlsClient;
#[cfg(windows)]
pub use self::windows::TlsClient;
