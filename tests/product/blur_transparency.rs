//! What transparency has erased never shows in a copy.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use image::{ImageFormat, Rgba, RgbaImage, imageops};

use crate::blur::*;
use crate::support::*;

/// Green, with a red part that is erased and a blue one that is half transparent.
fn pattern() -> RgbaImage {
    open(fixture("transparent"), "expected.png")
}

/// Points that are well within the erased, the opaque and the half transparent part.
const ERASED: (u32, u32) = (12, 20);
const OPAQUE: (u32, u32) = (48, 10);
const HALF: (u32, u32) = (84, 60);

pub fn open(folder: impl AsRef<Path>, name: &str) -> RgbaImage {
    image::open(folder.as_ref().join(name))
        .unwrap()
        .into_rgba8()
}

fn encoded(image: &RgbaImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Vec::new();
    image
        .write_to(&mut Cursor::new(&mut bytes), format)
        .unwrap();
    bytes
}

fn stored(name: &str) -> Vec<u8> {
    fs::read(fixture("transparent").join(name)).unwrap()
}

fn is_near(a: Rgba<u8>, b: Rgba<u8>) -> bool {
    a.0.iter().zip(b.0).all(|(a, b)| a.abs_diff(b) <= 6)
}

/// A BMP as Pillow and ffmpeg write it: with alpha in a fourth byte that its header says nothing of.
fn plain_bmp(image: &RgbaImage) -> Vec<u8> {
    let fields = [
        0,
        0,
        54,
        40,
        image.width(),
        image.height(),
        32 << 16 | 1,
        0,
        0,
        0,
        0,
        0,
        0,
    ];
    let mut bytes = [b"BM", fields.map(u32::to_le_bytes).as_flattened()].concat();
    bytes.extend(
        imageops::flip_vertical(image)
            .pixels()
            .flat_map(|pixel| [pixel[2], pixel[1], pixel[0], pixel[3]]),
    );
    bytes
}

/// The pattern in each form that can hold it.
fn sound_files() -> Vec<(String, Vec<u8>)> {
    let mut files: Vec<_> = files_in(&fixture("transparent"))
        .into_iter()
        .map(|name| (name.clone(), stored(&name)))
        .collect();
    let pam = b"P7\nWIDTH 97\nHEIGHT 79\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\n";
    files.push(("a.pam".into(), [&pam[..], &pattern()].concat()));
    files.push(("masks.bmp".into(), encoded(&pattern(), ImageFormat::Bmp)));
    files.push(("plain.bmp".into(), plain_bmp(&pattern())));
    files
}

fn decode(bytes: &[u8]) -> Result<(faceloc_formats::Raster, Option<String>), faceloc::Error> {
    let file = crate::support::stored_image(bytes.into())?;
    Ok((file.decode_for_copy()?, file.warning().map(Into::into)))
}

#[track_caller]
fn assert_is_pattern(copy: &RgbaImage, name: &str) {
    assert_eq!(
        (copy.dimensions(), copy[ERASED].0),
        (pattern().dimensions(), [0; 4]),
        "{name}"
    );
    for point in [OPAQUE, HALF] {
        assert!(
            is_near(copy[point], pattern()[point]),
            "{name}: {:?}",
            copy[point]
        );
    }
}

#[test]
fn every_format_gives_its_transparency() {
    let folder = empty_folder();
    for (name, bytes) in sound_files() {
        fs::write(folder.path().join(&name), bytes).unwrap();
        let ran = blur(&folder, &format!("{name} -o copy.png --overwrite -q")).expect(0);
        assert_eq!(ran.err, "");
        assert_is_pattern(&open(&folder, "copy.png"), &name);
    }
}

#[test]
fn a_copy_keeps_transparency_or_shows_it_on_white() {
    let folder = empty_folder();
    fs::write(folder.path().join("a.png"), stored("expected.png")).unwrap();
    // Each copy is the next one's input.
    for pair in ["a.png", "b.tif", "c.bmp", "d.webp", "e.png"].windows(2) {
        blur(&folder, &format!("{} -o {}", pair[0], pair[1])).expect(0);
    }
    assert_is_pattern(&open(&folder, "e.png"), "e.png");
    assert_eq!(
        crate::clips::tags(folder.path(), "b.tif")["ExtraSamples"],
        2
    );

    for name in ["f.jpg", "f.ppm"] {
        blur(&folder, &format!("a.png -o {name}")).expect(0);
        let copy = open(&folder, name);
        assert!(
            is_near(copy[ERASED], Rgba([255; 4]))
                && is_near(copy[HALF], Rgba([127, 157, 227, 255])),
            "{name}"
        );
    }
}

#[test]
fn a_gif_does_not_make_faint_pixels_opaque() {
    let folder = empty_folder();
    let mut faint = pattern();
    faint
        .pixels_mut()
        .for_each(|pixel| pixel[3] = pixel[3].max(2));
    faint.save(folder.path().join("a.png")).unwrap();
    blur(&folder, "a.png -o b.gif").expect(0);
    blur(&folder, "b.gif -o c.png").expect(0);
    let copy = open(&folder, "c.png");
    assert_eq!((copy[ERASED].0, copy[OPAQUE]), ([0; 4], pattern()[OPAQUE]));
}

