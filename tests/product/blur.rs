//! `faceloc blur`. Most of these use the CNN, whose weights are always at hand.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use image::{Rgb, RgbImage, Rgba, RgbaImage, imageops};

use crate::clips::*;
use crate::support::*;

fn blur(folder: impl AsRef<Path>, arguments: &str) -> Ran {
    run_in(folder, &format!("blur --model=cnn {arguments}"))
}

fn load(folder: impl AsRef<Path>, name: &str) -> RgbImage {
    faceloc::load_image(folder.as_ref().join(name)).unwrap()
}

/// Whether all of the box is black, once it is moved by `x` and `y`.
fn is_black(image: &RgbImage, [top, right, bottom, left]: [i64; 4], x: i64, y: i64) -> bool {
    (top + y..bottom + y)
        .all(|y| (left + x..right + x).all(|x| image[(x as u32, y as u32)].0.iter().all(|&value| value < 24)))
}

fn is_like(a: Rgb<u8>, b: Rgb<u8>) -> bool {
    a.0.iter().zip(b.0).all(|(a, b)| a.abs_diff(b) <= 4)
}

/// The face on a green ground, at 100 and 8.
fn photo() -> RgbImage {
    let mut photo = RgbImage::from_pixel(320, 128, Rgb([48, 160, 96]));
    imageops::replace(&mut photo, &faceloc::load_image(fixture("face.png")).unwrap(), 100, 8);
    photo
}

#[test]
fn each_style_hides_the_face_at_any_size_and_nothing_else() {
    let folder = empty_folder();
    for scale in [1, 3] {
        let original = imageops::resize(&photo(), 320 * scale, 128 * scale, imageops::Triangle);
        original.save(folder.path().join("a.png")).unwrap();
        let face = boxes(&run_in(&folder, "detect a.png --format=jsonl").rows()[0])[0];
        for style in ["blur", "mosaic", "solid"] {
            blur(&folder, &format!("a.png -o b.png --overwrite --style={style}")).expect(0);
            assert_eq!(run_in(&folder, "detect b.png --threshold=-0.3").expect(0).out, "", "{style}");
            let copy = load(&folder, "b.png");
            let margin = (face[1] - face[3]) / 4 + 3;
            let is_outside = |x: u32| !(face[3] - margin..face[1] + margin).contains(&x.into());
            assert!(copy.enumerate_pixels().all(|(x, y, pixel)| !is_outside(x) || *pixel == original[(x, y)]));
            assert_eq!(is_black(&copy, face, 0, 0), style == "solid");
            // Detail is how often the brightness turns along a row.
            let mut row: Vec<u8> = (face[3]..face[1]).map(|x| copy[(x as u32, 60 * scale)][0]).collect();
            row.dedup();
            assert!(
                row.windows(3).filter(|three| (three[0] < three[1]) != (three[1] < three[2])).count() <= 3,
                "{row:?}"
            );
            assert_eq!((row.len() > 1, row.len() > 6), (style != "solid", style == "blur"), "{style}: {row:?}");
        }
    }
}

#[test]
fn a_copy_is_upright_and_keeps_only_the_colour_profile() {
    let folder = empty_folder();
    imageops::rotate270(&photo()).save(folder.path().join("a.jpg")).unwrap();
    photo().save(folder.path().join("thumbnail.jpg")).unwrap();
    let mut profile = [&[0, 0, 0, 132][..], &[0; 8], b"mntrRGB XYZ ", &[0; 12], b"acsp"].concat();
    profile.resize(132, 0);
    fs::write(folder.path().join("p.icc"), &profile).unwrap();
    let added = "-Orientation#=6 -GPSLatitude=48 -PersonInImage=Secret -Comment=Secret -ThumbnailImage<=thumbnail.jpg";
    tool(folder.path(), &format!("exiftool -overwrite_original {added} -ICC_Profile<=p.icc a.jpg"));
    let [first, second] = ["a.jpg", "thumbnail.jpg"].map(|name| fs::read(folder.path().join(name)).unwrap());
    fs::write(folder.path().join("a.jpg"), [&first[..], &second, b"\0\0\0\x18ftypmp42Secret"].concat()).unwrap();

    // Each copy is the next one's input.
    let names = ["a.jpg", "b.jpg", "c.png", "d.webp", "e.tif", "f.jpg"];
    for pair in names.windows(2) {
        blur(&folder, &format!("{} -o {} --style=solid", pair[0], pair[1])).expect(0);
        let (copy, bytes) = (load(&folder, pair[1]), fs::read(folder.path().join(pair[1])).unwrap());
        assert!(is_black(&copy, expected("face.png", 0)[0], 100, 8) && is_like(copy[(5, 5)], photo()[(5, 5)]));
        assert_eq!(tool(folder.path(), &format!("exiftool -b -ICC_Profile {}", pair[1])), profile, "{pair:?}");
        let count = |part: &[u8]| bytes.windows(part.len()).filter(|each| *each == part).count();
        assert_eq!([count(b"Secret"), count(b"Exif\0"), count(b"JFIF")], [0, 0, pair[1].ends_with("jpg").into()]);
    }
}

