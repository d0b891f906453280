//! Pictures and sidecars when a run goes on with a file of rows.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use crate::clips::{make, run_in};
use crate::support::*;

fn rows(folder: &Path) -> Vec<serde_json::Value> {
    rows_in(&folder.join("rows"))
}

/// A photo in which the default search finds three faces.
fn save_three_faces(path: impl AsRef<Path>) {
    let face = faceloc::load_image(fixture("face.png")).unwrap();
    image::RgbImage::from_fn(3 * face.width(), face.height(), |x, y| {
        face[(x % face.width(), y)]
    })
    .save(path)
    .unwrap();
}

#[test]
fn what_a_finished_run_is_newly_asked_for_is_made() {
    for flag in ["--resume", "--update"] {
        let folder = folder_of(&["in/a.png", "in/b.png"]);
        let run = |flags: &str| {
            run_in(
                &folder,
                &format!("detect in --video -o rows {flag} -v {flags}"),
            )
            .expect(0)
        };
        make(folder.path(), 2, "1", "", "in/c.mp4");
        run("");
        run("--crops out --crop-size 64x64").says(&["2 images, 2 frames"]);
        run("--annotate out").says(&["2 images, 2 frames"]);
        run("--xmp").says(&["2 images, 2 faces"]);
        run("--thumbnails out --crop-size 64x64");
        let all = "--crops out --annotate out --thumbnails out --crop-size 64x64 --xmp";
        run(all).says(&["0 images", "3 done before"]);
        fs::remove_file(folder.path().join("out/b.png.face1.jpg")).unwrap();
        fs::remove_file(folder.path().join("in/a.png.xmp")).unwrap();
        run(all).says(&["2 images", "1 done before"]);

        let made = files_in(folder.path());
        fs::remove_dir_all(folder.path().join("out")).unwrap();
        assert_eq!(
            rows(folder.path()),
            run_in(&folder, &format!("detect in --video {all}")).rows()
        );
        assert_eq!(files_in(folder.path()), made);
    }
}

#[test]
fn only_the_listed_files_are_searched_again_for_their_crops() {
    let folder = folder_of(&["a.png", "b.png", "c.png"]);
    run_in(&folder, "detect a.png b.png c.png -o rows --resume").expect(0);
    fs::remove_file(folder.path().join("c.png")).unwrap();
    detect(["-", "-o", "rows", "--resume", "--crops=out"])
        .current_dir(&folder)
        .run_on(b"b.png\nc.png\n")
        .expect(0);
    let mut rows = rows(folder.path());
    rows.sort_by_key(|row| row["path"].to_string());
    let crops: Vec<_> = rows
        .iter()
        .map(|row| (boxes(row).len(), row["faces"][0]["crop"].as_str()))
        .collect();
    assert_eq!(
        crops,
        [(1, None), (1, Some("out/b.png.face1.jpg")), (1, None)]
    );
}

#[test]
fn kinds_of_crop_are_not_mixed() {
    let folder = folder_of(&["in/a.png", "more/b.png"]);
    let run = |flags: &str| run_in(&folder, &format!("detect -o rows --resume {flags}"));
    run("in").expect(0);
    run("in --crops out --margin 25%").expect(0);
    for other in [
        "--aligned",
        "--margin 25px",
        "--margin 0",
        "--margin 25% --crop-size 9x9",
        "--crop-format png",
    ] {
        run(&format!("more --crops out {other}"))
            .expect(2)
            .says(&["other settings"]);
    }
    run("more").expect(0);
    run("more --crops out")
        .expect(2)
        .says(&["--margin was \"0.25\", and is now \"0\""]);
    run("more --crops out --margin 0.25").expect(0);
    assert_eq!(
        files_in(&folder.path().join("out")),
        ["a.png.face1.jpg", "b.png.face1.jpg"]
    );
}

