//! Crops and thumbnails for data sets, and the filters on faces.

use image::{Rgb, RgbImage, imageops};
use serde_json::Value;
use tempfile::TempDir;

use crate::clips::tool;
use crate::support::*;

const BLACK: Rgb<u8> = Rgb([0; 3]);

/// The first row of a search that goes well.
fn first_row(folder: &TempDir, line: &str) -> Value {
    folder.detect(line).expect(0).rows().remove(0)
}

/// The crop that a row names for its first face.
fn crop_of(folder: &TempDir, row: &Value) -> RgbImage {
    folder.image(row["faces"][0]["crop"].as_str().unwrap())
}

fn thumbnail_of(folder: &TempDir, row: &Value) -> RgbImage {
    folder.image(row["thumbnail"].as_str().unwrap())
}

fn mean_difference(first: &RgbImage, second: &RgbImage) -> f64 {
    assert_eq!(first.dimensions(), second.dimensions());
    let pairs = first.iter().zip(second.iter());
    let differences = pairs.map(|(&ours, &theirs)| f64::from(ours.abs_diff(theirs)));
    differences.sum::<f64>() / first.len() as f64
}

/// `face.png` at each of these places, on gray.
fn scene(width: u32, height: u32, places: &[(i64, i64)]) -> RgbImage {
    let mut scene = RgbImage::from_pixel(width, height, Rgb([128; 3]));
    for &(x, y) in places {
        imageops::replace(&mut scene, &face_image(), x, y);
    }
    scene
}

#[test]
fn a_png_crop_has_the_very_pixels_and_its_row_names_it() {
    let folder = folder_of(&["in/a.png"]);
    let image = face_image();
    // The second run finds the crop of the first.
    for _ in 0..2 {
        let row = first_row(&folder, "in --crops=out --crop-format=png");
        let [top, right, bottom, left] = boxes(&row)[0].map(|edge| edge as u32);
        let expected = imageops::crop_imm(&image, left, top, right - left, bottom - top);
        assert_eq!(row["faces"][0]["crop"], "out/a.png.face1.png");
        assert_eq!(crop_of(&folder, &row), expected.to_image());
    }
    // exiftool checks the sum of each chunk, the mark's too.
    let verdict = tool(folder.path(), "exiftool -s3 -validate out/a.png.face1.png");
    assert_eq!(String::from_utf8(verdict).unwrap(), "OK\n");

    first_row(&folder, "in --crops=out --crop-format=png --threshold=9");
    assert_eq!(folder.files(), ["in/a.png"]);
    let annotated = first_row(&folder, "in --annotate=out");
    assert!(annotated["faces"][0].get("crop").is_none());
}

/// The crop of `face.png` with a margin of 50%, made by other means: on a black canvas, and with
/// another scaler.
fn reference_crop(width: u32, height: u32) -> RgbImage {
    // The image's left edge cuts dlib's square.
    let [top, right, bottom, _] = expected("face.png", 0)[0];
    let left = right - (bottom - top);
    let scale = (2 * (right - left) + 1) as f64 / f64::from(width.min(height));
    let scaled = |side: u32| (f64::from(side) * scale).round() as u32;

    let mut canvas = RgbImage::new(scaled(width), scaled(height));
    let x = (i64::from(canvas.width()) - left - right) / 2;
    let y = (i64::from(canvas.height()) - top - bottom) / 2;
    imageops::replace(&mut canvas, &face_image(), x, y);
    imageops::resize(&canvas, width, height, imageops::Lanczos3)
}

#[test]
fn a_sized_crop_is_padded_and_never_stretched() {
    let folder = folder_of(&["a.png"]);
    for (width, height) in [(200, 200), (120, 300), (300, 100)] {
        let flags = format!("--crop-format=png --margin=50% --crop-size={width}x{height}");
        let row = first_row(&folder, &format!("a.png --crops=out {flags}"));
        let crop = crop_of(&folder, &row);
        let difference = mean_difference(&crop, &reference_crop(width, height));
        assert!(difference < 3.0, "{difference}");
        assert_eq!(crop[(0, 0)], BLACK);
    }
    for extreme in ["1x1", "1x900 --margin=1e300px", "900x1"] {
        let line = format!("a.png --crops=out --thumbnails=out --crop-size={extreme}");
        first_row(&folder, &line);
    }
    let without_crops = folder.run("detect a.png --crop-size=10x10");
    without_crops.expect(2).says(&["--crops"]);
    let too_large = folder.run("detect a.png --crops=out --crop-size=9000x10");
    too_large.expect(2).says(&["8192"]);
}

