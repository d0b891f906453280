//! A copy is shown as its original is: as a panorama, with the same shape of pixel, and in the same
//! colours.

use std::fs::File;

use image::{Rgb, imageops};
use serde_json::{Value, json};
use tempfile::TempDir;
use tiff::encoder::{Rational, TiffEncoder, colortype};
use tiff::tags::{ResolutionUnit, Tag};

use crate::clips::*;
use crate::support::*;

/// A quarter of the full light, as a linear value and as sRGB has it.
const LINEAR_QUARTER: u8 = 64;
const SRGB_QUARTER: u8 = 137;

#[test]
fn a_panorama_keeps_its_projection_and_nothing_that_tells_of_its_making() {
    let folder = empty_folder();
    folder.save("a.jpg", &photo());
    let kept = "-ProjectionType=equirectangular -UsePanoramaViewer=True \
                -FullPanoWidthPixels=640 -PoseRollDegrees=-1.5";
    let private = "-PoseHeadingDegrees=350 -InitialViewHeadingDegrees=20 \
                   -StitchingSoftware=Secret -XMP:City=Secret -FirstPhotoDate=2020:01:02T03:04:05";
    folder.set_tags("a.jpg", &format!("{kept} {private}"));

    for (input, copy) in in_turn(&["a.jpg", "b.png", "c.webp", "d.tif", "e.gif", "f.jpg"]) {
        folder.blur(&format!("{input} -o {copy}")).expect(0);
        let found = folder.tool(&format!("exiftool -json -n -XMP:all -Warning {copy}"));
        let expected = json!([{
            "SourceFile": copy,
            "ProjectionType": "equirectangular",
            "UsePanoramaViewer": true,
            "FullPanoWidthPixels": 640,
            "PoseRollDegrees": -1.5,
            "InitialViewHeadingDegrees": 30,
        }]);
        assert_eq!(serde_json::from_slice::<Value>(&found).unwrap(), expected);
    }

    folder.set_tags("a.jpg", "-ProjectionType=Secret");
    folder.blur("a.jpg -o g.jpg").expect(0);
    assert!(!contains(&folder.bytes("g.jpg"), b"Secret"));
}

#[test]
fn a_face_across_the_seam_is_hidden_on_both_sides() {
    const MIDDLE_OF_FACE: u32 = 152;
    let folder = empty_folder();
    folder.save("a.png", &rolled(&photo(), MIDDLE_OF_FACE));
    assert_eq!(folder.run("detect a.png").expect(0).out, "");

    folder.set_tags("a.png", "-ProjectionType=equirectangular");
    folder.blur("a.png -o b.png --style=solid").expect(0);
    let copy = rolled(&folder.image("b.png"), photo().width() - MIDDLE_OF_FACE);
    assert!(is_black(&copy, face_in_photo()));
    assert_eq!(copy[(5, 5)], photo()[(5, 5)]);
}

#[test]
fn a_fax_is_searched_with_square_pixels_and_keeps_its_shape() {
    let folder = empty_folder();
    let squashed = imageops::resize(&photo(), 320, 52, imageops::Triangle);
    let mut encoder = TiffEncoder::new(File::create(folder.at("a.tif")).unwrap()).unwrap();
    let mut page = encoder.new_image::<colortype::RGB8>(320, 52).unwrap();
    page.resolution(ResolutionUnit::Inch, Rational { n: 240, d: 1 });
    page.y_resolution(Rational { n: 98, d: 1 });
    page.write_data(&squashed).unwrap();
    assert_eq!(folder.run("detect a.tif").expect(0).out, "");

    for (input, copy) in in_turn(&["a.tif", "b.png", "c.bmp", "d.jpg", "e.tif"]) {
        let arguments = format!("{input} -o {copy} --style=solid");
        folder.blur(&arguments).expect(0);
    }
    let tags = folder.tags("e.tif");
    assert_eq!(tags["XResolution"], 240);
    assert_eq!(tags["YResolution"], 98);
    assert_eq!(tags["ResolutionUnit"], ResolutionUnit::Inch.to_u16());
    let stretched = imageops::resize(&folder.image("b.png"), 320, 128, imageops::Nearest);
    assert!(is_black(&stretched, face_in_photo()));
}

