//! ONNX encoders in the library. Most tests run a tiny one with generated weights, whose embeddings
//! ONNX Runtime has recorded too.

use std::fs;
use std::path::PathBuf;

use faceloc::{Detector, DetectorBuilder, Device, Embedding, Face, Loader, Model, Search};
use image::{DynamicImage, RgbImage};

use crate::support::*;

/// The path of the encoder with generated weights, which gives 16 numbers.
pub fn tiny_encoder() -> PathBuf {
    fixture("tiny_encoder.onnx")
}

/// The tiny encoder with another producer's name, which gives the file another hash.
pub fn altered_encoder() -> Vec<u8> {
    let producer_field = b"\x12\x05other";
    [&fs::read(tiny_encoder()).unwrap()[..], producer_field].concat()
}

pub fn on_cpu() -> DetectorBuilder {
    Detector::builder().device(Device::Cpu)
}

/// A detector whose faces have no keypoints.
fn cnn() -> DetectorBuilder {
    recognition_weights();
    on_cpu().weights(weights())
}

fn embedding(face: &Face) -> &Embedding {
    face.embedding.as_ref().unwrap()
}

#[test]
fn keypoints_give_the_embeddings_of_opencv_and_onnx_runtime() {
    let recognizer = on_cpu()
        .precision(faceloc::Precision::F32)
        .encoder(tiny_encoder())
        .build_recognizer()
        .unwrap();
    assert_eq!(recognizer.embedding_len().unwrap(), 16);
    let image = face_image();
    let cases = rows_in(&fixture("expected_embeddings.jsonl"));
    assert_eq!(cases.len(), 5);
    for case in cases {
        let keypoints = [serde_json::from_value(case["keypoints"].clone()).unwrap()];
        let numbers: Vec<f32> = serde_json::from_value(case["numbers"].clone()).unwrap();
        let expected = Embedding::new(recognizer.encoder().unwrap().clone(), &numbers).unwrap();

        let got = recognizer.keypoint_embeddings(&image, &keypoints).unwrap();
        assert!(got[0].distance(&expected).unwrap() < 1e-5, "{case}");
        assert!(
            (got[0].norm() / expected.norm() - 1.0).abs() < 2e-3,
            "{case}"
        );

        let chip = recognizer.keypoint_chips(&image, &keypoints).unwrap();
        let with_alpha = DynamicImage::from(chip[0].clone()).into_rgba8();
        assert_eq!(recognizer.chip_embeddings(&[with_alpha]).unwrap(), got);
    }
}

#[test]
fn every_call_of_a_detector_gives_the_embeddings_of_the_whole_image() {
    let detector = on_cpu()
        .weights(fixture("narrow_yunet.onnx"))
        .encoder(tiny_encoder())
        .threshold(0.05)
        .build()
        .unwrap();
    let file = Loader::new().open(fixture("group.jpg")).unwrap();
    let image = file.decode().unwrap();
    for search in [Search::upsample(0), Search::min_face(80).rotations(true)] {
        let search = search.max_faces(3);
        let faces = detector.face_locations_in_file(&file, search).unwrap();
        assert_eq!(faces.len(), 3);
        let batch = detector.batch_face_locations(&[&face_image(), &image], search);
        assert_eq!(batch.unwrap()[1], faces);

        let keypoints: Vec<_> = faces.iter().filter_map(|face| face.keypoints).collect();
        let expected = detector
            .recognizer()
            .keypoint_embeddings(&image, &keypoints);
        assert!(faces.iter().map(embedding).eq(&expected.unwrap()));
        assert_eq!(detector.encoder(), Some(embedding(&faces[0]).encoder()));
    }
}

#[test]
fn a_face_without_keypoints_gets_an_embedding_that_is_stored_with_it() {
    let detector = cnn().encoder(tiny_encoder()).build().unwrap();
    let faces = detector.face_locations(&face_image(), 0).unwrap();
    assert_eq!(faces[0].keypoints, None);
    assert_eq!(embedding(&faces[0]).encoder().name(), "tiny_encoder");

    let stored = serde_json::to_string(&faces).unwrap();
    assert_eq!(serde_json::from_str::<Vec<Face>>(&stored).unwrap(), faces);
}

