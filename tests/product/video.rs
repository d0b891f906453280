//! `detect` on videos, through the real ffmpeg.

use std::fs;
use std::net::TcpListener;

use serde_json::Value;

use crate::clips::*;
use crate::support::*;

fn column(rows: &[Value], key: &str) -> Vec<f64> {
    rows.iter()
        .map(|row| row[key].as_f64().unwrap_or_else(|| panic!("{row}")))
        .collect()
}

/// The face is where `make` put it in each frame, and keeps its track.
#[track_caller]
fn assert_follows_the_face(rows: &[Value], count: usize) {
    assert_eq!(rows.len(), count);
    let [top, right, bottom, left] = expected("face.png", 0)[0];
    for (frame, row) in (0..).zip(rows) {
        let x = 8 + SPEED * frame;
        assert!(
            overlap(boxes(row)[0], [top + 8, right + x, bottom + 8, left + x]) > 0.6,
            "{row}"
        );
        assert!(
            row["frame"] == frame && row["faces"][0]["track"] == 0 && row["width"] == 256,
            "{row}"
        );
    }
}

#[test]
fn each_frame_has_a_row_and_a_face_keeps_its_track_across_a_gap() {
    let folder = empty_folder();
    make(
        folder.path(),
        30,
        "not(between(n,6,9)+between(n,12,25))",
        "",
        "a.mp4",
    );
    let ran = run_in(&folder, "detect a.mp4").expect(0);
    let rows = ran.rows();
    assert_follows_the_face(&rows[..6], 6);
    let tracks: Vec<_> = rows
        .iter()
        .filter_map(|row| row["faces"][0]["track"].as_u64())
        .collect();
    assert_eq!(
        (rows.len(), tracks, &*ran.err),
        (30, [vec![0; 8], vec![1; 4]].concat(), "")
    );
    assert!(ran.out.starts_with(
        r#"{"path":"a.mp4","frame":0,"time":0.0,"width":256,"height":128,"faces":[{"top":"#
    ));

    let sampled = run_in(&folder, "detect a.mp4 --every 0.75")
        .expect(0)
        .rows();
    assert_eq!(column(&sampled, "frame"), [0.0, 8.0, 15.0, 23.0]);
    assert_near(&column(&sampled, "time"), &[0.0, 0.8, 1.5, 2.3], 1e-6);
}

#[test]
fn phone_clips_are_upright_and_keep_their_times() {
    let folder = empty_folder();
    let uneven = ",transpose=clock,settb=1/600,setpts=N*20+N*N*3";
    let hevc = "-c:v libx265 -x265-params log-level=none -pix_fmt yuv420p10le -enc_time_base:v 1:600 lying.mov";
    make(folder.path(), 8, "1", uneven, hevc);
    turn(folder.path(), "lying.mov", "phone.mov");
    let rows = run_in(&folder, "detect phone.mov").expect(0).rows();
    assert_follows_the_face(&rows, 8);
    let times: Vec<f64> = (0..8)
        .map(|n| f64::from(n * 20 + n * n * 3) / 600.0)
        .collect();
    assert_near(&column(&rows, "time"), &times, 1e-6);
    assert_eq!(
        run_in(&folder, "detect phone.mov --every 9 --ignore-orientation")
            .expect(0)
            .rows()[0]["width"],
        128
    );
}

#[test]
fn containers_are_told_by_their_contents_and_frames_may_be_tiny() {
    let folder = empty_folder();
    for (output, name) in [
        ("-f matroska", "a"),
        ("-c:v mpeg4 -q:v 2", "b.avi"),
        ("-c:v libx264", "c.m2ts"),
        ("", "d.webm"),
    ] {
        make(folder.path(), 3, "1", "", &format!("{output} {name}"));
        assert_follows_the_face(
            &run_in(&folder, &format!("detect {name}")).expect(0).rows(),
            3,
        );
    }
    // NUT leaves out the first bytes of a short frame if they are like a start code.
    ffmpeg(
        folder.path(),
        "-f lavfi -i color=0x000001:4x2:r=1000:d=0.3,format=rgb24 -c:v ffv1 tiny.mkv",
    );
    let rows = run_in(&folder, "detect tiny.mkv").expect(0).rows();
    assert_near(
        &column(&rows, "time"),
        &(0..300).map(|n| f64::from(n) / 1000.0).collect::<Vec<_>>(),
        1e-6,
    );
}

