//! YuNet. Most tests run a graph of its shape with generated weights, whose faces OpenCV has
//! recorded too.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use faceloc::{Detector, Device, Face, Model, Search};
use faceloc_simulator::DRIVER;
use image::{RgbImage, imageops};
use serde_json::Value;

use crate::models::replaced;
use crate::support::*;

fn narrow() -> PathBuf {
    fixture("narrow_yunet.onnx")
}

/// `detect` with the generated weights, which alone choose the model.
fn detect_narrow(flags: &str) -> Command {
    let mut command = detect(flags.split_whitespace());
    command.arg("--weights").arg(narrow());
    command
}

fn detector(weights: &Path, threshold: f32) -> Detector {
    Detector::builder()
        .model(Model::Yunet)
        .weights(weights)
        .threshold(threshold)
        .device(Device::Cpu)
        .build()
        .unwrap()
}

fn edges(face: &Face) -> [i64; 4] {
    [face.top, face.right, face.bottom, face.left].map(i64::from)
}

/// Checks `--single-scale` on each case that OpenCV ran with `weights`.
fn gives_opencvs_faces(weights: &Path, adjust: impl Fn(&mut Command)) {
    let cases = rows_in(&fixture("expected_yunet.jsonl"));
    let cases: Vec<_> = cases
        .iter()
        .filter(|case| weights.ends_with(case["weights"].as_str().unwrap()))
        .collect();
    assert!(!cases.is_empty());
    for case in cases {
        let mut command = detect([
            "--model=yunet",
            "--single-scale",
            &format!("--threshold={}", case["threshold"]),
        ]);
        adjust(
            command
                .arg("--weights")
                .arg(weights)
                .arg(fixture(case["image"].as_str().unwrap())),
        );
        let row = &command.run().expect(0).rows()[0];
        let expected: Vec<[f64; 15]> = serde_json::from_value(case["faces"].clone()).unwrap();
        assert_eq!(boxes(row).len(), expected.len(), "{row}");
        for (face, [x, y, width, height, rest @ ..]) in
            row["faces"].as_array().unwrap().iter().zip(expected)
        {
            let near = |got: &Value, want: f64, within: f64| {
                (got.as_f64().unwrap() - want).abs() <= within
            };
            let sides = [("left", x, "width"), ("right", x + width, "width")];
            for (edge, want, side) in sides
                .into_iter()
                .chain([("top", y, "height"), ("bottom", y + height, "height")])
            {
                assert!(
                    near(
                        &face[edge],
                        want.clamp(0.0, row[side].as_f64().unwrap()),
                        0.52
                    ),
                    "{edge} of {face}"
                );
            }
            assert!(
                (0..10).all(|at| near(&face["keypoints"][at / 2][at % 2], rest[at], 0.03)),
                "{face}"
            );
            assert!(near(&face["score"], rest[10], 1e-4), "{face}");
        }
    }
}

#[test]
fn one_scale_gives_opencvs_faces_on_each_cpu_kernel() {
    for isa in faceloc_cpu::Isa::available_in_f32() {
        gives_opencvs_faces(&narrow(), |command| {
            _ = command.args(["--kernels", isa.name()])
        });
    }
}

#[test]
fn a_gpu_gives_opencvs_faces_in_f32_and_is_tested_and_left_as_for_the_cnn() {
    gives_opencvs_faces(&narrow(), |command| {
        _ = command
            .args(["--device=cuda", "--precision=f32"])
            .libraries(&[DRIVER])
    });
    let on_cpu = detect_narrow("--threshold=0.6")
        .arg(fixture("strip.jpg"))
        .run()
        .expect(0)
        .rows();
    for (setting, words) in [
        (("SIM_DRIVER", "13000"), "(cuda:0, sm30, f32)"),
        (("SIM_LAUNCH_ERROR", "-1"), "self-test failed"),
        (("SIM_LAUNCH_ERROR", "98"), "invalid device function"),
    ] {
        let mut command = detect_narrow("--threshold=0.6 --device=auto --precision=f32 -v");
        let ran = command
            .arg(fixture("strip.jpg"))
            .libraries(&[DRIVER])
            .envs([setting])
            .run();
        assert_eq!(
            boxes(&ran.expect(0).says(&[words]).rows()[0]),
            boxes(&on_cpu[0])
        );
    }
}

