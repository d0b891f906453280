//! `faceloc blur` on videos.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::Value;

use crate::blur::*;
use crate::clips::*;
use crate::support::*;

#[test]
fn a_video_is_hidden_before_between_and_after_its_sightings() {
    let folder = empty_folder();
    make(
        folder.path(),
        30,
        "between(n,8,11)+between(n,18,20)",
        "",
        "a.mp4",
    );
    blur(&folder, "a.mp4 -o b.mp4 --style=solid").expect(0);
    let copy = frames(folder.path(), "b.mp4", (256, 128));
    let face = expected("face.png", 0)[0];
    let hidden =
        (0..30).filter(|&frame| is_black(&copy[frame as usize], face, 8 + SPEED * frame, 8));
    assert_eq!(hidden.collect::<Vec<_>>(), (3..=25).collect::<Vec<_>>());
}

#[test]
fn both_places_are_hidden_round_a_jump() {
    let folder = empty_folder();
    make(
        folder.path(),
        14,
        "1",
        ",pad=400:128:72,crop=300:128:x='if(lt(n,7),72,0)'",
        "a.mp4",
    );
    blur(&folder, "a.mp4 -o b.mp4 --style=solid").expect(0);
    let copy = frames(folder.path(), "b.mp4", (300, 128));
    let face = expected("face.png", 0)[0];
    assert!(
        is_black(&copy[3], face, 8 + 7 * SPEED + 72, 8)
            && is_black(&copy[10], face, 8 + 6 * SPEED, 8)
    );
}

#[test]
fn a_clip_that_changes_shape_is_fitted_and_not_stretched() {
    let folder = empty_folder();
    make(folder.path(), 2, "0", "", "-an -c:v libvpx wide.webm");
    make(
        folder.path(),
        2,
        "1",
        ",crop=128:128:0:0",
        "-an -c:v libvpx square.webm",
    );
    fs::write(
        folder.path().join("list"),
        "file wide.webm\nfile square.webm\n",
    )
    .unwrap();
    ffmpeg(folder.path(), "-f concat -i list -c copy a.webm");
    let [top, right, bottom, left] = expected("face.png", 0)[0];
    let found = boxes(&run_in(&folder, "detect a.webm").expect(0).rows()[2])[0];
    assert!(
        overlap(found, [top + 8, right + 72, bottom + 8, left + 72]) > 0.6,
        "{found:?}"
    );
    blur(&folder, "a.webm -o b.mp4 --style=solid").expect(0);
    let copy = frames(folder.path(), "b.mp4", (256, 128));
    let bar = [0, 256, 128, 230];
    assert!(
        is_black(&copy[2], found, 0, 0)
            && is_black(&copy[2], bar, 0, 0)
            && !is_black(&copy[0], bar, 0, 0)
    );
}

/// The loudness of each tenth of a second of a file's sound, from 0 to 1, also of what an edit list would skip.
fn loudness(folder: &Path, name: &str) -> Vec<f32> {
    let all_of_it = if name.ends_with("mp4") || name.ends_with("mov") {
        "-ignore_editlist 1"
    } else {
        ""
    };
    let bytes = ffmpeg(
        folder,
        &format!("{all_of_it} -i {name} -f f32le -ac 1 -ar 8000 -"),
    );
    let samples: Vec<f32> = bytes
        .as_chunks()
        .0
        .iter()
        .map(|&sample| f32::from_le_bytes(sample).abs())
        .collect();
    samples
        .chunks(800)
        .map(|tenth| tenth.iter().copied().fold(0.0, f32::max))
        .collect()
}

/// Gives each track of a MOV, whose index is last, an edit list of these starts and lengths in seconds.
fn set_edits(path: &Path, edits: &[(u32, u32)]) {
    let mut bytes = fs::read(path).unwrap();
    let find_last = |bytes: &[u8], name: &[u8]| {
        bytes
            .windows(4)
            .rposition(|word| word == name)
            .map(|at| at - 4)
    };
    let number_at =
        |bytes: &[u8], at: usize| u32::from_be_bytes(bytes[at..at + 4].try_into().unwrap());
    let movie_ticks = number_at(&bytes, find_last(&bytes, b"mvhd").unwrap() + 20);
    let mut end = bytes.len();
    for _ in 0..2 {
        let [index, track, wrapper, list, media] = [b"moov", b"trak", b"edts", b"elst", b"mdhd"]
            .map(|name| find_last(&bytes[..end], name).unwrap());
        let ticks = number_at(&bytes, media + 20);
        let entries = edits
            .iter()
            .flat_map(|(start, length)| [length * movie_ticks, start * ticks, 1 << 16]);
        let body: Vec<u8> = [edits.len() as u32]
            .into_iter()
            .chain(entries)
            .flat_map(u32::to_be_bytes)
            .collect();
        let old_body = list + 12..list + number_at(&bytes, list) as usize;
        for at in [index, track, wrapper, list] {
            let len = number_at(&bytes, at) + body.len() as u32 - old_body.len() as u32;
            bytes[at..at + 4].copy_from_slice(&len.to_be_bytes());
        }
        bytes.splice(old_body, body);
        end = track;
    }
    fs::write(path, bytes).unwrap();
}

