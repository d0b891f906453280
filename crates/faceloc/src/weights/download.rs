//! Fetches a set of weights from its publisher, or from the mirror in `FACELOC_MODEL_URL`.

use std::fmt;
use std::io::{self, IsTerminal, Read, Write};
use std::time::{Duration, Instant};

use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};
use ureq::{Proxy, ProxyProtocol};

use super::{WeightSet, variable};
use crate::error::Cause;

const CONNECT: Duration = Duration::from_secs(10);
const FIRST_BYTE: Duration = Duration::from_secs(20);
/// The longest that a download may stand still.
const SILENCE: Duration = Duration::from_secs(60);
/// A download may take this long, and a second more for each `SLOWEST` bytes: 35 minutes for 100 MB.
const WHOLE: Duration = Duration::from_secs(120);
const SLOWEST: u64 = 50_000;

const BETWEEN_REPORTS: Duration = Duration::from_secs(2);

/// In the order in which ureq looks at them.
const PROXY_VARIABLES: [&str; 6] = ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

/// The set's verified bytes, or why it could not be had.
pub fn fetch(set: &WeightSet) -> Result<Vec<u8>, String> {
    let urls = match variable("FACELOC_MODEL_URL").map(|url| url.to_string_lossy().into_owned()) {
        None => vec![set.url.clone()],
        Some(url) if [".dat", ".bz2", ".onnx"].iter().any(|ending| url.ends_with(ending)) => vec![url],
        Some(folder) => {
            let names = set.file_names().into_iter().chain([format!("{}.bz2", set.files[0])]);
            names.map(|name| format!("{}/{name}", folder.trim_end_matches('/'))).collect()
        }
    };
    let through = match proxy_variable(&urls[0])? {
        Some(name) => format!(" through the proxy in {name}"),
        None => String::new(),
    };
    let provider = if cfg!(windows) { TlsProvider::NativeTls } else { TlsProvider::Rustls };
    let agent: ureq::Agent = ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().provider(provider).root_certs(RootCerts::PlatformVerifier).build())
        .timeout_resolve(Some(CONNECT))
        .timeout_connect(Some(CONNECT))
        .timeout_recv_response(Some(FIRST_BYTE))
        .timeout_per_read(Some(SILENCE))
        .timeout_global(Some(WHOLE + Duration::from_secs(set.bytes / SLOWEST)))
        .build()
        .into();

    log::info!("downloading the {} weights ({}) from {}{through}", set.name, megabytes(set.bytes), urls[0]);
    if let Some(restriction) = &set.restriction {
        log::info!("the {} weights: {restriction}", set.name);
    }
    let mut failure = None;
    for url in urls {
        let body = agent.get(&url).call().and_then(|response| receive(set, response.into_body()));
        // A server that answers may have the set under its next name. One that does not is not asked again.
        let answered = matches!(body, Ok(_) | Err(ureq::Error::StatusCode(_)));
        match body.map_err(Cause::from).and_then(|file| set.verify(file)) {
            Ok(bytes) => return Ok(bytes),
            Err(cause) => drop(failure.get_or_insert(format!("the download of {url}{through} failed: {cause}"))),
        }
        if !answered {
            break;
        }
    }
    Err(failure.unwrap_or_default())
}

/// Reads a body, and says every few seconds how far it is.
fn receive(set: &WeightSet, body: ureq::Body) -> Result<Vec<u8>, ureq::Error> {
    const PIECE: u64 = 1 << 16;
    let total = megabytes(body.content_length().unwrap_or(set.bytes));
    let mut body = body.into_with_config().limit(2 * set.bytes).reader();
    let (mut file, mut last_report) = (Vec::new(), Instant::now());
    while body.by_ref().take(PIECE).read_to_end(&mut file)? > 0 {
        if last_report.elapsed() >= BETWEEN_REPORTS {
            log::info!("the {} weights: {} of {total}", set.name, megabytes(file.len() as u64));
            last_report = Instant::now();
        }
    }
    Ok(file)
}

/// For a library's logger: shows how a download goes, if somebody is watching. Downloads are all that is logged at
/// the level `info`.
pub fn show_progress(message: &fmt::Arguments<'_>) {
    if io::stderr().is_terminal() {
        let _ = writeln!(io::stderr(), "faceloc: {}", message.to_string().replace(char::is_control, "\u{fffd}"));
    }
}

fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}

/// The variable that names the proxy for `url`, if one does. ureq passes over a setting that it cannot read and goes
/// straight to the server, so such a setting is an error here. Its value may hold a password, and is not shown.
fn proxy_variable(url: &str) -> Result<Option<&'static str>, String> {
    let first_set = PROXY_VARIABLES.into_iter().find_map(|name| Some((name, variable(name)?)));
    let Some((name, value)) = first_set.filter(|_| !is_exempt(url)) else { return Ok(None) };
    match value.to_str().map(Proxy::new) {
        Some(Ok(proxy)) if has_usable_address(proxy.uri()) => Ok(Some(name)),
        _ => Err(format!(
            "{name} does not name a proxy that can be used; write it as SCHEME://HOST:PORT, with http, https, socks4, \
             socks4a, socks5 or socks5h as the scheme"
        )),
    }
}

/// ureq would put the scheme's default in the place of a port that is no number.
fn has_usable_address(proxy: &Uri) -> bool {
    let Some(address) = proxy.authority() else { return false };
    !address.host().is_empty() && (address.port().is_some() || address.as_str().ends_with(address.host()))
}

/// Whether `NO_PROXY` covers `url`, by ureq's own rules.
fn is_exempt(url: &str) -> bool {
    let Ok(hosts) = std::env::var("NO_PROXY").or_else(|_| std::env::var("no_proxy")) else { return false };
    let rules = hosts.split(',').fold(Proxy::builder(ProxyProtocol::Http), |rules, host| rules.no_proxy(host));
    rules.build().is_ok_and(|rules| url.parse().is_ok_and(|url| rules.is_no_proxy(&url)))
}
