//! The library takes its weights from where a program says: from a store that is a value, or from
//! memory. Every server here is on loopback.

use std::fs;
use std::path::Path;
use std::sync::mpsc;

use faceloc::{
    Detector, DetectorBuilder, Device, DownloadProgress, Error, Face, Landmarks, ModelStore,
};

use crate::downloads::{compressed, serve};
use crate::support::*;

/// A builder that finds no weights unless it is given some.
fn without_weights() -> DetectorBuilder {
    with_store(ModelStore::without_environment().offline(true))
}

fn with_store(store: ModelStore) -> DetectorBuilder {
    Detector::builder()
        .device(Device::Cpu)
        .threads(1)
        .model_store(store)
}

/// A store that can only download, from this mirror into this cache.
fn downloading(mirror: &str, cache: &Path) -> ModelStore {
    ModelStore::without_environment()
        .mirror(mirror)
        .cache(cache)
        .pip(false)
}

fn faces_of(builder: DetectorBuilder) -> Vec<Face> {
    let image = faceloc::load_image(fixture("face.png")).unwrap();
    builder.build().unwrap().face_locations(&image, 0).unwrap()
}

#[test]
fn a_detectors_bytes_give_the_faces_of_its_file() {
    let from_file = faces_of(without_weights().weights(weights()));
    assert_eq!(from_file.len(), 1);
    let bytes = fs::read(weights()).unwrap();
    for contents in [compressed(&bytes), bytes] {
        assert_eq!(
            faces_of(without_weights().weights_from_bytes(contents)),
            from_file
        );
    }
}

#[test]
fn included_bytes_tell_their_model_and_the_last_weights_that_are_set_count() {
    let yunet = include_bytes!("../fixtures/narrow_yunet.onnx");
    let last_is_yunet = |builder: DetectorBuilder| {
        // Only YuNet takes this setting.
        builder.single_scale(true).build().is_ok()
    };
    let bytes_last = without_weights()
        .weights(weights())
        .weights_from_bytes(yunet);
    assert!(last_is_yunet(bytes_last));
    let file_last = without_weights()
        .weights_from_bytes(yunet)
        .weights(weights());
    assert!(!last_is_yunet(file_last));
}

#[test]
fn bytes_that_are_no_model_are_refused_with_their_cause() {
    let error = without_weights()
        .weights_from_bytes(b"<html>")
        .build()
        .unwrap_err();
    assert!(matches!(error, Error::Weights { .. }), "{error}");
    let message = error.to_string();
    assert!(
        message.starts_with("the weights in memory: this is a web page"),
        "{message}"
    );
}

#[test]
fn the_encoder_and_the_landmarks_can_come_from_bytes() {
    let [small, _large, encoder] = recognition_weights() else {
        panic!("there are two landmark models and an encoder");
    };
    let image = faceloc::load_image(fixture("face.png")).unwrap();
    let faces = [(10, 90, 90, 10)];
    let encode = |builder: DetectorBuilder| {
        let recognizer = builder.build_recognizer().unwrap();
        recognizer.face_encodings(&image, &faces, Default::default())
    };

    let with_landmarks =
        without_weights().landmarks_from_bytes(Landmarks::Small, fs::read(small).unwrap());
    let error = encode(with_landmarks.clone()).unwrap_err();
    assert_eq!(error.missing_weights(), Some("encoder"), "{error}");

    let from_bytes = encode(with_landmarks.encoder_from_bytes(fs::read(encoder).unwrap()));
    let from_files = encode(with_store(ModelStore::default().offline(true)));
    assert_eq!(from_bytes.unwrap(), from_files.unwrap());
}

#[test]
fn a_download_goes_to_the_stores_cache_and_is_reported_to_its_callback() {
    let cache = empty_folder();
    let bytes = fs::read(weights()).unwrap();
    let mirror = serve("face_recognition.dat", bytes.clone(), 1);
    let (sender, started) = mpsc::channel();
    let store = downloading(&mirror, cache.path()).on_progress(move |progress| {
        if let DownloadProgress::Started { name, total, .. } = progress {
            sender.send((name.to_owned(), total)).unwrap();
        }
    });

    // The second detector finds the weights in the cache.
    for _ in 0..2 {
        assert_eq!(faces_of(with_store(store.clone())).len(), 1);
    }
    let downloads: Vec<_> = started.try_iter().collect();
    assert_eq!(downloads, [("face_recognition".into(), bytes.len() as u64)]);
    assert!(fs::read(cache.path().join("face_recognition.dat")).unwrap() == bytes);
}

#[test]
fn an_offline_store_downloads_nothing_and_names_the_missing_set() {
    let cache = empty_folder();
    let mirror = serve("face_recognition.dat", fs::read(weights()).unwrap(), 1);
    let store = downloading(&mirror, cache.path()).offline(true);
    let error = with_store(store).build().unwrap_err();
    assert_eq!(error.missing_weights(), Some("face_recognition"));
    assert!(
        error.to_string().contains("the model store is offline"),
        "{error}"
    );
}

#[test]
fn a_store_that_forbids_pip_does_not_try_it() {
    let cache = empty_folder();
    let store = downloading(CLOSED, cache.path()).on_progress(|progress| {
        // This stops the test before any pip could start.
        assert!(
            matches!(progress, DownloadProgress::Started { .. }),
            "{progress}"
        );
    });
    let error = with_store(store).build().unwrap_err();
    assert_eq!(error.missing_weights(), Some("face_recognition"), "{error}");
}
