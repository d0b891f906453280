//! Small servers on the loopback interface, for the tests of `--live` on addresses.
//!
//! Each runs on threads of its own until the tests end, and is known by its `host:port`.

use std::fs;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use rustls::{ServerConfig, ServerConnection, StreamOwned};
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, PrivateKeyDer};
use tempfile::TempDir;

use crate::support::{TestFolder, wait_until};

/// The name `me` and the password `secret`, as a header has them.
pub const CREDENTIALS: &str = "Basic bWU6c2VjcmV0";

const TRANSPORT_PACKET_BYTES: usize = 188;

/// Runs `handle` for each connection to a new port.
pub fn serve(handle: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let handle = Arc::new(handle);
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let handle = handle.clone();
            thread::spawn(move || handle(client));
        }
    });
    address
}

/// The lines of a request, up to the empty one.
pub fn read_request(input: &mut impl BufRead) -> Vec<String> {
    let lines = input.lines().map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).collect()
}

/// Carries bytes between a client and a server until one closes. `socket` is the one below
/// `client`.
pub fn carry(mut client: impl Read + Write, socket: &TcpStream, server: &str) -> io::Result<()> {
    // A server that has just been started may not listen yet.
    let connection = OnceLock::new();
    wait_until(|| TcpStream::connect(server).is_ok_and(|it| connection.set(it).is_ok()));
    let mut server = connection.into_inner().unwrap();

    let turn = Some(Duration::from_millis(5));
    server.set_read_timeout(turn)?;
    socket.set_read_timeout(turn)?;
    while pass_on(&mut client, &mut server)? && pass_on(&mut server, &mut client)? {}
    Ok(())
}

/// Hands on what has come, if anything has. Returns whether more may come.
fn pass_on(from: &mut impl Read, to: &mut impl Write) -> io::Result<bool> {
    let mut buffer = [0; 16 << 10];
    match from.read(&mut buffer) {
        Ok(len) => to.write_all(&buffer[..len]).map(|()| len > 0),
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(true),
        Err(error) => Err(error),
    }
}

/// Offers another server again, behind TLS with the files `NAME.pem` and `NAME.key`.
pub fn behind_tls(folder: &TempDir, name: &str, server: &str) -> String {
    let certificate = CertificateDer::from_pem_file(folder.at(format!("{name}.pem"))).unwrap();
    let key = PrivateKeyDer::from_pem_file(folder.at(format!("{name}.key"))).unwrap();
    #[allow(deprecated, reason = "the command is built with this provider")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key)
        .unwrap();
    let config = Arc::new(config);
    let server = server.to_owned();
    serve(move |socket| {
        let session = ServerConnection::new(config.clone()).unwrap();
        let mut client = StreamOwned::new(session, socket.try_clone()?);
        client.conn.complete_io(&mut client.sock)?;
        carry(client, &socket, &server)
    })
}

/// Serves a folder's files without saying their lengths. The first part of a path may ask for more:
///
/// - `/to/ADDRESS` redirects there, and sets a cookie.
/// - `/members/NAME` needs that cookie.
/// - `/locked/NAME` needs the [`CREDENTIALS`].
/// - `/chunks/NAME` is sent in chunks.
pub fn web_server(folder: &TempDir) -> String {
    let root = folder.path().to_owned();
    serve(move |mut client| {
        let request = read_request(&mut BufReader::new(&client));
        let Some(path) = request.first().and_then(|line| line.split(' ').nth(1)) else {
            return Ok(());
        };
        assert!(request.iter().all(|line| !line.starts_with("Proxy-")));
        client.write_all(&web_response(&root, path, &request))
    })
}

fn web_response(folder: &Path, path: &str, request: &[String]) -> Vec<u8> {
    let head = |text: &str| format!("HTTP/1.1 {text}\r\n\r\n").into_bytes();
    let has_header = |header: &str| request.iter().any(|line| line == header);
    if let Some(address) = path.strip_prefix("/to/") {
        let cookie = "Set-Cookie: seen=1; Path=/";
        return head(&format!("302 Found\r\n{cookie}\r\nLocation: {address}"));
    }
    if path.starts_with("/locked/") && !has_header(&format!("Authorization: {CREDENTIALS}")) {
        return head("401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"a\"");
    }
    if path.starts_with("/members/") && !has_header("Cookie: seen=1") {
        return head("403 Forbidden");
    }
    let Ok(body) = fs::read(folder.join(path.rsplit('/').next().unwrap())) else {
        return head("404 Not Found");
    };

    if let Some([first, last]) = request.iter().find_map(|line| closed_range(line)) {
        let part = &body[first..=last];
        let range = format!("Content-Range: bytes {first}-{last}/{}", body.len());
        let head = head(&format!(
            "206 Partial\r\n{range}\r\nContent-Length: {}",
            part.len()
        ));
        return [&head, part].concat();
    }
    if !path.starts_with("/chunks/") {
        return [b"HTTP/1.0 200 OK\n\n", &body[..]].concat();
    }
    let mut response = head("200 OK\r\nTransfer-Encoding: chunked");
    for chunk in body.chunks(100).chain([&[][..]]) {
        response.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }
    response
}

/// The first and the last byte that a header asks for, if it is a range with both.
fn closed_range(header: &str) -> Option<[usize; 2]> {
    let (first, last) = header.strip_prefix("Range: bytes=")?.split_once('-')?;
    Some([first.parse().ok()?, last.parse().ok()?])
}

/// Plays `a.ts` as RTP within the RTSP connection.
pub fn rtsp_server(folder: &TempDir) -> String {
    let video = folder.bytes("a.ts");
    serve(move |mut client| {
        let mut input = BufReader::new(client.try_clone()?);
        loop {
            let request = read_request(&mut input);
            let Some(sequence) = request.iter().find(|line| line.starts_with("CSeq")) else {
                return Ok(());
            };
            let method = request[0].split(' ').next().unwrap();
            let rest = rest_of_rtsp_response(method);
            write!(client, "RTSP/1.0 200 OK\r\n{sequence}\r\n{rest}")?;
            if method == "PLAY" {
                return send_as_rtp(&video, &mut client);
            }
        }
    })
}

fn rest_of_rtsp_response(method: &str) -> String {
    let description = "v=0\r\nm=video 0 RTP/AVP 33\r\na=control:one\r\n";
    match method {
        "DESCRIBE" => format!("Content-Length: {}\r\n\r\n{description}", description.len()),
        "SETUP" => "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n".into(),
        _ => "\r\n".into(),
    }
}

fn send_as_rtp(transport_stream: &[u8], client: &mut TcpStream) -> io::Result<()> {
    // A frame of 200 bytes on channel 0, and the start of RTP's header for a transport stream.
    let start = b"$\0\0\xc8\x80\x21";
    let time_and_source = [0; 8];
    for (number, packet) in (0u16..).zip(transport_stream.chunks(TRANSPORT_PACKET_BYTES)) {
        client
            .write_all(&[&start[..], &number.to_be_bytes(), &time_and_source, packet].concat())?;
    }
    Ok(())
}