#[test]
fn each_level_keeps_its_own_sizes_of_face() {
    // Every block of 4×4 has one colour, so the second level of the large image is the small one.
    let small = faceloc::load_image(fixture("face.png")).unwrap();
    let large = RgbImage::from_fn(4 * small.width(), 4 * small.height(), |x, y| {
        small[(x / 4, y / 4)]
    });
    let detector = detector(&narrow(), 0.2);
    let on_small = detector.face_locations(&small, 0).unwrap();
    let on_large = detector.face_locations(&large, 0).unwrap();
    let again = |face: &Face| on_large.iter().find(|other| other.score == face.score);
    let long_side = |face: &Face| (face.right - face.left).max(face.bottom - face.top);
    let is_inside =
        |face: &&Face| face.left > 0 && face.top > 0 && face.right < 105 && face.bottom < 112;

    let pairs: Vec<_> = on_small
        .iter()
        .filter_map(|face| Some((face, again(face)?)))
        .collect();
    assert!(!pairs.is_empty());
    for (face, large) in pairs {
        assert!(
            edges(face)
                .iter()
                .zip(edges(large))
                .all(|(edge, large)| (4 * edge - large).abs() <= 2)
        );
        assert!(
            (4.0 * face.keypoints.unwrap()[2][0] - large.keypoints.unwrap()[2][0]).abs() < 0.05
        );
    }
    let too_small: Vec<_> = on_small
        .iter()
        .filter(is_inside)
        .filter(|face| long_side(face) < 31)
        .collect();
    assert!(!too_small.is_empty() && too_small.into_iter().all(|face| again(face).is_none()));
}

#[test]
fn rotations_turn_boxes_and_keypoints_back() {
    let detector = detector(&narrow(), 0.5);
    let image = faceloc::load_image(fixture("face.png")).unwrap();
    let search = Search::upsample(0).rotations(true);
    let best = detector.face_locations(&image, search).unwrap().remove(0);
    let turned = detector
        .face_locations(&imageops::rotate90(&image), search)
        .unwrap()
        .remove(0);
    assert_eq!(
        edges(&turned),
        [best.left, 112 - best.top, best.right, 112 - best.bottom].map(i64::from)
    );
    for ([x, y], [turned_x, turned_y]) in best
        .keypoints
        .unwrap()
        .into_iter()
        .zip(turned.keypoints.unwrap())
    {
        assert!((112.0 - y - turned_x).abs() < 0.02 && (x - turned_y).abs() < 0.02);
    }
}

#[test]
fn pictures_resuming_and_the_reports_work_with_it() {
    let folder = folder_of(&["in/a.png", "in/b.png"]);
    let run = |flags: &str| {
        detect_narrow(flags)
            .args(["--output=rows", "--resume"])
            .current_dir(&folder)
            .run()
    };
    run("in/a.png --threshold=0.6 --crops=out --annotate=out").expect(0);
    run("in --threshold=0.6 --model=yunet").expect(0);
    let rows = without_crops(rows_in(&folder.path().join("rows")));
    assert!(rows.len() == 2 && rows[0]["faces"] == rows[1]["faces"]);
    assert_eq!(
        files_in(&folder.path().join("out")).len(),
        boxes(&rows[0]).len() + 1
    );
    run("in")
        .expect(2)
        .says(&["--threshold was \"0.6\", and is now \"0.8\""]);
    run("in --threshold=0.6 --single-scale")
        .expect(2)
        .says(&["--single-scale was false"]);
    let as_cnn = detect(["in", "--output=rows", "--resume"])
        .current_dir(&folder)
        .run();
    as_cnn
        .expect(2)
        .says(&["--model was \"yunet\", and is now \"cnn\""]);

    let report = |arguments: &str| {
        faceloc()
            .args(arguments.split(' '))
            .arg(narrow())
            .run()
            .expect(0)
            .out
    };
    assert!(report("models show").contains("details of layer"));
    assert!(
        report("bench --device=cpu --seconds=0 --sizes=64x48 --weights").contains("dense layers")
    );
    assert!(report("doctor --weights").contains("narrow_yunet.onnx"));
}

