//! `bench`, the help, and what a new user is told.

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
        assert!(
            size["latency_ms"].is_f64()
                && size["peak_memory_mb"].is_f64()
                && size["stages"][7]["name"] == "layer 7"
        );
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
fn help_has_examples_and_shells_have_completions() {
    assert!(
        faceloc()
            .args(["detect", "--help"])
            .run()
            .expect(0)
            .out
            .contains("Examples:")
    );
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(
            faceloc()
                .args(["completions", shell])
                .run()
                .expect(0)
                .out
                .contains("min-face"),
            "{shell}"
        );
    }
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
fn files_without_a_command_are_led_to_detect() {
    let folder = folder_of(&["photos/a.png"]);
    let run = |arguments: &[&str]| {
        faceloc()
            .args(arguments)
            .current_dir(&folder)
            .run()
            .expect(2)
    };
    run(&["photo.jpg"]).says(&["`faceloc detect photo.jpg`"]);
    run(&["--model", "yunet", "photos"]).says(&["`faceloc detect --model yunet photos`"]);
    run(&["$(a b).jpg"]).says(&["`faceloc detect PATH...`"]);
    run(&["docter"]).says(&["'doctor'"]);
}

#[test]
fn photos_without_faces_get_one_hint_at_the_end() {
    let face = fixture("face.png");
    let none = fixture("samples/expected.png");
    let hint = |flags: &[&str]| {
        detect([&none, &face, &none])
            .args(flags)
            .run()
            .expect(0)
            .err
    };
    assert!(
        hint(&[]).starts_with("faceloc: no face was found in 2 of 3 images; for small faces")
            && hint(&[]).lines().count() == 1
    );
    assert!(hint(&["--upsample=1"]).contains("about 40 pixels, try --model yunet or --upsample 2"));
    assert_eq!(
        [
            hint(&["--quiet"]),
            hint(&["--larger-than=50"]),
            detect([&face]).run().err
        ],
        ["", "", ""]
    );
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
