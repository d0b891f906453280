//! Each endpoint gives what the command of its name gives.

use std::process::Command;
use std::{fs, thread};

use serde_json::{Value, json};

use super::support::*;
use crate::support::*;

fn without_path(mut row: Value) -> Value {
    row.as_object_mut().unwrap().remove("path");
    row
}

#[test]
fn detect_gives_the_commands_row_for_a_body_and_for_a_form() {
    let folder = folder_of(&["face.png"]);
    let server = serve(&folder, "--landmarks=5");
    let face = bytes_of("face.png");
    let mut expected = folder.detect("face.png --landmarks=5").rows().remove(0);
    assert_eq!(boxes(&expected).len(), 1);
    let form = Request::form("/v1/detect", &[("face.png", &face)], &[]);
    assert_eq!(server.ask(&form).json(200), expected);

    expected["path"] = "-".into();
    for claim in ["image/png", "application/x-www-form-urlencoded"] {
        let request = face_to("/v1/detect").with("Content-Type", claim);
        assert_eq!(server.ask(&request).json(200), expected);
    }
    let head = "POST /v1/detect HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n";
    let length = format!("{:x}\r\n", face.len());
    let chunked = [head.as_bytes(), length.as_bytes(), &face, b"\r\n0\r\n\r\n"].concat();
    assert_eq!(server.connect().ask(&chunked).json(200), expected);
}

#[test]
fn a_request_chooses_its_scale_and_a_wrong_option_is_refused() {
    let server = serve(&empty_folder(), "");
    let group = bytes_of("group.jpg");
    let in_query = Request::post("/v1/detect?upsample=1", &group);
    let in_form = Request::form("/v1/detect", &[("a", &group)], &[("min_face", "40")]);
    for request in [in_query, in_form] {
        assert_eq!(
            boxes(&server.ask(&request).json(200)),
            expected("group.jpg", 1)
        );
    }
    let ask = |query: &str| server.ask(&face_to(&format!("/v1/detect?{query}")));
    ask("rotations=True").json(200);
    ask("upsample=much").refuses(400, "upsample");
    ask("upsample=1&min_face=9").refuses(400, "not both");
    ask("url=http://127.0.0.1:9/a.jpg").refuses(400, "unknown field `url`");
    ask("[a]=1").refuses(400, "unknown field `[a]`");
    ask("upsample=4000000000").refuses(413, "past the limit");
}

#[test]
fn every_format_and_every_damage_gives_the_commands_row() {
    let folder = empty_folder();
    for name in files_in(&fixture("formats")) {
        folder.put(&name, fixture("formats").join(&name));
    }
    let group = bytes_of("group.jpg");
    folder.write("cut.jpg", &group[..group.len() / 2]);
    folder.write("head.jpg", &group[..30]);
    folder.write("text.jpg", "http://127.0.0.1:9/a.jpg");
    folder.write("empty.jpg", "");
    folder.put("camera.nef", fixture("formats/planar.tif"));
    let names = folder.files();
    let rows = folder.detect(&names.join(" ")).expect(1).rows();
    assert_eq!(rows.len(), names.len());

    // One connection serves them all, so a bad image costs no more than its own request.
    let server = serve(&folder, "");
    let mut connection = server.connect();
    for (name, mut row) in names.iter().zip(rows) {
        let request = Request::form("/v1/detect", &[(name, &folder.bytes(name))], &[]);
        let mut status = 200;
        if row.get("error").is_some() {
            row["success"] = false.into();
            status = 400;
        }
        assert_eq!(connection.ask(&request.to_bytes()).json(status), row);
    }
}

#[test]
fn a_request_that_is_no_image_is_told_why() {
    let server = serve(&empty_folder(), "");
    let ask = |request: Request| server.ask(&request);
    ask(Request::post("/v1/detect", "")).refuses(400, "no image");
    ask(Request::form("/v1/detect", &[], &[])).refuses(400, "no image");
    ask(Request::form(
        "/v1/detect",
        &[("a", b"1"), ("b", b"2")],
        &[],
    ))
    .refuses(400, "2 files");
    ask(Request::form("/v1/detect", &[], &[("a", ""); 65])).refuses(413, "64 parts");
    let claimed = |content_type| face_to("/v1/detect").with("Content-Type", content_type);
    ask(claimed("multipart/form-data")).refuses(400, "form is damaged");
    ask(claimed("multipart/form-data; boundary=x")).refuses(400, "form is damaged");
    let with_a_path = Request::form("/v1/detect", &[], &[("image", "photos/a.jpg")]);
    ask(with_a_path).refuses(400, "image=@FILE");
    ask(Request::post(
        "/v1/detect",
        r#"{"url":"http://127.0.0.1:9"}"#,
    ))
    .refuses(415, "no URL");
    let long_name = "a".repeat(20_000);
    ask(Request::form("/v1/detect", &[(&long_name, b"1")], &[])).refuses(413, "16 KB");
    let with_an_unused_input = [("", &[][..]), ("a", &bytes_of("face.png"))];
    ask(Request::form("/v1/detect", &with_an_unused_input, &[])).json(200);
    ask(Request::get("/v1/detect")).refuses(405, "POST");
    ask(face_to("/v1/vision/detection")).refuses(404, "/openapi.json");
}

