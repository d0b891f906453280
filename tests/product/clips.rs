//! Makes videos with the real ffmpeg, and looks into files with ffprobe and exiftool.
//!
//! Command lines are split at spaces here, so no argument may have one.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use faceloc::Rect;
use image::{Rgb, RgbImage, RgbaImage, imageops};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::*;

/// The width and height of a [`Clip`], unless its filters change them.
pub const CLIP_SIZE: [u32; 2] = [256, 128];

/// In a clip's first frame, `face.png` is this many pixels from the left and from the top.
const FACE_OFFSET: i64 = 8;

/// The face moves this many pixels to the right in each frame.
const FACE_SPEED: i64 = 4;

/// The width and height of [`photo`].
pub const PHOTO_SIZE: [u32; 2] = [320, 128];

/// The tags with which exiftool makes an MP4 a 360° video.
pub const SPHERICAL_TAGS: &str = "-XMP-GSpherical:Spherical=true -XMP-GSpherical:Stitched=true \
                                  -XMP-GSpherical:StitchingSoftware=Secret \
                                  -XMP-GSpherical:ProjectionType=equirectangular";

/// A video of a face that moves over a green ground at 10 frames a second, with a tone.
#[derive(Clone, Copy)]
pub struct Clip<'a> {
    frames: usize,
    shown: &'a str,
    filters: &'a str,
}

impl<'a> Clip<'a> {
    pub fn of(frames: usize) -> Self {
        Self {
            frames,
            shown: "1",
            filters: "",
        }
    }

    /// Shows the face only in the frames `n` for which this expression of ffmpeg's holds.
    pub fn with_face_if(self, shown: &'a str) -> Self {
        Self { shown, ..self }
    }

    pub fn without_face(self) -> Self {
        self.with_face_if("0")
    }

    /// Sends the finished frames through these filters of ffmpeg's.
    pub fn filtered(self, filters: &'a str) -> Self {
        Self { filters, ..self }
    }
}

/// Shorthands for making and reading videos and tags in a test's folder.
pub trait MediaFolder: TestFolder {
    fn save_rgba(&self, name: &str, image: &RgbaImage) {
        image.save(self.at(name)).unwrap();
    }

    /// Reads an image with its transparency, as the `image` crate does.
    fn rgba_image(&self, name: &str) -> RgbaImage {
        image::open(self.at(name)).unwrap().into_rgba8()
    }

    /// The rows of a `faceloc detect` that has to succeed.
    #[track_caller]
    fn rows_of(&self, arguments: &str) -> Vec<Value> {
        self.run(&format!("detect {arguments}")).expect(0).rows()
    }

    /// Runs `faceloc blur` with the CNN, whose weights are always at hand.
    fn blur(&self, arguments: &str) -> Ran {
        self.run(&format!("blur --model=cnn {arguments}"))
    }

    fn tool(&self, line: &str) -> Vec<u8> {
        tool(&self.at(""), line)
    }

    fn ffmpeg(&self, arguments: &str) -> Vec<u8> {
        ffmpeg(&self.at(""), arguments)
    }

    /// Changes a file's tags with exiftool.
    fn set_tags(&self, name: &str, tags: &str) {
        self.tool(&format!("exiftool -overwrite_original {tags} {name}"));
    }

    fn tags(&self, name: &str) -> Value {
        tags(&self.at(""), name)
    }

    /// Makes a clip. `output` is its name, after any of ffmpeg's options for it.
    fn make(&self, clip: Clip<'_>, output: &str) {
        let filters = match clip.filters {
            "" => String::new(),
            filters => format!(",{filters}"),
        };
        make(&self.at(""), clip.frames, clip.shown, &filters, output);
    }

    /// Joins single frames of bare H.264, each of which has gone through filters of its own.
    fn h264_of(&self, filters_of_frames: &[&str]) -> Vec<u8> {
        let mut stream = Vec::new();
        for filters in filters_of_frames {
            self.make(Clip::of(1).filtered(filters), "-an -f h264 part");
            stream.extend(self.bytes("part"));
        }
        stream
    }

    /// Copies a video with a note in its header, as a phone writes one, that makes players turn it
    /// a quarter counterclockwise.
    fn turn(&self, from: &str, to: &str) {
        self.put(to, self.at(from));
        self.set_tags(to, "-Rotation=270");
    }

    /// ffprobe's `streams`, `format` and `frames`.
    fn probe(&self, name: &str) -> Value {
        let sections = "-show_streams -show_format -show_frames";
        let json = self.tool(&format!("ffprobe -v error -of json {sections} {name}"));
        serde_json::from_slice(&json).unwrap()
    }

    /// What ffprobe says of each track.
    fn streams(&self, name: &str) -> Vec<Value> {
        self.probe(name)["streams"].as_array().unwrap().clone()
    }

