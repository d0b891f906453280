//! Landmarks, chips and encodings, against what `tests/fixtures/make_faces.py` recorded of dlib's.

use std::fs;
use std::process::Command;

use faceloc::{
    Alignment, Detector, Device, Encoding, Error, FaceBox, Landmarks, Recognizer, Search,
};
use faceloc_simulator::DRIVER;
use image::{RgbImage, imageops};
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::downloads::{compressed, fresh, serve};
use crate::support::*;

/// As far as an encoding may be from dlib's.
const NEAR: f32 = 0.001;

#[derive(Deserialize)]
struct Recorded {
    image: String,
    #[serde(rename = "box")]
    edges: (i64, i64, i64, i64),
    #[serde(rename = "5")]
    small: Vec<[i32; 2]>,
    #[serde(rename = "68")]
    large: Vec<[i32; 2]>,
    chip_sha256: String,
    encoding: Encoding,
    encoding_by_68: Option<Encoding>,
    jittered: Option<Encoding>,
}

impl Recorded {
    fn all() -> Vec<Self> {
        let rows = rows_in(&fixture("expected_faces.jsonl"));
        rows.into_iter()
            .map(|row| serde_json::from_value(row).unwrap())
            .collect()
    }

    fn pixels(&self) -> RgbImage {
        faceloc::load_image(root().join(&self.image)).unwrap()
    }
}

fn on_cpu() -> faceloc::DetectorBuilder {
    recognition_weights();
    Detector::builder().device(Device::Cpu).weights(weights())
}

fn recognizer() -> Recognizer {
    on_cpu().build_recognizer().unwrap()
}

fn describe(flags: &str) -> Command {
    recognition_weights();
    detect(flags.split_whitespace())
}

fn encoding_of(face: &Value) -> Encoding {
    serde_json::from_value(face["encoding"].clone()).unwrap()
}

#[test]
fn each_cpu_kernel_gives_dlibs_points_chips_and_encodings_for_any_box() {
    for isa in faceloc_cpu::Isa::available_in_f32() {
        let recognizer = on_cpu()
            .kernels(isa.name().parse().unwrap())
            .build_recognizer()
            .unwrap();
        assert_eq!(
            recognizer.backend().unwrap().kernels.to_string(),
            isa.name()
        );
        for face in Recorded::all() {
            let image = face.pixels();
            let boxes = [face.edges];
            assert_eq!(
                recognizer
                    .face_landmarks(&image, &boxes, Landmarks::Small)
                    .unwrap(),
                [face.small]
            );
            assert_eq!(
                recognizer
                    .face_landmarks(&image, &boxes, Landmarks::Large)
                    .unwrap(),
                [face.large]
            );
            let chip = recognizer
                .face_chips(&image, &boxes, Landmarks::Small)
                .unwrap()
                .remove(0);
            let hash: String = Sha256::digest(chip.as_raw())
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect();
            // An empty box's chip is one pixel enlarged, and where its flat parts round down
            // depends on dlib's build.
            assert!(
                hash == face.chip_sha256 || face.edges == (50, 50, 50, 50),
                "{boxes:?}"
            );
            let encoding = recognizer
                .face_encodings(&image, &boxes, Alignment::default())
                .unwrap()
                .remove(0);
            assert!(encoding.distance(&face.encoding) < NEAR, "{boxes:?}");
        }
    }
}

#[test]
fn alignment_by_68_points_and_jitters_are_dlibs() {
    let recognizer = recognizer();
    let face = Recorded::all().remove(0);
    let with = |alignment| recognizer.face_encodings(&face.pixels(), &[face.edges], alignment);
    let by_68 = with(Alignment::default().landmarks(Landmarks::Large)).unwrap();
    assert!(by_68[0].distance(face.encoding_by_68.as_ref().unwrap()) < NEAR);
    assert!(
        with(Alignment::default().jitters(7)).unwrap()[0].distance(face.jittered.as_ref().unwrap())
            < NEAR
    );
    assert!(matches!(
        with(Alignment::default().jitters(u32::MAX)),
        Err(Error::InvalidInput(_))
    ));
}

