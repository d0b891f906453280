//! What transparency has erased never shows in a copy.

use std::fs;
use std::io::Cursor;

use faceloc_formats::Raster;
use image::{ImageFormat, Rgb, Rgba, RgbaImage, imageops};

use crate::clips::*;
use crate::support::*;

/// Points that are well within the pattern's erased, opaque and half transparent parts.
const ERASED: (u32, u32) = (12, 20);
const OPAQUE: (u32, u32) = (48, 10);
const HALF: (u32, u32) = (84, 60);

/// The picture in all the transparent fixtures. It is green, with a red part that is erased and a
/// blue one that is half transparent.
fn pattern() -> RgbaImage {
    image::open(fixture("transparent/expected.png"))
        .unwrap()
        .into()
}

fn transparent_fixture(name: &str) -> Vec<u8> {
    fs::read(fixture("transparent").join(name)).unwrap()
}

/// A BMP whose header has masks, one of them for alpha.
fn bmp_with_masks(image: &RgbaImage) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, ImageFormat::Bmp).unwrap();
    bytes.into_inner()
}

/// A BMP as Pillow and ffmpeg write it, with alpha in a fourth byte that its header says nothing
/// of.
fn plain_bmp(image: &RgbaImage) -> Vec<u8> {
    let pixels_at = 54;
    let info_len = 40;
    let one_plane_of_32_bits = (32 << 16) | 1;
    let (width, height) = image.dimensions();
    let fields = [
        0,
        0,
        pixels_at,
        info_len,
        width,
        height,
        one_plane_of_32_bits,
    ];
    let mut bytes = [b"BM", fields.map(u32::to_le_bytes).as_flattened()].concat();
    bytes.resize(pixels_at as usize, 0);
    for &Rgba([red, green, blue, alpha]) in imageops::flip_vertical(image).pixels() {
        bytes.extend([blue, green, red, alpha]);
    }
    bytes
}

/// The pattern in each form that can hold it, with a name for the file.
fn undamaged_files() -> Vec<(String, Vec<u8>)> {
    let mut files = Vec::new();
    for name in files_in(&fixture("transparent")) {
        let bytes = transparent_fixture(&name);
        files.push((name, bytes));
    }
    let pam = b"P7\nWIDTH 97\nHEIGHT 79\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\n";
    files.push(("a.pam".into(), [&pam[..], &pattern()].concat()));
    files.push(("masks.bmp".into(), bmp_with_masks(&pattern())));
    files.push(("plain.bmp".into(), plain_bmp(&pattern())));
    files
}

/// What a copy would be made from, unless the file is refused.
fn decode_for_copy(bytes: &[u8]) -> Option<Raster> {
    stored_image(bytes.into()).ok()?.decode_for_copy().ok()
}

fn is_near(first: Rgba<u8>, second: Rgba<u8>) -> bool {
    (0..4).all(|channel| first[channel].abs_diff(second[channel]) <= 6)
}

#[track_caller]
fn assert_is_pattern(copy: &RgbaImage, name: &str) {
    let pattern = pattern();
    assert_eq!(copy.dimensions(), pattern.dimensions(), "{name}");
    assert_eq!(copy[ERASED], Rgba([0; 4]), "{name}");
    for point in [OPAQUE, HALF] {
        let pixel = copy[point];
        assert!(is_near(pixel, pattern[point]), "{name}: {pixel:?}");
    }
}

#[test]
fn every_format_gives_its_transparency() {
    let folder = empty_folder();
    for (name, bytes) in undamaged_files() {
        folder.write(&name, bytes);
        let ran = folder.blur(&format!("{name} -o copy.png --overwrite -q"));
        assert_eq!(ran.expect(0).err, "");
        assert_is_pattern(&folder.rgba_image("copy.png"), &name);
    }
}

#[test]
fn a_copy_keeps_transparency_or_shows_it_on_white() {
    const UNASSOCIATED_ALPHA: u8 = 2;
    let folder = empty_folder();
    folder.write("a.png", transparent_fixture("expected.png"));
    for (input, copy) in in_turn(&["a.png", "b.tif", "c.bmp", "d.webp", "e.png"]) {
        folder.blur(&format!("{input} -o {copy}")).expect(0);
    }
    assert_is_pattern(&folder.rgba_image("e.png"), "e.png");
    assert_eq!(folder.tags("b.tif")["ExtraSamples"], UNASSOCIATED_ALPHA);

    for name in ["f.jpg", "f.ppm"] {
        folder.blur(&format!("a.png -o {name}")).expect(0);
        let copy = folder.rgba_image(name);
        assert!(is_near(copy[ERASED], Rgba([255; 4])), "{name}");
        assert!(is_near(copy[HALF], Rgba([127, 157, 227, 255])), "{name}");
    }
}

