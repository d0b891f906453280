//! `detect` on videos, through the real ffmpeg.

use std::net::TcpListener;
use std::path::Path;

use serde_json::Value;

use crate::clips::*;
use crate::support::*;

fn column(rows: &[Value], key: &str) -> Vec<f64> {
    let number = |row: &Value| row[key].as_f64().unwrap_or_else(|| panic!("{row}"));
    rows.iter().map(number).collect()
}

/// Asserts that there are `count` rows, in each of which the clip's face has its place and its
/// track.
#[track_caller]
fn assert_follows_the_face(rows: &[Value], count: usize) {
    assert_eq!(rows.len(), count);
    for (frame, row) in rows.iter().enumerate() {
        assert_face_at(row, face_in_frame(frame));
        assert_eq!(row["frame"], frame, "{row}");
        assert_eq!(row["faces"][0]["track"], 0, "{row}");
        assert_eq!(row["width"], 256, "{row}");
    }
}

#[test]
fn each_frame_has_a_row_and_a_face_keeps_its_track_across_a_gap() {
    let folder = empty_folder();
    let with_two_gaps = Clip::of(30).with_face_if("not(between(n,6,9)+between(n,12,25))");
    folder.make(with_two_gaps, "a.mp4");
    let ran = folder.run("detect a.mp4").expect(0);
    assert_eq!(ran.err, "");
    let start = r#"{"path":"a.mp4","frame":0,"time":0.0,"width":256,"height":128,"faces":[{"top":"#;
    assert!(ran.out.starts_with(start));

    let rows = ran.rows();
    assert_eq!(rows.len(), 30);
    assert_follows_the_face(&rows[..6], 6);
    let track_of = |row: &Value| row["faces"][0]["track"].as_u64();
    let tracks: Vec<u64> = rows.iter().filter_map(track_of).collect();
    assert_eq!(tracks, [vec![0; 8], vec![1; 4]].concat());

    let sampled = folder.rows_of("a.mp4 --every 0.75");
    assert_eq!(column(&sampled, "frame"), [0.0, 8.0, 15.0, 23.0]);
    assert_near(&column(&sampled, "time"), &[0.0, 0.8, 1.5, 2.3], 1e-6);
}

#[test]
fn phone_clips_are_upright_and_keep_their_times() {
    let folder = empty_folder();
    let lying_and_uneven = Clip::of(8).filtered("transpose=clock,settb=1/600,setpts=N*20+N*N*3");
    let hevc = "-c:v libx265 -x265-params log-level=none -pix_fmt yuv420p10le";
    let output = format!("{hevc} -enc_time_base:v 1:600 lying.mov");
    folder.make(lying_and_uneven, &output);
    folder.turn("lying.mov", "phone.mov");

    let rows = folder.rows_of("phone.mov");
    assert_follows_the_face(&rows, 8);
    let time_of = |n: u32| f64::from(n * 20 + n * n * 3) / 600.0;
    let times: Vec<f64> = (0..8).map(time_of).collect();
    assert_near(&column(&rows, "time"), &times, 1e-6);

    let as_stored = folder.rows_of("phone.mov --every 9 --ignore-orientation");
    assert_eq!(as_stored[0]["width"], 128);
}

#[test]
fn containers_are_told_by_their_contents_and_frames_may_be_tiny() {
    let folder = empty_folder();
    for (options, name) in [
        ("-f matroska", "a"),
        ("-c:v mpeg4 -q:v 2", "b.avi"),
        ("-c:v libx264", "c.m2ts"),
        ("", "d.webm"),
    ] {
        folder.make(Clip::of(3), &format!("{options} {name}"));
        assert_follows_the_face(&folder.rows_of(name), 3);
    }
    // NUT leaves out the first bytes of a short frame if they are like a start code.
    folder.ffmpeg("-f lavfi -i color=0x000001:4x2:r=1000:d=0.3,format=rgb24 -c:v ffv1 tiny.mkv");
    let times: Vec<f64> = (0..300).map(|n| f64::from(n) / 1000.0).collect();
    assert_near(&column(&folder.rows_of("tiny.mkv"), "time"), &times, 1e-6);
}

