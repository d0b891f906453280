//! The parts of an address, split where ffmpeg splits them. Cameras' addresses often break the rules for URLs.

use std::fmt;

pub struct Address<'a> {
    pub scheme: &'a str,
    /// A name and a password, as they are written.
    pub user: Option<&'a str>,
    host: &'a str,
    port: Option<u16>,
    /// The path and the query.
    pub rest: &'a str,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Server {
    /// In lower case, and without the brackets of an IPv6 address.
    pub host: String,
    pub port: u16,
}

impl<'a> Address<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (scheme, after_scheme) = text.split_once("://")?;
        let (authority, rest) = after_scheme.split_at(
            after_scheme
                .find(['/', '?', '#'])
                .unwrap_or(after_scheme.len()),
        );
        let (user, place) = match authority.rsplit_once('@') {
            Some((user, place)) => (Some(user), place),
            None => (None, authority),
        };
        let (host, port) = match place.rsplit_once(':') {
            Some((host, "")) => (host, None),
            Some((host, port)) if !port.contains(']') => (host, Some(port.parse().ok()?)),
            _ => (place, None),
        };
        let host = host.trim_matches(['[', ']']);
        (!host.is_empty()).then_some(Self {
            scheme,
            user,
            host,
            port,
            rest,
        })
    }

    pub fn server(&self, usual_port: u16) -> Server {
        Server {
            host: self.host.to_ascii_lowercase(),
            port: self.port.unwrap_or(usual_port),
        }
    }

    /// The same user and path with another `scheme`, at a `place` that is a host and a port.
    pub fn at(&self, scheme: &str, place: &str) -> String {
        let user = self.user.map(|user| format!("{user}@")).unwrap_or_default();
        format!("{scheme}://{user}{place}{}", self.rest)
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') {
            write!(f, "[{host}]:{port}")
        } else {
            write!(f, "{host}:{port}")
        }
    }
}
