//! The library inside other programs: called from a pool's workers, and with little memory left.

use std::process::Command;
use std::sync::Mutex;

use faceloc::{Device, Model};
use rayon::prelude::*;

use crate::support::*;

/// Runs the calling test again in a process of its own, on the simulated driver. Returns true
/// in that process.
fn on_simulated_card(settings: &[(&str, &str)]) -> bool {
    if std::env::var_os("SIM_CARDS").is_some() {
        return true;
    }
    let this = std::env::current_exe().unwrap();
    let mut command = Command::new(if cfg!(windows) {
        this.as_os_str()
    } else {
        "timeout".as_ref()
    });
    if !cfg!(windows) {
        command.arg("120").arg(this);
    }
    command.args(["--exact", std::thread::current().name().unwrap()]);
    command
        .libraries(&[faceloc_simulator::DRIVER])
        .env("SIM_CARDS", "GeForce GTX 1080,6,1,8192");
    command
        .env("FACELOC_MODEL_DIR", weights().parent().unwrap())
        .env_remove("FACELOC_DEVICE");
    assert!(
        command
            .envs(settings.iter().copied())
            .run()
            .expect(0)
            .out
            .contains("1 passed")
    );
    false
}

fn in_a_pool(call: impl Fn() -> Vec<faceloc::Face> + Sync) {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(3)
        .build()
        .unwrap();
    let counts: Vec<usize> = pool.install(|| {
        (0..8)
            .into_par_iter()
            .with_max_len(1)
            .map(|_| call().len())
            .collect()
    });
    assert_eq!(counts, [1; 8]);
}

#[test]
fn the_first_call_may_come_from_a_pool() {
    if on_simulated_card(&[]) {
        let image = faceloc::load_image(fixture("face.png")).unwrap();
        in_a_pool(|| faceloc::face_locations(&image, 0, Model::Cnn).unwrap());
    }
}

#[test]
fn a_card_may_be_lost_under_a_pool() {
    // With a second card there is another tier to test while the other workers wait.
    if on_simulated_card(&[
        ("SIM_LOST_AFTER", "3"),
        ("SIM_CARDS", "First,6,1,8192;Second,6,1,8192"),
    ]) {
        let image = faceloc::load_image(fixture("face.png")).unwrap();
        let detector = faceloc::Detector::builder().build().unwrap();
        assert_eq!(detector.backend().device, Device::Cuda(0));
        in_a_pool(|| detector.face_locations(&image, 0).unwrap());
        assert_eq!(detector.backend().device, Device::Cpu);
    }
}

#[test]
fn a_pools_worker_may_hold_its_own_lock_across_a_call() {
    if on_simulated_card(&[("FACELOC_DEVICE", "cpu")]) {
        let image = faceloc::load_image(fixture("face.png")).unwrap();
        let detector = Mutex::new(faceloc::Detector::builder().build().unwrap());
        in_a_pool(|| detector.lock().unwrap().face_locations(&image, 0).unwrap());
    }
}

#[cfg(unix)]
#[test]
fn a_search_that_memory_cannot_hold_costs_one_row() {
    let folder = folder_of(&["b.png"]);
    image::RgbImage::new(2000, 1500)
        .save(folder.path().join("a.png"))
        .unwrap();
    let narrow = format!("--weights={}", fixture("narrow_yunet.onnx").display());
    for (limit, flags) in [
        ("700000000", "--model=cnn"),
        ("1500000000", "--model=cnn"),
        ("900000000", &narrow),
    ] {
        let mut command = faceloc_under(&format!("--as={limit}"));
        let ran = command
            .args(["detect", ".", "--format=jsonl", "--upsample=3", flags])
            .current_dir(&folder)
            .run();
        let rows = ran.expect(1).rows();
        assert!(
            rows[0]["error"]
                .as_str()
                .unwrap()
                .contains("not enough memory")
                && rows[0]["retry"] == true
        );
        assert!(rows[1]["faces"].is_array());
    }
}
