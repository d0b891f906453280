//! `--live` on addresses, with servers on the loopback interface. Their certificates are made by `openssl`.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use rustls::{ServerConfig, ServerConnection, StreamOwned};
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, PrivateKeyDer};

use crate::clips::*;
use crate::support::*;

/// A folder with `a.ts` of five frames, and with these certificates:
/// `authority`, `good` and `misnamed`, which it has signed, and the self-signed `camera`.
fn site() -> tempfile::TempDir {
    let folder = empty_folder();
    make(
        folder.path(),
        5,
        "1",
        "",
        "-c:v libx264 -bf 0 -c:a aac a.ts",
    );
    let signed = "-CA authority.pem -CAkey authority.key -addext basicConstraints=CA:FALSE -addext subjectAltName=";
    for (name, options) in [
        ("authority", String::new()),
        ("camera", String::new()),
        ("good", format!("{signed}IP:127.0.0.1")),
        ("misnamed", format!("{signed}DNS:elsewhere.invalid")),
    ] {
        let key = format!("-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key");
        tool(
            folder.path(),
            &format!("openssl req -x509 -subj /CN={name} {key} {options} -out {name}.pem"),
        );
    }
    folder
}

fn serve(handle: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let place = listener.local_addr().unwrap().to_string();
    let handle = Arc::new(handle);
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let handle = handle.clone();
            thread::spawn(move || handle(client));
        }
    });
    place
}

/// Carries bytes both ways until a side closes. `socket` is what `client` is sent over.
fn carry(mut client: impl Read + Write, socket: &TcpStream, place: &str) -> io::Result<()> {
    fn pass(from: &mut impl Read, to: &mut impl Write) -> io::Result<bool> {
        let mut buffer = [0; 1 << 14];
        match from.read(&mut buffer) {
            Ok(len) => to.write_all(&buffer[..len]).map(|()| len > 0),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(true),
            Err(error) => Err(error),
        }
    }
    // A server that has just been started may not listen yet.
    let server = Mutex::new(None);
    wait_until(|| {
        TcpStream::connect(place)
            .map(|connected| *server.lock().unwrap() = Some(connected))
            .is_ok()
    });
    let mut server = server.into_inner().unwrap().unwrap();
    server.set_read_timeout(Some(Duration::from_millis(5)))?;
    socket.set_read_timeout(Some(Duration::from_millis(5)))?;
    while pass(&mut client, &mut server)? && pass(&mut server, &mut client)? {}
    Ok(())
}

/// The server at `place` again, behind TLS with the certificate of this name.
fn behind_tls(folder: &Path, name: &str, place: &str) -> String {
    let certificate = CertificateDer::from_pem_file(folder.join(format!("{name}.pem"))).unwrap();
    let key = PrivateKeyDer::from_pem_file(folder.join(format!("{name}.key"))).unwrap();
    #[allow(deprecated, reason = "it is the command's provider")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap();
    let config = Arc::new(
        builder
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key)
            .unwrap(),
    );
    let place = place.to_owned();
    serve(move |socket| {
        let mut client = StreamOwned::new(
            ServerConnection::new(config.clone()).unwrap(),
            socket.try_clone()?,
        );
        client.conn.complete_io(&mut client.sock)?;
        carry(client, &socket, &place)
    })
}

fn read_request(input: &mut impl BufRead) -> Vec<String> {
    input
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect()
}

