//! `faceloc blur` on videos: what is hidden, and what a copy keeps.

use faceloc::Rect;
use tempfile::TempDir;

use crate::clips::*;
use crate::support::*;

#[test]
fn a_video_is_hidden_before_between_and_after_its_sightings() {
    let folder = empty_folder();
    let clip = Clip::of(30).with_face_if("between(n,8,11)+between(n,18,20)");
    folder.make(clip, "a.mp4");
    folder.blur("a.mp4 -o b.mp4 --style=solid").expect(0);
    let copy = folder.frames("b.mp4", CLIP_SIZE);
    assert_eq!(copy.len(), 30);
    assert_eq!(frames_with_black_face(&copy), Vec::from_iter(3..=25));
}

#[test]
fn both_places_are_hidden_round_a_jump() {
    let folder = empty_folder();
    // From frame 7 on, the picture is 72 pixels further right.
    let jumping = Clip::of(14).filtered("pad=400:128:72,crop=300:128:x='if(lt(n,7),72,0)'");
    folder.make(jumping, "a.mp4");
    folder.blur("a.mp4 -o b.mp4 --style=solid").expect(0);
    let copy = folder.frames("b.mp4", [300, 128]);
    assert!(is_black(&copy[3], face_in_frame(7).shifted(72, 0)));
    assert!(is_black(&copy[10], face_in_frame(6)));
}

#[test]
fn a_clip_that_changes_shape_is_fitted_and_not_stretched() {
    let folder = empty_folder();
    folder.make(Clip::of(2).without_face(), "-an -c:v libvpx wide.webm");
    let square = Clip::of(2).filtered("crop=128:128:0:0");
    folder.make(square, "-an -c:v libvpx square.webm");
    folder.write("list", "file wide.webm\nfile square.webm\n");
    folder.ffmpeg("-f concat -i list -c copy a.webm");

    let first_square_row = &folder.rows_of("a.webm")[2];
    let bar_width = 64;
    assert_face_at(first_square_row, face_in_frame(0).shifted(bar_width, 0));
    folder.blur("a.webm -o b.mp4 --style=solid").expect(0);
    let copy = folder.frames("b.mp4", CLIP_SIZE);
    assert!(is_black(&copy[2], first_face(first_square_row)));
    let within_bar = right_of(230, &copy[2]);
    assert!(is_black(&copy[2], within_bar));
    assert!(!is_black(&copy[0], within_bar));
}

#[test]
fn pixels_that_are_not_square_are_hidden_in_the_right_place_and_stay_as_they_are() {
    let folder = empty_folder();
    let clip = Clip::of(2);
    folder.make(clip.filtered("scale=86:128"), "narrow.mp4");
    folder.make(clip.filtered("scale=256:44"), "flat.mp4");
    folder.make(clip.filtered("scale=86:128,transpose=clock"), "lying.mp4");
    folder.turn("lying.mp4", "turned.mp4");
    for (name, [width, height]) in [
        ("narrow.mp4", [86, 128]),
        ("flat.mp4", [256, 44]),
        ("turned.mp4", [86, 128]),
    ] {
        let arguments = format!("{name} -o b.mp4 --style=solid --margin=12px --overwrite");
        folder.blur(&arguments).expect(0);
        let stream = &folder.streams("b.mp4")[0];
        assert!(
            stream["width"] == width && stream["height"] == height,
            "{stream}"
        );
        assert_eq!(stream["display_aspect_ratio"], "2:1", "{name}");

        folder.ffmpeg("-i b.mp4 -vf scale=256:128 -frames:v 1 shown.png");
        let shown = folder.image("shown.png");
        assert!(is_black(&shown, face_in_frame(0)), "{name}");
        assert!(is_ground(shown[(140, 60)]), "{name}");
    }
}

/// The alpha channel of a WebM's first frame. Only libvpx reads it.
fn first_alpha(folder: &TempDir, name: &str) -> image::GrayImage {
    let output = "-frames:v 1 -vf alphaextract -f rawvideo -";
    let values = folder.ffmpeg(&format!("-c:v libvpx-vp9 -i {name} {output}"));
    let [width, height] = CLIP_SIZE;
    image::GrayImage::from_raw(width, height, values).unwrap()
}

