//! Images from memory and from standard input, and a worker that is kept warm.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use faceloc::{Detector, Device, Loader, Search};
use serde_json::Value;

use crate::support::*;

fn bytes(name: &str) -> Vec<u8> {
    fs::read(fixture(name)).unwrap()
}

#[test]
fn an_image_on_standard_input_gets_the_row_of_its_file() {
    for name in [
        "group.jpg",
        "formats/turned_by_first_exif.jpg",
        "formats/turned.heic",
        "formats/pages.tif",
    ] {
        let mut expected = detect([fixture(name)])
            .arg("--min-face=100")
            .run()
            .expect(0)
            .rows();
        expected[0]["path"] = "-".into();
        assert_eq!(
            detect(["--stdin", "--min-face=100"])
                .run_on(&bytes(name))
                .expect(0)
                .rows(),
            expected
        );
    }
    let group = bytes("group.jpg");
    detect(["--stdin", "--max-pixels=1000"])
        .run_on(&group)
        .expect(1)
        .says(&["past the limit of 1000"]);
    detect(["--stdin"]).run_on(b"").expect(1).says(&["empty"]);
    detect(["--stdin"])
        .run_on(b"\x1a\x45\xdf\xa3 and so on")
        .expect(1)
        .says(&["--live"]);
    detect(["--stdin", "a.jpg"])
        .run_on(&group)
        .expect(2)
        .says(&["takes no path"]);
    detect(["--stdin", "--xmp"]).run_on(&group).expect(2);
}

#[test]
fn uploads_keep_their_crops_apart_in_one_folder() {
    let folder = empty_folder();
    let crop = |name: &str| {
        let ran = detect(["--stdin", "--crops=out"])
            .current_dir(&folder)
            .run_on(&bytes(name));
        ran.expect(0).rows()[0]["faces"][0]["crop"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let crops = ["face.png", "group.jpg", "face.png"].map(crop);
    assert!(crops[0] != crops[1] && crops[0] == crops[2], "{crops:?}");
    assert!(
        crops.iter().all(|crop| folder.path().join(crop).is_file())
            && files_in(folder.path()).len() == 3
    );
}

#[test]
fn an_image_in_the_place_of_a_list_gets_one_line() {
    let plain = b"P2\n2 2\n255\n1\n2\n3\n4\n".to_vec();
    for image in [
        bytes("group.jpg"),
        bytes("face.png"),
        bytes("formats/plain.heic"),
        bytes("formats/palette.gif"),
        plain,
    ] {
        for arguments in [&["detect", "-"][..], &["detect", "--null"]] {
            let ran = faceloc().args(arguments).run_on(&image).expect(1);
            assert_eq!(ran.err.lines().count(), 1, "{}", ran.err);
            assert!(
                ran.err.contains("--stdin") || (image[0] == b'P' && arguments[1] == "--null"),
                "{}",
                ran.err
            );
        }
    }
    // These only start like images.
    let folder = folder_of(&["FUJIFILM/b.png"]);
    let ran = detect(["-"])
        .current_dir(&folder)
        .run_on(b"FUJIFILM/a.png\nFUJIFILM/b.png\n");
    assert_eq!(ran.expect(1).paths(), ["FUJIFILM/a.png", "FUJIFILM/b.png"]);
}

#[test]
fn each_path_is_answered_before_the_next_is_sent() {
    let mut worker = detect(["-", "--quiet"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut questions = worker.stdin.take().unwrap();
    let answers = BufReader::new(worker.stdout.take().unwrap());
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        answers
            .lines()
            .try_for_each(|line| sender.send(line.unwrap()))
    });
    for (name, faces) in [
        ("face.png", Some(1)),
        ("missing.jpg", None),
        ("samples/expected.png", Some(0)),
        ("group.jpg", Some(2)),
    ] {
        writeln!(questions, "{}", fixture(name).display()).unwrap();
        let line = receiver
            .recv_timeout(std::time::Duration::from_secs(60))
            .unwrap();
        let row: Value = serde_json::from_str(&line).unwrap();
        assert!(row["path"].as_str().unwrap().ends_with(name), "{row}");
        assert_eq!(row["faces"].as_array().map(Vec::len), faces, "{row}");
    }
    drop(questions);
    assert_eq!(worker.wait().unwrap().code(), Some(1));
}

#[test]
fn the_library_reads_bytes_and_streams_as_it_reads_files() {
    let detector = Detector::builder()
        .device(Device::Cpu)
        .weights(weights())
        .build()
        .unwrap();
    let loader = Loader::new();
    let group = bytes("group.jpg");
    let files = [
        loader.open(fixture("group.jpg")),
        loader.open_bytes(group.clone(), "a"),
        loader.open_reader(&group[..], "a"),
    ];
    let found = files.map(|file| {
        detector
            .face_locations_in_file(&file.unwrap(), Search::min_face(100))
            .unwrap()
    });
    assert!(!found[0].is_empty() && found[0] == found[1] && found[0] == found[2]);
    let refusal = loader
        .max_pixels(1000)
        .open_reader(&group[..], "upload")
        .unwrap_err()
        .to_string();
    assert!(
        refusal.starts_with("upload: ") && refusal.contains("past the limit"),
        "{refusal}"
    );
}

#[test]
fn a_list_that_powershell_saved_is_read() {
    let folder = folder_of(&["é.png", "b.png"]);
    let list: Vec<u8> = "\u{feff}é.png\r\nb.png\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(
        detect(["-"])
            .current_dir(&folder)
            .run_on(&list)
            .expect(0)
            .paths(),
        ["é.png", "b.png"]
    );
}
