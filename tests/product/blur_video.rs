//! `faceloc blur` on videos.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;

use crate::blur::*;
use crate::clips::*;
use crate::support::*;

#[test]
fn a_video_is_hidden_before_between_and_after_its_sightings() {
    let folder = empty_folder();
    make(folder.path(), 30, "between(n,8,11)+between(n,18,20)", "", "a.mp4");
    blur(&folder, "a.mp4 -o b.mp4 --style=solid").expect(0);
    let copy = frames(folder.path(), "b.mp4", (256, 128));
    let face = expected("face.png", 0)[0];
    let hidden = (0..30).filter(|&frame| is_black(&copy[frame as usize], face, 8 + SPEED * frame, 8));
    assert_eq!(hidden.collect::<Vec<_>>(), (3..=25).collect::<Vec<_>>());
}

#[test]
fn both_places_are_hidden_round_a_jump() {
    let folder = empty_folder();
    make(folder.path(), 14, "1", ",pad=400:128:72,crop=300:128:x='if(lt(n,7),72,0)'", "a.mp4");
    blur(&folder, "a.mp4 -o b.mp4 --style=solid").expect(0);
    let (copy, face) = (frames(folder.path(), "b.mp4", (300, 128)), expected("face.png", 0)[0]);
    assert!(is_black(&copy[3], face, 8 + 7 * SPEED + 72, 8) && is_black(&copy[10], face, 8 + 6 * SPEED, 8));
}

#[test]
fn a_clip_that_changes_shape_is_fitted_and_not_stretched() {
    let folder = empty_folder();
    make(folder.path(), 2, "0", "", "-an -c:v libvpx wide.webm");
    make(folder.path(), 2, "1", ",crop=128:128:0:0", "-an -c:v libvpx square.webm");
    fs::write(folder.path().join("list"), "file wide.webm\nfile square.webm\n").unwrap();
    ffmpeg(folder.path(), "-f concat -i list -c copy a.webm");
    let [top, right, bottom, left] = expected("face.png", 0)[0];
    let found = boxes(&run_in(&folder, "detect a.webm").expect(0).rows()[2])[0];
    assert!(overlap(found, [top + 8, right + 72, bottom + 8, left + 72]) > 0.6, "{found:?}");
    blur(&folder, "a.webm -o b.mp4 --style=solid").expect(0);
    let (copy, bar) = (frames(folder.path(), "b.mp4", (256, 128)), [0, 256, 128, 230]);
    assert!(is_black(&copy[2], found, 0, 0) && is_black(&copy[2], bar, 0, 0) && !is_black(&copy[0], bar, 0, 0));
}

#[test]
fn sound_that_was_trimmed_away_is_left_out() {
    let folder = empty_folder();
    make(folder.path(), 30, "0", "", "long.mp4");
    ffmpeg(folder.path(), "-ss 2 -i long.mp4 -c copy a.mp4");
    blur(&folder, "a.mp4 -o b.mp4").expect(0).says(&["a.mp4: no face is found"]);
    let seconds = |name: &str| {
        ffmpeg(folder.path(), &format!("-ignore_editlist 1 -i {name} -f u8 -ar 8000 -")).len() as f64 / 8000.0
    };
    assert!(seconds("a.mp4") > 1.5 && (0.95..1.2).contains(&seconds("b.mp4")));
}