#[test]
fn what_transparency_had_erased_stays_erased() {
    let folder = empty_folder();
    let erasing = "format=rgba,geq=r='r(X,Y)':g='g(X,Y)':b='b(X,Y)':a='if(gt(X,190),0,255)'";
    for (name, options) in [
        ("vp9.webm", "-c:v libvpx-vp9 -pix_fmt yuva420p"),
        ("vp8.webm", "-c:v libvpx -auto-alt-ref 0 -pix_fmt yuva420p"),
        (
            "prores.mov",
            "-c:v prores_ks -profile:v 4444 -pix_fmt yuva444p10le",
        ),
        ("png.mov", "-c:v png"),
    ] {
        folder.make(
            Clip::of(2).filtered(erasing),
            &format!("-an {options} {name}"),
        );
        for copy in ["b.mp4", "b.webm"] {
            let arguments = format!("{name} -o {copy} --style=solid --overwrite");
            folder.blur(&arguments).expect(0);
            // ffmpeg's own decoder ignores transparency, and so shows the colours under it.
            let frame = &folder.frames(copy, CLIP_SIZE)[1];
            assert!(is_black(frame, right_of(200, frame)), "{name} {copy}");
            assert!(is_black(frame, face_in_frame(1)), "{name} {copy}");
            assert!(is_ground(frame[(170, 60)]), "{name} {copy}");
        }
        let alpha = first_alpha(&folder, "b.webm");
        assert!(alpha[(230, 60)][0] < 4, "{name}");
        assert!(alpha[(170, 60)][0] > 250, "{name}");
    }
}

#[test]
fn an_unused_alpha_channel_erases_nothing_and_a_face_drawn_in_alpha_is_hidden() {
    let folder = empty_folder();
    let with_unused_alpha = Clip::of(1).filtered("format=bgra,lutrgb=a=0");
    folder.make(with_unused_alpha, "-an -c:v rawvideo screen.avi");
    folder.blur("screen.avi -o b.mp4").expect(0);
    assert!(is_ground(folder.frames("b.mp4", CLIP_SIZE)[0][(230, 60)]));

    let drawn_in_alpha = Clip::of(1).filtered("format=rgba,geq=r=0:g=0:b=0:a='255-g(X,Y)'");
    folder.make(drawn_in_alpha, "-an -c:v png drawn.mov");
    folder.blur("drawn.mov -o b.webm --style=solid").expect(0);
    let alpha = first_alpha(&folder, "b.webm");
    let face = face_in_frame(0).map(|edge| edge as u32);
    for y in face.top..face.bottom {
        assert!((face.left..face.right).all(|x| alpha[(x, y)][0] > 240));
    }
}

#[test]
fn every_track_of_pictures_is_hidden_and_kept() {
    let folder = empty_folder();
    folder.make(Clip::of(4), "one.mp4");
    folder.make(
        Clip::of(3).filtered("hflip,crop=200:128:56:0"),
        "-an other.mp4",
    );
    let tracks = "-map 1:v -map 0 -c copy -disposition:v:0 0 -disposition:v:1 default";
    folder.ffmpeg(&format!(
        "-i one.mp4 -itsoffset 0.1 -i other.mp4 {tracks} a.mp4"
    ));
    let face = face_in_frame(0);
    let mirrored_face = Rect {
        left: 200 - face.right,
        right: 200 - face.left,
        ..face
    };

    for name in ["b.mp4", "b.mkv"] {
        let ran = folder.blur(&format!("a.mp4 -o {name} --style=solid"));
        assert_eq!(ran.expect(0).err, "");
        let streams = folder.streams(name);
        let defaults: Vec<_> = streams
            .iter()
            .map(|it| &it["disposition"]["default"])
            .collect();
        assert_eq!(defaults, [0, 1, 1]);
        let start =
            |track: usize| folder.frame_times(&format!("{name} -select_streams {track}"))[0];
        assert_near(&[start(0) - start(1)], &[0.1], 2e-3);

        let mirrored = folder.frames(&format!("{name} -map 0:v:0"), [200, 128]);
        assert_eq!(mirrored.len(), 3);
        assert!(is_black(&mirrored[0], mirrored_face));
        let plain = folder.frames(&format!("{name} -map 0:v:1"), CLIP_SIZE);
        assert_eq!(plain.len(), 4);
        assert!(is_black(&plain[0], face));
    }
    folder
        .blur("a.mp4 -o b.flv")
        .expect(1)
        .says(&["FLV holds one"]);
    let files = folder.files();
    assert!(files.iter().all(|name| !name.contains("unfinished")));
}

