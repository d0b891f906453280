//! Decides whose requests are answered.
//!
//! A browser lets any page send a form to any address, this machine's too. So requests from other
//! sites' pages are refused. A page can also point its own host name at this machine, and is then
//! no other site. Without a key, only the name in `Host` gives that away.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use subtle::ConstantTimeEq;

use crate::error::Error;
use crate::refusal::Refusal;

/// The field of a form in which DeepStack's clients send the key.
pub const KEY_FIELD: &str = "api_key";
pub const KEY_HEADER: &str = "x-api-key";

pub struct Access {
    key: Option<String>,
    /// The host that the user has named, which is this machine's own if there is no key.
    own_name: String,
}

impl Access {
    pub fn new(key: Option<&str>, own_name: &str) -> Result<Self, Error> {
        // No header could carry such a key.
        let is_unusable =
            |key: &str| key.is_empty() || key.trim() != key || key.contains(char::is_control);
        if key.is_some_and(is_unusable) {
            return Err(Error::UnusableKey);
        }
        Ok(Self {
            key: key.map(String::from),
            own_name: own_name.into(),
        })
    }

    /// Refuses a request that a page of another site may have sent.
    pub fn check_site(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let forbidden = |cause| Err(Refusal::new(StatusCode::FORBIDDEN, cause));
        if is_from_another_site(headers) {
            return forbidden("requests from the pages of other sites are refused");
        }
        let mut hosts = headers.get_all(header::HOST).iter();
        if self.key.is_none() && !hosts.all(|host| self.is_own_host(host)) {
            return forbidden(
                "without --api-key, the server answers only to localhost and its loopback address",
            );
        }
        Ok(())
    }

    /// Whether the headers are enough to let a request in. A wrong key in them is refused.
    pub fn lets_in(&self, headers: &HeaderMap) -> Result<bool, Refusal> {
        let in_own_header = headers.get(KEY_HEADER).map(HeaderValue::as_bytes);
        let given = in_own_header.or_else(|| bearer_token(headers));
        if self.key.is_some() && given.is_none() {
            return Ok(false);
        }
        self.check_key(given).map(|()| true)
    }

    /// Refuses any key but the right one, unless the server has none.
    pub fn check_key(&self, given: Option<&[u8]>) -> Result<(), Refusal> {
        let Some(key) = &self.key else {
            return Ok(());
        };
        let cause = match given {
            Some(given) if given.ct_eq(key.as_bytes()).into() => return Ok(()),
            Some(given) if !given.is_empty() => "the API key is wrong",
            _ => {
                "this needs the API key, in the header Authorization: Bearer KEY or X-API-Key, or \
                 in a form's field api_key"
            }
        };
        Err(Refusal::new(StatusCode::UNAUTHORIZED, cause))
    }

    fn is_own_host(&self, host: &HeaderValue) -> bool {
        let Ok(authority) = Authority::try_from(host.as_bytes()) else {
            return false;
        };
        let name = authority.host();
        match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => address.to_canonical().is_loopback(),
            Err(_) => ["localhost", &self.own_name]
                .iter()
                .any(|own| name.eq_ignore_ascii_case(own)),
        }
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    let value = headers.get(header::AUTHORIZATION)?.as_bytes();
    let (scheme, token) = value.split_at_checked("Bearer ".len())?;
    let is_bearer = scheme.eq_ignore_ascii_case(b"Bearer ");
    is_bearer.then(|| token.trim_ascii())
}

/// Browsers send `Sec-Fetch-Site` to loopback and HTTPS, and `Origin` with every POST. Other
/// clients send neither.
fn is_from_another_site(headers: &HeaderMap) -> bool {
    if let Some(site) = headers.get("sec-fetch-site") {
        return site != "same-origin" && site != "none";
    }
    let Some(origin) = headers.get(header::ORIGIN) else {
        return false;
    };
    let origin = origin.to_str().unwrap_or_default();
    match (origin.split_once("://"), headers.get(header::HOST)) {
        (Some((_, site)), Some(host)) => !site.as_bytes().eq_ignore_ascii_case(host.as_bytes()),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderName;

    use super::*;

    /// Takes headers as in `host: a|origin: b`.
    fn headers(text: &str) -> HeaderMap {
        let pairs = text.split('|').filter_map(|line| line.split_once(": "));
        let parsed = |(name, value): (&str, &str)| {
            (name.parse::<HeaderName>().unwrap(), value.parse().unwrap())
        };
        pairs.map(parsed).collect()
    }

    fn answers(key: Option<&str>, text: &str) -> bool {
        let access = Access::new(key, "pi").unwrap();
        access.check_site(&headers(text)).is_ok()
    }

    #[test]
    fn another_host_name_needs_a_key() {
        for own in ["LocalHost:80", "127.0.0.2", "[::1]:8000", "pi:1"] {
            assert!(answers(None, &format!("host: {own}")), "{own}");
        }
        for other in [
            "a.example",
            "localhost.a.example",
            "127.0.0.1.a.example",
            "10.0.0.1",
            "a b",
        ] {
            assert!(!answers(None, &format!("host: {other}")), "{other}");
            assert!(answers(Some("k"), &format!("host: {other}")), "{other}");
        }
    }

    #[test]
    fn another_sites_page_is_refused_even_with_a_key() {
        for key in [None, Some("k")] {
            let from = |page: &str| answers(key, &format!("host: localhost:1|{page}"));
            assert!(from("origin: http://localhost:1") && from("sec-fetch-site: none"));
            assert!(from(
                "origin: https://proxy.example|sec-fetch-site: same-origin"
            ));
            assert!(!from("origin: http://localhost:2") && !from("origin: null"));
            assert!(!from("sec-fetch-site: same-site") && !from("sec-fetch-site: cross-site"));
        }
    }

    #[test]
    fn a_key_is_taken_from_either_header() {
        let access = Access::new(Some("k3y"), "").unwrap();
        let lets_in = |text| access.lets_in(&headers(text)).ok();
        assert_eq!(lets_in("authorization: bearer k3y"), Some(true));
        assert_eq!(lets_in("x-api-key: k3y"), Some(true));
        assert_eq!(lets_in("authorization: Basic k3y"), Some(false));
        assert_eq!(lets_in("x-api-key: k3"), None);
        assert!(Access::new(Some(""), "").is_err() && Access::new(Some("k\r"), "").is_err());
    }
}
