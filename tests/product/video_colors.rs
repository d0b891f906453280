//! A frame is searched in the colours of its own standard, whatever form it has on the way.

use image::{Rgb, RgbImage};
use serde_json::Value;
use tempfile::TempDir;

use crate::clips::*;
use crate::support::*;

/// A colour that a wrong matrix or range changes by more than [`is_like`] allows.
const PAINT: Rgb<u8> = Rgb([208, 48, 96]);

/// Paints the left edge of a clip's frames.
const PAINTING: &str = "format=rgb24,geq=r='if(lt(X,16),208,r(X,Y))':g='if(lt(X,16),48,g(X,Y))':\
                        b='if(lt(X,16),96,b(X,Y))'";

/// Each face's crop is then the whole frame, without loss.
const WHOLE_CROPS: &str = "--crops out --margin 400% --crop-format png";

/// ffmpeg's names for a colour matrix, a range and a pixel format.
type Coding<'a> = (&'a str, &'a str, &'a str);

/// Makes a painted clip of two frames. The `filters` come before its colours are coded.
fn make_painted(folder: &TempDir, filters: &str, (matrix, range, format): Coding, output: &str) {
    let scaler_matrix = match matrix {
        "unknown" => "bt601",
        "bt2020nc" => "bt2020",
        other => other,
    };
    let coding = format!("scale=out_color_matrix={scaler_matrix}:out_range={range}");
    let tags = format!("setparams=colorspace={matrix}:range={range}");
    let filters = format!("{PAINTING},{filters},{coding},format={format},{tags}");
    let output = format!("-an -colorspace {matrix} -color_range {range} {output}");
    folder.make(Clip::of(2).filtered(&filters), &output);
}

/// The rows of a search, each with its frame as it was searched.
fn searched(folder: &TempDir, source: &str) -> Vec<(Value, RgbImage)> {
    let with_frame = |row: Value| {
        let frame = folder.image(row["faces"][0]["crop"].as_str().unwrap());
        (row, frame)
    };
    let rows = match source.strip_prefix("--live - <") {
        Some(name) => {
            let mut command = folder.command(&format!("detect --live - {WHOLE_CROPS}"));
            command.run_on(&folder.bytes(name)).expect(0).rows()
        }
        None => folder.rows_of(&format!("{source} {WHOLE_CROPS}")),
    };
    assert!(!rows.is_empty());
    rows.into_iter().map(with_frame).collect()
}

/// A file is searched in three ways, each of which asks ffmpeg for its frames in its own manner.
fn ways_to_search(name: &str) -> [String; 3] {
    ["", "--live ", "--live - <"].map(|way| format!("{way}{name}"))
}

/// The mean difference between the values of two images.
fn mean_difference(first: &RgbImage, second: &RgbImage) -> f64 {
    assert_eq!(first.dimensions(), second.dimensions());
    let pairs = first.iter().zip(second.iter());
    let sum: f64 = pairs.map(|(a, &b)| f64::from(a.abs_diff(b))).sum();
    sum / first.len() as f64
}

/// ffmpeg's own conversion is up to three levels too dark, so both are held against the original.
#[test]
fn each_standard_gives_colours_as_true_as_ffmpegs() {
    let folder = empty_folder();
    folder.make(Clip::of(2).filtered(PAINTING), "-an -c:v png original.mkv");
    let original = folder.frames("original.mkv", CLIP_SIZE);
    for coding in [
        ("unknown", "tv", "yuv420p"),
        ("bt709", "tv", "yuv420p"),
        ("bt709", "pc", "yuv420p"),
        ("smpte170m", "pc", "yuvj420p"),
        ("bt2020nc", "tv", "yuv420p10le"),
        ("bt2020nc", "pc", "yuv420p10le"),
        ("bt709", "tv", "yuv422p"),
        ("bt709", "pc", "yuv444p"),
    ] {
        let folder = empty_folder();
        make_painted(&folder, "null", coding, "-qp 0 a.mkv");
        let of_ffmpeg = folder.frames("a.mkv", CLIP_SIZE);
        for source in ways_to_search("a.mkv") {
            for (row, frame) in searched(&folder, &source) {
                let paint = frame[(4, 64)];
                assert!(is_like(paint, PAINT), "{coding:?} {source}: {paint:?}");
                let number = row["frame"].as_u64().unwrap() as usize;
                let error = mean_difference(&frame, &original[number]);
                let ffmpegs_error = mean_difference(&of_ffmpeg[number], &original[number]);
                assert!(error < ffmpegs_error + 0.5, "{coding:?} {source}: {error}");
            }
        }
    }
}