#[test]
fn clients_at_once_each_get_their_own_faces_and_encodings() {
    let folder = empty_folder();
    let face = face_image();
    for shift in 0..6 {
        let mut shifted = image::RgbImage::new(120 + shift, 112);
        image::imageops::replace(&mut shifted, &face, shift.into(), 0);
        folder.save(&format!("{shift}.png"), &shifted);
    }
    let server = serve(&folder, "--encoder=dlib");
    let rows = folder.detect("--encodings .").expect(0).rows();
    assert!(
        rows.len() == 6
            && rows
                .iter()
                .all(|row| row["faces"][0]["encoding"].is_array())
    );
    let client = |(name, row): (&String, &Value)| {
        for _ in 0..4 {
            let answer = server.ask(&Request::post("/v1/detect", folder.bytes(name)));
            assert_eq!(without_path(answer.json(200)), without_path(row.clone()));
        }
    };
    let names = folder.files();
    thread::scope(|scope| {
        for case in names.iter().zip(&rows) {
            scope.spawn(move || client(case));
        }
    });
    let counted = r#"faceloc_requests_total{endpoint="/v1/detect",status="200"}"#;
    assert_eq!(metric(&server, counted), 24);
}

#[test]
fn blur_gives_the_commands_very_file() {
    let folder = folder_of(&["in/face.png"]);
    let originals = [
        "formats/turned_by_xmp.jpg",
        "formats/pages.tif",
        "animated/cleared.gif",
    ];
    for original in originals.into_iter().chain(["transparent/lossy.webp"]) {
        folder.put(
            format!("in/{}", original.replace('/', "_")),
            fixture(original),
        );
    }
    let look = "--style=mosaic --shape=ellipse --margin=9px";
    folder
        .run(&format!("blur in -o out --model=cnn {look}"))
        .expect(0);
    // These flags would keep detect from finding the face.
    let server = serve(&folder, "--model=cnn --threshold=9 --min-face=900");
    let path = "/v1/blur?style=mosaic&shape=ellipse&margin=9px";
    for name in folder.files_in("in") {
        let answer = server.ask(&Request::post(path, folder.bytes(&format!("in/{name}"))));
        assert!(
            answer.body == folder.bytes(&format!("out/{name}")),
            "{name}"
        );
    }

    let answer = server.ask(&face_to("/v1/blur?format=jpg"));
    assert_eq!(answer.header("content-type"), Some("image/jpeg"));
    assert_eq!(answer.header("faceloc-hidden"), Some("1"));
    let still = server.ask(&Request::post(
        "/v1/blur?format=jpg",
        bytes_of(originals[2]),
    ));
    assert!(
        still
            .header("faceloc-warning")
            .unwrap()
            .contains("first frame")
    );
    server
        .ask(&face_to("/v1/blur?style=none"))
        .refuses(400, "mosaic");
    server
        .ask(&face_to("/v1/blur?margin=-1"))
        .refuses(400, "margin");
}

/// A command that has only the weights that the caller has put into the `folder`.
fn with_weights_of(folder: &tempfile::TempDir, line: &str) -> Command {
    let mut command = folder.command(line);
    for variable in ["FACELOC_MODEL_DIR", "XDG_CACHE_HOME", "LOCALAPPDATA"] {
        command.env(variable, folder.path());
    }
    command.env_remove("PYTHONPATH");
    command
}

#[test]
fn it_starts_with_the_weights_that_are_there_and_names_the_others() {
    let folder = empty_folder();
    let bare = Server::start(&mut with_weights_of(&folder, "serve --known=known"));
    bare.ask(&face_to("/v1/detect"))
        .refuses(503, "face_recognition weights");
    assert_eq!(health(&bare)["status"], "ok");

    fs::copy(weights(), folder.at(weights().file_name().unwrap())).unwrap();
    let server = Server::start(&mut with_weights_of(&folder, "serve --known=known"));
    assert_eq!(
        boxes(&server.ask(&face_to("/v1/detect")).json(200)).len(),
        1
    );
    server
        .ask(&face_to("/v1/identify"))
        .refuses(503, "yunet and sface");
    server
        .ask(&face_to("/v1/blur"))
        .refuses(503, "faceloc models fetch yunet");
    assert!(
        server
            .log()
            .contains("warning: /v1/blur, /v1/vision/face: the yunet weights")
    );
    let health = health(&server);
    assert_eq!(health["endpoints"]["/v1/detect"]["model"], "cnn");
    assert!(health["endpoints"]["/v1/blur"]["error"].is_string());
    assert_eq!(
        [&health["device"], &health["why"]],
        [&json!("cpu"), &json!("it was asked for")]
    );

    let own_file = folder.run("serve --port=0 --weights=lost.onnx");
    own_file.expect(2).says(&["lost.onnx"]);
}

mod published {
    use super::*;

    #[test]
    #[ignore = "needs the published YuNet and SFace in FACELOC_MODEL_DIR"]
    fn by_default_each_endpoint_has_its_commands_model() {
        let folder = folder_of(&["known/Eileen.png"]);
        folder.put("a.jpg", root().join("samples/astronaut.jpg"));
        let command = |line: &str| with_yunet(folder.command(line));
        let server = Server::start(&mut command("serve --known=known"));
        let ask = |path| {
            server.ask(&Request::form(
                path,
                &[("a.jpg", &folder.bytes("a.jpg"))],
                &[],
            ))
        };

        let row_of = |line| command(line).run().expect(0).rows().remove(0);
        assert_eq!(
            ask("/v1/detect").json(200),
            row_of("detect --format=jsonl a.jpg")
        );
        let named = row_of("identify known a.jpg --format=jsonl");
        assert_eq!(named["faces"][0]["name"], "Eileen");
        assert_eq!(ask("/v1/identify").json(200), named);
        command("blur a.jpg -o copy.jpg").run().expect(0);
        assert!(ask("/v1/blur").body == folder.bytes("copy.jpg"));
        let found = ask("/v1/vision/face").json(200);
        assert_eq!(found["predictions"].as_array().unwrap().len(), 1);
    }
}
