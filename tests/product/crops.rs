//! Crops and thumbnails for data sets, and the filters on faces.

use std::fs;
use std::path::Path;

use image::{Rgb, RgbImage, imageops};
use serde_json::Value;

use crate::clips::{run_in, tool};
use crate::support::*;

fn picture(folder: impl AsRef<Path>, name: &Value) -> RgbImage {
    faceloc::load_image(folder.as_ref().join(name.as_str().unwrap())).unwrap()
}

fn row_in(folder: impl AsRef<Path>, flags: &str) -> Value {
    run_in(folder, &format!("detect --format=jsonl {flags}"))
        .expect(0)
        .rows()
        .remove(0)
}

fn difference(a: &RgbImage, b: &RgbImage) -> f64 {
    assert_eq!(a.dimensions(), b.dimensions());
    a.iter()
        .zip(b.iter())
        .map(|(&a, &b)| f64::from(a.abs_diff(b)))
        .sum::<f64>()
        / a.len() as f64
}

/// `face.png` at each of these places, on gray.
fn scene(width: u32, height: u32, places: &[(i64, i64)]) -> RgbImage {
    let mut scene = RgbImage::from_pixel(width, height, Rgb([128; 3]));
    let face = faceloc::load_image(fixture("face.png")).unwrap();
    places
        .iter()
        .for_each(|&(x, y)| imageops::replace(&mut scene, &face, x, y));
    scene
}

#[test]
fn a_png_crop_has_the_very_pixels_and_its_row_names_it() {
    let folder = folder_of(&["in/a.png"]);
    for _ in 0..2 {
        let row = row_in(&folder, "in --crops=out --crop-format=png");
        let [top, right, bottom, left] = boxes(&row)[0].map(|edge| edge as u32);
        let image = faceloc::load_image(fixture("face.png")).unwrap();
        assert_eq!(row["faces"][0]["crop"], "out/a.png.face1.png");
        assert_eq!(
            picture(&folder, &row["faces"][0]["crop"]),
            imageops::crop_imm(&image, left, top, right - left, bottom - top).to_image()
        );
    }
    // This decoder checks each chunk's sum.
    assert_eq!(
        String::from_utf8(tool(
            folder.path(),
            "exiftool -s3 -validate out/a.png.face1.png"
        ))
        .unwrap(),
        "OK\n"
    );
    row_in(&folder, "in --crops=out --crop-format=png --threshold=9");
    assert_eq!(files_in(folder.path()), ["in/a.png"]);
    assert!(
        row_in(&folder, "in --annotate=out")["faces"][0]
            .get("crop")
            .is_none()
    );
}

#[test]
fn a_sized_crop_is_padded_and_never_stretched() {
    let folder = folder_of(&["a.png"]);
    // The image's edge cuts dlib's square.
    let [top, right, bottom, _] = expected("face.png", 0)[0];
    let left = right - (bottom - top);
    for (width, height) in [(200, 200), (120, 300), (300, 100)] {
        let row = row_in(
            &folder,
            &format!(
                "a.png --crops=out --crop-format=png --margin=50% --crop-size={width}x{height}"
            ),
        );
        // The same by other means: on a black canvas, with another scaler.
        let scale = (2 * (right - left) + 1) as f64 / f64::from(width.min(height));
        let sides = [width, height].map(|side| (f64::from(side) * scale).round() as u32);
        let mut canvas = RgbImage::new(sides[0], sides[1]);
        let [x, y] = [
            i64::from(sides[0]) - left - right,
            i64::from(sides[1]) - top - bottom,
        ]
        .map(|twice| twice / 2);
        imageops::replace(
            &mut canvas,
            &faceloc::load_image(fixture("face.png")).unwrap(),
            x,
            y,
        );
        let crop = picture(&folder, &row["faces"][0]["crop"]);
        let expected = imageops::resize(&canvas, width, height, imageops::Lanczos3);
        assert!(
            difference(&crop, &expected) < 3.0 && crop[(0, 0)].0 == [0; 3],
            "{}",
            difference(&crop, &expected)
        );
    }
    for flags in [
        "--crop-size=1x1",
        "--crop-size=1x900 --margin=1e300px",
        "--crop-size=900x1",
    ] {
        row_in(
            &folder,
            &format!("a.png --crops=out --thumbnails=out {flags}"),
        );
    }
    run_in(&folder, "detect a.png --crop-size=10x10")
        .expect(2)
        .says(&["--crops"]);
    run_in(&folder, "detect a.png --crops=out --crop-size=9000x10")
        .expect(2)
        .says(&["8192"]);
}

