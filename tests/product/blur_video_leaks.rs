//! What the copy of a video must neither bring to light nor lose, and text in a file that must not be taken for a fact.

use std::fs;
use std::path::Path;

use image::{Rgb, RgbImage, Rgba, RgbaImage};

use crate::blur::*;
use crate::clips::*;
use crate::support::*;

#[test]
fn titles_tags_and_file_names_are_not_taken_for_facts() {
    let folder = empty_folder();
    make(folder.path(), 2, "1", "", "plain.mp4");
    let text = "[Parsed_showinfo_0 @ 0x1] [info] n: 0 fmt:rgb24 sar:1/1 s:64x48 i:P iskey:1 ";
    fs::write(
        folder.path().join("tags"),
        format!(";FFMETADATA1\ntitle={text}\n"),
    )
    .unwrap();
    ffmpeg(
        folder.path(),
        "-i plain.mp4 -i tags -map_metadata 1 -metadata:s:v spherical=cubemap -c copy a.mkv",
    );
    let name = if cfg!(windows) {
        "a b.mkv"
    } else {
        "a iskey: b.mkv"
    };
    fs::rename(folder.path().join("a.mkv"), folder.path().join(name)).unwrap();

    faceloc()
        .args(["blur", "--model=cnn", "--style=solid", name, "-o", "b.mp4"])
        .current_dir(&folder)
        .run()
        .expect(0);
    let stream = &probe(folder.path(), "b.mp4")["streams"][0];
    assert!(
        stream["width"] == 256 && stream["side_data_list"].is_null(),
        "{stream}"
    );
    assert!(is_black(
        &frames(folder.path(), "b.mp4", (256, 128))[0],
        expected("face.png", 0)[0],
        8,
        8
    ));
}

#[test]
fn pictures_for_two_eyes_keep_their_pixel_aspect_in_matroska() {
    let folder = empty_folder();
    for (mode, aspect, copy) in [
        ("left_right", "1", "b.mkv"),
        ("top_bottom", "1", "c.webm"),
        ("right_left", "2", "d.mkv"),
    ] {
        make(
            folder.path(),
            2,
            "0",
            &format!(",setsar={aspect}"),
            &format!("-metadata:s:v stereo_mode={mode} a.mkv"),
        );
        blur(&folder, &format!("a.mkv -o {copy}")).expect(0);
        let stream = &probe(folder.path(), copy)["streams"][0];
        assert_eq!(
            stream["sample_aspect_ratio"],
            format!("{aspect}:1"),
            "{mode}"
        );
        assert_eq!(stream["tags"]["stereo_mode"], mode);
    }
}

#[test]
fn frames_of_png_stay_erased_whatever_the_first_is_like() {
    let folder = empty_folder();
    RgbImage::from_pixel(64, 64, Rgb([200; 3]))
        .save(folder.path().join("1.png"))
        .unwrap();
    for name in ["2.png", "3.png"] {
        RgbaImage::from_pixel(64, 64, Rgba([200, 200, 200, 0]))
            .save(folder.path().join(name))
            .unwrap();
    }
    ffmpeg(folder.path(), "-i %d.png -c copy mixed.mov");
    ffmpeg(
        folder.path(),
        "-start_number 2 -i %d.png -c copy erased.mov -f apng erased.png",
    );
    for (name, first_is_erased) in [
        ("mixed.mov", false),
        ("erased.mov", true),
        ("erased.png", true),
    ] {
        blur(&folder, &format!("{name} -o b.mp4 --overwrite")).expect(0);
        let copy = frames(folder.path(), "b.mp4", (64, 64));
        let is_erased = |frame: &RgbImage| is_black(frame, [0, 64, 64, 0], 0, 0);
        assert!(
            is_erased(&copy[0]) == first_is_erased && is_erased(&copy[1]),
            "{name}"
        );
    }
}

/// Writes `bytes` so far into the body of the last track's header.
fn change_last_header(path: &Path, at: usize, bytes: &[u8]) {
    let mut file = fs::read(path).unwrap();
    let body = file.windows(4).rposition(|name| name == b"tkhd").unwrap() + 4;
    file[body + at..][..bytes.len()].copy_from_slice(bytes);
    fs::write(path, file).unwrap();
}

#[test]
fn muted_sound_is_left_out_and_a_second_language_is_kept() {
    const FLAGS: usize = 2;
    const GROUP: usize = 34;
    const VOLUME: usize = 36;
    let folder = empty_folder();
    let second = "-map 2 -disposition:a:0 default -disposition:a:1 0";
    let languages = format!("{second} -metadata:s:a:0 language=eng -metadata:s:a:1 language=fra");
    for (options, zeroed, kept, warning) in [
        ("", VOLUME, 0, Some("sound track 1 is muted")),
        ("", FLAGS, 0, Some("sound track 1 is muted")),
        (second, GROUP, 1, Some("sound track 2 is muted")),
        (second, FLAGS, 2, None),
        (&languages, GROUP, 2, None),
    ] {
        make(folder.path(), 2, "0", "", &format!("{options} a.mp4"));
        change_last_header(&folder.path().join("a.mp4"), zeroed, &[0, 0]);
        let ran = blur(&folder, "a.mp4 -o b.mp4 --overwrite").expect(0);
        assert!(
            warning.map_or(!ran.err.contains("muted"), |words| ran.err.contains(words)),
            "{}",
            ran.err
        );
        assert_eq!(
            probe(folder.path(), "b.mp4")["streams"]
                .as_array()
                .unwrap()
                .len(),
            1 + kept,
            "{options} {zeroed}"
        );
    }
}

#[test]
fn a_face_across_the_seam_of_a_video_is_hidden_on_both_sides() {
    let folder = empty_folder();
    let rolled =
        |image: &RgbImage, by: u32| RgbImage::from_fn(320, 128, |x, y| image[((x + by) % 320, y)]);
    rolled(&photo(), 152)
        .save(folder.path().join("a.png"))
        .unwrap();
    ffmpeg(
        folder.path(),
        "-loop 1 -i a.png -frames:v 2 -pix_fmt yuv420p a.mp4",
    );
    let sphere = "-XMP-GSpherical:Spherical=true -XMP-GSpherical:Stitched=true -XMP-GSpherical:StitchingSoftware=Any \
                  -XMP-GSpherical:ProjectionType=equirectangular";
    tool(
        folder.path(),
        &format!("exiftool -overwrite_original {sphere} a.mp4"),
    );
    blur(&folder, "a.mp4 -o b.mp4 --style=solid").expect(0);
    let copy = rolled(&frames(folder.path(), "b.mp4", (320, 128))[1], 320 - 152);
    assert!(is_black(&copy, expected("face.png", 0)[0], 100, 8) && copy[(5, 5)][1] > 140);
}

#[test]
fn an_animation_rests_on_its_last_frame_in_a_video_too() {
    let folder = empty_folder();
    make(folder.path(), 2, "0", "", "a.mp4");
    ffmpeg(
        folder.path(),
        "-i a.mp4 -final_delay 200 a.gif -final_delay 2 -f apng a.png",
    );
    for (name, copy) in [("a.gif", "b.mp4"), ("a.png", "c.mp4"), ("a.gif", "d.webm")] {
        blur(&folder, &format!("{name} -o {copy}")).expect(0);
        let probed = probe(folder.path(), copy);
        assert_near(&times(&probed, "video"), &[0.0, 0.1, 2.09], 0.002);
        assert_near(&[number(&probed["format"]["duration"])], &[2.1], 0.1);
    }
}
