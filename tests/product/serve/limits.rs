//! What the server does beyond its limits, with slow clients, and when it is told to stop.

use std::net::{Shutdown, TcpStream};
use std::time::Duration;
use std::{fs, thread};

use super::support::*;
use crate::support::*;

/// With these flags, a [`long_search`] takes longer than any test waits.
const SLOW: &str = "--cpus=1 --kernels=portable";

fn long_search() -> Request {
    Request::post(
        "/v1/detect?upsample=4&rotations=true",
        bytes_of("group.jpg"),
    )
}

/// The answer to a [`large_answer`] has a header and this much, which no socket can hold.
const LARGE_ANSWER_BYTES: usize = 12_000_000;

fn large_answer() -> Request {
    let gray = [b"P5 2000 2000 255 ".as_slice(), &vec![9; 4_000_000]].concat();
    Request::post("/v1/blur", gray)
}

fn assert_works(server: &Server) {
    let row = server.ask(&face_to("/v1/detect")).json(200);
    assert_eq!(boxes(&row), expected("face.png", 0));
}

#[test]
fn a_body_past_the_limit_is_refused_however_it_is_sent() {
    let server = serve(&empty_folder(), "--max-body=1");
    let limit = "limit of 1 MB (--max-body)";
    let only_declared = Request::post("/v1/detect", "").with("Content-Length", "99999999999");
    server.ask(&only_declared).refuses(413, limit);
    // This client reads only once it has sent far more than the sockets can hold.
    let whole = server.ask(&Request::post("/v1/detect", vec![0; 40 << 20]));
    assert_eq!(
        whole.refuses(413, limit).header("connection"),
        Some("close")
    );

    let head = "POST /v1/detect HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n";
    let endless = [head.as_bytes(), b"fffffff\r\n", &vec![0; 2 << 20]].concat();
    server.connect().ask(&endless).refuses(413, limit);
    let at_the_limit = Request::post("/v1/detect", vec![0; 1 << 20]);
    server.ask(&at_the_limit).refuses(400, "not an image");
}

#[test]
fn too_many_pixels_are_refused_from_the_header() {
    let server = serve(&empty_folder(), "--model=cnn --max-pixels=20000");
    for path in ["/v1/detect", "/v1/blur"] {
        let claim = Request::post(path, "P5 20000 20000 255 ");
        server.ask(&claim).refuses(413, "20000");
        let upsampled = face_to(&format!("{path}?upsample=1"));
        server.ask(&upsampled).refuses(413, "--max-pixels");
    }
    assert_works(&server);
}

#[test]
fn a_full_queue_refuses_at_once_and_a_client_that_leaves_frees_its_place() {
    let server = serve(&empty_folder(), &format!("{SLOW} --max-queue=1"));
    let mut first = server.connect();
    first.send(&long_search().to_bytes());
    wait_until(|| metric(&server, "faceloc_queued_requests") == 1);
    let without_its_body = Request::post("/v1/detect", "").with("Content-Length", "9");
    let refused = server.ask(&without_its_body);
    assert_eq!(
        refused.refuses(503, "--max-queue").header("retry-after"),
        Some("1")
    );
    assert_eq!(health(&server)["limits"]["queue"], 1);

    drop(first);
    wait_until(|| metric(&server, "faceloc_queued_requests") == 0);
    // A client that waits for each answer always finds its place free again.
    let mut connection = server.connect();
    let tiny = Request::post("/v1/detect", "P5 1 1 255 x").to_bytes();
    for _ in 0..300 {
        connection.ask(&tiny).json(200);
    }
}

#[test]
fn a_short_request_does_not_wait_for_a_long_one_that_came_later() {
    let server = serve(&empty_folder(), &format!("{SLOW} --encoder=dlib"));
    // A small JPEG joins the workers' queue as soon as it is counted. A PNG's header is first read
    // on another thread, so the next request could overtake it.
    let portrait = fs::read(root().join("samples/astronaut.jpg")).unwrap();
    let short_search = Request::post("/v1/detect", portrait);
    let mut queued = 0;
    let [first, mut short, _long] = [long_search(), short_search, long_search()].map(|it| {
        let mut connection = server.connect();
        connection.send(&it.to_bytes());
        queued += 1;
        wait_until(|| metric(&server, "faceloc_queued_requests") == queued);
        connection
    });
    drop(first);
    assert_eq!(boxes(&short.answer().unwrap().json(200)).len(), 1);
    assert!(metric(&server, "faceloc_queued_requests") > 0);
}

#[test]
fn an_answer_that_is_not_taken_counts_as_memory_until_its_client_is_hung_up_on() {
    let server = serve(&empty_folder(), "--model=cnn --client-timeout=3");
    let mut deaf = server.connect();
    deaf.send(&large_answer().to_bytes());
    wait_until(|| metric(&server, "faceloc_held_bytes") >= LARGE_ANSWER_BYTES);
    assert_works(&server);
    wait_until(|| metric(&server, "faceloc_held_bytes") == 0);
    assert!(deaf.answer().is_err());
}

