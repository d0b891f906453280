//! The published networks with and without their fused kernels, and the threads that they share.

use faceloc::internal::weights;
use faceloc::{Model, Settings};
use faceloc_cpu::{Cpu, Isa};
use faceloc_tensor::{Graph, Job, KernelChoice, Pixels, Plan, Program, RunOptions, Size};

use crate::support::*;

/// The bound that scores keep to dlib's.
const TOLERANCE: f32 = 1e-4;

/// Asserts that a graph gives the same values on a photo of a face with either choice of kernels.
fn assert_needs_no_fused_kernel(graph: &Graph, plan: &Plan) {
    let size = plan.sizes[0];
    let face = faceloc::load_image(fixture("face.png")).unwrap();
    let image = image::imageops::thumbnail(&face, size.width as u32, size.height as u32);
    let job = Job {
        pixels: Pixels::rgb(&image, size).unwrap(),
        plan,
    };
    let [fastest, general] = [KernelChoice::Fastest, KernelChoice::General].map(|kernels| {
        let program = Cpu::new(1)
            .load_for(Isa::fastest_in_f32(), graph, kernels)
            .unwrap();
        program
            .run(&[job], RunOptions::ALL_CELLS)
            .unwrap()
            .remove(0)
    });
    assert!(fastest.len() >= 128 && fastest.len() == general.len());
    for ((cell, details), (other, other_details)) in
        fastest.sorted().into_iter().zip(general.sorted())
    {
        assert_eq!(cell.place(), other.place());
        assert!(
            (cell.score - other.score).abs() < TOLERANCE,
            "{cell:?} {other:?}"
        );
        let are_close = |(first, second): (&f32, &f32)| (first - second).abs() < TOLERANCE;
        assert!(details.iter().zip(other_details).all(are_close), "{cell:?}");
    }
}

fn assert_detector_needs_no_fused_kernel(settings: &Settings) {
    let model = weights::load(settings).unwrap().model;
    assert_needs_no_fused_kernel(model.graph(), &model.plan(Size::new(110, 110), 0));
}

#[test]
fn mmod_needs_no_fused_kernel() {
    let mut settings = Settings::default();
    settings.weights = Some(weights().into());
    assert_detector_needs_no_fused_kernel(&settings);
}

#[test]
fn the_encoder_needs_no_fused_kernel() {
    let is_encoder = |path: &&std::path::PathBuf| path.ends_with("encoder.dat");
    let path = recognition_weights().iter().find(is_encoder).unwrap();
    let graph = faceloc::internal::read_dlib_encoder(&std::fs::read(path).unwrap()).unwrap();
    assert_needs_no_fused_kernel(&graph, &Plan::chip(Size::new(150, 150)));
}

#[cfg(target_os = "linux")]
#[test]
fn the_detector_and_the_encoder_share_one_pool_of_threads() {
    recognition_weights();
    let mut command = detect([
        "--encodings".into(),
        "--cpus=2".into(),
        fixture("group.jpg"),
    ]);
    let mut child = command.stdout(std::process::Stdio::null()).spawn().unwrap();
    let tasks = format!("/proc/{}/task", child.id());
    let is_of_pool = |task: &std::fs::DirEntry| {
        let name = std::fs::read_to_string(task.path().join("comm")).unwrap_or_default();
        name.starts_with("faceloc-cpu-")
    };
    let mut most = 0;
    while child.try_wait().unwrap().is_none() {
        let threads = std::fs::read_dir(&tasks).into_iter().flatten().flatten();
        most = most.max(threads.filter(is_of_pool).count());
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    assert!(child.wait().unwrap().success());
    assert!(most <= 2, "{most} threads");
}

/// `tests/run` runs these where `FACELOC_MODEL_DIR` has both published files.
mod published {
    use super::*;

    #[test]
    #[ignore = "needs YuNet's published weights"]
    fn yunet_needs_no_fused_kernel() {
        let mut settings = Settings::default();
        settings.model = Some(Model::Yunet);
        assert_detector_needs_no_fused_kernel(&settings);
    }
}
