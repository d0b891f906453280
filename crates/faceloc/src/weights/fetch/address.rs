//! The addresses of downloads. A mirror's may hold a password or a token, which no message shows.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use ureq::http::Uri;

use super::secrets::without_secrets;
use crate::weights::sets::WeightSet;
use crate::weights::store::Mirror;

const FILE_ENDINGS: [&str; 4] = [".dat", ".bz2", ".onnx", ".zip"];

/// Where one file can be downloaded. It is displayed without its secrets.
#[derive(Clone)]
pub struct Address {
    /// The address without its user and password, so that the HTTP client cannot quote them.
    pub uri: Uri,
    /// The `Authorization` header that the user and the password make.
    pub authorization: Option<String>,
}

impl Address {
    pub fn parse(url: &str) -> Option<Self> {
        let (scheme, rest) = url.split_once("://")?;
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (authorization, server) = match authority.rsplit_once('@') {
            Some((login, server)) => (Some(basic_authorization(login)), server),
            None => (None, authority),
        };
        let uri: Uri = format!("{scheme}://{server}{path}").parse().ok()?;
        if !matches!(uri.scheme_str(), Some("http" | "https")) || !has_host_and_valid_port(&uri) {
            return None;
        }
        Some(Self { uri, authorization })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&without_secrets(&self.uri.to_string()))
    }
}

/// The header for a `login` as a URL has it, which is `USER:PASSWORD` or a token alone.
fn basic_authorization(login: &str) -> String {
    let mut decoded: Vec<u8> = percent_decode_str(login).collect();
    if !login.contains(':') {
        decoded.push(b':');
    }
    format!("Basic {}", BASE64_STANDARD.encode(decoded))
}

/// Whether an address has a host, and either no port or one that is a number. ureq would put the
/// scheme's default in the place of any other port.
pub fn has_host_and_valid_port(uri: &Uri) -> bool {
    let Some(authority) = uri.authority() else {
        return false;
    };
    let has_no_port = authority.as_str().ends_with(authority.host());
    !authority.host().is_empty() && (has_no_port || authority.port().is_some())
}

/// The addresses at which a mirror may have a set, in the order in which they are tried.
pub fn on_mirror(mirror: &Mirror, set: &WeightSet) -> Result<Vec<Address>, String> {
    addresses(mirror.url.trim(), set).ok_or_else(|| {
        format!(
            "{} is not an address that can be used; write it as http://HOST/PATH or \
             https://USER:PASSWORD@HOST:PORT/PATH, \
             with any /, ? or # in the password as %2F, %3F or %23",
            mirror.set_by
        )
    })
}

/// The mirror's own address if it names a file, and otherwise one for each of the set's names.
fn addresses(mirror: &str, set: &WeightSet) -> Option<Vec<Address>> {
    let (mirror, fragment) = mirror.split_once('#').unwrap_or((mirror, ""));
    // An at sign after the number sign shows that the number sign is a part of a password.
    if fragment.contains('@') {
        return None;
    }
    let (location, query) = mirror.split_at(mirror.find('?').unwrap_or(mirror.len()));
    // Some servers take the file's name in the query.
    if names_a_file(location) || names_a_file(query) {
        return Some(vec![Address::parse(mirror)?]);
    }

    let folder = location.trim_end_matches('/');
    let mut names = set.file_names();
    names.push(format!("{}.bz2", set.published_name()));
    names.extend(set.pack.iter().map(|pack| format!("{}.zip", pack.name)));
    names
        .iter()
        .map(|name| Address::parse(&format!("{folder}/{name}{query}")))
        .collect()
}

fn names_a_file(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    FILE_ENDINGS.iter().any(|ending| text.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::weights::made_up::made_up_set;

    fn uris(mirror: &str) -> Option<Vec<String>> {
        let addresses = addresses(mirror, &made_up_set())?;
        Some(
            addresses
                .iter()
                .map(|address| address.uri.to_string())
                .collect(),
        )
    }

    #[test]
    fn a_folder_is_asked_for_each_name_and_a_file_for_itself() {
        assert_eq!(
            uris("http://me:secret@host/a/?key=1").unwrap(),
            [
                "http://host/a/made_up.dat?key=1",
                "http://host/a/published.dat?key=1",
                "http://host/a/published.dat.bz2?key=1"
            ]
        );
        assert_eq!(
            uris("http://host/get?a.DAT").unwrap(),
            ["http://host/get?a.DAT"]
        );
    }

    #[test]
    fn an_address_that_could_be_misread_is_refused() {
        for mirror in [
            "host/a",
            "ftp://host/a",
            "http://host:port/a",
            "http://me:se#cret@host/a",
        ] {
            assert_eq!(uris(mirror), None, "{mirror}");
        }
    }
}
