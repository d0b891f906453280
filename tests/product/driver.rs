//! The real binary on a simulated driver: each machine that users report ends with the right boxes and the right words.

use std::process::Command;

use faceloc_simulator::{
    CUDA_8, CUDA_10, CUDNN_7, CUDNN_9, CUDNN_9_11, CUDNN_9_ALONE, DRIVER, NVJPEG, STUB,
    STUB_AS_DRIVER,
};

use crate::support::*;

const GT_710: &str = "SIM_CARDS=GeForce GT 710,3,5,1024|SIM_DRIVER=11030";
const GTX_1080: &str = "SIM_CARDS=GeForce GTX 1080,6,1,8192";
const V100: &str = "SIM_CARDS=Tesla V100,7,0,16000";

/// `command` with only these library folders, and settings as `NAME=value|NAME=value`.
fn on(mut command: Command, libraries: &[&str], settings: &str) -> Command {
    command.libraries(libraries).env_remove("FACELOC_DEVICE");
    command.envs(
        settings
            .split('|')
            .filter_map(|setting| setting.split_once('=')),
    );
    command
}

/// Searches the face, and checks the boxes, what ran, and the one warning, or that there is none.
#[track_caller]
fn check(libraries: &[&str], settings: &str, running: &str, warning: &[&str]) {
    let ran = on(detect(["-v"]), libraries, settings)
        .arg(fixture("face.png"))
        .run()
        .expect(0)
        .says(warning);
    assert_eq!(boxes(&ran.rows()[0]), expected("face.png", 0), "{settings}");
    assert!(
        ran.err.lines().last().unwrap().contains(running),
        "{settings}: {}",
        ran.err
    );
    assert_eq!(
        ran.err.matches("warning:").count(),
        usize::from(!warning.is_empty()),
        "{settings}: {}",
        ran.err
    );
}

#[test]
fn old_and_new_cards_run_on_their_own_tier() {
    check(
        &[DRIVER, CUDNN_7],
        GT_710,
        "GeForce GT 710 (cuda:0, sm30, f32)",
        &[],
    );
    for card in [
        "GRID K520,3,0,4096",
        "GeForce GTX 750 Ti,5,0,2048",
        "GeForce GTX 1080,6,1,8192",
    ] {
        check(
            &[DRIVER],
            &format!("SIM_CARDS={card}|SIM_DRIVER=11020"),
            "sm30",
            &[],
        );
    }
    check(
        &[DRIVER],
        "SIM_CARDS=Tesla T4,7,5,16000|SIM_DRIVER=11020",
        "sm75, f16",
        &[],
    );
    check(
        &[DRIVER],
        "SIM_CARDS=A card yet to come,17,3,99000|SIM_DRIVER=19010",
        "sm80, f16",
        &[],
    );
    check(&[DRIVER], "", "sm90, f16", &[]);
}

#[test]
fn release_418_runs_the_f32_kernels() {
    for card in [
        "GeForce GT 750M,3,0,2048",
        "GeForce GTX 1080,6,1,8192",
        "Tesla T4,7,5,16000",
    ] {
        check(&[CUDA_10], &format!("SIM_CARDS={card}"), "sm30", &[]);
    }
}

#[test]
fn an_old_driver_gets_advice_that_its_card_can_follow() {
    for (card, advice) in [
        (
            "GeForce GT 750M,3,0,2048",
            "release 418 (CUDA 10.1), the last for Kepler in laptops",
        ),
        (
            "GeForce GTX 680MX,3,0,2048",
            "release 418 (CUDA 10.1), the last for Kepler in laptops",
        ),
        (
            "Tesla K40m,3,5,12000",
            "release 470 (CUDA 11.4), the last for Kepler",
        ),
        (
            "GeForce GTX 960M,5,0,2048",
            "release 418 (CUDA 10.1) or later",
        ),
    ] {
        check(
            &[CUDA_10],
            &format!("SIM_CARDS={card}|SIM_DRIVER=10000"),
            "the CPU",
            &["CUDA 10.0", advice],
        );
    }
}

#[test]
fn a_stub_on_the_path_does_not_hide_the_driver() {
    check(&[STUB, DRIVER], GTX_1080, "sm30", &[]);
}

#[test]
fn a_card_that_is_too_old_is_called_so() {
    for card in [
        "GeForce 820M,2,1,1024",
        "NVS 5200M,2,1,1024",
        "Quadro FX 4800,1,3,1536",
    ] {
        check(
            &[CUDA_8],
            &format!("SIM_CARDS={card}|SIM_DRIVER=6050"),
            "the CPU",
            &[card.split(',').next().unwrap(), "is too old"],
        );
    }
    check(
        &[DRIVER],
        "SIM_CARDS=NVS 5200M,2,1,1024;GeForce GTX 1080,6,1,8192",
        "cuda:1, sm30",
        &[],
    );
}