#[test]
fn a_clip_that_is_cut_short_is_used_as_far_as_it_goes() {
    let folder = empty_folder();
    let cut = |name: &str, options: &str| {
        make(
            folder.path(),
            20,
            "1",
            "",
            &format!("-g 1 {options} {name}"),
        );
        let bytes = fs::read(folder.path().join(name)).unwrap();
        fs::write(folder.path().join(name), &bytes[..bytes.len() / 2]).unwrap();
        run_in(&folder, &format!("detect {name}"))
    };
    for (name, options) in [
        ("a.mp4", "-movflags +faststart"),
        ("b.mkv", ""),
        ("c.avi", ""),
    ] {
        let rows = cut(name, options)
            .expect(0)
            .says(&[&format!("warning: {name}: the video is cut short")])
            .rows();
        let warned: Vec<_> = rows.iter().map(|row| row["warning"].is_string()).collect();
        assert!(
            (5..15).contains(&rows.len())
                && warned.iter().position(|&has| has) == Some(rows.len() - 1),
            "{rows:?}"
        );
    }
    assert!(
        cut("d.mp4", "").expect(1).rows()[0]["error"]
            .as_str()
            .unwrap()
            .contains("before its index")
    );
}

#[test]
fn a_name_is_only_a_local_files_name() {
    let folder = empty_folder();
    make(folder.path(), 2, "1", "", "a.mp4");
    let names = [
        "-x.mp4",
        "%d.mp4",
        "é b.mp4",
        "concat:a",
        "pipe:0",
        "http:b.mp4",
        "a b\n|c.mp4",
    ];
    let names = &names[..if cfg!(windows) { 3 } else { names.len() }];
    names.iter().for_each(|name| {
        _ = fs::copy(folder.path().join("a.mp4"), folder.path().join(name)).unwrap()
    });
    let ran = detect(["--every=9", "--"])
        .args(names)
        .current_dir(&folder)
        .run()
        .expect(0);
    assert!(ran.paths() == names && ran.rows().iter().all(|row| boxes(row).len() == 1));
}

#[test]
fn a_playlist_opens_nothing() {
    let folder = empty_folder();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    make(folder.path(), 2, "1", "", "a.ts");
    let playlist = |entry: &str| {
        format!("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{entry}\n#EXT-X-ENDLIST\n")
    };
    let remote = playlist(&format!("http://{}/a.ts", server.local_addr().unwrap()));
    let files = [
        ("a.m3u8", &remote),
        ("a.mp4", &remote),
        ("a.avi", &playlist("a.ts")),
        ("a.mkv", &"ffconcat version 1.0\nfile a.ts\n".into()),
    ];
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
        let rows = detect([name]).current_dir(&folder).run().expect(1).rows();
        assert!(rows.len() == 1 && rows[0]["error"].is_string(), "{rows:?}");
    }
    assert!(server.accept().is_err());
}

#[test]
fn a_folders_videos_are_searched_on_request_in_each_format() {
    let folder = folder_of(&["in/a.png", "in/z.png"]);
    make(folder.path(), 2, "1", "", "in/b.MOV");
    fs::write(folder.path().join("in/code.ts"), "let x = 1;").unwrap();
    assert_eq!(
        run_in(&folder, "detect in --format=jsonl")
            .expect(0)
            .paths(),
        ["in/a.png", "in/z.png"]
    );
    let ran = run_in(&folder, "detect in --video --crops out").expect(0);
    assert_eq!(
        ran.paths(),
        ["in/a.png", "in/b.MOV", "in/b.MOV", "in/z.png"]
    );
    assert_eq!(
        files_in(&folder.path().join("out"))[1..3],
        ["b.MOV.frame000000.face1.jpg", "b.MOV.frame000001.face1.jpg"]
    );

    let csv = run_in(&folder, "detect in --video --format=csv")
        .expect(0)
        .out;
    let lines: Vec<_> = csv.lines().collect();
    assert!(
        lines[0].ends_with("score,frame,time,track")
            && lines[1].ends_with(",,,")
            && lines[3].ends_with(",1,0.1,0")
    );
    let plain = run_in(&folder, "detect in/a.png in/b.MOV").expect(0).out;
    assert_eq!(
        plain
            .lines()
            .map(|line| line.split(',').count())
            .collect::<Vec<_>>(),
        [5, 8, 8]
    );
}

#[test]
fn what_cannot_be_searched_gets_one_error() {
    let folder = folder_of(&["a.png"]);
    make(folder.path(), 9, "1", "", "a.mp4");
    ffmpeg(folder.path(), "-i a.mp4 -vn sound.mp4");
    fs::write(folder.path().join("empty.mp4"), "").unwrap();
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
        assert_eq!(
            run_in(&folder, &format!("detect {arguments}"))
                .expect(1)
                .says(&[words])
                .rows()
                .len(),
            1
        );
    }
    let without_ffmpeg = |arguments: &[&str]| {
        detect(arguments)
            .env("PATH", folder.path())
            .current_dir(&folder)
            .run()
    };
    assert_eq!(
        without_ffmpeg(&["a.mp4", "a.png"])
            .expect(1)
            .says(&["apt install ffmpeg"])
            .rows()
            .len(),
        2
    );
    without_ffmpeg(&[".", "--video"])
        .expect(2)
        .says(&["apt install ffmpeg"]);
}

