//! An image that memory cannot hold costs one row.

use image::ImageFormat;

use super::*;

/// The side of an image whose RGB alone is past the cap.
const SIDE: u16 = 16000;
const CAP: &str = "ulimit -v 700000";

/// A file with `new` at `offset` from where `landmark` first comes.
fn overwritten(mut bytes: Vec<u8>, landmark: &[u8], offset: usize, new: &[u8]) -> Vec<u8> {
    let at = find(&bytes, landmark) + offset;
    bytes[at..at + new.len()].copy_from_slice(new);
    bytes
}

/// Files whose headers claim [`SIDE`]. Memory is counted from the header, so the pixels are never
/// reached.
fn large_files() -> Vec<(&'static str, Vec<u8>)> {
    let big = [SIDE.to_be_bytes(); 2].concat();
    let little = [SIDE.to_le_bytes(); 2].concat();
    let wide_big = [u32::from(SIDE).to_be_bytes(); 2].concat();
    let wide_little = [u32::from(SIDE).to_le_bytes(); 2].concat();
    let tiff = overwritten(
        read("formats/old_style_jpeg.tif"),
        b"\0\x01\x04\0\x01\0\0\0",
        8,
        &wide_little[..4],
    );
    vec![
        (
            "a.avif",
            overwritten(read("formats/deep.avif"), b"ispe", 8, &wide_big),
        ),
        (
            "a.bmp",
            overwritten(encoded(clean(), ImageFormat::Bmp), b"BM", 18, &wide_little),
        ),
        (
            "a.gif",
            overwritten(read("formats/palette.gif"), b"GIF", 6, &little),
        ),
        (
            "a.heic",
            overwritten(read("formats/plain.heic"), b"ispe", 8, &wide_big),
        ),
        (
            "a.jpg",
            overwritten(read("formats/progressive.jpg"), &[0xff, 0xc2], 5, &big),
        ),
        ("a.jxl", read("large.jxl")),
        ("a.pgm", format!("P5 {SIDE} {SIDE} 255 ").into()),
        (
            "a.png",
            overwritten(read("face.png"), b"IHDR", 4, &wide_big),
        ),
        (
            "a.tif",
            overwritten(tiff, b"\x01\x01\x04\0\x01\0\0\0", 8, &wide_little[..4]),
        ),
        (
            "a.webp",
            overwritten(read("formats/lossy.webp"), &[0x9d, 0x01, 0x2a], 3, &little),
        ),
        (
            "b.jpg",
            overwritten(read("formats/subsampled_by_3.jpg"), &[0xff, 0xc0], 5, &big),
        ),
    ]
}

#[cfg(unix)]
#[test]
fn each_format_names_memory_and_the_next_file_is_read() {
    let folder = folder_of(&["z.png"]);
    let files = large_files();
    for (name, bytes) in &files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let mut command = faceloc_after(CAP);
    let rows = command
        .args(["detect", "--format=jsonl", "--cpus=1"])
        .arg(folder.path())
        .run()
        .expect(1)
        .rows();
    assert_eq!(rows.len(), files.len() + 1);
    for row in &rows[..files.len()] {
        assert!(
            row["error"]
                .as_str()
                .is_some_and(|error| error.contains("memory")),
            "{row}"
        );
    }
    assert_eq!(boxes(&rows[files.len()]), expected("face.png", 0));
}

#[test]
fn the_error_is_a_shortage() {
    // No address space holds this, so the test needs no cap.
    let header = b"P6 2000000000 2000000000 255 ".to_vec();
    let error = faceloc::Loader::new()
        .max_pixels(u64::MAX)
        .open_bytes(header, "vast")
        .unwrap()
        .decode()
        .unwrap_err();
    let source = std::error::Error::source(&error)
        .and_then(|source| source.downcast_ref::<std::io::Error>());
    assert_eq!(
        source.map(std::io::Error::kind),
        Some(std::io::ErrorKind::OutOfMemory)
    );
    assert!(
        error.is_shortage() && error.to_string().contains("memory"),
        "{error}"
    );
}
