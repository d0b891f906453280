//! A simulated GPU under load: its batches, and its failure.

use std::io::Cursor;
use std::process::Command;
use std::thread;

use faceloc_simulator::{DRIVER, VULKAN_DRIVER};
use image::ImageFormat;
use serde_json::Value;
use tempfile::TempDir;

use super::support::*;
use crate::any_gpu::win_all_trials;
use crate::encoders::tiny_encoder;
use crate::support::*;

const CLIENTS: usize = 8;
const REQUESTS_OF_A_CLIENT: usize = 3;

/// A tiny YuNet and a tiny encoder, which the simulators run quickly.
fn command(folder: &TempDir, flags: &str) -> Command {
    let mut command = folder.command("serve --threshold=0.2 --precision=f32 --known=known");
    command.arg("--weights").arg(fixture("narrow_yunet.onnx"));
    command.arg("--encoder").arg(tiny_encoder());
    command.args(flags.split_whitespace());
    command.env("XDG_CACHE_HOME", folder.path());
    command
}

/// The boxes of a row, or the faces of DeepStack's answer without their scores.
fn places(mut answer: Value) -> Value {
    if answer["faces"].is_array() {
        return boxes(&answer).iter().map(|edges| edges.to_vec()).collect();
    }
    for face in answer["predictions"].as_array_mut().unwrap() {
        face["confidence"].take();
    }
    answer["predictions"].take()
}

/// Sends many requests at once to endpoints with different networks. Each has to get the answer of
/// a server on the CPU.
fn assert_right_under_load(folder: &TempDir, server: &Server) {
    let on_cpu = Server::start(&mut command(folder, ""));
    let cases = ["/v1/identify", "/v1/vision/face"].map(|path| {
        let expected = places(on_cpu.ask(&face_to(path)).json(200));
        assert!(expected[0] != Value::Null);
        (face_to(path), expected)
    });
    thread::scope(|scope| {
        for (request, expected) in cases.iter().cycle().take(CLIENTS) {
            scope.spawn(move || {
                for _ in 0..REQUESTS_OF_A_CLIENT {
                    assert_eq!(&places(server.ask(request).json(200)), expected);
                }
            });
        }
    });
}

fn assert_has_moved_to_the_cpu(server: &Server, cause: &str) {
    let health = health(server);
    assert!(health["why"].as_str().unwrap().contains(cause), "{health}");
    for endpoint in health["endpoints"].as_object().unwrap().values() {
        assert_eq!(endpoint["device"], "cpu", "{health}");
    }
    assert_eq!(server.ask(&face_to("/v1/blur")).status, 200);
}

#[test]
fn a_card_that_is_lost_under_load_costs_no_request() {
    let folder = empty_folder();
    let mut command = command(&folder, "--device=auto");
    let server = Server::start(command.libraries(&[DRIVER]).env("SIM_LOST_AFTER", "14"));
    assert_eq!(health(&server)["device"], "cuda:0");
    assert_right_under_load(&folder, &server);
    assert_has_moved_to_the_cpu(&server, "error 719");
}

#[test]
fn a_card_of_any_maker_that_is_lost_under_load_costs_no_request() {
    let folder = empty_folder();
    let mut command = command(&folder, "--device=auto");
    command.env("VK_DRIVER_FILES", VULKAN_DRIVER);
    drop(Server::start(&mut command));
    win_all_trials(&folder);
    let server = Server::start(command.env("SIM_VULKAN_LOST_AFTER", "60"));
    assert_eq!(health(&server)["device"], "gpu:0");
    assert_right_under_load(&folder, &server);
    assert_has_moved_to_the_cpu(&server, "lost");
}

#[test]
fn a_card_that_was_insisted_on_and_is_lost_fails_the_health_check() {
    let folder = empty_folder();
    let mut command = command(&folder, "--device=cuda");
    let server = Server::start(command.libraries(&[DRIVER]).env("SIM_LOST_AFTER", "14"));
    wait_until(|| server.ask(&face_to("/v1/detect")).status != 200);
    server.ask(&face_to("/v1/detect")).refuses(503, "error 719");
    assert_eq!(
        server.ask(&Request::get("/health")).json(503)["status"],
        "failed"
    );
}

#[test]
fn requests_that_meet_at_the_card_share_its_launches() {
    let mut jpeg = Cursor::new(Vec::new());
    face_image().write_to(&mut jpeg, ImageFormat::Jpeg).unwrap();
    let request = Request::post("/v1/vision/face", jpeg.into_inner()).to_bytes();
    let searches_for = |clients: usize| {
        let folder = empty_folder();
        let mut command = command(&folder, "--device=cuda");
        let server = Server::start(command.libraries(&[DRIVER]).env("SIM_LOG", "log"));
        let mut connections: Vec<_> = (0..clients).map(|_| server.connect()).collect();
        for _ in 0..24 / clients {
            for connection in &mut connections {
                connection.send(&request);
            }
            for connection in &mut connections {
                connection.answer().unwrap().json(200);
            }
        }
        server.send_sigterm();
        assert_eq!(server.wait().0, Some(0));
        let log = folder.text("log");
        let count = log.lines().find_map(|line| line.strip_prefix("searches "));
        count.unwrap().parse::<usize>().unwrap()
    };
    assert!(searches_for(24) < searches_for(1));
}