#[test]
fn colours_that_differ_from_pixel_to_pixel_are_kept() {
    // Red and blue lines, which 4:2:0 would turn into one purple.
    let lines = "format=rgb24,geq=r='if(gt(X,200),200*mod(Y,2),r(X,Y))':\
                 g='if(gt(X,200),0,g(X,Y))':b='if(gt(X,200),200-200*mod(Y,2),b(X,Y))'";
    for format in ["bgr0", "yuv444p", "yuv422p"] {
        let folder = empty_folder();
        let output = format!("-an -c:v ffv1 -pix_fmt {format} a.mkv");
        folder.make(Clip::of(1).filtered(lines), &output);
        let of_ffmpeg = folder.frames("a.mkv", CLIP_SIZE).remove(0);
        for source in ways_to_search("a.mkv") {
            let (_, frame) = searched(&folder, &source).remove(0);
            assert!(
                is_like(frame[(230, 60)], Rgb([0, 0, 200])),
                "{format} {source}"
            );
            assert!(
                is_like(frame[(230, 61)], Rgb([200, 0, 0])),
                "{format} {source}"
            );
            if format == "bgr0" {
                assert!(frame == of_ffmpeg, "{source}");
            }
        }
    }
}

#[test]
fn the_standard_and_the_size_may_change_midway() {
    let limited = ("bt709", "tv", "yuv420p");
    let full = ("smpte170m", "pc", "yuvj420p");
    let narrow = "crop=170:128:0:0";
    for (first, filters, second, bar_width) in [
        (limited, "null", ("smpte170m", "tv", "yuv420p"), 0),
        (limited, "scale=512:256", full, 0),
        (limited, "null", ("bt2020nc", "tv", "yuv444p"), 0),
        (full, narrow, limited, 43),
        (full, "null", ("smpte170m", "tv", "yuv420p"), 0),
        (("smpte170m", "tv", "yuv420p"), "null", full, 0),
    ] {
        let folder = empty_folder();
        make_painted(&folder, "null", first, "-qp 4 first.h264");
        make_painted(&folder, filters, second, "-qp 4 second.h264");
        let parts = ["first.h264", "second.h264"].map(|name| folder.bytes(name));
        folder.write("a.h264", parts.concat());
        for source in ways_to_search("a.h264") {
            let (row, frame) = searched(&folder, &source).pop().unwrap();
            assert_eq!(row["frame"], 3);
            assert_face_at(&row, face_in_frame(1).shifted(bar_width.into(), 0));
            let paint = frame[(bar_width + 6, 64)];
            assert!(is_like(paint, PAINT), "{second:?} {source}: {paint:?}");
            if bar_width > 0 {
                assert_eq!(frame[(4, 64)], Rgb([0; 3]), "{source}");
            }
        }
    }
}

#[test]
fn a_frame_with_odd_sides_keeps_its_size_and_its_colours() {
    let folder = empty_folder();
    let coding = ("bt709", "tv", "yuv420p");
    make_painted(&folder, "crop=255:127:0:0", coding, "-c:v ffv1 a.mkv");
    for source in ways_to_search("a.mkv") {
        let (_, frame) = searched(&folder, &source).remove(0);
        assert_eq!(frame.dimensions(), (255, 127), "{source}");
        assert!(is_like(frame[(4, 126)], PAINT), "{source}");
        assert!(is_ground(frame[(254, 126)]), "{source}");
    }
}

#[test]
fn a_frame_in_yuv_gives_the_faces_of_the_pixels_that_are_saved() {
    let folder = empty_folder();
    recognition_weights();
    make_painted(&folder, "null", ("bt709", "tv", "yuv420p"), "a.mp4");
    let (of_frame, frame) = searched(&folder, "a.mp4 --encodings").remove(0);
    frame.save(folder.at("a.png")).unwrap();
    let of_photo = folder.rows_of("a.png --encodings --format jsonl").remove(0);
    assert_eq!(boxes(&of_frame), boxes(&of_photo));
    for field in ["score", "encoding"] {
        assert_eq!(of_frame["faces"][0][field], of_photo["faces"][0][field]);
    }
}
