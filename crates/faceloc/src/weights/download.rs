//! Fetches a set of weights from its publisher, or from the mirror in `FACELOC_MODEL_URL`.

use std::fmt;
use std::io::{self, IsTerminal, Read, Write};
use std::panic::resume_unwind;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use ureq::config::RedirectAuthHeaders;
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};
use ureq::{Agent, Proxy};

use super::mirror::{self, Address};
use super::proxy::Route;
use super::{WeightSet, variable};
use crate::cancel;
use crate::error::Cause;

const CONNECT: Duration = Duration::from_secs(10);
const FIRST_BYTE: Duration = Duration::from_secs(20);
/// The longest that a download may stand still.
const SILENCE: Duration = Duration::from_secs(60);
/// A download may take this long, and a second more for each `SLOWEST` bytes: 35 minutes for 100 MB.
const WHOLE: Duration = Duration::from_secs(120);
const SLOWEST: u64 = 50_000;

const BETWEEN_REPORTS: Duration = Duration::from_secs(2);
const PIECE_BYTES: u64 = 1 << 16;

/// The set's verified bytes, or why it could not be had.
pub fn fetch(set: &WeightSet) -> Result<Vec<u8>, String> {
    let addresses = match variable("FACELOC_MODEL_URL") {
        Some(mirror) => mirror::addresses(&mirror.to_string_lossy(), set)?,
        None => vec![Address::parse(&set.url).expect("the manifest's addresses are valid")],
    };
    let route = Route::to(&addresses[0].uri)?;
    let through = route
        .variable
        .map(|name| format!(" through the proxy in {name}"))
        .unwrap_or_default();
    let agent = agent_for(set, route.proxy);

    log::info!(
        "downloading the {} weights ({}) from {}{through}",
        set.name,
        megabytes(set.bytes),
        addresses[0]
    );
    if let Some(restriction) = &set.restriction {
        log::info!("the {} weights: {restriction}", set.name);
    }
    let mut failure = String::new();
    for address in &addresses {
        let file = receive(set, &agent, address);
        let is_absent = matches!(file, Err(ureq::Error::StatusCode(_)));
        let has_answered = is_absent || file.is_ok();
        let cause = match file.map_err(described).and_then(|file| set.verify(file)) {
            Ok(bytes) => return Ok(bytes),
            Err(cause) => cause,
        };
        // A wrong or broken file says more than a name that the server does not have.
        if failure.is_empty() || !is_absent {
            failure = format!("the download of {address}{through} failed: {cause}");
        }
        // A server that answers may have the set under its next name. One that does not is not asked again.
        if !has_answered {
            break;
        }
    }
    Err(failure)
}

fn agent_for(set: &WeightSet, proxy: Option<Proxy>) -> Agent {
    let provider = if cfg!(windows) {
        TlsProvider::NativeTls
    } else {
        TlsProvider::Rustls
    };
    Agent::config_builder()
        .proxy(proxy)
        .tls_config(
            TlsConfig::builder()
                .provider(provider)
                .root_certs(RootCerts::PlatformVerifier)
                .build(),
        )
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        .timeout_resolve(Some(CONNECT))
        .timeout_connect(Some(CONNECT))
        .timeout_recv_response(Some(FIRST_BYTE))
        .timeout_per_read(Some(SILENCE))
        .timeout_global(Some(WHOLE + Duration::from_secs(set.bytes / SLOWEST)))
        .build()
        .into()
}

/// ureq quotes a redirect's address if it cannot follow it, and that may hold a token.
fn described(error: ureq::Error) -> Cause {
    let message = error.to_string();
    if matches!(error, ureq::Error::BadUri(_)) || message.contains("location header") {
        return "the server redirects to an address that cannot be used".into();
    }
    mirror::without_secrets(&message).into()
}

/// Downloads a file, and says every few seconds how far it is.
///
/// Another thread waits for the network, so that this one can be interrupted at any time and needs little stack. After
/// an interruption, that thread ends with its next piece or its time-out.
fn receive(set: &WeightSet, agent: &Agent, address: &Address) -> Result<Vec<u8>, ureq::Error> {
    let (sender, pieces) = mpsc::channel();
    let agent = agent.clone();
    let address = address.clone();
    let most_bytes = 2 * set.bytes;
    let transfer = thread::Builder::new()
        .name("faceloc-download".into())
        .spawn(move || send_pieces(&agent, &address, most_bytes, &sender))?;

    let mut file = Vec::new();
    let mut last_report = Instant::now();
    loop {
        cancel::check().map_err(io::Error::other)?;
        match pieces.recv_timeout(cancel::LONGEST_SLEEP) {
            Ok(piece) => {
                file.try_reserve(piece.len()).map_err(io::Error::from)?;
                file.extend(piece);
            }
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => break,
        }
        if last_report.elapsed() >= BETWEEN_REPORTS {
            log::info!(
                "the {} weights: {} of {}",
                set.name,
                megabytes(file.len() as u64),
                megabytes(set.bytes)
            );
            last_report = Instant::now();
        }
    }
    transfer
        .join()
        .unwrap_or_else(|panic| resume_unwind(panic))?;
    Ok(file)
}

/// Sends a file's pieces until it ends, or nobody takes them.
fn send_pieces(
    agent: &Agent,
    address: &Address,
    most_bytes: u64,
    to: &Sender<Vec<u8>>,
) -> Result<(), ureq::Error> {
    let mut request = agent.get(&address.uri);
    if let Some(authorization) = &address.authorization {
        request = request.header("Authorization", authorization);
    }
    let mut body = request
        .call()?
        .into_body()
        .into_with_config()
        .limit(most_bytes)
        .reader();
    loop {
        let mut piece = Vec::new();
        body.by_ref().take(PIECE_BYTES).read_to_end(&mut piece)?;
        if piece.is_empty() || to.send(piece).is_err() {
            return Ok(());
        }
    }
}

/// For a library's logger: shows how a download goes, if somebody is watching. Downloads are all that is logged at
/// the level `info`.
pub fn show_progress(message: &fmt::Arguments<'_>) {
    if io::stderr().is_terminal() {
        let _ = writeln!(
            io::stderr(),
            "faceloc: {}",
            message.to_string().replace(char::is_control, "\u{fffd}")
        );
    }
}

fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}