#[test]
fn a_fault_that_costs_no_pixel_costs_no_transparency() {
    let changed = |name: &str, at: usize, bits: u8| {
        let mut bytes = stored(name);
        bytes[at] ^= bits;
        bytes
    };
    let png = stored("expected.png");
    let after_transparency = stored("palette.png")
        .windows(4)
        .position(|name| name == b"IDAT")
        .unwrap()
        - 5;
    let folder = empty_folder();
    for (name, bytes) in [
        ("no_end.png", png[..png.len() - 12].to_vec()),
        (
            "checksum_of_pixels.png",
            changed("expected.png", png.len() - 13, 1),
        ),
        (
            "checksum_of_transparency.png",
            changed("palette.png", after_transparency, 1),
        ),
        ("flag_for_exif.webp", changed("lossy.webp", 20, 0x08)),
        ("no_flag_for_alpha.webp", changed("lossy.webp", 20, 0x10)),
    ] {
        fs::write(folder.path().join(name), bytes).unwrap();
        blur(&folder, &format!("{name} -o copy.png --overwrite")).expect(0);
        assert_is_pattern(&open(&folder, "copy.png"), name);
    }
}

#[test]
fn a_file_cut_anywhere_uncovers_nothing() {
    let mut salvaged = Vec::new();
    for (name, bytes) in sound_files() {
        for len in (1..60).map(|step| bytes.len() * step / 60) {
            let Ok((raster, _)) = decode(&bytes[..len]) else {
                continue;
            };
            // A cut may also take away the turn.
            if raster.image.dimensions() != pattern().dimensions() {
                continue;
            }
            let shows_red = raster
                .flattened()
                .pixels()
                .any(|pixel| pixel[0] > 200 && pixel[1] < 60);
            assert!(!shows_red, "{name} at {len}");
            salvaged.push(name.clone());
        }
    }
    for name in [
        "expected.png",
        "palette.png",
        "strips.tif",
        "masks.bmp",
        "a.pam",
    ] {
        assert!(salvaged.contains(&name.into()), "{name}");
    }
}

#[test]
fn garbled_pixels_uncover_nothing() {
    for (name, landmark) in [
        ("expected.png", &b"IDAT"[..]),
        ("strips.tif", &[0x78, 0x9c]),
    ] {
        let whole = stored(name);
        let start = whole
            .windows(landmark.len())
            .position(|part| part == landmark)
            .unwrap()
            + landmark.len();
        for at in start..whole.len() - 16 {
            let mut bytes = whole.clone();
            bytes[at] ^= 0x24;
            let Ok((raster, _)) = decode(&bytes) else {
                continue;
            };
            let alpha = raster.alpha.unwrap();
            let is_erased = pattern()
                .pixels()
                .zip(alpha.as_raw())
                .all(|(pixel, &opacity)| opacity <= pixel[3]);
            assert!(is_erased, "{name} at {at}");
        }
    }
}

#[test]
fn a_bmp_whose_fourth_bytes_are_unused_is_opaque() {
    let mut unused = pattern();
    unused.pixels_mut().for_each(|pixel| pixel[3] = 0);
    for bytes in [plain_bmp(&unused), encoded(&unused, ImageFormat::Bmp)] {
        let (raster, warning) = decode(&bytes).unwrap();
        assert!(
            raster.alpha.is_none() && warning.is_none() && raster.image[OPAQUE].0 == [40, 160, 80]
        );
    }
}

#[test]
fn a_face_that_was_erased_leaves_no_trace() {
    let folder = empty_folder();
    let colors = photo();
    let erased = RgbaImage::from_fn(320, 128, |x, y| {
        let [red, green, blue] = colors[(x, y)].0;
        Rgba([red, green, blue, if x < 240 { 0 } else { 255 }])
    });
    erased.save(folder.path().join("a.png")).unwrap();
    blur(&folder, "a.png -o b.png --style=solid").expect(0);
    assert!(
        open(&folder, "b.png")
            .enumerate_pixels()
            .all(|(x, _, pixel)| x >= 240 || pixel.0 == [0; 4])
    );
}

#[test]
fn a_flattened_photo_is_the_picture_on_white() {
    let file = faceloc::Loader::new()
        .open(fixture("transparent/lossless.webp"))
        .unwrap();
    let mut photo = faceloc::internal::Photo::new(&file);
    assert_eq!(photo.image().unwrap()[ERASED].0, [255, 0, 0]);
    photo.flatten().unwrap();
    let seen = photo.image().unwrap();
    assert_eq!(
        [seen[ERASED].0, seen[OPAQUE].0, seen[HALF].0],
        [[255; 3], [40, 160, 80], [127, 157, 227]]
    );
}
