//! The metadata within a photo is found in each format.

use std::path::Path;

use faceloc_formats::{ReadOptions, StoredImage};
use image::ImageFormat;

use super::*;
use crate::clips::tool;

fn open(path: impl AsRef<Path>) -> StoredImage {
    StoredImage::open(path.as_ref(), ReadOptions::default()).unwrap()
}

fn holds(block: Option<&[u8]>, text: &str) -> bool {
    block.is_some_and(|block| {
        block
            .windows(text.len())
            .any(|part| part == text.as_bytes())
    })
}

#[test]
fn each_format_gives_the_blocks_that_it_can_hold() {
    let folder = empty_folder();
    for (source, has_exif, has_iptc) in [
        ("formats/restarts.jpg", true, true),
        ("face.png", true, true),
        ("formats/planar.tif", true, true),
        ("formats/lossy.webp", true, false),
        ("formats/plain.heic", true, false),
        ("formats/plain.avif", true, false),
        ("formats/lossy.jxl", true, false),
        ("formats/palette.gif", false, false),
    ] {
        let name = source.rsplit('/').next().unwrap();
        let path = folder.path().join(name);
        fs::write(&path, read(source)).unwrap();
        let bare = open(&path);
        assert_eq!(
            (bare.metadata().xmp, bare.metadata().iptc),
            (None, None),
            "{name}"
        );

        tool(
            folder.path(),
            &format!(
                "exiftool -m -XMP:Title=InXmp -EXIF:Artist=InExif -IPTC:Keywords=InIptc {name}"
            ),
        );
        let file = open(&path);
        let metadata = file.metadata();
        let packet = tool(folder.path(), &format!("exiftool -b -XMP {name}"));
        assert!(holds(metadata.xmp.as_deref(), "InXmp"), "{name}");
        assert_eq!(
            metadata.xmp.as_deref().unwrap().trim_ascii(),
            packet.trim_ascii(),
            "{name}"
        );
        assert_eq!(
            holds(metadata.exif.as_deref(), "InExif"),
            has_exif,
            "{name}"
        );
        assert!(
            metadata
                .exif
                .is_none_or(|exif| exif.starts_with(b"MM\0*") || exif.starts_with(b"II*\0")),
            "{name}"
        );
        assert_eq!(
            holds(metadata.iptc.as_deref(), "InIptc"),
            has_iptc,
            "{name}"
        );
        assert!(metadata.iptc.is_none_or(|iptc| iptc[0] == 0x1c), "{name}");
    }
}

#[test]
fn the_parts_of_a_jpegs_extended_xmp_are_joined() {
    let folder = empty_folder();
    let long_text = "word ".repeat(30_000) + "end";
    fs::write(folder.path().join("text"), &long_text).unwrap();
    fs::write(folder.path().join("a.jpg"), read("formats/restarts.jpg")).unwrap();
    tool(
        folder.path(),
        "exiftool -XMP:Rating=4 -XMP:Description<=text a.jpg",
    );
    let file = open(folder.path().join("a.jpg"));
    let metadata = file.metadata();
    assert!(
        holds(metadata.xmp.as_deref(), "Rating")
            && holds(metadata.extended_xmp.as_deref(), &long_text)
    );
}

#[test]
fn a_png_may_have_its_blocks_in_hexadecimal_after_its_pixels() {
    let exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let digits: String = exif.iter().map(|byte| format!("{byte:02x}")).collect();
    let text = format!(
        "Raw profile type APP1\0\ngeneric profile\n{:8}\n{digits}\n",
        exif.len()
    );
    let png = encoded(clean(), ImageFormat::Png);
    let (pixels, end) = png.split_at(png.len() - 12);
    let bytes = [
        pixels,
        &(text.len() as u32).to_be_bytes(),
        b"tEXt",
        text.as_bytes(),
        &[0; 4],
        end,
    ]
    .concat();
    let file = crate::support::stored_image(bytes).unwrap();
    assert_eq!(
        (file.metadata().exif.as_deref(), file.orientation()),
        (Some(&exif[6..]), 6)
    );
}

#[test]
fn the_compressed_boxes_of_a_jpeg_xl_are_unpacked() {
    assert!(holds(Some(&read("formats/turned.jxl")), "brobxml "));
    let file = open(fixture("formats/turned.jxl"));
    let metadata = file.metadata();
    assert!(
        holds(metadata.xmp.as_deref(), "xmp:Rating")
            && metadata.exif.unwrap().starts_with(b"MM\0*")
    );
}

#[test]
fn a_turn_that_is_a_part_of_the_image_is_told_too() {
    for name in ["turned.jxl", "turned.heic"] {
        assert_eq!(
            open(fixture("formats").join(name)).orientation(),
            6,
            "{name}"
        );
    }
}