#[test]
fn a_batch_gives_the_numbers_of_single_calls() {
    let recognizer = recognizer();
    let faces = Recorded::all();
    let alignment = Alignment::default();
    let images: Vec<RgbImage> = faces.iter().map(Recorded::pixels).collect();
    // From none to fifty of each, which is more chips than are held at once.
    let boxes: Vec<Vec<_>> = faces
        .iter()
        .enumerate()
        .map(|(at, face)| vec![face.edges; 5 * at])
        .collect();
    let batch = recognizer
        .batch_face_encodings(&images, &boxes, alignment)
        .unwrap();
    for (at, (image, face)) in images.iter().zip(&faces).enumerate() {
        let alone = recognizer
            .face_encodings(image, &[face.edges], alignment)
            .unwrap()
            .remove(0);
        assert_eq!(batch[at], vec![alone; 5 * at]);
    }
    assert!(
        recognizer
            .batch_face_encodings(&images[1..], &boxes, alignment)
            .is_err()
    );
}

#[test]
fn extreme_boxes_and_images_give_a_result_or_an_error() {
    let recognizer = recognizer();
    let far = 1 << 28;
    for image in [
        RgbImage::new(0, 0),
        RgbImage::new(1, 1),
        RgbImage::new(3, 900),
    ] {
        for edges in [
            (0, 0, 0, 0),
            (0, 1, 1, 0),
            (-far, far, far, -far),
            (far, far, far, far),
            (0, far, 2, 0),
        ] {
            assert_eq!(
                recognizer
                    .face_landmarks(&image, &[edges], Landmarks::Small)
                    .unwrap()[0]
                    .len(),
                5
            );
            let encodings = recognizer
                .face_encodings(&image, &[edges], Alignment::default())
                .unwrap();
            assert!(
                encodings[0].values().iter().all(|value| value.is_finite()),
                "{edges:?}"
            );
        }
        let error = recognizer
            .face_landmarks(&image, &[(0, i64::MAX, 9, 0)], Landmarks::Small)
            .unwrap_err();
        assert!(error.to_string().contains("pixels away"), "{error}");
    }
}

#[test]
fn a_box_in_another_order_and_an_encoding_that_is_not_finite_are_refused() {
    let face = Recorded::all().remove(0);
    let (top, right, bottom, left) = face.edges;
    for edges in [(left, top, right, bottom), (bottom, right, top, left)] {
        let error = recognizer()
            .face_encodings(&face.pixels(), &[edges], Alignment::default())
            .unwrap_err();
        assert!(error.to_string().contains("inside out"), "{error}");
    }
    let error = serde_json::from_value::<Encoding>(vec![1e39; 128].into()).unwrap_err();
    assert!(error.to_string().contains("not finite"), "{error}");
}

#[test]
fn a_face_on_its_side_is_the_same_person() {
    let detector = on_cpu().build().unwrap();
    let upright = faceloc::load_image(fixture("face.png")).unwrap();
    let encode = |image: &RgbImage| {
        let faces = detector
            .face_locations(image, Search::upsample(0).rotations(true))
            .unwrap();
        let encodings = detector
            .recognizer()
            .face_encodings(image, &faces, Alignment::default())
            .unwrap();
        (faces[0].quarter_turns, encodings[0].clone())
    };
    let (_, expected) = encode(&upright);
    let turned = [
        imageops::rotate270(&upright),
        imageops::rotate180(&upright),
        imageops::rotate90(&upright),
    ];
    for (turns, image) in (1..).zip(turned) {
        let (found_at, encoding) = encode(&image);
        assert!(
            found_at == turns && encoding.distance(&expected) < 0.15,
            "{turns}: {}",
            encoding.distance(&expected)
        );
    }
}

