//! The cookies that a stream's servers have set. Behind a proxy, ffmpeg sends none of them back.

use std::collections::BTreeMap;

const MOST_COOKIES: usize = 256;

/// Cookies, which last for the run unless a server replaces or removes them.
#[derive(Default)]
pub struct CookieJar(BTreeMap<CookieKey, Cookie>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CookieKey {
    domain: String,
    path: String,
    name: String,
}

struct Cookie {
    value: String,
    is_for_subdomains: bool,
    needs_tls: bool,
}

impl CookieJar {
    /// Takes a `Set-Cookie` header from `host`. A cookie without a path is for every path, as it is
    /// in ffmpeg.
    pub fn set(&mut self, host: &str, header: &str) {
        let mut pairs = header.split(';').map(split_pair);
        let Some((name, value)) = pairs.next() else {
            return;
        };
        let attributes: BTreeMap<String, &str> = pairs
            .map(|(key, value)| (key.to_ascii_lowercase(), value))
            .collect();
        let domain = match attributes.get("domain") {
            Some(domain) => domain.trim_start_matches('.').to_ascii_lowercase(),
            None => host.into(),
        };
        if !is_within(host, &domain) {
            return;
        }

        let key = CookieKey {
            domain,
            path: attributes.get("path").copied().unwrap_or("/").into(),
            name: name.into(),
        };
        let cookie = Cookie {
            value: value.into(),
            is_for_subdomains: attributes.contains_key("domain"),
            needs_tls: attributes.contains_key("secure"),
        };
        self.0.remove(&key);
        let has_expired = attributes.get("max-age") == Some(&"0");
        if !has_expired && self.0.len() < MOST_COOKIES {
            self.0.insert(key, cookie);
        }
    }

    /// The `Cookie` header of a request, if it needs one.
    pub fn header(&self, host: &str, path: &str, uses_tls: bool) -> Option<String> {
        let mut pairs = Vec::new();
        for (key, cookie) in &self.0 {
            let is_for_host =
                host == key.domain || (cookie.is_for_subdomains && is_within(host, &key.domain));
            if is_for_host && path.starts_with(&key.path) && (uses_tls || !cookie.needs_tls) {
                pairs.push(format!("{}={}", key.name, cookie.value));
            }
        }
        if pairs.is_empty() {
            return None;
        }
        Some(pairs.join("; "))
    }
}

/// Splits `key=value`. An attribute such as `Secure` has an empty value.
fn split_pair(pair: &str) -> (&str, &str) {
    let pair = pair.trim();
    pair.split_once('=').unwrap_or((pair, ""))
}

fn is_within(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain)
        .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOST: &str = "www.example.org";

    #[test]
    fn a_cookie_goes_only_where_it_is_for() {
        let mut jar = CookieJar::default();
        jar.set(HOST, "a=1");
        jar.set(HOST, "b=2=; Path=/live; Secure");
        jar.set(HOST, "c=3; Domain=.example.org");
        jar.set(HOST, "d=4; Domain=example.net");

        let with_tls = jar.header(HOST, "/live/1.ts", true);
        assert_eq!(with_tls.unwrap(), "c=3; a=1; b=2=");
        assert_eq!(jar.header(HOST, "/live/1.ts", false).unwrap(), "c=3; a=1");
        assert_eq!(jar.header("cdn.example.org", "/live", true).unwrap(), "c=3");
        assert_eq!(jar.header("badexample.org", "/", true), None);
        assert_eq!(jar.header("example.net", "/", true), None);

        jar.set(HOST, "a=; Max-Age=0");
        assert_eq!(jar.header(HOST, "/", true).unwrap(), "c=3");
    }
}