#[test]
fn a_cameras_own_files_are_copied_and_all_others_are_named() {
    let folder = folder_of(&["card/.hidden.png"]);
    let videos = [
        ("a.360", "-f mp4"),
        ("b.MOD", "-c:v mpeg2video -q:v 2 -r 25 -f vob"),
        ("c.TOD", "-c:v libx264 -f mpegts -mpegts_m2ts_mode 1"),
        ("d.264", "-f h264"),
        (
            "e.unheard",
            "-c:v libx265 -x265-params log-level=none -f hevc",
        ),
    ];
    folder.make(Clip::of(1), "a.mp4");
    for (name, options) in videos {
        folder.ffmpeg(&format!("-i a.mp4 -an {options} card/{name}"));
    }
    folder.ffmpeg("-i a.mp4 -vn card/memo.m4a");
    folder.write("card/go.mod", "module moov");

    let left_out = ["card/go.mod: ", "card/memo.m4a: ", "card/.hidden.png: "];
    let ran = folder.blur("card -o out --style=solid").expect(0);
    assert_eq!(ran.says(&left_out).err.lines().count(), left_out.len());
    let copies = videos.map(|(name, _)| format!("{name}.mp4"));
    assert_eq!(folder.files_in("out"), copies);
    for copy in copies {
        let frames = folder.frames(&format!("out/{copy}"), CLIP_SIZE);
        assert!(is_black(&frames[0], face_in_frame(0)), "{copy}");
    }
    folder.blur("card/e.unheard -o e.mkv").expect(0);
}

#[test]
fn an_animation_can_become_a_video() {
    let folder = folder_of(&["still.png"]);
    folder.make(Clip::of(3), "a.mp4");
    folder.ffmpeg("-i a.mp4 a.gif -f apng a.png");
    for name in ["a.gif", "a.png"] {
        let arguments = format!("{name} -o b.mp4 --style=solid --overwrite");
        folder.blur(&arguments).expect(0);
        let copy = folder.frames("b.mp4", CLIP_SIZE);
        // The last frame is repeated where it ends.
        assert_eq!(copy.len(), 4, "{name}");
        assert!(is_black(&copy[2], face_in_frame(2)), "{name}");
        assert!(is_black(&copy[3], face_in_frame(2)), "{name}");
    }
    let of_still = folder.blur("still.png -o c.mp4");
    of_still.expect(2).says(&["give this copy an ending"]);
}

#[test]
fn odd_sides_give_a_copy_that_common_players_take() {
    let folder = empty_folder();
    folder.make(
        Clip::of(2).filtered("format=yuv444p,crop=255:127"),
        "-an a.mkv",
    );
    for (name, [width, height]) in [("b.mp4", [256, 128]), ("b.webm", [255, 127])] {
        folder
            .blur(&format!("a.mkv -o {name} --style=solid"))
            .expect(0);
        let stream = &folder.streams(name)[0];
        assert_eq!(stream["pix_fmt"], "yuv420p");
        assert!(
            stream["width"] == width && stream["height"] == height,
            "{stream}"
        );
        let copy = &folder.frames(name, [width, height])[0];
        assert!(is_black(copy, face_in_frame(0)));
        assert!(is_ground(copy[(width - 1, height - 1)]));
    }
}

