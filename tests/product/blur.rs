//! `faceloc blur` on photos, and where their copies go.

use std::fs;

use faceloc::Rect;
use image::{RgbImage, Rgba, RgbaImage, imageops};

use crate::clips::*;
use crate::support::*;

/// How often a row's values turn from rising to falling, or back.
fn turns(values: &[u8]) -> usize {
    let is_turn = |three: &&[u8]| (three[0] < three[1]) != (three[1] < three[2]);
    values.windows(3).filter(is_turn).count()
}

#[track_caller]
fn assert_same_beside(face: Rect<i64>, original: &RgbImage, copy: &RgbImage) {
    // The margin is a quarter of the box, and is rounded outward.
    let margin = face.width() / 4 + 3;
    let hidden_columns = face.left - margin..face.right + margin;
    for (x, y, pixel) in copy.enumerate_pixels() {
        assert!(hidden_columns.contains(&x.into()) || *pixel == original[(x, y)]);
    }
}

#[test]
fn each_style_hides_the_face_at_any_size_and_nothing_else() {
    let folder = empty_folder();
    for scale in [1, 3] {
        let [width, height] = PHOTO_SIZE.map(|side| side * scale);
        let original = imageops::resize(&photo(), width, height, imageops::Triangle);
        folder.save("a.png", &original);
        let face = first_face(&folder.rows_of("a.png --format=jsonl")[0]);
        for style in ["blur", "mosaic", "solid"] {
            let arguments = format!("a.png -o b.png --overwrite --style={style}");
            folder.blur(&arguments).expect(0);
            let found_again = folder.run("detect b.png --threshold=-0.3").expect(0).out;
            assert_eq!(found_again, "", "{style}");

            let copy = folder.image("b.png");
            assert_same_beside(face, &original, &copy);
            assert_eq!(is_black(&copy, face), style == "solid");

            let red_at = |x: i64| copy[(x as u32, 60 * scale)][0];
            let mut shades: Vec<u8> = (face.left..face.right).map(red_at).collect();
            shades.dedup();
            assert!(turns(&shades) <= 3, "{style}: {shades:?}");
            assert_eq!(shades.len() > 1, style != "solid", "{style}: {shades:?}");
            assert_eq!(shades.len() > 6, style == "blur", "{style}: {shades:?}");
        }
    }
}

/// The header of an ICC profile for an RGB monitor, and no tags.
fn empty_profile() -> Vec<u8> {
    const LEN: u32 = 132;
    let kind = b"mntrRGB XYZ ";
    let mut profile = [&LEN.to_be_bytes()[..], &[0; 8], kind, &[0; 12], b"acsp"].concat();
    profile.resize(LEN as usize, 0);
    profile
}

#[test]
fn a_copy_is_upright_and_keeps_only_the_colour_profile() {
    let folder = empty_folder();
    folder.save("a.jpg", &imageops::rotate270(&photo()));
    folder.save("thumbnail.jpg", &photo());
    folder.write("p.icc", empty_profile());
    folder.set_tags(
        "a.jpg",
        "-Orientation#=6 -GPSLatitude=48 -PersonInImage=Secret -Comment=Secret \
         -ThumbnailImage<=thumbnail.jpg -ICC_Profile<=p.icc",
    );
    // A phone may put a second picture and a video behind the first.
    let video = b"\0\0\0\x18ftypmp42Secret".to_vec();
    let parts = [folder.bytes("a.jpg"), folder.bytes("thumbnail.jpg"), video];
    folder.write("a.jpg", parts.concat());

    for (input, name) in in_turn(&["a.jpg", "b.jpg", "c.png", "d.webp", "e.tif", "f.jpg"]) {
        let arguments = format!("{input} -o {name} --style=solid");
        folder.blur(&arguments).expect(0);
        let copy = folder.image(name);
        assert!(is_black(&copy, face_in_photo()), "{name}");
        assert!(is_like(copy[(5, 5)], photo()[(5, 5)]), "{name}");
        let profile = folder.tool(&format!("exiftool -b -ICC_Profile {name}"));
        assert_eq!(profile, empty_profile(), "{name}");

        let bytes = folder.bytes(name);
        assert!(!contains(&bytes, b"Secret"), "{name}");
        assert!(!contains(&bytes, b"Exif\0"), "{name}");
        let jpeg_count = bytes.windows(4).filter(|it| it == b"JFIF").count();
        assert_eq!(jpeg_count, usize::from(name.ends_with("jpg")), "{name}");
    }
}

