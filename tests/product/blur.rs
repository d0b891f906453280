//! `faceloc blur`. Most of these use the CNN, whose weights are always at hand.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::symlink;
use std::path::Path;

use image::{Rgb, RgbImage, Rgba, RgbaImage, imageops};

use crate::clips::*;
use crate::support::*;

pub fn blur(folder: impl AsRef<Path>, arguments: &str) -> Ran {
    run_in(folder, &format!("blur --model=cnn {arguments}"))
}

pub fn load(folder: impl AsRef<Path>, name: &str) -> RgbImage {
    faceloc::load_image(folder.as_ref().join(name)).unwrap()
}

/// Whether all of the box is black, once it is moved by `x` and `y`.
pub fn is_black(image: &RgbImage, [top, right, bottom, left]: [i64; 4], x: i64, y: i64) -> bool {
    (top + y..bottom + y).all(|y| {
        (left + x..right + x).all(|x| {
            image[(x as u32, y as u32)]
                .0
                .iter()
                .all(|&value| value < 24)
        })
    })
}

pub fn is_like(a: Rgb<u8>, b: Rgb<u8>) -> bool {
    a.0.iter().zip(b.0).all(|(a, b)| a.abs_diff(b) <= 4)
}

/// The face on a green ground, at 100 and 8.
pub fn photo() -> RgbImage {
    let mut photo = RgbImage::from_pixel(320, 128, Rgb([48, 160, 96]));
    imageops::replace(
        &mut photo,
        &faceloc::load_image(fixture("face.png")).unwrap(),
        100,
        8,
    );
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
            blur(
                &folder,
                &format!("a.png -o b.png --overwrite --style={style}"),
            )
            .expect(0);
            assert_eq!(
                run_in(&folder, "detect b.png --threshold=-0.3")
                    .expect(0)
                    .out,
                "",
                "{style}"
            );
            let copy = load(&folder, "b.png");
            let margin = (face[1] - face[3]) / 4 + 3;
            let is_outside = |x: u32| !(face[3] - margin..face[1] + margin).contains(&x.into());
            assert!(
                copy.enumerate_pixels()
                    .all(|(x, y, pixel)| !is_outside(x) || *pixel == original[(x, y)])
            );
            assert_eq!(is_black(&copy, face, 0, 0), style == "solid");
            // Detail is how often the brightness turns along a row.
            let mut row: Vec<u8> = (face[3]..face[1])
                .map(|x| copy[(x as u32, 60 * scale)][0])
                .collect();
            row.dedup();
            assert!(
                row.windows(3)
                    .filter(|three| (three[0] < three[1]) != (three[1] < three[2]))
                    .count()
                    <= 3,
                "{row:?}"
            );
            assert_eq!(
                (row.len() > 1, row.len() > 6),
                (style != "solid", style == "blur"),
                "{style}: {row:?}"
            );
        }
    }
}