#[test]
fn a_box_with_keypoints_is_moved_to_where_dlibs_would_be() {
    let recognizer = recognizer();
    let dlibs = &Recorded::all()[..4];
    let cases = rows_in(&fixture("expected_yunet.jsonl"));
    let case = cases
        .iter()
        .find(|case| case["weights"] == "yunet_n_dynamic.onnx")
        .unwrap();
    let yunets: Vec<[f32; 15]> = serde_json::from_value(case["faces"].clone()).unwrap();
    let box_of = |[x, y, width, height, points @ .., _]: [f32; 15]| {
        let mut face = FaceBox::default();
        face.edges = [y, x + width, y + height, x].map(|edge| edge.round() as i64);
        face.keypoints = points.as_chunks().0.try_into().ok();
        face
    };
    let mut boxes: Vec<FaceBox> = yunets.into_iter().map(box_of).collect();
    let mean_distance = |boxes: &[FaceBox]| {
        let found = recognizer
            .face_encodings(&dlibs[0].pixels(), boxes, Alignment::default())
            .unwrap();
        let to_nearest = |face: &Recorded| {
            found
                .iter()
                .map(|each| each.distance(&face.encoding))
                .fold(9.0, f32::min)
        };
        dlibs.iter().map(to_nearest).sum::<f32>() / 4.0
    };
    let moved = mean_distance(&boxes);
    for face in &mut boxes {
        face.keypoints = None;
    }
    assert!(
        moved < 0.1 && moved < mean_distance(&boxes),
        "{moved} and {}",
        mean_distance(&boxes)
    );
}

#[test]
fn the_command_gives_dlibs_faces_on_the_cpu_and_on_a_gpu() {
    let recorded = Recorded::all();
    let on_cpu = describe("--upsample=1 --landmarks=68 --encodings")
        .arg(fixture("group.jpg"))
        .run()
        .expect(0)
        .rows();
    assert_eq!(boxes(&on_cpu[0]).len(), 4);
    for (face, dlibs) in on_cpu[0]["faces"].as_array().unwrap().iter().zip(&recorded) {
        assert_eq!(face["landmarks"], serde_json::json!(dlibs.large));
        assert!(encoding_of(face).distance(&dlibs.encoding) < NEAR);
    }

    let face_on = |settings: &[(&str, &str)]| {
        let mut command = describe("--encodings --device=auto --precision=f32 -v");
        let ran = command
            .arg(fixture("face.png"))
            .envs(settings.iter().copied())
            .run()
            .expect(0);
        (encoding_of(&ran.rows()[0]["faces"][0]), ran)
    };
    let (expected, _) = face_on(&[("CUDA_VISIBLE_DEVICES", "")]);
    let (encoding, ran) = face_on(&[(LIBRARY_PATH, &built(DRIVER))]);
    ran.says(&["sm30, f32"]);
    assert!(encoding.distance(&expected) < NEAR);
}

#[test]
fn aligned_crops_are_the_chips_and_a_resume_keeps_to_its_fields() {
    let folder = folder_of(&["in/a.png", "in/b.png"]);
    let run = |flags: &str| {
        describe(flags)
            .args(["--output=rows", "--resume"])
            .current_dir(&folder)
            .run()
    };
    run("in/a.png --encodings --landmarks=5 --crops=out --aligned").expect(0);
    run("in --landmarks=5")
        .expect(2)
        .says(&["--encodings was true, and is now not given"]);
    run("in --encodings --landmarks=68")
        .expect(2)
        .says(&["--landmarks was 5, and is now 68"]);
    run("in --encodings --landmarks=5").expect(0);
    let rows = without_crops(rows_in(&folder.path().join("rows")));
    assert!(
        rows.len() == 2
            && rows[0]["faces"] == rows[1]["faces"]
            && rows[1]["faces"][0]["encoding"].is_array()
    );

    let image = faceloc::load_image(fixture("face.png")).unwrap();
    let edges = boxes(&rows[0])[0];
    let chip = recognizer()
        .face_chips(
            &image,
            &[<(i64, i64, i64, i64)>::from(edges)],
            Landmarks::Small,
        )
        .unwrap();
    let crop = faceloc::load_image(folder.path().join("out/a.png.face1.jpg")).unwrap();
    let difference: usize = crop
        .iter()
        .zip(chip[0].iter())
        .map(|(a, b)| usize::from(a.abs_diff(*b)))
        .sum();
    assert!(crop.dimensions() == (150, 150) && difference < 3 * crop.len());
}