#[test]
fn a_resumed_video_ends_with_the_rows_of_one_run() {
    let folder = folder_of(&["z.png"]);
    make(folder.path(), 24, "not(between(n,2,14))", "", "a.mp4");
    let file = folder.path().join("rows");
    let resume = |flags: &str| {
        run_in(
            &folder,
            &format!("detect a.mp4 z.png -o rows --resume {flags}"),
        )
    };
    resume("").expect(0);
    let whole = fs::read_to_string(&file).unwrap();
    assert!(whole.contains(r#""track":1"#));
    for rows in [1, 9, 17, 23, 24] {
        let end = whole.match_indices('\n').nth(rows - 1).unwrap().0 + 9;
        fs::write(&file, &whole[..end]).unwrap();
        resume("").expect(0);
        assert_eq!(fs::read_to_string(&file).unwrap(), whole, "{rows}");
    }
    resume("--every=1")
        .expect(2)
        .says(&["--every was not given"]);
    // A finished video is not read again.
    detect(["a.mp4", "-o", "rows", "--resume"])
        .env("PATH", "/nowhere")
        .current_dir(&folder)
        .run()
        .expect(0);

    fs::write(&file, whole.split_inclusive('\n').next().unwrap()).unwrap();
    make(folder.path(), 3, "1", "", "a.mp4");
    resume("").expect(1).says(&["has changed", "--update"]);
    resume("--update").expect(0);
    assert_follows_the_face(&rows_in(&file)[..3], 3);
    assert_eq!(rows_in(&file).len(), 4);
}

#[test]
fn a_video_that_is_tried_again_takes_the_place_of_its_error() {
    let folder = folder_of(&["z.png"]);
    run_in(&folder, "detect a.mp4 z.png -o rows --resume").expect(1);
    make(folder.path(), 3, "1", "", "a.mp4");
    run_in(&folder, "detect a.mp4 z.png -o rows --retry-failed").expect(0);
    let rows = rows_in(&folder.path().join("rows"));
    assert_follows_the_face(&rows[..3], 3);
    assert!(rows.len() == 4 && rows[3]["path"] == "z.png");
}

#[test]
fn a_video_that_is_named_twice_or_passed_over_has_the_right_rows() {
    let folder = folder_of(&["in/a.png"]);
    let file = folder.path().join("rows");
    make(folder.path(), 3, "1", "", "in/b.mp4");
    run_in(&folder, "detect in/b.mp4 in/b.mp4 -o rows --resume").expect(0);
    let [rows, stamps] =
        ["rows", "rows.stamps"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap());
    fs::write(
        &file,
        rows.split_inclusive('\n').take(4).collect::<String>(),
    )
    .unwrap();
    fs::write(
        folder.path().join("rows.stamps"),
        stamps.rsplit_once('\n').unwrap().0,
    )
    .unwrap();
    run_in(&folder, "detect in/b.mp4 in/b.mp4 -o rows --resume").expect(0);
    assert_eq!(fs::read_to_string(&file).unwrap(), rows);

    run_in(&folder, "detect in -o rows --update").expect(0);
    assert_eq!(rows_in(&file).len(), 7);
    make(folder.path(), 2, "1", "", "in/b.mp4");
    run_in(&folder, "detect in -o rows --update").expect(0);
    assert_eq!(rows_in(&file).len(), 1);
}

#[test]
fn pixels_that_are_not_square_are_searched_as_they_are_shown() {
    let folder = empty_folder();
    recognition_weights();
    make(folder.path(), 2, "1", "", "-crf 8 square.mp4");
    make(folder.path(), 2, "1", ",scale=128:128", "-crf 8 narrow.mp4");
    make(folder.path(), 2, "1", ",scale=256:64", "-crf 8 flat.mkv");
    make(
        folder.path(),
        2,
        "1",
        ",scale=128:128,transpose=clock",
        "-crf 8 lying.mp4",
    );
    turn(folder.path(), "lying.mp4", "turned.mp4");
    let encoding = |row: &Value| -> Vec<f64> {
        serde_json::from_value(row["faces"][0]["encoding"].clone()).unwrap()
    };
    let square = encoding(
        &run_in(&folder, "detect square.mp4 --encodings")
            .expect(0)
            .rows()[1],
    );
    for name in ["narrow.mp4", "flat.mkv", "turned.mp4"] {
        let rows = run_in(&folder, &format!("detect {name} --encodings --crops out"))
            .expect(0)
            .rows();
        assert_follows_the_face(&rows, 2);
        let distance = encoding(&rows[1])
            .iter()
            .zip(&square)
            .map(|(a, b)| (a - b).powi(2))
            .sum::<f64>()
            .sqrt();
        assert!(
            rows[1]["height"] == 128 && distance < 0.25,
            "{name}: {distance}"
        );
        let (width, height) = image::image_dimensions(
            folder
                .path()
                .join(rows[1]["faces"][0]["crop"].as_str().unwrap()),
        )
        .unwrap();
        assert!(width.abs_diff(height) <= 2);
    }
    run_in(&folder, "detect narrow.mp4 --max-pixels 20000")
        .expect(1)
        .says(&["256×128 pixels is past the limit"]);
}

#[test]
fn a_pixel_aspect_may_change_midway() {
    if !tells_each_frames_aspect() {
        return;
    }
    let folder = empty_folder();
    let mut bytes = Vec::new();
    // The second part has the first one's stored size, and the third its shape.
    for filters in [",scale=128:128", ",crop=128:128:0:0", ""] {
        make(folder.path(), 1, "1", filters, "-an -f h264 part");
        bytes.extend(fs::read(folder.path().join("part")).unwrap());
    }
    fs::write(folder.path().join("a.h264"), bytes).unwrap();
    let rows = run_in(&folder, "detect a.h264").expect(0).rows();
    run_in(&folder, "blur --model=cnn a.h264 -o b.mp4 --style=solid").expect(0);
    ffmpeg(
        folder.path(),
        &format!("-i b.mp4 -vf scale=256:128 {} shown.mp4", every_frame()),
    );
    let copy = frames(folder.path(), "shown.mp4", (256, 128));
    let [top, right, bottom, left] = expected("face.png", 0)[0];
    for (frame, x) in [8, 72, 8].into_iter().enumerate() {
        let place = [top + 8, right + x, bottom + 8, left + x];
        assert!(
            rows[frame]["width"] == 256 && overlap(boxes(&rows[frame])[0], place) > 0.6,
            "{}",
            rows[frame]
        );
        assert!(crate::blur::is_black(&copy[frame], place, 0, 0));
    }
}

#[test]
fn the_track_that_players_show_is_searched() {
    let folder = empty_folder();
    make(folder.path(), 2, "1", "", "face.mp4");
    let tracks = "-map 0 -map 1:v -disposition:v:0 0 -disposition:v:1 default";
    ffmpeg(
        folder.path(),
        &format!(
            "-f lavfi -i color=gray:320x240:d=0.2 -i face.mp4 {tracks} {} a.mp4",
            every_frame()
        ),
    );
    let rows = run_in(&folder, "detect a.mp4").expect(0).rows();
    assert_follows_the_face(&rows, 2);
    assert_eq!(rows[0]["stream"], 1);
    assert_eq!(
        run_in(&folder, "detect --live a.mp4").expect(0).rows()[0]["width"],
        256
    );
}

#[test]
fn rows_of_a_squeezed_picture_give_way_when_a_run_is_resumed() {
    let folder = folder_of(&["0.png"]);
    make(folder.path(), 4, "1", ",scale=128:128", "a.mp4");
    let file = folder.path().join("rows");
    let resume = || run_in(&folder, "detect 0.png a.mp4 -o rows --resume").expect(0);
    resume();
    let whole = fs::read_to_string(&file).unwrap();
    let lines: Vec<&str> = whole.split_inclusive('\n').collect();
    let squeezed = |frame: u32| {
        format!(
            "{{\"path\":\"a.mp4\",\"frame\":{frame},\"time\":0.{frame},\"width\":128,\"height\":128,\"faces\":[]}}\n"
        )
    };
    let released = [lines[0], &squeezed(0), &squeezed(1)].concat();
    // The later ones are from runs that were stopped after they had begun the video anew, and after its end.
    for new_rows in [0, 2, 4] {
        fs::write(&file, released.clone() + &lines[1..][..new_rows].concat()).unwrap();
        resume();
        assert_eq!(fs::read_to_string(&file).unwrap(), whole, "{new_rows}");
    }
}

#[test]
fn steadied_boxes_after_a_resume_are_those_of_one_run() {
    let folder = empty_folder();
    make(folder.path(), 12, "not(between(n,5,6))", "", "a.mp4");
    let file = folder.path().join("rows");
    let resume = || {
        run_in(
            &folder,
            "detect a.mp4 -o rows --resume --smooth --crops out",
        )
        .expect(0)
    };
    resume();
    let whole = fs::read_to_string(&file).unwrap();
    let first_crop = folder.path().join("out/a.mp4.frame000000.face1.jpg");
    let saved = || first_crop.metadata().unwrap().modified().unwrap();
    let first_saved = saved();
    for rows in [3, 6, 9] {
        fs::write(
            &file,
            whole.split_inclusive('\n').take(rows).collect::<String>(),
        )
        .unwrap();
        resume();
        assert_eq!(fs::read_to_string(&file).unwrap(), whole, "{rows}");
    }
    assert_eq!(saved(), first_saved);
}