#[test]
fn cudnn_is_never_required() {
    check(&[DRIVER], V100, "sm30", &[]);
    check(
        &[DRIVER, CUDNN_9],
        V100,
        "sm30",
        &["cudnn failed", "not supported on this card"],
    );
}

#[test]
fn a_cudnn_that_would_fail_or_abort_is_not_called() {
    for (libraries, words) in [
        (
            &[DRIVER, CUDNN_9_11][..],
            [
                "cuDNN 9.11 needs compute capability 7.5",
                "install cuDNN 9.10",
            ],
        ),
        (
            &[DRIVER, CUDNN_7],
            ["cuDNN 7.6 is installed", "install cuDNN 9.10"],
        ),
        (
            &[DRIVER, CUDNN_9_ALONE],
            ["needs cuBLASLt 12", "install cuBLAS"],
        ),
    ] {
        check(libraries, V100, "sm30", &[]);
        on(detect(["--kernels=cudnn"]), libraries, V100)
            .arg(fixture("face.png"))
            .run()
            .expect(2)
            .says(&words);
    }
    let mut on_turing = on(
        detect(["--kernels=cudnn"]),
        &[DRIVER, CUDNN_9_11],
        "SIM_CARDS=Tesla T4,7,5,16000",
    );
    on_turing
        .arg(fixture("face.png"))
        .run()
        .expect(2)
        .says(&["cuDNN status 3003"]);
}