    /// The time of each video frame, in seconds from the file's start.
    fn frame_times(&self, name: &str) -> Vec<f64> {
        let probed = self.probe(name);
        let start = probed_number(&probed["format"]["start_time"]);
        let frames = probed["frames"].as_array().unwrap().iter();
        frames
            .filter(|frame| frame["media_type"] == "video")
            .map(|frame| probed_number(&frame["best_effort_timestamp_time"]) - start)
            .collect()
    }

    /// A hash of the packets of one of a video's sound tracks.
    fn sound_hash(&self, name: &str, track: usize) -> Vec<u8> {
        self.ffmpeg(&format!("-i {name} -map 0:a:{track} -c copy -f md5 -"))
    }

    /// The upright frames of a video that has this size.
    fn frames(&self, name: &str, [width, height]: [u32; 2]) -> Vec<RgbImage> {
        let output = format!("{} -f rawvideo -pix_fmt rgb24 -", every_frame());
        let bytes = self.ffmpeg(&format!("-i {name} {output}"));
        let frame = |pixels: &[u8]| RgbImage::from_raw(width, height, pixels.into()).unwrap();
        let frame_len = (3 * width * height) as usize;
        bytes.chunks(frame_len).map(frame).collect()
    }
}

impl MediaFolder for TempDir {}

/// Runs faceloc in `folder`.
pub fn run_in(folder: impl AsRef<Path>, line: &str) -> Ran {
    let mut command = faceloc();
    command.args(line.split_whitespace()).current_dir(folder);
    command.run()
}

/// Runs a program in `folder`, and returns its output.
pub fn tool(folder: &Path, line: &str) -> Vec<u8> {
    if cfg!(windows) {
        return tool_of_linux(folder, line);
    }
    let mut words = line.split_whitespace();
    let output = Command::new(words.next().unwrap())
        .args(words)
        .current_dir(folder)
        .output()
        .expect("these tests need ffmpeg and exiftool");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{line}: {errors}");
    output.stdout
}

/// Wine starts a program of Linux, but can neither read its output nor wait for it. So the output
/// and the exit code go through files.
fn tool_of_linux(folder: &Path, line: &str) -> Vec<u8> {
    let work = empty_folder();
    let linux_path = |path: &Path| with_slashes(&path.to_str().unwrap().replacen("Z:", "", 1));
    let quoted = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
    let words: Vec<String> = line.split_whitespace().map(quoted).collect();
    let results = linux_path(work.path());
    let script = format!(
        "cd '{}'; PATH=/usr/bin {} >{results}/out 2>{results}/err </dev/null; \
         echo $? >{results}/code",
        linux_path(folder),
        words.join(" ")
    );
    fs::write(work.path().join("script"), script).unwrap();
    Command::new("cmd")
        .args(["/c", "start", "/unix", "/bin/sh"])
        .arg(format!("{results}/script"))
        .status()
        .unwrap();

    let read = |name: &str| fs::read(work.path().join(name)).unwrap_or_default();
    wait_until(|| read("code").ends_with(b"\n"));
    let errors = String::from_utf8_lossy(&read("err")).into_owned();
    assert_eq!(read("code"), b"0\n", "{line}: {errors}");
    read("out")
}

fn ffmpeg(folder: &Path, arguments: &str) -> Vec<u8> {
    tool(folder, &format!("ffmpeg -v error -y {arguments}"))
}

/// ffmpeg's option that keeps each frame and its time.
pub fn every_frame() -> &'static str {
    static HAS_NEW_NAME: LazyLock<bool> =
        LazyLock::new(|| contains(&tool(Path::new("."), "ffmpeg -h long"), b"-fps_mode"));
    if *HAS_NEW_NAME {
        "-fps_mode passthrough"
    } else {
        "-vsync passthrough"
    }
}

/// Makes a [`Clip`] in any folder. The `filters` start with a comma, unless there are none.
pub fn make(folder: &Path, frames: usize, shown: &str, filters: &str, output: &str) {
    fs::copy(fixture("face.png"), folder.join(".face.png")).unwrap();
    let seconds = frames as f64 / 10.0;
    let [width, height] = CLIP_SIZE;
    let ground = format!("-f lavfi -i color=0x30a060:{width}x{height}:r=10:d={seconds}");
    let inputs = format!("{ground} -i .face.png -f lavfi -i sine=d={seconds}");
    let place = format!("x='{FACE_OFFSET}+{FACE_SPEED}*round(10*t)':y={FACE_OFFSET}");
    let graph = format!("[0][1]overlay={place}:enable='{shown}'{filters}[v]");
    let tracks = format!("-map [v] -map 2 {}", every_frame());
    let arguments = format!("{inputs} -filter_complex {graph} {tracks} {output}");
    ffmpeg(folder, &arguments);
}

/// All tags of a file, as numbers and structures.
pub fn tags(folder: &Path, name: &str) -> Value {
    let json = tool(folder, &format!("exiftool -json -n -struct -ee {name}"));
    let mut files: Value = serde_json::from_slice(&json).unwrap();
    files[0].take()
}

