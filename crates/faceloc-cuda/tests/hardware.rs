//! Every tier on a real card, against the reference, element by element. They need compute capability 9.0 and cuDNN 9
//! to all pass; name a tier to run only its tests.

mod checks;

use checks::Subject;
use faceloc_cuda::Precision::{F16, F32};
use faceloc_cuda::Tier::{Cudnn, Sm30, Sm75, Sm80, Sm90};
use faceloc_tensor::testing::{self, Case, FACE};

fn published(subject: Subject) {
    let sizes = [(1, 1, 0), (50, 30, 1), (7, 9, 0), (285, 70, 0), (131, 117, 0), (600, 9, 0)];
    subject.runs_the_published_networks(&sizes.map(|(width, height, upsample)| Case::new(width, height, upsample)));
}

fn own_kernels(subject: Subject) {
    published(subject);
    let cases = [Case::new(1000, 700, 1), Case::new(1920, 1080, 0), Case::new(31, 500, 0), Case::new(640, 480, 0)];
    subject.gives_the_same_bits_in_bands_and_batches(&testing::network(&FACE, 3), &cases, 64);
    subject.refuses_what_cannot_fit_and_goes_on();
}

fn long_batch(subject: Subject) {
    let cases: Vec<Case> = (0..90).map(|step| Case::new(2000 - 7 * step, 700 + 5 * step, 0)).collect();
    subject.gives_the_same_bits_in_bands_and_batches(&testing::network(&FACE, 3), &cases, 64);
}

macro_rules! on_a_gpu {
    ($($name:ident: $check:expr;)*) => {$(
        #[test]
        #[ignore = "needs an NVIDIA GPU"]
        fn $name() {
            $check
        }
    )*};
}

on_a_gpu! {
    sm30_runs_the_published_networks: own_kernels(Subject(Sm30, F32));
    sm75_runs_the_published_networks: own_kernels(Subject(Sm75, F16));
    sm80_runs_the_published_networks: own_kernels(Subject(Sm80, F16));
    sm90_runs_the_published_networks: own_kernels(Subject(Sm90, F16));
    sm80_runs_a_long_batch: long_batch(Subject(Sm80, F16));
    sm30_draws_the_canvas: Subject(Sm30, F32).draws_the_canvas();
    sm30_runs_any_network: Subject(Sm30, F32).runs_any_network(60);
    cudnn_f32_runs_the_published_networks: published(Subject(Cudnn, F32));
    cudnn_f16_runs_the_published_networks: published(Subject(Cudnn, F16));
    cudnn_f32_runs_any_network: Subject(Cudnn, F32).runs_any_network(20);
    cudnn_f16_runs_any_network: Subject(Cudnn, F16).runs_any_network(20);
}
