//! Every kernel that this processor runs, against the reference, element by element.

use faceloc_cpu::Isa;
use faceloc_tensor::testing::{self, Case, FACE, VEHICLE, score_maps};
use faceloc_tensor::{Chain, Graph};

/// The bound that scores keep to dlib's.
const TOLERANCE: f32 = 1e-4;

fn isas() -> impl Iterator<Item = Isa> {
    Isa::ALL.into_iter().filter(|isa| isa.is_available())
}

fn check(network: &Graph, cases: &[Case], tolerance: f32) {
    let backends: Vec<_> =
        isas().map(|isa| (isa.name(), isa.backend(&Chain::of(network).unwrap(), 2).unwrap())).collect();
    let backends: Vec<_> = backends.iter().map(|(name, backend)| (*name, &**backend, tolerance)).collect();
    testing::assert_agree(&backends, network, cases);
}

#[test]
fn the_canvas_is_the_references() {
    // One level of an 8-bit value is 4e-3 on the canvas, so this also shows that upsampling is exact.
    let network = testing::network(&[(3, 1, 1, 0)], 1);
    let sizes = [(1, 1, 0), (1, 40, 1), (40, 1, 2), (7, 9, 0), (97, 61, 1), (333, 200, 0), (4400, 12, 0), (20, 300, 0)];
    check(&network, &sizes.map(|(width, height, upsample)| Case::new(width, height, upsample)), 2e-6);
}

#[test]
fn levels_too_large_to_store_are_the_references() {
    check(&testing::network(&[(1, 1, 3, 0)], 2), &[Case::new(4300, 900, 0)], 2e-6);
}

#[test]
fn each_kernel_agrees_around_its_tile_edges() {
    let shapes =
        [(16, 5, 2, 0), (45, 5, 1, 2), (32, 5, 2, 2), (20, 3, 1, 1), (1, 9, 1, 4), (3, 4, 1, 1), (33, 2, 3, 1)];
    for (seed, shape) in (0..).zip(shapes) {
        let cases: Vec<Case> = (0..13).map(|step| Case::new(1 + 11 * step, 1 + step % 5 * 2, 0)).collect();
        check(&testing::network(&[shape], seed), &cases, TOLERANCE);
        check(&testing::network(&[(19, 1, 1, 0), shape], seed), &cases, TOLERANCE);
    }
}

#[test]
fn the_published_networks_agree() {
    let cases = [Case::new(1, 1, 0), Case::new(7, 9, 0), Case::new(30, 20, 1), Case::new(170, 40, 0)];
    check(&testing::network(&FACE, 3), &cases, TOLERANCE);
    check(&testing::network(&VEHICLE, 4), &cases[..3], TOLERANCE);
}

#[test]
fn blank_canvas_is_filled_with_what_would_be_computed() {
    let network = testing::network(&[(4, 5, 2, 0), (5, 5, 2, 0), (6, 5, 1, 2), (1, 3, 1, 1)], 5);
    check(&network, &[Case::new(700, 260, 0)], TOLERANCE);
}

#[test]
fn random_networks_agree_on_random_images() {
    for seed in 0..40 {
        check(&testing::any_network(seed), &[Case::any(seed), Case::any(seed + 1000)], TOLERANCE);
    }
}

#[test]
fn threads_and_batches_do_not_change_a_bit() {
    let networks = [testing::network(&FACE, 6), testing::any_network(7), testing::any_network(8)];
    let cases = [Case::new(420, 150, 0), Case::new(3, 3, 0), Case::new(60, 90, 1)];
    for (isa, network) in isas().flat_map(|isa| networks.iter().map(move |network| (isa, network))) {
        let whole = score_maps(&*isa.backend(&Chain::of(network).unwrap(), 1).unwrap(), network, &cases);
        for threads in [2, 7] {
            let backend = isa.backend(&Chain::of(network).unwrap(), threads).unwrap();
            assert!(score_maps(&*backend, network, &cases) == whole, "{isa:?}: a batch on {threads} threads");
            for (case, whole) in cases.chunks(1).zip(whole.chunks(1)) {
                assert!(score_maps(&*backend, network, case) == whole, "{isa:?}: one image on {threads} threads");
            }
        }
    }
}

#[test]
fn an_instruction_set_that_the_processor_lacks_is_refused() {
    let foreign = if cfg!(target_arch = "aarch64") { Isa::Avx2 } else { Isa::Neon };
    let error = foreign.backend(&Chain::of(&testing::network(&FACE, 9)).unwrap(), 1).err().unwrap();
    assert!(error.to_string().contains(foreign.name()));
}