#[test]
fn only_json_rows_can_hold_them() {
    recognition_weights();
    let run = |flags: &[&str]| {
        faceloc()
            .args(["detect", "--landmarks=5"])
            .args(flags)
            .arg(fixture("face.png"))
            .run()
    };
    assert_eq!(
        run(&[]).expect(0).rows()[0]["faces"][0]["landmarks"]
            .as_array()
            .unwrap()
            .len(),
        5
    );
    run(&["--format=csv"]).expect(2).says(&["jsonl"]);
}

#[test]
fn each_model_is_downloaded_when_it_is_first_needed() {
    let home = empty_folder();
    let small = fs::read(&recognition_weights()[0]).unwrap();
    let url = serve(
        "shape_predictor_5_face_landmarks.dat.bz2",
        compressed(&small),
        1,
    );
    let run = |flag: &str| {
        fresh(home.path(), &url)
            .arg("--weights")
            .arg(weights())
            .arg(flag)
            .run()
    };
    run("--upsample=0").expect(0);
    assert!(files_in(home.path()).is_empty());
    run("--landmarks=5").expect(0);
    assert_eq!(files_in(home.path()), ["faceloc/landmarks_5.dat"]);
    run("--encodings").expect(2).says(&[
        "the encoder weights are not on this machine",
        "models fetch encoder",
    ]);

    let list = faceloc().args(["models", "list"]).run().expect(0).out;
    assert_eq!(list.matches("no commercial use").count(), 1, "{list}");
}

/// The encoding of a blank face, with one published file's place taken by `bytes`.
fn encode_with(file: &str, bytes: &[u8]) -> Result<Vec<Encoding>, Error> {
    let folder = empty_folder();
    fs::write(folder.path().join(file), bytes).unwrap();
    let mut settings = faceloc::Settings::default();
    settings.set("model_dir", folder.path())?;
    settings.set("device", "cpu")?;
    let recognizer = Recognizer::new(&settings)?;
    recognizer.face_encodings(
        &RgbImage::new(40, 40),
        &[(0, 40, 40, 0)],
        Alignment::default(),
    )
}

const SMALL_FILE: &str = "shape_predictor_5_face_landmarks.dat";
const ENCODER_FILE: &str = "dlib_face_recognition_resnet_model_v1.dat";

#[test]
fn a_wrong_file_is_named_with_its_cause() {
    let [small, large, encoder] =
        [0, 1, 2].map(|set| fs::read(&recognition_weights()[set]).unwrap());
    let detector = fs::read(weights()).unwrap();
    for (file, bytes, cause) in [
        (SMALL_FILE, &large[..], "gives 68 points"),
        (SMALL_FILE, &small[..small.len() / 2], "cut short"),
        (SMALL_FILE, &encoder, "landmark"),
        (SMALL_FILE, b"<html>", "web page"),
        (ENCODER_FILE, &encoder[..encoder.len() / 2], "cut short"),
        (ENCODER_FILE, &detector, "encoder"),
        (ENCODER_FILE, &small, "encoder"),
        (ENCODER_FILE, b"", "empty"),
    ] {
        let error = encode_with(file, bytes).unwrap_err().to_string();
        assert!(
            error
                .split_once(file)
                .is_some_and(|(_, rest)| rest.contains(cause)),
            "{cause}: {error}"
        );
    }
    for (set, words) in [(0, "landmark"), (2, "recognition model")] {
        detect(["x", "--weights"])
            .arg(&recognition_weights()[set])
            .run()
            .expect(2)
            .says(&[words]);
    }
}

#[test]
fn a_damaged_file_is_refused_or_runs() {
    let mut rng = fastrand::Rng::with_seed(13);
    let mut outcomes = [0, 0];
    for (file, set) in [(SMALL_FILE, 0), (ENCODER_FILE, 2)] {
        let good = fs::read(&recognition_weights()[set]).unwrap();
        for _ in 0..20 {
            // The counts and shapes are at the start.
            let mut bytes = good.clone();
            bytes[rng.usize(..400)] = rng.u8(..9);
            outcomes[usize::from(encode_with(file, &bytes).is_ok())] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 0), "{outcomes:?}");
}
