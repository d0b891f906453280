//! Any bytes are refused as a landmark model and as an encoder, or are one that runs.
#![no_main]

use faceloc::Settings;
use faceloc::image::RgbImage;
use faceloc::{Device, Landmarks, Recognizer};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    for name in [
        "shape_predictor_5_face_landmarks.dat",
        "dlib_face_recognition_resnet_model_v1.dat",
    ] {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    let mut settings = Settings::default();
    settings.model_dir = Some(folder.path().into());
    settings.device = Some(Device::Cpu);
    settings.threads = 1;
    let recognizer = Recognizer::new(&settings).unwrap();
    let _ = recognizer.face_chips(&RgbImage::new(24, 17), &[(2, 20, 15, 3)], Landmarks::Small);
    let _ = recognizer.backend();
});
