//! Opens the port.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};

use tokio::net::{TcpListener, TcpSocket};

use crate::error::Error;
use crate::options::ServeOptions;

/// So many connections may wait to be accepted. The usual 128 would make a burst wait a second.
const BACKLOG: u32 = 1024;

/// Listens on the host's first address, or on its first of IPv4 if it has one. It has to be called
/// within a runtime.
pub fn listen(options: &ServeOptions) -> Result<TcpListener, Error> {
    let cannot_listen = |source| Error::CannotListen {
        host: options.host.clone(),
        port: options.port,
        source,
    };
    let address = address_of(&options.host, options.port).map_err(cannot_listen)?;
    if options.api_key.is_none() && !address.ip().to_canonical().is_loopback() {
        return Err(Error::NeedsKey(options.host.clone()));
    }
    bind(address).map_err(cannot_listen)
}

fn address_of(host: &str, port: u16) -> io::Result<SocketAddr> {
    let addresses = (host.trim_matches(['[', ']']), port).to_socket_addrs()?;
    let first = addresses.min_by_key(SocketAddr::is_ipv6);
    first.ok_or(io::ErrorKind::AddrNotAvailable.into())
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = match address {
        SocketAddr::V4(_) => TcpSocket::new_v4()?,
        SocketAddr::V6(_) => TcpSocket::new_v6()?,
    };
    // This lets a server start again at once. On Windows it would let two share the port.
    socket.set_reuseaddr(!cfg!(windows))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
