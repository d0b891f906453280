//! The runtime for the GPUs of any maker, on Mesa's lavapipe. The simulated Vulkan driver makes
//! that look like a card, and adds the faults of real drivers.

use std::fs;
use std::process::Command;

use faceloc::Encoding;
use faceloc_simulator::{DRIVER, VULKAN_DRIVER};
use serde_json::Value;
use tempfile::TempDir;

use crate::encoders::tiny_encoder;
use crate::support::*;

const STARTING: &str = "the simulated Vulkan driver is starting";
const OPENING: &str = "the simulated Vulkan driver is opening";

/// The exit code of a process in which the simulated driver has crashed.
const CRASHED: i32 = 101;

/// A machine whose only GPU is the simulated one, with a cache of its own.
struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        Self(empty_folder())
    }

    fn command(&self, line: &str) -> Command {
        let mut command = faceloc();
        command
            .args(line.split_whitespace())
            .current_dir(fixture(""))
            .env_remove("FACELOC_DEVICE")
            .env("VK_DRIVER_FILES", VULKAN_DRIVER)
            .env("XDG_CACHE_HOME", self.0.path());
        command
    }

    /// Searches a face with a tiny YuNet, whose trial is soon over.
    fn search(&self, flags: &str) -> Command {
        self.command(&format!("detect --format=jsonl --weights=narrow_yunet.onnx --threshold=0.2 --precision=f32 {flags} face.png"))
    }

    /// Asserts that a search with the tiny YuNet has given the CPU's boxes.
    #[track_caller]
    fn is_right(&self, ran: Ran) -> Ran {
        let on_cpu = self.search("--device=cpu").run().expect(0).rows();
        let ran = ran.expect(0);
        assert!(!boxes(&on_cpu[0]).is_empty());
        assert!(
            ran.rows().iter().all(|row| boxes(row) == boxes(&on_cpu[0])),
            "{ran:#?}"
        );
        ran
    }

    fn doctor(&self) -> Command {
        let mut command = self.command("doctor --json --weights=narrow_yunet.onnx");
        command.env("FACELOC_MODEL_DIR", self.0.path());
        command
    }
}

fn only_face(ran: Ran) -> Value {
    let faces = ran.expect(0).rows()[0]["faces"].as_array().unwrap().clone();
    assert_eq!(faces.len(), 1);
    faces[0].clone()
}

#[test]
fn a_named_gpu_gives_dlibs_boxes_without_a_trial_also_in_bands() {
    let machine = Machine::new();
    let ran = machine
        .command("detect --format=jsonl --device=gpu -v --upsample=1 face.png")
        .run();
    let ran = ran.expect(0).says(&["(gpu:0, wgpu, f32)"]);
    assert_eq!(boxes(&ran.rows()[0]), expected("face.png", 1));
    assert!(!machine.0.path().join("faceloc").exists());

    let ran = machine
        .command("detect --format=jsonl --device=gpu -v --gpu-memory=24 group.jpg")
        .run();
    assert_eq!(
        boxes(&ran.expect(0).says(&[" bands"]).rows()[0]),
        expected("group.jpg", 0)
    );
}

#[test]
fn the_chips_that_it_cuts_give_the_cpus_encodings_and_embeddings() {
    recognition_weights();
    let face_on = |flag: &str| {
        let mut command = detect([
            flag,
            "--model=cnn",
            "--precision=f32",
            "--encodings",
            "--encoder",
        ]);
        command.arg(tiny_encoder()).arg(fixture("face.png"));
        let ran = command.env("VK_DRIVER_FILES", VULKAN_DRIVER).run();
        assert!(!ran.err.contains("warning"), "{}", ran.err);
        only_face(ran)
    };
    let faces = ["--device=gpu", "--device=cpu"].map(face_on);
    let [found, expected] = faces
        .each_ref()
        .map(|face| serde_json::from_value::<Encoding>(face["encoding"].clone()).unwrap());
    assert!(found.distance(&expected) < 1e-4);
    let [found, expected] = faces
        .each_ref()
        .map(|face| serde_json::from_value::<Vec<f32>>(face["embedding"].clone()).unwrap());
    assert!(found.iter().zip(expected).map(|(a, b)| a * b).sum::<f32>() > 0.99999);
}

#[test]
fn dlibs_encoder_stays_in_f32_beside_a_detector_in_f16() {
    recognition_weights();
    let mut command = detect(["--device=gpu", "--precision=f16", "--encodings", "-v"]);
    let ran = command
        .arg(fixture("face.png"))
        .env("VK_DRIVER_FILES", VULKAN_DRIVER)
        .run();
    let ran = ran
        .expect(0)
        .says(&["(gpu:0, wgpu, f16)", "(gpu:0, wgpu, f32)"]);
    assert_eq!(boxes(&ran.rows()[0]), expected("face.png", 0));
}