/// ffprobe writes its numbers as text.
pub fn probed_number(text: &Value) -> f64 {
    text.as_str().unwrap().parse().unwrap()
}

/// A photo of the face on a green ground.
pub fn photo() -> RgbImage {
    let [width, height] = PHOTO_SIZE;
    let mut photo = RgbImage::from_pixel(width, height, Rgb([48, 160, 96]));
    imageops::replace(&mut photo, &face_image(), 100, 8);
    photo
}

/// That photo with the columns before `first_shown` wholly transparent. They keep their colours.
pub fn photo_erased_left_of(first_shown: u32) -> RgbaImage {
    let mut erased = image::DynamicImage::from(photo()).into_rgba8();
    for (x, _, pixel) in erased.enumerate_pixels_mut() {
        if x < first_shown {
            pixel[3] = 0;
        }
    }
    erased
}

/// The face's box in [`photo`].
pub fn face_in_photo() -> Rect<i64> {
    face_in_fixture().shifted(100, 8)
}

/// The face's box in a frame of a [`Clip`].
pub fn face_in_frame(frame: usize) -> Rect<i64> {
    face_in_fixture().shifted(FACE_OFFSET + FACE_SPEED * frame as i64, FACE_OFFSET)
}

fn face_in_fixture() -> Rect<i64> {
    static FACE: LazyLock<Rect<i64>> = LazyLock::new(|| to_rect(expected("face.png", 0)[0]));
    *FACE
}

/// Takes a box in face_recognition's order.
pub fn to_rect([top, right, bottom, left]: [i64; 4]) -> Rect<i64> {
    Rect {
        left,
        top,
        right,
        bottom,
    }
}

/// The box of a row's first face.
#[track_caller]
pub fn first_face(row: &Value) -> Rect<i64> {
    to_rect(boxes(row)[0])
}

/// Asserts that a row's first face is about at this place.
#[track_caller]
pub fn assert_face_at(row: &Value, place: Rect<i64>) {
    let place = [place.top, place.right, place.bottom, place.left];
    assert!(overlap(boxes(row)[0], place) > 0.6, "{place:?} in {row}");
}

#[track_caller]
pub fn assert_near(got: &[f64], wanted: &[f64], within: f64) {
    let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= within;
    assert_eq!(got.len(), wanted.len(), "{got:?} {wanted:?}");
    assert!(got.iter().zip(wanted).all(is_near), "{got:?} {wanted:?}");
}

/// Whether all of a box is black, as far as lossy coding leaves it so.
pub fn is_black(image: &RgbImage, area: Rect<i64>) -> bool {
    let is_dark = |x, y| image[(x as u32, y as u32)].0.iter().all(|&it| it < 24);
    (area.top..area.bottom).all(|y| (area.left..area.right).all(|x| is_dark(x, y)))
}

/// The numbers of the frames of a clip's copy in which the face's place is black.
pub fn frames_with_black_face(frames: &[RgbImage]) -> Vec<usize> {
    let is_hidden = |&number: &usize| is_black(&frames[number], face_in_frame(number));
    (0..frames.len()).filter(is_hidden).collect()
}

/// The part of an image from a column to its right edge.
pub fn right_of(column: i64, image: &RgbImage) -> Rect<i64> {
    Rect {
        left: column,
        top: 0,
        right: image.width().into(),
        bottom: image.height().into(),
    }
}

/// Whether a pixel is still as bright in green as the ground of a clip or of the photo is.
pub fn is_ground(pixel: Rgb<u8>) -> bool {
    pixel[1] > 140
}

/// Whether two colours differ by no more than lossy coding makes them.
pub fn is_like(first: Rgb<u8>, second: Rgb<u8>) -> bool {
    (0..3).all(|channel| first[channel].abs_diff(second[channel]) <= 4)
}

/// Moves an image `columns` to the left, and puts what falls off there back at the right.
pub fn rolled(image: &RgbImage, columns: u32) -> RgbImage {
    let (width, height) = image.dimensions();
    RgbImage::from_fn(width, height, |x, y| image[((x + columns) % width, y)])
}

/// Where `part` first occurs in `bytes`.
pub fn find(bytes: &[u8], part: &[u8]) -> Option<usize> {
    bytes.windows(part.len()).position(|it| it == part)
}

pub fn contains(bytes: &[u8], part: &[u8]) -> bool {
    find(bytes, part).is_some()
}

/// The first `count` lines of a text, as a run leaves them that is stopped.
pub fn first_lines(text: &str, count: usize) -> String {
    text.split_inclusive('\n').take(count).collect()
}

/// Each name with the one after it, for copies that are each made from the last.
pub fn in_turn<'a>(names: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    names.windows(2).map(|pair| (pair[0], pair[1])).collect()
}

/// An HLS playlist of one segment.
pub fn playlist_of(segment: &str) -> String {
    format!("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:0.5,\n{segment}\n#EXT-X-ENDLIST\n")
}
