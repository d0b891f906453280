//! What the release stored is taken up by this version.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::support::*;

fn stored(name: &str) -> Vec<u8> {
    fs::read(root().join("tests/released/stored").join(name)).unwrap()
}

/// The photos of `make_stored`, and the files of rows.
fn stopped_run() -> tempfile::TempDir {
    let photos: [&[u8]; 4] = [
        b"photos/a.png",
        b"photos/b\xff.png",
        b"photos/d.png",
        b"photos/e.png",
    ];
    let folder = folder_of(&photos.map(OsStr::from_bytes));
    fs::write(folder.path().join("photos/c.jpg"), "").unwrap();
    for name in [
        "faces.jsonl",
        "faces.jsonl.settings",
        "tuned.jsonl",
        "tuned.jsonl.settings",
    ] {
        fs::write(folder.path().join(name), stored(name)).unwrap();
    }
    folder
}

/// A stored picture as the release would have saved it for `source`. Its comment ends in twelve digits of the SHA-256
/// of the source's full path.
fn stamped(name: &str, source: &Path) -> Vec<u8> {
    let mut picture = stored(name);
    let digits_at = picture
        .windows(8)
        .position(|text| text == b"faceloc ")
        .unwrap()
        + 8;
    let hash = Sha256::digest(source.canonicalize().unwrap().as_os_str().as_bytes());
    let digits: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
    picture[digits_at..digits_at + 12].copy_from_slice(&digits.as_bytes()[..12]);
    picture
}

#[test]
fn a_stopped_run_goes_on_after_its_whole_rows() {
    let folder = stopped_run();
    // These would get other rows if they were searched again.
    fs::write(
        folder.path().join(OsStr::from_bytes(b"photos/b\xff.png")),
        "",
    )
    .unwrap();
    fs::copy(fixture("face.png"), folder.path().join("photos/c.jpg")).unwrap();
    detect(["photos", "--output=faces.jsonl", "--resume"])
        .current_dir(&folder)
        .run()
        .expect(1);

    let before = String::from_utf8(stored("faces.jsonl")).unwrap();
    let (whole_rows, torn_row) = before.rsplit_once('\n').unwrap();
    assert!(
        whole_rows.contains("path_hex") && whole_rows.contains("error") && !torn_row.is_empty()
    );
    let after = fs::read_to_string(folder.path().join("faces.jsonl")).unwrap();
    let added: serde_json::Value =
        serde_json::from_str(after.strip_prefix(whole_rows).unwrap()).unwrap();
    assert_eq!(added["path"], "photos/e.png");
    assert_eq!(boxes(&added), expected("face.png", 0));
}

#[test]
fn stored_settings_are_understood() {
    let folder = stopped_run();
    let resume = |flags: &str| {
        let mut command = detect([
            "photos/a.png",
            "--output=tuned.jsonl",
            "--resume",
            "--ignore-orientation",
        ]);
        command.args(flags.split(' ')).current_dir(&folder).run()
    };
    resume("--min-face=60 --rotations --threshold=0.1 --precision=f32").expect(0);
    resume("--min-face=60 --rotations --threshold=0.1 --precision=f32 --model=cnn").expect(0);
    resume("--min-face=60 --rotations --threshold=0.2 --precision=f32")
        .expect(2)
        .says(&["--threshold"]);
    assert_eq!(
        fs::read(folder.path().join("tuned.jsonl")).unwrap(),
        stored("tuned.jsonl")
    );
}

#[test]
fn stored_pictures_are_known_by_their_source() {
    let folder = stopped_run();
    let (photos, out) = (
        folder.path().join("photos"),
        folder.path().join("photos/out"),
    );
    let (a, b) = (
        photos.join("a.png"),
        photos.join(OsStr::from_bytes(b"b\xff.png")),
    );
    let of_another_source = stamped("a.png.face1.jpg", &a);
    fs::remove_file(photos.join("c.jpg")).unwrap();
    fs::create_dir(&out).unwrap();
    for (name, picture) in [
        (&b"a.png.boxes.jpg"[..], stamped("a.png.boxes.jpg", &a)),
        (b"a.png.face1.jpg", stamped("a.png.face1.jpg", &a)),
        (b"a.png.face2.jpg", stamped("a.png.face1.jpg", &a)),
        (b"b\xff.png.face1.jpg", stamped("a.png.face1.jpg", &b)),
        (b"d.png.face1.jpg", of_another_source.clone()),
    ] {
        fs::write(out.join(OsStr::from_bytes(name)), picture).unwrap();
    }

    let flags = [
        "photos",
        "--crops=photos/out",
        "--annotate=photos/out",
        "--margin=5px",
    ];
    let rows = detect(flags).current_dir(&folder).run().expect(0).rows();
    assert_eq!(rows.len(), 4, "the pictures are no inputs");
    assert_ne!(
        fs::read(out.join("a.png.face1.jpg")).unwrap(),
        stamped("a.png.face1.jpg", &a),
        "it is replaced"
    );
    assert!(
        !out.join("a.png.face2.jpg").exists(),
        "a crop of a face that is not found again goes"
    );
    assert_eq!(
        fs::read(out.join("d.png.face1.jpg")).unwrap(),
        of_another_source
    );
    assert_eq!(fs::read_dir(&out).unwrap().count(), 4 * 2 + 1);
}

#[test]
fn the_cache_is_found_where_the_release_kept_it() {
    for (variable, below) in [("XDG_CACHE_HOME", "faceloc"), ("HOME", ".cache/faceloc")] {
        let home = empty_folder();
        fs::create_dir_all(home.path().join(below)).unwrap();
        fs::copy(
            weights(),
            home.path().join(below).join("face_recognition.dat"),
        )
        .unwrap();
        let mut command = detect([fixture("face.png")]);
        command
            .env_remove("FACELOC_MODEL_DIR")
            .env_remove("XDG_CACHE_HOME")
            .env(variable, home.path());
        assert_eq!(
            boxes(&command.run().expect(0).rows()[0]),
            expected("face.png", 0)
        );
    }
}