#[test]
fn a_search_past_its_time_is_given_up() {
    let server = serve(&empty_folder(), &format!("{SLOW} --timeout=0.05"));
    server
        .ask(&long_search())
        .refuses(504, "0.05 s (--timeout)");
    wait_until(|| metric(&server, "faceloc_queued_requests") == 0);
}

#[test]
fn a_body_that_is_cut_off_is_never_searched() {
    let server = serve(&empty_folder(), "");
    let request = Request::post("/v1/detect", bytes_of("group.jpg")).to_bytes();
    let mut connection = server.connect();
    connection.send(&request[..request.len() - 1]);
    connection.stream().shutdown(Shutdown::Write).unwrap();
    connection.answer().unwrap().refuses(400, "cut off");
}

#[test]
fn a_client_that_stalls_is_told_or_hung_up_on() {
    let server = serve(&empty_folder(), "--client-timeout=0.3");
    let request = face_to("/v1/detect").to_bytes();
    let [mut silent, mut in_its_head, mut in_its_body] = [0, 20, 900].map(|sent| {
        let mut connection = server.connect();
        connection.send(&request[..sent]);
        connection
    });
    in_its_body
        .answer()
        .unwrap()
        .refuses(408, "--client-timeout");
    assert!(silent.answer().is_err() && in_its_head.answer().is_err());
}

#[cfg(unix)]
#[test]
fn stalled_clients_take_neither_the_queue_nor_the_last_connection() {
    let mut command = faceloc_under("--nofile=64");
    let server = Server::start(command.args(["serve", "--max-queue=1", "--client-timeout=999"]));
    let request = face_to("/v1/detect").to_bytes();
    let mut stalled = Vec::new();
    for sent in [0, 20, 900].repeat(40) {
        stalled.push(server.connect());
        stalled.last_mut().unwrap().send(&request[..sent]);
    }
    assert_works(&server);
    assert!(stalled[0].answer().is_err());
    assert!(metric(&server, "faceloc_connections") <= 32);
}

#[cfg(unix)]
#[test]
fn sigterm_finishes_the_requests_that_have_begun() {
    let server = serve(&empty_folder(), "--model=cnn --client-timeout=999");
    let photo = bytes_of("group.jpg");
    let request = Request::post("/v1/detect?upsample=1", &photo);
    let in_two_steps = request.clone().with("Expect", "100-continue").to_bytes();
    let head = &in_two_steps[..in_two_steps.len() - photo.len()];
    let request = request.to_bytes();
    let mut idle = server.connect();
    idle.ask(&Request::get("/health").to_bytes()).json(200);
    let mut downloading = server.connect();
    downloading.send(&large_answer().to_bytes());
    wait_until(|| metric(&server, "faceloc_held_bytes") >= LARGE_ANSWER_BYTES);
    let mut stalled = server.connect();
    stalled.send(&request[..20]);
    let (start, rest) = request.split_at(900);
    let mut uploading = server.connect();
    uploading.send(start);
    wait_until(|| metric(&server, "faceloc_held_bytes") > LARGE_ANSWER_BYTES + 500);
    let mut waiting = [(); 5].map(|()| server.connect());
    for connection in &mut waiting {
        // The server asks for the body once it has begun the request.
        connection.send(head);
        assert_eq!(connection.answer().unwrap().status, 100);
        connection.send(&photo);
    }

    server.send_sigterm();
    assert!(idle.answer().is_err());
    assert!(TcpStream::connect(server.address).is_err());
    // This client stalls for longer in all than any may at once.
    for piece in rest.chunks(rest.len() / 12) {
        uploading.send(piece);
        thread::sleep(Duration::from_millis(500));
    }
    for connection in waiting.iter_mut().chain([&mut uploading]) {
        let row = connection.answer().unwrap().json(200);
        assert_eq!(boxes(&row), expected("group.jpg", 1));
    }
    assert_eq!(downloading.answer().unwrap().status, 200);
    assert_eq!(server.wait().0, Some(0));
}

#[cfg(unix)]
#[test]
fn a_second_signal_gives_up_the_rest() {
    let mut server = serve(&empty_folder(), &format!("{SLOW} --timeout=999"));
    let mut connection = server.connect();
    connection.send(&long_search().to_bytes());
    wait_until(|| metric(&server, "faceloc_queued_requests") == 1);
    while server.process.try_wait().unwrap().is_none() {
        server.send_sigterm();
        thread::sleep(Duration::from_millis(200));
    }
    assert!(connection.answer().is_err());
    assert_eq!(server.wait().0, Some(0));
}