#[test]
fn an_encoder_is_told_by_its_contents() {
    let embedding_by = |builder: DetectorBuilder| {
        let recognizer = builder.build_recognizer().unwrap();
        let chip = RgbImage::new(112, 112);
        recognizer.chip_embeddings(&[chip]).unwrap().remove(0)
    };
    let by_path = embedding_by(on_cpu().encoder(tiny_encoder()));
    let from_bytes = embedding_by(on_cpu().encoder_from_bytes(fs::read(tiny_encoder()).unwrap()));
    assert_eq!(by_path.distance(&from_bytes).unwrap(), 0.0);

    let folder = empty_folder();
    folder.write("tiny_encoder.onnx", altered_encoder());
    let namesake = embedding_by(on_cpu().encoder(folder.at("tiny_encoder.onnx")));
    assert_eq!(namesake.values(), by_path.values());
    let refusal = by_path.distance(&namesake).unwrap_err().to_string();
    assert!(refusal.contains(namesake.encoder().as_str()), "{refusal}");
}

#[test]
fn dlib_as_the_encoder_changes_no_default() {
    let detector = cnn().encoder("dlib").build().unwrap();
    assert_eq!(detector.settings().model, Some(Model::Cnn));
    assert!(detector.encoder().is_none() && detector.settings().details().encodings);
    let faces = detector.face_locations(&face_image(), 0).unwrap();
    assert_eq!(faces[0].embedding, None);
    let embeddings = detector.recognizer().face_embeddings(&face_image(), &faces);
    assert!(
        embeddings
            .unwrap_err()
            .to_string()
            .contains("not embeddings")
    );
}

#[test]
fn odd_keypoints_and_chips_are_refused_or_black() {
    let recognizer = on_cpu().encoder(tiny_encoder()).build_recognizer().unwrap();
    let chips = |points: [[f32; 2]; 5]| recognizer.keypoint_chips(&face_image(), &[points]);
    assert!(chips([[f32::NAN, 0.0]; 5]).is_err());
    for far in [f32::MAX, -f32::MAX, 1e9] {
        let spread = [1.0, 0.9, 0.8, 0.7, 0.6].map(|share| [share * far, far]);
        for points in [spread, [[far; 2]; 5]] {
            assert!(chips(points).unwrap()[0].iter().all(|&byte| byte == 0));
        }
    }
    let refusal = recognizer.chip_embeddings(&[face_image()]).unwrap_err();
    assert!(refusal.to_string().contains("105×112"), "{refusal}");
}

/// `tests/run` runs these where `FACELOC_MODEL_DIR` has the published files.
mod published {
    use super::*;

    #[test]
    #[ignore = "needs the published weights of YuNet and SFace"]
    fn sface_tells_two_people_apart_with_either_detector() {
        let by_yunet = on_cpu().encoder("sface").build().unwrap();
        assert_eq!(by_yunet.settings().model, Some(Model::Yunet));
        assert_eq!(
            by_yunet.encoder().unwrap().as_str(),
            "sface:fb143eea07838aa5"
        );
        let by_cnn = cnn().encoder("sface").build().unwrap();
        let embedding_of = |detector: &Detector, name: &str| {
            let image = faceloc::load_image(root().join("samples").join(name)).unwrap();
            embedding(&detector.face_locations(&image, 0).unwrap()[0]).clone()
        };
        let first = embedding_of(&by_yunet, "astronaut.jpg");
        let distance_to = |other: Embedding| first.distance(&other).unwrap();
        assert!(distance_to(embedding_of(&by_cnn, "astronaut.jpg")) < 0.15);
        assert!(distance_to(embedding_of(&by_yunet, "grace_hopper.jpg")) > 0.7);
    }
}
