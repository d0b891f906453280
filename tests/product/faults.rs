//! Each network meets each fault of the simulated driver, and still gives the CPU's results.

use std::process::Command;

use faceloc::Encoding;
use faceloc_simulator::DRIVER;
use serde_json::Value;

use crate::support::*;

/// Each fault, and what has to be said of it.
const FAULTS: [(&str, &[&str]); 7] = [
    (
        "SIM_LOAD_ERROR=209",
        &["no kernel image", "running on the CPU"],
    ),
    (
        "SIM_LAUNCH_ERROR=98",
        &["invalid device function", "running on the CPU"],
    ),
    (
        "SIM_LAUNCH_ERROR=-1",
        &["self-test failed", "running on the CPU"],
    ),
    (
        "SIM_LAUNCH_ERROR=98|SIM_BROKEN_FROM=75",
        &["invalid device function", "sm30, f32"],
    ),
    ("SIM_LOST_AFTER=3", &["error 719", "running on the CPU"]),
    (
        "SIM_CARDS=Full,8,0,0",
        &["out of memory", "running on the CPU"],
    ),
    ("SIM_REFUSALS=1", &["sm90, f16"]),
];

fn faces(ran: &Ran) -> Vec<Value> {
    ran.rows()
        .iter()
        .flat_map(|row| row["faces"].as_array().unwrap().clone())
        .collect()
}

/// `is_close` is given a face of the CPU's and the same of a run with a fault.
fn outlives_each_fault(
    command: impl Fn() -> Command + Sync,
    is_close: impl Fn(&Value, &Value) -> bool,
) {
    let expected = faces(&command().run().expect(0));
    assert!(!expected.is_empty());
    for (settings, words) in FAULTS {
        let mut command = command();
        command.args(["--device=auto", "-v"]).libraries(&[DRIVER]);
        let ran = command
            .envs(
                settings
                    .split('|')
                    .filter_map(|setting| setting.split_once('=')),
            )
            .run();
        let found = faces(&ran.expect(0).says(words));
        assert_eq!(found.len(), expected.len(), "{settings}");
        assert!(
            expected
                .iter()
                .zip(&found)
                .all(|(want, got)| is_close(want, got)),
            "{settings}: {found:?}"
        );
    }
}

#[test]
fn the_encoder_outlives_each_fault() {
    recognition_weights();
    let encoding =
        |face: &Value| serde_json::from_value::<Encoding>(face["encoding"].clone()).unwrap();
    outlives_each_fault(
        || detect(["--encodings".into(), fixture("face.png")]),
        |want, got| encoding(want).distance(&encoding(got)) < 0.02,
    );
}

/// Whether no edge of two boxes is more than a pixel apart.
fn is_near(want: &Value, got: &Value) -> bool {
    let gap = |edge: &str| {
        want[edge]
            .as_i64()
            .unwrap()
            .abs_diff(got[edge].as_i64().unwrap())
    };
    ["top", "right", "bottom", "left"]
        .into_iter()
        .all(|edge| gap(edge) <= 1)
}

fn is_same_embedding(want: &Value, got: &Value) -> bool {
    let numbers =
        |face: &Value| serde_json::from_value::<Vec<f32>>(face["embedding"].clone()).unwrap();
    let products = numbers(want)
        .into_iter()
        .zip(numbers(got))
        .map(|(a, b)| a * b);
    products.sum::<f32>() > 0.999
}

#[test]
fn an_onnx_encoder_outlives_each_fault() {
    recognition_weights();
    let face = fixture("face.png");
    let encoder = fixture("tiny_encoder.onnx");
    outlives_each_fault(
        || {
            detect([
                "--model=cnn".as_ref(),
                "--encoder".as_ref(),
                encoder.as_path(),
                &face,
                &face,
            ])
        },
        is_same_embedding,
    );
}

#[cfg(unix)]
#[test]
fn doctor_tests_each_installed_model_on_each_tier_that_applies() {
    let home = empty_folder();
    let folder = empty_folder();
    for path in recognition_weights().iter().chain([&weights().to_owned()]) {
        std::os::unix::fs::symlink(path, folder.path().join(path.file_name().unwrap())).unwrap();
    }
    let doctor = |flags: &[&str]| {
        let mut command = faceloc();
        command
            .arg("doctor")
            .args(flags)
            .env("FACELOC_MODEL_DIR", folder.path())
            .env("XDG_CACHE_HOME", home.path());
        command
            .libraries(&[DRIVER])
            .env("SIM_LAUNCH_ERROR", "98")
            .env("SIM_BROKEN_FROM", "75");
        command
            .env("SIM_CARDS", "Tesla T4,7,5,16000")
            .run()
            .expect(0)
    };
    let report = &doctor(&["--json"]).rows()[0];
    let models = report["models"].as_array().unwrap();
    assert!(
        models.len() == 4 && models.iter().all(|model| model["ok"] == true),
        "{report}"
    );
    let networks: Vec<_> = models
        .iter()
        .filter_map(|model| model["cards"][0]["tiers"].as_array())
        .collect();
    assert_eq!(networks.len(), 2);
    for tiers in networks {
        let verdicts: Vec<_> = tiers
            .iter()
            .map(|tier| (tier["kernels"].as_str(), tier["ok"] == true))
            .collect();
        assert_eq!(verdicts, [(Some("sm75"), false), (Some("sm30"), true)]);
    }
    let text = doctor(&[]).out;
    assert!(
        text.matches("passed on sm30").count() == 2 && text.contains("cuda:0 sm75"),
        "{text}"
    );
}

/// `tests/run` runs these where `FACELOC_MODEL_DIR` has the published files. Only their shapes
/// have kernels in f16.
mod published {
    use super::*;

    #[test]
    #[ignore = "needs YuNet's published weights"]
    fn yunet_outlives_each_fault() {
        let face = fixture("face.png");
        let command = || {
            with_yunet(detect([
                "--model=yunet".as_ref(),
                face.as_path(),
                &face,
                &face,
            ]))
        };
        outlives_each_fault(command, is_near);
    }

    #[test]
    #[ignore = "needs the published weights of SCRFD and SFace"]
    fn scrfd_and_sface_outlive_each_fault() {
        let face = fixture("face.png");
        let command = || {
            let mut command = with_yunet(detect([&face, &face]));
            command.args(["--model=scrfd", "--det-size=96x96", "--encoder=sface"]);
            command
        };
        outlives_each_fault(command, |want, got| {
            is_near(want, got) && is_same_embedding(want, got)
        });
    }
}