#[test]
fn sound_that_an_edit_list_has_cut_is_in_no_copy() {
    let folder = empty_folder();
    // A hum throughout, and a loud beep just inside each end of one second.
    let cases = [
        ("start.mov", 0, &[(1, 2)][..], "aac", "mp4 mkv ts"),
        ("end.mov", 2, &[(0, 2)], "aac", "mkv"),
        ("middle.mov", 1, &[(0, 1), (2, 1)], "aac", "mov mkv flv avi"),
        ("raw.mov", 1, &[(0, 1), (2, 1)], "pcm_s16le", "mov"),
    ];
    for (name, second, edits, codec, endings) in cases {
        let is_beep = format!("between(t-{second},0.08,0.2)+between(t-{second},0.8,0.92)");
        let sound = format!("aevalsrc='sin(3000*t)*(0.1+0.7*({is_beep}))':s=48000:d=3");
        let inputs = format!("-f lavfi -i color=gray:64x64:r=5:d=3 -f lavfi -i {sound}");
        ffmpeg(
            folder.path(),
            &format!("{inputs} -bf 0 -c:a {codec} {name}"),
        );
        set_edits(&folder.path().join(name), edits);
        assert!(
            loudness(folder.path(), name)
                .iter()
                .any(|&level| level > 0.6)
        );
        for ending in endings.split(' ') {
            let copy = format!("{name}.{ending}");
            blur(&folder, &format!("{name} -o {copy}"))
                .expect(0)
                .says(&["no face is found"]);
            let levels = loudness(folder.path(), &copy);
            assert!((20..=22).contains(&levels.len()), "{copy}: {levels:?}");
            assert!(
                levels.iter().all(|&level| level < 0.3),
                "{copy}: {levels:?}"
            );
            assert!(
                levels[1..19].iter().all(|&level| level > 0.05),
                "{copy}: {levels:?}"
            );
            assert_eq!(
                times(&probe(folder.path(), &copy), "video").len(),
                10,
                "{copy}"
            );
        }
    }
}

#[test]
fn the_cut_start_of_a_fragmented_mp4_is_not_in_the_copy() {
    let folder = empty_folder();
    let inputs = "-f lavfi -i color=gray:64x64:r=5:d=2 -f lavfi -i aevalsrc='sin(3000*t)*(0.1+0.7*lt(t,0.9))':d=2";
    ffmpeg(folder.path(), &format!("{inputs} -bf 0 long.mp4"));
    ffmpeg(
        folder.path(),
        "-ss 1 -i long.mp4 -c copy -movflags frag_keyframe+delay_moov a.mp4",
    );
    assert!(
        loudness(folder.path(), "a.mp4")
            .iter()
            .any(|&level| level > 0.6)
    );
    blur(&folder, "a.mp4 -o b.mkv").expect(0);
    let levels = loudness(folder.path(), "b.mkv");
    assert!(
        (10..=11).contains(&levels.len()) && levels.iter().all(|&level| level < 0.3),
        "{levels:?}"
    );
    assert_eq!(times(&probe(folder.path(), "b.mkv"), "video").len(), 5);
}

fn streams(folder: &Path, name: &str) -> Vec<Value> {
    probe(folder, name)["streams"].as_array().unwrap().clone()
}