#[test]
fn a_software_adapter_runs_only_if_its_kernels_are_named() {
    let machine = Machine::new();
    let search = |flags: &str| {
        let mut command = machine.search(flags);
        command
            .env("VK_DRIVER_FILES", faceloc_simulator::LAVAPIPE)
            .run()
    };
    machine
        .is_right(search("--kernels=wgpu"))
        .says(&["only imitates a GPU"]);
    search("--device=gpu")
        .expect(2)
        .says(&["gpu:0 cannot be used", "only imitates a GPU"]);
    let ran = machine.is_right(search("-v")).says(&["on the CPU"]);
    assert!(!ran.err.contains("warning"), "{}", ran.err);
}

#[test]
fn a_gpu_that_is_slower_than_the_cpu_is_tried_once_and_then_left_alone() {
    let machine = Machine::new();
    let first = machine.is_right(machine.search("").run());
    first.says(&[
        OPENING,
        "running on the CPU",
        "in its trial",
        "--device gpu:0",
        "gpu-trials.jsonl",
    ]);
    assert_eq!(machine.is_right(machine.search("").run()).err, "");

    fs::remove_file(machine.0.path().join("faceloc/gpu-trials.jsonl")).unwrap();
    machine
        .is_right(machine.search("").run())
        .says(&["in its trial"]);
}

#[test]
fn a_trial_that_has_crashed_is_not_repeated_by_any_command() {
    for (step, words) in [("starting", STARTING), ("opening", OPENING)] {
        let machine = Machine::new();
        let crashing = |mut command: Command| command.env("SIM_VULKAN_CRASH", step).run();
        crashing(machine.search("")).expect(CRASHED).says(&[words]);
        for flags in ["", "--cpus=1"] {
            let ran = machine.is_right(crashing(machine.search(flags)));
            ran.says(&[
                "warning: running on the CPU",
                "did not end",
                "update the graphics driver",
            ]);
        }
        let report = crashing(machine.command("doctor --weights=narrow_yunet.onnx"));
        assert!(report.expect(0).out.contains("did not end"));
        let report = &crashing(machine.doctor()).expect(0).rows()[0];
        assert_eq!(report["graphics"]["status"]["ok"], step == "opening");
        let bench = "bench --weights=narrow_yunet.onnx --sizes=64x64 --seconds=0.01";
        let report = crashing(machine.command(bench)).expect(0);
        assert!(report.out.contains("did not end"), "{report:#?}");
    }
}

#[test]
fn a_trial_that_is_interrupted_or_short_of_memory_is_repeated() {
    for (variable, value) in [
        ("SIM_VULKAN_INTERRUPT", "starting"),
        ("SIM_VULKAN_INTERRUPT", "opening"),
        ("SIM_VULKAN_LARGEST_ALLOCATION", "1000"),
    ] {
        let machine = Machine::new();
        let first = machine.search("").env(variable, value).output().unwrap();
        assert_eq!(first.status.success(), value == "1000");
        machine
            .is_right(machine.search("").run())
            .says(&["in its trial"]);
    }
}

#[test]
fn the_verdict_of_doctors_trial_is_used_also_while_another_process_has_the_lock() {
    let machine = Machine::new();
    machine.doctor().run().expect(0);
    let lock = fs::File::open(machine.0.path().join("faceloc/gpu-trials.lock")).unwrap();
    lock.lock().unwrap();
    let ran = machine
        .command("detect --weights=narrow_yunet.onnx face.png")
        .run();
    assert_eq!(ran.expect(0).err, "");
}

#[test]
fn without_a_place_for_the_verdict_there_is_no_trial_and_the_user_is_told() {
    let machine = Machine::new();
    let ran = machine
        .search("")
        .env("XDG_CACHE_HOME", fixture("face.png"))
        .run();
    let ran = machine
        .is_right(ran)
        .says(&["cannot be kept", "--device gpu"]);
    assert!(!ran.err.contains(STARTING));
}