/// Serves a folder's files without a length. `/to/ADDRESS` redirects, `/chunks/NAME` is sent in chunks, and
/// `/locked/NAME` needs the password of `me:secret`. `/members/NAME` needs the cookie that any redirect sets.
fn web_server(folder: &Path) -> String {
    let folder = folder.to_owned();
    serve(move |mut client| {
        let request = read_request(&mut BufReader::new(&client));
        let Some(path) = request.first().and_then(|line| line.split(' ').nth(1)) else {
            return Ok(());
        };
        assert!(request.iter().all(|line| !line.starts_with("Proxy-")));
        if let Some(address) = path.strip_prefix("/to/") {
            return write!(
                client,
                "HTTP/1.1 302 Found\r\nSet-Cookie: seen=1; Path=/\r\nLocation: {address}\r\n\r\n"
            );
        }
        if path.starts_with("/locked/")
            && !request.contains(&"Authorization: Basic bWU6c2VjcmV0".into())
        {
            return write!(
                client,
                "HTTP/1.1 401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"a\"\r\n\r\n"
            );
        }
        if path.starts_with("/members/") && !request.contains(&"Cookie: seen=1".into()) {
            return write!(client, "HTTP/1.1 403 Forbidden\r\n\r\n");
        }
        let Ok(body) = fs::read(folder.join(path.rsplit('/').next().unwrap())) else {
            return write!(client, "HTTP/1.1 404 Not Found\r\n\r\n");
        };
        let range = request
            .iter()
            .find_map(|line| line.strip_prefix("Range: bytes=")?.split_once('-'));
        if let Some((Ok(first), Ok(last))) =
            range.map(|(first, last)| (first.parse::<usize>(), last.parse::<usize>()))
        {
            let place = format!("Content-Range: bytes {first}-{last}/{}", body.len());
            write!(
                client,
                "HTTP/1.1 206 Partial\r\n{place}\r\nContent-Length: {}\r\n\r\n",
                last + 1 - first
            )?;
            return client.write_all(&body[first..=last]);
        }
        if !path.starts_with("/chunks/") {
            return client.write_all(&[b"HTTP/1.0 200 OK\n\n", &body[..]].concat());
        }
        write!(
            client,
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
        )?;
        for chunk in body.chunks(100).chain([&[][..]]) {
            client.write_all(
                &[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat(),
            )?;
        }
        Ok(())
    })
}

/// Sends `a.ts` as RTP within the RTSP connection.
fn rtsp_server(folder: &Path) -> String {
    let video = fs::read(folder.join("a.ts")).unwrap();
    serve(move |mut client| {
        let mut input = BufReader::new(client.try_clone()?);
        loop {
            let request = read_request(&mut input);
            let Some(sequence) = request.iter().find(|line| line.starts_with("CSeq")) else {
                return Ok(());
            };
            let description = "v=0\r\nm=video 0 RTP/AVP 33\r\na=control:one\r\n";
            let rest = match &request[0][..4] {
                "DESC" => format!("Content-Length: {}\r\n\r\n{description}", description.len()),
                "SETU" => {
                    "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n".into()
                }
                _ => "\r\n".into(),
            };
            write!(client, "RTSP/1.0 200 OK\r\n{sequence}\r\n{rest}")?;
            if request[0].starts_with("PLAY") {
                for (number, packet) in (0u16..).zip(video.chunks(188)) {
                    let header =
                        [&b"$\0\0\xc8\x80\x21"[..], &number.to_be_bytes(), &[0; 8]].concat();
                    client.write_all(&[&header, packet].concat())?;
                }
                return Ok(());
            }
        }
    })
}

/// The system trusts the site's authority.
fn live(folder: &Path, arguments: &str) -> Command {
    let mut command = detect(["--live"]);
    command
        .args(arguments.split_whitespace())
        .current_dir(folder);
    command
        .env("SSL_CERT_FILE", "authority.pem")
        .env_remove("SSL_CERT_DIR")
        .env_remove("http_proxy")
        .env_remove("no_proxy");
    command
}

#[track_caller]
fn assert_plays(folder: &Path, arguments: &str) {
    let ran = live(folder, arguments).run().expect(0);
    let last = ran.rows().pop().unwrap();
    assert!(
        last["frame"] == 4 && boxes(&last).len() == 1 && ran.err.is_empty(),
        "{arguments}: {ran:?}"
    );
}

#[track_caller]
fn assert_is_refused(folder: &Path, arguments: &str) {
    let ran = live(folder, arguments)
        .run()
        .expect(1)
        .says(&["is not trusted", "--certificate"]);
    assert!(
        ran.rows().len() == 1 && !ran.err.contains("secret"),
        "{arguments}: {ran:?}"
    );
}

#[test]
fn a_whole_stream_without_a_length_ends_without_a_warning() {
    let site = site();
    let server = web_server(site.path());
    for path in ["a.ts", "chunks/a.ts"] {
        assert_plays(site.path(), &format!("http://{server}/{path}"));
    }
    live(site.path(), &format!("http://{server}/b.ts"))
        .run()
        .expect(1)
        .says(&["404"]);
    live(site.path(), "https://127.0.0.1:9/a.ts")
        .run()
        .expect(1)
        .says(&["cannot reach 127.0.0.1:9"]);
}

#[test]
fn https_needs_a_trusted_certificate_with_the_right_name_or_the_cameras_own() {
    let site = site();
    let folder = site.path();
    let plain = web_server(folder);
    let [good, misnamed, camera] =
        ["good", "misnamed", "camera"].map(|name| behind_tls(folder, name, &plain));
    assert_plays(folder, &format!("https://me:secret@{good}/locked/a.ts"));
    assert_is_refused(folder, &format!("https://me:secret@{misnamed}/a.ts"));
    assert_is_refused(folder, &format!("https://{camera}/a.ts"));
    assert_is_refused(
        folder,
        &format!("https://{camera}/a.ts --certificate good.pem"),
    );
    assert_plays(
        folder,
        &format!("https://{camera}/a.ts --certificate camera.pem"),
    );
    tool(
        folder,
        "openssl x509 -in camera.pem -outform der -out camera.cer",
    );
    assert_plays(
        folder,
        &format!("https://{camera}/a.ts --certificate camera.cer"),
    );

    let with_other_system = |arguments: &str| {
        live(folder, arguments)
            .env("SSL_CERT_FILE", "camera.pem")
            .run()
    };
    with_other_system(&format!("https://{good}/a.ts"))
        .expect(1)
        .says(&["no known authority"]);
    with_other_system(&format!("https://{good}/a.ts --certificate authority.pem")).expect(0);
    live(folder, &format!("https://{good}/a.ts --certificate a.ts"))
        .run()
        .expect(2)
        .says(&["a.ts", "no certificate"]);
}

#[test]
fn redirects_and_the_segments_of_hls_are_verified_too() {
    let site = site();
    let folder = site.path();
    let plain = web_server(folder);
    let [good, camera] = ["good", "camera"].map(|name| behind_tls(folder, name, &plain));
    for first in [format!("http://{plain}"), format!("https://{good}")] {
        assert_plays(folder, &format!("{first}/to/https://{good}/a.ts"));
        assert_is_refused(folder, &format!("{first}/to/https://{camera}/a.ts"));
    }
    let playlist_with = |segment: &str| {
        let text =
            format!("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:0.5,\n{segment}\n#EXT-X-ENDLIST\n");
        fs::write(folder.join("a.m3u8"), text).unwrap();
        format!("https://{good}/chunks/a.m3u8")
    };
    assert_plays(folder, &playlist_with("a.ts"));
    assert_is_refused(folder, &playlist_with(&format!("https://{camera}/a.ts")));
    assert_is_refused(folder, &playlist_with(&format!("//{camera}/a.ts")));
    assert_plays(
        folder,
        &(playlist_with(&format!("https://{camera}/a.ts")) + " --certificate camera.pem"),
    );
}

#[test]
fn hls_may_keep_its_sound_and_subtitles_apart() {
    let site = site();
    let folder = site.path();
    let server = behind_tls(folder, "good", &web_server(folder));
    ffmpeg(
        folder,
        "-i a.ts -an -c copy pictures.ts -vn -c copy sound.aac",
    );
    fs::write(
        folder.join("words.vtt"),
        "WEBVTT\n\n00:00.000 --> 00:00.500\nHello\n",
    )
    .unwrap();
    for name in ["pictures.ts", "sound.aac", "words.vtt"] {
        let text =
            format!("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:0.5,\n{name}\n#EXT-X-ENDLIST\n");
        fs::write(folder.join(name).with_extension("m3u8"), text).unwrap();
    }
    let master = [
        "#EXTM3U",
        &format!(
            r#"#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="a",URI="https://{server}/sound.m3u8""#
        ),
        r#"#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="s",NAME="s",URI="words.m3u8""#,
        r#"#EXT-X-STREAM-INF:BANDWIDTH=1000,AUDIO="a",SUBTITLES="s""#,
        "pictures.m3u8",
    ];
    fs::write(folder.join("all.m3u8"), master.join("\n")).unwrap();
    assert_plays(folder, &format!("https://{server}/all.m3u8"));
}

#[test]
fn a_servers_cookie_goes_back_to_it() {
    let site = site();
    let server = behind_tls(site.path(), "good", &web_server(site.path()));
    let refused = live(
        site.path(),
        &format!("https://me:secret@{server}/members/a.ts"),
    )
    .run()
    .expect(1)
    .says(&["403"]);
    assert!(!refused.err.contains("http://"), "{refused:?}");
    assert_plays(
        site.path(),
        &format!("https://{server}/to/https://{server}/members/a.ts"),
    );
}

#[test]
fn hls_may_have_its_segments_in_one_file_and_a_missing_one_is_told_of() {
    let site = site();
    let folder = site.path();
    let server = web_server(folder);
    let segments = "-i a.ts -an -c:v libx264 -g 1 -f hls -hls_time 0.2 -hls_playlist_type vod";
    ffmpeg(
        folder,
        &format!("{segments} -hls_flags single_file ranges.m3u8"),
    );
    assert_plays(folder, &format!("http://{server}/ranges.m3u8"));

    ffmpeg(folder, &format!("{segments} files.m3u8"));
    fs::remove_file(folder.join("files1.ts")).unwrap();
    live(folder, &format!("http://{server}/files.m3u8"))
        .run()
        .expect(0)
        .says(&["a part of the stream is missing", "404"]);
}

#[test]
fn the_users_proxy_is_used() {
    let site = site();
    let folder = site.path();
    let good = behind_tls(folder, "good", &web_server(folder));
    let requests = Arc::new(Mutex::new(Vec::new()));
    let seen = requests.clone();
    let target = good.clone();
    let proxy = serve(move |mut client| {
        seen.lock()
            .unwrap()
            .extend(read_request(&mut BufReader::new(&client)));
        write!(client, "HTTP/1.1 200 OK\r\n\r\n")?;
        carry(&client, &client, &target)
    });
    let mut command = live(folder, &format!("https://{good}/a.ts"));
    command
        .env("http_proxy", format!("http://me:secret@{proxy}"))
        .env("no_proxy", "127.0.0.1")
        .run()
        .expect(0);
    assert!(requests.lock().unwrap().is_empty());
    command.env_remove("no_proxy").run().expect(0);
    let requests = requests.lock().unwrap();
    assert_eq!(requests[0], format!("CONNECT {good} HTTP/1.1"));
    assert!(requests.contains(&"Proxy-Authorization: Basic bWU6c2VjcmV0".into()));
}

#[test]
fn rtsps_is_verified() {
    let site = site();
    let folder = site.path();
    let plain = rtsp_server(folder);
    let [good, misnamed, camera] =
        ["good", "misnamed", "camera"].map(|name| behind_tls(folder, name, &plain));
    for arguments in [
        format!("rtsp://{plain}/a"),
        format!("rtsps://{good}/a"),
        format!("rtsps://{camera}/a --certificate camera.pem"),
    ] {
        assert_eq!(
            boxes(&live(folder, &arguments).run().expect(0).rows()[0]).len(),
            1
        );
    }
    assert_is_refused(folder, &format!("rtsps://me:secret@{camera}/a"));
    assert_is_refused(folder, &format!("rtsps://{misnamed}/a"));
}

fn sender(folder: &Path, arguments: &str) -> std::process::Child {
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg
        .args(["-v", "quiet"])
        .args(arguments.split(' '))
        .current_dir(folder);
    ffmpeg
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .spawn()
        .unwrap()
}

/// The first row of a stream that goes on.
fn first_row(folder: &Path, arguments: &str) -> serde_json::Value {
    let mut run = live(folder, arguments)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let line = BufReader::new(run.stdout.take().unwrap()).lines().next();
    Command::new("kill").arg(run.id().to_string()).run();
    run.wait().unwrap();
    serde_json::from_str(&line.unwrap().unwrap()).unwrap()
}

#[test]
fn rtmps_is_verified() {
    let site = site();
    let folder = site.path();
    let plain = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .to_string();
    let camera = behind_tls(folder, "camera", &plain);
    assert_is_refused(folder, &format!("rtmps://{camera}/live/a"));
    let mut server = sender(
        folder,
        &format!("-re -stream_loop -1 -i a.ts -an -c copy -f flv -listen 1 rtmp://{plain}/live/a"),
    );
    let row = first_row(
        folder,
        &format!("rtmps://{camera}/live/a --certificate camera.pem"),
    );
    server.kill().unwrap();
    server.wait().unwrap();
    assert_eq!(boxes(&row).len(), 1);
}

#[test]
fn rtp_of_plain_h264_is_read_through_its_sdp_file() {
    let site = site();
    let folder = site.path();
    let port = UdpSocket::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
        & !1;
    let description =
        format!("v=0\nc=IN IP4 127.0.0.1\nm=video {port} RTP/AVP 96\na=rtpmap:96 H264/90000\n");
    fs::write(folder.join("a.sdp"), description).unwrap();
    let mut camera = sender(
        folder,
        &format!("-re -stream_loop -1 -i a.ts -an -c copy -f rtp rtp://127.0.0.1:{port}"),
    );
    let without_file = first_row(folder, &format!("rtp://127.0.0.1:{port}"));
    let with_file = first_row(folder, "a.sdp");
    camera.kill().unwrap();
    camera.wait().unwrap();
    assert!(
        without_file["error"]
            .as_str()
            .unwrap()
            .contains(".sdp file"),
        "{without_file}"
    );
    assert_eq!(boxes(&with_file).len(), 1);
}