#[test]
fn sound_tracks_keep_their_languages_and_one_that_cannot_be_read_is_named() {
    let folder = empty_folder();
    let tracks = "-map 2 -map 2 -c:a aac -c:a:0 alac -c:a:2 pcm_s16le";
    let labels =
        "-metadata:s:a:1 language=spa -metadata:s:a:2 language=fra -metadata:s:a:1 title=Secret";
    make(
        folder.path(),
        3,
        "0",
        "",
        &format!("{tracks} {labels} a.mov"),
    );
    let mut bytes = fs::read(folder.path().join("a.mov")).unwrap();
    while let Some(at) = bytes.windows(4).position(|word| word == b"alac") {
        bytes[at..at + 4].copy_from_slice(b"apac");
    }
    fs::write(folder.path().join("a.mov"), bytes).unwrap();

    let packets = |name: &str, track: usize| {
        ffmpeg(
            folder.path(),
            &format!("-i {name} -map 0:a:{track} -c copy -f md5 -"),
        )
    };
    for name in ["b.mp4", "b.ts"] {
        blur(&folder, &format!("a.mov -o {name}"))
            .expect(0)
            .says(&["sound track 1", "left out"]);
        let [_, first, second] = &streams(folder.path(), name)[..] else {
            panic!("{name}")
        };
        assert_eq!(
            [&first["tags"]["language"], &second["tags"]["language"]],
            ["spa", "fra"]
        );
        assert!(
            first["codec_name"] == "aac" && second["codec_type"] == "audio",
            "{second}"
        );
        assert!(!tags(folder.path(), name).to_string().contains("Secret"));
    }
    assert_eq!(packets("a.mov", 1), packets("b.mp4", 0));
}

#[test]
fn pixels_that_are_not_square_are_hidden_in_the_right_place_and_stay_as_they_are() {
    let folder = empty_folder();
    make(folder.path(), 2, "1", ",scale=86:128", "narrow.mp4");
    make(folder.path(), 2, "1", ",scale=256:44", "flat.mp4");
    make(
        folder.path(),
        2,
        "1",
        ",scale=86:128,transpose=clock",
        "lying.mp4",
    );
    turn(folder.path(), "lying.mp4", "turned.mp4");
    for (name, size) in [
        ("narrow.mp4", [86, 128]),
        ("flat.mp4", [256, 44]),
        ("turned.mp4", [86, 128]),
    ] {
        blur(
            &folder,
            &format!("{name} -o b.mp4 --style=solid --margin=12px --overwrite"),
        )
        .expect(0);
        let stream = &streams(folder.path(), "b.mp4")[0];
        assert!(
            stream["width"] == size[0] && stream["height"] == size[1],
            "{stream}"
        );
        assert_eq!(stream["display_aspect_ratio"], "2:1", "{name}");
        ffmpeg(
            folder.path(),
            "-i b.mp4 -vf scale=256:128 -frames:v 1 shown.png",
        );
        let shown = load(&folder, "shown.png");
        assert!(is_black(&shown, expected("face.png", 0)[0], 8, 8), "{name}");
        assert!(shown[(140, 60)][1] > 140, "{name}");
    }
}

#[test]
fn what_transparency_had_erased_stays_erased() {
    let folder = empty_folder();
    let erased = ",format=rgba,geq=r='r(X,Y)':g='g(X,Y)':b='b(X,Y)':a='if(gt(X,190),0,255)'";
    let kinds = [
        ("vp9.webm", "-c:v libvpx-vp9 -pix_fmt yuva420p"),
        ("vp8.webm", "-c:v libvpx -auto-alt-ref 0 -pix_fmt yuva420p"),
        (
            "prores.mov",
            "-c:v prores_ks -profile:v 4444 -pix_fmt yuva444p10le",
        ),
        ("png.mov", "-c:v png"),
    ];
    for (name, options) in kinds {
        make(
            folder.path(),
            2,
            "1",
            erased,
            &format!("-an {options} {name}"),
        );
        for copy in ["b.mp4", "b.webm"] {
            blur(
                &folder,
                &format!("{name} -o {copy} --style=solid --overwrite"),
            )
            .expect(0);
            // This decoder pays no heed to transparency.
            let frame = &frames(folder.path(), copy, (256, 128))[1];
            assert!(is_black(frame, [0, 256, 128, 200], 0, 0), "{name} {copy}");
            assert!(
                is_black(frame, expected("face.png", 0)[0], 12, 8) && frame[(170, 60)][1] > 140,
                "{name} {copy}"
            );
        }
        let alpha = ffmpeg(
            folder.path(),
            "-c:v libvpx-vp9 -i b.webm -frames:v 1 -vf alphaextract -f rawvideo -",
        );
        assert!(
            alpha[60 * 256 + 230] < 4 && alpha[60 * 256 + 170] > 250,
            "{name}"
        );
    }
}

