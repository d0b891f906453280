//! `bench`, and the help.

use crate::support::*;

#[test]
fn bench_reports_each_cpu_kernel_with_agreeing_boxes() {
    let bench = || {
        let mut command = faceloc();
        command.args(["bench", "--device=cpu", "--seconds=0", "--sizes=64x48"]).arg(fixture("face.png"));
        command
    };
    let report = &bench().arg("--json").run().expect(0).rows()[0];
    let backends = report["backends"].as_array().unwrap();
    assert_eq!(backends.len(), faceloc_cpu::Isa::ALL.iter().filter(|isa| isa.is_available()).count());
    for size in backends.iter().map(|backend| &backend["sizes"][1]) {
        assert_eq!((&size["boxes"], &size["boxes_agree"]), (&serde_json::json!(expected("face.png", 0)), &true.into()));
        assert!(
            size["latency_ms"].is_f64() && size["peak_memory_mb"].is_f64() && size["stages"][7]["name"] == "layer 7"
        );
    }
    let table = bench().arg("--kernels=portable").run().expect(0).out;
    assert!(table.contains("105x112") && table.contains("cpu portable f32") && table.contains("1 agree"), "{table}");
    faceloc().args(["bench", "missing.jpg"]).run().expect(2).says(&["missing.jpg"]);
}

#[test]
fn help_has_examples_and_shells_have_completions() {
    assert!(faceloc().args(["detect", "--help"]).run().expect(0).out.contains("Examples:"));
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(faceloc().args(["completions", shell]).run().expect(0).out.contains("min-face"), "{shell}");
    }
}
