//! ffmpeg's proxy for HTTP and HTTPS.
//!
//! Each `https` address reaches ffmpeg as `http` with its port spelled out: the first one, and those in redirects and in
//! HLS playlists. The gateway remembers these servers, and talks to them over TLS.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};

use super::Failures;
use super::address::{Address, Server};
use super::connection::{self, Duplex, Proxy};
use super::cookies::Cookies;
use super::http::{Body, HTTP_PORT, HTTPS_PORT, Head, basic_credentials, send_in_chunks};
use super::trust::Trust;

const PLAYLIST_START: &[u8] = b"#EXTM3U";
const MOST_PLAYLIST_BYTES: u64 = 64 << 20;

/// ffmpeg sends its request as soon as it has connected.
const LONGEST_REQUEST: Duration = Duration::from_secs(30);

pub struct Gateway {
    trust: Trust,
    failures: Failures,
    secure_servers: Mutex<HashSet<Server>>,
    cookies: Mutex<Cookies>,
    /// A name and a password that only our ffmpeg has, so that other users of the machine cannot use the gateway.
    user: String,
}

struct Response {
    head: Head,
    body: Body<BufReader<Box<dyn Duplex>>>,
    is_secure: bool,
}

fn send_without_body(mut head: Head, client: &mut TcpStream) -> io::Result<()> {
    head.set("Connection", "close");
    head.set("Content-Length", "0");
    head.write(client)
}

impl Gateway {
    pub fn new(trust: Trust, failures: Failures) -> Self {
        // The keys of a hash map come from the system's source of random numbers.
        let user = format!("faceloc:{:x}", RandomState::new().hash_one(0));
        Self {
            trust,
            failures,
            secure_servers: Mutex::default(),
            cookies: Mutex::default(),
            user,
        }
    }

    /// Returns its address as a proxy.
    pub fn start(self) -> Result<String> {
        let user = self.user.clone();
        let entrance = super::serve(move |client| self.answer(client))?;
        Ok(format!("http://{user}@{entrance}"))
    }

    /// A `link` as ffmpeg is to have it. One that starts with `//` has the scheme of the page that it is in.
    pub fn for_ffmpeg(&self, link: &str, is_in_secure_page: bool) -> String {
        let whole = if is_in_secure_page && link.starts_with("//") {
            format!("https:{link}")
        } else {
            link.into()
        };
        match Address::parse(&whole) {
            Some(address) if address.scheme.eq_ignore_ascii_case("https") => {
                let server = address.server(HTTPS_PORT);
                let plain = address.at("http", &server.to_string());
                self.secure_servers().insert(server);
                plain
            }
            _ => whole,
        }
    }