#[test]
fn an_unused_alpha_channel_erases_nothing_and_a_face_drawn_in_alpha_is_hidden() {
    let folder = empty_folder();
    make(
        folder.path(),
        1,
        "1",
        ",format=bgra,lutrgb=a=0",
        "-an -c:v rawvideo screen.avi",
    );
    blur(&folder, "screen.avi -o b.mp4").expect(0);
    assert!(frames(folder.path(), "b.mp4", (256, 128))[0][(230, 60)][1] > 140);

    make(
        folder.path(),
        1,
        "1",
        ",format=rgba,geq=r=0:g=0:b=0:a='255-g(X,Y)'",
        "-an -c:v png drawn.mov",
    );
    blur(&folder, "drawn.mov -o b.webm --style=solid").expect(0);
    let alpha = ffmpeg(
        folder.path(),
        "-c:v libvpx-vp9 -i b.webm -vf alphaextract -f rawvideo -",
    );
    let [top, right, bottom, left] = expected("face.png", 0)[0].map(|edge| edge as usize + 8);
    assert!((top..bottom).all(|y| {
        alpha[y * 256..][left..right]
            .iter()
            .all(|&value| value > 240)
    }));
}

#[test]
fn every_track_of_pictures_is_hidden_and_kept() {
    let folder = empty_folder();
    make(folder.path(), 4, "1", "", "one.mp4");
    make(
        folder.path(),
        3,
        "1",
        ",hflip,crop=200:128:56:0",
        "-an other.mp4",
    );
    let tracks = "-map 1:v -map 0 -c copy -disposition:v:0 0 -disposition:v:1 default";
    ffmpeg(
        folder.path(),
        &format!("-i one.mp4 -itsoffset 0.1 -i other.mp4 {tracks} a.mp4"),
    );
    let [top, right, bottom, left] = expected("face.png", 0)[0];
    for name in ["b.mp4", "b.mkv"] {
        assert_eq!(
            blur(&folder, &format!("a.mp4 -o {name} --style=solid"))
                .expect(0)
                .err,
            ""
        );
        let kept = streams(folder.path(), name);
        let defaults: Vec<_> = kept
            .iter()
            .map(|stream| &stream["disposition"]["default"])
            .collect();
        assert_eq!(defaults, [0, 1, 1]);
        let start = |track: usize| {
            times(
                &probe(folder.path(), &format!("{name} -select_streams {track}")),
                "video",
            )[0]
        };
        assert_near(&[start(0) - start(1)], &[0.1], 2e-3);
        let mirrored = frames(folder.path(), &format!("{name} -map 0:v:0"), (200, 128));
        assert!(
            mirrored.len() == 3
                && is_black(&mirrored[0], [top, 192 - left, bottom, 192 - right], 0, 8)
        );
        let plain = frames(folder.path(), &format!("{name} -map 0:v:1"), (256, 128));
        assert!(plain.len() == 4 && is_black(&plain[0], [top, right, bottom, left], 8, 8));
    }
    blur(&folder, "a.mp4 -o b.flv")
        .expect(1)
        .says(&["FLV holds one"]);
    assert!(
        files_in(folder.path())
            .iter()
            .all(|name| !name.contains("unfinished"))
    );
}

#[test]
fn a_cameras_own_files_are_copied_and_all_others_are_named() {
    let folder = folder_of(&["card/.hidden.png"]);
    let kinds = [
        ("a.360", "-f mp4"),
        ("b.MOD", "-c:v mpeg2video -q:v 2 -r 25 -f vob"),
        ("c.TOD", "-c:v libx264 -f mpegts -mpegts_m2ts_mode 1"),
        ("d.264", "-f h264"),
        (
            "e.unheard",
            "-c:v libx265 -x265-params log-level=none -f hevc",
        ),
    ];
    make(folder.path(), 1, "1", "", "a.mp4");
    for (name, options) in kinds {
        ffmpeg(
            folder.path(),
            &format!("-i a.mp4 -an {options} card/{name}"),
        );
    }
    ffmpeg(folder.path(), "-i a.mp4 -vn card/memo.m4a");
    fs::write(folder.path().join("card/go.mod"), "module moov").unwrap();
    let ran = blur(&folder, "card -o out --style=solid").expect(0);
    assert_eq!(
        ran.says(&["card/go.mod: ", "card/memo.m4a: ", "card/.hidden.png: "])
            .err
            .lines()
            .count(),
        3
    );
    assert_eq!(
        files_in(&folder.path().join("out")),
        kinds.map(|(name, _)| format!("{name}.mp4"))
    );
    for (name, _) in kinds {
        let copy = frames(
            &folder.path().join("out"),
            &format!("{name}.mp4"),
            (256, 128),
        );
        assert!(
            is_black(&copy[0], expected("face.png", 0)[0], 8, 8),
            "{name}"
        );
    }
    blur(&folder, "card/e.unheard -o e.mkv").expect(0);
}

