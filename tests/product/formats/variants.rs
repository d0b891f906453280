//! Sound files in rare forms are read with no warning.

use image::{ImageBuffer, ImageFormat, Rgb};

use super::*;

#[test]
fn every_type_of_sample_gives_the_same_bytes() {
    let expected = image::open(fixture("samples/expected.png"))
        .unwrap()
        .into_rgb8();
    let green = RgbImage::from_fn(expected.width(), expected.height(), |x, y| {
        [expected[(x, y)][1]; 3].into()
    });
    let entries: Vec<_> = fs::read_dir(fixture("samples"))
        .unwrap()
        .map(Result::unwrap)
        .collect();
    assert!(entries.len() > 15);
    for entry in entries {
        let name = entry.file_name().into_string().unwrap();
        let image = load_quietly(&fs::read(entry.path()).unwrap());
        let wanted = if name.starts_with("gray") {
            &green
        } else {
            &expected
        };
        assert!(image == *wanted, "{name}");
    }
}

#[test]
fn a_dark_image_that_was_widened_to_16_bits_stays_as_it_is() {
    let mut dark = clean();
    for value in dark.iter_mut() {
        *value /= 20;
    }
    for factor in [256, 257] {
        let wide = dark
            .iter()
            .map(|&value| u16::from(value) * factor)
            .collect();
        let wide = ImageBuffer::<Rgb<u16>, Vec<u16>>::from_raw(105, 112, wide).unwrap();
        assert!(
            load_quietly(&encoded(wide, ImageFormat::Png)) == dark,
            "{factor}"
        );
    }
}

#[test]
fn highlights_and_missing_values_do_not_darken_floats() {
    let mut values: Vec<f32> = clean()
        .iter()
        .map(|&value| f32::from(value) / 255.0)
        .collect();
    values[..3].copy_from_slice(&[200.0, f32::NAN, f32::MIN]);
    let mut bytes = Cursor::new(Vec::new());
    let mut encoder = tiff::encoder::TiffEncoder::new(&mut bytes).unwrap();
    encoder
        .write_image::<tiff::encoder::colortype::RGB32Float>(105, 112, &values)
        .unwrap();
    let mut expected = clean();
    expected[(0, 0)].0 = [255, 0, 0];
    assert!(load_quietly(bytes.get_ref()) == expected);
}

#[test]
fn anything_may_follow_the_last_box_of_a_heic_or_an_avif() {
    for name in ["formats/plain.heic", "formats/plain.avif"] {
        let whole = read(name);
        let video = b"MotionPhoto_Data\0\0\0\x18ftypmp42\0\0\0\0isommp42";
        for trailer in [
            b"\n".as_slice(),
            &[0; 64],
            &[0xff; 9],
            video,
            &read("formats/turned.heic"),
        ] {
            assert!(
                load_quietly(&[&whole, trailer].concat()) == load_quietly(&whole),
                "{name}"
            );
        }
    }
}

#[test]
fn a_crop_is_held_to_the_limit_of_the_whole_image() {
    let open = |limit| {
        faceloc::Loader::new()
            .max_pixels(limit)
            .open(fixture("formats/cropped_grid.avif"))
    };
    assert_eq!(
        open(128 * 128).unwrap().decode().unwrap().dimensions(),
        (105, 112)
    );
    assert!(
        open(105 * 112)
            .unwrap_err()
            .to_string()
            .contains("128×128 pixels is past the limit")
    );
}

#[test]
fn a_webp_may_promise_metadata_that_it_lacks() {
    let whole = read("formats/turned_by_xmp.webp");
    let mut stripped = whole[..find(&whole, b"XMP ")].to_vec();
    let len = stripped.len() as u32 - 8;
    stripped[4..8].copy_from_slice(&len.to_le_bytes());
    stripped[20] |= 0x08;
    assert!(image::imageops::rotate90(&load_quietly(&stripped)) == load_quietly(&whole));
}

#[test]
fn exif_overrules_xmp() {
    let mut upright = Vec::new();
    with_exif(JpegEncoder::new(&mut upright), &clean().into(), 1);
    let xmp = b"\xff\xe1\0\x33http://ns.adobe.com/xap/1.0/\0tiff:Orientation='6'";
    let with_xmp = |jpeg: &[u8]| load_quietly(&[&jpeg[..2], xmp, &jpeg[2..]].concat()).dimensions();
    assert_eq!(
        (with_xmp(&upright), with_xmp(&read("formats/restarts.jpg"))),
        ((105, 112), (112, 105))
    );
}

#[test]
fn odd_headers_of_a_jpeg_change_nothing() {
    let whole = read("formats/restarts.jpg");
    let frame = find(&whole, &[0xff, 0xc0]);
    let scan = find(&whole, &[0xff, 0xda]);
    for selection in [[0, 64, 0], [0, 0, 0], [1, 63, 0x10]] {
        let mut odd = whole.clone();
        odd[scan + 11..][..3].copy_from_slice(&selection);
        assert!(load_quietly(&odd) == load_quietly(&whole), "{selection:?}");
    }
    for height in [0, 0xff] {
        let mut height_last = [
            &whole[..whole.len() - 2],
            &[0xff, 0xdc, 0, 4, 0, 112, 0xff, 0xd9],
        ]
        .concat();
        height_last[frame + 5..][..2].fill(height);
        assert!(
            load_quietly(&height_last) == load_quietly(&whole),
            "{height}"
        );
    }
    for at in [scan, whole.len() - 2] {
        let padded = [&whole[..at], &[0; 20], &whole[at..]].concat();
        assert!(load_quietly(&padded) == load_quietly(&whole), "{at}");
    }
}