#[test]
fn a_run_on_cuda_starts_no_graphics_driver_and_one_that_loses_cuda_goes_on_there() {
    let machine = Machine::new();
    for flags in ["-v", "-v --device=gpu"] {
        let ran = machine.is_right(machine.search(flags).libraries(&[DRIVER]).run());
        assert!(!ran.says(&["(cuda:0, "]).err.contains(STARTING));
    }
    let ran = machine
        .search("-v --device=gpu:1")
        .libraries(&[DRIVER])
        .run();
    machine.is_right(ran).says(&["(gpu:1, wgpu, f32)"]);
    let ran = machine.search("--device=gpu:2").libraries(&[DRIVER]).run();
    ran.expect(2).says(&[
        "there is no gpu:2",
        "gpu:0 (Simulated H100)",
        "gpu:1 (llvmpipe",
    ]);

    let ran = machine
        .search("--device=gpu")
        .libraries(&[DRIVER])
        .env("SIM_INIT_ERROR", "100")
        .run();
    machine
        .is_right(ran)
        .says(&["(gpu:0, wgpu, f32), because cuda failed"]);
}

/// Has `auto` take the GPU, as if it had won its trial.
fn with_a_won_trial(machine: &Machine) {
    machine.is_right(machine.search("").run());
    win_all_trials(&machine.0);
}

/// Changes each verdict that is stored in this `cache`.
pub fn win_all_trials(cache: &TempDir) {
    let path = cache.at("faceloc/gpu-trials.jsonl");
    let mut verdicts = String::new();
    for mut line in parse_rows(&fs::read_to_string(&path).unwrap().replace("\n\n", "\n")[1..]) {
        line["verdict"] = "passed".into();
        verdicts += &format!("{line}\n");
    }
    fs::write(path, verdicts).unwrap();
}

#[test]
fn a_gpu_that_is_lost_at_any_moment_costs_no_image() {
    let machine = Machine::new();
    with_a_won_trial(&machine);
    let many = "face.png ".repeat(60);
    machine
        .is_right(machine.search("-v").run())
        .says(&["(gpu:0, wgpu, f32)"]);
    for (submissions, in_wait) in [
        ("0", "0"),
        ("9", "1"),
        ("120", "0"),
        ("121", "1"),
        ("122", "1"),
        ("123", "0"),
    ] {
        let mut command = machine.search(&many);
        command
            .env("SIM_VULKAN_LOST_AFTER", submissions)
            .env("SIM_VULKAN_LOST_IN_WAIT", in_wait);
        let ran = machine
            .is_right(command.run())
            .says(&["running on the CPU", "the GPU was lost"]);
        assert_eq!(ran.rows().len(), 61);
    }
}

#[test]
fn shaders_that_do_not_compile_leave_the_work_to_the_cpu() {
    let machine = Machine::new();
    let search = |flags: &str| {
        machine
            .search(flags)
            .env("SIM_VULKAN_NO_SHADERS", "1")
            .run()
    };
    search("--device=gpu")
        .expect(2)
        .says(&["gpu:0 cannot be used", "does not compile"]);
    machine
        .is_right(search(""))
        .says(&[OPENING, "does not compile"]);
    let again = machine.is_right(search("")).says(&["does not compile"]);
    assert!(!again.err.contains(STARTING));
}

#[test]
fn a_gpu_that_refuses_memory_is_given_bands() {
    let machine = Machine::new();
    let mut command = machine.command("detect --format=jsonl --device=gpu -v group.jpg");
    let ran = command
        .env("SIM_VULKAN_LARGEST_ALLOCATION", (17 << 20).to_string())
        .run();
    let ran = ran.expect(0).says(&["MB left", " bands"]);
    assert_eq!(boxes(&ran.rows()[0]), expected("group.jpg", 0));
}

#[test]
fn doctor_lists_each_adapter_and_says_why_it_is_not_used() {
    let machine = Machine::new();
    let report = &machine.doctor().run().expect(0).rows()[0];
    let card = &report["cards"][0];
    assert_eq!(
        [&card["device"], &card["gpu"], &card["kind"]],
        ["gpu:0", "gpu:0", "discrete"]
    );
    let tiers = card["tiers"].as_array().unwrap();
    assert!(
        tiers.len() == 2 && tiers.iter().all(|tier| tier["ok"] == true),
        "{card}"
    );
    assert!(
        card["auto"]["detail"]
            .as_str()
            .unwrap()
            .contains("in its trial"),
        "{card}"
    );

    let ran = machine
        .doctor()
        .env("VK_DRIVER_FILES", faceloc_simulator::LAVAPIPE)
        .run();
    let report = &ran.expect(0).rows()[0];
    let graphics = &report["graphics"];
    assert_eq!(report["cards"], Value::Array(Vec::new()));
    assert_eq!(graphics["adapters"][0]["kind"], "software");
    assert!(graphics["status"]["ok"] == false && graphics["status"]["fix"].is_string());
}