#[test]
fn a_clip_that_is_cut_short_is_used_as_far_as_it_goes() {
    let folder = empty_folder();
    let search_first_half = |name: &str, options: &str| {
        folder.make(Clip::of(20), &format!("-g 1 {options} {name}"));
        let bytes = folder.bytes(name);
        folder.write(name, &bytes[..bytes.len() / 2]);
        folder.run(&format!("detect {name}"))
    };
    for (name, options) in [
        ("a.mp4", "-movflags +faststart"),
        ("b.mkv", ""),
        ("c.avi", ""),
    ] {
        let warning = format!("warning: {name}: the video is cut short");
        let ran = search_first_half(name, options).expect(0).says(&[&warning]);
        let rows = ran.rows();
        assert!((5..15).contains(&rows.len()), "{rows:?}");
        let first_warned = rows.iter().position(|row| row["warning"].is_string());
        assert_eq!(first_warned, Some(rows.len() - 1), "{rows:?}");
    }
    let without_index = search_first_half("d.mp4", "").expect(1).rows();
    let error = without_index[0]["error"].as_str().unwrap();
    assert!(error.contains("before its index"));
}

#[test]
fn a_name_is_only_a_local_files_name() {
    let folder = empty_folder();
    folder.make(Clip::of(2), "a.mp4");
    let mut names = vec!["-x.mp4", "%d.mp4", "é b.mp4"];
    if !cfg!(windows) {
        names.extend(["concat:a", "pipe:0", "http:b.mp4", "a b\n|c.mp4"]);
    }
    for name in &names {
        folder.put(name, folder.at("a.mp4"));
    }
    let mut command = folder.command("detect --format=jsonl --every=9 --");
    let ran = command.args(&names).run().expect(0);
    assert_eq!(ran.paths(), names);
    assert!(ran.rows().iter().all(|row| boxes(row).len() == 1));
}

#[test]
fn a_playlist_opens_nothing() {
    let folder = empty_folder();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    folder.make(Clip::of(2), "a.ts");
    let remote = playlist_of(&format!("http://{}/a.ts", server.local_addr().unwrap()));
    for (name, text) in [
        ("a.m3u8", remote.as_str()),
        ("a.mp4", &remote),
        ("a.avi", &playlist_of("a.ts")),
        ("a.mkv", "ffconcat version 1.0\nfile a.ts\n"),
    ] {
        folder.write(name, text);
        let ran = folder.run(&format!("detect --format=jsonl {name}"));
        let rows = ran.expect(1).rows();
        assert!(rows.len() == 1 && rows[0]["error"].is_string(), "{rows:?}");
    }
    assert!(server.accept().is_err());
}

#[test]
fn a_folders_videos_are_searched_on_request_in_each_format() {
    let folder = folder_of(&["in/a.png", "in/z.png"]);
    folder.make(Clip::of(2), "in/b.MOV");
    folder.write("in/code.ts", "let x = 1;");
    let by_default = folder.run("detect in --format=jsonl").expect(0);
    assert_eq!(by_default.paths(), ["in/a.png", "in/z.png"]);

    let on_request = folder.run("detect in --video --crops out").expect(0);
    let paths = ["in/a.png", "in/b.MOV", "in/b.MOV", "in/z.png"];
    assert_eq!(on_request.paths(), paths);
    let crops = ["b.MOV.frame000000.face1.jpg", "b.MOV.frame000001.face1.jpg"];
    assert_eq!(folder.files_in("out")[1..3], crops);

    let csv = folder.run("detect in --video --format=csv").expect(0).out;
    let lines: Vec<&str> = csv.lines().collect();
    assert!(lines[0].ends_with("score,frame,time,track"));
    assert!(lines[1].ends_with(",,,"));
    assert!(lines[3].ends_with(",1,0.1,0"));

    let plain = folder.run("detect in/a.png in/b.MOV").expect(0).out;
    let field_counts: Vec<usize> = plain.lines().map(|it| it.split(',').count()).collect();
    assert_eq!(field_counts, [5, 8, 8]);
}

#[test]
fn what_cannot_be_searched_gets_one_error() {
    let folder = folder_of(&["a.png"]);
    folder.make(Clip::of(9), "a.mp4");
    folder.ffmpeg("-i a.mp4 -vn sound.mp4");
    folder.write("empty.mp4", "");
    for (arguments, words) in [
        (
            "a.mp4 --max-pixels 20000",
            "256×128 pixels is past the limit",
        ),
        ("a.mp4 --max-pixels 40000 --upsample 1", "past the limit"),
        ("sound.mp4", "it has no pictures"),
        ("empty.mp4", "empty.mp4: "),
        ("missing.mp4", "No such file"),
    ] {
        let ran = folder.run(&format!("detect {arguments}")).expect(1);
        assert_eq!(ran.says(&[words]).rows().len(), 1);
    }

    let without_ffmpeg = |arguments: &str| {
        let mut command = folder.command(&format!("detect --format=jsonl {arguments}"));
        let ran = command.env("PATH", folder.path()).run();
        ran.says(&["apt install ffmpeg"])
    };
    assert_eq!(without_ffmpeg("a.mp4 a.png").expect(1).rows().len(), 2);
    without_ffmpeg(". --video").expect(2);
}

