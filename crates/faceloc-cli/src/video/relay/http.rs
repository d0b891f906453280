//! As much of HTTP/1.1 as a gateway needs. It is as lenient as ffmpeg, since cameras' servers are often careless.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use base64::Engine;

pub const HTTP_PORT: u16 = 80;
pub const HTTPS_PORT: u16 = 443;

const MOST_LINE_BYTES: u64 = 1 << 16;
const MOST_HEADERS: usize = 256;

/// Of a request or of a response.
pub struct Head {
    pub first_line: String,
    headers: Vec<(String, String)>,
}

/// A response's body, without the marks of its chunks.
pub struct Body<R> {
    input: R,
    framing: Framing,
    /// The bytes to come in the whole body, or in this chunk.
    left: u64,
}

#[derive(PartialEq)]
enum Framing {
    Length,
    Chunks,
    UntilClosed,
}

/// From `name:password`.
pub fn basic_credentials(user: &str) -> String {
    format!(
        "Basic {}",
        base64::engine::general_purpose::STANDARD.encode(user)
    )
}

fn read_line(input: &mut impl BufRead) -> io::Result<String> {
    let mut line = Vec::new();
    input.take(MOST_LINE_BYTES).read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        return Err(io::Error::new(
            ErrorKind::InvalidData,
            "its answer breaks off, or is not HTTP",
        ));
    }
    Ok(String::from_utf8_lossy(&line).trim_end().into())
}

impl Head {
    pub fn new(first_line: String) -> Self {
        Self {
            first_line,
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
                head.headers.push((name.trim().into(), value.trim().into()));
            }
        }
        Err(io::Error::new(
            ErrorKind::InvalidData,
            "its answer has too many headers",
        ))
    }

    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        let headers: String = self
            .headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        to.write_all(format!("{}\r\n{headers}\r\n", self.first_line).as_bytes())?;
        to.flush()
    }

    /// Of a response.
    pub fn status(&self) -> u16 {
        self.first_line
            .split_whitespace()
            .nth(1)
            .and_then(|status| status.parse().ok())
            .unwrap_or_default()
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
            .map(|(_, value)| &**value)
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.headers
            .iter()
            .filter(move |(known, _)| known.eq_ignore_ascii_case(name))
            .map(|(_, value)| &**value)
    }

    pub fn remove(&mut self, name: &str) {
        self.headers
            .retain(|(known, _)| !known.eq_ignore_ascii_case(name));
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.remove(name);
        self.headers.push((name.into(), value.into()));
    }
}

impl<R: BufRead> Body<R> {
    pub fn after(head: &Head, input: R) -> Self {
        if head
            .get("Transfer-Encoding")
            .is_some_and(|coding| coding.eq_ignore_ascii_case("chunked"))
        {
            return Self {
                input,
                framing: Framing::Chunks,
                left: 0,
            };
        }
        match head.get("Content-Length").and_then(|len| len.parse().ok()) {
            Some(left) => Self {
                input,
                framing: Framing::Length,
                left,
            },
            None => Self {
                input,
                framing: Framing::UntilClosed,
                left: u64::MAX,
            },
        }
    }

    /// Whether the head has said how long it is.
    pub fn has_length(&self) -> bool {
        self.framing == Framing::Length
    }

    fn next_chunk_len(&mut self) -> io::Result<u64> {
        let mut line = read_line(&mut self.input)?;
        // The chunk before ends in a line break of its own.
        if line.is_empty() {
            line = read_line(&mut self.input)?;
        }
        let digits = line.split(';').next().unwrap_or_default().trim();
        u64::from_str_radix(digits, 16)
            .map_err(|_| io::Error::new(ErrorKind::InvalidData, "a chunk has no length"))
    }
}

impl<R: BufRead> Read for Body<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.framing == Framing::Chunks && self.left == 0 {
            self.left = self.next_chunk_len()?;
            if self.left == 0 {
                self.framing = Framing::Length;
            }
        }
        if self.left == 0 || buffer.is_empty() {
            return Ok(0);
        }
        let ends_by_closing = self.framing == Framing::UntilClosed;
        let len = match (&mut self.input).take(self.left).read(buffer) {
            // Many servers close TLS without its farewell.
            Err(error) if ends_by_closing && error.kind() == ErrorKind::UnexpectedEof => 0,
            Ok(0) if !ends_by_closing => return Err(ErrorKind::UnexpectedEof.into()),
            read => read?,
        };
        self.left -= len as u64;
        Ok(len)
    }
}

/// Sends each piece of a body as soon as it comes. The last chunk tells ffmpeg a whole stream from a broken one.
pub fn send_in_chunks(mut body: impl Read, to: &mut impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    loop {
        let len = body.read(&mut buffer)?;
        to.write_all(&[format!("{len:x}\r\n").as_bytes(), &buffer[..len], b"\r\n"].concat())?;
        if len == 0 {
            return Ok(());
        }
    }
}
