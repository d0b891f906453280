//! Files as people have them give the faces of a clean copy.

mod av1;
mod damage;
mod memory;
mod metadata;
mod mutations;
mod variants;

use std::fs;
use std::io::Cursor;

use image::codecs::{jpeg::JpegEncoder, png::PngEncoder, webp::WebPEncoder};
use image::metadata::Orientation;
use image::{DynamicImage, ImageEncoder, RgbImage};
use tiff::tags::Tag;

use crate::support::*;

fn clean() -> RgbImage {
    image::open(fixture("face.png")).unwrap().into_rgb8()
}

fn gray() -> RgbImage {
    let mut image = clean();
    for pixel in image.pixels_mut() {
        let luma: f64 = pixel
            .0
            .iter()
            .zip([0.299, 0.587, 0.114])
            .map(|(&value, weight)| f64::from(value) * weight)
            .sum();
        pixel.0 = [luma.round() as u8; 3];
    }
    image
}

/// A file's pixels, and its warning once it is decoded.
fn load(bytes: &[u8]) -> Result<(RgbImage, Option<String>), faceloc::Error> {
    let file = faceloc::Loader::new().open_bytes(bytes.into(), "test")?;
    Ok((file.decode()?, file.warning().map(Into::into)))
}

/// The pixels of a file that has to be read with no warning.
#[track_caller]
fn load_quietly(bytes: &[u8]) -> RgbImage {
    let (image, warning) = load(bytes).unwrap();
    assert_eq!(warning, None);
    image
}

fn read(name: &str) -> Vec<u8> {
    fs::read(fixture(name)).unwrap()
}

fn encoded(image: impl Into<DynamicImage>, format: image::ImageFormat) -> Vec<u8> {
    let mut bytes = Vec::new();
    image
        .into()
        .write_to(Cursor::new(&mut bytes), format)
        .unwrap();
    bytes
}

/// Where `part` first comes in a file.
fn find(bytes: &[u8], part: &[u8]) -> usize {
    bytes
        .windows(part.len())
        .position(|window| window == part)
        .unwrap()
}

fn mean_difference(a: &RgbImage, b: &RgbImage) -> f64 {
    assert_eq!(a.dimensions(), b.dimensions());
    a.iter()
        .zip(b.iter())
        .map(|(a, b)| f64::from(a.abs_diff(*b)))
        .sum::<f64>()
        / a.len() as f64
}

#[test]
fn each_format_gives_the_clean_pixels_and_face() {
    let ran = detect([fixture("formats")]).run().expect(0).says(&[
        "pages.tif: the TIFF has more pages",
        "palette.gif: the GIF is animated",
        "sequence.avif: the AVIF is animated",
    ]);
    assert_eq!(
        (ran.rows().len(), ran.err.lines().count()),
        (fs::read_dir(fixture("formats")).unwrap().count(), 3)
    );
    let clean = clean();
    let gray = gray();
    for (path, row) in ran.paths().iter().zip(ran.rows()) {
        let name = path.rsplit('/').next().unwrap();
        let image = faceloc::load_image(path).unwrap();
        let expected_pixels = if name.starts_with("gray") {
            &gray
        } else {
            &clean
        };
        let difference = mean_difference(&image, expected_pixels);
        if name.starts_with("gray_fax") {
            assert!(
                image == faceloc::load_image(fixture("formats/gray_fax.tif")).unwrap(),
                "{name}"
            );
            // Dithered to one bit, it keeps only its brightness.
            let small = |image: &RgbImage| image::imageops::thumbnail(image, 15, 16);
            assert!(mean_difference(&small(&image), &small(&gray)) < 6.0);
            continue;
        }
        let lossless = ["gray_12.tif", "gray_16.tif", "gray_16.png", "planar.tif"].contains(&name);
        assert!(
            difference < if lossless { 0.05 } else { 6.0 },
            "{name}: {difference}"
        );
        assert_eq!(boxes(&row), expected("face.png", 0), "{name}");
    }
}

fn with_exif(mut encoder: impl ImageEncoder, image: &DynamicImage, orientation: u8) {
    let exif = [
        b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0".as_slice(),
        &[orientation],
        &[0; 6],
    ]
    .concat();
    encoder.set_exif_metadata(exif).unwrap();
    image.write_with_encoder(encoder).unwrap();
}