#[test]
fn a_resumed_video_ends_with_the_rows_of_one_run() {
    let folder = folder_of(&["z.png"]);
    folder.make(Clip::of(24).with_face_if("not(between(n,2,14))"), "a.mp4");
    let resume = |flags: &str| folder.run(&format!("detect a.mp4 z.png -o rows --resume {flags}"));
    resume("").expect(0);
    let whole = folder.text("rows");
    assert!(whole.contains(r#""track":1"#));
    for row_count in [1, 9, 17, 23, 24] {
        // The run is stopped a few bytes into the next row.
        folder.write("rows", &whole[..first_lines(&whole, row_count).len() + 8]);
        resume("").expect(0);
        assert_eq!(folder.text("rows"), whole, "{row_count}");
    }
    let with_other_flags = resume("--every=1").expect(2);
    with_other_flags.says(&["--every was not given"]);

    // A finished video is not read again, so it needs no ffmpeg.
    let mut command = folder.command("detect --format=jsonl a.mp4 -o rows --resume");
    command.env("PATH", "/nowhere").run().expect(0);

    folder.write("rows", first_lines(&whole, 1));
    folder.make(Clip::of(3), "a.mp4");
    resume("").expect(1).says(&["has changed", "--update"]);
    resume("--update").expect(0);
    let rows = folder.rows("rows");
    assert_eq!(rows.len(), 4);
    assert_follows_the_face(&rows[..3], 3);
}

#[test]
fn a_video_that_is_tried_again_takes_the_place_of_its_error() {
    let folder = folder_of(&["z.png"]);
    let search = |flag: &str| folder.run(&format!("detect a.mp4 z.png -o rows {flag}"));
    search("--resume").expect(1);
    folder.make(Clip::of(3), "a.mp4");
    search("--retry-failed").expect(0);
    let rows = folder.rows("rows");
    assert_eq!(rows.len(), 4);
    assert_follows_the_face(&rows[..3], 3);
    assert_eq!(rows[3]["path"], "z.png");
}

#[test]
fn a_video_that_is_named_twice_or_passed_over_has_the_right_rows() {
    let folder = folder_of(&["in/a.png"]);
    folder.make(Clip::of(3), "in/b.mp4");
    let search_twice = || folder.run("detect in/b.mp4 in/b.mp4 -o rows --resume");
    search_twice().expect(0);
    let whole = folder.text("rows");
    let stamps = folder.text("rows.stamps");
    folder.write("rows", first_lines(&whole, 4));
    folder.write("rows.stamps", stamps.rsplit_once('\n').unwrap().0);
    search_twice().expect(0);
    assert_eq!(folder.text("rows"), whole);

    // Without `--video` the video keeps its rows, until it changes.
    let rows_after_update = || {
        folder.run("detect in -o rows --update").expect(0);
        folder.rows("rows").len()
    };
    assert_eq!(rows_after_update(), 7);
    folder.make(Clip::of(2), "in/b.mp4");
    assert_eq!(rows_after_update(), 1);
}

/// The distance between the encodings of two rows' first faces.
fn distance(first: &Value, second: &Value) -> f64 {
    let [first, second]: [Vec<f64>; 2] = [first, second]
        .map(|row| serde_json::from_value(row["faces"][0]["encoding"].clone()).unwrap());
    let squares = first.iter().zip(second).map(|(a, b)| (a - b).powi(2));
    squares.sum::<f64>().sqrt()
}

#[test]
fn pixels_that_are_not_square_are_searched_as_they_are_shown() {
    let folder = empty_folder();
    recognition_weights();
    for (filters, name) in [
        ("", "square.mp4"),
        ("scale=128:128", "narrow.mp4"),
        ("scale=256:64", "flat.mkv"),
        ("scale=128:128,transpose=clock", "lying.mp4"),
    ] {
        folder.make(Clip::of(2).filtered(filters), &format!("-crf 8 {name}"));
    }
    folder.turn("lying.mp4", "turned.mp4");

    let square = folder.rows_of("square.mp4 --encodings");
    for name in ["narrow.mp4", "flat.mkv", "turned.mp4"] {
        let rows = folder.rows_of(&format!("{name} --encodings --crops out"));
        assert_follows_the_face(&rows, 2);
        assert_eq!(rows[1]["height"], 128, "{name}");
        let distance = distance(&rows[1], &square[1]);
        assert!(distance < 0.25, "{name}: {distance}");
        let crop = folder.image(rows[1]["faces"][0]["crop"].as_str().unwrap());
        assert!(crop.width().abs_diff(crop.height()) <= 2);
    }
    let limited = folder.run("detect narrow.mp4 --max-pixels 20000").expect(1);
    limited.says(&["256×128 pixels is past the limit"]);
}

/// From release 7 on, ffmpeg gives every frame the pixel aspect of the first.
fn ffmpeg_tells_each_frames_aspect() -> bool {
    let version = tool(Path::new("."), "ffmpeg -version");
    (4..=6).any(|release| version.starts_with(format!("ffmpeg version {release}.").as_bytes()))
}

#[test]
fn a_pixel_aspect_may_change_midway() {
    if !ffmpeg_tells_each_frames_aspect() {
        return;
    }
    let folder = empty_folder();
    // The second frame has the first one's stored size, and the third its shape.
    let stream = folder.h264_of(&["scale=128:128", "crop=128:128:0:0", ""]);
    folder.write("a.h264", stream);
    let rows = folder.rows_of("a.h264");
    folder.blur("a.h264 -o b.mp4 --style=solid").expect(0);
    let every_frame = every_frame();
    folder.ffmpeg(&format!(
        "-i b.mp4 -vf scale=256:128 {every_frame} shown.mp4"
    ));
    let copy = folder.frames("shown.mp4", CLIP_SIZE);

    for (frame, bar_width) in [0, 64, 0].into_iter().enumerate() {
        let place = face_in_frame(0).shifted(bar_width, 0);
        assert_eq!(rows[frame]["width"], 256);
        assert_face_at(&rows[frame], place);
        assert!(is_black(&copy[frame], place));
    }
}

#[test]
fn the_track_that_players_show_is_searched() {
    let folder = empty_folder();
    folder.make(Clip::of(2), "face.mp4");
    let inputs = "-f lavfi -i color=gray:320x240:d=0.2 -i face.mp4";
    let tracks = "-map 0 -map 1:v -disposition:v:0 0 -disposition:v:1 default";
    folder.ffmpeg(&format!("{inputs} {tracks} {} a.mp4", every_frame()));

    let rows = folder.rows_of("a.mp4");
    assert_follows_the_face(&rows, 2);
    assert_eq!(rows[0]["stream"], 1);
    assert_eq!(folder.rows_of("--live a.mp4")[0]["width"], 256);
}

#[test]
fn rows_of_a_squeezed_picture_give_way_when_a_run_is_resumed() {
    let folder = folder_of(&["0.png"]);
    folder.make(Clip::of(4).filtered("scale=128:128"), "a.mp4");
    let resume = || folder.run("detect 0.png a.mp4 -o rows --resume").expect(0);
    resume();
    let whole = folder.text("rows");
    let (photo_row, video_rows) = whole.split_at(first_lines(&whole, 1).len());

    // An earlier release searched the stored pixels, without making them square.
    let mut old_rows = photo_row.to_string();
    for frame in 0..2 {
        let moment = format!(r#""frame":{frame},"time":0.{frame}"#);
        old_rows += &format!(r#"{{"path":"a.mp4",{moment},"width":128,"height":128,"faces":[]}}"#);
        old_rows.push('\n');
    }
    // A later run may have been stopped before it began the video anew, midway, or at its end.
    for new_count in [0, 2, 4] {
        let new_rows = first_lines(video_rows, new_count);
        folder.write("rows", format!("{old_rows}{new_rows}"));
        resume();
        assert_eq!(folder.text("rows"), whole, "{new_count}");
    }
}

#[test]
fn steadied_boxes_after_a_resume_are_those_of_one_run() {
    let folder = empty_folder();
    folder.make(Clip::of(12).with_face_if("not(between(n,5,6))"), "a.mp4");
    let resume = || folder.run("detect a.mp4 -o rows --resume --smooth --crops out");
    resume().expect(0);
    let whole = folder.text("rows");
    let first_crop = folder.at("out/a.mp4.frame000000.face1.jpg");
    let saved_at = || first_crop.metadata().unwrap().modified().unwrap();
    let first_saved_at = saved_at();
    for row_count in [3, 6, 9] {
        folder.write("rows", first_lines(&whole, row_count));
        resume().expect(0);
        assert_eq!(folder.text("rows"), whole, "{row_count}");
    }
    assert_eq!(saved_at(), first_saved_at);
}
