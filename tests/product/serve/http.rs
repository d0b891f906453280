//! A server's process, and a client that controls every byte that it sends. The benchmark uses
//! these too.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::Value;

const ANY_PORT: &str = "--port=0";
const BOUNDARY: &str = "a-boundary-that-no-test-image-has";

/// The longest that a client waits for an answer.
const PATIENCE: Duration = Duration::from_secs(120);

/// A running `faceloc serve`. Dropping it kills the process.
pub struct Server {
    pub address: SocketAddr,
    pub process: Child,
    log: Arc<Mutex<String>>,
    log_reader: Option<JoinHandle<()>>,
}

impl Server {
    /// Starts a `command` that ends in `serve` and its flags, on any free port.
    pub fn start(command: &mut Command) -> Self {
        if !command.get_args().any(|argument| argument == ANY_PORT) {
            command.arg(ANY_PORT).stderr(Stdio::piped());
        }
        let mut process = command.spawn().unwrap();
        let mut lines = BufReader::new(process.stderr.take().unwrap()).lines();
        let mut log = String::new();
        let address = loop {
            let line = lines.next().unwrap_or_else(|| panic!("{log}")).unwrap();
            log += &format!("{line}\n");
            if let Some((_, address)) = line.split_once("listening on http://") {
                break address.parse().unwrap();
            }
        };
        let log = Arc::new(Mutex::new(log));
        let whole_log = log.clone();
        let log_reader = thread::spawn(move || {
            for line in lines.map_while(Result::ok) {
                *whole_log.lock().unwrap() += &format!("{line}\n");
            }
        });
        Self {
            address,
            process,
            log,
            log_reader: Some(log_reader),
        }
    }

    pub fn connect(&self) -> Connection {
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Connection(BufReader::new(stream))
    }

    /// Sends a request on a connection of its own.
    pub fn ask(&self, request: &Request) -> Answer {
        self.connect().ask(&request.to_bytes())
    }

    /// What it has logged so far.
    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub fn send_sigterm(&self) {
        let id = self.process.id().to_string();
        let kill = Command::new("sh").args(["-c", "kill $0", &id]).status();
        assert!(kill.unwrap().success());
    }

    /// Waits for it to end, and returns its exit code and its log.
    pub fn wait(mut self) -> (Option<i32>, String) {
        let code = self.process.wait().unwrap().code();
        self.log_reader.take().unwrap().join().unwrap();
        (code, self.log())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[derive(Clone)]
pub struct Request {
    line: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

impl Request {
    pub fn get(path: &str) -> Self {
        Self {
            line: format!("GET {path}"),
            headers: vec![("Host".into(), "localhost".into())],
            body: Vec::new(),
        }
    }

    pub fn post(path: &str, body: impl AsRef<[u8]>) -> Self {
        let request = Self {
            line: format!("POST {path}"),
            body: body.as_ref().into(),
            ..Self::get(path)
        };
        request.with("Content-Length", &body.as_ref().len().to_string())
    }

    /// A multipart form. Each file's field is called `image`, and the other fields come last, as
    /// Double Take sends them.
    pub fn form(path: &str, files: &[(&str, &[u8])], fields: &[(&str, &str)]) -> Self {
        let mut body = Vec::new();
        let mut add = |names: String, contents: &[u8]| {
            let head = format!("--{BOUNDARY}\r\nContent-Disposition: form-data; {names}\r\n\r\n");
            body.extend([head.as_bytes(), contents, b"\r\n"].concat());
        };
        for (name, contents) in files {
            add(format!("name=\"image\"; filename=\"{name}\""), contents);
        }
        for (name, text) in fields {
            add(format!("name=\"{name}\""), text.as_bytes());
        }
        body.extend(format!("--{BOUNDARY}--\r\n").bytes());
        let content_type = format!("multipart/form-data; boundary={BOUNDARY}");
        Self::post(path, body).with("Content-Type", &content_type)
    }

    /// Sets a header, in place of any other of that name.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(other, _)| other != name);
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut head = format!("{} HTTP/1.1\r\n", self.line);
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        [head.as_bytes(), b"\r\n", &self.body].concat()
    }
}

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn stream(&self) -> &TcpStream {
        self.0.get_ref()
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.0.get_mut().write_all(bytes).unwrap();
    }

    pub fn ask(&mut self, request: &[u8]) -> Answer {
        self.send(request);
        self.answer().unwrap()
    }

    /// The next answer. It is an error if the server hangs up instead.
    pub fn answer(&mut self) -> io::Result<Answer> {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            if self.0.read_until(b'\n', &mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut parsed = httparse::Response::new(&mut headers);
        parsed.parse(&head).unwrap();
        let as_text = |header: &httparse::Header<'_>| {
            let value = String::from_utf8_lossy(header.value);
            (header.name.to_lowercase(), value.into())
        };
        let mut answer = Answer {
            status: parsed.code.unwrap(),
            headers: parsed.headers.iter().map(as_text).collect(),
            body: Vec::new(),
        };
        let length = answer.header("content-length").unwrap_or("0");
        answer.body = vec![0; length.parse().unwrap()];
        self.0.read_exact(&mut answer.body)?;
        Ok(answer)
    }
}

pub struct Answer {
    pub status: u16,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Answer {
    /// The header with this name in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(other, _)| other == name);
        found.map(|(_, value)| &**value)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    /// Asserts the status, and returns the JSON.
    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        assert_eq!(self.header("content-type"), Some("application/json"));
        serde_json::from_slice(&self.body).unwrap()
    }

    /// Asserts that it is an error with this status, whose message has these `words`.
    #[track_caller]
    pub fn refuses(&self, status: u16, words: &str) -> &Self {
        let body = self.json(status);
        assert_eq!(body["success"], false);
        assert!(body["error"].as_str().unwrap().contains(words), "{body}");
        self
    }
}
