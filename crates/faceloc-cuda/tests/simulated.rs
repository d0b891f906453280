//! The host code and the kernels' sources on the simulated driver. `hardware.rs` is what tests a GPU.
#![cfg(target_os = "linux")]

mod checks;

use checks::Subject;
use faceloc_cuda::{Precision, Tier};
use faceloc_tensor::testing::{self, Case};

fn simulated(tier: Tier) -> Subject {
    // SAFETY: the library is this workspace's own. Once it is loaded, the name `libcuda.so` finds it and no other.
    std::mem::forget(unsafe { libloading::Library::new(format!("{}/libcuda.so", faceloc_simulator::DRIVER)) }.unwrap());
    Subject(tier, if tier == Tier::Sm30 { Precision::F32 } else { Precision::F16 })
}

#[test]
fn simulated_tiers_run_the_published_networks() {
    for tier in [Tier::Sm30, Tier::Sm80, Tier::Sm90] {
        simulated(tier).runs_the_published_networks(&[Case::new(1, 1, 0), Case::new(20, 3, 1), Case::new(285, 8, 0)]);
    }
}

#[test]
fn simulated_f32_kernels_run_any_network() {
    simulated(Tier::Sm30).draws_the_canvas();
    simulated(Tier::Sm30).runs_any_network(30);
}

#[test]
fn simulated_bands_and_batches_change_nothing() {
    let network = testing::network(&[(4, 5, 2, 0), (5, 5, 2, 0), (6, 5, 1, 2), (2, 3, 1, 1)], 5);
    let cases = [Case::new(200, 150, 1), Case::new(30, 20, 0), Case::new(64, 90, 0)];
    simulated(Tier::Sm30).gives_the_same_bits_in_bands_and_batches(&network, &cases, 14);
}

#[test]
fn simulated_memory_that_is_too_small_is_an_error() {
    simulated(Tier::Sm30).refuses_what_cannot_fit_and_goes_on();
}

#[test]
fn simulated_tensor_tiers_name_the_layer_that_they_cannot_run() {
    let network = testing::network(&[(16, 5, 2, 0), (32, 5, 2, 0), (32, 7, 1, 3), (1, 9, 1, 4)], 1);
    let error = simulated(Tier::Sm80).open(&network, None).err().unwrap();
    assert!(error.reason.contains("layer 3"), "{error}");
}