#[test]
fn a_face_on_its_side_is_saved_upright() {
    let folder = empty_folder();
    let mut image = scene(150, 130, &[(20, 10)]);
    let mut saved = Vec::new();
    for turns in 0..4 {
        image
            .save(folder.path().join(format!("{turns}.png")))
            .unwrap();
        image = imageops::rotate90(&image);
        let row = |flags: &str| {
            row_in(
                &folder,
                &format!("{turns}.png --rotations --crops=out --crop-format=png {flags}"),
            )
        };
        let plain = picture(&folder, &row("")["faces"][0]["crop"]);
        let sized = row("--crop-size=60x80 --thumbnails=out");
        saved.push([
            plain,
            picture(&folder, &sized["faces"][0]["crop"]),
            picture(&folder, &sized["thumbnail"]),
        ]);
    }
    for pictures in &saved[1..] {
        for (picture, upright) in pictures.iter().zip(&saved[0]) {
            // A turn moves a box by a pixel, since dlib counts its last row and column in.
            assert!(
                3.0 * difference(picture, upright)
                    < difference(&imageops::rotate180(picture), upright)
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn pictures_keep_the_colour_profile() {
    let folder = empty_folder();
    for kind in ["RGB ", "GRAY"] {
        let mut profile = [
            &[0, 0, 0, 132][..],
            &[0; 8],
            b"mntr",
            kind.as_bytes(),
            b"XYZ ",
            &[0; 12],
            b"acsp",
        ]
        .concat();
        profile.resize(132, 0);
        fs::write(folder.path().join("p.icc"), &profile).unwrap();
        let photo = image::open(fixture("face.png")).unwrap();
        (if kind == "GRAY" {
            photo.grayscale()
        } else {
            photo
        })
        .save(folder.path().join("a.jpg"))
        .unwrap();
        tool(
            folder.path(),
            "exiftool -overwrite_original -ICC_Profile<=p.icc a.jpg",
        );
        for format in ["jpg", "png"] {
            row_in(
                &folder,
                &format!("a.jpg --crops=out --thumbnails=out --crop-format={format}"),
            );
            for name in ["face1", "thumbnail"] {
                assert_eq!(
                    tool(
                        folder.path(),
                        &format!("exiftool -b -ICC_Profile out/a.jpg.{name}.{format}")
                    ),
                    profile
                );
            }
        }
    }
}

#[test]
fn a_thumbnail_shows_every_face_or_else_the_middle() {
    let folder = folder_of(&["in/small.png"]);
    let scenes = [
        ("corner", &[(790, 5)][..]),
        ("apart", &[(5, 100), (780, 150)]),
        ("none", &[]),
    ];
    for (name, places) in scenes {
        scene(900, 300, places)
            .save(folder.path().join(format!("in/{name}.png")))
            .unwrap();
    }
    let rows = run_in(
        &folder,
        "detect in --format=jsonl --thumbnails=out --crop-size=280x280",
    )
    .expect(0)
    .rows();
    for row in &rows {
        let (thumbnail, name) = (
            picture(&folder, &row["thumbnail"]),
            row["thumbnail"].as_str().unwrap(),
        );
        assert_eq!(thumbnail.dimensions(), (280, 280));
        assert_eq!(
            boxes(&row_in(&folder, &format!("{name} --upsample=2"))).len(),
            boxes(row).len(),
            "{row}"
        );
        // Only two faces far apart need more than the image has.
        assert_eq!(
            thumbnail[(140, 2)].0 == [0; 3],
            boxes(row).len() == 2,
            "{row}"
        );
    }
    assert_eq!(
        picture(
            &folder,
            &row_in(&folder, "in/none.png --thumbnails=default")["thumbnail"]
        )
        .dimensions(),
        (256, 256)
    );
}

#[test]
fn an_update_drops_the_pictures_of_every_kind() {
    let folder = folder_of(&["in/a.png", "in/b.png"]);
    let update = || {
        run_in(
            &folder,
            "detect in --update -o rows --crops=out --thumbnails=out --crop-format=png",
        )
        .expect(0)
    };
    update();
    fs::remove_file(folder.path().join("in/a.png")).unwrap();
    update();
    assert_eq!(
        files_in(&folder.path().join("out")),
        ["b.png.face1.png", "b.png.thumbnail.png"]
    );
}

#[test]
fn faces_are_filtered_by_size_and_then_by_number() {
    let all = expected("group.jpg", 1);
    let kept = |flags: &[&str]| {
        boxes(
            &detect([fixture("group.jpg")])
                .arg("--upsample=1")
                .args(flags)
                .run()
                .expect(0)
                .rows()[0],
        )
    };
    assert_eq!(kept(&["--larger-than=47"]), all[..3]);
    assert_eq!(kept(&["--larger-than=48"]), all[1..3]);
    assert_eq!(kept(&["--max-faces=2"]), all[..2]);
    assert_eq!(kept(&["--larger-than=60", "--max-faces=1"]), all[1..2]);

    let folder = folder_of(&["a.png"]);
    run_in(&folder, "detect a.png -o rows --resume --max-faces=1").expect(0);
    run_in(&folder, "detect a.png -o rows --resume --larger-than=5")
        .expect(2)
        .says(&["--larger-than", "--max-faces"]);
}
