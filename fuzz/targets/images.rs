//! Any bytes are refused as an image, or give pixels of the size in their header. So do their frames and transparency.
#![no_main]

use faceloc::Loader;
use faceloc_formats::{Contents, Raster, StoredImage};

/// A small file can list more frames or pages than one input has time for.
const MOST_IMAGES: usize = 16;

fn check_size(raster: &Raster, size: (u32, u32)) {
    assert_eq!(raster.image.dimensions(), size);
    assert!(
        raster
            .alpha
            .as_ref()
            .is_none_or(|alpha| alpha.dimensions() == size)
    );
}

fn read_all(file: &StoredImage) {
    let size = (file.width(), file.height());
    drop((
        file.metadata(),
        file.color_profile(),
        file.png_color_chunks(),
        file.resolution(),
        file.plays(),
    ));
    if let Ok(image) = file.decode() {
        assert_eq!(image.dimensions(), size);
    }
    if file.needs_decoding_for_copy()
        && let Ok(raster) = file.decode_for_copy()
    {
        check_size(&raster, size);
    }
    match file.contents() {
        Contents::Animation(_) => {
            for frame in file
                .frames()
                .into_iter()
                .flatten()
                .take(MOST_IMAGES)
                .flatten()
            {
                check_size(&frame.raster, size);
            }
        }
        Contents::Pages(_) => {
            for page in file
                .pages()
                .into_iter()
                .flatten()
                .take(MOST_IMAGES)
                .flatten()
            {
                check_size(&page.raster, page.raster.image.dimensions());
            }
        }
        _ => {}
    }
}

libfuzzer_sys::fuzz_target!(
    // The library turns a panic into an error. That is enough for the decoders that it uses, and not for its own code.
    init: std::panic::set_hook(Box::new(|panic| {
        if panic.location().is_some_and(|at| at.file().contains("crates/faceloc") || at.file().starts_with("targets")) {
            eprintln!("{panic}");
            std::process::abort();
        }
    })),
    |bytes: &[u8]| {
        if let Ok(file) = Loader::new().max_pixels(1 << 18).open_bytes(bytes.into(), "fuzzed") {
            read_all(faceloc::internal::stored_image(&file));
        }
    }
);
