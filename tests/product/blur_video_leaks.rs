//! What the copy of a video must neither bring to light nor lose, and text in a file that must not
//! be taken for a fact.

use image::{Rgb, RgbImage, Rgba, RgbaImage};

use crate::clips::*;
use crate::support::*;

#[test]
fn titles_tags_and_file_names_are_not_taken_for_facts() {
    let folder = empty_folder();
    folder.make(Clip::of(2), "plain.mp4");
    let like_a_log = "[Parsed_showinfo_0 @ 0x1] [info] n: 0 fmt:rgb24 sar:1/1 s:64x48 i:P iskey:1 ";
    folder.write("tags", format!(";FFMETADATA1\ntitle={like_a_log}\n"));
    let tags = "-i tags -map_metadata 1 -metadata:s:v spherical=cubemap";
    folder.ffmpeg(&format!("-i plain.mp4 {tags} -c copy a.mkv"));
    let name = if cfg!(windows) {
        "a b.mkv"
    } else {
        "a iskey: b.mkv"
    };
    folder.rename("a.mkv", name);

    let mut command = folder.command("blur --model=cnn --style=solid -o b.mp4");
    command.arg(name).run().expect(0);
    let stream = &folder.streams("b.mp4")[0];
    assert_eq!(stream["width"], 256);
    assert!(stream["side_data_list"].is_null(), "{stream}");
    let copy = folder.frames("b.mp4", CLIP_SIZE);
    assert!(is_black(&copy[0], face_in_frame(0)));
}

#[test]
fn pictures_for_two_eyes_keep_their_pixel_aspect_in_matroska() {
    let folder = empty_folder();
    for (mode, aspect, copy) in [
        ("left_right", 1, "b.mkv"),
        ("top_bottom", 1, "c.webm"),
        ("right_left", 2, "d.mkv"),
    ] {
        let filter = format!("setsar={aspect}");
        let output = format!("-metadata:s:v stereo_mode={mode} a.mkv");
        folder.make(Clip::of(2).without_face().filtered(&filter), &output);
        folder.blur(&format!("a.mkv -o {copy}")).expect(0);
        let stream = &folder.streams(copy)[0];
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
    folder.save("1.png", &RgbImage::from_pixel(64, 64, Rgb([200; 3])));
    for name in ["2.png", "3.png"] {
        folder.save_rgba(
            name,
            &RgbaImage::from_pixel(64, 64, Rgba([200, 200, 200, 0])),
        );
    }
    folder.ffmpeg("-i %d.png -c copy mixed.mov");
    folder.ffmpeg("-start_number 2 -i %d.png -c copy erased.mov -f apng erased.png");

    let is_erased = |frame: &RgbImage| is_black(frame, right_of(0, frame));
    for (name, is_first_erased) in [
        ("mixed.mov", false),
        ("erased.mov", true),
        ("erased.png", true),
    ] {
        folder
            .blur(&format!("{name} -o b.mp4 --overwrite"))
            .expect(0);
        let copy = folder.frames("b.mp4", [64, 64]);
        assert_eq!(is_erased(&copy[0]), is_first_erased, "{name}");
        assert!(is_erased(&copy[1]), "{name}");
    }
}

#[test]
fn a_face_across_the_seam_of_a_video_is_hidden_on_both_sides() {
    const MIDDLE_OF_FACE: u32 = 152;
    let folder = empty_folder();
    folder.save("a.png", &rolled(&photo(), MIDDLE_OF_FACE));
    folder.ffmpeg("-loop 1 -i a.png -frames:v 2 -pix_fmt yuv420p a.mp4");
    folder.set_tags("a.mp4", SPHERICAL_TAGS);
    folder.blur("a.mp4 -o b.mp4 --style=solid").expect(0);

    let frame = &folder.frames("b.mp4", PHOTO_SIZE)[1];
    let copy = rolled(frame, frame.width() - MIDDLE_OF_FACE);
    assert!(is_black(&copy, face_in_photo()));
    assert!(is_ground(copy[(5, 5)]));
}

#[test]
fn an_animation_rests_on_its_last_frame_in_a_video_too() {
    let folder = empty_folder();
    folder.make(Clip::of(2).without_face(), "a.mp4");
    // Both rest for two seconds. A GIF counts in hundredths.
    folder.ffmpeg("-i a.mp4 -final_delay 200 a.gif -final_delay 2 -f apng a.png");
    for (name, copy) in [("a.gif", "b.mp4"), ("a.png", "c.mp4"), ("a.gif", "d.webm")] {
        folder.blur(&format!("{name} -o {copy}")).expect(0);
        assert_near(&folder.frame_times(copy), &[0.0, 0.1, 2.09], 0.002);
        let duration = probed_number(&folder.probe(copy)["format"]["duration"]);
        assert_near(&[duration], &[2.1], 0.1);
    }
}
