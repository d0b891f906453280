//! The real binary on a simulated driver. On each machine that users report, it has to end with the
//! right boxes and the right words.

use std::process::Command;

use faceloc_simulator::{
    CUDA_8, CUDA_10, CUDNN_7, CUDNN_9, CUDNN_9_11, CUDNN_9_ALONE, CUDNN_9_DAMAGED, DRIVER, NVJPEG,
    STUB, STUB_AS_DRIVER,
};

use crate::support::*;

// A card is its name, the two numbers of its compute capability, and its megabytes.
const GEFORCE_820M: &str = "GeForce 820M,2,1,1024";
const QUADRO_FX: &str = "Quadro FX 4800,1,3,1536";
const GTX_1080: &str = "GeForce GTX 1080,6,1,8192";
const V100: &str = "Tesla V100,7,0,16000";
const T4: &str = "Tesla T4,7,5,16000";

/// The device that `-v` names when no card is used.
const CPU: &str = "the CPU";

/// A simulated machine. Unless it is told otherwise, it has an H100.
#[derive(Clone, Debug)]
struct Machine {
    libraries: Vec<&'static str>,
    variables: Vec<(&'static str, String)>,
}

impl Machine {
    /// A machine with only these folders on its library search path.
    fn with(libraries: &[&'static str]) -> Self {
        Self {
            libraries: libraries.to_vec(),
            variables: Vec::new(),
        }
    }

    /// A machine with a current driver and nothing else.
    fn new() -> Self {
        Self::with(&[DRIVER])
    }

    /// Sets a variable of the environment. `faceloc_simulator` lists its own.
    fn set(mut self, variable: &'static str, value: impl ToString) -> Self {
        self.variables.push((variable, value.to_string()));
        self
    }

    fn cards(self, cards: &str) -> Self {
        self.set("SIM_CARDS", cards)
    }

    /// Sets the CUDA version that the driver reports, such as 11030 for 11.3.
    fn cuda(self, version: u32) -> Self {
        self.set("SIM_DRIVER", version)
    }

    /// Gives the machine a Kepler card, and one of the last drivers for that.
    fn gt_710(self) -> Self {
        self.cards("GeForce GT 710,3,5,1024").cuda(11030)
    }

    /// Makes a command run on this machine, and choose its device itself.
    fn host(&self, mut command: Command) -> Command {
        command
            .libraries(&self.libraries)
            .env_remove("FACELOC_DEVICE")
            .envs(self.variables.clone());
        command
    }

    fn detect(&self, flags: &[&str]) -> Command {
        self.host(detect(flags))
    }

    fn search_face(&self, flags: &[&str]) -> Ran {
        self.detect(flags).arg(fixture("face.png")).run()
    }

    /// Asserts that a search finds the face on `device`, with no warning.
    #[track_caller]
    fn runs_on(&self, device: &str) {
        self.check_search(&self.search_face(&["-v"]), device, 0);
    }

    /// Asserts that a search finds the face on `device`, after one warning that has these words.
    #[track_caller]
    fn falls_back_to(&self, device: &str, words: &[&str]) {
        self.check_search(&self.search_face(&["-v"]).says(words), device, 1);
    }

    #[track_caller]
    fn check_search(&self, ran: &Ran, device: &str, warnings: usize) {
        let story = format!("{self:?}: {}", ran.err);
        assert_eq!(ran.code, Some(0), "{story}");
        assert_eq!(boxes(&ran.rows()[0]), expected("face.png", 0), "{story}");
        assert!(ran.err.lines().last().unwrap().contains(device), "{story}");
        assert_eq!(ran.err.matches("warning:").count(), warnings, "{story}");
    }

    /// Asserts that a search with this flag cannot start, and gives these words and no row.
    #[track_caller]
    fn refuses(&self, flag: &str, words: &[&str]) {
        let ran = self.search_face(&[flag]).expect(2).says(words);
        assert_eq!(ran.out, "");
    }

    fn doctor(&self, flags: &[&str]) -> Ran {
        let mut command = self.host(faceloc());
        command.arg("doctor").args(flags).run().expect(0)
    }
}

#[test]
fn old_and_new_cards_run_on_their_own_tier() {
    Machine::with(&[DRIVER, CUDNN_7])
        .gt_710()
        .runs_on("GeForce GT 710 (cuda:0, sm30, f32)");
    for card in [
        "GRID K520,3,0,4096",
        "GeForce GTX 750 Ti,5,0,2048",
        GTX_1080,
    ] {
        Machine::new().cards(card).cuda(11020).runs_on("sm30");
    }
    Machine::new().cards(T4).cuda(11020).runs_on("sm75, f16");
    Machine::new()
        .cards("A card yet to come,17,3,99000")
        .cuda(19010)
        .runs_on("sm80, f16");
    Machine::new().runs_on("sm90, f16");
}

/// This release lacks the function by which cudarc would release a context.
#[test]
fn release_418_runs_the_f32_kernels() {
    for card in ["GeForce GT 750M,3,0,2048", GTX_1080, T4] {
        Machine::with(&[CUDA_10]).cards(card).runs_on("sm30");
    }
}

#[test]
fn an_old_driver_gets_advice_that_its_card_can_follow() {
    let for_laptops = "release 418 (CUDA 10.1), the last for Kepler in laptops";
    let for_kepler = "release 470 (CUDA 11.4), the last for Kepler";
    let for_later_cards = "release 418 (CUDA 10.1) or later";
    for (card, advice) in [
        ("GeForce GT 750M,3,0,2048", for_laptops),
        ("GeForce GTX 680MX,3,0,2048", for_laptops),
        ("Tesla K40m,3,5,12000", for_kepler),
        ("GeForce GTX 960M,5,0,2048", for_later_cards),
    ] {
        let machine = Machine::with(&[CUDA_10]).cards(card).cuda(10000);
        machine.falls_back_to(CPU, &["CUDA 10.0", advice]);
    }
}

/// Left to itself, cudarc would take the stub.
#[test]
fn a_stub_on_the_path_does_not_hide_the_driver() {
    for driver in [DRIVER, CUDA_10] {
        Machine::with(&[STUB, driver])
            .cards(GTX_1080)
            .runs_on("sm30");
    }
}

/// Containers often have no `libcuda.so`, so cudarc has to come to the end of its list.
#[cfg(unix)]
#[test]
fn a_driver_needs_only_its_versioned_name() {
    let folder = empty_folder();
    let name = "libcuda.so.1";
    std::os::unix::fs::symlink(format!("{DRIVER}/{name}"), folder.path().join(name)).unwrap();
    Machine::new()
        .set(LIBRARY_PATH, folder.path().display())
        .cards(GTX_1080)
        .runs_on("sm30");
}

/// Left to itself, cudarc would load either of these.
#[cfg(windows)]
#[test]
fn no_library_is_loaded_from_the_working_folder() {
    let machine = Machine::new().cards(GTX_1080);
    let search_beside = |file: &str| {
        let folder = empty_folder();
        let stray = format!("{}/{file}", faceloc_simulator::STRAY);
        std::fs::copy(built(&stray), folder.path().join(file)).unwrap();
        let mut command = machine.detect(&["-v"]);
        command.arg(fixture("face.png")).current_dir(&folder).run()
    };
    machine.check_search(&search_beside("nvcuda.dll"), "sm30", 0);
    let ran = search_beside("cuda.dll").says(&["cuda.dll would be loaded in place of nvcuda.dll"]);
    machine.check_search(&ran, CPU, 1);
}

#[test]
fn a_card_that_is_too_old_is_called_so() {
    let nvs_5200m = "NVS 5200M,2,1,1024";
    for card in [GEFORCE_820M, nvs_5200m, QUADRO_FX] {
        let (name, _) = card.split_once(',').unwrap();
        let machine = Machine::with(&[CUDA_8]).cards(card).cuda(6050);
        machine.falls_back_to(CPU, &[name, "is too old"]);
    }
    Machine::new()
        .cards(&format!("{nvs_5200m};{GTX_1080}"))
        .runs_on("cuda:1, sm30");
}

#[test]
fn cudnn_is_never_required() {
    Machine::new().cards(V100).runs_on("sm30");
    Machine::with(&[DRIVER, CUDNN_9])
        .cards(V100)
        .falls_back_to("sm30", &["cudnn failed", "not supported on this card"]);
}

#[test]
fn a_cudnn_that_would_fail_or_abort_is_not_called() {
    for (cudnn, reason, fix) in [
        (
            CUDNN_9_11,
            "cuDNN 9.11 needs compute capability 7.5",
            "install cuDNN 9.10",
        ),
        (CUDNN_7, "cuDNN 7.6 is installed", "install cuDNN 9.10"),
        (CUDNN_9_ALONE, "needs cuBLASLt 12", "install cuBLAS"),
        (
            CUDNN_9_DAMAGED,
            "cuDNN 9.10 has no cudnnCreate",
            "install cuDNN 9",
        ),
    ] {
        let machine = Machine::with(&[DRIVER, cudnn]).cards(V100);
        machine.runs_on("sm30");
        machine.refuses("--kernels=cudnn", &[reason, fix]);
    }
    Machine::with(&[DRIVER, CUDNN_9_11])
        .cards(T4)
        .refuses("--kernels=cudnn", &["cuDNN status 3003"]);
}

/// Left to itself, cudarc would take `libcudnn.so`, which is cuDNN 7 here. Only the simulated
/// cuDNN 9 answers with a status.
#[test]
fn an_older_cudnn_on_the_path_does_not_hide_cudnn_9() {
    Machine::with(&[DRIVER, CUDNN_7, CUDNN_9])
        .cards(V100)
        .refuses("--kernels=cudnn", &["cuDNN status 3003"]);
}

#[test]
fn a_swapped_card_meets_nothing_stale() {
    let home = empty_folder();
    let machine = || {
        Machine::new()
            .set("XDG_CACHE_HOME", home.path().display())
            .set("HOME", home.path().display())
    };
    machine().gt_710().runs_on("GT 710");
    machine().cards(QUADRO_FX).falls_back_to(CPU, &["too old"]);
    machine().cards(GTX_1080).runs_on("GTX 1080");
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}

/// cudarc would panic at the first call of a missing function.
#[test]
fn a_driver_that_lacks_functions_is_explained() {
    let words = if cfg!(windows) {
        ["has no cuDriverGetVersion", "nvcuda.dll"]
    } else {
        ["libcuda.so has no cuDriverGetVersion", "stubs folder"]
    };
    Machine::with(&[STUB_AS_DRIVER]).falls_back_to(CPU, &words);

    let old = || Machine::with(&[CUDA_8]).cards(GTX_1080);
    old()
        .cuda(8000)
        .falls_back_to(CPU, &["CUDA 8.0", "update the NVIDIA driver"]);
    old()
        .cuda(13000)
        .falls_back_to(CPU, &["has no cuFuncSetAttribute"]);
}

#[test]
fn a_driver_that_cannot_start_is_explained() {
    let failing_with = |code: u32| Machine::new().set("SIM_INIT_ERROR", code);
    failing_with(35).falls_back_to(CPU, &["error 35", "update the NVIDIA driver"]);
    failing_with(100).falls_back_to(CPU, &["error 100", "nvidia-smi"]);
    failing_with(802).falls_back_to(
        CPU,
        &["error 802", "is not running", "nvidia-fabricmanager"],
    );
    failing_with(803).falls_back_to(CPU, &["error 803", "restart"]);
    // A later driver may have a code that cudarc does not list.
    failing_with(950).falls_back_to(CPU, &["error 950 in cuInit: unknown error"]);
    Machine::new()
        .set("CUDA_VISIBLE_DEVICES", "")
        .falls_back_to(CPU, &["CUDA_VISIBLE_DEVICES is \"\""]);
}

#[test]
fn kernels_that_do_not_load_launch_or_compute_are_passed_over() {
    for (variable, code, reason) in [
        ("SIM_LOAD_ERROR", 209, "no kernel image"),
        ("SIM_LOAD_ERROR", 222, "unsupported toolchain"),
        ("SIM_LAUNCH_ERROR", 98, "invalid device function"),
        ("SIM_LAUNCH_ERROR", -1, "self-test failed"),
    ] {
        let machine = Machine::new().set(variable, code);
        machine.falls_back_to(CPU, &[reason, "Fix: update the NVIDIA driver"]);
        machine
            .set("SIM_BROKEN_FROM", 75)
            .falls_back_to("sm30", &["sm90 failed", reason]);
    }
}

#[test]
fn a_device_that_is_insisted_on_fails_with_its_reason() {
    Machine::new().cards("First,6,1,99;Second,7,5,99").refuses(
        "--device=cuda:2",
        &["the devices are cuda:0 (First), cuda:1 (Second)"],
    );
    Machine::new()
        .set("SIM_INIT_ERROR", 803)
        .refuses("--device=cuda", &["error 803"]);
    Machine::new()
        .cards(GEFORCE_820M)
        .refuses("--device=cuda", &["too old"]);
}

#[test]
fn kernels_that_are_insisted_on_fail_with_their_reason() {
    Machine::new()
        .cards(GTX_1080)
        .refuses("--kernels=sm80", &["needs compute capability 8.0"]);
    Machine::new()
        .set("SIM_LAUNCH_ERROR", 98)
        .set("SIM_BROKEN_FROM", 90)
        .refuses("--kernels=sm90", &["invalid device function"]);
    let soon_lost = Machine::new().set("SIM_LOST_AFTER", 1);
    soon_lost.refuses("--kernels=sm30", &["error 719"]);
    soon_lost
        .set("SIM_LOST_ERROR", 702)
        .refuses("--kernels=sm30", &["timed out. Fix: restart this process"]);
}

#[test]
fn a_lost_device_loses_and_repeats_no_image() {
    let names: Vec<String> = (0..8).map(|number| format!("{number}.png")).collect();
    let folder = folder_of(&names);
    let machine = Machine::new().cards(GTX_1080).set("SIM_LOST_AFTER", 3);
    let ran = machine
        .host(detect(&names))
        .current_dir(folder.path())
        .run()
        .expect(0)
        .says(&["running on the CPU", "error 719"]);
    assert_eq!(ran.paths(), names);
    assert_eq!(ran.err.lines().count(), 1);
    for row in ran.rows() {
        assert_eq!(boxes(&row), expected("face.png", 0));
    }
}

/// Asserts that a tall image is searched in several bands, with at most this much of the card's
/// memory.
#[track_caller]
fn searches_in_bands(machine: Machine, flag: &str, most_megabytes: usize) {
    let folder = empty_folder();
    let log_file = folder.path().join("log");
    let mut command = machine.set("SIM_LOG", log_file.display()).detect(&[flag]);
    let ran = command.arg(fixture("strip.jpg")).run().expect(0);
    assert_eq!(boxes(&ran.rows()[0]), expected("strip.jpg", 0));
    assert!(!ran.err.contains("warning"), "{}", ran.err);

    let log = std::fs::read_to_string(log_file).unwrap();
    let logged = |name: &str| -> usize {
        let value = log.lines().find_map(|line| line.strip_prefix(name));
        value.unwrap().trim().parse().unwrap()
    };
    assert!(logged("peak") <= most_megabytes << 20, "{log}");
    assert!(logged("searches") > 2, "{log}");
}

#[test]
fn short_memory_means_bands() {
    let machine = Machine::new().gt_710();
    searches_in_bands(machine.clone(), "--gpu-memory=14", 14);
    searches_in_bands(machine.set("SIM_LARGEST_ALLOCATION", 6_000_000), "-v", 7);
}

#[test]
fn images_that_do_not_fit_in_bands_run_on_the_cpu() {
    let machine = Machine::new().gt_710();
    let files = ["group.jpg", "group.jpg", "face.png"].map(fixture);
    let search = |flags: &[&str]| machine.detect(flags).args(&files).run();
    let ran =
        search(&["--gpu-memory=12"])
            .expect(0)
            .says(&["run on the CPU", "800×450", "--gpu-memory"]);
    assert_eq!(boxes(&ran.rows()[1]), expected("group.jpg", 0));
    assert_eq!(boxes(&ran.rows()[2]), expected("face.png", 0));
    assert_eq!(ran.err.lines().count(), 1);

    search(&["--gpu-memory=12", "--device=cuda"])
        .expect(1)
        .says(&["do not fit"]);
}

#[test]
fn a_full_card_is_explained() {
    Machine::new()
        .cards("Full,6,1,0")
        .falls_back_to(CPU, &["out of memory", "close other programs"]);
}

#[test]
fn a_passing_shortage_goes_unnoticed() {
    Machine::new()
        .cards(GTX_1080)
        .set("SIM_REFUSALS", 1)
        .runs_on("sm30");
}

#[test]
fn the_card_decodes_sound_jpegs_and_leaves_the_others_to_the_cpu() {
    let folder = empty_folder();
    let damaged = folder.path().join("damaged.jpg");
    let mut bytes = std::fs::read(fixture("edge.jpg")).unwrap();
    let middle = bytes.len() / 2;
    bytes.drain(middle..middle + 1000);
    std::fs::write(&damaged, bytes).unwrap();

    let machine = Machine::new().cards(GTX_1080);
    let search = |flags: &[&str]| {
        let mut command = machine.detect(&["--device=cuda", "--threshold=-2", "-v"]);
        command.args(flags).arg(fixture("edge.jpg")).arg(&damaged);
        command.run().expect(0)
    };
    let on_card = search(&[]);
    let on_cpu = search(&["--decoder=cpu"]);
    assert_eq!(on_card.rows(), on_cpu.rows());
    assert!(on_card.rows()[1]["warning"].is_string(), "{}", on_card.out);

    let left_to_cpu: Vec<&str> = on_card
        .err
        .lines()
        .filter(|line| line.contains("decoded on the CPU"))
        .collect();
    assert_eq!(left_to_cpu.len(), 1, "{}", on_card.err);
    assert!(left_to_cpu[0].contains("damaged.jpg"), "{}", on_card.err);
}

#[test]
fn kernels_that_decode_wrongly_give_way_to_the_cpu_decoder() {
    let machine = Machine::new()
        .cards(GTX_1080)
        .set("SIM_IDLE_KERNEL", "jpeg_samples");
    for (flags, warnings) in [(&[][..], 1), (&["--decoder=cpu"], 0)] {
        let mut command = machine.detect(&["--device=cuda"]);
        let ran = command.args(flags).arg(fixture("edge.jpg")).run().expect(0);
        assert_eq!(boxes(&ran.rows()[0]), expected("edge.jpg", 0));
        let warning = "decoding on the CPU: the self-test failed";
        assert_eq!(ran.err.matches(warning).count(), warnings, "{}", ran.err);
    }
}

#[test]
fn nvjpeg_gives_way_to_the_cpu_decoder() {
    // Only a decoder that cannot start is worth a warning.
    for (function, warnings) in [
        ("nvjpegCreateSimple", 1),
        ("nvjpegGetImageInfo", 0),
        ("nvjpegDecodeJpegDevice", 0),
    ] {
        let ran = Machine::with(&[DRIVER, NVJPEG])
            .cards(GTX_1080)
            .set("SIM_NVJPEG_FAILS", function)
            .detect(&["--decoder=nvjpeg", "--device=cuda"])
            .arg(fixture("edge.jpg"))
            .run()
            .expect(0)
            .says(&[&format!("the simulated {function} fails")]);
        assert_eq!(boxes(&ran.rows()[0]), expected("edge.jpg", 0), "{function}");
        let warning = "decoding on the CPU";
        assert_eq!(ran.err.matches(warning).count(), warnings, "{}", ran.err);
    }
}

#[cfg(unix)]
#[test]
fn only_a_driver_that_is_there_is_warned_about() {
    // This machine may have a real driver. With its cards hidden, that has to be warned about too.
    let system_libraries = Command::new("/sbin/ldconfig").arg("-p").run().out;
    let has_real_driver = system_libraries.contains("libcuda.so");
    for (libraries, device, is_warned) in [
        (&[][..], "auto", has_real_driver),
        (&[DRIVER], "auto", true),
        (&[STUB_AS_DRIVER], "auto", true),
        (&[DRIVER], "cpu", false),
    ] {
        let machine = Machine::with(libraries).set("CUDA_VISIBLE_DEVICES", "");
        let ran = machine.search_face(&["--device", device]).expect(0);
        assert_eq!(
            ran.err.lines().count(),
            usize::from(is_warned),
            "{libraries:?}, {device}: {}",
            ran.err
        );
    }
}

#[test]
fn doctor_gives_each_tiers_verdict_and_fix() {
    let ran = Machine::with(&[DRIVER, CUDNN_7])
        .set("SIM_LAUNCH_ERROR", 98)
        .set("SIM_BROKEN_FROM", 90)
        .set("CUDA_VISIBLE_DEVICES", 0)
        .doctor(&["--json"]);
    let report = &ran.rows()[0];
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
    assert_eq!(tiers[0]["fix"], "update the NVIDIA driver");
    assert_eq!(report["auto"]["kernels"], "sm80");
    assert_eq!(report["cuda_visible_devices"], "0");
    assert_eq!(report["weights"]["ok"], true);
}

#[test]
fn doctor_explains_an_old_driver_and_missing_weights() {
    let home = empty_folder();
    let ran = Machine::with(&[CUDA_8])
        .cards(GTX_1080)
        .cuda(8000)
        .set("FACELOC_MODEL_DIR", "")
        .set("XDG_CACHE_HOME", home.path().display())
        .doctor(&[]);
    let driver = if cfg!(windows) {
        "installed, CUDA version 8.0"
    } else {
        "cuda8/libcuda.so, CUDA version 8.0"
    };
    let card = "GTX 1080, compute capability 6.1";
    for part in [driver, card, "release 418", "models fetch", "the CPU ("] {
        assert!(ran.out.contains(part), "no {part:?} in {}", ran.out);
    }
}
