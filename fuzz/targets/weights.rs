//! Any bytes are refused as a model, or are one that runs. The first bytes choose the reader: `.dat` or ONNX.
#![no_main]

use faceloc::image::RgbImage;
use faceloc::{Detector, Device};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let builder = Detector::builder()
        .weights(file.path())
        .device(Device::Cpu)
        .threads(1)
        .max_pixels(1 << 12);
    if let Ok(detector) = builder.threshold(-1.0).build() {
        let _ = detector.face_locations(&RgbImage::new(24, 17), 0);
    }
});
