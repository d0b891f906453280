//! Pictures and sidecars when a run goes on with a file of rows.

use image::RgbImage;

use crate::clips::{make, run_in};
use crate::support::*;

/// A photo in which the default search finds three faces.
fn three_faces() -> RgbImage {
    let face = face_image();
    RgbImage::from_fn(3 * face.width(), face.height(), |x, y| {
        face[(x % face.width(), y)]
    })
}

#[test]
fn what_a_finished_run_is_newly_asked_for_is_made() {
    for mode in ["--resume", "--update"] {
        let folder = folder_of(&["in/a.png", "in/b.png"]);
        make(folder.path(), 2, "1", "", "in/c.mp4");
        let run = |flags: &str| {
            let line = format!("detect in --video -o rows {mode} -v {flags}");
            folder.run(&line).expect(0)
        };
        run("");
        run("--crops out --crop-size 64x64").says(&["2 images, 2 frames"]);
        run("--annotate out").says(&["2 images, 2 frames"]);
        run("--xmp").says(&["2 images, 2 faces"]);
        run("--thumbnails out --crop-size 64x64");
        let all = "--crops out --annotate out --thumbnails out --crop-size 64x64 --xmp";
        run(all).says(&["0 images", "3 done before"]);
        folder.remove("out/b.png.face1.jpg");
        folder.remove("in/a.png.xmp");
        run(all).says(&["2 images", "1 done before"]);

        let made = folder.files();
        folder.remove("out");
        let all_at_once = folder.run(&format!("detect in --video {all}"));
        assert_eq!(folder.rows("rows"), all_at_once.rows());
        assert_eq!(folder.files(), made);
    }
}

#[test]
fn only_the_listed_files_are_searched_again_for_their_crops() {
    let folder = folder_of(&["a.png", "b.png", "c.png"]);
    folder
        .run("detect a.png b.png c.png -o rows --resume")
        .expect(0);
    folder.remove("c.png");
    let mut command = folder.command("detect --format=jsonl - -o rows --resume --crops=out");
    command.run_on(b"b.png\nc.png\n").expect(0);

    let mut rows = folder.rows("rows");
    rows.sort_by_key(|row| row["path"].to_string());
    assert!(rows.iter().all(|row| boxes(row).len() == 1));
    let crops: Vec<_> = rows
        .iter()
        .map(|row| row["faces"][0]["crop"].as_str())
        .collect();
    assert_eq!(crops, [None, Some("out/b.png.face1.jpg"), None]);
}

#[test]
fn kinds_of_crop_are_not_mixed() {
    let folder = folder_of(&["in/a.png", "more/b.png"]);
    let run = |line: &str| folder.run(&format!("detect -o rows --resume {line}"));
    run("in").expect(0);
    run("in --crops out --margin 25%").expect(0);
    for other in [
        "--aligned",
        "--margin 25px",
        "--margin 0",
        "--margin 25% --crop-size 9x9",
        "--crop-format png",
    ] {
        let ran = run(&format!("more --crops out {other}"));
        ran.expect(2).says(&["other settings"]);
    }
    run("more").expect(0);
    let without_margin = run("more --crops out").expect(2);
    without_margin.says(&["--margin was \"0.25\", and is now \"0\""]);
    run("more --crops out --margin 0.25").expect(0);
    let crops = ["a.png.face1.jpg", "b.png.face1.jpg"];
    assert_eq!(folder.files_in("out"), crops);
}

#[test]
fn a_deleted_photos_pictures_go_wherever_they_lie() {
    let folder = folder_of(&["p/a/1.png", "p/a/2.png", "p/b/1.png"]);
    let update = |line: &str| {
        folder
            .run(&format!("detect -o rows --update {line}"))
            .expect(0)
    };
    folder.save("p/a/1.png", &three_faces());
    update("p --crops c --annotate c");
    folder.remove("c/a/1.png.face1.jpg");
    assert!(folder.at("c/a/1.png.face3.jpg").exists());

    folder.remove("p/a/1.png");
    update("p/a --crops c");
    let left = [
        "a/2.png.boxes.jpg",
        "a/2.png.face1.jpg",
        "b/1.png.boxes.jpg",
        "b/1.png.face1.jpg",
    ];
    assert_eq!(folder.files_in("c"), left);

    folder.save("p/b/1.png", &RgbImage::new(9, 9));
    update("p").says(&["1.png.face1.jpg", "their folder is not given"]);
}

#[test]
fn a_deleted_photos_crops_go_after_the_library_has_moved() {
    let folder = folder_of(&["old/p/1.png", "old/p/2.png"]);
    let update = "detect p -o rows --update --crops c";
    run_in(folder.at("old"), update).expect(0);
    folder.rename("old", "new");
    folder.remove("new/p/1.png");
    run_in(folder.at("new"), update).expect(0);
    assert_eq!(folder.files_in("new/c"), ["2.png.face1.jpg"]);
}

#[test]
fn left_over_crops_go_also_behind_a_missing_one() {
    let folder = folder_of(&["p/a.png"]);
    folder.save("p/a.png", &three_faces());
    folder.run("detect p --crops c").expect(0);
    folder.remove("c/a.png.face2.jpg");
    folder.run("detect p --crops c --max-faces 1").expect(0);
    assert_eq!(folder.files_in("c"), ["a.png.face1.jpg"]);
}

#[test]
fn a_library_that_has_moved_keeps_one_set_of_pictures() {
    let folder = folder_of(&["first/p/1.png", "first/p/2.png"]);
    let update_in = |library: &str, flags: &str| {
        let line = format!("detect p -o rows --update -v --crops c --annotate c {flags}");
        run_in(folder.at(library), &line).expect(0)
    };
    update_in("first", "");
    let pictures = folder.files_in("first/c");
    folder.rename("first", "second");
    update_in("second", "").says(&["2 done before"]);

    folder.rename("second", "third");
    update_in("third", "--xmp").says(&["2 images"]);
    assert_eq!(folder.files_in("third/c"), pictures);
    folder.remove("third/p/1.png");
    update_in("third", "");
    assert_eq!(folder.files_in("third/c"), pictures[2..]);
}

#[test]
fn rows_outlast_a_kill_while_their_crops_are_made_and_keep_what_was_added_to_them() {
    let folder = folder_of(&["a.png", "b.png", "c.png"]);
    let resume = "detect a.png b.png c.png -o rows --resume";
    folder.run(resume).expect(0);
    let with_notes = r#","person":7}],"note":"mine"}"#;
    let edited = folder.text("rows").replace("}]}", with_notes);
    folder.write("rows", &edited);

    let mut command = folder.command("detect --format=jsonl - -o rows --resume --crops=out");
    let child = command.start_on("b.png");
    wait_until(|| folder.rows("rows").len() == 4);
    kill(child);
    assert!(folder.text("rows").starts_with(&edited));

    folder.write("c.png", "half a copy");
    let ran = folder.run(&format!("{resume} --crops=out -v"));
    ran.expect(1).says(&["1 done before"]);
    let mut expected = parse_rows(&edited);
    expected[0]["faces"][0]["crop"] = "out/a.png.face1.jpg".into();
    expected[1]["faces"][0]["crop"] = "out/b.png.face1.jpg".into();
    assert_eq!(folder.rows("rows"), expected);
}
