//! `--live`, MJPEG files and smoothing, through the real ffmpeg.
//!
//! `benches/live.py` measures how soon rows come.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use faceloc::{Detector, Device, Rect, Tracker};
use serde_json::Value;
use tempfile::TempDir;

use crate::clips::*;
use crate::support::*;

const PATIENCE: Duration = Duration::from_secs(60);

/// Sends `a.mp4` to its standard output, at its own pace and with these options.
fn start_camera(folder: &TempDir, options: &str) -> Child {
    let line = format!("-v quiet -re -i a.mp4 -an {options} -flush_packets 1 -");
    Command::new("ffmpeg")
        .args(line.split(' '))
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

fn frame_number(row: &Value) -> usize {
    row["frame"].as_u64().unwrap() as usize
}

/// Asserts that each row has its own frame's face, whichever frames were dropped, and that the last
/// of `count` frames has a row.
#[track_caller]
fn assert_follows_the_face(rows: &[Value], count: usize) {
    let frames: Vec<usize> = rows.iter().map(frame_number).collect();
    assert!(frames.is_sorted_by(|a, b| a < b), "{frames:?}");
    assert_eq!(frames.last(), Some(&(count - 1)));
    for row in rows {
        assert_face_at(row, face_in_frame(frame_number(row)));
        assert_eq!(row["faces"][0]["track"], 0, "{row}");
        assert!(row["time"].is_f64(), "{row}");
    }
}

#[test]
fn a_paced_pipe_of_any_usual_kind_gets_rows() {
    let folder = empty_folder();
    folder.make(Clip::of(10), "a.mp4");
    for options in [
        "-c copy -f mpegts",
        "-c:v rawvideo -f nut",
        "-q:v 2 -f mjpeg",
        "-q:v 2 -f mpjpeg",
        "-c copy -f h264",
        "-f yuv4mpegpipe",
    ] {
        let mut camera = start_camera(&folder, options);
        let pipe = camera.stdout.take().unwrap();
        let ran = folder
            .command("detect --live -")
            .stdin(pipe)
            .run()
            .expect(0);
        assert!(camera.wait().unwrap().success(), "{options}");
        assert_follows_the_face(&ran.rows(), 10);
        assert_eq!(ran.paths()[0], "-");
        assert_eq!(ran.err, "", "{options}");
    }
}

/// Hands on the frame number of each row as soon as it is printed.
fn watch_rows(stdout: ChildStdout) -> Receiver<usize> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        for line in BufReader::new(stdout).lines() {
            let row = serde_json::from_str(&line.unwrap()).unwrap();
            sender.send(frame_number(&row)).unwrap();
        }
    });
    receiver
}

#[test]
fn a_row_comes_before_the_next_frame_and_stale_frames_are_dropped() {
    let folder = empty_folder();
    folder.make(Clip::of(1), "a.mp4");
    let stream = folder.ffmpeg("-i a.mp4 -f yuv4mpegpipe -");
    let (header, frame) = stream.split_at(find(&stream, b"\n").unwrap() + 1);
    let mut live = detect(["--live", "-", "--upsample=2"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut pipe = live.stdin.take().unwrap();
    let rows = watch_rows(live.stdout.take().unwrap());
    let next_row = || rows.recv_timeout(PATIENCE).ok();

    // ffmpeg looks at the first few frames before it gives any.
    let first_frames = [header, &frame.repeat(3)].concat();
    pipe.write_all(&first_frames).unwrap();
    while next_row().unwrap() < 2 {}
    for number in 3..6 {
        pipe.write_all(frame).unwrap();
        assert_eq!(next_row(), Some(number));
    }

    pipe.write_all(&frame.repeat(500)).unwrap();
    drop(pipe);
    let rest: Vec<usize> = std::iter::from_fn(next_row).collect();
    assert!(rest.len() < 250, "{rest:?}");
    assert_eq!(rest.last(), Some(&505));
    assert!(live.wait().unwrap().success());
}

/// Starts a server that answers every request with `body`, and returns its address.
fn serve(content_type: &str, body: &[u8]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let headers = format!(
        "Content-Type: {content_type}\r\nContent-Length: {}",
        body.len()
    );
    let response = [
        format!("HTTP/1.1 200 OK\r\n{headers}\r\n\r\n").as_bytes(),
        body,
    ]
    .concat();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            if client.read(&mut [0; 4096]).is_ok() {
                let _ = client.write_all(&response);
            }
        }
    });
    address
}