#[test]
fn a_swapped_card_meets_nothing_stale() {
    let cache = empty_folder();
    for (card, running) in [
        (GT_710, "GT 710"),
        ("SIM_CARDS=Quadro FX 4800,1,3,1536", "the CPU"),
        (GTX_1080, "GTX 1080"),
    ] {
        let settings = format!("{card}|XDG_CACHE_HOME={0}|HOME={0}", cache.path().display());
        check(
            &[DRIVER],
            &settings,
            running,
            if running == "the CPU" {
                &["too old"]
            } else {
                &[]
            },
        );
    }
    assert_eq!(cache.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_driver_that_cannot_start_is_explained() {
    let words = if cfg!(windows) {
        ["has no cuDriverGetVersion", "nvcuda.dll"]
    } else {
        ["libcuda.so has no cuDriverGetVersion", "stubs folder"]
    };
    check(&[STUB_AS_DRIVER], "", "the CPU", &words);
    check(
        &[CUDA_8],
        &format!("{GTX_1080}|SIM_DRIVER=8000"),
        "the CPU",
        &["CUDA 8.0", "update the NVIDIA driver"],
    );
    check(
        &[CUDA_8],
        &format!("{GTX_1080}|SIM_DRIVER=13000"),
        "the CPU",
        &["has no cuFuncSetAttribute"],
    );
    check(
        &[DRIVER],
        "SIM_INIT_ERROR=35",
        "the CPU",
        &["error 35", "update the NVIDIA driver"],
    );
    check(
        &[DRIVER],
        "SIM_INIT_ERROR=100",
        "the CPU",
        &["error 100", "nvidia-smi"],
    );
    check(
        &[DRIVER],
        "SIM_INIT_ERROR=802",
        "the CPU",
        &["error 802", "is not running", "nvidia-fabricmanager"],
    );
    check(
        &[DRIVER],
        "SIM_INIT_ERROR=803",
        "the CPU",
        &["error 803", "restart"],
    );
    check(
        &[DRIVER],
        "CUDA_VISIBLE_DEVICES=",
        "the CPU",
        &["CUDA_VISIBLE_DEVICES is \"\""],
    );
}

#[test]
fn kernels_that_do_not_load_launch_or_compute_are_passed_over() {
    for (failure, words) in [
        ("SIM_LOAD_ERROR=209", "no kernel image"),
        ("SIM_LOAD_ERROR=222", "unsupported toolchain"),
        ("SIM_LAUNCH_ERROR=98", "invalid device function"),
        ("SIM_LAUNCH_ERROR=-1", "self-test failed"),
    ] {
        check(
            &[DRIVER],
            failure,
            "the CPU",
            &[words, "Fix: update the NVIDIA driver"],
        );
        check(
            &[DRIVER],
            &format!("{failure}|SIM_BROKEN_FROM=75"),
            "sm30",
            &["sm90 failed", words],
        );
    }
}

#[test]
fn what_is_insisted_on_fails_with_its_reason() {
    for (flag, settings, words) in [
        (
            "--device=cuda:2",
            "SIM_CARDS=First,6,1,99;Second,7,5,99",
            "the devices are cuda:0 (First), cuda:1 (Second)",
        ),
        ("--device=cuda", "SIM_INIT_ERROR=803", "error 803"),
        (
            "--device=cuda",
            "SIM_CARDS=GeForce 820M,2,1,1024",
            "too old",
        ),
        ("--kernels=sm80", GTX_1080, "needs compute capability 8.0"),
        (
            "--kernels=sm90",
            "SIM_LAUNCH_ERROR=98|SIM_BROKEN_FROM=90",
            "invalid device function",
        ),
        ("--kernels=sm30", "SIM_LOST_AFTER=1", "error 719"),
        (
            "--kernels=sm30",
            "SIM_LOST_AFTER=1|SIM_LOST_ERROR=702",
            "timed out. Fix: restart this process",
        ),
    ] {
        assert_eq!(
            on(detect([flag]), &[DRIVER], settings)
                .arg(fixture("face.png"))
                .run()
                .expect(2)
                .says(&[words])
                .out,
            ""
        );
    }
}

#[test]
fn a_lost_device_loses_and_repeats_no_image() {
    let names: Vec<String> = (0..8).map(|number| format!("{number}.png")).collect();
    let folder = folder_of(&names);
    let mut command = on(
        detect(&names),
        &[DRIVER],
        &format!("{GTX_1080}|SIM_LOST_AFTER=3"),
    );
    let ran = command
        .current_dir(folder.path())
        .run()
        .expect(0)
        .says(&["running on the CPU", "error 719"]);
    assert_eq!((ran.paths(), ran.err.lines().count()), (names, 1));
    assert!(
        ran.rows()
            .iter()
            .all(|row| boxes(row) == expected("face.png", 0))
    );
}

#[test]
fn short_memory_means_bands_and_then_the_cpu() {
    let folder = empty_folder();
    let log = folder.path().join("log");
    for (flag, settings, most) in [
        ("--gpu-memory=14", "", 14 << 20),
        ("-v", "SIM_LARGEST_ALLOCATION=6000000", 7 << 20),
    ] {
        let settings = format!("{GT_710}|{settings}|SIM_LOG={}", log.display());
        let ran = on(detect([flag]), &[DRIVER], &settings)
            .arg(fixture("strip.jpg"))
            .run()
            .expect(0);
        let counts: Vec<usize> = std::fs::read_to_string(&log)
            .unwrap()
            .split_whitespace()
            .filter_map(|word| word.parse().ok())
            .collect();
        assert!(
            counts[0] <= most && counts[1] > 2 && !ran.err.contains("warning"),
            "peak and searches {counts:?}: {}",
            ran.err
        );
        assert_eq!(boxes(&ran.rows()[0]), expected("strip.jpg", 0));
    }
    let files = ["group.jpg", "group.jpg", "face.png"].map(fixture);
    let ran = on(detect(["--gpu-memory=12"]), &[DRIVER], GT_710)
        .args(&files)
        .run()
        .expect(0)
        .says(&["run on the CPU", "800×450", "--gpu-memory"]);
    assert_eq!(
        (
            boxes(&ran.rows()[1]),
            boxes(&ran.rows()[2]),
            ran.err.lines().count()
        ),
        (expected("group.jpg", 0), expected("face.png", 0), 1)
    );
    on(
        detect(["--gpu-memory=12", "--device=cuda"]),
        &[DRIVER],
        GT_710,
    )
    .args(&files)
    .run()
    .expect(1)
    .says(&["do not fit"]);
    check(
        &[DRIVER],
        "SIM_CARDS=Full,6,1,0",
        "the CPU",
        &["out of memory", "close other programs"],
    );
}

#[test]
fn a_passing_shortage_goes_unnoticed() {
    check(
        &[DRIVER],
        &format!("{GTX_1080}|SIM_REFUSALS=1"),
        "sm30",
        &[],
    );
}

#[test]
fn the_card_decodes_sound_jpegs_and_leaves_the_others_to_the_cpu() {
    let folder = empty_folder();
    let mut bytes = std::fs::read(fixture("edge.jpg")).unwrap();
    let middle = bytes.len() / 2;
    let damaged = folder.path().join("damaged.jpg");
    bytes.drain(middle..middle + 1000);
    std::fs::write(&damaged, bytes).unwrap();
    let search = |flags: &[&str]| {
        let mut command = on(
            detect(["--device=cuda", "--threshold=-2", "-v"]),
            &[DRIVER],
            GTX_1080,
        );
        command
            .args(flags)
            .arg(fixture("edge.jpg"))
            .arg(&damaged)
            .run()
            .expect(0)
    };
    let own = search(&[]);
    let on_cpu = search(&["--decoder=cpu"]);
    assert!(
        own.rows() == on_cpu.rows() && own.rows()[1]["warning"].is_string(),
        "{}",
        own.out
    );
    let left: Vec<&str> = own
        .err
        .lines()
        .filter(|line| line.contains("decoded on the CPU"))
        .collect();
    assert!(
        matches!(left[..], [line] if line.contains("damaged.jpg")),
        "{}",
        own.err
    );
}

#[test]
fn kernels_that_decode_wrongly_give_way_to_the_cpu_decoder() {
    for (flags, warnings) in [(&[][..], 1), (&["--decoder=cpu"], 0)] {
        let settings = format!("{GTX_1080}|SIM_IDLE_KERNEL=jpeg_samples");
        let mut command = on(detect(["--device=cuda"]), &[DRIVER], &settings);
        let ran = command.args(flags).arg(fixture("edge.jpg")).run().expect(0);
        assert_eq!(boxes(&ran.rows()[0]), expected("edge.jpg", 0));
        assert_eq!(
            ran.err
                .matches("decoding on the CPU: the self-test failed")
                .count(),
            warnings,
            "{}",
            ran.err
        );
    }
}

#[test]
fn nvjpeg_gives_way_to_the_cpu_decoder() {
    for (function, warnings) in [
        ("nvjpegCreateSimple", 1),
        ("nvjpegGetImageInfo", 0),
        ("nvjpegDecodeJpegDevice", 0),
    ] {
        let settings = format!("{GTX_1080}|SIM_NVJPEG_FAILS={function}");
        let mut command = on(
            detect(["--decoder=nvjpeg", "--device=cuda"]),
            &[DRIVER, NVJPEG],
            &settings,
        );
        let ran = command
            .arg(fixture("edge.jpg"))
            .run()
            .expect(0)
            .says(&[&format!("the simulated {function} fails")]);
        assert_eq!(boxes(&ran.rows()[0]), expected("edge.jpg", 0), "{function}");
        assert_eq!(
            ran.err.matches("decoding on the CPU").count(),
            warnings,
            "{}",
            ran.err
        );
    }
}

#[cfg(unix)]
#[test]
fn only_a_driver_that_is_there_is_warned_about() {
    // This machine may have a real driver. With its cards hidden, that has to be warned about too.
    let installed = Command::new("/sbin/ldconfig")
        .arg("-p")
        .run()
        .out
        .contains("libcuda.so");
    for (libraries, device, warned) in [
        (&[][..], "auto", installed),
        (&[DRIVER], "auto", true),
        (&[STUB_AS_DRIVER], "auto", true),
        (&[DRIVER], "cpu", false),
    ] {
        let mut command = on(
            detect(["--device", device]),
            libraries,
            "CUDA_VISIBLE_DEVICES=",
        );
        let ran = command.arg(fixture("face.png")).run().expect(0);
        assert_eq!(
            ran.err.lines().count(),
            usize::from(warned),
            "{libraries:?}, {device}: {}",
            ran.err
        );
    }
}

#[test]
fn doctor_gives_each_verdict_and_fix() {
    let doctor = |libraries: &[&str], settings: &str, flags: &[&str]| {
        on(faceloc(), libraries, settings)
            .arg("doctor")
            .args(flags)
            .run()
            .expect(0)
    };
    let report = &doctor(
        &[DRIVER, CUDNN_7],
        "SIM_LAUNCH_ERROR=98|SIM_BROKEN_FROM=90|CUDA_VISIBLE_DEVICES=0",
        &["--json"],
    )
    .rows()[0];
    let tiers = report["cards"][0]["tiers"].as_array().unwrap();
    let verdicts: Vec<_> = tiers
        .iter()
        .map(|tier| (tier["kernels"].as_str().unwrap(), tier["ok"] == true))
        .collect();
    assert_eq!(
        verdicts,
        [
            ("sm90", false),
            ("sm80", true),
            ("sm75", true),
            ("cudnn", false),
            ("sm30", true)
        ]
    );
    assert_eq!(
        (&report["auto"]["kernels"], &report["cuda_visible_devices"]),
        (&"sm80".into(), &"0".into())
    );
    assert_eq!(
        (&tiers[0]["fix"], &report["weights"]["ok"]),
        (&"update the NVIDIA driver".into(), &true.into())
    );

    let home = empty_folder();
    let settings = format!(
        "{GTX_1080}|SIM_DRIVER=8000|FACELOC_MODEL_DIR=|XDG_CACHE_HOME={}",
        home.path().display()
    );
    let text = doctor(&[CUDA_8], &settings, &[]).out;
    for part in [
        if cfg!(windows) {
            "installed, CUDA version 8.0"
        } else {
            "cuda8/libcuda.so, CUDA version 8.0"
        },
        "GTX 1080, compute capability 6.1",
        "release 418",
        "models fetch",
        "the CPU (",
    ] {
        assert!(text.contains(part), "no {part:?} in {text}");
    }
}
