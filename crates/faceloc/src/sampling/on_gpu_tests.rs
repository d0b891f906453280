//! The runtime for any GPU has to cut the host's very bytes. It runs on the machine's best adapter,
//! which is Mesa's lavapipe where there is no GPU.

use faceloc_tensor::self_test::noise;
use faceloc_tensor::{
    Cut, DeviceJob, DeviceOptions, Graph, Halved, Head, Image, Input, KernelChoice, Layout, Map,
    Pixels, Plan, Precision, Program, RunOptions, Runtime, Size, TierRequest, Treatment, Warp,
    Window,
};
use faceloc_wgpu::WgpuRuntime;
use fastrand::Rng;

const CHIP: Size = Size::new(37, 30);
const IMAGE: Size = Size::new(203, 151);

/// A graph without layers, whose scores are a chip's own bytes.
fn program() -> Box<dyn Program> {
    let mut graph = Graph::new(Input {
        layout: Layout::Chip { size: CHIP },
        mean: [0.0; 3],
        scale: 1.0,
    });
    graph.add_head(Head::plain(Map::FIRST)).unwrap();
    let device = WgpuRuntime.devices().unwrap().remove(0);
    let tiers = device.tiers(TierRequest {
        precision: Some(Precision::F32),
        is_exact: true,
        name: Some("wgpu"),
    });
    let options = DeviceOptions {
        threads: 1,
        memory: None,
        jpeg_library: None,
    };
    let card = device.open(&options).unwrap();
    card.load(&tiers[0], &graph, KernelChoice::Fastest).unwrap()
}

fn assert_cuts_like_the_host(cuts: &[Cut]) {
    let mut bytes = noise(IMAGE);
    // In a flat patch, the last bit of a sum decides which way a sample is truncated.
    bytes[..3 * IMAGE.area() / 2].fill(201);
    let pixels = Pixels::rgb(&bytes, IMAGE).unwrap();
    let plan = &Plan::chip(CHIP);
    let program = program();
    let run = |jobs: &[DeviceJob<'_>]| {
        let input = program.device_input().unwrap();
        input
            .run_in_place(jobs, RunOptions::ALL_CELLS)
            .unwrap()
            .unwrap()
    };
    let job = |image, cut, keeps_image| DeviceJob {
        image,
        treatment: Treatment {
            cut: Some(cut),
            plan,
            keeps_image,
        },
    };
    let kept = run(&[job(Image::Host(pixels), &cuts[0], true)])
        .remove(0)
        .kept
        .unwrap();
    let jobs: Vec<_> = cuts
        .iter()
        .map(|cut| job(Image::Device(&kept), cut, false))
        .collect();

    for (searched, cut) in run(&jobs).into_iter().zip(cuts) {
        let expected = super::cut(pixels, cut, CHIP).unwrap();
        assert_eq!(searched.cells.len(), 3 * CHIP.area());
        for (cell, _) in searched.cells.iter() {
            let pixel = expected.pixels().pixel(cell.x as usize, cell.y as usize);
            assert_eq!(
                cell.score,
                f32::from(pixel[usize::from(cell.channel)]),
                "{cell:?} of {cut:?}"
            );
        }
    }
}

/// An origin near the image, and the steps of a chip that is turned and scaled.
fn any_place(rng: &mut Rng, scale: f64) -> [[f64; 2]; 3] {
    let origin =
        [IMAGE.width, IMAGE.height].map(|side| (rng.f64() * 1.2 - 0.2) * side as f64 * scale);
    let (sine, cosine) = (rng.f64() * 7.0).sin_cos();
    let step = 0.2 + 2.0 * rng.f64() * scale;
    [
        origin,
        [step * cosine, step * sine],
        [-step * sine, step * cosine],
    ]
}

#[test]
fn a_warp_has_the_hosts_bytes() {
    let mut rng = Rng::with_seed(1);
    let far_away = Warp {
        origin: [1 << 54, -(1 << 54)],
        ..Warp::IDENTITY
    };
    let mut warps = vec![Warp::IDENTITY, Warp::OUTSIDE, far_away];
    for _ in 0..40 {
        let fixed = |pair: [f64; 2]| {
            pair.map(|number| (number * f64::from(1 << Warp::FRACTION_BITS)) as i64)
        };
        let [origin, across, down] = any_place(&mut rng, 1.0).map(fixed);
        warps.push(Warp {
            origin,
            across,
            down,
        });
    }
    assert_cuts_like_the_host(&warps.into_iter().map(Cut::Warp).collect::<Vec<_>>());
}

#[test]
fn dlibs_chip_has_the_hosts_bytes() {
    let mut rng = Rng::with_seed(2);
    let mut cuts = Vec::new();
    for number in 0..90 {
        let halvings = number % 6;
        let window = match number {
            6 | 7 => Window::default(),
            _ => Window {
                columns: rng.usize(..30)..rng.usize(150..=IMAGE.width),
                rows: rng.usize(..30)..rng.usize(100..=IMAGE.height),
            },
        };
        let [origin, across, down] = match number {
            0 | 1 => [[0.0, -0.0], [1.0, 0.0], [-1e-300, 1.0]],
            2 => [[1e300, 3.0], [-1e200, 0.0], [0.0, 1.0]],
            _ => any_place(&mut rng, 0.7 / f64::from(1 << halvings)),
        };
        cuts.push(Cut::Halved(Halved {
            window,
            halvings,
            origin,
            across,
            down,
        }));
    }
    assert_cuts_like_the_host(&cuts);
}

#[test]
fn a_canvas_has_the_hosts_bytes() {
    let sizes = [CHIP, Size::new(1, 1), Size::new(37, 11), Size::new(8, 30)];
    assert_cuts_like_the_host(&sizes.map(|size| Cut::Resized(super::resize::between(IMAGE, size))));
}
