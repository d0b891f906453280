//! `faceloc blur` with `--save-faces`, and with that list given back by `--faces`.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::blur_people::{WITH_DLIB, save_video, seen_in, seen_in_video, with_both};
use crate::clips::MediaFolder;
use crate::identify::portrait;
use crate::support::*;

fn write_rows(folder: &TempDir, rows: &[Value]) {
    let lines: String = rows.iter().map(|row| format!("{row}\n")).collect();
    folder.write("corrected", lines);
}

fn blur_corrected(folder: &TempDir, input: &str, copy: &str) -> Ran {
    folder.run(&format!(
        "blur {input} -o {copy} --overwrite --style solid --faces corrected"
    ))
}

/// A clip in which person 0 is followed by person 1, and the list of its copy.
fn listed_clip() -> (TempDir, Vec<Value>) {
    let folder = with_both();
    save_video(
        &folder,
        "clip.mp4",
        &[vec![portrait(0); 8], vec![portrait(1); 8]].concat(),
    );
    let line = format!("blur clip.mp4 -o first.mp4 --except us --save-faces list {WITH_DLIB}");
    folder.run(&line).expect(0);
    let rows = folder.rows("list");
    (folder, rows)
}

#[test]
fn an_unchanged_list_gives_the_same_copies_without_any_weights() {
    let folder = with_both();
    folder.put("in/both.png", folder.at("both.png"));
    folder.save("in/none.png", &image::RgbImage::new(90, 90));
    save_video(
        &folder,
        "in/clip.mp4",
        &[portrait(0), portrait(1), portrait(1)],
    );
    folder.ffmpeg("-i in/clip.mp4 in/moving.gif");
    folder
        .run("blur in -o first --model cnn --save-faces list")
        .expect(0);
    assert_eq!(folder.rows("list").len(), 8);

    folder
        .run("blur in -o second --faces list --weights missing.dat")
        .expect(0);
    for name in ["both.png", "none.png", "clip.mp4", "moving.gif"] {
        assert!(
            folder.bytes(&format!("first/{name}")) == folder.bytes(&format!("second/{name}")),
            "{name}"
        );
    }
    let again = folder.run("blur in -o third --model cnn --save-faces list");
    again.expect(2).says(&["list: this file is not empty"]);
}

