//! SCRFD. These tests run small graphs of its shape with generated weights, whose faces InsightFace
//! has recorded too.

use std::path::PathBuf;
use std::process::Command;

use faceloc::{Detector, Device, Error, Face, Model, Precision, Search};
use faceloc_simulator::DRIVER;
use image::{RgbImage, imageops};
use serde_json::Value;

use crate::support::*;

fn weights_of(name: &str) -> PathBuf {
    fixture("onnx").join(name)
}

fn narrow() -> PathBuf {
    weights_of("narrow_scrfd.onnx")
}

fn detector(weights: PathBuf, threshold: f32) -> Detector {
    let builder = Detector::builder().weights(weights).threshold(threshold);
    let exact = builder.device(Device::Cpu).precision(Precision::F32);
    exact.build().unwrap()
}

fn cases() -> Vec<Value> {
    rows_in(&fixture("onnx/expected_scrfd.jsonl"))
}

/// Each face as its left, top, right and bottom, its score, and its keypoints.
fn expected_faces(case: &Value) -> Vec<Vec<f64>> {
    serde_json::from_value(case["faces"].clone()).unwrap()
}

/// Runs the command as InsightFace was run for a case, and compares their faces.
fn assert_gives_insightfaces_faces(case: &Value, adjust: impl Fn(&mut Command)) {
    let mut command = detect([format!("--threshold={}", case["threshold"])]);
    if let Some([width, height]) = case["det_size"].as_array().map(Vec::as_slice) {
        command.arg(format!("--det-size={width}x{height}"));
    }
    command
        .arg("--weights")
        .arg(weights_of(case["weights"].as_str().unwrap()))
        .arg(fixture(case["image"].as_str().unwrap()));
    adjust(&mut command);
    let row = &command.run().expect(0).rows()[0];

    let expected = expected_faces(case);
    assert_eq!(boxes(row).len(), expected.len(), "{row}");
    let number = |value: &Value| value.as_f64().unwrap();
    let edges = [
        ("left", "width"),
        ("top", "height"),
        ("right", "width"),
        ("bottom", "height"),
    ];
    for (face, expected) in row["faces"].as_array().unwrap().iter().zip(expected) {
        for ((edge, side), unclipped) in edges.into_iter().zip(&expected) {
            let clipped = unclipped.clamp(0.0, number(&row[side]));
            assert!((number(&face[edge]) - clipped).abs() < 0.52, "{face}");
        }
        assert!(
            (number(&face["score"]) - expected[4]).abs() < 1e-4,
            "{face}"
        );
        assert_eq!(face["keypoints"].is_null(), expected.len() == 5);
        for (at, value) in expected[5..].iter().enumerate() {
            let found = number(&face["keypoints"][at / 2][at % 2]);
            assert!((found - value).abs() < 0.03, "{face}");
        }
    }
}

#[test]
fn each_kind_of_export_gives_insightfaces_faces_on_each_cpu_kernel() {
    let available = faceloc_cpu::Isa::available_in_f32();
    for isa in available {
        for case in cases() {
            assert_gives_insightfaces_faces(&case, |command| {
                command.args(["--kernels", isa.name()]);
            });
        }
    }
}

#[test]
fn a_gpu_gives_insightfaces_faces_for_a_jpeg_that_it_could_have_decoded() {
    let is_small_jpeg = |case: &Value| case["image"] == "strip.jpg";
    let case = cases().into_iter().find(is_small_jpeg).unwrap();
    assert_gives_insightfaces_faces(&case, |command| {
        command
            .args(["--device=cuda", "--precision=f32"])
            .libraries(&[DRIVER]);
    });
}

#[test]
fn the_library_has_the_fractions_of_a_box_and_a_batch_keeps_its_order() {
    let case = &cases()[0];
    let detector = detector(narrow(), case["threshold"].as_f64().unwrap() as f32);
    assert_eq!(detector.settings().model, Some(Model::Scrfd));
    let other = faceloc::load_image(fixture("edge.jpg")).unwrap();
    let images = [other, RgbImage::new(0, 7), face_image()];
    let found = detector.batch_face_locations(&images, 0).unwrap();
    assert_eq!(found[0], detector.face_locations(&images[0], 0).unwrap());
    assert!(found[1].is_empty());

    let expected = expected_faces(case);
    assert_eq!(found[2].len(), expected.len());
    for (face, expected) in found[2].iter().zip(expected) {
        let rect = face.unclipped.map(f64::from);
        let edges = [rect.left, rect.top, rect.right, rect.bottom];
        let is_near = |(found, expected): (f64, f64)| (found - expected).abs() < 0.02;
        assert!(edges.into_iter().zip(expected).all(is_near), "{face:?}");
    }
}

