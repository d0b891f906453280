//! `faceloc blur` with `--except` and `--only`. Person 0 is known, and person 1 is a stranger.

use image::{RgbImage, imageops};
use tempfile::TempDir;

use crate::clips::*;
use crate::identify::{portrait, side_by_side};
use crate::people_folders::move_crop;
use crate::support::*;

/// dlib's weights are always there.
pub const WITH_DLIB: &str = "--style solid --model cnn --encoder dlib";

/// A folder in which person 0 is known, with a photo of both people.
pub fn with_both() -> TempDir {
    recognition_weights();
    let folder = empty_folder();
    folder.put("us/Ada.png", fixture("face.png"));
    folder.save("both.png", &side_by_side(&[portrait(0), portrait(1)]));
    folder
}

/// For each portrait in a row of them, `#` if it is hidden and `S` if it is shown.
pub fn seen_in(image: &RgbImage) -> String {
    let is_hidden = |place: u32| {
        image[(150 * place + 75, 80)]
            .0
            .iter()
            .all(|&value| value < 20)
    };
    let places = 0..image.width() / 150;
    places
        .map(|place| if is_hidden(place) { '#' } else { 'S' })
        .collect()
}

/// Makes a video of these frames, at ten a second.
pub fn save_video(folder: &TempDir, name: &str, frames: &[RgbImage]) {
    for (number, frame) in frames.iter().enumerate() {
        folder.save(&format!("frames/{number}.png"), frame);
    }
    folder.ffmpeg(&format!(
        "-r 10 -i frames/%d.png -crf 12 -pix_fmt yuv420p {name}"
    ));
}

pub fn seen_in_video(folder: &TempDir, name: &str) -> String {
    folder
        .frames(name, [150, 150])
        .iter()
        .map(seen_in)
        .collect()
}

#[test]
fn the_known_are_shown_or_hidden_alone() {
    let folder = with_both();
    for (flag, seen) in [("--except", "S#"), ("--only", "#S")] {
        let line = format!("blur both.png -o copy.png --overwrite {flag} us {WITH_DLIB}");
        folder.run(&line).expect(0);
        assert_eq!(seen_in(&folder.image("copy.png")), seen);
    }
}

#[test]
fn a_face_that_is_too_blurred_to_tell_is_hidden_by_either_rule() {
    let folder = with_both();
    folder.save("soft.png", &imageops::blur(&portrait(0), 4.0));
    for flag in ["--except", "--only"] {
        let line = format!("blur soft.png -o copy.png --overwrite {flag} us {WITH_DLIB}");
        folder.run(&line).expect(0);
        assert_eq!(seen_in(&folder.image("copy.png")), "#");
    }
}

#[test]
fn no_copy_is_made_where_the_known_folder_leaves_a_doubt() {
    let folder = with_both();
    let blur = |flags: &str| folder.run(&format!("blur both.png -o copy.png {flags} {WITH_DLIB}"));
    folder.write("empty/notes.txt", "");
    blur("--only empty")
        .expect(2)
        .says(&["empty: no face of a known person"]);
    blur("--except missing").expect(2).says(&["missing"]);

    // `identify` would take the stranger in this photo for Bo.
    folder.put("us/Bo.png", folder.at("both.png"));
    blur("--only us")
        .expect(2)
        .says(&["Bo has no photo with one clear face"]);
    assert!(!folder.at("copy.png").exists());
    blur("--except us").expect(0).says(&["they are hidden too"]);
    assert_eq!(seen_in(&folder.image("copy.png")), "S#");
}

#[test]
fn only_refuses_a_person_who_has_no_photo() {
    for file in ["us/Bo/clip.mp4", "us/Bo.mov", "us/Bo/notes.txt"] {
        let folder = with_both();
        folder.write(file, "");
        let ran = folder.run(&format!("blur both.png -o copy.png --only us {WITH_DLIB}"));
        ran.expect(2).says(&["Bo has no photo with one clear face"]);
    }
}

#[test]
fn a_face_whose_crop_was_deleted_is_not_shown_as_that_person() {
    let folder = with_both();
    folder.save("in/a.png", &portrait(0));
    save_video(&folder, "in/b.mp4", &vec![portrait(0); 8]);
    folder
        .detect("in --video --encodings -o rows.jsonl")
        .expect(0);
    folder
        .run("cluster rows.jsonl --known us --folders us")
        .expect(0);
    let seen = |flags: &str| {
        let line = format!("blur in -o out --overwrite --except us {WITH_DLIB} {flags}");
        folder.run(&line).expect(0);
        seen_in(&folder.image("out/a.png")) + &seen_in_video(&folder, "out/b.mp4")
    };
    assert_eq!(seen(""), "SSSSSSSSS");

    folder.remove("us/Ada");
    assert_eq!(seen(""), "#########");
    // This search gives other numbers, so only their places tell the faces.
    assert_eq!(seen("--upsample 1"), "#########");
}

