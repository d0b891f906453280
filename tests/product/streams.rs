//! `--live` on addresses, with servers on the loopback interface and certificates from `openssl`.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, UdpSocket};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tempfile::TempDir;

use crate::clips::*;
use crate::stream_servers::*;
use crate::support::*;

/// A folder with `a.ts` of five frames, and with four certificates. The `authority` has signed
/// `good` and `misnamed`, and `camera` has signed itself.
fn site() -> TempDir {
    let folder = empty_folder();
    folder.make(Clip::of(5), "-c:v libx264 -bf 0 -c:a aac a.ts");
    let signed_for = |subject: &str| {
        let authority = "-CA authority.pem -CAkey authority.key";
        format!("{authority} -addext basicConstraints=CA:FALSE -addext subjectAltName={subject}")
    };
    for (name, options) in [
        ("authority", String::new()),
        ("camera", String::new()),
        ("good", signed_for("IP:127.0.0.1")),
        ("misnamed", signed_for("DNS:elsewhere.invalid")),
    ] {
        let key = format!("-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key");
        folder.tool(&format!(
            "openssl req -x509 -subj /CN={name} {key} {options} -out {name}.pem"
        ));
    }
    folder
}

/// `detect --live`, on a system that has no proxy and trusts only the site's authority.
fn live(site: &TempDir, arguments: &str) -> Command {
    let mut command = site.command(&format!("detect --format=jsonl --live {arguments}"));
    command
        .env("SSL_CERT_FILE", "authority.pem")
        .env_remove("SSL_CERT_DIR")
        .env_remove("http_proxy")
        .env_remove("no_proxy");
    command
}

#[track_caller]
fn assert_plays(site: &TempDir, arguments: &str) {
    let ran = live(site, arguments).run().expect(0);
    let last = ran.rows().pop().unwrap();
    assert_eq!(last["frame"], 4, "{arguments}: {ran:?}");
    assert_eq!(boxes(&last).len(), 1, "{arguments}: {ran:?}");
    assert_eq!(ran.err, "", "{arguments}");
}

#[track_caller]
fn assert_fails(site: &TempDir, arguments: &str, words: &[&str]) -> Ran {
    live(site, arguments).run().expect(1).says(words)
}

#[track_caller]
fn assert_is_refused(site: &TempDir, arguments: &str) {
    let ran = assert_fails(site, arguments, &["is not trusted", "--certificate"]);
    assert_eq!(ran.rows().len(), 1, "{arguments}: {ran:?}");
    assert!(!ran.err.contains("secret"), "{arguments}: {ran:?}");
}

#[test]
fn a_whole_stream_without_a_length_ends_without_a_warning() {
    let site = site();
    let server = web_server(&site);
    assert_plays(&site, &format!("http://{server}/a.ts"));
    assert_plays(&site, &format!("http://{server}/chunks/a.ts"));
    assert_fails(&site, &format!("http://{server}/b.ts"), &["404"]);
    assert_fails(
        &site,
        "https://127.0.0.1:9/a.ts",
        &["cannot reach 127.0.0.1:9"],
    );
}

#[test]
fn https_needs_a_trusted_certificate_with_the_right_name_or_the_cameras_own() {
    let site = site();
    let plain = web_server(&site);
    let good = behind_tls(&site, "good", &plain);
    let misnamed = behind_tls(&site, "misnamed", &plain);
    assert_plays(&site, &format!("https://me:secret@{good}/locked/a.ts"));
    assert_is_refused(&site, &format!("https://me:secret@{misnamed}/a.ts"));

    let camera = format!("https://{}/a.ts", behind_tls(&site, "camera", &plain));
    assert_is_refused(&site, &camera);
    assert_is_refused(&site, &format!("{camera} --certificate good.pem"));
    assert_plays(&site, &format!("{camera} --certificate camera.pem"));
    site.tool("openssl x509 -in camera.pem -outform der -out camera.cer");
    assert_plays(&site, &format!("{camera} --certificate camera.cer"));

    let on_other_system = |flags: &str| {
        let mut command = live(&site, &format!("https://{good}/a.ts {flags}"));
        command.env("SSL_CERT_FILE", "camera.pem").run()
    };
    on_other_system("").expect(1).says(&["no known authority"]);
    on_other_system("--certificate authority.pem").expect(0);

    let with_no_certificate = live(&site, &format!("https://{good}/a.ts --certificate a.ts")).run();
    with_no_certificate
        .expect(2)
        .says(&["a.ts", "no certificate"]);
}

