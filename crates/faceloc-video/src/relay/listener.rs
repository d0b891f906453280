//! The port on which the relay takes ffmpeg's connections.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::{io, thread};

use crate::error::{Error, Result};

/// Opens a new port on the loopback interface, and returns its address. Each connection to it gets
/// a thread that runs `handle`, for as long as the process lasts.
pub fn listen(
    handle: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static,
) -> Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(Error::CannotListen)?;
    let entrance = listener.local_addr()?;
    let handle = Arc::new(handle);
    let accept_all = move || {
        for client in listener.incoming().flatten() {
            let handle = handle.clone();
            // ffmpeg itself reports a connection that breaks off, or that gets no thread.
            let _ = thread::Builder::new().spawn(move || {
                client.set_nodelay(true)?;
                handle(client)
            });
        }
    };
    let accepting = thread::Builder::new().spawn(accept_all);
    accepting.map_err(Error::CannotStartThread)?;
    Ok(entrance)
}
