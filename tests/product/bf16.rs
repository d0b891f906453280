//! Which networks take bf16 on a processor, and what that does to their results. Where the
//! processor is no faster in bf16, these tests show that f32 runs.

use faceloc::{Backend, Details, DetectorBuilder, Kernels, Precision, Search};
use faceloc_cpu::Isa;

use crate::encoders::{on_cpu, tiny_encoder};
use crate::support::*;

fn backend(builder: DetectorBuilder) -> Backend {
    builder.build().unwrap().backend()
}

/// What `--precision bf16` runs on here.
fn when_asked() -> Backend {
    backend(on_cpu().weights(weights()).precision(Precision::Bf16))
}

#[test]
fn dlibs_networks_stay_in_f32_unless_bf16_is_asked_for() {
    assert_eq!(
        backend(on_cpu().weights(weights())).precision,
        Precision::F32
    );

    let ran = detect(["--precision=bf16"])
        .arg(fixture("group.jpg"))
        .run()
        .expect(0);
    let is_in_f32 = when_asked().precision == Precision::F32;
    assert_eq!(ran.err.contains("running in f32"), is_in_f32, "{}", ran.err);
    let found = boxes(&ran.rows()[0]);
    let dlibs = expected("group.jpg", 0);
    assert_eq!(found.len(), dlibs.len());
    for face in dlibs {
        assert!(
            found.iter().any(|&other| overlap(face, other) > 0.7),
            "{found:?}"
        );
    }
}

#[test]
fn the_command_takes_bf16_for_a_detector_unless_its_faces_go_to_an_encoder() {
    recognition_weights();
    let is_in_bf16 = |flags: &[&str], model: &str| -> bool {
        let mut command = detect(["--verbose", "--threshold=0.99", "--weights"]);
        let command = command.arg(fixture(model)).args(flags);
        let ran = command.arg(fixture("face.png")).run().expect(0);
        ran.err.contains("bf16")
    };
    let has_bf16 = when_asked().precision == Precision::Bf16;
    for model in ["narrow_yunet.onnx", "onnx/narrow_scrfd.onnx"] {
        assert_eq!(is_in_bf16(&[], model), has_bf16, "{model}");
        assert!(!is_in_bf16(&["--encodings"], model), "{model}");
        assert!(!is_in_bf16(&["--precision=f32"], model), "{model}");

        let with_encoder = on_cpu().weights(fixture(model)).encoder(tiny_encoder());
        assert_eq!(backend(with_encoder).precision, Precision::F32, "{model}");
    }
}

#[test]
fn faces_that_get_encodings_are_found_in_f32_by_any_detector() {
    let photo = faceloc::load_image(fixture("face.png")).unwrap();
    for model in ["narrow_yunet.onnx", "onnx/narrow_scrfd.onnx"] {
        let detector = |precision| {
            let builder = on_cpu().weights(fixture(model)).threshold(0.3);
            builder.precision(precision).build().unwrap()
        };
        let exact = detector(Precision::F32).face_locations(&photo, 0).unwrap();
        let search = Search::default().for_details(Details::default().encodings(true));
        let found = detector(Precision::Auto).face_locations(&photo, search);
        assert!(!exact.is_empty() && found.unwrap() == exact, "{model}");
    }
}

#[test]
fn the_command_takes_bf16_for_an_encoder_and_its_embeddings_stay_close() {
    recognition_weights();
    let embedding = |precision: &str| -> Vec<f32> {
        let mut command = detect(["--model=cnn", "--precision", precision, "--encoder"]);
        let ran = command
            .arg(tiny_encoder())
            .arg(fixture("face.png"))
            .run()
            .expect(0);
        serde_json::from_value(ran.rows()[0]["faces"][0]["embedding"].clone()).unwrap()
    };
    let by_default = embedding("auto");
    let in_f32 = embedding("f32");
    assert_eq!(
        by_default != in_f32,
        when_asked().precision == Precision::Bf16
    );
    let cosine: f32 = by_default.iter().zip(&in_f32).map(|(a, b)| a * b).sum();
    assert!(cosine > 0.999, "{cosine}");
}

#[test]
fn the_library_takes_amx_only_if_bf16_is_asked_for() {
    let encoder_kernels = |precision| {
        let builder = on_cpu().encoder(tiny_encoder()).precision(precision);
        let recognizer = builder.build_recognizer().unwrap();
        recognizer.backend().unwrap().kernels
    };
    assert_ne!(encoder_kernels(Precision::Auto), Kernels::Amx);
    assert_eq!(encoder_kernels(Precision::Bf16), when_asked().kernels);
}

#[test]
fn kernels_in_bf16_that_cannot_run_are_refused_with_the_cause() {
    for isa in [Isa::Amx, Isa::Avx512Bf16] {
        let cause = if isa.is_available() {
            "another precision was asked for"
        } else {
            "this processor has no"
        };
        let mut command = detect(["--precision=f32", "--kernels", isa.name()]);
        command
            .arg(fixture("face.png"))
            .run()
            .expect(2)
            .says(&[isa.name(), cause]);
    }
}

mod published {
    use super::*;

    #[test]
    #[ignore = "needs YuNet's published weights"]
    fn a_screened_search_says_that_it_runs_in_f32() {
        let mut command = with_yunet(detect(["--verbose", "--screen", "--precision=bf16"]));
        let ran = command.arg(fixture("face.png")).run().expect(0);
        assert!(ran.err.contains(", f32)"), "{}", ran.err);
    }
}