#[test]
fn redirects_and_the_segments_of_hls_are_verified_too() {
    let site = site();
    let plain = web_server(&site);
    let good = behind_tls(&site, "good", &plain);
    let camera = behind_tls(&site, "camera", &plain);
    for first in [format!("http://{plain}"), format!("https://{good}")] {
        assert_plays(&site, &format!("{first}/to/https://{good}/a.ts"));
        assert_is_refused(&site, &format!("{first}/to/https://{camera}/a.ts"));
    }

    let playlist = format!("https://{good}/chunks/a.m3u8");
    site.write("a.m3u8", playlist_of("a.ts"));
    assert_plays(&site, &playlist);
    site.write("a.m3u8", playlist_of(&format!("//{camera}/a.ts")));
    assert_is_refused(&site, &playlist);
    site.write("a.m3u8", playlist_of(&format!("https://{camera}/a.ts")));
    assert_is_refused(&site, &playlist);
    assert_plays(&site, &format!("{playlist} --certificate camera.pem"));
}

#[test]
fn hls_may_keep_its_sound_and_subtitles_apart() {
    let site = site();
    let server = behind_tls(&site, "good", &web_server(&site));
    site.ffmpeg("-i a.ts -an -c copy pictures.ts -vn -c copy sound.aac");
    site.write("words.vtt", "WEBVTT\n\n00:00.000 --> 00:00.500\nHello\n");
    site.write("pictures.m3u8", playlist_of("pictures.ts"));
    site.write("sound.m3u8", playlist_of("sound.aac"));
    site.write("words.m3u8", playlist_of("words.vtt"));
    let sound = format!("https://{server}/sound.m3u8");
    let all = [
        "#EXTM3U",
        &format!(r#"#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="a",URI="{sound}""#),
        r#"#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="s",NAME="s",URI="words.m3u8""#,
        r#"#EXT-X-STREAM-INF:BANDWIDTH=1000,AUDIO="a",SUBTITLES="s""#,
        "pictures.m3u8",
    ];
    site.write("all.m3u8", all.join("\n"));
    assert_plays(&site, &format!("https://{server}/all.m3u8"));
}

#[test]
fn a_servers_cookie_goes_back_to_it() {
    let site = site();
    let server = behind_tls(&site, "good", &web_server(&site));
    let without_cookie = format!("https://me:secret@{server}/members/a.ts");
    let refused = assert_fails(&site, &without_cookie, &["403"]);
    assert!(!refused.err.contains("http://"), "{refused:?}");
    assert_plays(
        &site,
        &format!("https://{server}/to/https://{server}/members/a.ts"),
    );
}

#[test]
fn hls_may_have_its_segments_in_one_file_and_a_missing_one_is_told_of() {
    let site = site();
    let server = web_server(&site);
    let segments = "-i a.ts -an -c:v libx264 -g 1 -f hls -hls_time 0.2 -hls_playlist_type vod";
    site.ffmpeg(&format!("{segments} -hls_flags single_file ranges.m3u8"));
    assert_plays(&site, &format!("http://{server}/ranges.m3u8"));

    site.ffmpeg(&format!("{segments} files.m3u8"));
    site.remove("files1.ts");
    let ran = live(&site, &format!("http://{server}/files.m3u8")).run();
    ran.expect(0)
        .says(&["a part of the stream is missing", "404"]);
}

#[test]
fn the_users_proxy_is_used() {
    let site = site();
    let good = behind_tls(&site, "good", &web_server(&site));
    let requests = Arc::new(Mutex::new(Vec::new()));
    let requests_of_proxy = requests.clone();
    let target = good.clone();
    let proxy = serve(move |mut client| {
        let request = read_request(&mut BufReader::new(&client));
        requests_of_proxy.lock().unwrap().extend(request);
        write!(client, "HTTP/1.1 200 OK\r\n\r\n")?;
        carry(&client, &client, &target)
    });

    let mut command = live(&site, &format!("https://{good}/a.ts"));
    command.env("http_proxy", format!("http://me:secret@{proxy}"));
    command.env("no_proxy", "127.0.0.1").run().expect(0);
    assert!(requests.lock().unwrap().is_empty());

    command.env_remove("no_proxy").run().expect(0);
    let requests = requests.lock().unwrap();
    assert_eq!(requests[0], format!("CONNECT {good} HTTP/1.1"));
    assert!(requests.contains(&format!("Proxy-Authorization: {CREDENTIALS}")));
}

#[test]
fn rtsps_is_verified() {
    let site = site();
    let plain = rtsp_server(&site);
    let good = behind_tls(&site, "good", &plain);
    let misnamed = behind_tls(&site, "misnamed", &plain);
    let camera = behind_tls(&site, "camera", &plain);
    for arguments in [
        format!("rtsp://{plain}/a"),
        format!("rtsps://{good}/a"),
        format!("rtsps://{camera}/a --certificate camera.pem"),
    ] {
        let rows = live(&site, &arguments).run().expect(0).rows();
        assert_eq!(boxes(&rows[0]).len(), 1);
    }
    assert_is_refused(&site, &format!("rtsps://me:secret@{camera}/a"));
    assert_is_refused(&site, &format!("rtsps://{misnamed}/a"));
}

/// An ffmpeg that sends the site's video again and again, until it is dropped.
struct Broadcast(Child);

impl Broadcast {
    fn to(site: &TempDir, output: &str) -> Self {
        let line = format!("-v quiet -re -stream_loop -1 -i a.ts -an -c copy {output}");
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.args(line.split(' ')).current_dir(site);
        ffmpeg.stdin(Stdio::null()).stdout(Stdio::null());
        Self(ffmpeg.spawn().unwrap())
    }
}

impl Drop for Broadcast {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The first row of a stream that has no end.
fn first_row(site: &TempDir, arguments: &str) -> Value {
    let mut run = live(site, arguments)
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
    let free_address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
    let plain = free_address.unwrap().to_string();
    let camera = format!("rtmps://{}/live/a", behind_tls(&site, "camera", &plain));
    assert_is_refused(&site, &camera);

    let _server = Broadcast::to(&site, &format!("-f flv -listen 1 rtmp://{plain}/live/a"));
    let row = first_row(&site, &format!("{camera} --certificate camera.pem"));
    assert_eq!(boxes(&row).len(), 1);
}

#[test]
fn rtp_of_plain_h264_is_read_through_its_sdp_file() {
    let site = site();
    let free_address = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr();
    // RTP takes an even port.
    let port = free_address.unwrap().port() & !1;
    let media = format!("m=video {port} RTP/AVP 96\na=rtpmap:96 H264/90000");
    site.write("a.sdp", format!("v=0\nc=IN IP4 127.0.0.1\n{media}\n"));
    let address = format!("rtp://127.0.0.1:{port}");
    let _camera = Broadcast::to(&site, &format!("-f rtp {address}"));

    let without_file = first_row(&site, &address);
    let error = without_file["error"].as_str().unwrap();
    assert!(error.contains(".sdp file"), "{error}");
    assert_eq!(boxes(&first_row(&site, "a.sdp")).len(), 1);
}
