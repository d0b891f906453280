//! Downloads a set of weights from its publisher, or from a mirror.

use std::io::{self, Read};
use std::panic::resume_unwind;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use ureq::config::RedirectAuthHeaders;
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};
use ureq::{Agent, Proxy};

use super::address::{self, Address};
use super::pack;
use super::proxy::Route;
use super::secrets::without_secrets;
use crate::cancel;
use crate::error::Cause;
use crate::weights::progress::DownloadProgress;
use crate::weights::sets::WeightSet;
use crate::weights::store::ModelStore;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const FIRST_BYTE_TIMEOUT: Duration = Duration::from_secs(20);
/// The longest that a download may stand still.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);

/// A whole download may take this long, and the time that its bytes take at the slowest rate. For
/// 100 MB that is 35 minutes.
const BASE_TIMEOUT: Duration = Duration::from_secs(120);
const SLOWEST_BYTES_PER_SECOND: u64 = 50_000;

const BETWEEN_REPORTS: Duration = Duration::from_secs(2);
const PIECE_BYTES: u64 = 1 << 16;

/// A set's verified bytes, and the pack that they came in if they came in one.
pub struct Download {
    pub bytes: Vec<u8>,
    pub pack: Option<Vec<u8>>,
}

/// Downloads a set from the mirror, or else from each of its publisher's addresses in turn. An
/// error says why it could not be had.
pub fn download(store: &ModelStore, set: &WeightSet) -> Result<Download, String> {
    if let Some(mirror) = store.mirror_in_use() {
        return from_server(store, set, &address::on_mirror(&mirror, set)?);
    }
    let from_url = |url: &str| {
        let address = Address::parse(url).expect("the manifest's addresses are valid");
        from_server(store, set, &[address])
    };
    let first_failure = match from_url(&set.url) {
        Ok(download) => return Ok(download),
        Err(failure) => failure,
    };
    match &set.second_url {
        Some(url) if cancel::check().is_ok() => {
            let cause = &first_failure;
            store.report(DownloadProgress::Failed { cause });
            from_url(url).map_err(|failure| format!("{first_failure}, and {failure}"))
        }
        _ => Err(first_failure),
    }
}

/// Tries the `addresses` that one server may have the set at.
fn from_server(
    store: &ModelStore,
    set: &WeightSet,
    addresses: &[Address],
) -> Result<Download, String> {
    let route = Route::to(&addresses[0].uri)?;
    let through = match route.variable {
        Some(name) => format!(" through the proxy in {name}"),
        None => String::new(),
    };
    let agent = agent_for(set, route.proxy);

    let name = &set.name;
    let source = &format!("{}{through}", addresses[0]);
    store.report(DownloadProgress::Started {
        name,
        total: set.download_bytes(),
        source,
    });
    if let Some(terms) = &set.restriction {
        store.report(DownloadProgress::Restricted { name, terms });
    }

    let mut failure = String::new();
    for address in addresses {
        let file = receive(store, set, &agent, address);
        let is_absent = matches!(file, Err(ureq::Error::StatusCode(_)));
        let has_answered = is_absent || file.is_ok();
        let cause = match file.map_err(described).and_then(|file| verify(set, file)) {
            Ok(download) => return Ok(download),
            Err(cause) => cause,
        };
        // A wrong or broken file says more than a name that the server does not have.
        if failure.is_empty() || !is_absent {
            failure = format!("the download of {address}{through} failed: {cause}");
        }
        // A server that answers may have the set under its next name. Any other is not asked again.
        if !has_answered {
            break;
        }
    }
    Err(failure)
}

fn verify(set: &WeightSet, file: Vec<u8>) -> Result<Download, Cause> {
    if set.pack.is_some() && pack::is_zip(&file) {
        return Ok(Download {
            bytes: pack::member(&file, set)?,
            pack: Some(file),
        });
    }
    Ok(Download {
        bytes: set.verify(file)?,
        pack: None,
    })
}

fn agent_for(set: &WeightSet, proxy: Option<Proxy>) -> Agent {
    let provider = if cfg!(windows) {
        TlsProvider::NativeTls
    } else {
        TlsProvider::Rustls
    };
    let tls = TlsConfig::builder()
        .provider(provider)
        .root_certs(RootCerts::PlatformVerifier)
        .build();
    let whole_timeout =
        BASE_TIMEOUT + Duration::from_secs(set.download_bytes() / SLOWEST_BYTES_PER_SECOND);
    Agent::config_builder()
        .proxy(proxy)
        .tls_config(tls)
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        .timeout_resolve(Some(CONNECT_TIMEOUT))
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_recv_response(Some(FIRST_BYTE_TIMEOUT))
        .timeout_per_read(Some(SILENCE_TIMEOUT))
        .timeout_global(Some(whole_timeout))
        .build()
        .into()
}

/// Words an error of the HTTP client so that it shows no secret.
fn described(error: ureq::Error) -> Cause {
    let message = error.to_string();
    // ureq quotes a redirect's address if it cannot follow it, and that may hold a token.
    if matches!(error, ureq::Error::BadUri(_)) || message.contains("location header") {
        return "the server redirects to an address that cannot be used".into();
    }
    without_secrets(&message).into()
}

/// Downloads a file, and reports every few seconds how far it is.
///
/// Another thread waits for the network, so that this one can be cancelled at any time and needs
/// little stack. After a cancellation, that thread ends with its next piece or its time-out.
fn receive(
    store: &ModelStore,
    set: &WeightSet,
    agent: &Agent,
    address: &Address,
) -> Result<Vec<u8>, ureq::Error> {
    let (sender, pieces) = mpsc::channel();
    let agent = agent.clone();
    let address = address.clone();
    // The limit is generous, so that a wrong file can still be told by its hash.
    let most_bytes = 2 * set.download_bytes();
    let transfer = thread::Builder::new()
        .name("faceloc-download".into())
        .spawn(move || send_pieces(&agent, &address, most_bytes, &sender))?;

    let mut file = Vec::new();
    let mut last_report = Instant::now();
    loop {
        cancel::check().map_err(io::Error::other)?;
        let piece = match pieces.recv_timeout(cancel::LONGEST_SLEEP) {
            Ok(piece) => piece,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => break,
        };
        file.try_reserve(piece.len()).map_err(io::Error::from)?;
        file.extend(piece);
        if last_report.elapsed() >= BETWEEN_REPORTS {
            store.report(DownloadProgress::Received {
                name: &set.name,
                received: file.len() as u64,
                total: set.download_bytes(),
            });
            last_report = Instant::now();
        }
    }
    transfer
        .join()
        .unwrap_or_else(|panic| resume_unwind(panic))?;
    Ok(file)
}

/// Sends a file's pieces until it ends, or until nobody takes them.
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
    let body = request.call()?.into_body();
    let mut reader = body.into_with_config().limit(most_bytes).reader();
    loop {
        let mut piece = Vec::new();
        reader.by_ref().take(PIECE_BYTES).read_to_end(&mut piece)?;
        if piece.is_empty() || to.send(piece).is_err() {
            return Ok(());
        }
    }
}
