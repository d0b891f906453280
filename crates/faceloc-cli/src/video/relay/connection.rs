//! Reaches a server, through the proxy in `http_proxy` where ffmpeg itself would have used that.

use std::io::{self, BufReader, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;

use super::address::{Address, Server};
use super::http::{HTTP_PORT, Head, basic_credentials};

const LONGEST_CONNECTING: Duration = Duration::from_secs(10);

/// This only frees a thread. The run has its own, shorter limit.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

pub trait Duplex: Read + Write + Send {}

impl<T: Read + Write + Send> Duplex for T {}

pub struct Proxy {
    pub server: Server,
    /// The value of `Proxy-Authorization`.
    pub credentials: Option<String>,
}

impl Proxy {
    /// The user's proxy on the way to a server, if there is one.
    pub fn before(server: &Server) -> Option<Self> {
        let exceptions = std::env::var("no_proxy")
            .unwrap_or_default()
            .to_ascii_lowercase();
        let is_excepted = |pattern: &str| {
            let domain = pattern.trim_start_matches('*').trim_start_matches('.');
            pattern == "*"
                || (!domain.is_empty()
                    && format!(".{}", server.host).ends_with(&format!(".{domain}")))
        };
        if exceptions.split([' ', ',']).any(is_excepted) {
            return None;
        }
        let variable = std::env::var("http_proxy").ok()?;
        let address = Address::parse(&variable).filter(|address| address.scheme == "http")?;
        let credentials = address
            .user
            .map(|user| basic_credentials(&percent_decode_str(user).decode_utf8_lossy()));
        Some(Self {
            server: address.server(HTTP_PORT),
            credentials,
        })
    }
}

pub fn direct(server: &Server) -> Result<TcpStream> {
    let connect = || {
        let mut last_error = io::Error::from(io::ErrorKind::NotFound);
        for place in (&*server.host, server.port).to_socket_addrs()? {
            match TcpStream::connect_timeout(&place, LONGEST_CONNECTING) {
                Ok(socket) => {
                    socket.set_nodelay(true)?;
                    socket.set_read_timeout(Some(LONGEST_SILENCE))?;
                    return Ok(socket);
                }
                Err(error) => last_error = error,
            }
        }
        Err(last_error)
    };
    connect().with_context(|| format!("cannot reach {server}"))
}

/// A connection whose bytes the server gets as they are, also through a proxy.
pub fn end_to_end(server: &Server) -> Result<TcpStream> {
    let Some(proxy) = Proxy::before(server) else {
        return direct(server);
    };
    let mut socket = direct(&proxy.server)?;
    let mut request = Head::new(format!("CONNECT {server} HTTP/1.1"));
    request.set("Host", &server.to_string());
    if let Some(credentials) = &proxy.credentials {
        request.set("Proxy-Authorization", credentials);
    }
    request.write(&mut socket)?;
    // What follows the answer is the server's, so nothing may be read ahead.
    let answer = Head::read(&mut BufReader::with_capacity(1, &socket))?;
    ensure!(
        answer.is_success(),
        "the proxy in http_proxy does not lead to {server}: {}",
        answer.first_line
    );
    Ok(socket)
}
