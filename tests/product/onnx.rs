//! The import of ONNX encoders: the styles of several exporters, refusals, and damaged files.

use std::fs;

use faceloc::internal::read_onnx_encoder;
use faceloc_cpu::{Cpu, Isa};
use faceloc_tensor::{Graph, Job, KernelChoice, Op, Pixels, Plan, Program, RunOptions, Size};

use crate::support::*;

const CHIP: Size = Size::new(112, 112);

const STYLES: [&str; 5] = [
    "like_mxnet.onnx",
    "like_pytorch.onnx",
    "like_tensorflow.onnx",
    "in_f16.onnx",
    "quantised.onnx",
];

fn file(name: &str) -> Vec<u8> {
    fs::read(fixture("onnx").join(name)).unwrap()
}

/// The numbers that a graph gives for the pattern in `make_encoders.py`.
fn vector(graph: &Graph, kernels: KernelChoice) -> Vec<f64> {
    let value = |place: usize| ((place * place / 7 + place * 37) % 128 + place / 3 % 112) as u8;
    let chip: Vec<u8> = (0..3 * CHIP.area()).map(value).collect();
    let job = Job {
        pixels: Pixels::rgb(&chip, CHIP).unwrap(),
        plan: &Plan::chip(CHIP),
    };
    let program = Cpu::new(1)
        .load_for(Isa::fastest_in_f32(), graph, kernels)
        .unwrap();
    let cells = program
        .run(&[job], RunOptions::ALL_CELLS)
        .unwrap()
        .remove(0);
    cells
        .sorted()
        .iter()
        .map(|(cell, _)| cell.score.into())
        .collect()
}

#[test]
fn each_exporters_style_gives_onnx_runtimes_vector() {
    let cases = rows_in(&fixture("onnx/expected_vectors.jsonl"));
    assert_eq!(cases.len(), STYLES.len());
    for case in cases {
        let name = case["encoder"].as_str().unwrap();
        let expected: Vec<f64> = serde_json::from_value(case["vector"].clone()).unwrap();
        // ONNX Runtime rounds some maps of that file to 16 bits.
        let tolerance = if name == "in_f16.onnx" { 1e-3 } else { 2e-5 };
        let graph = read_onnx_encoder(&file(name)).unwrap();
        for kernels in [KernelChoice::Fastest, KernelChoice::General] {
            let found = vector(&graph, kernels);
            let length = found.iter().map(|value| value * value).sum::<f64>().sqrt();
            let is_near =
                |(found, expected): (&f64, &f64)| (found / length - expected).abs() < tolerance;
            assert_eq!(found.len(), expected.len());
            assert!(
                found.iter().zip(&expected).all(is_near),
                "{name}: {found:?}"
            );
        }
    }
}

#[test]
fn scalings_and_activations_are_merged_wherever_that_is_exact() {
    let layers = |name: &str| -> Vec<String> {
        let graph = read_onnx_encoder(&file(name)).unwrap();
        let describe = |op: &Op| op.to_string().replace(" channels", "");
        graph
            .nodes()
            .iter()
            .map(|node| describe(&node.op))
            .collect()
    };
    assert_eq!(
        layers("like_mxnet.onnx"),
        [
            "3 -> 8, 3x3, stride 4x4, padding 1x1, PReLU",
            "depthwise on 8, 3x3, stride 4x4, padding 1x1, PReLU",
            "8 -> 12, 7x7, stride 1x1, padding 0x0",
        ]
    );
    assert_eq!(
        layers("like_pytorch.onnx")[1..6],
        [
            "depthwise on 8, 1x1, stride 1x1, padding 0x0",
            "8 -> 8, 3x3, stride 1x1, padding 1x1, PReLU",
            "pairs of 8, 3x3, stride 1x1, padding 1x1",
            "sum",
            "depthwise on 8, 1x1, stride 1x1, padding 0x0, PReLU",
        ]
    );
}

