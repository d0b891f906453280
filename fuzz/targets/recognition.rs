//! Any bytes are refused as a landmark model and as an encoder, or are one that runs.
#![no_main]

use faceloc::image::RgbImage;
use faceloc::{Detector, Device, Landmarks};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let recognizer = Detector::builder()
        .landmarks_from_bytes(Landmarks::Small, bytes.to_vec())
        .encoder_from_bytes(bytes.to_vec())
        .device(Device::Cpu)
        .threads(1)
        .build_recognizer()
        .unwrap();
    let _ = recognizer.face_chips(&RgbImage::new(24, 17), &[(2, 20, 15, 3)], Landmarks::Small);
    // This loads the encoder, and tests the kernels with it.
    let _ = recognizer.backend();
});
