//! The proxy that the environment names for a download, and the hosts that `NO_PROXY` exempts.

use std::net::IpAddr;

use ipnet::IpNet;
use ureq::Proxy;
use ureq::http::Uri;

use super::address::has_host_and_valid_port;
use crate::weights::store::variable;

/// The variables that can name a proxy. The first of them that is set counts.
const PROXY_VARIABLES: [&str; 6] = [
    "ALL_PROXY",
    "all_proxy",
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
];

const HTTP_PORT: u16 = 80;
const HTTPS_PORT: u16 = 443;

/// How a download reaches its server.
pub struct Route {
    /// The proxy. It also knows the exempt hosts, since a redirect may lead to one.
    pub proxy: Option<Proxy>,
    /// The variable that names the proxy, if the first request goes through it. Messages show this
    /// name, since the value may hold a password.
    pub variable: Option<&'static str>,
}

impl Route {
    /// The route to a server. A proxy that cannot be used is an error unless the server is exempt,
    /// whereas ureq alone would go straight to the server.
    pub fn to(server: &Uri) -> Result<Self, String> {
        let first_set = PROXY_VARIABLES
            .into_iter()
            .find_map(|name| Some((name, variable(name)?)));
        let Some((name, value)) = first_set else {
            // With no variable set, this finds Windows's own setting, and nothing elsewhere.
            return Ok(Self {
                proxy: Proxy::try_from_env(),
                variable: None,
            });
        };
        let lists = ["NO_PROXY", "no_proxy"].map(|name| std::env::var(name).unwrap_or_default());
        let exempt = exempt_hosts(&lists.join(","), server);
        let proxy = value
            .to_str()
            .and_then(|address| proxy_but_for(address, &exempt));
        if covers(&exempt, server) {
            return Ok(Self {
                proxy,
                variable: None,
            });
        }
        if proxy.is_none() {
            return Err(format!(
                "{name} does not name a proxy that can be used; write it as SCHEME://HOST:PORT, \
                 with http, https, socks4, socks4a, socks5 or socks5h as the scheme"
            ));
        }
        Ok(Self {
            proxy,
            variable: Some(name),
        })
    }
}

/// The proxy at `address`, set up so that it is not used for the `exempt` hosts.
fn proxy_but_for(address: &str, exempt: &[String]) -> Option<Proxy> {
    let given = Proxy::new(address).ok()?;
    if !has_host_and_valid_port(given.uri()) {
        return None;
    }
    let mut proxy = Proxy::builder(given.protocol())
        .host(given.host())
        .port(given.port());
    if let Some(username) = given.username() {
        proxy = proxy.username(username);
    }
    if let Some(password) = given.password() {
        proxy = proxy.password(password);
    }
    for pattern in exempt {
        proxy = proxy.no_proxy(pattern);
    }
    proxy.build().ok()
}

/// Whether one of the patterns matches the server. ureq tells that only of a proxy, so any will do.
fn covers(exempt: &[String], server: &Uri) -> bool {
    proxy_but_for("localhost", exempt).is_some_and(|any_proxy| any_proxy.is_no_proxy(server))
}

/// Turns a list of exempt hosts, as curl and pip read it, into ureq's patterns.
///
/// In those, `a.org` is that host alone and `.a.org` is all hosts below it. They have no form for a
/// port or a range of addresses, so such entries are compared with `server` here.
fn exempt_hosts(list: &str, server: &Uri) -> Vec<String> {
    let host = server.host().unwrap_or_default();
    let host_address: Option<IpAddr> = host.trim_matches(['[', ']']).parse().ok();
    let default_port = match server.scheme_str() {
        Some("https") => HTTPS_PORT,
        _ => HTTP_PORT,
    };
    let own_port = format!(":{}", server.port_u16().unwrap_or(default_port));

    let mut patterns = Vec::new();
    for entry in list.split(',').flat_map(str::split_whitespace) {
        if let Some(range) = address_range(entry) {
            if host_address.is_some_and(|address| range.contains(&address)) {
                patterns.push(host.to_owned());
            }
            patterns.push(entry.to_owned());
            continue;
        }
        let entry = entry.strip_suffix(&own_port).unwrap_or(entry);
        if entry.contains('*') {
            patterns.push(entry.to_owned());
        } else {
            let domain = entry.trim_matches('.');
            patterns.extend([domain.to_owned(), format!(".{domain}")]);
        }
    }
    patterns
}

/// Reads a range of addresses such as `10.0.0.0/8`, or a single address.
fn address_range(entry: &str) -> Option<IpNet> {
    match entry.parse::<IpAddr>() {
        Ok(address) => Some(address.into()),
        Err(_) => entry.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_are_exempt_as_they_are_for_curl_and_pip() {
        for (list, server, is_exempt) in [
            ("example.org, other", "https://example.org/", true),
            ("example.org, other", "https://a.b.Example.org/", true),
            ("example.org, other", "http://other:8080/", true),
            ("example.org other", "http://mirror.other/", true),
            ("example.org, other", "https://notexample.org/", false),
            ("example.org, other", "https://example.org.uk/", false),
            (".example.org", "https://example.org/", true),
            ("example.org.", "https://a.example.org/", true),
            ("*.example.org", "https://a.example.org/", true),
            ("example.org:443", "https://a.example.org/", true),
            ("example.org:8080", "https://example.org/", false),
            ("10.0.0.0/8", "http://10.1.2.3/", true),
            ("10.0.0.0/8", "http://110.1.2.3/", false),
            ("::1", "http://[::1]:8080/", true),
            (" * ", "https://example.org/", true),
            (", ,", "https://example.org/", false),
        ] {
            let server = server.parse().unwrap();
            assert_eq!(
                covers(&exempt_hosts(list, &server), &server),
                is_exempt,
                "{list:?} and {server}"
            );
        }
    }
}
