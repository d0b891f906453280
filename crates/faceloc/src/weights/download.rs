//! Fetches a set of weights from its publisher, or from the mirror in `FACELOC_MODEL_URL`.

use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig, TlsProvider};

use super::{PUBLISHED_NAME, WeightSet, variable};

const CONNECT: Duration = Duration::from_secs(10);
const FIRST_BYTE: Duration = Duration::from_secs(20);
/// Enough for the file at 6 KB a second.
const WHOLE: Duration = Duration::from_secs(120);

/// The set's verified `.dat`, or why it could not be had.
pub fn fetch(set: &WeightSet) -> Result<Vec<u8>, String> {
    let urls = match variable("FACELOC_MODEL_URL").map(|url| url.to_string_lossy().into_owned()) {
        None => vec![set.url.clone()],
        Some(url) if url.ends_with(".dat") || url.ends_with(".bz2") => vec![url],
        Some(folder) => [format!("{}.dat", set.name), PUBLISHED_NAME.into(), format!("{PUBLISHED_NAME}.bz2")]
            .map(|name| format!("{}/{name}", folder.trim_end_matches('/')))
            .into(),
    };
    let provider = if cfg!(windows) { TlsProvider::NativeTls } else { TlsProvider::Rustls };
    let agent: ureq::Agent = ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().provider(provider).root_certs(RootCerts::PlatformVerifier).build())
        .timeout_resolve(Some(CONNECT))
        .timeout_connect(Some(CONNECT))
        .timeout_recv_response(Some(FIRST_BYTE))
        .timeout_global(Some(WHOLE))
        .build()
        .into();

    log::info!("downloading the {} weights from {}", set.name, urls[0]);
    let mut failure = None;
    for url in urls {
        let body = agent
            .get(&url)
            .call()
            .and_then(|response| response.into_body().with_config().limit(2 * set.bytes).read_to_vec());
        // A server that answers may have the set under its next name. One that does not is not asked again.
        let answered = matches!(body, Ok(_) | Err(ureq::Error::StatusCode(_)));
        match body.map_err(|error| error.to_string()).and_then(|file| set.verify(&file)) {
            Ok(bytes) => return Ok(bytes),
            Err(cause) => drop(failure.get_or_insert(format!("the download of {url} failed: {cause}"))),
        }
        if !answered {
            break;
        }
    }
    Err(failure.unwrap_or_default())
}
