//! The cookies that a stream's servers have set. Behind a proxy, ffmpeg sends none of them back.

use std::collections::BTreeMap;

const MOST_COOKIES: usize = 256;

/// They last for the run, unless a server replaces or removes them.
#[derive(Default)]
pub struct Cookies(BTreeMap<Scope, Cookie>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Scope {
    domain: String,
    path: String,
    name: String,
}

struct Cookie {
    value: String,
    /// It is for the hosts below its domain too.
    has_domain: bool,
    is_secure: bool,
}

fn is_within(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain)
        .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

impl Cookies {
    /// Takes a `Set-Cookie` header from `host`. As in ffmpeg, a cookie without a path is for every path.
    pub fn set(&mut self, host: &str, header: &str) {
        let mut parts = header
            .split(';')
            .map(|part| part.trim().split_once('=').unwrap_or((part.trim(), "")));
        let Some((name, value)) = parts.next() else {
            return;
        };
        let attributes: BTreeMap<String, &str> = parts
            .map(|(key, value)| (key.to_ascii_lowercase(), value))
            .collect();
        let domain = attributes
            .get("domain")
            .map(|domain| domain.trim_start_matches('.').to_ascii_lowercase());
        if domain
            .as_ref()
            .is_some_and(|domain| !is_within(host, domain))
        {
            return;
        }
        let cookie = Cookie {
            value: value.into(),
            has_domain: domain.is_some(),
            is_secure: attributes.contains_key("secure"),
        };
        let path = attributes.get("path").copied().unwrap_or("/").into();
        let scope = Scope {
            domain: domain.unwrap_or(host.into()),
            path,
            name: name.into(),
        };
        self.0.remove(&scope);
        if attributes.get("max-age") != Some(&"0") && self.0.len() < MOST_COOKIES {
            self.0.insert(scope, cookie);
        }
    }

    /// The `Cookie` header of a request, if it needs one.
    pub fn header(&self, host: &str, path: &str, is_secure: bool) -> Option<String> {
        let mut pairs = Vec::new();
        for (scope, cookie) in &self.0 {
            let is_for_host =
                host == scope.domain || (cookie.has_domain && is_within(host, &scope.domain));
            if is_for_host && path.starts_with(&scope.path) && (is_secure || !cookie.is_secure) {
                pairs.push(format!("{}={}", scope.name, cookie.value));
            }
        }
        (!pairs.is_empty()).then(|| pairs.join("; "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_goes_only_where_it_is_for() {
        let mut cookies = Cookies::default();
        for header in [
            "a=1",
            "b=2=; Path=/live; Secure",
            "c=3; Domain=.example.org",
            "d=4; Domain=example.net",
        ] {
            cookies.set("www.example.org", header);
        }
        assert_eq!(
            cookies
                .header("www.example.org", "/live/1.ts", true)
                .unwrap(),
            "c=3; a=1; b=2="
        );
        assert_eq!(
            cookies
                .header("www.example.org", "/live/1.ts", false)
                .unwrap(),
            "c=3; a=1"
        );
        assert_eq!(
            cookies.header("cdn.example.org", "/live", true).unwrap(),
            "c=3"
        );
        assert_eq!(cookies.header("badexample.org", "/", true), None);
        assert_eq!(cookies.header("example.net", "/", true), None);
        cookies.set("www.example.org", "a=; Max-Age=0");
        assert_eq!(cookies.header("www.example.org", "/", true).unwrap(), "c=3");
    }
}