    fn secure_servers(&self) -> MutexGuard<'_, HashSet<Server>> {
        self.secure_servers
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn cookies(&self) -> MutexGuard<'_, Cookies> {
        self.cookies.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn answer(&self, mut client: TcpStream) -> io::Result<()> {
        client.set_read_timeout(Some(LONGEST_REQUEST))?;
        let request = Head::read(&mut BufReader::new(&client))?;
        if request.get("Proxy-Authorization") != Some(&basic_credentials(&self.user)) {
            let mut challenge = Head::new("HTTP/1.1 407 Proxy Authentication Required".into());
            challenge.set("Proxy-Authenticate", r#"Basic realm="faceloc""#);
            // ffmpeg takes an answer without the range that it asked for as a failed seek, and would not ask again.
            if let Some(range) = request
                .get("Range")
                .and_then(|range| range.strip_prefix("bytes="))
            {
                challenge.set("Content-Range", &format!("bytes {range}/*"));
            }
            return send_without_body(challenge, &mut client);
        }
        match self.fetch(request) {
            Ok(response) => self.hand_on(response, &mut client),
            Err(error) => {
                self.failures.note(&error);
                send_without_body(Head::new("HTTP/1.1 502 Bad Gateway".into()), &mut client)
            }
        }
    }

    fn fetch(&self, mut request: Head) -> Result<Response> {
        let line = request.first_line.clone();
        let target = line
            .strip_prefix("GET ")
            .and_then(|rest| rest.strip_suffix(" HTTP/1.1"));
        let address = target
            .and_then(Address::parse)
            .context("it leads to an address that has no host")?;
        let server = address.server(HTTP_PORT);
        let is_secure = self.secure_servers().contains(&server);

        let path = address.rest.strip_prefix('/').unwrap_or(address.rest);
        request.first_line = format!("GET /{path} HTTP/1.1");
        request.remove("Proxy-Authorization");
        request.set("Connection", "close");
        if let Some(cookies) = self
            .cookies()
            .header(&server.host, &format!("/{path}"), is_secure)
        {
            request.set("Cookie", &cookies);
        }
        let mut connection: Box<dyn Duplex> = if is_secure {
            request.set(
                "Host",
                server
                    .to_string()
                    .trim_end_matches(&format!(":{HTTPS_PORT}")),
            );
            self.trust.connect(&server)?.stream
        } else if let Some(proxy) = Proxy::before(&server) {
            request.first_line = line.clone();
            if let Some(credentials) = &proxy.credentials {
                request.set("Proxy-Authorization", credentials);
            }
            Box::new(connection::direct(&proxy.server)?)
        } else {
            Box::new(connection::direct(&server)?)
        };

        let failed = || format!("{server} does not answer");
        request.write(&mut connection).with_context(failed)?;
        let mut input = BufReader::with_capacity(1 << 16, connection);
        let mut head = Head::read(&mut input).with_context(failed)?;
        while (100..200).contains(&head.status()) {
            head = Head::read(&mut input).with_context(failed)?;
        }
        head.all("Set-Cookie")
            .for_each(|cookie| self.cookies().set(&server.host, cookie));
        head.remove("Set-Cookie");
        self.failures.note_answer(&server, &head);
        Ok(Response {
            body: Body::after(&head, input),
            head,
            is_secure,
        })
    }

    fn hand_on(
        &self,
        Response {
            mut head,
            mut body,
            is_secure,
        }: Response,
        client: &mut TcpStream,
    ) -> io::Result<()> {
        let has_length = body.has_length();
        head.remove("Transfer-Encoding");
        head.set("Connection", "close");
        if let Some(location) = head.get("Location") {
            head.set("Location", &self.for_ffmpeg(location, is_secure));
        }
        if !head.is_success() {
            return send_without_body(head, client);
        }

        let mut start = Vec::new();
        (&mut body)
            .take(PLAYLIST_START.len() as u64)
            .read_to_end(&mut start)?;
        let mut body = start.chain(body);
        if start == PLAYLIST_START {
            return self.send_playlist(head, body, is_secure, client);
        }
        if has_length {
            head.write(client)?;
            return io::copy(&mut body, client).map(drop);
        }
        head.remove("Content-Length");
        head.set("Transfer-Encoding", "chunked");
        head.write(client)?;
        send_in_chunks(body, client)
    }

    fn send_playlist(
        &self,
        mut head: Head,
        body: impl Read,
        is_secure: bool,
        client: &mut TcpStream,
    ) -> io::Result<()> {
        let mut bytes = Vec::new();
        body.take(MOST_PLAYLIST_BYTES).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let playlist: String = text
            .lines()
            .map(|line| self.playlist_line(line.trim(), is_secure) + "\n")
            .collect();
        head.first_line = "HTTP/1.1 200 OK".into();
        head.remove("Content-Range");
        head.set("Content-Length", &playlist.len().to_string());
        head.write(client)?;
        client.write_all(playlist.as_bytes())
    }

    /// A line is a link, or else a tag that may have one.
    fn playlist_line(&self, line: &str, is_secure: bool) -> String {
        if !line.starts_with('#') {
            return self.for_ffmpeg(line, is_secure);
        }
        let Some((before, rest)) = line.split_once("URI=\"") else {
            return line.into();
        };
        let Some((link, after)) = rest.split_once('"') else {
            return line.into();
        };
        format!(
            "{before}URI=\"{}\"{after}",
            self.for_ffmpeg(link, is_secure)
        )
    }
}