fn live_at(address: &str) -> Ran {
    detect(["--live", address]).env_remove("http_proxy").run()
}

#[test]
fn an_address_is_read_and_its_password_is_never_shown() {
    let folder = empty_folder();
    folder.make(Clip::of(10), "a.mp4");
    let mjpeg = folder.ffmpeg("-i a.mp4 -q:v 2 -f mpjpeg -");
    let server = serve("multipart/x-mixed-replace;boundary=ffmpeg", &mjpeg);
    let ran = live_at(&format!("http://me:secret@{server}/cam")).expect(0);
    assert_follows_the_face(&ran.rows(), 10);
    assert_eq!(ran.paths()[0], format!("http://me:***@{server}/cam"));

    let without_flag = detect([format!("http://{server}/cam")]).run();
    without_flag.expect(1).says(&["--live"]);

    for scheme in ["http", "rtsp"] {
        let closed = format!("{scheme}://me:secret@127.0.0.1:9/cam?a=b&pwd=secret");
        let ran = live_at(&closed).expect(1).says(&["pwd=***: "]);
        assert!(!ran.out.contains("secret") && !ran.err.contains("secret"));
    }
}

#[test]
fn a_stream_cannot_lead_to_a_file() {
    let folder = empty_folder();
    folder.make(Clip::of(3), "a.ts");
    let playlist = playlist_of(&format!("file://{}/a.ts", folder.path().display()));
    let server = serve("application/vnd.apple.mpegurl", playlist.as_bytes());
    let from_server = live_at(&format!("http://{server}/a.m3u8")).expect(1);
    assert!(from_server.rows()[0]["error"].is_string());

    let from_pipe = detect(["--live", "-"]).run_on(playlist.as_bytes());
    from_pipe.expect(1);
    live_at("file:///a.ts").expect(2).says(&["rtsp"]);
}

#[cfg(unix)]
#[test]
fn a_source_that_is_none_is_named() {
    let folder = folder_of(&["in/a.png"]);
    let live = |source: &str| folder.run(&format!("detect --live {source}"));
    live("").expect(2).says(&["one source"]);
    live("in").expect(2).says(&["folder"]);
    live("missing").expect(2).says(&["missing"]);
    live("250").expect(2).says(&["/dev/video250"]);
    live("/dev/null")
        .expect(1)
        .says(&["/dev/null", "ffmpeg says"]);
    live("- -o rows --resume").expect(2);
}

#[test]
fn a_file_is_played_and_each_run_keeps_its_own_crops() {
    let folder = empty_folder();
    folder.make(Clip::of(5), "a.mp4");
    let mut crops = Vec::new();
    for _ in 0..2 {
        let rows = folder.rows_of("--live a.mp4 --crops=out");
        assert_follows_the_face(&rows, 5);
        for row in rows {
            let crop = row["faces"][0]["crop"].as_str().unwrap();
            crops.push(crop.strip_prefix("out/").unwrap().to_owned());
        }
    }
    crops.sort();
    assert_eq!(folder.files_in("out"), crops);

    let csv = folder.run("detect --live a.mp4 --format=csv").expect(0).out;
    assert!(csv.starts_with("path,top,right,bottom,left,score,frame,time,track\n"));
}

#[test]
fn an_mjpeg_file_is_a_video_and_warns_under_a_photos_name() {
    let folder = empty_folder();
    folder.make(Clip::of(5), "a.mp4");
    folder.ffmpeg("-i a.mp4 -q:v 2 -f mjpeg a.mjpeg -q:v 2 -f mpjpeg b.MJPG");
    for name in ["a.mjpeg", "b.MJPG"] {
        let rows = folder.rows_of(name);
        assert_eq!(rows.len(), 5, "{name}");
        assert_eq!(rows[4].get("warning"), None, "{name}");
        assert_follows_the_face(&rows, 5);
    }
    assert_eq!(folder.run("detect .").expect(0).out, "");
    assert_eq!(folder.rows_of(". --video").len(), 15);

    folder.rename("a.mjpeg", "a.jpg");
    let as_photo = folder.run("detect a.jpg").expect(0);
    as_photo.says(&["MJPEG video", ".mjpeg"]);

    // A photo with a second picture in it is no video.
    let stereo_photo = detect([fixture("formats/two.mpo")]).run().expect(0);
    assert_eq!(stereo_photo.rows()[0].get("warning"), None);
}