#[test]
fn a_face_on_its_side_is_saved_upright() {
    let folder = empty_folder();
    let mut image = scene(150, 130, &[(20, 10)]);
    let mut saved = Vec::new();
    for turns in 0..4 {
        folder.save(&format!("{turns}.png"), &image);
        image = imageops::rotate90(&image);

        let line = format!("{turns}.png --rotations --crops=out --crop-format=png");
        let plain = crop_of(&folder, &first_row(&folder, &line));
        let row = first_row(&folder, &(line + " --crop-size=60x80 --thumbnails=out"));
        saved.push([plain, crop_of(&folder, &row), thumbnail_of(&folder, &row)]);
    }
    for pictures in &saved[1..] {
        for (picture, upright) in pictures.iter().zip(&saved[0]) {
            // They are not equal. A turn moves a box by a pixel, since dlib counts its last row and
            // column in.
            let as_saved = mean_difference(picture, upright);
            let upside_down = mean_difference(&imageops::rotate180(picture), upright);
            assert!(3.0 * as_saved < upside_down);
        }
    }
}

/// The header of an ICC profile for this colour space, with no tags.
fn empty_profile(space: &str) -> Vec<u8> {
    let mut profile = vec![0; 132];
    profile[3] = 132;
    profile[12..24].copy_from_slice(format!("mntr{space}XYZ ").as_bytes());
    profile[36..40].copy_from_slice(b"acsp");
    profile
}

#[cfg(unix)]
#[test]
fn pictures_keep_the_colour_profile() {
    let folder = empty_folder();
    let exiftool = |line: &str| tool(folder.path(), &format!("exiftool {line}"));
    let in_colour = image::open(fixture("face.png")).unwrap();
    for (space, photo) in [("RGB ", &in_colour), ("GRAY", &in_colour.grayscale())] {
        let profile = empty_profile(space);
        folder.write("p.icc", &profile);
        photo.save(folder.at("a.jpg")).unwrap();
        exiftool("-overwrite_original -ICC_Profile<=p.icc a.jpg");

        for format in ["jpg", "png"] {
            let line = format!("a.jpg --crops=out --thumbnails=out --crop-format={format}");
            first_row(&folder, &line);
            for kind in ["face1", "thumbnail"] {
                let kept = exiftool(&format!("-b -ICC_Profile out/a.jpg.{kind}.{format}"));
                assert_eq!(kept, profile);
            }
        }
    }
}

#[test]
fn a_thumbnail_shows_every_face_or_else_the_middle() {
    let folder = folder_of(&["in/small.png"]);
    folder.save("in/corner.png", &scene(900, 300, &[(790, 5)]));
    folder.save("in/apart.png", &scene(900, 300, &[(5, 100), (780, 150)]));
    folder.save("in/none.png", &scene(900, 300, &[]));

    let ran = folder.detect("in --thumbnails=out --crop-size=280x280");
    for row in &ran.expect(0).rows() {
        let faces = boxes(row).len();
        let thumbnail = thumbnail_of(&folder, row);
        assert_eq!(thumbnail.dimensions(), (280, 280));

        let name = row["thumbnail"].as_str().unwrap();
        let searched_again = first_row(&folder, &format!("{name} --upsample=2"));
        assert_eq!(boxes(&searched_again).len(), faces, "{row}");
        // Only two faces that are far apart need more than the image has.
        assert_eq!(thumbnail[(140, 2)] == BLACK, faces == 2, "{row}");
    }
    let row = first_row(&folder, "in/none.png --thumbnails=default");
    assert_eq!(thumbnail_of(&folder, &row).dimensions(), (256, 256));
}

#[test]
fn an_update_drops_the_pictures_of_every_kind() {
    let folder = folder_of(&["in/a.png", "in/b.png"]);
    let update = "detect in --update -o rows --crops=out --thumbnails=out --crop-format=png";
    folder.run(update).expect(0);
    folder.remove("in/a.png");
    folder.run(update).expect(0);
    let left = ["b.png.face1.png", "b.png.thumbnail.png"];
    assert_eq!(folder.files_in("out"), left);
}

#[test]
fn faces_are_filtered_by_size_and_then_by_number() {
    let folder = folder_of(&["a.png"]);
    folder.put("group.jpg", fixture("group.jpg"));
    let all = expected("group.jpg", 1);
    let kept = |flags: &str| {
        boxes(&first_row(
            &folder,
            &format!("group.jpg --upsample=1 {flags}"),
        ))
    };
    assert_eq!(kept("--larger-than=47"), all[..3]);
    assert_eq!(kept("--larger-than=48"), all[1..3]);
    assert_eq!(kept("--max-faces=2"), all[..2]);
    assert_eq!(kept("--larger-than=60 --max-faces=1"), all[1..2]);

    let resume = |flag: &str| folder.run(&format!("detect a.png -o rows --resume {flag}"));
    resume("--max-faces=1").expect(0);
    let refused = resume("--larger-than=5").expect(2);
    refused.says(&["--larger-than", "--max-faces"]);
}