#[test]
fn a_heic_keeps_its_profile_and_a_png_its_transparency() {
    let folder = empty_folder();
    let mut avif = fs::read(fixture("formats/plain.avif")).unwrap();
    let at = avif.windows(4).position(|part| part == b"nclx").unwrap();
    avif[at + 5] = 12;
    fs::write(folder.path().join("p3.avif"), avif).unwrap();
    blur(&folder, "p3.avif -o p3.jpg").expect(0);
    assert_eq!(tags(folder.path(), "p3.jpg")["ProfileDescription"], "Display P3");

    let opaque = photo();
    let pixel = |x, y| Rgba([opaque[(x, y)][0], opaque[(x, y)][1], opaque[(x, y)][2], if x < 20 { 0 } else { 255 }]);
    RgbaImage::from_fn(320, 128, pixel).save(folder.path().join("a.png")).unwrap();
    for name in ["b.png", "b.webp", "b.gif", "b.bmp"] {
        blur(&folder, &format!("a.png -o {name}")).expect(0);
        let copy = image::open(folder.path().join(name)).unwrap().into_rgba8();
        assert_eq!(
            (copy[(5, 5)].0, copy[(30, 5)][3]),
            (if name == "b.bmp" { [255; 4] } else { [0; 4] }, 255),
            "{name}"
        );
    }
}

#[test]
fn a_folder_keeps_its_names_and_what_fails_is_not_copied() {
    let folder = folder_of(&["in/a.png", "in/sub/b.jpg"]);
    fs::copy(fixture("formats/plain.heic"), folder.path().join("in/c.HEIC")).unwrap();
    make(folder.path(), 2, "1", "", "in/d.mp4");
    for name in ["in/bad.jpg", "in/bad.mov", "in/notes.txt"] {
        fs::write(folder.path().join(name), "text").unwrap();
    }
    blur(&folder, "in -o out").expect(1).says(&["in/bad.jpg: ", "in/bad.mov: "]);
    assert_eq!(files_in(&folder.path().join("out")), ["a.png", "c.HEIC.jpg", "d.mp4", "sub/b.jpg"]);
    assert_eq!(run_in(&folder, "detect out --video --format=plain").expect(0).out, "");
    blur(&folder, "in/sub -o out/sub").expect(1).says(&["there already; --overwrite"]);
    blur(&folder, "in/sub -o out/sub --overwrite").expect(0);
    blur(&folder, "in/sub out/sub in/a.png out/a.png -o more").expect(1).says(&["another input's copy"]);
}

#[cfg(unix)]
#[test]
fn no_input_is_written_over() {
    let folder = folder_of(&["in/a.png", "in/in/a.png", "in/old/a.png"]);
    symlink("in/a.png", folder.path().join("link.png")).unwrap();
    symlink("in", folder.path().join("same")).unwrap();
    let refused = [
        "in/a.png -o in/a.png",
        "in/a.png -o in",
        "in -o in",
        "in -o same",
        "link.png -o in/a.png",
        "in/a.png -o link.png",
        "in -o .",
    ];
    for arguments in refused {
        blur(&folder, &format!("{arguments} --overwrite")).expect(2).says(&["input"]);
    }
    blur(&folder, "in -o in/old --overwrite").expect(1).says(&["nothing is replaced"]);
    for name in ["in/a.png", "in/in/a.png", "in/old/a.png"] {
        assert_eq!(fs::read(folder.path().join(name)).unwrap(), fs::read(fixture("face.png")).unwrap());
    }
    blur(&folder, "in/a.png -o b.heic").expect(2).says(&["give this copy an ending"]);
    blur(&folder, "in -o b.jpg").expect(2).says(&["give a folder"]);
}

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
fn a_face_that_is_drawn_in_transparency_is_hidden() {
    let (folder, gray) = (empty_folder(), imageops::grayscale(&photo()));
    RgbaImage::from_fn(320, 128, |x, y| Rgba([0, 0, 0, !gray[(x, y)][0]])).save(folder.path().join("a.png")).unwrap();
    blur(&folder, "a.png -o b.bmp --style=solid").expect(0);
    assert!(is_black(&load(&folder, "b.bmp"), expected("face.png", 0)[0], 100, 8));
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

/// `tests/run` runs these where `FACELOC_MODEL_DIR` has both published files.
mod published {
    use super::*;

    #[test]
    #[ignore = "needs YuNet's published weights"]
    fn by_default_small_faces_are_hidden_too() {
        let folder = empty_folder();
        imageops::thumbnail(&load(fixture(""), "group.jpg"), 400, 225).save(folder.path().join("a.png")).unwrap();
        let blur =
            |flag: &str| with_yunet(faceloc()).args(["blur", "a.png", "-o", "b.png", flag]).current_dir(&folder).run();
        blur("--threshold=30").expect(2).says(&["from 0 to 1"]);
        blur("--style=solid").expect(0);
        let halved = |face: [i64; 4]| face.map(|edge| edge / 2);
        assert!(expected("group.jpg", 1).into_iter().all(|face| is_black(&load(&folder, "b.png"), halved(face), 0, 0)));
    }
}
