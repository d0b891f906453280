//! A copy is shown as its original is: as a panorama, with the same shape of pixel, and in the same colours.

use std::fs::{self, File};

use image::{Rgb, RgbImage, imageops};
use serde_json::json;
use tiff::encoder::{Rational, TiffEncoder, colortype};
use tiff::tags::{ResolutionUnit, Tag};

use crate::blur::*;
use crate::clips::*;
use crate::support::*;

#[test]
fn a_panorama_keeps_its_projection_and_nothing_that_tells_of_its_making() {
    let folder = empty_folder();
    photo().save(folder.path().join("a.jpg")).unwrap();
    let kept = "-ProjectionType=equirectangular -UsePanoramaViewer=True -FullPanoWidthPixels=640 -PoseRollDegrees=-1.5";
    let private = "-PoseHeadingDegrees=350 -InitialViewHeadingDegrees=20 -StitchingSoftware=Secret -XMP:City=Secret";
    tool(
        folder.path(),
        &format!("exiftool {kept} {private} -FirstPhotoDate=2020:01:02T03:04:05 a.jpg"),
    );

    // Each copy is the next one's input.
    for pair in ["a.jpg", "b.png", "c.webp", "d.tif", "e.gif", "f.jpg"].windows(2) {
        blur(&folder, &format!("{} -o {}", pair[0], pair[1])).expect(0);
        let found = tool(
            folder.path(),
            &format!("exiftool -json -n -XMP:all -Warning {}", pair[1]),
        );
        let expected = json!([{
            "SourceFile": pair[1],
            "ProjectionType": "equirectangular",
            "UsePanoramaViewer": true,
            "FullPanoWidthPixels": 640,
            "PoseRollDegrees": -1.5,
            "InitialViewHeadingDegrees": 30,
        }]);
        assert_eq!(
            serde_json::from_slice::<serde_json::Value>(&found).unwrap(),
            expected
        );
    }

    tool(folder.path(), "exiftool -ProjectionType=Secret a.jpg");
    blur(&folder, "a.jpg -o g.jpg").expect(0);
    assert!(
        !fs::read(folder.path().join("g.jpg"))
            .unwrap()
            .windows(6)
            .any(|part| part == b"Secret")
    );
}

#[test]
fn a_face_across_the_seam_is_hidden_on_both_sides() {
    let folder = empty_folder();
    let rolled =
        |image: &RgbImage, by: u32| RgbImage::from_fn(320, 128, |x, y| image[((x + by) % 320, y)]);
    rolled(&photo(), 152)
        .save(folder.path().join("a.png"))
        .unwrap();
    assert_eq!(run_in(&folder, "detect a.png").expect(0).out, "");
    tool(
        folder.path(),
        "exiftool -ProjectionType=equirectangular a.png",
    );
    blur(&folder, "a.png -o b.png --style=solid").expect(0);
    let copy = rolled(&load(&folder, "b.png"), 320 - 152);
    assert!(is_black(&copy, expected("face.png", 0)[0], 100, 8) && copy[(5, 5)] == photo()[(5, 5)]);
}

#[test]
fn a_fax_is_searched_with_square_pixels_and_keeps_its_shape() {
    let folder = empty_folder();
    let squashed = imageops::resize(&photo(), 320, 52, imageops::Triangle);
    let mut encoder = TiffEncoder::new(File::create(folder.path().join("a.tif")).unwrap()).unwrap();
    let mut page = encoder.new_image::<colortype::RGB8>(320, 52).unwrap();
    page.resolution(ResolutionUnit::Inch, Rational { n: 240, d: 1 });
    page.y_resolution(Rational { n: 98, d: 1 });
    page.write_data(&squashed).unwrap();
    assert_eq!(run_in(&folder, "detect a.tif").expect(0).out, "");

    // Each copy is the next one's input.
    for pair in ["a.tif", "b.png", "c.bmp", "d.jpg", "e.tif"].windows(2) {
        blur(
            &folder,
            &format!("{} -o {} --style=solid", pair[0], pair[1]),
        )
        .expect(0);
    }
    let tags = tags(folder.path(), "e.tif");
    assert_eq!(
        json!([
            tags["XResolution"],
            tags["YResolution"],
            tags["ResolutionUnit"]
        ]),
        json!([240, 98, 2])
    );
    let stretched = imageops::resize(&load(&folder, "b.png"), 320, 128, imageops::Nearest);
    assert!(is_black(&stretched, expected("face.png", 0)[0], 100, 8));
}

#[test]
fn a_pngs_gamma_is_kept_or_applied() {
    let folder = empty_folder();
    let mut encoder = png::Encoder::new(File::create(folder.path().join("a.png")).unwrap(), 8, 8);
    encoder.set_source_gamma(png::ScaledFloat::new(1.0));
    encoder
        .write_header()
        .unwrap()
        .write_image_data(&[64; 64])
        .unwrap();

    blur(&folder, "a.png -o b.png").expect(0);
    assert!(
        tags(folder.path(), "b.png")["Gamma"] == 1 && load(&folder, "b.png")[(0, 0)].0 == [64; 3]
    );
    blur(&folder, "a.png -o b.jpg").expect(0);
    assert_eq!(
        tags(folder.path(), "b.jpg")["ProfileDescription"],
        "RGB with gamma 1.00"
    );
    // A quarter of the light is 137 in sRGB. These formats have no place for a profile.
    for (from, to) in [("a.png", "c.bmp"), ("b.jpg", "c.gif"), ("b.jpg", "c.pgm")] {
        assert_eq!(
            blur(&folder, &format!("{from} -o {to} -q")).expect(0).err,
            ""
        );
        assert!(
            load(&folder, to)[(0, 0)]
                .0
                .iter()
                .all(|value| value.abs_diff(137) <= 1),
            "{to}"
        );
    }
}

