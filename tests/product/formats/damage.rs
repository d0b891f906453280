//! A damaged file is used as far as it goes, and never in silence.

use image::ImageFormat;

use super::*;

/// The share of the pixels that are as in the whole file, give or take a decoder's smoothing.
fn share_kept(image: &RgbImage, whole: &RgbImage) -> f64 {
    let is_kept = |(a, b): &(&image::Rgb<u8>, &image::Rgb<u8>)| {
        (0..3).all(|channel| a[channel].abs_diff(b[channel]) < 16)
    };
    image.pixels().zip(whole.pixels()).filter(is_kept).count() as f64 / whole.pixels().len() as f64
}

#[test]
fn a_file_cut_anywhere_gives_a_warning_an_error_or_all_its_pixels() {
    for entry in fs::read_dir(fixture("formats")).unwrap() {
        let path = entry.unwrap().path();
        let bytes = fs::read(&path).unwrap();
        let (whole, _) = load(&bytes).unwrap();
        for len in (1..24)
            .map(|step| bytes.len() * step / 24)
            .chain(bytes.len() - 4..bytes.len())
        {
            if let Ok((image, None)) = load(&bytes[..len]) {
                assert!(image == whole, "{} at {len}", path.display());
            }
        }
    }
}

#[test]
fn what_comes_before_a_cut_is_used() {
    let names = "restarts.jpg progressive.jpg subsampled_by_3.jpg palette.png gray_16.png \
                 lossy.webp plain.heic grid.heic plain.avif cropped_grid.avif lossy.jxl \
                 palette.bmp gray_12.tif gray_16.tif ycbcr_tiles.tif";
    let stored = names
        .split(' ')
        .map(|name| (name, read(&format!("formats/{name}"))));
    let made = [
        ImageFormat::WebP,
        ImageFormat::Gif,
        ImageFormat::Pnm,
        ImageFormat::Bmp,
    ]
    .map(|format| (format.extensions_str()[0], encoded(clean(), format)));
    for (name, bytes) in stored.chain(made) {
        let (image, warning) =
            load(&bytes[..bytes.len() * 9 / 10]).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(
            warning
                .as_ref()
                .is_some_and(|warning| warning.contains("is cut short")),
            "{name}: {warning:?}"
        );
        let share = share_kept(&image, &load_quietly(&bytes));
        assert!(share > 0.5, "{name}: {share}");
    }
}

#[test]
fn a_wrong_checksum_costs_no_pixel() {
    let png = read("face.png");
    let tiff = read("formats/gray_16.tif");
    // Those of a PNG's header and of its pixels, and that of a TIFF's last strip.
    for (whole, at) in [(&png, 30), (&png, png.len() - 13), (&tiff, tiff.len() - 1)] {
        let mut damaged = whole.clone();
        damaged[at] ^= 1;
        let (image, warning) = load(&damaged).unwrap();
        assert!(
            image == load_quietly(whole) && warning.unwrap().contains("is damaged"),
            "{at}"
        );
    }
}

#[test]
fn damage_among_the_pixels_is_reported() {
    for name in [
        "palette.png",
        "gray_16.tif",
        "plain.heic",
        "grid.heic",
        "plain.avif",
        "cropped_grid.avif",
    ] {
        let mut bytes = read(&format!("formats/{name}"));
        let at = bytes.len() * 4 / 5;
        bytes[at..at + 8].fill(0x5a);
        let message = match load(&bytes) {
            Ok((_, warning)) => warning.unwrap_or_default(),
            // AV1's decoder may give nothing of a damaged picture.
            Err(error) if name == "plain.avif" => error.to_string(),
            Err(error) => panic!("{name}: {error}"),
        };
        assert!(message.contains("is damaged"), "{name}: {message}");
    }
}

#[test]
fn a_stray_marker_in_a_jpeg_costs_no_more_than_its_restart_interval() {
    let bytes = read("formats/restarts.jpg");
    let whole = load_quietly(&bytes);
    let at = find(&bytes, &[0xff, 0xd0]) + 100;
    for marker in [0x01, 0x57, 0xc0, 0xc4, 0xd8, 0xda, 0xdb, 0xdc, 0xe1, 0xfe] {
        let mut damaged = bytes.clone();
        damaged[at..at + 2].copy_from_slice(&[0xff, marker]);
        let (image, warning) = load(&damaged).unwrap();
        assert!(warning.unwrap().contains("JPEG is damaged"), "{marker:x}");
        let after_interval = 3 * 105 * 34;
        assert!(
            image.as_raw()[after_interval..] == whole.as_raw()[after_interval..],
            "{marker:x}"
        );
    }
}

#[test]
fn the_command_warns_of_what_only_decoding_finds() {
    let folder = empty_folder();
    let mut png = read("face.png");
    let jpeg = read("formats/restarts.jpg");
    png[30] ^= 1;
    fs::write(folder.path().join("a.png"), png).unwrap();
    fs::write(
        folder.path().join("b.jpg"),
        [&jpeg[..jpeg.len() - 200], &[0xff, 0xd9]].concat(),
    )
    .unwrap();
    // A GPU has JPEGs decoded into its own memory.
    let mut on_gpu = detect(["--kernels=sm30"]);
    on_gpu
        .libraries(&[faceloc_simulator::DRIVER])
        .env_remove("FACELOC_DEVICE");
    for mut command in [detect(["--device=cpu"]), on_gpu] {
        let ran = command.arg(folder.path()).run().expect(0);
        let ran = ran.says(&["a.png: the PNG is damaged", "b.jpg: the JPEG is damaged"]);
        assert_eq!(boxes(&ran.rows()[0]), expected("face.png", 0));
    }
}
