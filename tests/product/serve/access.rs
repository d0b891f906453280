//! Whom the server answers, and what it keeps to itself.

use serde_json::json;

use super::support::*;
use crate::support::*;

const KEY: &str = "a-secret-key";

/// The paths of all the endpoints that take a POST.
fn posted_paths(server: &Server) -> Vec<String> {
    let description = server.ask(&Request::get("/openapi.json")).json(200);
    let paths = description["paths"].as_object().unwrap().iter();
    let posted = paths.filter(|(_, methods)| methods.get("post").is_some());
    let posted: Vec<String> = posted.map(|(path, _)| path.clone()).collect();
    assert_eq!(posted.len(), 9);
    posted
}

#[test]
fn it_listens_on_loopback_and_another_address_needs_a_key() {
    let folder = empty_folder();
    let server = serve(&folder, "");
    assert!(server.address.ip().is_loopback());
    for host in ["0.0.0.0", "::", "192.0.2.1"] {
        let ran = folder.run(&format!("serve --port=0 --host={host}"));
        ran.expect(2).says(&["--api-key"]);
    }
    let mut empty_key = folder.command("serve --port=0 --host=0.0.0.0");
    empty_key
        .env("FACELOC_API_KEY", "")
        .run()
        .expect(2)
        .says(&["key is empty"]);
    let taken = folder.run(&format!("serve --port={}", server.address.port()));
    taken.expect(2).says(&["cannot listen on 127.0.0.1"]);
}

#[test]
fn no_endpoint_answers_another_site_or_another_host_name() {
    let folder = empty_folder();
    let server = serve(&folder, ON_DLIB);
    let face = bytes_of("face.png");
    let mut requests = vec![Request::get("/health"), Request::get("/metrics")];
    for path in posted_paths(&server) {
        requests.push(Request::form(&path, &[("a", &face)], &[("userid", "Ada")]));
    }
    for request in requests {
        let with = |name, value| server.ask(&request.clone().with(name, value));
        with("Origin", "https://other.example").refuses(403, "other sites");
        with("Sec-Fetch-Site", "cross-site").refuses(403, "other sites");
        with("Host", "rebound.example").refuses(403, "--api-key");
    }
    assert!(folder.files().is_empty());
}

#[test]
fn every_endpoint_needs_the_key_and_takes_it_in_three_ways() {
    let folder = empty_folder();
    let server = serve(&folder, &format!("{ON_DLIB} --api-key={KEY}"));
    let face = bytes_of("face.png");
    let form = |path: &str, key| {
        Request::form(
            path,
            &[("a", &face)],
            &[("userid", "Ada"), ("api_key", key)],
        )
    };
    for path in posted_paths(&server) {
        server
            .ask(&face_to(&path))
            .refuses(401, "needs the API key");
        server
            .ask(&face_to(&format!("{path}?api_key={KEY}")))
            .refuses(401, "header");
        server
            .ask(&form(&path, ""))
            .refuses(401, "needs the API key");
        server.ask(&form(&path, "wrong")).refuses(401, "is wrong");
        server
            .ask(&face_to(&path).with("X-API-Key", "a"))
            .refuses(401, "is wrong");
    }
    assert!(folder.files().is_empty());
    server
        .ask(&Request::get("/metrics"))
        .refuses(401, "needs the API key");
    assert_eq!(health(&server), json!({"status": "ok"}));

    let with_key = |request: Request| request.with("X-API-Key", KEY).with("Host", "nas.example");
    for request in [
        with_key(face_to("/v1/detect")),
        with_key(Request::get("/health")),
        face_to("/v1/detect").with("Authorization", &format!("Bearer {KEY}")),
        form("/v1/vision/face", KEY),
    ] {
        assert!(server.ask(&request).json(200).as_object().unwrap().len() > 1);
    }
    let from_a_page = with_key(face_to("/v1/detect")).with("Origin", "null");
    server.ask(&from_a_page).refuses(403, "other sites");
}

#[cfg(unix)]
#[test]
fn the_log_and_the_metrics_have_no_key_image_or_numbers() {
    let folder = empty_folder();
    recognition_weights();
    let mut command = folder.command(&format!("serve -v {ON_DLIB}"));
    let server = Server::start(command.env("FACELOC_API_KEY", KEY));
    let ask = |request: Request| server.ask(&request.with("X-API-Key", KEY));
    let face = bytes_of("face.png");
    let row = ask(face_to("/v1/identify")).json(200);
    let number = row["faces"][0]["encoding"][0].to_string();
    ask(Request::form(
        "/v1/vision/face/register",
        &[(KEY, &face)],
        &[("userid", "Ada")],
    ))
    .json(200);
    ask(Request::form("/v1/blur", &[(KEY, KEY.as_bytes())], &[])).json(400);
    ask(face_to(&format!("/v1/detect?{KEY}"))).refuses(400, KEY);
    ask(Request::get(&format!("/{KEY}"))).json(404);
    let metrics = ask(Request::get("/metrics")).text();

    server.send_sigterm();
    let (_, log) = server.wait();
    assert!(log.contains("/v1/blur: 400") && metrics.contains("/v1/blur"));
    for secret in [KEY, &number, "PNG"] {
        assert!(
            !log.contains(secret) && !metrics.contains(secret),
            "{secret}"
        );
    }
    let help = folder
        .command("serve --help")
        .env("FACELOC_API_KEY", KEY)
        .run();
    assert!(!help.expect(0).out.contains(KEY));
}