#[test]
fn a_box_that_has_followed_a_face_out_of_the_frame_is_taken_back() {
    let folder = with_both();
    let frame = |number: i64| {
        let mut frame = image::RgbImage::new(240, 150);
        if number < 4 {
            image::imageops::replace(&mut frame, &portrait(0), 30 * number, 0);
        }
        frame
    };
    save_video(&folder, "clip.mp4", &Vec::from_iter((0..10).map(frame)));
    let line = "blur clip.mp4 -o first.mp4 --style solid --model cnn --save-faces corrected";
    folder.run(line).expect(0);
    assert!(folder.text("corrected").contains(r#""outside":true"#));

    blur_corrected(&folder, "clip.mp4", "second.mp4").expect(0);
    assert!(folder.bytes("first.mp4") == folder.bytes("second.mp4"));
}

#[test]
fn a_photos_faces_can_be_moved_between_hidden_and_shown() {
    let folder = with_both();
    let line = format!("blur both.png -o first.png --except us --save-faces list {WITH_DLIB}");
    folder.run(&line).expect(0);
    let mut row = folder.rows("list").remove(0);
    assert_eq!(row["shown"][0]["name"], "Ada");

    row["faces"] = row["shown"].take();
    write_rows(&folder, &[row]);
    blur_corrected(&folder, "./both.png", "second.png").expect(0);
    assert_eq!(seen_in(&folder.image("second.png")), "#S");
}

#[test]
fn one_row_corrects_a_track_or_a_span_of_a_video() {
    let (folder, rows) = listed_clip();
    let known = &rows[0]["shown"][0]["track"];
    let stranger = &rows[15]["faces"][0]["track"];
    let face = json!({"top": 40, "right": 110, "bottom": 110, "left": 40});
    for (mut correction, seen) in [
        (json!({"show_tracks": [stranger]}), "SSSSSSSSSSSSSSSS"),
        (json!({"hide_tracks": [known]}), "################"),
        (
            json!({"from": 0.25, "until": 0.4, "faces": [face]}),
            "SS###SSS########",
        ),
    ] {
        correction["path"] = "clip.mp4".into();
        write_rows(&folder, &[&rows[..], &[correction]].concat());
        blur_corrected(&folder, "clip.mp4", "second.mp4").expect(0);
        assert_eq!(seen_in_video(&folder, "second.mp4"), seen);
    }
}

#[test]
fn whatever_a_list_leaves_unsaid_gets_no_copy() {
    let (folder, rows) = listed_clip();
    let mut resized = rows.clone();
    resized[3]["width"] = 300.into();
    for (rows, cause) in [
        (vec![], "has no row for it"),
        ([&rows[..5], &rows[6..]].concat(), "no row for its frame 5"),
        (
            rows[..9].to_vec(),
            "rows for 9 of its frames, and it has 16",
        ),
        (resized, "is for 300×150 pixels"),
    ] {
        write_rows(&folder, &rows);
        let ran = blur_corrected(&folder, "clip.mp4", "second.mp4");
        ran.expect(1).says(&[cause]);
        assert!(!folder.at("second.mp4").exists());
    }
}

#[test]
fn a_correction_that_would_hide_less_than_it_means_gets_no_copy() {
    let (folder, _) = listed_clip();
    let faces = r#""faces":[{"top":9,"right":50,"bottom":50,"left":5}]"#;
    for (fields, code, cause) in [
        (r#""from":60,FACES}"#, 1, "none of its frames"),
        (r#"FACES}"#, 1, r#"needs a "frame", or a "from""#),
        (r#""stream":1,"from":0,FACES}"#, 1, r#""stream" 1"#),
        (
            r#""from":0,"faces":[{"top":200,"right":50,"bottom":250,"left":5}]}"#,
            1,
            "outside its 150×150",
        ),
        (
            r#""faces":[{"top":9,"right":1,"bottom":20,"left":5}]}"#,
            2,
            "line 17: a face is wrong",
        ),
        (
            r#""start":1,"until":1.2,FACES}"#,
            2,
            r#"line 17: it has "start""#,
        ),
        (r#""hide_track":[0]}"#, 2, r#"line 17: it has "hide_track""#),
        (
            r#""width":150,"height":150,"frame":3,"to":1,FACES}"#,
            2,
            r#"line 17: it has "to""#,
        ),
        (
            r#""width":300,"height":300,"from":0,FACES}"#,
            1,
            "is for 300×300",
        ),
        (
            r#""from":0,"faces":[{"top":200,"right":50,"bottom":250,"left":5,"track":0}]}"#,
            1,
            "outside its 150×150",
        ),
        (
            r#""frame":3,"faces":[{"top":200,"right":50,"bottom":250,"left":5,"track":0}]}"#,
            1,
            "outside its 150×150",
        ),
        (r#""hide_tracks":[77]}"#, 2, "has the track 77"),
        (r#""show_tracks":[1],"from":1}"#, 2, "a line of its own"),
        (r#""from":0,FACES"#, 2, "line 17 is not a row"),
    ] {
        let line = format!(r#"{{"path":"clip.mp4",{}"#, fields.replace("FACES", faces));
        folder.write("corrected", folder.text("list") + &line);
        let ran = blur_corrected(&folder, "clip.mp4", "second.mp4");
        ran.expect(code).says(&[cause]);
        assert!(!folder.at("second.mp4").exists());
    }
}

#[test]
fn a_line_for_a_picture_that_is_not_there_gets_no_copy() {
    let folder = with_both();
    save_video(&folder, "clip.mp4", &[portrait(0), portrait(0)]);
    folder.ffmpeg("-i clip.mp4 a.gif");
    folder.save("a.png", &portrait(0));
    let line = "blur a.png a.gif -o first --model cnn --save-faces list";
    folder.run(line).expect(0);

    let faces = r#""faces":[{"top":9,"right":50,"bottom":50,"left":5}]"#;
    let far = r#""faces":[{"top":400,"right":950,"bottom":990,"left":350,"score":0.9}]"#;
    for (input, fields, code, cause) in [
        ("a.png", r#""page":1,FACES"#, 1, "counted from 0"),
        ("a.gif", r#""frame":50,FACES"#, 1, "it has only 2"),
        ("a.png", r#""stream":1,FACES"#, 1, r#""stream" 1"#),
        ("a.png", r#""width":99,"height":99,FACES"#, 1, "for 99×99"),
        ("a.png", far, 1, "outside its 150×150"),
        (
            "b.png",
            r#""width":150,"height":150,FACES"#,
            2,
            "none of the",
        ),
    ] {
        let fields = fields.replace("FACES", faces);
        let line = format!(r#"{{"path":"{input}",{fields}}}"#);
        folder.write("corrected", folder.text("list") + &line);
        let ran = blur_corrected(&folder, "a.png a.gif", "second");
        ran.expect(code).says(&[cause]);
    }
}

#[test]
fn a_removed_photo_and_a_box_that_is_clipped_away_stop_nothing() {
    let folder = with_both();
    let row = |path: &str, faces: Value| json!({"path": path, "width": 300, "height": 150, "faces": faces});
    let clipped = json!([{"top": 9, "right": 0, "bottom": 50, "left": 0, "score": 0.01}]);
    let drawn = json!([{"top": 9, "right": 50, "bottom": 50, "left": 5}]);
    let rows = [
        row("both.png", clipped),
        row("gone.png", json!([])),
        row("gone.png", drawn),
    ];
    write_rows(&folder, &rows);
    let ran = blur_corrected(&folder, "both.png", "copy.png");
    ran.expect(0).says(&["cannot be found, such as gone.png"]);
}

#[test]
fn the_rows_of_detect_are_a_list_too() {
    let folder = with_both();
    folder
        .detect("both.png --encodings --crops crops --thumbnails small -o rows.jsonl")
        .expect(0);
    folder.run("cluster rows.jsonl -o corrected").expect(0);
    blur_corrected(&folder, "both.png", "copy.png").expect(0);
    assert_eq!(seen_in(&folder.image("copy.png")), "##");
}

#[test]
fn a_correction_with_a_slip_in_its_path_is_refused() {
    let (folder, mut rows) = listed_clip();
    rows.push(json!({"path": "first.mp4", "from": 0, "faces": rows[15]["faces"]}));
    write_rows(&folder, &rows);
    let ran = blur_corrected(&folder, "clip.mp4", "second.mp4");
    ran.expect(2)
        .says(&["first.mp4, which is none of the inputs"]);
}

#[test]
fn a_list_is_never_written_over_itself_or_read_in_another_orientation() {
    let folder = with_both();
    folder
        .detect("both.png --ignore-orientation -o rows.jsonl")
        .expect(0);
    let ran = folder.run("blur both.png -o copy.png --faces rows.jsonl");
    ran.expect(2).says(&["--ignore-orientation"]);

    let ran = folder.run("blur both.png -o out --model cnn --save-faces out/list");
    ran.expect(0).says(&["do not publish it"]);
    let line = "blur both.png -o out --overwrite --faces out/list --save-faces ./out/list";
    folder.run(line).expect(2).says(&["is never written over"]);
}