#[test]
fn a_cameras_adobe_rgb_gets_a_profile() {
    let folder = empty_folder();
    photo().save(folder.path().join("a.jpg")).unwrap();
    tool(
        folder.path(),
        "exiftool -EXIF:ColorSpace#=65535 -InteropIndex#=R03 a.jpg",
    );
    blur(&folder, "a.jpg -o b.jpg").expect(0);
    assert!(
        tags(folder.path(), "b.jpg")["ProfileDescription"]
            .as_str()
            .unwrap()
            .starts_with("Adobe RGB")
    );
}

#[test]
fn a_gray_profile_is_applied_where_the_copy_has_colour() {
    let folder = empty_folder();
    let mut info = png::Info::with_size(8, 8);
    info.icc_profile = Some(
        moxcms::ColorProfile::new_gray_with_gamma(1.0)
            .encode()
            .unwrap()
            .into(),
    );
    let encoder =
        png::Encoder::with_info(File::create(folder.path().join("a.png")).unwrap(), info).unwrap();
    encoder
        .write_header()
        .unwrap()
        .write_image_data(&[64; 64])
        .unwrap();
    blur(&folder, "a.png -o b.webp").expect(0);
    assert!(is_like(load(&folder, "b.webp")[(0, 0)], Rgb([137; 3])));
}

/// The profile of a press that prints gray alone: cyan takes half of the lightness, and black nine tenths.
fn ink_profile() -> Vec<u8> {
    let ramp: Vec<u8> = (0..=u8::MAX).collect();
    let identity = [1, 0, 0, 0, 1, 0, 0, 0, 1].map(|one: u32| (one << 16).to_be_bytes());
    // Cyan changes slowest, and black fastest.
    let lab = |mix: usize| {
        [
            if mix % 2 == 1 {
                25
            } else {
                255 - 127 * (mix / 8) as u8
            },
            128,
            128,
        ]
    };
    let colors: Vec<u8> = (0..16).flat_map(lab).collect();
    let table = [
        b"mft1\0\0\0\0\x04\x03\x02\0",
        identity.as_flattened(),
        &ramp.repeat(4),
        &colors,
        &ramp.repeat(3),
    ]
    .concat();

    let len = (144 + table.len() as u32).to_be_bytes();
    let mut profile = [
        &len[..],
        b"\0\0\0\0\x02\x10\0\0prtrCMYKLab ",
        &[0; 12],
        b"acsp",
    ]
    .concat();
    profile.resize(128, 0);
    [
        &profile[..],
        b"\0\0\0\x01A2B0\0\0\0\x90",
        &(table.len() as u32).to_be_bytes(),
        &table,
    ]
    .concat()
}

#[test]
fn inks_are_converted_by_their_profile() {
    let folder = empty_folder();
    let mut encoder = TiffEncoder::new(File::create(folder.path().join("a.tif")).unwrap()).unwrap();
    let mut page = encoder.new_image::<colortype::CMYK8>(4, 1).unwrap();
    page.encoder()
        .write_tag(Tag::IccProfile, &ink_profile()[..])
        .unwrap();
    page.write_data(&[0, 200, 90, 0, 255, 0, 0, 0, 0, 0, 0, 128, 0, 0, 0, 255])
        .unwrap();
    blur(&folder, "a.tif -o a.png").expect(0);
    // The darkest is stretched to black, which takes half the lightness to 116 in sRGB, and 55% of it to 128.
    let copy = load(&folder, "a.png");
    assert!(
        copy.pixels()
            .zip([255, 116, 128, 0])
            .all(|(&pixel, gray)| is_like(pixel, Rgb([gray; 3]))),
        "{copy:?}"
    );

    fs::write(folder.path().join("p.icc"), ink_profile()).unwrap();
    for name in ["cmyk.jpg", "ycck.jpg"] {
        fs::write(
            folder.path().join(name),
            fs::read(fixture("formats").join(name)).unwrap(),
        )
        .unwrap();
        tool(
            folder.path(),
            &format!("exiftool -ICC_Profile<=p.icc {name}"),
        );
        let file = faceloc::Loader::new()
            .open(folder.path().join(name))
            .unwrap();
        let seen = faceloc::internal::stored_image(&file)
            .decode_for_copy()
            .unwrap()
            .image;
        // Red is what cyan and black leave, so the gray goes with it.
        let plain = file.decode().unwrap();
        let by_red = |pixel: &(&Rgb<u8>, &Rgb<u8>)| pixel.0[0];
        let darkest = plain
            .pixels()
            .zip(seen.pixels())
            .min_by_key(by_red)
            .unwrap()
            .1;
        let lightest = plain
            .pixels()
            .zip(seen.pixels())
            .max_by_key(by_red)
            .unwrap()
            .1;
        assert!(
            darkest[0] < 130 && lightest[0] > 240,
            "{name}: {darkest:?} {lightest:?}"
        );
        assert!(
            seen.pixels()
                .all(|pixel| is_like(*pixel, Rgb([pixel[1]; 3]))),
            "{name}"
        );
    }
}