#[test]
fn an_animation_can_become_a_video() {
    let folder = empty_folder();
    make(folder.path(), 3, "1", "", "a.mp4");
    ffmpeg(folder.path(), "-i a.mp4 a.gif -f apng a.png");
    for name in ["a.gif", "a.png"] {
        blur(
            &folder,
            &format!("{name} -o b.mp4 --style=solid --overwrite"),
        )
        .expect(0);
        let copy = frames(folder.path(), "b.mp4", (256, 128));
        // The last frame is repeated where it ends.
        assert_eq!(copy.len(), 4, "{name}");
        assert!(
            copy[2..].iter().all(|frame| is_black(
                frame,
                expected("face.png", 0)[0],
                8 + 2 * SPEED,
                8
            )),
            "{name}"
        );
    }
    blur(&folder, ".face.png -o c.mp4")
        .expect(2)
        .says(&["give this copy an ending"]);
}

#[test]
fn odd_sides_give_a_copy_that_common_players_take() {
    let folder = empty_folder();
    make(
        folder.path(),
        2,
        "1",
        ",format=yuv444p,crop=255:127",
        "-an a.mkv",
    );
    for (name, size) in [("b.mp4", (256, 128)), ("b.webm", (255, 127))] {
        blur(&folder, &format!("a.mkv -o {name} --style=solid")).expect(0);
        let stream = &streams(folder.path(), name)[0];
        assert!(
            stream["pix_fmt"] == "yuv420p"
                && stream["width"] == size.0
                && stream["height"] == size.1,
            "{stream}"
        );
        let copy = &frames(folder.path(), name, size)[0];
        assert!(
            is_black(copy, expected("face.png", 0)[0], 8, 8)
                && copy[(size.0 - 1, size.1 - 1)][1] > 140
        );
    }
}

#[test]
fn a_spherical_video_stays_spherical() {
    let folder = empty_folder();
    make(folder.path(), 2, "0", "", "a.mp4");
    let sphere = "-XMP-GSpherical:Spherical=true -XMP-GSpherical:Stitched=true -XMP-GSpherical:StitchingSoftware=Secret \
                  -XMP-GSpherical:ProjectionType=equirectangular -XMP-GSpherical:StereoMode=top-bottom";
    tool(
        folder.path(),
        &format!("exiftool -overwrite_original {sphere} a.mp4"),
    );
    let notes = |name: &str| streams(folder.path(), name)[0]["side_data_list"].to_string();
    assert!(
        notes("a.mp4").contains("equirectangular"),
        "{}",
        notes("a.mp4")
    );

    // Each copy is the next one's input.
    for pair in ["a.mp4", "b.mkv", "c.mov", "d.webm", "e.mp4"].windows(2) {
        assert!(
            !blur(&folder, &format!("{} -o {}", pair[0], pair[1]))
                .expect(0)
                .err
                .contains("warning")
        );
        let kept = notes(pair[1]);
        assert!(
            kept.contains("equirectangular") && kept.contains("top and bottom"),
            "{pair:?}: {kept}"
        );
        assert_eq!(frames(folder.path(), pair[1], (256, 128)).len(), 2);
        let bytes = fs::read(folder.path().join(pair[1])).unwrap();
        assert!(
            !bytes
                .windows(6)
                .any(|word| word == b"Secret" || word == b"xxxxxx")
        );
    }
    assert_eq!(
        tags(folder.path(), "e.mp4")["ProjectionType"],
        "equirectangular"
    );
    blur(&folder, "a.mp4 -o f.ts")
        .expect(0)
        .says(&["plays flat"]);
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
        make(folder.path(), 1, "1", "", &format!("-an {options} {name}"));
        for flag in ["", "--live"] {
            assert_eq!(
                boxes(
                    &run_in(&folder, &format!("detect {name} {flag}"))
                        .expect(0)
                        .rows()[0]
                )
                .len(),
                1
            );
        }
        assert_eq!(
            blur(&folder, &format!("{name} -o out")).expect(0).err,
            "",
            "{name}"
        );
    }
    assert_ne!(streams(folder.path(), "out/a.mov")[0]["color_space"], "gbr");
}

