//! `faceloc identify`. The two samples are two people, and `face.png` shows the first.

use std::fs;
use std::path::Path;

use image::{RgbImage, imageops};

use crate::support::*;

fn put_sample(sample: &str, folder: &Path, name: &str) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::copy(root().join("samples").join(sample), path).unwrap();
}

/// The head of the first or the second sample, in 150×150 pixels.
pub fn portrait(person: usize) -> RgbImage {
    let (sample, left, top, side) = [
        ("astronaut.jpg", 144, 42, 160),
        ("grace_hopper.jpg", 106, 75, 320),
    ][person];
    let image = faceloc::load_image(root().join("samples").join(sample)).unwrap();
    imageops::resize(
        &*imageops::crop_imm(&image, left, top, side, side),
        150,
        150,
        imageops::Lanczos3,
    )
}

pub fn side_by_side(portraits: &[RgbImage]) -> RgbImage {
    RgbImage::from_fn(150 * portraits.len() as u32, 150, |x, y| {
        portraits[x as usize / 150][(x % 150, y)]
    })
}

fn identify(folder: impl AsRef<Path>, arguments: &str) -> Ran {
    recognition_weights();
    faceloc()
        .arg("identify")
        .args(arguments.split(' '))
        .current_dir(folder)
        .run()
}

#[test]
fn it_prints_the_lines_of_face_recognitions_command() {
    let folder = folder_of(&["known/first.png"]);
    put_sample("astronaut.jpg", folder.path(), "photos/a.jpg");
    put_sample("grace_hopper.jpg", folder.path(), "photos/b.jpg");
    image::RgbImage::new(90, 90)
        .save(folder.path().join("photos/c.png"))
        .unwrap();
    let lines = "photos/a.jpg,first\nphotos/b.jpg,unknown_person\nphotos/c.png,no_persons_found\n";
    assert_eq!(identify(&folder, "known photos").expect(0).out, lines);
    assert_eq!(
        identify(&folder, "--show-distance false known photos")
            .expect(0)
            .out,
        lines
    );
    assert_eq!(
        identify(&folder, "known photos/b.jpg --tolerance 2")
            .expect(0)
            .out,
        "photos/b.jpg,first\n"
    );

    for flag in [
        "--show-distance",
        "--show-distance true",
        "--show-distance=1",
    ] {
        let out = identify(&folder, &format!("{flag} known known photos/b.jpg"))
            .expect(0)
            .out;
        assert_eq!(
            out,
            "known/first.png,first,0.0\nphotos/b.jpg,unknown_person,None\n"
        );
    }
}

#[test]
fn a_folder_is_one_person_and_its_nearest_photo_counts() {
    let folder = folder_of(&["known/both/old/2.png", "photo.png"]);
    put_sample("grace_hopper.jpg", folder.path(), "known/both/0.jpg");
    assert_eq!(
        identify(&folder, "known photo.png --show-distance")
            .expect(0)
            .out,
        "photo.png,both,0.0\n"
    );
}

#[test]
fn a_face_gets_the_nearest_name_alone_and_a_name_one_face() {
    let folder = folder_of(&["known/Alike.png"]);
    let at = |name: &str| folder.path().join(name);
    for name in ["known/First.png", "known/First.bmp", "alone.png"] {
        portrait(0).save(at(name)).unwrap();
    }
    assert_eq!(
        identify(&folder, "known alone.png").expect(0).out,
        "alone.png,First\n"
    );

    fs::remove_file(at("known/Alike.png")).unwrap();
    side_by_side(&[portrait(1), portrait(0), portrait(1)])
        .save(at("three.png"))
        .unwrap();
    let out = identify(&folder, "known three.png --tolerance 2 --show-distance")
        .expect(0)
        .out;
    let named: Vec<_> = out
        .lines()
        .filter_map(|line| line.strip_prefix("three.png,First,"))
        .collect();
    assert!(
        out.lines().count() == 3 && named.len() == 1 && named[0].parse::<f64>().unwrap() < 0.3,
        "{out}"
    );
}

#[test]
fn a_group_photo_gives_the_face_that_matches_the_persons_other_photos() {
    let folder = folder_of(&["known/First/1.png", "known/Second/1.png"]);
    let at = |name: &str| folder.path().join(name);
    portrait(1).save(at("known/Second/1.png")).unwrap();
    for name in ["known/First/2.png", "known/Second/2.png", "two.png"] {
        side_by_side(&[portrait(0), portrait(1)])
            .save(at(name))
            .unwrap();
    }
    let ran = identify(&folder, "known two.png --show-distance").expect(0);
    let mut lines: Vec<_> = ran.out.lines().collect();
    lines.sort();
    assert_eq!(
        (lines, &*ran.err),
        (vec!["two.png,First,0.0", "two.png,Second,0.0"], "")
    );
}

#[test]
fn names_and_paths_stay_text_in_a_spreadsheet() {
    let folder = folder_of(&["one/Collins, E.png", "two/=1+1.png", "a,b.png", "@c.png"]);
    assert_eq!(
        identify(&folder, "one a,b.png").expect(0).out,
        "\"a,b.png\",\"Collins, E\"\n"
    );
    assert_eq!(
        identify(&folder, "two @c.png").expect(0).out,
        "./@c.png,'=1+1\n"
    );
}

#[test]
fn known_photos_that_are_of_no_use_are_named() {
    let folder = folder_of(&["photo.png"]);
    identify(&folder, "known photo.png")
        .expect(2)
        .says(&["known: No such file"]);

    fs::create_dir(folder.path().join("known")).unwrap();
    image::RgbImage::new(90, 90)
        .save(folder.path().join("known/blank.png"))
        .unwrap();
    let ran = identify(&folder, "known photo.png")
        .expect(0)
        .says(&["blank.png: no face", "everybody will be unknown"]);
    assert_eq!(ran.out, "photo.png,unknown_person\n");

    side_by_side(&[portrait(0), portrait(1)])
        .save(folder.path().join("known/group.jpg"))
        .unwrap();
    fs::write(folder.path().join("known/broken.jpg"), "no").unwrap();
    let ran = identify(&folder, "known photo.png").expect(1).says(&[
        "group.jpg: it has 2 faces",
        "left out",
        "broken.jpg: ",
    ]);
    assert_eq!(ran.out.lines().count(), 1);
}
