//! The reports of `bench` and `doctor`.

use crate::support::*;

#[test]
fn bench_reports_each_cpu_kernel_with_agreeing_boxes() {
    let bench = || {
        let mut command = faceloc();
        command
            .args(["bench", "--device=cpu", "--seconds=0", "--sizes=64x48"])
            .arg(fixture("face.png"));
        command
    };
    let report = &bench().arg("--json").run().expect(0).rows()[0];
    let backends = report["backends"].as_array().unwrap();
    assert_eq!(
        backends.len(),
        faceloc_cpu::Isa::ALL
            .iter()
            .filter(|isa| isa.is_available())
            .count()
    );
    for size in backends.iter().map(|backend| &backend["sizes"][1]) {
        assert_eq!(
            (&size["boxes"], &size["boxes_agree"]),
            (&serde_json::json!(expected("face.png", 0)), &true.into())
        );
        assert!(size["latency_ms"].is_f64() && size["peak_memory_mb"].is_f64());
        let stages = size["stages"].as_array().unwrap();
        assert!(stages.iter().any(|stage| stage["name"] == "layer 7"));
    }
    let table = bench().arg("--kernels=portable").run().expect(0).out;
    assert!(
        table.contains("105x112")
            && table.contains("cpu portable f32")
            && table.contains("1 agree"),
        "{table}"
    );
    assert!(
        table.contains("Fastest: cpu portable") && table.contains("No GPU was timed: "),
        "{table}"
    );
    faceloc()
        .args(["bench", "missing.jpg"])
        .run()
        .expect(2)
        .says(&["missing.jpg"]);
}

#[test]
fn a_bench_with_no_time_left_still_has_a_rate_for_each_size() {
    let flags = "bench --worker --within=0 --device=cpu --sizes=64x48,96x64".split(' ');
    for size in faceloc().args(flags).run().expect(0).rows()[0]["sizes"]
        .as_array()
        .unwrap()
    {
        assert!(
            size["batches"][0]["images_per_second"].is_f64() && size["latency_ms"].is_f64(),
            "{size}"
        );
    }
}

#[test]
fn doctor_offers_no_cudnn_without_a_card() {
    let report = &faceloc()
        .args(["doctor", "--json"])
        .env("CUDA_VISIBLE_DEVICES", "")
        .run()
        .expect(0)
        .rows()[0];
    assert!(
        report["cards"][0].is_null() && report["cudnn"]["fix"].is_null(),
        "{report}"
    );
}

#[test]
fn doctor_names_a_damaged_model() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("yunet_n_dynamic.onnx"), "cut short").unwrap();
    let mut command = faceloc();
    for name in [
        "FACELOC_MODEL_DIR",
        "HOME",
        "XDG_CACHE_HOME",
        "LOCALAPPDATA",
    ] {
        command.env(name, folder.path());
    }
    command.args(["doctor", "--json", "--model", "yunet"]);
    let report = &command.run().expect(0).rows()[0];
    let models = report["models"].as_array().unwrap();
    let yunet = models.iter().find(|model| model["name"] == "yunet");
    for finding in [yunet.unwrap(), &report["weights"]] {
        assert_eq!(finding["ok"], false);
        let detail = finding["detail"].as_str().unwrap();
        assert!(detail.contains("yunet_n_dynamic.onnx"), "{detail}");
    }
}
