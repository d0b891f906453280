//! ffmpeg's proxy for HTTP and HTTPS.
//!
//! Each `https` address reaches ffmpeg as `http` with its port spelled out: the first one, and
//! those in redirects and in HLS playlists. The gateway remembers these servers, and talks to them
//! over TLS.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::address::{Address, Server};
use super::connection::{Duplex, Proxy, connect_directly};
use super::cookies::CookieJar;
use super::error::RelayError;
use super::failures::RelayFailures;
use super::http::{HTTP_PORT, HTTPS_PORT, HttpBody, HttpHead, basic_credentials, send_in_chunks};
use super::listener::listen;
use super::trust::TrustStore;
use crate::error::Error;

const PLAYLIST_START: &[u8] = b"#EXTM3U";
const MOST_PLAYLIST_BYTES: u64 = 64 << 20;
const BUFFER_BYTES: usize = 64 << 10;

/// ffmpeg sends its request as soon as it has connected, so this only drops an idle connection.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

type ServerReader = BufReader<Box<dyn Duplex>>;

pub struct Gateway {
    trust: TrustStore,
    failures: RelayFailures,
    tls_servers: Mutex<HashSet<Server>>,
    cookies: Mutex<CookieJar>,
    /// A name and a password that only our ffmpeg has, which keep out the machine's other users.
    user: String,
}

struct Response {
    head: HttpHead,
    body: HttpBody<ServerReader>,
    came_by_tls: bool,
}

impl Gateway {
    pub fn new(trust: TrustStore, failures: RelayFailures) -> Self {
        // The keys of a hash map come from the system's source of random numbers.
        let password = RandomState::new().hash_one(0);
        Self {
            trust,
            failures,
            tls_servers: Mutex::default(),
            cookies: Mutex::default(),
            user: format!("faceloc:{password:x}"),
        }
    }

    /// Starts to listen, and returns the address that ffmpeg is to use as its proxy.
    pub fn start(self) -> Result<String, Error> {
        let user = self.user.clone();
        let entrance = listen(move |client| self.serve(client))?;
        Ok(format!("http://{user}@{entrance}"))
    }

    /// Turns an `https` link into one that ffmpeg may open, and remembers that its server needs
    /// TLS. A link that starts with `//` has the scheme of the page that it is in.
    pub fn link_for_ffmpeg(&self, link: &str, page_came_by_tls: bool) -> String {
        let link = if page_came_by_tls && link.starts_with("//") {
            format!("https:{link}")
        } else {
            link.into()
        };
        match Address::parse(&link) {
            Some(address) if address.scheme.eq_ignore_ascii_case("https") => {
                let server = address.server(HTTPS_PORT);
                let plain_link = address.moved_to("http", &server);
                lock(&self.tls_servers).insert(server);
                plain_link
            }
            _ => link,
        }
    }

    /// Answers the one request of a connection.
    fn serve(&self, mut client: TcpStream) -> io::Result<()> {
        client.set_read_timeout(Some(REQUEST_TIMEOUT))?;
        let request = HttpHead::read(&mut BufReader::new(&client))?;
        if request.get("Proxy-Authorization") != Some(&basic_credentials(&self.user)) {
            return send_without_body(password_challenge(&request), &mut client);
        }
        match self.fetch(request) {
            Ok(response) => self.forward(response, &mut client),
            Err(error) => {
                self.failures.add_error(&error);
                send_without_body(HttpHead::new("HTTP/1.1 502 Bad Gateway"), &mut client)
            }
        }
    }

    /// Sends ffmpeg's request on to its server, and reads the head of the response.
    fn fetch(&self, mut request: HttpHead) -> Result<Response, RelayError> {
        let address = requested_address(&request).ok_or(RelayError::NoHost)?;
        let server = address.server(HTTP_PORT);
        let path = address.path_and_query;
        let path = format!("/{}", path.strip_prefix('/').unwrap_or(path));
        let uses_tls = lock(&self.tls_servers).contains(&server);

        request.remove("Proxy-Authorization");
        request.set("Connection", "close");
        if let Some(cookies) = lock(&self.cookies).header(&server.host, &path, uses_tls) {
            request.set("Cookie", &cookies);
        }
        let connection = self.connect(&mut request, &server, &path, uses_tls)?;
        let mut input = BufReader::with_capacity(BUFFER_BYTES, connection);
        let mut head = match exchange(&request, &mut input) {
            Ok(head) => head,
            Err(source) => return Err(RelayError::NoAnswer { server, source }),
        };

        for cookie in head.get_all("Set-Cookie") {
            lock(&self.cookies).set(&server.host, cookie);
        }
        head.remove("Set-Cookie");
        self.failures.add_response(&server, &head);
        Ok(Response {
            body: HttpBody::after(&head, input),
            head,
            came_by_tls: uses_tls,
        })
    }

    /// Connects to the server or to the user's proxy, and puts the request into the form for that.
    fn connect(
        &self,
        request: &mut HttpHead,
        server: &Server,
        path: &str,
        uses_tls: bool,
    ) -> Result<Box<dyn Duplex>, RelayError> {
        // A proxy takes the whole address in the first line, as ffmpeg has written it.
        if !uses_tls && let Some(proxy) = Proxy::for_server(server) {
            proxy.authorize(request);
            return Ok(Box::new(connect_directly(&proxy.server)?));
        }
        request.first_line = format!("GET {path} HTTP/1.1");
        if !uses_tls {
            return Ok(Box::new(connect_directly(server)?));
        }
        let default_port = format!(":{HTTPS_PORT}");
        request.set("Host", server.to_string().trim_end_matches(&default_port));
        Ok(self.trust.connect(server)?.stream)
    }