#[test]
fn a_deleted_photos_pictures_go_wherever_they_lie() {
    let folder = folder_of(&["p/a/1.png", "p/a/2.png", "p/b/1.png"]);
    let at = |name: &str| folder.path().join(name);
    save_three_faces(at("p/a/1.png"));
    run_in(&folder, "detect p -o rows --update --crops c --annotate c").expect(0);
    fs::remove_file(at("c/a/1.png.face1.jpg")).unwrap();
    assert!(at("c/a/1.png.face3.jpg").exists());
    fs::remove_file(at("p/a/1.png")).unwrap();
    run_in(&folder, "detect p/a -o rows --update --crops c").expect(0);
    let left = [
        "a/2.png.boxes.jpg",
        "a/2.png.face1.jpg",
        "b/1.png.boxes.jpg",
        "b/1.png.face1.jpg",
    ];
    assert_eq!(files_in(&at("c")), left);

    image::RgbImage::new(9, 9).save(at("p/b/1.png")).unwrap();
    run_in(&folder, "detect p -o rows --update")
        .expect(0)
        .says(&["1.png.face1.jpg", "their folder is not given"]);
}

#[test]
fn a_deleted_photos_crops_go_after_the_library_has_moved() {
    let folder = folder_of(&["old/p/1.png", "old/p/2.png"]);
    let at = |name: &str| folder.path().join(name);
    run_in(at("old"), "detect p -o rows --update --crops c").expect(0);
    fs::rename(at("old"), at("new")).unwrap();
    fs::remove_file(at("new/p/1.png")).unwrap();
    run_in(at("new"), "detect p -o rows --update --crops c").expect(0);
    assert_eq!(files_in(&at("new/c")), ["2.png.face1.jpg"]);
}

#[test]
fn left_over_crops_go_also_behind_a_missing_one() {
    let folder = folder_of(&["p/a.png"]);
    save_three_faces(folder.path().join("p/a.png"));
    run_in(&folder, "detect p --crops c").expect(0);
    fs::remove_file(folder.path().join("c/a.png.face2.jpg")).unwrap();
    run_in(&folder, "detect p --crops c --max-faces 1").expect(0);
    assert_eq!(files_in(&folder.path().join("c")), ["a.png.face1.jpg"]);
}

#[test]
fn a_library_that_has_moved_keeps_one_set_of_pictures() {
    let folder = folder_of(&["first/p/1.png", "first/p/2.png"]);
    let at = |name: &str| folder.path().join(name);
    let update = "detect p -o rows --update -v --crops c --annotate c";
    run_in(at("first"), update).expect(0);
    let pictures = files_in(&at("first/c"));
    fs::rename(at("first"), at("second")).unwrap();
    run_in(at("second"), update)
        .expect(0)
        .says(&["2 done before"]);
    fs::rename(at("second"), at("third")).unwrap();
    run_in(at("third"), &format!("{update} --xmp"))
        .expect(0)
        .says(&["2 images"]);
    assert_eq!(files_in(&at("third/c")), pictures);
    fs::remove_file(at("third/p/1.png")).unwrap();
    run_in(at("third"), update).expect(0);
    assert_eq!(files_in(&at("third/c")), pictures[2..]);
}

#[test]
fn rows_outlast_a_kill_while_their_crops_are_made_and_keep_what_was_added_to_them() {
    let folder = folder_of(&["a.png", "b.png", "c.png"]);
    let file = folder.path().join("rows");
    run_in(&folder, "detect a.png b.png c.png -o rows --resume").expect(0);
    let annotated = fs::read_to_string(&file)
        .unwrap()
        .replace("}]}", r#","person":7}],"note":"mine"}"#);
    fs::write(&file, &annotated).unwrap();

    let mut command = detect(["-", "-o", "rows", "--resume", "--crops=out"]);
    let mut child = command
        .current_dir(&folder)
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(child.stdin.as_ref().unwrap(), "b.png").unwrap();
    wait_until(|| rows(folder.path()).len() == 4);
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(fs::read_to_string(&file).unwrap().starts_with(&annotated));

    fs::write(folder.path().join("c.png"), "half a copy").unwrap();
    run_in(
        &folder,
        "detect a.png b.png c.png -o rows --resume --crops=out -v",
    )
    .expect(1)
    .says(&["1 done before"]);
    let mut expected: Vec<serde_json::Value> = annotated
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    expected[0]["faces"][0]["crop"] = "out/a.png.face1.jpg".into();
    expected[1]["faces"][0]["crop"] = "out/b.png.face1.jpg".into();
    assert_eq!(rows(folder.path()), expected);
}