#[test]
fn a_spherical_video_stays_spherical() {
    let folder = empty_folder();
    folder.make(Clip::of(2).without_face(), "a.mp4");
    let stereo = "-XMP-GSpherical:StereoMode=top-bottom";
    folder.set_tags("a.mp4", &format!("{SPHERICAL_TAGS} {stereo}"));
    let notes_of = |name: &str| folder.streams(name)[0]["side_data_list"].to_string();
    let original_notes = notes_of("a.mp4");
    assert!(
        original_notes.contains("equirectangular"),
        "{original_notes}"
    );

    for (input, copy) in in_turn(&["a.mp4", "b.mkv", "c.mov", "d.webm", "e.mp4"]) {
        let ran = folder.blur(&format!("{input} -o {copy}")).expect(0);
        assert!(!ran.err.contains("warning"), "{}", ran.err);
        let notes = notes_of(copy);
        assert!(notes.contains("equirectangular"), "{copy}: {notes}");
        assert!(notes.contains("top and bottom"), "{copy}: {notes}");
        assert_eq!(folder.frames(copy, CLIP_SIZE).len(), 2);

        let bytes = folder.bytes(copy);
        assert!(!contains(&bytes, b"Secret"), "{copy}");
        assert!(!contains(&bytes, b"xxxxxx"), "{copy} has the placeholder");
    }
    assert_eq!(folder.tags("e.mp4")["ProjectionType"], "equirectangular");
    folder.blur("a.mp4 -o f.ts").expect(0).says(&["plays flat"]);
}

#[test]
fn unusual_colour_tags_are_read() {
    let folder = empty_folder();
    let unknown_in_prores =
        "-c:v prores_ks -bsf:v prores_metadata=color_primaries=0:color_trc=0:colorspace=0";
    for (name, options) in [
        ("a.mov", unknown_in_prores),
        ("log.mp4", "-color_trc log100"),
        ("ycgco.mp4", "-bsf:v h264_metadata=matrix_coefficients=8"),
        ("ictcp.mp4", "-bsf:v h264_metadata=matrix_coefficients=14"),
    ] {
        folder.make(Clip::of(1), &format!("-an {options} {name}"));
        for flag in ["", "--live"] {
            let rows = folder.rows_of(&format!("{name} {flag}"));
            assert_eq!(boxes(&rows[0]).len(), 1, "{name} {flag}");
        }
        let ran = folder.blur(&format!("{name} -o out")).expect(0);
        assert_eq!(ran.err, "", "{name}");
    }
    assert_ne!(folder.streams("out/a.mov")[0]["color_space"], "gbr");
}

/// Makes `lying.mp4` in HDR and with uneven times. `a.mp4` is that with a turn, a cover, a title
/// and a place.
fn make_phone_clip(folder: &TempDir) {
    let hdr =
        "setparams=range=tv:colorspace=bt2020nc:color_primaries=bt2020:color_trc=arib-std-b67";
    let filters = format!("transpose=clock,settb=1/600,setpts=30+N*20+N*N*3,{hdr}");
    let hevc = "-c:v libx265 -x265-params log-level=none -pix_fmt yuv420p10le";
    let output = format!("{hevc} -enc_time_base:v 1:600 lying.mp4");
    folder.make(Clip::of(10).filtered(&filters), &output);

    let cover = "-i .face.png -map 0 -map 1 -c copy -disposition:v:1 attached_pic";
    let private = "-metadata location=+48.0+011.0/ -metadata title=Secret";
    folder.ffmpeg(&format!("-i lying.mp4 {cover} {private} covered.mp4"));
    folder.turn("covered.mp4", "a.mp4");
    assert!(folder.tags("a.mp4")["CoverArt"].is_string());
}

fn since_first(times: &[f64]) -> Vec<f64> {
    times.iter().map(|time| time - times[0]).collect()
}