#[test]
fn a_deleted_crop_hides_its_track_beyond_a_gap() {
    let folder = with_both();
    let shifted = |frame: i64| {
        let mut image = portrait(0);
        imageops::replace(&mut image, &portrait(0), frame % 8, 0);
        image
    };
    let mut frames: Vec<RgbImage> = (0..14).map(shifted).collect();
    frames[6..8].fill(RgbImage::new(150, 150));
    save_video(&folder, "clip.mp4", &frames);
    folder
        .detect("clip.mp4 --encodings -o rows.jsonl")
        .expect(0);
    folder
        .run("cluster rows.jsonl --known us --folders us")
        .expect(0);
    assert_eq!(folder.files_in("us/Ada").len(), 1);
    folder.remove("us/Ada");

    let line = format!("blur clip.mp4 -o copy.mp4 --except us {WITH_DLIB}");
    folder.run(&line).expect(0);
    assert_eq!(seen_in_video(&folder, "copy.mp4"), "#".repeat(14));
}

#[test]
fn a_moved_crop_is_heeded_however_its_people_are_named() {
    let folder = with_both();
    folder.save("in/a.png", &portrait(0));
    folder.save("in/b.png", &imageops::flip_horizontal(&portrait(0)));
    folder.detect("in --encodings -o rows.jsonl").expect(0);
    folder.run("cluster rows.jsonl --folders people").expect(0);
    folder.rename("people/person-0000", "people/Ada");
    move_crop(&folder, "b", "people/Twin");
    let seen = |known: &str| {
        let line = format!("blur in -o out --overwrite {known} {WITH_DLIB}");
        folder.run(&line).expect(0);
        seen_in(&folder.image("out/a.png")) + &seen_in(&folder.image("out/b.png"))
    };
    assert_eq!(seen("--except people/Ada"), "S#");
    assert_eq!(seen("--except people/Ada --upsample 1"), "S#");
    let both = "--except people/Ada --except people/Twin --upsample 1";
    assert_eq!(seen(both), "SS");

    #[cfg(unix)]
    {
        std::fs::create_dir(folder.at("linked")).unwrap();
        std::os::unix::fs::symlink("../people/Ada", folder.at("linked/Ada")).unwrap();
        assert_eq!(seen("--except linked"), "S#");
        folder.remove("people/Twin");
        assert_eq!(seen("--except linked"), "S#");
    }
}

#[test]
fn only_refuses_an_empty_folder_among_sorted_ones_if_the_user_has_named_it() {
    let folder = with_both();
    folder.detect("both.png --encodings -o rows").expect(0);
    folder.run("cluster rows --folders people").expect(0);
    let line = format!("blur both.png -o copy.png --overwrite --only people {WITH_DLIB}");
    std::fs::create_dir(folder.at("people/person-0009")).unwrap();
    folder.run(&line).expect(0);
    folder.rename("people/person-0009", "people/Bo");
    folder.run(&line).expect(2).says(&["Bo has no photo"]);
}

#[test]
fn a_track_does_not_flicker_and_no_verdict_passes_to_the_next_person_in_its_place() {
    let folder = with_both();
    let mut frames = [
        vec![portrait(0); 8],
        vec![portrait(1); 4],
        vec![portrait(0); 4],
    ]
    .concat();
    frames[4] = imageops::blur(&frames[4], 4.0);
    save_video(&folder, "clip.mp4", &frames);
    for (flag, seen) in [
        ("--except", "SSSSSSSS####SSSS"),
        ("--only", "########SSSS####"),
    ] {
        let line = format!("blur clip.mp4 -o copy.mp4 --overwrite {flag} us {WITH_DLIB}");
        folder.run(&line).expect(0);
        assert_eq!(seen_in_video(&folder, "copy.mp4"), seen);
    }
}

#[test]
fn an_ellipse_hides_the_whole_box_and_spares_the_margins_corners() {
    let folder = empty_folder();
    folder.save(
        "white.png",
        &RgbImage::from_pixel(200, 200, [255; 3].into()),
    );
    let face = r#"{"top":60,"right":140,"bottom":140,"left":60}"#;
    folder.write(
        "list",
        format!(r#"{{"path":"white.png","faces":[{face}]}}"#),
    );
    let line = "blur white.png -o copy.png --faces list --style solid --shape ellipse";
    folder.run(line).expect(0);
    let copy = folder.image("copy.png");
    assert!((60..140).all(|x| (60..140).all(|y| copy[(x, y)][0] == 0)));
    assert_eq!([copy[(41, 100)][0], copy[(41, 41)][0]], [0, 255]);
    assert!((1..255).contains(&copy[(32, 100)][0]));
}

mod published {
    use super::*;

    #[test]
    #[ignore = "needs the published weights of YuNet and SFace"]
    fn people_are_told_apart_by_sface_by_default() {
        let folder = with_both();
        for (flag, seen) in [("--except", "S#"), ("--only", "#S")] {
            let line = format!("blur both.png -o copy.png --overwrite --style solid {flag} us");
            with_yunet(folder.command(&line)).run().expect(0);
            assert_eq!(seen_in(&folder.image("copy.png")), seen);
        }
    }
}
