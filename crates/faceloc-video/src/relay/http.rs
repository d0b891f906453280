//! The little of HTTP/1.1 that a gateway needs.
//!
//! It is as lenient as ffmpeg is, since cameras' servers are often careless.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

pub const HTTP_PORT: u16 = 80;
pub const HTTPS_PORT: u16 = 443;

const MOST_LINE_BYTES: u64 = 64 << 10;
const MOST_CHUNK_BYTES: usize = 64 << 10;
const MOST_HEADERS: usize = 256;

/// The first line and the headers of a request or a response.
pub struct HttpHead {
    pub first_line: String,
    headers: Vec<Header>,
}

struct Header {
    name: String,
    value: String,
}

/// Reads a response's body, without the marks of its chunks.
pub struct HttpBody<R> {
    input: R,
    framing: Framing,
    /// The bytes that are still to come in the whole body, or in this chunk.
    remaining: u64,
}

/// How the end of a body is told.
#[derive(PartialEq)]
enum Framing {
    Length,
    Chunks,
    UntilClosed,
}

/// The value of a header for authorization, from `name:password`.
pub fn basic_credentials(user: &str) -> String {
    format!("Basic {}", BASE64.encode(user))
}

/// Sends each piece of a body as soon as it comes. The last, empty chunk lets ffmpeg tell a whole
/// stream from one that broke off.
pub fn send_in_chunks(mut body: impl Read, to: &mut impl Write) -> io::Result<()> {
    let mut buffer = vec![0; MOST_CHUNK_BYTES];
    loop {
        let len = body.read(&mut buffer)?;
        let len_line = format!("{len:x}\r\n");
        to.write_all(&[len_line.as_bytes(), &buffer[..len], b"\r\n"].concat())?;
        if len == 0 {
            return Ok(());
        }
    }
}

impl HttpHead {
    pub fn new(first_line: impl Into<String>) -> Self {
        Self {
            first_line: first_line.into(),
            headers: Vec::new(),
        }
    }

    pub fn read(input: &mut impl BufRead) -> io::Result<Self> {
        let mut head = Self::new(read_line(input)?);
        for _ in 0..MOST_HEADERS {
            let line = read_line(input)?;
            if line.is_empty() {
                return Ok(head);
            }
            if let Some((name, value)) = line.split_once(':') {
                head.add(name.trim(), value.trim());
            }
        }
        Err(invalid("its answer has too many headers"))
    }

    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        let mut text = format!("{}\r\n", self.first_line);
        for Header { name, value } in &self.headers {
            text += &format!("{name}: {value}\r\n");
        }
        text += "\r\n";
        to.write_all(text.as_bytes())?;
        to.flush()
    }

    /// A response's status, or 0 if it has none.
    pub fn status(&self) -> u16 {
        let status = self.first_line.split_whitespace().nth(1);
        status.and_then(|status| status.parse().ok()).unwrap_or(0)
    }

    /// Whether another response follows this one.
    pub fn is_interim(&self) -> bool {
        (100..200).contains(&self.status())
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status())
    }

    /// The value of the first header with this name.
    pub fn get<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.get_all(name).next()
    }

    pub fn get_all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.headers
            .iter()
            .filter(|header| header.name.eq_ignore_ascii_case(name))
            .map(|header| header.value.as_str())
    }

    pub fn remove(&mut self, name: &str) {
        self.headers
            .retain(|header| !header.name.eq_ignore_ascii_case(name));
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.remove(name);
        self.add(name, value);
    }

    fn add(&mut self, name: &str, value: &str) {
        self.headers.push(Header {
            name: name.into(),
            value: value.into(),
        });
    }
}

impl<R: BufRead> HttpBody<R> {
    /// The body that follows `head` in `input`.
    pub fn after(head: &HttpHead, input: R) -> Self {
        let mut body = Self {
            input,
            framing: Framing::UntilClosed,
            remaining: u64::MAX,
        };
        let coding = head.get("Transfer-Encoding").unwrap_or_default();
        if coding.eq_ignore_ascii_case("chunked") {
            body.framing = Framing::Chunks;
            body.remaining = 0;
        } else if let Some(Ok(len)) = head.get("Content-Length").map(str::parse) {
            body.framing = Framing::Length;
            body.remaining = len;
        }
        body
    }

    /// Whether the head has said how long the body is. Ask this before reading any of it.
    pub fn has_length(&self) -> bool {
        self.framing == Framing::Length
    }

    fn start_chunk(&mut self) -> io::Result<()> {
        let mut line = read_line(&mut self.input)?;
        // The chunk before ends in a line break of its own.
        if line.is_empty() {
            line = read_line(&mut self.input)?;
        }
        let digits = line.split(';').next().unwrap_or_default().trim();
        let len = u64::from_str_radix(digits, 16);
        self.remaining = len.map_err(|_| invalid("a chunk has no length"))?;
        // An empty chunk is the last, so no other is looked for.
        if self.remaining == 0 {
            self.framing = Framing::Length;
        }
        Ok(())
    }
}

impl<R: BufRead> Read for HttpBody<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.framing == Framing::Chunks && self.remaining == 0 {
            self.start_chunk()?;
        }
        if self.remaining == 0 || buffer.is_empty() {
            return Ok(0);
        }
        let ends_by_closing = self.framing == Framing::UntilClosed;
        let len = match (&mut self.input).take(self.remaining).read(buffer) {
            // Many servers close a TLS connection without saying so first.
            Err(error) if ends_by_closing && error.kind() == ErrorKind::UnexpectedEof => 0,
            Ok(0) if !ends_by_closing => return Err(ErrorKind::UnexpectedEof.into()),
            result => result?,
        };
        self.remaining -= len as u64;
        Ok(len)
    }
}

fn read_line(input: &mut impl BufRead) -> io::Result<String> {
    let mut line = Vec::new();
    input.take(MOST_LINE_BYTES).read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        return Err(invalid("its answer breaks off, or is not HTTP"));
    }
    Ok(String::from_utf8_lossy(&line).trim_end().into())
}

fn invalid(message: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn body_of(response: &str) -> io::Result<String> {
        let mut input = response.as_bytes();
        let head = HttpHead::read(&mut input)?;
        io::read_to_string(HttpBody::after(&head, input))
    }

    #[test]
    fn a_body_ends_where_its_head_says() {
        let chunked = "HTTP/1.1 200 OK\ntransfer-encoding: Chunked\n\n2;x\r\nab\r\n1\r\nc\r\n0\r\n";
        assert_eq!(body_of(chunked).unwrap(), "abc");
        let counted = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nabc";
        assert_eq!(body_of(counted).unwrap(), "ab");
        assert_eq!(body_of("HTTP/1.0 200 OK\r\n\r\nabc").unwrap(), "abc");
    }

    #[test]
    fn a_body_that_breaks_off_is_an_error() {
        let counted = "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc";
        assert!(body_of(counted).is_err());
        let chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n";
        assert!(body_of(chunked).is_err());
    }
}
