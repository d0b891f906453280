//! Carries a connection of ffmpeg's to one server over TLS, whatever is said in it.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use anyhow::Result;

use super::Failures;
use super::address::Server;
use super::trust::{Secure, Trust};

/// One thread serves both directions, since a TLS session cannot be split. It waits for the server's frames, and
/// looks for ffmpeg's few requests this often.
const TURN: Duration = Duration::from_millis(10);

/// Returns where ffmpeg is to connect.
pub fn start(server: Server, trust: Trust, failures: Failures) -> Result<SocketAddr> {
    super::serve(move |client| match trust.connect(&server) {
        Ok(secure) => carry(client, secure),
        Err(error) => {
            failures.note(&error);
            Ok(())
        }
    })
}

/// Until either side closes.
fn carry(mut client: TcpStream, Secure { mut stream, socket }: Secure) -> io::Result<()> {
    socket.set_read_timeout(Some(TURN))?;
    let mut buffer = vec![0; 1 << 16];
    loop {
        client.set_nonblocking(true)?;
        let is_client_open = pass_on(&mut client, &mut stream, &mut buffer)?;
        client.set_nonblocking(false)?;
        if !is_client_open || !pass_on(&mut stream, &mut client, &mut buffer)? {
            return Ok(());
        }
    }
}

/// Hands on what has come, if anything. Returns whether more may come.
fn pass_on(from: &mut impl Read, to: &mut impl Write, buffer: &mut [u8]) -> io::Result<bool> {
    match from.read(buffer) {
        Ok(0) => Ok(false),
        Ok(len) => to
            .write_all(&buffer[..len])
            .and_then(|()| to.flush())
            .map(|()| true),
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted
            ) =>
        {
            Ok(true)
        }
        Err(error) => Err(error),
    }
}
