//! Downloads through proxies. Every server here is on loopback, and a proxy serves the weights
//! itself.

use std::fs;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;

use crate::downloads::{fresh, redirect_to, serve};
use crate::support::*;

fn take(stream: &mut TcpStream, len: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; len];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

fn http_head(stream: &mut TcpStream) -> io::Result<String> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.extend(take(stream, 1)?);
    }
    Ok(String::from_utf8_lossy(&head).into())
}

/// Agrees to a SOCKS5 connection, and returns its target.
fn socks5(stream: &mut TcpStream) -> io::Result<String> {
    let methods = take(stream, 2)?[1];
    take(stream, methods.into())?;
    stream.write_all(&[5, 0])?;
    let host = match take(stream, 4)?[3] {
        3 => {
            let len = take(stream, 1)?[0];
            String::from_utf8_lossy(&take(stream, len.into())?).into()
        }
        1 => take(stream, 4)?
            .iter()
            .map(u8::to_string)
            .collect::<Vec<_>>()
            .join("."),
        other => format!("an address of type {other}"),
    };
    let port = u16::from_be_bytes(take(stream, 2)?.try_into().unwrap());
    stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(format!("{host}:{port}"))
}

/// Agrees to an HTTP tunnel, and returns its target.
fn tunnel(stream: &mut TcpStream) -> io::Result<String> {
    let head = http_head(stream)?;
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    Ok(head
        .strip_prefix("CONNECT ")
        .unwrap()
        .split(' ')
        .next()
        .unwrap()
        .into())
}

/// The proxy's address, and the targets that it is asked for.
fn proxy(agree: fn(&mut TcpStream) -> io::Result<String>) -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let (asked, targets) = mpsc::channel();
    std::thread::spawn(move || -> io::Result<()> {
        let (mut stream, _) = listener.accept()?;
        asked.send(agree(&mut stream)?).unwrap();
        http_head(&mut stream)?;
        stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")?;
        stream.write_all(&fs::read(weights())?)
    });
    (address, targets)
}

/// A detection that has to download from `url`, with no proxy settings but these.
fn download(url: &str, settings: &[(&str, &str)]) -> Ran {
    let home = empty_folder();
    let mut command = fresh(home.path(), url);
    for name in ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"] {
        command.env_remove(name).env_remove(name.to_lowercase());
    }
    command.envs(settings.iter().copied()).run()
}

#[test]
fn each_kind_of_proxy_carries_the_download() {
    for (variable, scheme, target) in [
        ("ALL_PROXY", "socks5://", "127.0.0.1:9"),
        ("all_proxy", "socks5h://", "localhost:9"),
        ("HTTP_PROXY", "http://", "localhost:9"),
        ("http_proxy", "", "127.0.0.1:9"),
    ] {
        let (address, targets) = proxy(if scheme.starts_with("socks") {
            socks5
        } else {
            tunnel
        });
        let settings = [
            (variable, &*format!("{scheme}{address}")),
            ("HTTPS_PROXY", ""),
        ];
        // Windows has one variable for both cases.
        let named = if cfg!(windows) {
            variable.to_uppercase()
        } else {
            variable.into()
        };
        let ran = download(&format!("http://{target}/"), &settings)
            .expect(0)
            .says(&[&named]);
        assert_eq!(boxes(&ran.rows()[0]), expected("face.png", 0));
        assert_eq!(targets.try_recv().as_deref(), Ok(target));
    }
}

#[test]
fn a_proxy_that_cannot_be_used_is_an_error_unless_the_host_is_exempt() {
    let url = serve("face_recognition.dat", fs::read(weights()).unwrap(), 1);
    for (value, cause) in [
        ("socks5://127.0.0.1:9", "refused"),
        ("http://127.0.0.1:9", "refused"),
        ("socks6://me:secret@127.0.0.1:9", "SCHEME://HOST:PORT"),
        ("http://me:secret word@127.0.0.1:9", "SCHEME://HOST:PORT"),
        ("http://127.0.0.1:99999", "SCHEME://HOST:PORT"),
    ] {
        let ran = download(&url, &[("ALL_PROXY", value)])
            .expect(2)
            .says(&["ALL_PROXY", cause]);
        assert!(!ran.err.contains("secret"));
        download(
            &url,
            &[("ALL_PROXY", value), ("NO_PROXY", "localhost,127.0.0.1")],
        )
        .expect(0);
    }
}

#[test]
fn no_proxy_is_read_as_curl_and_pip_read_it() {
    let by_address = serve("face_recognition.dat", fs::read(weights()).unwrap(), 1);
    let by_name = by_address.replace("127.0.0.1", "localhost");
    let with_port = by_name.trim_start_matches("http://").trim_end_matches('/');
    for (url, variable, hosts) in [
        (&by_name, "NO_PROXY", "example.org, localhost"),
        (&by_name, "no_proxy", "example.org LOCALHOST"),
        (&by_name, "NO_PROXY", ".localhost"),
        (&by_name, "NO_PROXY", with_port),
        (&by_address, "NO_PROXY", "example.org , 127.0.0.0/8"),
    ] {
        let ran = download(url, &[("ALL_PROXY", CLOSED), (variable, hosts)]).expect(0);
        assert!(!ran.err.contains("proxy"), "{}", ran.err);
    }
    for hosts in ["host", "localhost:1", "local, 10.0.0.0/8"] {
        download(&by_name, &[("ALL_PROXY", CLOSED), ("NO_PROXY", hosts)])
            .expect(2)
            .says(&["proxy in ALL_PROXY"]);
    }
}

#[test]
fn a_redirect_from_an_exempt_host_to_another_goes_through_the_proxy() {
    let (address, targets) = proxy(tunnel);
    let url = format!(
        "http://{}/",
        redirect_to("http://localhost:9/own.dat".into())
    );
    download(
        &url,
        &[
            ("HTTP_PROXY", &address),
            ("NO_PROXY", "example.org, 127.0.0.1"),
        ],
    )
    .expect(0);
    assert_eq!(targets.try_recv().as_deref(), Ok("localhost:9"));
}