/// Writes `a.png`, whose 8×8 gray pixels all have the value for a quarter of the light.
fn write_linear_png(folder: &TempDir, describe: impl FnOnce(&mut png::Info<'_>)) {
    let mut info = png::Info::with_size(8, 8);
    describe(&mut info);
    let file = File::create(folder.at("a.png")).unwrap();
    let encoder = png::Encoder::with_info(file, info).unwrap();
    let mut writer = encoder.write_header().unwrap();
    writer.write_image_data(&[LINEAR_QUARTER; 64]).unwrap();
}

#[test]
fn a_pngs_gamma_is_kept_or_applied() {
    let folder = empty_folder();
    write_linear_png(&folder, |info| {
        info.source_gamma = Some(png::ScaledFloat::new(1.0))
    });
    folder.blur("a.png -o b.png").expect(0);
    assert_eq!(folder.tags("b.png")["Gamma"], 1);
    assert_eq!(folder.image("b.png")[(0, 0)], Rgb([LINEAR_QUARTER; 3]));

    folder.blur("a.png -o b.jpg").expect(0);
    assert_eq!(
        folder.tags("b.jpg")["ProfileDescription"],
        "RGB with gamma 1.00"
    );

    // These formats have no place for a profile.
    for (input, copy) in [("a.png", "c.bmp"), ("b.jpg", "c.gif"), ("b.jpg", "c.pgm")] {
        assert_eq!(
            folder.blur(&format!("{input} -o {copy} -q")).expect(0).err,
            ""
        );
        for value in folder.image(copy)[(0, 0)].0 {
            assert!(value.abs_diff(SRGB_QUARTER) <= 1, "{copy}");
        }
    }
}

#[test]
fn a_cameras_adobe_rgb_gets_a_profile() {
    let folder = empty_folder();
    folder.save("a.jpg", &photo());
    folder.set_tags("a.jpg", "-EXIF:ColorSpace#=65535 -InteropIndex#=R03");
    folder.blur("a.jpg -o b.jpg").expect(0);
    let description = &folder.tags("b.jpg")["ProfileDescription"];
    assert!(description.as_str().unwrap().starts_with("Adobe RGB"));
}

#[test]
fn a_gray_profile_is_applied_where_the_copy_has_colour() {
    let folder = empty_folder();
    let profile = moxcms::ColorProfile::new_gray_with_gamma(1.0).encode();
    write_linear_png(&folder, |info| {
        info.icc_profile = Some(profile.unwrap().into())
    });
    folder.blur("a.png -o b.webp").expect(0);
    assert!(is_like(
        folder.image("b.webp")[(0, 0)],
        Rgb([SRGB_QUARTER; 3])
    ));
}

/// The colour in Lab of one of the 16 mixes of full inks, in which cyan is the highest bit and
/// black the lowest.
fn lab_of_mix(mix: u8) -> [u8; 3] {
    let has_cyan = mix & 8 != 0;
    let has_black = mix & 1 != 0;
    let lightness = match (has_black, has_cyan) {
        (true, _) => 25,
        (false, true) => 128,
        (false, false) => 255,
    };
    [lightness, 128, 128]
}

/// The profile of a press that prints only gray. Cyan takes half of the lightness, and black nine
/// tenths.
fn ink_profile() -> Vec<u8> {
    let ramp: Vec<u8> = (0..=u8::MAX).collect();
    let identity = [1, 0, 0, 0, 1, 0, 0, 0, 1].map(|one: u32| (one << 16).to_be_bytes());
    let colors: Vec<u8> = (0..16).flat_map(lab_of_mix).collect();
    let table = [
        b"mft1\0\0\0\0\x04\x03\x02\0",
        identity.as_flattened(),
        &ramp.repeat(4),
        &colors,
        &ramp.repeat(3),
    ]
    .concat();

    // The header has 128 bytes, and the list with the one tag 16 more.
    let table_len = table.len() as u32;
    let profile_len = (144 + table_len).to_be_bytes();
    let kind = b"\0\0\0\0\x02\x10\0\0prtrCMYKLab ";
    let mut header = [&profile_len[..], kind, &[0; 12], b"acsp"].concat();
    header.resize(128, 0);
    let tag = b"\0\0\0\x01A2B0\0\0\0\x90";
    [&header[..], tag, &table_len.to_be_bytes(), &table].concat()
}

#[test]
fn inks_are_converted_by_their_profile() {
    let folder = empty_folder();
    let profile = ink_profile();
    let mut encoder = TiffEncoder::new(File::create(folder.at("a.tif")).unwrap()).unwrap();
    let mut page = encoder.new_image::<colortype::CMYK8>(4, 1).unwrap();
    page.encoder()
        .write_tag(Tag::IccProfile, &profile[..])
        .unwrap();
    let inks = [
        [0, 200, 90, 0],
        [255, 0, 0, 0],
        [0, 0, 0, 128],
        [0, 0, 0, 255],
    ];
    page.write_data(inks.as_flattened()).unwrap();
    folder.blur("a.tif -o a.png").expect(0);
    // The darkest ink is stretched to black. That takes half of the lightness to 116 in sRGB, and
    // 55% of it to 128.
    let copy = folder.image("a.png");
    for (&pixel, gray) in copy.pixels().zip([255, 116, 128, 0]) {
        assert!(is_like(pixel, Rgb([gray; 3])), "{copy:?}");
    }

    folder.write("p.icc", profile);
    for name in ["cmyk.jpg", "ycck.jpg"] {
        folder.put(name, fixture("formats").join(name));
        folder.set_tags(name, "-ICC_Profile<=p.icc");
        let file = stored_image(folder.bytes(name)).unwrap();
        let by_profile = file.decode_for_copy().unwrap().image;
        let is_gray = |&pixel: &Rgb<u8>| is_like(pixel, Rgb([pixel[1]; 3]));
        assert!(by_profile.pixels().all(is_gray), "{name}");

        // Without a profile, red is what cyan and black leave. So the gray goes with that red.
        let without_profile = folder.image(name);
        let reds = without_profile.pixels().map(|pixel| pixel[0]);
        let grays = by_profile.pixels().map(|pixel| pixel[0]);
        let pairs: Vec<(u8, u8)> = reds.zip(grays).collect();
        let (_, darkest) = pairs.iter().min_by_key(|(red, _)| red).unwrap();
        let (_, lightest) = pairs.iter().max_by_key(|(red, _)| red).unwrap();
        assert!(
            *darkest < 130 && *lightest > 240,
            "{name}: {darkest} {lightest}"
        );
    }
}