#[test]
fn settings_of_the_other_model_are_refused() {
    detect_narrow("x --model=cnn")
        .run()
        .expect(2)
        .says(&["narrow_yunet.onnx: ", "are for the yunet model"]);
    detect_narrow("x --pyramid=6")
        .run()
        .expect(2)
        .says(&["--pyramid"]);
    detect(["x", "--single-scale"])
        .run()
        .expect(2)
        .says(&["--single-scale", "yunet"]);
    detect(["x", "--model=yunet", "--weights=dlib"])
        .run()
        .expect(2)
        .says(&["are for the cnn model"]);
    let home = empty_folder();
    fs::copy(narrow(), home.path().join("yunet_n_dynamic.onnx")).unwrap();
    let mut command = detect(["x", "--model=yunet"]);
    command
        .env("FACELOC_MODEL_DIR", home.path())
        .env("XDG_CACHE_HOME", home.path());
    command.run().expect(2).says(&[
        "not using",
        "SHA-256",
        "onnx/yunet_n_dynamic.onnx",
        "faceloc/yunet.onnx",
    ]);
}

/// Asserts that each file is refused, with its cause.
fn assert_refused(files: &[(Vec<u8>, &str)]) {
    let folder = empty_folder();
    let path = folder.path().join("model.onnx");
    for (bytes, cause) in files {
        fs::write(&path, bytes).unwrap();
        detect(["x", "--weights"])
            .arg(&path)
            .run()
            .expect(2)
            .says(&["model.onnx: ", cause]);
    }
}

#[test]
fn a_file_that_is_no_whole_model_is_refused() {
    let good = fs::read(narrow()).unwrap();
    let first_weight = good
        .windows(12)
        .position(|part| part == b"constant_0J\xc0")
        .unwrap()
        + 13;
    let mut nan = good.clone();
    nan[first_weight..][..4].fill(0xff);
    assert_refused(&[
        (Vec::new(), "empty"),
        (
            b"version https://git-lfs.github.com/spec/v1\n".into(),
            "Git LFS pointer",
        ),
        (good[..good.len() / 2].into(), "cut short"),
        (
            nan,
            "\"Conv_0\" (Conv): its weights have values that are NaN",
        ),
    ]);
}

#[test]
fn a_file_that_cannot_be_run_is_refused_by_its_node() {
    let good = fs::read(narrow()).unwrap();
    let changed = |from: &[u8], to: &[u8]| replaced(&good, from, to);
    assert_refused(&[
        (
            changed(b"\"\x07MaxPool", b"\"\x07Softm\x1bx"),
            "ops that faceloc does not run: Softm\\u{1b}x",
        ),
        (
            changed(b"nearest\xa0", b"bicubic\xa0"),
            "(Resize): faceloc resizes only",
        ),
        (
            changed(b"dilations", b"dilutions"),
            "\"Conv_2\" (Conv): faceloc does not know its attribute \"dilutions\"",
        ),
        (
            changed(b"group\x18\x10", b"group\x18\x04"),
            "\"Conv_3\" (Conv): its 16 filters of 1 channels do not fit 16 channels in 4 groups",
        ),
        (
            changed(b"pads@\x01@\x01@\x01@\x01", b"pads@\0@\0@\0@\0"),
            "(Add): its inputs have the shapes [1, 16, 39, 39] and [1, 16, 38, 38]",
        ),
        (
            changed(b"strides@\x02@\x02", b"strides@\x01@\x01"),
            "it has no output like obj_32",
        ),
        (
            changed(b"perm@\0@\x02@\x03", b"perm@\0@\x03@\x02"),
            "its output \"cls_32\" is not a list of a layer's cells",
        ),
    ]);
}

#[test]
fn its_outputs_may_have_any_names() {
    let good = fs::read(narrow()).unwrap();
    let renamed = replaced(&replaced(&good, b"obj_8", b"score"), b"obj_8", b"score");
    let faces = |bytes: Vec<u8>| {
        let builder = Detector::builder().weights_from_bytes(bytes).threshold(0.5);
        let detector = builder.device(Device::Cpu).build().unwrap();
        detector.face_locations(&face_image(), 0).unwrap()
    };
    assert_eq!(faces(renamed), faces(good));
}

