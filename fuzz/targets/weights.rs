//! Any bytes are refused as a detector, or are one that runs. The first bytes choose the reader,
//! which is that of `.dat` or of ONNX.
#![no_main]

use faceloc::image::RgbImage;
use faceloc::{Detector, Device};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let builder = Detector::builder()
        .weights_from_bytes(bytes.to_vec())
        .device(Device::Cpu)
        .threads(1)
        .max_pixels(1 << 12)
        .threshold(-1.0);
    if let Ok(detector) = builder.build() {
        let _ = detector.face_locations(&RgbImage::new(24, 17), 0);
    }
});