#[test]
fn a_phone_clip_keeps_its_sound_times_and_colours_and_nothing_else() {
    let folder = empty_folder();
    make_phone_clip(&folder);
    let original_times = folder.frame_times("lying.mp4");
    let original = &folder.frames("a.mp4", CLIP_SIZE)[0];

    for (name, step_tolerance, start_tolerance) in [
        ("b.mp4", 1e-5, 1.1e-3),
        ("b.mkv", 1.1e-3, 0.03),
        ("b.webm", 1.1e-3, 0.03),
    ] {
        folder
            .blur(&format!("a.mp4 -o {name} --style=solid"))
            .expect(0);
        let times = folder.frame_times(name);
        assert_near(
            &since_first(&times),
            &since_first(&original_times),
            step_tolerance,
        );
        assert_near(&times[..1], &original_times[..1], start_tolerance);

        let [video, sound] = &folder.streams(name)[..] else {
            panic!("{name} has other tracks")
        };
        assert_eq!(sound["codec_type"], "audio");
        assert_eq!(video["color_transfer"], "arib-std-b67");
        assert_eq!(video["width"], 256);
        let copy = &folder.frames(name, CLIP_SIZE)[0];
        assert!(is_like(copy[(240, 60)], original[(240, 60)]));
        assert!(is_black(copy, face_in_frame(0)));

        let tags = folder.tags(name).to_string();
        for word in ["Secret", "GPS", "Cover"] {
            assert!(!tags.contains(word), "{tags}");
        }
    }
    assert_eq!(folder.sound_hash("a.mp4", 0), folder.sound_hash("b.mp4", 0));
}

#[test]
fn other_videos_keep_their_size_colours_and_place_beside_the_sound() {
    let folder = empty_folder();
    for (name, filters, options) in [
        ("full_colour.mkv", "format=yuv444p", ""),
        ("rgb.mov", "", "-pix_fmt rgb24 -c:v png -c:a pcm_s16le"),
        ("full.avi", "", "-pix_fmt yuvj420p -c:v mjpeg -q:v 2"),
        (
            "fields.mts",
            "setfield=tff",
            "-flags +ildct+ilme -c:v libx264",
        ),
        ("late.ts", "setpts=PTS+3", "-c:v libx264"),
    ] {
        folder.make(Clip::of(6).filtered(filters), &format!("{options} {name}"));
        folder.blur(&format!("{name} -o out")).expect(0);
        let copy = format!("out/{name}");
        let before = folder.frames(name, CLIP_SIZE)[0][(240, 60)];
        let after = folder.frames(&copy, CLIP_SIZE)[0][(240, 60)];
        assert!(is_like(before, after), "{name}: {before:?} {after:?}");
        assert_near(&folder.frame_times(&copy), &folder.frame_times(name), 2e-3);
    }
}

#[cfg(unix)]
#[test]
fn a_run_that_fails_or_is_killed_leaves_nothing_that_looks_finished() {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    let folder = empty_folder();
    folder.make(Clip::of(4), "a.mp4");
    fs::create_dir(folder.at("bin")).unwrap();
    let real_path = std::env::var("PATH").unwrap();
    // This ffmpeg lets the real one write the whole copy, and then does something else.
    let with_encoder_that_ends_in = |ending: &str| {
        let real = format!("PATH='{real_path}' ffmpeg \"$@\" || exit");
        let if_encoder = format!("case \"$*\" in *pipe:0*) {ending};; esac");
        folder.write("bin/ffmpeg", format!("#!/bin/sh\n{real}\n{if_encoder}\n"));
        fs::set_permissions(folder.at("bin/ffmpeg"), Permissions::from_mode(0o755)).unwrap();
        let mut command = folder.command("blur --model=cnn a.mp4 -o out/b.mp4");
        command.env("PATH", folder.at("bin")).run()
    };
    let failed = with_encoder_that_ends_in("exit 1");
    failed.expect(1).says(&["a.mp4: cannot save"]);
    assert_eq!(folder.files_in("out"), [""; 0]);

    assert_eq!(with_encoder_that_ends_in("kill -9 $PPID").code, None);
    let left = folder.files_in("out");
    assert_eq!(left.len(), 1);
    assert!(left[0].starts_with(".faceloc-unfinished-"));

    folder.blur("a.mp4 -o out/b.mp4").expect(0);
    assert_eq!(folder.files_in("out"), ["b.mp4"]);
}
