//! Makes videos with the real ffmpeg, and looks into files with ffprobe and exiftool.

use std::path::Path;
use std::process::Command;

use image::RgbImage;
use serde_json::Value;

use crate::support::*;

/// The face moves this many pixels to the right in each frame.
pub const SPEED: i64 = 4;

/// Runs a program in `folder`, on arguments with no spaces in them.
pub fn tool(folder: &Path, line: &str) -> Vec<u8> {
    if cfg!(windows) {
        return tool_of_linux(folder, line);
    }
    let mut words = line.split_whitespace();
    let output = Command::new(words.next().unwrap())
        .args(words)
        .current_dir(folder)
        .output();
    let output = output.expect("these tests need ffmpeg and exiftool");
    assert!(
        output.status.success(),
        "{line}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

/// Wine starts a program of Linux, but can neither read its output nor wait for it. So both go through files.
fn tool_of_linux(folder: &Path, line: &str) -> Vec<u8> {
    let work = empty_folder();
    let of_linux = |path: &Path| with_slashes(&path.to_str().unwrap().replacen("Z:", "", 1));
    let words: Vec<String> = line
        .split_whitespace()
        .map(|word| format!("'{}'", word.replace('\'', r"'\''")))
        .collect();
    let to = of_linux(work.path());
    let from = of_linux(folder);
    let script = format!(
        "cd '{from}'; PATH=/usr/bin {} >{to}/out 2>{to}/err </dev/null; echo $? >{to}/code",
        words.join(" ")
    );
    std::fs::write(work.path().join("script"), script).unwrap();
    Command::new("cmd")
        .args(["/c", "start", "/unix", "/bin/sh", &format!("{to}/script")])
        .status()
        .unwrap();
    let read = |name: &str| std::fs::read(work.path().join(name)).unwrap_or_default();
    wait_until(|| read("code").ends_with(b"\n"));
    assert_eq!(
        read("code"),
        b"0\n",
        "{line}: {}",
        String::from_utf8_lossy(&read("err"))
    );
    read("out")
}

pub fn ffmpeg(folder: &Path, arguments: &str) -> Vec<u8> {
    tool(folder, &format!("ffmpeg -v error -y {arguments}"))
}

/// The option that keeps each frame and its time.
pub fn every_frame() -> &'static str {
    let help = tool(Path::new("."), "ffmpeg -h long");
    if String::from_utf8_lossy(&help).contains("-fps_mode") {
        "-fps_mode passthrough"
    } else {
        "-vsync passthrough"
    }
}

/// From release 7 on, ffmpeg gives every frame the pixel aspect of the first.
pub fn tells_each_frames_aspect() -> bool {
    let version = String::from_utf8(tool(Path::new("."), "ffmpeg -version")).unwrap();
    ["4.", "5.", "6."]
        .iter()
        .any(|release| version.starts_with(&format!("ffmpeg version {release}")))
}

/// Makes a video of 256×128 pixels at 10 frames a second, with a tone. The face shows in the frames `n` for which `shown`
/// holds. `filters` follow that, and `output` is the rest of the command line.
pub fn make(folder: &Path, frames: usize, shown: &str, filters: &str, output: &str) {
    std::fs::copy(fixture("face.png"), folder.join(".face.png")).unwrap();
    let seconds = frames as f64 / 10.0;
    let inputs = format!(
        "-f lavfi -i color=0x30a060:256x128:r=10:d={seconds} -i .face.png -f lavfi -i sine=d={seconds}"
    );
    let graph = format!("[0][1]overlay=x='8+{SPEED}*round(10*t)':y=8:enable='{shown}'{filters}[v]");
    ffmpeg(
        folder,
        &format!(
            "{inputs} -filter_complex {graph} -map [v] -map 2 {} {output}",
            every_frame()
        ),
    );
}

/// Gives `from` a turn in its header, as a phone does, so that it plays a quarter counterclockwise.
pub fn turn(folder: &Path, from: &str, to: &str) {
    std::fs::copy(folder.join(from), folder.join(to)).unwrap();
    tool(
        folder,
        &format!("exiftool -overwrite_original -Rotation=270 {to}"),
    );
}

/// ffprobe's `streams`, `format` and `frames`.
pub fn probe(folder: &Path, name: &str) -> Value {
    let json = tool(
        folder,
        &format!("ffprobe -v error -of json -show_streams -show_format -show_frames {name}"),
    );
    serde_json::from_slice(&json).unwrap()
}

pub fn number(text: &Value) -> f64 {
    text.as_str().unwrap().parse().unwrap()
}

/// The time of each frame of a kind, from the file's start.
pub fn times(probed: &Value, kind: &str) -> Vec<f64> {
    let frames = probed["frames"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|frame| frame["media_type"] == kind);
    frames
        .map(|frame| {
            number(&frame["best_effort_timestamp_time"]) - number(&probed["format"]["start_time"])
        })
        .collect()
}

#[track_caller]
pub fn assert_near(got: &[f64], want: &[f64], within: f64) {
    assert!(
        got.len() == want.len() && got.iter().zip(want).all(|(a, b)| (a - b).abs() <= within),
        "{got:?} {want:?}"
    );
}

/// The upright frames.
pub fn frames(folder: &Path, name: &str, (width, height): (u32, u32)) -> Vec<RgbImage> {
    let bytes = ffmpeg(
        folder,
        &format!("-i {name} {} -f rawvideo -pix_fmt rgb24 -", every_frame()),
    );
    let frame = |pixels: &[u8]| RgbImage::from_raw(width, height, pixels.into()).unwrap();
    bytes
        .chunks((3 * width * height) as usize)
        .map(frame)
        .collect()
}

/// All tags of a file, as numbers and structures.
pub fn tags(folder: &Path, name: &str) -> Value {
    let mut all: Value = serde_json::from_slice(&tool(
        folder,
        &format!("exiftool -json -n -struct -ee {name}"),
    ))
    .unwrap();
    all[0].take()
}

/// Runs faceloc in `folder`.
pub fn run_in(folder: impl AsRef<Path>, line: &str) -> Ran {
    faceloc()
        .args(line.split_whitespace())
        .current_dir(folder)
        .run()
}
