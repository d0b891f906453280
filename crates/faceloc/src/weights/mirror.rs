//! The address in `FACELOC_MODEL_URL`. It may hold a password or a token, which no message shows.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use ureq::http::Uri;

use super::WeightSet;

const FILE_ENDINGS: [&str; 3] = [".dat", ".bz2", ".onnx"];

const UNUSABLE: &str = "FACELOC_MODEL_URL is not an address that can be used; write it as http://HOST/PATH or \
                        https://USER:PASSWORD@HOST:PORT/PATH, with any /, ? or # in the password as %2F, %3F or %23";

/// Where one file can be downloaded. It is displayed without its secrets.
#[derive(Clone)]
pub struct Address {
    /// Without the user and the password, so that the HTTP client cannot quote them.
    pub uri: Uri,
    /// The `Authorization` header that they make.
    pub authorization: Option<String>,
}

impl Address {
    pub fn parse(url: &str) -> Option<Self> {
        let (scheme, rest) = url.split_once("://")?;
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (login, server) = match authority.rsplit_once('@') {
            Some((login, server)) => (Some(login), server),
            None => (None, authority),
        };
        let uri: Uri = format!("{scheme}://{server}{path}").parse().ok()?;
        if !matches!(uri.scheme_str(), Some("http" | "https")) || !has_host_and_valid_port(&uri) {
            return None;
        }
        Some(Self {
            uri,
            authorization: login.map(basic_authorization),
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&without_secrets(&self.uri.to_string()))
    }
}

/// `login` is `USER:PASSWORD` or a token alone, as a URL has it.
fn basic_authorization(login: &str) -> String {
    let mut decoded: Vec<u8> = percent_decode_str(login).collect();
    if !login.contains(':') {
        decoded.push(b':');
    }
    format!("Basic {}", BASE64_STANDARD.encode(decoded))
}

/// ureq would put the scheme's default in the place of a port that is no number.
pub fn has_host_and_valid_port(uri: &Uri) -> bool {
    let Some(authority) = uri.authority() else {
        return false;
    };
    !authority.host().is_empty()
        && (authority.port().is_some() || authority.as_str().ends_with(authority.host()))
}

/// The addresses at which a mirror may have a set: its own if it names a file, or else one for each of the set's names.
pub fn addresses(mirror: &str, set: &WeightSet) -> Result<Vec<Address>, String> {
    let mirror = mirror.trim();
    let (mirror, fragment) = mirror.split_once('#').unwrap_or((mirror, ""));
    // The number sign is then a password's.
    if fragment.contains('@') {
        return Err(UNUSABLE.into());
    }
    let (location, query) = mirror.split_at(mirror.find('?').unwrap_or(mirror.len()));

    let mut urls = Vec::new();
    // Some servers take the file's name in the query.
    if names_a_file(location) || names_a_file(query) {
        urls.push(mirror.to_owned());
    } else {
        let folder = location.trim_end_matches('/');
        let names = set
            .file_names()
            .into_iter()
            .chain([format!("{}.bz2", set.files[0])]);
        urls.extend(names.map(|name| format!("{folder}/{name}{query}")));
    }
    urls.iter()
        .map(|url| Address::parse(url).ok_or_else(|| UNUSABLE.into()))
        .collect()
}

fn names_a_file(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    FILE_ENDINGS.iter().any(|ending| text.ends_with(ending))
}

/// A message in which each URL has `***` for its user and password, and for its query.
pub fn without_secrets(message: &str) -> String {
    message
        .split(' ')
        .map(word_without_secrets)
        .collect::<Vec<_>>()
        .join(" ")
}

fn word_without_secrets(word: &str) -> String {
    let (scheme, rest) = word.split_at(word.find("://").map_or(0, |at| at + "://".len()));
    let query_start = rest
        .find('?')
        .filter(|&at| rest[at..].contains(char::is_alphanumeric));
    let before_query = &rest[..query_start.unwrap_or(rest.len())];
    let hidden_query = if query_start.is_some() { "?***" } else { "" };

    // The last at sign counts, since people write passwords with a bare slash or at sign in them.
    match rest.rfind('@') {
        Some(at) if at < before_query.len() => {
            format!("{scheme}***{}{hidden_query}", &before_query[at..])
        }
        // Either the password has a question mark, or the query has an at sign.
        Some(_) => format!("{scheme}***"),
        None => format!("{scheme}{before_query}{hidden_query}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_hidden_wherever_a_url_has_them() {
        for (message, shown) in [
            (
                "at https://me:secret@host/a.dat now",
                "at https://***@host/a.dat now",
            ),
            (
                "https://secret@host:8/a?token=secret",
                "https://***@host:8/a?***",
            ),
            ("(http://me:12/se@cret@host/a)", "(http://***@host/a)"),
            ("http://me:se?cret@host/a", "http://***"),
            ("http://host:8/a?mail=me@host&key=secret", "http://***"),
            (
                "exceeded with url: /a.tar.gz?secret (Caused by",
                "exceeded with url: /a.tar.gz?*** (Caused by",
            ),
            (
                "is https://host/a.dat there?",
                "is https://host/a.dat there?",
            ),
        ] {
            assert_eq!(without_secrets(message), shown);
        }
    }
}