#[test]
fn a_phone_clip_keeps_its_sound_times_and_colours_and_nothing_else() {
    let folder = empty_folder();
    let colors =
        "setparams=range=tv:colorspace=bt2020nc:color_primaries=bt2020:color_trc=arib-std-b67";
    let filters = format!(",transpose=clock,settb=1/600,setpts=30+N*20+N*N*3,{colors}");
    let hevc = "-c:v libx265 -x265-params log-level=none -pix_fmt yuv420p10le -enc_time_base:v 1:600 lying.mp4";
    make(folder.path(), 10, "1", &filters, hevc);
    let extras = "-map 0 -map 1 -c copy -disposition:v:1 attached_pic -metadata location=+48.0+011.0/ -metadata title=Secret";
    ffmpeg(
        folder.path(),
        &format!("-i lying.mp4 -i .face.png {extras} covered.mp4"),
    );
    turn(folder.path(), "covered.mp4", "a.mp4");
    let before = probe(folder.path(), "lying.mp4");
    let original = frames(folder.path(), "a.mp4", (256, 128));
    assert!(tags(folder.path(), "a.mp4")["CoverArt"].is_string());

    for name in ["b.mp4", "b.mkv", "b.webm"] {
        blur(&folder, &format!("a.mp4 -o {name} --style=solid")).expect(0);
        let after = probe(folder.path(), name);
        let copy = frames(folder.path(), name, (256, 128));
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
        let [pictures, sound] = &after["streams"].as_array().unwrap()[..] else {
            panic!("{after}")
        };
        assert!(
            sound["codec_type"] == "audio"
                && pictures["color_transfer"] == "arib-std-b67"
                && pictures["width"] == 256
        );
        assert!(
            is_like(copy[0][(240, 60)], original[0][(240, 60)])
                && is_black(&copy[0], expected("face.png", 0)[0], 8, 8)
        );
        let tags = tags(folder.path(), name).to_string();
        assert!(
            ["Secret", "GPS", "Cover"]
                .iter()
                .all(|word| !tags.contains(word)),
            "{tags}"
        );
    }
    let sound = |name: &str| {
        ffmpeg(
            folder.path(),
            &format!("-i {name} -map 0:a -c copy -f md5 -"),
        )
    };
    assert_eq!(sound("a.mp4"), sound("b.mp4"));
}

#[test]
fn other_videos_keep_their_size_colours_and_place_beside_the_sound() {
    let folder = empty_folder();
    for (filters, options, name, size) in [
        (",format=yuv444p", "", "full_colour.mkv", (256, 128)),
        (
            "",
            "-pix_fmt rgb24 -c:v png -c:a pcm_s16le",
            "rgb.mov",
            (256, 128),
        ),
        (
            "",
            "-pix_fmt yuvj420p -c:v mjpeg -q:v 2",
            "full.avi",
            (256, 128),
        ),
        (
            ",setfield=tff",
            "-flags +ildct+ilme -c:v libx264",
            "fields.mts",
            (256, 128),
        ),
        (",setpts=PTS+3", "-c:v libx264", "late.ts", (256, 128)),
    ] {
        make(folder.path(), 6, "1", filters, &format!("{options} {name}"));
        blur(&folder, &format!("{name} -o out")).expect(0);
        let copy = format!("out/{name}");
        let [before, after] =
            [name, &copy].map(|name| frames(folder.path(), name, size)[0][(240, 60)]);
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
        let script = format!(
            "#!/bin/sh\nPATH='{path}' ffmpeg \"$@\" || exit\ncase \"$*\" in *pipe:0*) {then};; esac\n"
        );
        fs::write(folder.path().join("bin/ffmpeg"), script).unwrap();
        fs::set_permissions(
            folder.path().join("bin/ffmpeg"),
            fs::Permissions::from_mode(0o755),
        )
        .unwrap();
        let mut command = faceloc();
        command
            .args(["blur", "--model=cnn", "a.mp4", "-o", "out/b.mp4"])
            .current_dir(&folder);
        command.env("PATH", folder.path().join("bin")).run()
    };
    with_encoder_that("exit 1")
        .expect(1)
        .says(&["a.mp4: cannot save"]);
    assert_eq!(files_in(&folder.path().join("out")), [""; 0]);
    assert_eq!(with_encoder_that("kill -9 $PPID").code, None);
    assert!(
        matches!(&files_in(&folder.path().join("out"))[..], [only] if only.starts_with(".faceloc-unfinished-"))
    );
    blur(&folder, "a.mp4 -o out/b.mp4").expect(0);
    assert_eq!(files_in(&folder.path().join("out")), ["b.mp4"]);
}