#[test]
fn a_gif_does_not_make_faint_pixels_opaque() {
    let folder = empty_folder();
    let mut faint = pattern();
    for pixel in faint.pixels_mut() {
        pixel[3] = pixel[3].max(2);
    }
    folder.save_rgba("a.png", &faint);
    folder.blur("a.png -o b.gif").expect(0);
    folder.blur("b.gif -o c.png").expect(0);
    let copy = folder.rgba_image("c.png");
    assert_eq!(copy[ERASED], Rgba([0; 4]));
    assert_eq!(copy[OPAQUE], pattern()[OPAQUE]);
}

#[test]
fn a_fault_that_costs_no_pixel_costs_no_transparency() {
    const PNG_END_BYTES: usize = 12;
    const WEBP_FLAGS_AT: usize = 20;
    let flipped = |bytes: &[u8], at: usize, bits: u8| {
        let mut bytes = bytes.to_vec();
        bytes[at] ^= bits;
        bytes
    };
    let png = transparent_fixture("expected.png");
    let palette = transparent_fixture("palette.png");
    let webp = transparent_fixture("lossy.webp");
    // A chunk ends in its checksum, and the next starts with four bytes of length before its name.
    let end_of_pixels = png.len() - PNG_END_BYTES;
    let end_of_transparency = find(&palette, b"IDAT").unwrap() - 4;

    let folder = empty_folder();
    for (name, bytes) in [
        ("no_end.png", png[..end_of_pixels].to_vec()),
        (
            "checksum_of_pixels.png",
            flipped(&png, end_of_pixels - 1, 1),
        ),
        (
            "checksum_of_transparency.png",
            flipped(&palette, end_of_transparency - 1, 1),
        ),
        ("flag_for_exif.webp", flipped(&webp, WEBP_FLAGS_AT, 0x08)),
        (
            "no_flag_for_alpha.webp",
            flipped(&webp, WEBP_FLAGS_AT, 0x10),
        ),
    ] {
        folder.write(name, bytes);
        folder
            .blur(&format!("{name} -o copy.png --overwrite"))
            .expect(0);
        assert_is_pattern(&folder.rgba_image("copy.png"), name);
    }
}

#[test]
fn a_file_cut_anywhere_uncovers_nothing() {
    let size = pattern().dimensions();
    let is_red = |pixel: &Rgb<u8>| pixel[0] > 200 && pixel[1] < 60;
    let mut salvaged = Vec::new();
    for (name, bytes) in undamaged_files() {
        for len in (1..60).map(|step| bytes.len() * step / 60) {
            let Some(raster) = decode_for_copy(&bytes[..len]) else {
                continue;
            };
            // A cut may also take away the note that turns the picture.
            if raster.image.dimensions() != size {
                continue;
            }
            assert!(!raster.flattened().pixels().any(is_red), "{name} at {len}");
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
    let pattern = pattern();
    let zlib_header: &[u8] = &[0x78, 0x9c];
    for (name, before_pixels) in [("expected.png", &b"IDAT"[..]), ("strips.tif", zlib_header)] {
        let whole = transparent_fixture(name);
        let start = find(&whole, before_pixels).unwrap() + before_pixels.len();
        for at in start..whole.len() - 16 {
            let mut bytes = whole.clone();
            bytes[at] ^= 0x24;
            let Some(raster) = decode_for_copy(&bytes) else {
                continue;
            };
            for (original, &opacity) in pattern.pixels().zip(raster.alpha.unwrap().as_raw()) {
                assert!(opacity <= original[3], "{name} at {at}");
            }
        }
    }
}

#[test]
fn a_bmp_whose_fourth_bytes_are_unused_is_opaque() {
    let mut unused = pattern();
    for pixel in unused.pixels_mut() {
        pixel[3] = 0;
    }
    for bytes in [plain_bmp(&unused), bmp_with_masks(&unused)] {
        let file = stored_image(bytes).unwrap();
        let raster = file.decode_for_copy().unwrap();
        assert!(raster.alpha.is_none());
        assert_eq!(raster.image[OPAQUE], Rgb([40, 160, 80]));
        assert_eq!(file.warning(), None);
    }
}

#[test]
fn a_face_that_was_erased_leaves_no_trace() {
    let folder = empty_folder();
    folder.save_rgba("a.png", &photo_erased_left_of(240));
    folder.blur("a.png -o b.png --style=solid").expect(0);
    for (x, _, pixel) in folder.rgba_image("b.png").enumerate_pixels() {
        assert!(x >= 240 || *pixel == Rgba([0; 4]));
    }
}

#[test]
fn a_flattened_photo_is_the_picture_on_white() {
    let path = fixture("transparent/lossless.webp");
    let file = faceloc::Loader::new().open(path).unwrap();
    let mut photo = faceloc::internal::Photo::new(&file);
    assert_eq!(photo.image().unwrap()[ERASED], Rgb([255, 0, 0]));

    photo.flatten().unwrap();
    let shown = photo.image().unwrap();
    assert_eq!(shown[ERASED], Rgb([255; 3]));
    assert_eq!(shown[OPAQUE], Rgb([40, 160, 80]));
    assert_eq!(shown[HALF], Rgb([127, 157, 227]));
}
