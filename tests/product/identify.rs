//! `faceloc identify`. The two samples are two people, and `face.png` shows the first.

use std::fs;
use std::path::Path;

use crate::support::*;

fn put_sample(sample: &str, folder: &Path, name: &str) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::copy(root().join("samples").join(sample), path).unwrap();
}

fn identify(folder: impl AsRef<Path>, arguments: &str) -> Ran {
    recognition_weights();
    faceloc().arg("identify").args(arguments.split(' ')).current_dir(folder).run()
}

#[test]
fn it_prints_the_lines_of_face_recognitions_command() {
    let folder = folder_of(&["known/first.png"]);
    put_sample("astronaut.jpg", folder.path(), "photos/a.jpg");
    put_sample("grace_hopper.jpg", folder.path(), "photos/b.jpg");
    image::RgbImage::new(90, 90).save(folder.path().join("photos/c.png")).unwrap();
    let lines = "photos/a.jpg,first\nphotos/b.jpg,unknown_person\nphotos/c.png,no_persons_found\n";
    assert_eq!(identify(&folder, "known photos").expect(0).out, lines);
    assert_eq!(identify(&folder, "--show-distance false known photos").expect(0).out, lines);
    assert_eq!(identify(&folder, "known photos/b.jpg --tolerance 2").expect(0).out, "photos/b.jpg,first\n");

    for flag in ["--show-distance", "--show-distance true", "--show-distance=1"] {
        let out = identify(&folder, &format!("{flag} known known photos/b.jpg")).expect(0).out;
        assert_eq!(out, "known/first.png,first,0.0\nphotos/b.jpg,unknown_person,None\n");
    }
}

// Windows has no quotes in its names.
#[cfg(unix)]
#[test]
fn a_folder_is_one_person_and_its_nearest_photo_counts() {
    let folder = folder_of(&["known/both/1.png", "known/both/old/2.png", "known/one, \"a\".png", "photo.png"]);
    put_sample("grace_hopper.jpg", folder.path(), "known/both/0.jpg");
    let out = identify(&folder, "known photo.png --show-distance").expect(0).out;
    assert_eq!(out, "photo.png,both,0.0\nphoto.png,one, \"a\",0.0\n");
}

#[test]
fn known_photos_that_are_of_no_use_are_named() {
    let folder = folder_of(&["photo.png"]);
    identify(&folder, "known photo.png").expect(2).says(&["known: No such file"]);

    fs::create_dir(folder.path().join("known")).unwrap();
    image::RgbImage::new(90, 90).save(folder.path().join("known/blank.png")).unwrap();
    let ran = identify(&folder, "known photo.png").expect(0).says(&["blank.png: no face", "everybody will be unknown"]);
    assert_eq!(ran.out, "photo.png,unknown_person\n");

    fs::copy(fixture("group.jpg"), folder.path().join("known/group.jpg")).unwrap();
    fs::write(folder.path().join("known/broken.jpg"), "no").unwrap();
    let ran = identify(&folder, "known photo.png").expect(1).says(&["group.jpg: it has 4 faces", "broken.jpg: "]);
    assert_eq!(ran.out.lines().count(), 1);
}