    /// Sends a server's response on to ffmpeg.
    fn forward(&self, response: Response, client: &mut TcpStream) -> io::Result<()> {
        let Response {
            mut head,
            mut body,
            came_by_tls,
        } = response;
        head.remove("Transfer-Encoding");
        head.set("Connection", "close");
        if let Some(location) = head.get("Location") {
            head.set("Location", &self.link_for_ffmpeg(location, came_by_tls));
        }
        if !head.is_success() {
            return send_without_body(head, client);
        }

        let has_length = body.has_length();
        let mut start = Vec::new();
        let start_len = PLAYLIST_START.len() as u64;
        (&mut body).take(start_len).read_to_end(&mut start)?;
        let mut body = start.chain(body);
        if start == PLAYLIST_START {
            let playlist = self.playlist_for_ffmpeg(body, came_by_tls)?;
            return send_playlist(head, &playlist, client);
        }
        if has_length {
            head.write(client)?;
            io::copy(&mut body, client)?;
            return Ok(());
        }
        head.remove("Content-Length");
        head.set("Transfer-Encoding", "chunked");
        head.write(client)?;
        send_in_chunks(body, client)
    }

    fn playlist_for_ffmpeg(&self, body: impl Read, came_by_tls: bool) -> io::Result<String> {
        let mut bytes = Vec::new();
        body.take(MOST_PLAYLIST_BYTES).read_to_end(&mut bytes)?;
        let mut playlist = String::new();
        for line in String::from_utf8_lossy(&bytes).lines() {
            playlist += &self.playlist_line(line.trim(), came_by_tls);
            playlist.push('\n');
        }
        Ok(playlist)
    }

    /// A playlist's line is a link, or else a tag that may have one.
    fn playlist_line(&self, line: &str, came_by_tls: bool) -> String {
        if !line.starts_with('#') {
            return self.link_for_ffmpeg(line, came_by_tls);
        }
        let Some((before, rest)) = line.split_once("URI=\"") else {
            return line.into();
        };
        let Some((link, after)) = rest.split_once('"') else {
            return line.into();
        };
        let link = self.link_for_ffmpeg(link, came_by_tls);
        format!("{before}URI=\"{link}\"{after}")
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn requested_address(request: &HttpHead) -> Option<Address<'_>> {
    let after_method = request.first_line.strip_prefix("GET ")?;
    Address::parse(after_method.strip_suffix(" HTTP/1.1")?)
}

/// Sends a request, and reads the head of its final response.
fn exchange(request: &HttpHead, server: &mut ServerReader) -> io::Result<HttpHead> {
    request.write(server.get_mut())?;
    loop {
        let head = HttpHead::read(server)?;
        if !head.is_interim() {
            return Ok(head);
        }
    }
}

fn password_challenge(request: &HttpHead) -> HttpHead {
    let mut challenge = HttpHead::new("HTTP/1.1 407 Proxy Authentication Required");
    challenge.set("Proxy-Authenticate", r#"Basic realm="faceloc""#);
    // ffmpeg takes a response without the range that it asked for as a failed seek, and would not
    // ask again.
    let range = request.get("Range").unwrap_or_default();
    if let Some(range) = range.strip_prefix("bytes=") {
        challenge.set("Content-Range", &format!("bytes {range}/*"));
    }
    challenge
}

fn send_without_body(mut head: HttpHead, client: &mut TcpStream) -> io::Result<()> {
    head.set("Connection", "close");
    head.set("Content-Length", "0");
    head.write(client)
}

/// The playlist has another length than the server's, so it is sent as a whole file and not a
/// range.
fn send_playlist(mut head: HttpHead, playlist: &str, client: &mut TcpStream) -> io::Result<()> {
    head.first_line = "HTTP/1.1 200 OK".into();
    head.remove("Content-Range");
    head.set("Content-Length", &playlist.len().to_string());
    head.write(client)?;
    client.write_all(playlist.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_playlist_loses_its_https_and_the_gateway_remembers_those_servers() {
        let gateway = Gateway::new(TrustStore::default(), RelayFailures::default());
        let playlist = "#EXTM3U\r\n\
                        #EXT-X-KEY:URI=\"https://127.0.0.1/key\",IV=1\n\
                        //127.0.0.1:8443/1.ts\n\
                        http://127.0.0.1:8080/2.ts\n\
                        3.ts";
        let expected = "#EXTM3U\n\
                        #EXT-X-KEY:URI=\"http://127.0.0.1:443/key\",IV=1\n\
                        http://127.0.0.1:8443/1.ts\n\
                        http://127.0.0.1:8080/2.ts\n\
                        3.ts\n";
        let changed = gateway.playlist_for_ffmpeg(playlist.as_bytes(), true);
        assert_eq!(changed.unwrap(), expected);

        let servers = lock(&gateway.tls_servers);
        let ports: HashSet<u16> = servers.iter().map(|server| server.port).collect();
        assert_eq!(ports, [443, 8443].into());
    }
}
