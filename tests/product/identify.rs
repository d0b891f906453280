//! `faceloc identify` with dlib's encoder. The two samples are two people, and `face.png` shows the
//! first.

use std::fs;
use std::path::PathBuf;

use image::{RgbImage, imageops};
use tempfile::TempDir;

use crate::support::*;

/// The side of a [`portrait`], in pixels.
const PORTRAIT_SIDE: u32 = 150;

fn sample(name: &str) -> PathBuf {
    root().join("samples").join(name)
}

/// The head of person 0 or 1, from the samples.
pub fn portrait(person: usize) -> RgbImage {
    let heads = [
        ("astronaut.jpg", 144, 42, 160),
        ("grace_hopper.jpg", 106, 75, 320),
    ];
    let (name, left, top, side) = heads[person];
    let image = faceloc::load_image(sample(name)).unwrap();
    let head = imageops::crop_imm(&image, left, top, side, side);
    imageops::resize(&*head, PORTRAIT_SIDE, PORTRAIT_SIDE, imageops::Lanczos3)
}

pub fn side_by_side(portraits: &[RgbImage]) -> RgbImage {
    let width = PORTRAIT_SIDE * portraits.len() as u32;
    RgbImage::from_fn(width, PORTRAIT_SIDE, |x, y| {
        portraits[(x / PORTRAIT_SIDE) as usize][(x % PORTRAIT_SIDE, y)]
    })
}

fn identify(folder: &TempDir, line: &str) -> Ran {
    recognition_weights();
    folder.run(&format!("identify --encoder dlib {line}"))
}

/// What a run prints that goes well.
fn names(folder: &TempDir, line: &str) -> String {
    identify(folder, line).expect(0).out
}

#[test]
fn it_prints_the_lines_of_face_recognitions_command() {
    let folder = folder_of(&["known/first.png"]);
    folder.put("photos/a.jpg", sample("astronaut.jpg"));
    folder.put("photos/b.jpg", sample("grace_hopper.jpg"));
    folder.save("photos/c.png", &RgbImage::new(90, 90));

    let lines = "photos/a.jpg,first\nphotos/b.jpg,unknown_person\nphotos/c.png,no_persons_found\n";
    assert_eq!(names(&folder, "known photos"), lines);
    assert_eq!(names(&folder, "--show-distance false known photos"), lines);
    let tolerant = names(&folder, "known photos/b.jpg --tolerance 2");
    assert_eq!(tolerant, "photos/b.jpg,first\n");

    for flag in [
        "--show-distance",
        "--show-distance true",
        "--show-distance=1",
    ] {
        assert_eq!(
            names(&folder, &format!("{flag} known known photos/b.jpg")),
            "known/first.png,first,0.0\nphotos/b.jpg,unknown_person,None\n"
        );
    }
}

#[test]
fn a_folder_is_one_person_and_its_nearest_photo_counts() {
    let folder = folder_of(&["known/both/old/2.png", "photo.png"]);
    folder.put("known/both/0.jpg", sample("grace_hopper.jpg"));
    let lines = names(&folder, "known photo.png --show-distance");
    assert_eq!(lines, "photo.png,both,0.0\n");
}

#[test]
fn a_face_gets_the_nearest_name_alone_and_a_name_one_face() {
    let folder = folder_of(&["known/Alike.png"]);
    for name in ["known/First.png", "known/First.bmp", "alone.png"] {
        folder.save(name, &portrait(0));
    }
    assert_eq!(names(&folder, "known alone.png"), "alone.png,First\n");

    folder.remove("known/Alike.png");
    folder.save("three.png", &side_by_side(&[1, 0, 1].map(portrait)));
    let lines = names(&folder, "known three.png --tolerance 2 --show-distance");
    assert_eq!(lines.lines().count(), 3, "{lines}");
    let distances: Vec<f64> = lines
        .lines()
        .filter_map(|line| line.strip_prefix("three.png,First,"))
        .map(|distance| distance.parse().unwrap())
        .collect();
    assert!(matches!(distances[..], [only] if only < 0.3), "{lines}");
}

#[test]
fn a_group_photo_gives_the_face_that_matches_the_persons_other_photos() {
    let folder = folder_of(&["known/First/1.png", "known/Second/1.png"]);
    folder.save("known/Second/1.png", &portrait(1));
    for name in ["known/First/2.png", "known/Second/2.png", "two.png"] {
        folder.save(name, &side_by_side(&[0, 1].map(portrait)));
    }
    let ran = identify(&folder, "known two.png --show-distance").expect(0);
    let mut lines: Vec<&str> = ran.out.lines().collect();
    lines.sort();
    assert_eq!(lines, ["two.png,First,0.0", "two.png,Second,0.0"]);
    assert_eq!(ran.err, "");
}

#[test]
fn names_and_paths_stay_text_in_a_spreadsheet() {
    let folder = folder_of(&["one/Collins, E.png", "two/=1+1.png", "a,b.png", "@c.png"]);
    assert_eq!(
        names(&folder, "one a,b.png"),
        "\"a,b.png\",\"Collins, E\"\n"
    );
    assert_eq!(names(&folder, "two @c.png"), "./@c.png,'=1+1\n");
}

#[test]
fn known_photos_that_are_of_no_use_are_named() {
    let folder = folder_of(&["photo.png"]);
    let run = || identify(&folder, "known photo.png");
    run().expect(2).says(&["known: No such file"]);

    fs::create_dir(folder.at("known")).unwrap();
    folder.save("known/blank.png", &RgbImage::new(90, 90));
    let warnings = ["blank.png: no face", "everybody will be unknown"];
    let ran = run().expect(0).says(&warnings);
    assert_eq!(ran.out, "photo.png,unknown_person\n");

    folder.save("known/group.jpg", &side_by_side(&[0, 1].map(portrait)));
    folder.write("known/broken.jpg", "no");
    let messages = ["group.jpg: it has 2 faces", "left out", "broken.jpg: "];
    assert_eq!(run().expect(1).says(&messages).out.lines().count(), 1);
}
