//! The parts of an address, split where ffmpeg splits them.
//!
//! Cameras' addresses often break the rules for URLs, so a parser of URLs would refuse or change
//! them.

use std::fmt;

pub struct Address<'a> {
    pub scheme: &'a str,
    /// A name and a password, as they are written.
    pub user: Option<&'a str>,
    host: &'a str,
    port: Option<u16>,
    pub path_and_query: &'a str,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Server {
    /// The host in lower case, and without the brackets of an IPv6 address.
    pub host: String,
    pub port: u16,
}

impl<'a> Address<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let authority_len = rest.find(['/', '?', '#']).unwrap_or(rest.len());
        let (authority, path_and_query) = rest.split_at(authority_len);
        let (user, host_and_port) = match authority.rsplit_once('@') {
            Some((user, host_and_port)) => (Some(user), host_and_port),
            None => (None, authority),
        };
        let (host, port) = match host_and_port.rsplit_once(':') {
            Some((host, "")) => (host, None),
            // A colon before a closing bracket belongs to an IPv6 address.
            Some((host, port)) if !port.contains(']') => (host, Some(port.parse().ok()?)),
            _ => (host_and_port, None),
        };
        let host = host.trim_matches(['[', ']']);
        if host.is_empty() {
            return None;
        }
        Some(Self {
            scheme,
            user,
            host,
            port,
            path_and_query,
        })
    }

    pub fn server(&self, default_port: u16) -> Server {
        Server {
            host: self.host.to_ascii_lowercase(),
            port: self.port.unwrap_or(default_port),
        }
    }

    /// An address with this one's user and path, but another scheme, host and port.
    pub fn moved_to(&self, scheme: &str, host_and_port: impl fmt::Display) -> String {
        let user = self.user.map(|user| format!("{user}@")).unwrap_or_default();
        format!("{scheme}://{user}{host_and_port}{}", self.path_and_query)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn server_of(text: &str) -> Option<String> {
        Some(Address::parse(text)?.server(80).to_string())
    }

    #[test]
    fn a_server_is_found_behind_any_password() {
        assert_eq!(
            server_of("x://a:b@c@LocalHost/d@e").unwrap(),
            "localhost:80"
        );
        assert_eq!(server_of("x://[::1]?a=b:c").unwrap(), "[::1]:80");
        assert_eq!(server_of("x://[::1]:81").unwrap(), "[::1]:81");
        assert_eq!(server_of("x://localhost:port"), None);
        assert_eq!(server_of("x:///path"), None);
    }

    #[test]
    fn a_moved_address_keeps_its_user_and_path() {
        let address = Address::parse("rtsps://a:b@localhost/main?c=d").unwrap();
        let moved = address.moved_to("rtsp", "127.0.0.1:5");
        assert_eq!(moved, "rtsp://a:b@127.0.0.1:5/main?c=d");
    }
}
