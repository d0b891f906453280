//! `--live`, MJPEG files and smoothing, through the real ffmpeg. `benches/live.py` measures how soon rows come.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use faceloc::{Detector, Device, Tracker};
use serde_json::Value;

use crate::clips::*;
use crate::support::*;

/// Sends `a.mp4` at its own pace.
fn camera(folder: &Path, output: &str) -> Child {
    let line = format!("-v quiet -re -i a.mp4 -an {output} -flush_packets 1 -");
    Command::new("ffmpeg")
        .args(line.split(' '))
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

/// Whichever frames were dropped, each row has its own frame's face, and the last is there.
#[track_caller]
fn assert_follows_the_face(rows: &[Value], count: i64) {
    let frames: Vec<i64> = rows
        .iter()
        .map(|row| row["frame"].as_i64().unwrap())
        .collect();
    assert!(
        frames.is_sorted_by(|a, b| a < b) && frames.last() == Some(&(count - 1)),
        "{frames:?}"
    );
    let [top, right, bottom, left] = expected("face.png", 0)[0];
    for (frame, row) in frames.into_iter().zip(rows) {
        let x = 8 + SPEED * frame;
        assert!(
            overlap(boxes(row)[0], [top + 8, right + x, bottom + 8, left + x]) > 0.6,
            "{row}"
        );
        assert!(
            row["faces"][0]["track"] == 0 && row["time"].is_f64(),
            "{row}"
        );
    }
}

#[test]
fn a_paced_pipe_of_any_usual_kind_gets_rows() {
    let folder = empty_folder();
    make(folder.path(), 10, "1", "", "a.mp4");
    for output in [
        "-c copy -f mpegts",
        "-c:v rawvideo -f nut",
        "-q:v 2 -f mjpeg",
        "-q:v 2 -f mpjpeg",
        "-c copy -f h264",
        "-f yuv4mpegpipe",
    ] {
        let mut camera = camera(folder.path(), output);
        let ran = faceloc()
            .args(["detect", "--live", "-"])
            .stdin(camera.stdout.take().unwrap())
            .run()
            .expect(0);
        assert_follows_the_face(&ran.rows(), 10);
        assert!(
            camera.wait().unwrap().success() && ran.paths()[0] == "-" && ran.err.is_empty(),
            "{output}: {}",
            ran.err
        );
    }
}

#[test]
fn a_row_comes_before_the_next_frame_and_stale_frames_are_dropped() {
    let folder = empty_folder();
    make(folder.path(), 1, "1", "", "a.mp4");
    let stream = ffmpeg(folder.path(), "-i a.mp4 -f yuv4mpegpipe -");
    let (header, frame) =
        stream.split_at(stream.iter().position(|&byte| byte == b'\n').unwrap() + 1);
    let mut live = detect(["--live", "-", "--upsample=2"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut frames = live.stdin.take().unwrap();
    let rows = BufReader::new(live.stdout.take().unwrap());
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || rows.lines().try_for_each(|line| sender.send(line.unwrap())));
    let next = || {
        receiver
            .recv_timeout(std::time::Duration::from_secs(60))
            .ok()
    };
    let number = |line: String| {
        serde_json::from_str::<Value>(&line).unwrap()["frame"]
            .as_u64()
            .unwrap()
    };

    // ffmpeg looks at the first few before it gives any.
    frames
        .write_all(&[header, &frame.repeat(3)].concat())
        .unwrap();
    while number(next().unwrap()) < 2 {}
    for expected in 3..6 {
        frames.write_all(frame).unwrap();
        assert_eq!(number(next().unwrap()), expected);
    }
    frames.write_all(&frame.repeat(500)).unwrap();
    drop(frames);
    let rest: Vec<u64> = std::iter::from_fn(next).map(number).collect();
    assert!(
        rest.len() < 250 && rest.last() == Some(&505) && live.wait().unwrap().success(),
        "{rest:?}"
    );
}

/// The address of a server that answers every request with `body`.
fn serve(kind: &'static str, body: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let header = format!(
                "HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {}\r\n\r\n",
                body.len()
            );
            let _ = client
                .read(&mut [0; 4096])
                .and_then(|_| client.write_all(&[header.as_bytes(), &body].concat()));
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
    make(folder.path(), 10, "1", "", "a.mp4");
    let server = serve(
        "multipart/x-mixed-replace;boundary=ffmpeg",
        ffmpeg(folder.path(), "-i a.mp4 -q:v 2 -f mpjpeg -"),
    );
    let ran = live_at(&format!("http://me:secret@{server}/cam")).expect(0);
    assert_follows_the_face(&ran.rows(), 10);
    assert_eq!(ran.paths()[0], format!("http://me:***@{server}/cam"));

    detect([format!("http://{server}/cam")])
        .run()
        .expect(1)
        .says(&["--live"]);
    for scheme in ["http", "rtsp"] {
        let ran = live_at(&format!(
            "{scheme}://me:secret@127.0.0.1:9/cam?a=b&pwd=secret"
        ))
        .expect(1)
        .says(&["pwd=***: "]);
        assert!(!(ran.out + &ran.err).contains("secret"));
    }
}

#[test]
fn a_stream_cannot_lead_to_a_file() {
    let folder = empty_folder();
    make(folder.path(), 3, "1", "", "a.ts");
    let playlist = format!(
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nfile://{}/a.ts\n#EXT-X-ENDLIST\n",
        folder.path().display()
    );
    let server = serve("application/vnd.apple.mpegurl", playlist.clone().into());
    assert!(live_at(&format!("http://{server}/a.m3u8")).expect(1).rows()[0]["error"].is_string());
    detect(["--live", "-"])
        .run_on(playlist.as_bytes())
        .expect(1);
    live_at("file:///a.ts").expect(2).says(&["rtsp"]);
}

#[cfg(unix)]
#[test]
fn a_source_that_is_none_is_named() {
    let folder = folder_of(&["in/a.png"]);
    run_in(&folder, "detect --live")
        .expect(2)
        .says(&["one source"]);
    run_in(&folder, "detect --live in")
        .expect(2)
        .says(&["folder"]);
    run_in(&folder, "detect --live missing")
        .expect(2)
        .says(&["missing"]);
    run_in(&folder, "detect --live 250")
        .expect(2)
        .says(&["/dev/video250"]);
    run_in(&folder, "detect --live /dev/null")
        .expect(1)
        .says(&["/dev/null", "ffmpeg says"]);
    run_in(&folder, "detect --live - -o rows --resume").expect(2);
}

#[test]
fn a_file_is_played_and_each_run_keeps_its_own_crops() {
    let folder = empty_folder();
    make(folder.path(), 5, "1", "", "a.mp4");
    let mut crops = Vec::new();
    for _ in 0..2 {
        let rows = run_in(&folder, "detect --live a.mp4 --crops=out")
            .expect(0)
            .rows();
        assert_follows_the_face(&rows, 5);
        crops.extend(
            rows.iter()
                .map(|row| row["faces"][0]["crop"].as_str().unwrap()["out/".len()..].to_owned()),
        );
    }
    crops.sort();
    assert_eq!(files_in(&folder.path().join("out")), crops);
    assert!(
        run_in(&folder, "detect --live a.mp4 --format=csv")
            .expect(0)
            .out
            .starts_with("path,top,right,bottom,left,score,frame,time,track\n")
    );
}

#[test]
fn an_mjpeg_file_is_a_video_and_warns_under_a_photos_name() {
    let folder = empty_folder();
    make(folder.path(), 5, "1", "", "a.mp4");
    ffmpeg(
        folder.path(),
        "-i a.mp4 -q:v 2 -f mjpeg a.mjpeg -q:v 2 -f mpjpeg b.MJPG",
    );
    for name in ["a.mjpeg", "b.MJPG"] {
        let rows = run_in(&folder, &format!("detect {name}")).expect(0).rows();
        assert!(
            rows.len() == 5 && rows[4].get("warning").is_none(),
            "{name}"
        );
        assert_follows_the_face(&rows, 5);
    }
    assert!(run_in(&folder, "detect .").expect(0).out.is_empty());
    assert_eq!(
        run_in(&folder, "detect . --video").expect(0).rows().len(),
        15
    );
    fs::rename(folder.path().join("a.mjpeg"), folder.path().join("a.jpg")).unwrap();
    run_in(&folder, "detect a.jpg")
        .expect(0)
        .says(&["MJPEG video", ".mjpeg"]);
    assert!(
        detect([fixture("formats/two.mpo")]).run().expect(0).rows()[0]
            .get("warning")
            .is_none()
    );
}

fn largest_step(boxes: &[[i64; 4]]) -> i64 {
    boxes
        .windows(2)
        .flat_map(|pair| (0..4).map(|edge| (pair[0][edge] - pair[1][edge]).abs()))
        .max()
        .unwrap()
}

#[test]
fn smoothing_holds_a_box_that_flips_in_the_command_as_in_the_library() {
    let folder = empty_folder();
    fs::copy(
        root().join("samples/grace_hopper.jpg"),
        folder.path().join("a.jpg"),
    )
    .unwrap();
    // A camera that trembles by a few pixels.
    ffmpeg(
        folder.path(),
        "-loop 1 -r 30 -i a.jpg -frames:v 30 -vf crop=280:280:x='130+5*sin(n*2)':y='90+5*sin(n*3)' -c:v ffv1 a.mkv",
    );
    let of = |flags: &str| -> Vec<_> {
        run_in(&folder, &format!("detect a.mkv {flags}"))
            .expect(0)
            .rows()
            .iter()
            .map(|row| boxes(row)[0])
            .collect()
    };
    let raw = of("");
    let steady = of("--smooth");
    assert!(
        largest_step(&raw) >= 15 && largest_step(&steady) <= 3,
        "{raw:?} {steady:?}"
    );

    let detector = Detector::builder()
        .device(Device::Cpu)
        .weights(weights())
        .build()
        .unwrap();
    let mut tracker = Tracker::new().smooth(true);
    let timed = frames(folder.path(), "a.mkv", (280, 280))
        .into_iter()
        .zip(times(&probe(folder.path(), "a.mkv"), "video"));
    for ((frame, seconds), expected) in timed.zip(steady) {
        let tracked = tracker
            .follow(detector.face_locations(&frame, 0).unwrap(), seconds)
            .remove(0);
        let faceloc::Face {
            top,
            right,
            bottom,
            left,
            ..
        } = tracked.face;
        assert_eq!(
            (tracked.track, [top, right, bottom, left].map(i64::from)),
            (0, expected)
        );
    }
}

#[cfg(unix)]
#[test]
fn ffmpeg_ends_with_a_run_that_is_stopped_while_its_source_is_quiet() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut live = detect([
        "--live",
        &format!("tcp://{}", listener.local_addr().unwrap()),
    ])
    .spawn()
    .unwrap();
    let (mut connection, _) = listener.accept().unwrap();
    Command::new("sh")
        .args(["-c", &format!("kill {}", live.id())])
        .run()
        .expect(0);
    assert_eq!(live.wait().unwrap().code(), None);
    connection
        .set_read_timeout(Some(std::time::Duration::from_secs(60)))
        .unwrap();
    assert_eq!(connection.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_piped_mp4_is_told_from_a_stream() {
    let folder = empty_folder();
    ffmpeg(folder.path(), "-f lavfi -i testsrc2=d=2 -qp 0 a.mp4");
    detect(["--live", "-"])
        .run_on(&fs::read(folder.path().join("a.mp4")).unwrap())
        .expect(1)
        .says(&["give its name"]);
}

/// The last row of a stream of these parts, each of one frame in bare H.264 with its own filters.
fn last_row_of(parts: &[&str]) -> Value {
    let folder = empty_folder();
    let mut stream = Vec::new();
    for filters in parts {
        make(folder.path(), 1, "1", filters, "-an -f h264 part");
        stream.extend(fs::read(folder.path().join("part")).unwrap());
    }
    detect(["--live", "-"])
        .run_on(&stream)
        .expect(0)
        .rows()
        .pop()
        .unwrap()
}

#[test]
fn a_live_frame_is_never_stretched() {
    let [top, right, bottom, left] = expected("face.png", 0)[0];
    for (parts, x) in [
        (["", ",crop=128:128:0:0"], 72),
        (["", ",scale=512:256"], 8),
        ([",scale=86:128"; 2], 8),
    ] {
        let row = last_row_of(&parts);
        assert!(
            row["frame"] == 1 && row["width"] == 256 && row["height"] == 128,
            "{row}"
        );
        assert!(
            overlap(boxes(&row)[0], [top + 8, right + x, bottom + 8, left + x]) > 0.6,
            "{row}"
        );
    }
}

#[test]
fn a_live_frame_is_deinterlaced() {
    // The second field is black, so the face is striped until that field is gone.
    let stripes = ",geq=lum='if(mod(Y,2),16,lum(X,Y))':cb='cb(X,Y)':cr='cr(X,Y)',setfield=tff";
    let folder = empty_folder();
    make(
        folder.path(),
        1,
        "1",
        stripes,
        "-flags +ildct+ilme -crf 8 -an -f h264 a.h264",
    );
    run_in(&folder, "detect --live a.h264 --annotate out --threshold 9").expect(0);
    let out = folder.path().join("out");
    let shown = faceloc::load_image(out.join(&files_in(&out)[0])).unwrap();
    assert!(
        (60..64).all(|y| shown[(200, y)][1] > 140),
        "{:?}",
        shown[(200, 61)]
    );
}
