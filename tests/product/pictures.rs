//! `--annotate` and `--crops`.

use std::fs;

use crate::support::*;

#[test]
fn pictures_mirror_the_tree_and_never_collide() {
    let folder = folder_of(&["one/a.png", "one/a.jpg", "two/a.png"]);
    let out = folder.path().join("one/out");
    let [top, right, bottom, left] = expected("face.png", 0)[0];
    for _ in 0..2 {
        let flags = [
            "one",
            "two/a.png",
            "--annotate=one/out",
            "--crops=one/out",
            "--margin=3px",
        ];
        assert_eq!(
            detect(flags)
                .current_dir(folder.path())
                .run()
                .expect(0)
                .rows()
                .len(),
            3
        );
    }
    let names = ["one/a.jpg", "one/a.png", "two/a.png"]
        .map(|name| ["boxes", "face1"].map(|kind| format!("{name}.{kind}.jpg")));
    assert_eq!(files_in(&out), names.concat());

    let drawn = faceloc::load_image(out.join("two/a.png.boxes.jpg")).unwrap();
    let [red, green, _] = drawn[(left as u32 + 1, (top + bottom) as u32 / 2)].0;
    assert!(drawn.dimensions() == (105, 112) && green > 180 && red < 80);
    let crop = faceloc::load_image(out.join("two/a.png.face1.jpg")).unwrap();
    assert_eq!(
        i64::from(crop.width()),
        (right + 3).min(105) - (left - 3).max(0)
    );
}

#[test]
fn pictures_replace_no_input_and_no_stranger() {
    let folder = folder_of(&["in/a.png", "out/a.png.boxes.jpg"]);
    let run = |flags: &[&str]| detect(flags).current_dir(folder.path()).run();
    run(&["in", "--annotate=in"])
        .expect(2)
        .says(&["holds inputs"]);
    run(&["in", "out/a.png.boxes.jpg", "--crops=out"])
        .expect(2)
        .says(&["holds inputs"]);
    assert_eq!(
        boxes(
            &run(&["in", "--annotate=out"])
                .expect(1)
                .says(&["did not write"])
                .rows()[0]
        )
        .len(),
        1
    );
    run(&["in", "--crops=new", "--margin=20"])
        .expect(2)
        .says(&["20px"]);
    assert_eq!(files_in(folder.path()), ["in/a.png", "out/a.png.boxes.jpg"]);
    assert_eq!(
        fs::read(folder.path().join("out/a.png.boxes.jpg")).unwrap(),
        fs::read(fixture("face.png")).unwrap()
    );
}

#[test]
fn runs_into_one_folder_keep_each_others_pictures_and_drop_their_stale_ones() {
    let folder = folder_of(&[
        "a/x.png",
        "b/x.png",
        &format!("b/{}.png", "long".repeat(62)),
        "a/out/mine.png",
    ]);
    let run = |flags: &[&str]| {
        detect(flags)
            .arg("--crops=a/out")
            .current_dir(folder.path())
            .run()
            .expect(0)
            .paths()
    };
    let crops = || {
        files_in(&folder.path().join("a/out"))
            .into_iter()
            .filter(|name| name.contains("face1"))
            .count()
    };
    for _ in 0..2 {
        assert_eq!(run(&["a"]), ["a/out/mine.png", "a/x.png"]);
        assert_eq!((run(&["b"]).len(), crops()), (2, 4));
    }
    run(&["b", "--threshold=9"]);
    assert_eq!(crops(), 2);
}

#[cfg(unix)]
#[test]
fn a_disk_too_full_for_pictures_stops_the_run_where_it_can_go_on() {
    let folder = folder_of(&["in/a.png"]);
    let flags = [
        "detect",
        "in",
        "--annotate=out",
        "--output=rows",
        "--resume",
    ];
    faceloc_after("trap '' XFSZ; ulimit -f 2")
        .args(flags)
        .current_dir(folder.path())
        .run()
        .expect(2)
        .says(&["cannot save"]);
    faceloc()
        .args(flags)
        .current_dir(folder.path())
        .run()
        .expect(0);
    assert_eq!(
        files_in(folder.path()),
        [
            "in/a.png",
            "out/a.png.boxes.jpg",
            "rows",
            "rows.settings",
            "rows.stamps"
        ]
    );
}

#[test]
fn what_transparency_has_erased_shows_in_no_picture() {
    let folder = empty_folder();
    let face = faceloc::load_image(fixture("face.png")).unwrap();
    let pixel = |x: u32, y: u32| {
        let [red, green, blue] = face[(x, y)].0;
        image::Rgba(if y < 100 {
            [red, green, blue, 255]
        } else {
            [255, 0, 255, 0]
        })
    };
    image::RgbaImage::from_fn(face.width(), face.height(), pixel)
        .save(folder.path().join("a.png"))
        .unwrap();
    let flags = [
        "a.png",
        "--crops=out",
        "--margin=100%",
        "--thumbnails=out",
        "--annotate=out",
    ];
    detect(flags).current_dir(&folder).run().expect(0);
    let names = files_in(&folder.path().join("out"));
    assert_eq!(names.len(), 3);
    for name in names {
        let picture = faceloc::load_image(folder.path().join("out").join(&name)).unwrap();
        assert!(
            !picture
                .pixels()
                .any(|pixel| pixel[0] > 200 && pixel[1] < 60 && pixel[2] > 200),
            "{name}"
        );
    }
}