#[test]
fn a_search_for_small_faces_sees_the_image_at_its_own_scale() {
    // The fixed canvas of 224×160 holds the small image pixel for pixel.
    let detector = detector(weights_of("fixed_scrfd.onnx"), 0.3);
    let photo = faceloc::load_image(fixture("group.jpg")).unwrap();
    let small = imageops::crop_imm(&photo, 0, 0, 224, 160).to_image();
    let mut large = RgbImage::new(448, 320);
    imageops::replace(&mut large, &small, 0, 0);

    let is_far_from_the_cut = |face: &Face| face.right < 100 && face.bottom < 70;
    let mut expected = detector.face_locations(&small, 0).unwrap();
    expected.retain(is_far_from_the_cut);
    let found_again = |search: Search| {
        let found = detector.face_locations(&large, search).unwrap();
        let is_found = |face: &&Face| found.iter().any(|other| other.rect() == face.rect());
        expected.iter().filter(is_found).count()
    };
    assert_eq!(found_again(Search::upsample(0)), 0);
    assert!(2 * found_again(Search::min_face(20)) > expected.len());
    assert_eq!(
        found_again(Search::upsample(1)),
        found_again(Search::min_face(20))
    );
}

#[test]
fn rotations_turn_boxes_and_keypoints_back() {
    let detector = detector(narrow(), 0.3);
    let search = Search::upsample(0).rotations(true);
    let best = |image: &RgbImage| detector.face_locations(image, search).unwrap().remove(0);
    let upright = best(&face_image());
    let turned = best(&imageops::rotate90(&face_image()));
    assert_eq!((turned.quarter_turns + 1) % 4, upright.quarter_turns);
    assert!((112.0 - upright.unclipped.bottom - turned.unclipped.left).abs() < 0.01);
    let [x, y] = upright.keypoints.unwrap()[2];
    let [turned_x, turned_y] = turned.keypoints.unwrap()[2];
    assert!((112.0 - y - turned_x).abs() < 0.02 && (x - turned_y).abs() < 0.02);
}

#[test]
fn thin_images_are_searched_and_huge_canvases_are_refused() {
    let detector = detector(narrow(), 0.5);
    for (width, height) in [(1, 1), (1, 5000), (5000, 1)] {
        let search = Search::upsample(0).rotations(true);
        let image = RgbImage::new(width, height);
        assert!(detector.face_locations(&image, search).is_ok());
    }
    for upsample in [6, 40, u32::MAX] {
        let result = detector.face_locations(&face_image(), upsample);
        assert!(matches!(result, Err(Error::TooLarge(_))), "{result:?}");
    }
}

#[test]
fn its_settings_are_checked_and_the_reports_work_with_it() {
    let folder = folder_of(&["a.png"]);
    folder.put("any.onnx", narrow());
    folder.put("fixed.onnx", weights_of("fixed_scrfd.onnx"));
    let refusals = [
        ("--model=yunet", "are for the scrfd model"),
        ("--single-scale", "is for the yunet model"),
    ];
    for (flag, cause) in refusals {
        let line = format!("a.png --weights=any.onnx {flag}");
        folder.detect(&line).expect(2).says(&[cause]);
    }
    folder
        .detect("a.png --weights=any.onnx --det-size=100x70")
        .expect(0);
    folder
        .detect("a.png --weights=fixed.onnx --det-size=320x320")
        .expect(0)
        .says(&["fixed to 224x160"]);

    let shown = folder.run("models show any.onnx").expect(0).out;
    assert!(shown.contains("128x128 and 640x640"), "{shown}");
    let line = "bench --device=cpu --seconds=0 --sizes=64x48 --weights=fixed.onnx";
    assert!(folder.run(line).expect(0).out.contains("layer"));
}
