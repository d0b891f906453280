//! Any bytes are refused as a model, or are one that runs.
#![no_main]

use faceloc::{Detector, Device, image::RgbImage};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if faceloc::internal::parse_model(bytes).is_ok() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let builder = Detector::builder().weights(file.path()).device(Device::Cpu).threads(1).max_pixels(1 << 12);
        let _ = builder.threshold(-1.0).build().unwrap().face_locations(&RgbImage::new(24, 17), 0);
    }
});
