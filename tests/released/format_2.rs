//! What commit 7601654 stored is taken up by this version.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use crate::clips::{run_in, tags, tool};
use crate::support::*;
use crate::xmp::names;

/// The command of `make_format_2`.
const DETECT: &str = "detect photos -o faces.jsonl --video --encodings --landmarks 5 --xmp --crops crops --margin 10% -v";

fn stored(name: &str) -> Vec<u8> {
    fs::read(root().join("tests/released/format_2").join(name)).unwrap()
}

/// The stopped run, moved to another folder. Its files have the times of their stamps.
fn stopped_run() -> tempfile::TempDir {
    recognition_weights();
    let folder = folder_of(&["known/First.png", "photos/a.png", "photos/b.png"]);
    let at = |name: &str| folder.path().join(name);
    fs::create_dir(at("crops")).unwrap();
    for name in ["faces.jsonl", "faces.jsonl.settings", "faces.jsonl.stamps"] {
        fs::write(at(name), stored(name)).unwrap();
    }
    for name in ["c.mp4", "a.png.xmp", "b.png.xmp"] {
        fs::write(at("photos").join(name), stored(name)).unwrap();
    }
    for name in ["a.png", "b.png", "c.mp4.frame000000", "c.mp4.frame000001"] {
        fs::write(
            at(&format!("crops/{name}.face1.jpg")),
            stored("a.png.face1.jpg"),
        )
        .unwrap();
    }
    for stamp in rows_in(&at("faces.jsonl.stamps")).iter().skip(2) {
        let time = UNIX_EPOCH + Duration::from_nanos(stamp["modified"].as_u64().unwrap());
        File::options()
            .write(true)
            .open(at(stamp["path"].as_str().unwrap()))
            .unwrap()
            .set_modified(time)
            .unwrap();
    }
    folder
}

fn read(folder: &Path, name: &str) -> Vec<u8> {
    fs::read(folder.join(name)).unwrap()
}

#[test]
fn a_stopped_run_goes_on_within_its_video() {
    for flag in ["--resume", "--update"] {
        let folder = stopped_run();
        run_in(&folder, &format!("{DETECT} {flag}"))
            .expect(0)
            .says(&["0 images, 2 frames", "2 done before"]);
        let before = String::from_utf8(stored("faces.jsonl")).unwrap();
        let (whole_rows, _torn_row) = before.rsplit_once('\n').unwrap();
        assert!(read(folder.path(), "faces.jsonl").starts_with(whole_rows.as_bytes()));
        let rows = rows_in(&folder.path().join("faces.jsonl"));
        let frames: Vec<_> = rows[2..]
            .iter()
            .map(|row| (row["frame"].clone(), row["faces"][0]["track"].clone()))
            .collect();
        assert_eq!(frames, [0, 1, 2, 3].map(|frame| (frame.into(), 0.into())));
        assert_eq!(read(folder.path(), "photos/a.png.xmp"), stored("a.png.xmp"));

        // From now on the crops' margin is known.
        run_in(&folder, &format!("{} {flag}", DETECT.replace("10%", "20%")))
            .expect(2)
            .says(&["--margin"]);
        assert_eq!(
            run_in(&folder, "cluster faces.jsonl")
                .expect(0)
                .out
                .matches("\"person\":0")
                .count(),
            6
        );
    }
}

#[test]
fn its_regions_are_known_as_ours_and_its_sidecars_gain_the_photos_metadata() {
    let folder = stopped_run();
    tool(
        folder.path(),
        "exiftool -overwrite_original -XMP:Rating=4 photos/a.png",
    );
    run_in(&folder, "detect photos --xmp").expect(0);
    assert_eq!(
        [
            names(folder.path(), "photos/a.png.xmp"),
            names(folder.path(), "photos/b.png.xmp")
        ],
        [["First"], ["-"]]
    );
    assert_eq!(tags(folder.path(), "photos/a.png.xmp")["Rating"], 4);
    run_in(&folder, "identify --encoder dlib known photos/b.png --xmp").expect(0);
    assert_eq!(names(folder.path(), "photos/b.png.xmp"), ["First"]);
}

#[test]
fn its_names_go_with_a_photo_that_is_replaced() {
    let folder = stopped_run();
    crate::identify::portrait(1)
        .save(folder.path().join("photos/a.png"))
        .unwrap();
    run_in(&folder, &format!("{DETECT} --update")).expect(0);
    assert_eq!(names(folder.path(), "photos/a.png.xmp"), ["-"]);
}

#[test]
fn its_names_stay_where_the_photo_was_only_touched_or_scaled_and_the_search_misses_the_face() {
    let folder = stopped_run();
    let face = faceloc::load_image(fixture("face.png")).unwrap();
    image::imageops::resize(&face, 45, 48, image::imageops::Lanczos3)
        .save(folder.path().join("photos/a.png"))
        .unwrap();
    let sidecar = File::options()
        .write(true)
        .open(folder.path().join("photos/a.png.xmp"))
        .unwrap();
    sidecar.set_modified(UNIX_EPOCH).unwrap();
    assert_eq!(
        run_in(&folder, "detect photos/a.png --xmp")
            .expect(0)
            .says(&["check them"])
            .out,
        ""
    );
    assert_eq!(names(folder.path(), "photos/a.png.xmp"), ["First"]);
}

#[test]
fn its_crops_are_not_mixed_with_another_kind() {
    let folder = stopped_run();
    for other in ["--aligned", "--margin 0"] {
        let command = DETECT.replace("--margin 10%", other);
        run_in(&folder, &format!("{command} --resume"))
            .expect(2)
            .says(&["a.png.face1.jpg has another --margin"]);
    }
}
