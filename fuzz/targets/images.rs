//! Any bytes are refused as an image, or give pixels of the size in their header.
#![no_main]

libfuzzer_sys::fuzz_target!(
    // The library turns a panic into an error. That is enough for the decoders that it uses, and not for its own code.
    init: std::panic::set_hook(Box::new(|panic| {
        if panic.location().is_some_and(|at| at.file().contains("crates/faceloc") || at.file().starts_with("targets")) {
            eprintln!("{panic}");
            std::process::abort();
        }
    })),
    |bytes: &[u8]| {
        if let Ok(file) = faceloc::Loader::new().max_pixels(1 << 18).open_bytes(bytes.into(), "fuzzed")
            && let Ok(image) = file.decode()
        {
            assert_eq!(image.dimensions(), (file.width(), file.height()));
        }
    }
);