#[test]
fn a_file_that_is_no_encoder_of_ours_is_refused_with_the_true_cause() {
    let lacking = "ops that faceloc does not run: Concat of maps, HardSwish, Mul of two maps, \
                   Sigmoid before the network's end, com.microsoft.Gelu";
    for (name, cause) in [
        ("refused/lacking_ops", lacking),
        ("refused/external_data", "\"c0\" are external data"),
        (
            "refused/padded_max_pool",
            "(MaxPool): faceloc pads a max pool only after a ReLU",
        ),
        (
            "refused/padded_mean_pool",
            "(AveragePool): faceloc pads a mean pool only with",
        ),
        (
            "refused/huge_constant",
            "(ConstantOfShape): with it the weights unfold to more",
        ),
        (
            "refused/huge_map",
            "(Resize): with it the maps hold more than",
        ),
        ("refused/other_size", "images of 96×112 pixels"),
        (
            "refused/gray",
            "[1, 1, 112, 112], which is not that of colour images",
        ),
        (
            "refused/yolo",
            "not an encoder but a detector, which looks like YOLO",
        ),
        ("narrow_scrfd", "not an encoder but a detector"),
    ] {
        let error = read_onnx_encoder(&file(&format!("{name}.onnx"))).unwrap_err();
        assert!(error.contains(cause), "{name}: {error}");
    }
}

#[test]
fn a_file_that_is_no_detector_of_ours_is_refused_for_its_family() {
    let folder = empty_folder();
    for (name, cause) in [
        ("refused/retinaface", "looks like RetinaFace"),
        ("refused/ultraface", "looks like UltraFace"),
        ("refused/yolo", "looks like YOLO"),
        ("refused/centerface", "looks like CenterFace"),
        ("like_mxnet", "as an encoder does"),
    ] {
        let bytes = file(&format!("{name}.onnx"));
        folder.write("model.onnx", &bytes);
        for model in ["", " --model=scrfd", " --model=cnn", " --det-size=320x320"] {
            let ran = folder.detect(&format!("x --weights=model.onnx{model}"));
            let ran = ran.expect(2).says(&["model.onnx: ", cause]);
            assert!(!ran.err.contains("Softmax"), "{}", ran.err);
        }
        let builder = faceloc::Detector::builder().weights_from_bytes(bytes);
        assert!(builder.build().unwrap_err().to_string().contains(cause));
    }
}

/// A copy of a file in which a few of its small numbers or its names have changed. Those come after
/// the keys of attributes, shapes, types, and a node's inputs.
fn damaged(good: &[u8], rng: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = good.to_vec();
    for _ in 0..rng.usize(1..=2) {
        let start = rng.usize(..good.len());
        let is_key = |&place: &usize| b"@\x08\x10\x18tc".contains(&good[place - 1]);
        let place = (start.max(1)..good.len()).find(is_key).unwrap_or(0);
        bytes[place] = match good[place] {
            b'0'..=b'9' => rng.u8(b'0'..=b'9'),
            _ if rng.u8(..8) == 0 => rng.u8(..),
            _ => rng.u8(..10),
        };
    }
    bytes
}

#[test]
fn a_damaged_encoder_is_refused_or_runs() {
    let mut rng = fastrand::Rng::with_seed(5);
    let mut refused = 0;
    let mut changed = 0;
    for good in STYLES.map(file) {
        let layers = read_onnx_encoder(&good).unwrap().to_string();
        for _ in 0..4000 {
            match read_onnx_encoder(&damaged(&good, &mut rng)) {
                Ok(graph) if graph.to_string() == layers => {}
                Ok(graph) => {
                    vector(&graph, KernelChoice::Fastest);
                    changed += 1;
                }
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 500 && changed > 20, "{refused}, {changed}");
}

#[test]
fn a_damaged_scrfd_is_refused_or_runs() {
    let mut rng = fastrand::Rng::with_seed(6);
    let good = file("fixed_scrfd.onnx");
    let mut outcomes = [0, 0];
    for _ in 0..600 {
        let builder = faceloc::Detector::builder().weights_from_bytes(damaged(&good, &mut rng));
        let detector = builder.device(faceloc::Device::Cpu).threads(1).build();
        let faces = detector.and_then(|detector| detector.face_locations(&face_image(), 0));
        outcomes[usize::from(faces.is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 20), "{outcomes:?}");
}