#[test]
fn a_phone_clip_keeps_its_sound_times_and_colours_and_nothing_else() {
    let folder = empty_folder();
    let colors = "setparams=range=tv:colorspace=bt2020nc:color_primaries=bt2020:color_trc=arib-std-b67";
    let filters = format!(",transpose=clock,settb=1/600,setpts=30+N*20+N*N*3,{colors}");
    let hevc = "-c:v libx265 -x265-params log-level=none -pix_fmt yuv420p10le -enc_time_base:v 1:600 lying.mp4";
    make(folder.path(), 10, "1", &filters, hevc);
    let extras =
        "-map 0 -map 1 -c copy -disposition:v:1 attached_pic -metadata location=+48.0+011.0/ -metadata title=Secret";
    ffmpeg(folder.path(), &format!("-i lying.mp4 -i .face.png {extras} covered.mp4"));
    turn(folder.path(), "covered.mp4", "a.mp4");
    let (before, original) = (probe(folder.path(), "lying.mp4"), frames(folder.path(), "a.mp4", (256, 128)));
    assert!(tags(folder.path(), "a.mp4")["CoverArt"].is_string());

    for name in ["b.mp4", "b.mkv", "b.webm"] {
        blur(&folder, &format!("a.mp4 -o {name} --style=solid")).expect(0);
        let (after, copy) = (probe(folder.path(), name), frames(folder.path(), name, (256, 128)));
        let steps = |times: Vec<f64>| times.iter().map(|time| time - times[0]).collect::<Vec<_>>();
        assert_near(
            &steps(times(&after, "video")),
            &steps(times(&before, "video")),
            if name == "b.mp4" { 1e-5 } else { 1.1e-3 },
        );
        assert_near(
            &times(&after, "video")[..1],
            &times(&before, "video")[..1],
            if name == "b.mp4" { 1.1e-3 } else { 0.03 },
        );
        let [pictures, sound] = &after["streams"].as_array().unwrap()[..] else { panic!("{after}") };
        assert!(
            sound["codec_type"] == "audio" && pictures["color_transfer"] == "arib-std-b67" && pictures["width"] == 256
        );
        assert!(
            is_like(copy[0][(240, 60)], original[0][(240, 60)]) && is_black(&copy[0], expected("face.png", 0)[0], 8, 8)
        );
        let tags = tags(folder.path(), name).to_string();
        assert!(["Secret", "GPS", "Cover"].iter().all(|word| !tags.contains(word)), "{tags}");
    }
    let sound = |name: &str| ffmpeg(folder.path(), &format!("-i {name} -map 0:a -c copy -f md5 -"));
    assert_eq!(sound("a.mp4"), sound("b.mp4"));
}

#[test]
fn other_videos_keep_their_size_colours_and_place_beside_the_sound() {
    let folder = empty_folder();
    for (filters, options, name, size) in [
        (",format=yuv444p,crop=255:127", "", "odd.mkv", (255, 127)),
        ("", "-pix_fmt rgb24 -c:v png -c:a pcm_s16le", "rgb.mov", (256, 128)),
        ("", "-pix_fmt yuvj420p -c:v mjpeg -q:v 2", "full.avi", (256, 128)),
        (",setfield=tff", "-flags +ildct+ilme -c:v libx264", "fields.mts", (256, 128)),
        (",setpts=PTS+3", "-c:v libx264", "late.ts", (256, 128)),
    ] {
        make(folder.path(), 6, "1", filters, &format!("{options} {name}"));
        blur(&folder, &format!("{name} -o out")).expect(0);
        let copy = format!("out/{name}");
        let [before, after] = [name, &copy].map(|name| frames(folder.path(), name, size)[0][(240, 60)]);
        assert!(is_like(before, after), "{name}: {before:?} {after:?}");
        let [before, after] = [name, &copy].map(|name| probe(folder.path(), name));
        assert_near(&times(&after, "video"), &times(&before, "video"), 2e-3);
    }
}

#[cfg(unix)]
#[test]
fn a_run_that_fails_or_is_killed_leaves_nothing_that_looks_finished() {
    let folder = folder_of(&["bin/a.png"]);
    make(folder.path(), 4, "1", "", "a.mp4");
    let path = std::env::var("PATH").unwrap();
    // It lets the real one write the copy, and then does something else.
    let with_encoder_that = |then: &str| {
        let script =
            format!("#!/bin/sh\nPATH='{path}' ffmpeg \"$@\" || exit\ncase \"$*\" in *pipe:0*) {then};; esac\n");
        fs::write(folder.path().join("bin/ffmpeg"), script).unwrap();
        fs::set_permissions(folder.path().join("bin/ffmpeg"), fs::Permissions::from_mode(0o755)).unwrap();
        let mut command = faceloc();
        command.args(["blur", "--model=cnn", "a.mp4", "-o", "out/b.mp4"]).current_dir(&folder);
        command.env("PATH", folder.path().join("bin")).run()
    };
    with_encoder_that("exit 1").expect(1).says(&["a.mp4: cannot save"]);
    assert_eq!(files_in(&folder.path().join("out")), [""; 0]);
    assert_eq!(with_encoder_that("kill -9 $PPID").code, None);
    assert!(matches!(&files_in(&folder.path().join("out"))[..], [only] if only.starts_with(".faceloc-unfinished-")));
    blur(&folder, "a.mp4 -o out/b.mp4").expect(0);
    assert_eq!(files_in(&folder.path().join("out")), ["b.mp4"]);
}