/// Saves the clean image in four formats, stored so that this EXIF orientation makes it upright.
fn save_turned(folder: &std::path::Path, orientation: u8) {
    // The two plain quarter turns undo each other, and every other orientation undoes itself.
    let opposite = match orientation {
        6 => 8,
        8 => 6,
        other => other,
    };
    let mut stored = DynamicImage::from(clean());
    stored.apply_orientation(Orientation::from_exif(opposite).unwrap());

    let file =
        |ending: &str| fs::File::create(folder.join(format!("{orientation}.{ending}"))).unwrap();
    let jpeg = JpegEncoder::new_with_quality(file("jpg"), 95);
    let png = PngEncoder::new(file("png"));
    let webp = WebPEncoder::new_lossless(file("webp"));
    with_exif(jpeg, &stored, orientation);
    with_exif(png, &stored, orientation);
    with_exif(webp, &stored, orientation);

    let mut tiff = tiff::encoder::TiffEncoder::new(file("tif")).unwrap();
    let mut page = tiff
        .new_image::<tiff::encoder::colortype::RGB8>(stored.width(), stored.height())
        .unwrap();
    page.encoder()
        .write_tag(Tag::Orientation, u16::from(orientation))
        .unwrap();
    page.write_data(stored.as_bytes()).unwrap();
}

#[test]
fn all_eight_orientations_come_out_upright() {
    let folder = empty_folder();
    for orientation in 1..=8 {
        save_turned(folder.path(), orientation);
    }
    let ran = detect([folder.path()]).run().expect(0);
    assert_eq!(ran.rows().len(), 32);
    for (path, row) in ran.paths().iter().zip(ran.rows()) {
        assert!(
            mean_difference(&faceloc::load_image(path).unwrap(), &clean()) < 3.0,
            "{path}"
        );
        assert_eq!(
            (&row["width"], boxes(&row)),
            (&105.into(), expected("face.png", 0)),
            "{path}"
        );
    }
    // A GPU turns JPEGs itself.
    let mut on_gpu = detect(["--kernels=sm30"]);
    on_gpu
        .libraries(&[faceloc_simulator::DRIVER])
        .args(ran.paths().iter().step_by(4));
    for (row, on_cpu) in on_gpu
        .run()
        .expect(0)
        .rows()
        .iter()
        .zip(ran.rows().iter().step_by(4))
    {
        let score = |row: &serde_json::Value| row["faces"][0]["score"].as_f64().unwrap();
        assert!(
            boxes(row) == boxes(on_cpu) && (score(row) - score(on_cpu)).abs() < 1e-4,
            "{row}, not {on_cpu}"
        );
    }
    assert_eq!(
        detect(["--ignore-orientation"])
            .arg(folder.path().join("6.jpg"))
            .run()
            .rows()[0]["width"],
        112
    );
}

#[test]
fn alpha_and_deep_values_change_nothing() {
    let folder = empty_folder();
    let clean = DynamicImage::from(clean());
    let mut transparent = clean.to_rgba8();
    for pixel in transparent.pixels_mut() {
        pixel[3] = 9;
    }
    for (name, image) in [
        ("alpha.png", transparent.into()),
        ("deep.png", clean.to_rgba16().into()),
        ("plain.ppm", clean.clone()),
    ] {
        DynamicImage::save(&image, folder.path().join(name)).unwrap();
        assert_eq!(
            faceloc::load_image(folder.path().join(name)).unwrap(),
            clean.to_rgb8(),
            "{name}"
        );
    }
}

#[test]
fn a_jpeg_may_be_cut_short_or_have_a_video_appended() {
    let folder = empty_folder();
    let whole = fs::read(root().join("samples/astronaut.jpg")).unwrap();
    fs::write(folder.path().join("a.jpg"), &whole).unwrap();
    fs::write(folder.path().join("cut.jpg"), &whole[..whole.len() * 3 / 4]).unwrap();
    fs::write(
        folder.path().join("motion.jpg"),
        [
            &whole,
            b"\0\0\0\x18ftypmp42\xff\xd8\xff".as_slice(),
            &[0xff; 999],
        ]
        .concat(),
    )
    .unwrap();
    let ran = detect([folder.path()])
        .run()
        .expect(0)
        .says(&["cut.jpg: the JPEG is cut short"]);
    let rows = ran.rows();
    assert_eq!((boxes(&rows[0]).len(), ran.err.lines().count()), (1, 1));
    assert!(boxes(&rows[1]) == boxes(&rows[0]) && rows[2]["faces"] == rows[0]["faces"]);
}