#[test]
fn a_copy_is_upright_and_keeps_only_the_colour_profile() {
    let folder = empty_folder();
    imageops::rotate270(&photo())
        .save(folder.path().join("a.jpg"))
        .unwrap();
    photo().save(folder.path().join("thumbnail.jpg")).unwrap();
    let mut profile = [
        &[0, 0, 0, 132][..],
        &[0; 8],
        b"mntrRGB XYZ ",
        &[0; 12],
        b"acsp",
    ]
    .concat();
    profile.resize(132, 0);
    fs::write(folder.path().join("p.icc"), &profile).unwrap();
    let added = "-Orientation#=6 -GPSLatitude=48 -PersonInImage=Secret -Comment=Secret -ThumbnailImage<=thumbnail.jpg";
    tool(
        folder.path(),
        &format!("exiftool -overwrite_original {added} -ICC_Profile<=p.icc a.jpg"),
    );
    let [first, second] =
        ["a.jpg", "thumbnail.jpg"].map(|name| fs::read(folder.path().join(name)).unwrap());
    fs::write(
        folder.path().join("a.jpg"),
        [&first[..], &second, b"\0\0\0\x18ftypmp42Secret"].concat(),
    )
    .unwrap();

    // Each copy is the next one's input.
    let names = ["a.jpg", "b.jpg", "c.png", "d.webp", "e.tif", "f.jpg"];
    for pair in names.windows(2) {
        blur(
            &folder,
            &format!("{} -o {} --style=solid", pair[0], pair[1]),
        )
        .expect(0);
        let copy = load(&folder, pair[1]);
        let bytes = fs::read(folder.path().join(pair[1])).unwrap();
        assert!(
            is_black(&copy, expected("face.png", 0)[0], 100, 8)
                && is_like(copy[(5, 5)], photo()[(5, 5)])
        );
        assert_eq!(
            tool(
                folder.path(),
                &format!("exiftool -b -ICC_Profile {}", pair[1])
            ),
            profile,
            "{pair:?}"
        );
        let count = |part: &[u8]| {
            bytes
                .windows(part.len())
                .filter(|each| *each == part)
                .count()
        };
        assert_eq!(
            [count(b"Secret"), count(b"Exif\0"), count(b"JFIF")],
            [0, 0, pair[1].ends_with("jpg").into()]
        );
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
    assert_eq!(
        tags(folder.path(), "p3.jpg")["ProfileDescription"],
        "Display P3"
    );

    let opaque = photo();
    let pixel = |x, y| {
        Rgba([
            opaque[(x, y)][0],
            opaque[(x, y)][1],
            opaque[(x, y)][2],
            if x < 20 { 0 } else { 255 },
        ])
    };
    RgbaImage::from_fn(320, 128, pixel)
        .save(folder.path().join("a.png"))
        .unwrap();
    for name in ["b.png", "b.webp", "b.gif", "b.bmp"] {
        blur(&folder, &format!("a.png -o {name}")).expect(0);
        let copy = image::open(folder.path().join(name)).unwrap().into_rgba8();
        assert_eq!((copy[(5, 5)].0, copy[(30, 5)][3]), ([0; 4], 255), "{name}");
    }
}

#[test]
fn a_folder_keeps_its_names_and_what_fails_is_not_copied() {
    let folder = folder_of(&["in/a.png", "in/sub/b.jpg"]);
    fs::copy(
        fixture("formats/plain.heic"),
        folder.path().join("in/c.HEIC"),
    )
    .unwrap();
    make(folder.path(), 2, "1", "", "in/d.mp4");
    for name in ["in/bad.jpg", "in/bad.mov", "in/notes.txt"] {
        fs::write(folder.path().join(name), "text").unwrap();
    }
    blur(&folder, "in -o out")
        .expect(1)
        .says(&["in/bad.jpg: ", "in/bad.mov: "]);
    assert_eq!(
        files_in(&folder.path().join("out")),
        ["a.png", "c.HEIC.jpg", "d.mp4", "sub/b.jpg"]
    );
    assert_eq!(
        run_in(&folder, "detect out --video --format=plain")
            .expect(0)
            .out,
        ""
    );
    blur(&folder, "in/sub -o out/sub")
        .expect(1)
        .says(&["there already; --overwrite"]);
    blur(&folder, "in/sub -o out/sub --overwrite").expect(0);
    blur(&folder, "in/sub out/sub in/a.png out/a.png -o more")
        .expect(1)
        .says(&["another input's copy"]);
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
        blur(&folder, &format!("{arguments} --overwrite"))
            .expect(2)
            .says(&["input"]);
    }
    blur(&folder, "in -o in/old --overwrite")
        .expect(1)
        .says(&["nothing is replaced"]);
    for name in ["in/a.png", "in/in/a.png", "in/old/a.png"] {
        assert_eq!(
            fs::read(folder.path().join(name)).unwrap(),
            fs::read(fixture("face.png")).unwrap()
        );
    }
    blur(&folder, "in/a.png -o b.heic")
        .expect(2)
        .says(&["give this copy an ending"]);
    blur(&folder, "in -o b.jpg")
        .expect(2)
        .says(&["give a folder"]);
}

#[test]
fn a_face_that_is_drawn_in_transparency_is_hidden() {
    let folder = empty_folder();
    let gray = imageops::grayscale(&photo());
    RgbaImage::from_fn(320, 128, |x, y| Rgba([0, 0, 0, !gray[(x, y)][0]]))
        .save(folder.path().join("a.png"))
        .unwrap();
    blur(&folder, "a.png -o b.bmp --style=solid").expect(0);
    assert!(is_black(
        &load(&folder, "b.bmp"),
        expected("face.png", 0)[0],
        100,
        8
    ));
}

/// `tests/run` runs these where `FACELOC_MODEL_DIR` has both published files.
mod published {
    use super::*;

    #[test]
    #[ignore = "needs YuNet's published weights"]
    fn by_default_small_faces_are_hidden_too() {
        let folder = empty_folder();
        imageops::thumbnail(&load(fixture(""), "group.jpg"), 400, 225)
            .save(folder.path().join("a.png"))
            .unwrap();
        let blur = |flag: &str| {
            with_yunet(faceloc())
                .args(["blur", "a.png", "-o", "b.png", flag])
                .current_dir(&folder)
                .run()
        };
        blur("--threshold=30").expect(2).says(&["from 0 to 1"]);
        blur("--style=solid").expect(0);
        let halved = |face: [i64; 4]| face.map(|edge| edge / 2);
        assert!(expected("group.jpg", 1).into_iter().all(|face| is_black(
            &load(&folder, "b.png"),
            halved(face),
            0,
            0
        )));
    }
}
