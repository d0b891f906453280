//! Any bytes are refused as an image, or give pixels of the size in their header. So do their
//! frames and their transparency.
#![no_main]

use std::panic::PanicHookInfo;

use faceloc_formats::{Contents, Raster, ReadOptions, StoredImage};

/// A small file can list more frames or pages than one input has time for.
const MOST_IMAGES: usize = 16;
const MOST_PIXELS: u64 = 1 << 18;

fn check_size(raster: &Raster, size: (u32, u32)) {
    assert_eq!(raster.image.dimensions(), size);
    if let Some(alpha) = &raster.alpha {
        assert_eq!(alpha.dimensions(), size);
    }
}

fn read_all(file: &StoredImage) {
    file.metadata();
    file.color_profile();
    file.png_color_chunks();
    file.resolution();
    file.plays();

    let size = (file.width(), file.height());
    if let Ok(image) = file.decode() {
        assert_eq!(image.dimensions(), size);
    }
    if file.needs_decoding_for_copy()
        && let Ok(raster) = file.decode_for_copy()
    {
        check_size(&raster, size);
    }
    if let Contents::Animation(_) = file.contents()
        && let Ok(frames) = file.frames()
    {
        for frame in frames.take(MOST_IMAGES).flatten() {
            check_size(&frame.raster, size);
        }
    }
    if let Contents::Pages(_) = file.contents()
        && let Ok(pages) = file.pages()
    {
        for page in pages.take(MOST_IMAGES).flatten() {
            check_size(&page.raster, page.raster.image.dimensions());
        }
    }
}

/// The library turns a panic into an error. That is enough for the decoders that it uses, but a
/// panic in its own code, or in a check here, is a finding.
fn abort_on_own_panic(panic: &PanicHookInfo<'_>) {
    let file = panic.location().map_or("", |location| location.file());
    if file.contains("crates/faceloc") || file.starts_with("targets") {
        eprintln!("{panic}");
        std::process::abort();
    }
}

libfuzzer_sys::fuzz_target!(
    init: std::panic::set_hook(Box::new(abort_on_own_panic)),
    |bytes: &[u8]| {
        let options = ReadOptions { max_pixels: MOST_PIXELS, ..ReadOptions::default() };
        if let Ok(file) = StoredImage::from_slice(bytes, "fuzzed".as_ref(), options) {
            read_all(&file);
        }
    }
);
