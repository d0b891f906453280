//! `--annotate` and `--crops`.

use std::fs;

use image::{Rgb, Rgba, RgbaImage};

use crate::support::*;

#[test]
fn pictures_mirror_the_tree_and_never_collide() {
    let folder = folder_of(&["one/a.png", "one/a.jpg", "two/a.png"]);
    // The second run must not take the pictures of the first for inputs.
    for _ in 0..2 {
        let ran = folder.detect("one two/a.png --annotate=one/out --crops=one/out --margin=3px");
        assert_eq!(ran.expect(0).rows().len(), 3);
    }
    let pictures_of = |input| ["boxes", "face1"].map(|kind| format!("{input}.{kind}.jpg"));
    let names = ["one/a.jpg", "one/a.png", "two/a.png"].map(pictures_of);
    assert_eq!(folder.files_in("one/out"), names.concat());

    let [top, right, bottom, left] = expected("face.png", 0)[0];
    let drawn = folder.image("one/out/two/a.png.boxes.jpg");
    assert_eq!(drawn.dimensions(), (105, 112));
    let Rgb([red, green, _]) = drawn[(left as u32 + 1, (top + bottom) as u32 / 2)];
    assert!(green > 180 && red < 80);

    let crop = folder.image("one/out/two/a.png.face1.jpg");
    let width_with_margin = (right + 3).min(105) - (left - 3).max(0);
    assert_eq!(i64::from(crop.width()), width_with_margin);
}

#[test]
fn pictures_replace_no_input_and_no_stranger() {
    let stranger = "out/a.png.boxes.jpg";
    let folder = folder_of(&["in/a.png", stranger]);
    for (line, refusal) in [
        ("in --annotate=in", "holds inputs"),
        ("in out/a.png.boxes.jpg --crops=out", "holds inputs"),
        ("in --crops=new --margin=20", "20px"),
    ] {
        folder.detect(line).expect(2).says(&[refusal]);
    }
    let ran = folder.detect("in --annotate=out").expect(1);
    assert_eq!(boxes(&ran.says(&["did not write"]).rows()[0]).len(), 1);
    assert_eq!(folder.files(), ["in/a.png", stranger]);
    assert_eq!(
        folder.bytes(stranger),
        fs::read(fixture("face.png")).unwrap()
    );
}

#[test]
fn runs_into_one_folder_keep_each_others_pictures_and_drop_their_stale_ones() {
    let long_name = format!("b/{}.png", "long".repeat(62));
    let folder = folder_of(&["a/x.png", "b/x.png", &long_name, "a/out/mine.png"]);
    let run = |line: &str| folder.detect(&format!("{line} --crops=a/out")).expect(0);
    let crop_count = || {
        let files = folder.files_in("a/out");
        files.iter().filter(|name| name.contains("face1")).count()
    };
    for _ in 0..2 {
        assert_eq!(run("a").paths(), ["a/out/mine.png", "a/x.png"]);
        assert_eq!(run("b").paths().len(), 2);
        assert_eq!(crop_count(), 4);
    }
    run("b --threshold=9");
    assert_eq!(crop_count(), 2);
}

#[cfg(unix)]
#[test]
fn crops_that_were_saved_through_a_link_are_no_inputs() {
    let folder = folder_of(&["in/a/x.png"]);
    for name in ["in/out", "elsewhere"] {
        fs::create_dir(folder.at(name)).unwrap();
    }
    std::os::unix::fs::symlink("../../elsewhere", folder.at("in/out/a")).unwrap();
    for _ in 0..2 {
        let ran = folder.detect("in --crops=in/out").expect(0);
        assert_eq!(ran.paths(), ["in/a/x.png"]);
    }
    assert_eq!(folder.files_in("elsewhere"), ["x.png.face1.jpg"]);
}

#[cfg(unix)]
#[test]
fn crops_that_a_link_puts_among_the_photos_are_no_inputs() {
    for (link, target) in [("in/out/a", "../z"), ("out/a", "../in/a")] {
        let folder = folder_of(&["in/a/x.png", "in/z/my.own.png"]);
        let crops = link.strip_suffix("/a").unwrap();
        fs::create_dir(folder.at(crops)).unwrap();
        std::os::unix::fs::symlink(target, folder.at(link)).unwrap();
        for _ in 0..2 {
            let ran = folder.detect(&format!("in --crops={crops}")).expect(0);
            assert_eq!(ran.paths(), ["in/a/x.png", "in/z/my.own.png"]);
        }
    }
}

#[cfg(unix)]
#[test]
fn a_disk_too_full_for_pictures_stops_the_run_where_it_can_go_on() {
    let folder = folder_of(&["in/a.png"]);
    let line = "detect in --annotate=out --output=rows --resume";
    let disk_full = faceloc_after("trap '' XFSZ; ulimit -f 2").run_line(&folder, line);
    disk_full.expect(2).says(&["cannot save"]);

    folder.run(line).expect(0);
    let files = [
        "in/a.png",
        "out/a.png.boxes.jpg",
        "rows",
        "rows.settings",
        "rows.stamps",
    ];
    assert_eq!(folder.files(), files);
}

#[test]
fn what_transparency_has_erased_shows_in_no_picture() {
    const ERASED_MAGENTA: Rgba<u8> = Rgba([255, 0, 255, 0]);
    let face = face_image();
    let photo = RgbaImage::from_fn(face.width(), face.height(), |x, y| {
        let Rgb([red, green, blue]) = face[(x, y)];
        if y < 100 {
            Rgba([red, green, blue, 255])
        } else {
            ERASED_MAGENTA
        }
    });
    let folder = empty_folder();
    photo.save(folder.at("a.png")).unwrap();
    let line = "a.png --crops=out --margin=100% --thumbnails=out --annotate=out";
    folder.detect(line).expect(0);

    let names = folder.files_in("out");
    assert_eq!(names.len(), 3);
    let is_magenta = |&Rgb([red, green, blue]): &Rgb<u8>| red > 200 && green < 60 && blue > 200;
    for name in names {
        let picture = folder.image(&format!("out/{name}"));
        assert!(!picture.pixels().any(is_magenta), "{name}");
    }
}