#[test]
fn a_damaged_file_is_refused_or_runs() {
    let mut rng = fastrand::Rng::with_seed(4);
    let folder = empty_folder();
    let good = fs::read(narrow()).unwrap();
    let path = folder.path().join("model.onnx");
    let mut outcomes = [0, 0];
    // Changes go where the numbers are: the attributes of nodes, and the shapes of constants.
    let places: Vec<usize> = (1..good.len())
        .filter(|&at| b"@\x08\x18".contains(&good[at - 1]))
        .collect();
    for _ in 0..1500 {
        let mut bytes = good.clone();
        bytes[places[rng.usize(..places.len())]] = rng.u8(..6);
        fs::write(&path, bytes).unwrap();
        let detector = Detector::builder()
            .weights(&path)
            .device(Device::Cpu)
            .threads(1)
            .threshold(0.0)
            .build();
        let faces =
            detector.and_then(|detector| detector.face_locations(&RgbImage::new(40, 20), 0));
        outcomes[usize::from(faces.is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 50), "{outcomes:?}");
}

/// `tests/run` runs these where `FACELOC_MODEL_DIR` has both published files.
mod published {
    use super::*;

    fn file(name: &str) -> PathBuf {
        Path::new(&std::env::var_os("FACELOC_MODEL_DIR").unwrap()).join(name)
    }

    #[test]
    #[ignore = "needs YuNet's published weights"]
    fn both_files_give_opencvs_faces() {
        for name in ["yunet_n_dynamic.onnx", "yunet_s_640_640.onnx"] {
            gives_opencvs_faces(&file(name), |command| {
                command.arg("--precision=f32");
            });
        }
    }

    #[test]
    #[ignore = "needs YuNet's published weights"]
    fn a_face_that_fills_a_phone_portrait_is_found_whole() {
        let small = faceloc::load_image(fixture("face.png")).unwrap();
        let face = faceloc::face_locations(&small, 0, Model::Yunet)
            .unwrap()
            .remove(0);
        let large = imageops::resize(
            &small,
            30 * small.width(),
            30 * small.height(),
            imageops::Triangle,
        );
        let found = faceloc::face_locations(&large, 0, Model::Yunet).unwrap();
        assert!(
            found.len() == 1 && overlap(edges(&found[0]), edges(&face).map(|edge| 30 * edge)) > 0.8,
            "{found:?}"
        );
    }

    #[test]
    #[ignore = "needs YuNet's published weights"]
    fn each_kind_of_search_finds_the_same_faces() {
        let detector = detector(&file("yunet_n_dynamic.onnx"), 0.8);
        let photo = faceloc::Loader::new()
            .open(root().join("samples/astronaut.jpg"))
            .unwrap();
        let plain = detector
            .face_locations_in_file(&photo, 0)
            .unwrap()
            .remove(0);
        for search in [
            Search::upsample(1),
            Search::min_face(5),
            Search::min_face(100),
            Search::upsample(0).rotations(true),
        ] {
            let found = detector.face_locations_in_file(&photo, search).unwrap();
            assert!(
                found.len() == 1 && overlap(edges(&found[0]), edges(&plain)) > 0.8,
                "{search:?}: {found:?}"
            );
            let points = plain
                .keypoints
                .unwrap()
                .into_iter()
                .zip(found[0].keypoints.unwrap());
            assert!(
                points
                    .into_iter()
                    .all(|(a, b)| (a[0] - b[0]).hypot(a[1] - b[1]) < 8.0),
                "{search:?}: {found:?}"
            );
        }
    }

    #[test]
    #[ignore = "needs YuNet's published weights"]
    fn it_is_downloaded_under_its_published_name_and_cached() {
        let home = empty_folder();
        let bytes = fs::read(file("yunet_n_dynamic.onnx")).unwrap();
        let url = crate::downloads::serve("yunet_n_dynamic.onnx", bytes.clone(), 1);
        let ran = crate::downloads::fresh(home.path(), &url)
            .arg("--model=yunet")
            .run()
            .expect(0);
        assert_eq!(boxes(&ran.rows()[0]).len(), 1);
        assert_eq!(
            fs::read(home.path().join("faceloc/yunet.onnx")).unwrap(),
            bytes
        );
    }
}
