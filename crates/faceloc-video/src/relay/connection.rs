//! Reaches a server, through the proxy in `http_proxy` where ffmpeg itself would have used that.

use std::io::{self, BufReader, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use percent_encoding::percent_decode_str;

use super::address::{Address, Server};
use super::error::RelayError;
use super::http::{HTTP_PORT, HttpHead, basic_credentials};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// This timeout only frees a thread. The reader of the stream has a shorter one of its own.
const READ_TIMEOUT: Duration = Duration::from_secs(60);

/// A connection with or without TLS.
pub trait Duplex: Read + Write + Send {}

impl<T: Read + Write + Send> Duplex for T {}

pub struct TlsConnection {
    pub stream: Box<dyn Duplex>,
    /// The socket below the stream, for setting its timeout.
    pub socket: TcpStream,
}

pub struct Proxy {
    pub server: Server,
    /// The value of the header `Proxy-Authorization`.
    credentials: Option<String>,
}

impl Proxy {
    /// The user's proxy on the way to a server, if there is one.
    pub fn for_server(server: &Server) -> Option<Self> {
        let no_proxy = std::env::var("no_proxy").unwrap_or_default();
        if is_listed(&server.host, &no_proxy) {
            return None;
        }
        let http_proxy = std::env::var("http_proxy").ok()?;
        let address = Address::parse(&http_proxy)?;
        if address.scheme != "http" {
            return None;
        }
        let encode = |user| basic_credentials(&percent_decode_str(user).decode_utf8_lossy());
        Some(Self {
            server: address.server(HTTP_PORT),
            credentials: address.user.map(encode),
        })
    }

    /// Adds the proxy's name and password to a request, if it has any.
    pub fn authorize(&self, request: &mut HttpHead) {
        if let Some(credentials) = &self.credentials {
            request.set("Proxy-Authorization", credentials);
        }
    }
}

/// Connects without any proxy.
pub fn connect_directly(server: &Server) -> Result<TcpStream, RelayError> {
    connect_to_any_address(server).map_err(|source| RelayError::Unreachable {
        server: server.clone(),
        source,
    })
}

/// Opens a connection whose bytes the server gets as they are, even through a proxy.
pub fn connect_end_to_end(server: &Server) -> Result<TcpStream, RelayError> {
    let Some(proxy) = Proxy::for_server(server) else {
        return connect_directly(server);
    };
    let mut socket = connect_directly(&proxy.server)?;
    let mut request = HttpHead::new(format!("CONNECT {server} HTTP/1.1"));
    request.set("Host", &server.to_string());
    proxy.authorize(&mut request);
    request.write(&mut socket)?;
    // What follows the proxy's response is the server's, so nothing may be read ahead.
    let response = HttpHead::read(&mut BufReader::with_capacity(1, &socket))?;
    if !response.is_success() {
        return Err(RelayError::ProxyRefused {
            server: server.clone(),
            answer: response.first_line,
        });
    }
    Ok(socket)
}

fn connect_to_any_address(server: &Server) -> io::Result<TcpStream> {
    let mut last_error = io::Error::from(io::ErrorKind::NotFound);
    for address in (server.host.as_str(), server.port).to_socket_addrs()? {
        match TcpStream::connect_timeout(&address, CONNECT_TIMEOUT) {
            Ok(socket) => {
                socket.set_nodelay(true)?;
                socket.set_read_timeout(Some(READ_TIMEOUT))?;
                return Ok(socket);
            }
            Err(error) => last_error = error,
        }
    }
    Err(last_error)
}

/// Whether the list in `no_proxy` names a host, or a domain above it.
fn is_listed(host: &str, no_proxy: &str) -> bool {
    let dotted_host = format!(".{host}");
    let matches = |pattern: &str| {
        let domain = pattern.trim_start_matches('*').trim_start_matches('.');
        pattern == "*" || (!domain.is_empty() && dotted_host.ends_with(&format!(".{domain}")))
    };
    no_proxy.to_ascii_lowercase().split([' ', ',']).any(matches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_matches_whole_parts_of_a_name() {
        assert!(is_listed("camera.home.test", "other, *.Home.test"));
        assert!(is_listed("home.test", ".home.test"));
        assert!(is_listed("home.test", "*"));
        assert!(!is_listed("myhome.test", "home.test"));
        assert!(!is_listed("home.test", ""));
    }
}
