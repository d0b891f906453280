//! Carries ffmpeg's connections to one server over TLS, whatever protocol is spoken in them.

use std::io::ErrorKind::{Interrupted, TimedOut, WouldBlock};
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use super::address::Server;
use super::connection::TlsConnection;
use super::failures::RelayFailures;
use super::listener::listen;
use super::trust::TrustStore;
use crate::error::Result;

/// One thread serves both directions, since a TLS session cannot be split. It waits for the
/// server's frames, and looks for ffmpeg's few requests this often.
const POLLING_PERIOD: Duration = Duration::from_millis(10);

const BUFFER_BYTES: usize = 64 << 10;

/// Returns the address that ffmpeg is to connect to.
pub fn start(server: Server, trust: TrustStore, failures: RelayFailures) -> Result<SocketAddr> {
    listen(move |client| match trust.connect(&server) {
        Ok(connection) => carry(client, connection),
        Err(error) => {
            failures.add_error(&error);
            Ok(())
        }
    })
}

/// Copies in both directions until either side closes.
fn carry(mut client: TcpStream, mut server: TlsConnection) -> io::Result<()> {
    server.socket.set_read_timeout(Some(POLLING_PERIOD))?;
    let mut buffer = vec![0; BUFFER_BYTES];
    loop {
        client.set_nonblocking(true)?;
        let is_client_open = pass_on(&mut client, &mut server.stream, &mut buffer)?;
        client.set_nonblocking(false)?;
        if !is_client_open {
            return Ok(());
        }
        let is_server_open = pass_on(&mut server.stream, &mut client, &mut buffer)?;
        if !is_server_open {
            return Ok(());
        }
    }
}

/// Hands on what has come, if anything has. Returns whether more may come.
fn pass_on(from: &mut impl Read, to: &mut impl Write, buffer: &mut [u8]) -> io::Result<bool> {
    let len = match from.read(buffer) {
        Ok(0) => return Ok(false),
        Ok(len) => len,
        Err(error) if matches!(error.kind(), WouldBlock | TimedOut | Interrupted) => {
            return Ok(true);
        }
        Err(error) => return Err(error),
    };
    to.write_all(&buffer[..len])?;
    to.flush()?;
    Ok(true)
}