/// The farthest that any edge moves from one box to the next.
fn largest_step(boxes: &[Rect<i64>]) -> i64 {
    let edge_steps = |(a, b): (&Rect<i64>, &Rect<i64>)| {
        [
            a.left - b.left,
            a.top - b.top,
            a.right - b.right,
            a.bottom - b.bottom,
        ]
    };
    let steps = boxes.iter().zip(&boxes[1..]).flat_map(edge_steps);
    steps.map(i64::abs).max().unwrap()
}

#[test]
fn smoothing_holds_a_box_that_flips_in_the_command_as_in_the_library() {
    let folder = empty_folder();
    folder.put("a.jpg", root().join("samples/grace_hopper.jpg"));
    let trembling = "crop=280:280:x='130+5*sin(n*2)':y='90+5*sin(n*3)'";
    let input = "-loop 1 -r 30 -i a.jpg -frames:v 30";
    folder.ffmpeg(&format!("{input} -vf {trembling} -c:v ffv1 a.mkv"));
    let boxes_with = |flags: &str| -> Vec<Rect<i64>> {
        let rows = folder.rows_of(&format!("a.mkv {flags}"));
        rows.iter().map(first_face).collect()
    };
    let raw = boxes_with("");
    let steady = boxes_with("--smooth");
    assert!(largest_step(&raw) >= 15, "{raw:?}");
    assert!(largest_step(&steady) <= 3, "{steady:?}");

    let builder = Detector::builder().device(Device::Cpu).weights(weights());
    let detector = builder.build().unwrap();
    let mut tracker = Tracker::new().smooth(true);
    let frames = folder.frames("a.mkv", [280, 280]);
    let times = folder.frame_times("a.mkv");
    for (number, of_command) in steady.into_iter().enumerate() {
        let faces = detector.face_locations(&frames[number], 0).unwrap();
        let tracked = tracker.follow(faces, times[number]).remove(0);
        assert_eq!(tracked.track, 0);
        assert_eq!(tracked.face.rect().map(i64::from), of_command);
    }
}

#[cfg(unix)]
#[test]
fn ffmpeg_ends_with_a_run_that_is_stopped_while_its_source_is_quiet() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("tcp://{}", listener.local_addr().unwrap());
    let mut live = detect(["--live", &address]).spawn().unwrap();
    let (mut connection, _) = listener.accept().unwrap();

    let kill = format!("kill {}", live.id());
    Command::new("sh").args(["-c", &kill]).run().expect(0);
    assert_eq!(live.wait().unwrap().code(), None);
    // The connection closes only when ffmpeg has ended too.
    connection.set_read_timeout(Some(PATIENCE)).unwrap();
    assert_eq!(connection.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_piped_mp4_is_told_from_a_stream() {
    let folder = empty_folder();
    folder.ffmpeg("-f lavfi -i testsrc2=d=2 -qp 0 a.mp4");
    let ran = detect(["--live", "-"]).run_on(&folder.bytes("a.mp4"));
    ran.expect(1).says(&["give its name"]);
}

#[test]
fn a_live_frame_is_never_stretched() {
    let folder = empty_folder();
    for (filters_of_frames, bar_width) in [
        (["", "crop=128:128:0:0"], 64),
        (["", "scale=512:256"], 0),
        (["scale=86:128"; 2], 0),
    ] {
        let stream = folder.h264_of(&filters_of_frames);
        let ran = detect(["--live", "-"]).run_on(&stream).expect(0);
        let row = ran.rows().pop().unwrap();
        assert_eq!(row["frame"], 1, "{row}");
        assert!(row["width"] == 256 && row["height"] == 128, "{row}");
        assert_face_at(&row, face_in_frame(0).shifted(bar_width, 0));
    }
}

#[test]
fn a_live_frame_is_deinterlaced() {
    // The second field is black, so the picture is striped until that field is gone.
    let stripes = "geq=lum='if(mod(Y,2),16,lum(X,Y))':cb='cb(X,Y)':cr='cr(X,Y)',setfield=tff";
    let folder = empty_folder();
    let interlaced = "-flags +ildct+ilme -crf 8 -an -f h264 a.h264";
    folder.make(Clip::of(1).filtered(stripes), interlaced);
    folder.rows_of("--live a.h264 --annotate out --threshold 9");
    let shown = folder.image(&format!("out/{}", folder.files_in("out")[0]));
    for y in 60..64 {
        assert!(is_ground(shown[(200, y)]), "{:?}", shown[(200, y)]);
    }
}
