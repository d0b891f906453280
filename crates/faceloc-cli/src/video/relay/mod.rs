//! Stands between ffmpeg and a server, so that every certificate is checked in the same way with any ffmpeg.
//!
//! Older releases of ffmpeg trust any server. Their `tls_verify` reaches neither RTSP nor the segments of HLS, and some
//! builds never check a host's name. So ffmpeg is allowed no TLS at all. It talks to a port of ours on the loopback
//! interface, and we encrypt from there on.

mod address;
mod connection;
mod cookies;
mod gateway;
mod http;
mod trust;
mod tunnel;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use address::{Address, Server};
use anyhow::{Context, Result};
use gateway::Gateway;
use http::Head;
pub use trust::Trust;

use super::ffmpeg::Ffmpeg;

const RTSPS_PORT: u16 = 322;
const RTMPS_PORT: u16 = 443;

/// What has gone wrong between the relay and a server. Its clones share that.
#[derive(Clone, Default)]
pub struct Failures(Arc<Mutex<Noted>>);

#[derive(Default)]
struct Noted {
    last: Option<String>,
    refusal: Option<String>,
    missed: Option<String>,
}

impl Failures {
    fn note(&self, error: &anyhow::Error) {
        let mut noted = self.noted();
        noted.last = Some(crate::with_causes(error));
        noted.missed = noted.last.clone();
        if error.is::<trust::Untrusted>() {
            noted.refusal = noted.last.clone();
        }
    }

    fn note_answer(&self, server: &Server, answer: &Head) {
        const UNAUTHORIZED: u16 = 401;
        const BEYOND_THE_END: u16 = 416;
        let mut noted = self.noted();
        noted.last = None;
        if answer.status() < 400 || answer.status() == BEYOND_THE_END {
            return;
        }
        let (_, status) = answer.first_line.split_once(' ').unwrap_or_default();
        noted.last = Some(format!("{server} answers {status}"));
        // ffmpeg sends its password only once it is asked for it.
        if answer.status() != UNAUTHORIZED {
            noted.missed = noted.last.clone();
        }
    }

    /// Why a part of the stream could not be had, if any could not. ffmpeg passes over such a segment in silence.
    pub fn missed(&self) -> Option<String> {
        self.noted().missed.clone()
    }

    pub fn last(&self) -> Option<String> {
        self.noted().last.clone()
    }

    /// Why a server's certificate was refused, if any was.
    pub fn refusal(&self) -> Option<String> {
        self.noted().refusal.clone()
    }

    fn noted(&self) -> MutexGuard<'_, Noted> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Adds the stream at `text` to a command line as its next input, through a relay if its scheme needs one.
pub fn open(ffmpeg: Ffmpeg, text: &str, trust: &Trust, failures: &Failures) -> Result<Ffmpeg> {
    let address =
        || Address::parse(text).context("this address has no host, or its port is no number");
    Ok(match text.split(':').next().unwrap_or_default() {
        "http" | "https" => {
            address()?;
            let gateway = Gateway::new(trust.clone(), failures.clone());
            let input = gateway.for_ffmpeg(text, false);
            // Without this option, ffmpeg 9 takes the last chunk of a body for an error.
            ffmpeg
                .with("-multiple_requests 1")
                .through_proxy(&gateway.start()?)
                .input(input)
        }
        // Over UDP, frames are torn wherever a packet is lost.
        "rtsp" => ffmpeg.with("-rtsp_flags prefer_tcp").input(text),
        "rtsps" => {
            let address = address()?;
            let entrance =
                tunnel::start(address.server(RTSPS_PORT), trust.clone(), failures.clone())?;
            ffmpeg
                .with("-rtsp_transport tcp")
                .input(address.at("rtsp", &entrance.to_string()))
        }
        "rtmps" => {
            let address = address()?;
            let server = address.server(RTMPS_PORT);
            // The server is told the address of its application, which must not be the tunnel's.
            let application = address
                .rest
                .split('?')
                .next()
                .unwrap_or_default()
                .rsplit_once('/')
                .unwrap_or_default()
                .0;
            let ffmpeg =
                ffmpeg.with_value("-rtmp_tcurl", &format!("rtmps://{server}{application}"));
            let entrance = tunnel::start(server, trust.clone(), failures.clone())?;
            ffmpeg.input(address.at("rtmp", &entrance.to_string()))
        }
        _ => ffmpeg.input(text),
    })
}

/// Gives each connection to a new loopback port a thread, for as long as the process lasts.
fn serve(
    handle: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static,
) -> Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
        .context("cannot open a port on the loopback interface")?;
    let entrance = listener.local_addr()?;
    let handle = Arc::new(handle);
    let accept_all = move || {
        for client in listener.incoming().flatten() {
            let handle = handle.clone();
            // ffmpeg reports a connection that breaks off, or that gets no thread.
            let _ = thread::Builder::new()
                .spawn(move || client.set_nodelay(true).and_then(|()| handle(client)));
        }
    };
    thread::Builder::new()
        .spawn(accept_all)
        .context("cannot start a thread")?;
    Ok(entrance)
}