#[test]
fn a_heic_keeps_its_profile_and_a_png_its_transparency() {
    const DISPLAY_P3_PRIMARIES: u8 = 12;
    let folder = empty_folder();
    let mut avif = fs::read(fixture("formats/plain.avif")).unwrap();
    let colors = find(&avif, b"nclx").unwrap();
    avif[colors + 5] = DISPLAY_P3_PRIMARIES;
    folder.write("p3.avif", avif);
    folder.blur("p3.avif -o p3.jpg").expect(0);
    assert_eq!(folder.tags("p3.jpg")["ProfileDescription"], "Display P3");

    folder.save_rgba("a.png", &photo_erased_left_of(20));
    for name in ["b.png", "b.webp", "b.gif", "b.bmp"] {
        folder.blur(&format!("a.png -o {name}")).expect(0);
        let copy = folder.rgba_image(name);
        assert_eq!(copy[(5, 5)], Rgba([0; 4]), "{name}");
        assert_eq!(copy[(30, 5)][3], 255, "{name}");
    }
}

#[test]
fn a_folder_keeps_its_names_and_what_fails_is_not_copied() {
    let folder = folder_of(&["in/a.png", "in/sub/b.jpg"]);
    folder.put("in/c.HEIC", fixture("formats/plain.heic"));
    folder.make(Clip::of(2), "in/d.mp4");
    for name in ["in/bad.jpg", "in/bad.mov", "in/notes.txt"] {
        folder.write(name, "text");
    }
    let ran = folder.blur("in -o out").expect(1);
    ran.says(&["in/bad.jpg: ", "in/bad.mov: "]);
    let copies = ["a.png", "c.HEIC.jpg", "d.mp4", "sub/b.jpg"];
    assert_eq!(folder.files_in("out"), copies);
    let found_again = folder
        .run("detect out --video --format=plain")
        .expect(0)
        .out;
    assert_eq!(found_again, "");

    let again = folder.blur("in/sub -o out/sub").expect(1);
    again.says(&["there already; --overwrite"]);
    folder.blur("in/sub -o out/sub --overwrite").expect(0);
    let with_one_name_twice = folder.blur("in/sub out/sub in/a.png out/a.png -o more");
    with_one_name_twice
        .expect(1)
        .says(&["another input's copy"]);
}

#[cfg(unix)]
#[test]
fn no_input_is_written_over() {
    use std::os::unix::fs::symlink;

    let photos = ["in/a.png", "in/in/a.png", "in/old/a.png"];
    let folder = folder_of(&photos);
    symlink("in/a.png", folder.at("link.png")).unwrap();
    symlink("in", folder.at("same")).unwrap();
    let overwriting = |arguments: &str| folder.blur(&format!("{arguments} --overwrite"));
    for arguments in [
        "in/a.png -o in/a.png",
        "in/a.png -o in",
        "in -o in",
        "in -o same",
        "link.png -o in/a.png",
        "in/a.png -o link.png",
        "in -o .",
    ] {
        overwriting(arguments).expect(2).says(&["input"]);
    }
    overwriting("in -o in/old")
        .expect(1)
        .says(&["nothing is replaced"]);
    for name in photos {
        assert_eq!(folder.bytes(name), fs::read(fixture("face.png")).unwrap());
    }

    let to_heic = folder.blur("in/a.png -o b.heic");
    to_heic.expect(2).says(&["give this copy an ending"]);
    folder
        .blur("in -o b.jpg")
        .expect(2)
        .says(&["give a folder"]);
}

#[test]
fn a_face_that_is_drawn_in_transparency_is_hidden() {
    let folder = empty_folder();
    let gray = imageops::grayscale(&photo());
    let black_ink = |x, y| Rgba([0, 0, 0, u8::MAX - gray[(x, y)][0]]);
    let drawing = RgbaImage::from_fn(gray.width(), gray.height(), black_ink);
    folder.save_rgba("a.png", &drawing);
    folder.blur("a.png -o b.bmp --style=solid").expect(0);
    assert!(is_black(&folder.image("b.bmp"), face_in_photo()));
}

/// `tests/run` runs these where `FACELOC_MODEL_DIR` has both published files.
mod published {
    use super::*;

    #[test]
    #[ignore = "needs YuNet's published weights"]
    fn by_default_small_faces_are_hidden_too() {
        let folder = empty_folder();
        let group = faceloc::load_image(fixture("group.jpg")).unwrap();
        folder.save("a.png", &imageops::thumbnail(&group, 400, 225));
        let blur = |flag: &str| {
            with_yunet(folder.command("blur a.png -o b.png"))
                .arg(flag)
                .run()
        };
        blur("--threshold=30").expect(2).says(&["from 0 to 1"]);
        blur("--style=solid").expect(0);

        let copy = folder.image("b.png");
        for face in expected("group.jpg", 1) {
            assert!(is_black(&copy, to_rect(face).map(|edge| edge / 2)));
        }
    }
}
