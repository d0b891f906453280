//! Files that claim to be models.

use std::fs;

use crate::downloads::compressed;
use crate::support::*;

pub fn replaced(bytes: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    let at = bytes
        .windows(from.len())
        .position(|part| part == from)
        .unwrap();
    [&bytes[..at], to, &bytes[at + from.len()..]].concat()
}

/// Files that are no detector or a damaged one, each with the words that its error has to have.
#[cfg(unix)]
fn unusable_files() -> Vec<(Vec<u8>, &'static str)> {
    let good = fs::read(weights()).unwrap();
    let first_tensor = good.windows(5).position(|part| part == b"con_4").unwrap() + 5;
    let mut nan = good.clone();
    nan[first_tensor + 100..][..8].fill(0xff);
    let zeros = compressed(&[0; 1 << 22]).repeat(5000);
    let tensor = |side: &[u8]| {
        [
            &good[..first_tensor],
            b"\x01\x02",
            side,
            b"\x01\x01\x01\x01\x01\x01",
        ]
        .concat()
    };
    vec![
        (Vec::new(), "empty"),
        (good[..good.len() / 2].into(), "cut short"),
        (compressed(&good)[..200_000].into(), "cut short"),
        (
            b"version https://git-lfs.github.com/spec/v1\noid sha256:4cb1\n".into(),
            "Git LFS pointer",
        ),
        (b"\n<!DOCTYPE html><title>404</title>".into(), "web page"),
        (b"\x01\x01\x81\x88\x81\x01".into(), "landmark model"),
        (b"\x01\x01\x01\x0dloss_metric_2".into(), "recognition model"),
        (tensor(b"\x05\0\0\0\0\x09"), "a tensor claims a size"),
        (nan, "NaN"),
        (compressed(b"").repeat(100_000), "more than 1400 parts"),
        (zeros.clone(), "not an MMOD detector"),
        (
            [compressed(&tensor(b"\x04\0\0\0\x01")), zeros].concat(),
            "damaged",
        ),
        (
            replaced(&good, b"\x01\x05relu_", b"\x01\x0amax_pool_2"),
            "layer 3 (\"max_pool_2\"): faceloc does not run",
        ),
        (
            replaced(
                &good,
                b"input_rgb_image_pyramid",
                b"input_grayscale_\x1b[31mid",
            ),
            "input_grayscale_\\u{1b}",
        ),
        (
            replaced(&good, b"mmod_\x01\x01", b"mmod_\x01\x09"),
            "version of the options is 9",
        ),
    ]
}

#[cfg(unix)]
#[test]
fn a_file_that_is_no_model_is_named_with_its_cause() {
    let folder = empty_folder();
    for (bytes, cause) in unusable_files() {
        let path = folder.path().join("model.dat");
        fs::write(&path, bytes).unwrap();
        let mut command = faceloc_after("ulimit -v 400000");
        command
            .args(["detect", "--weights"])
            .args([path, fixture("face.png")])
            .run()
            .expect(2)
            .says(&["model.dat: ", cause]);
    }
    faceloc()
        .args(["models", "show", "/dev/zero"])
        .run()
        .expect(2)
        .says(&["/dev/zero: ", "device"]);
}

#[test]
fn a_damaged_model_is_refused_or_runs() {
    let mut rng = fastrand::Rng::with_seed(2);
    let folder = empty_folder();
    let image = image::RgbImage::new(30, 20);
    let path = folder.path().join("model.dat");
    let mut refused = 0;
    let mut ran = 0;
    for original in ["labels.dat", "regression.dat"].map(|name| fs::read(fixture(name)).unwrap()) {
        // Changes go where the structure is: near the start, and near the names of layers.
        let places: Vec<usize> = (0..original.len() - 3)
            .filter(|&at| {
                at < 90 || [b"con", b"aff", b"rel"].contains(&original[at..].first_chunk().unwrap())
            })
            .collect();
        for _ in 0..600 {
            let mut bytes = original.clone();
            let value = rng.u8(..12);
            let place = places[rng.usize(..places.len())];
            let at = (place + rng.usize(..120)).saturating_sub(90);
            bytes[at.min(original.len() - 1)] = value;
            fs::write(&path, bytes).unwrap();
            let detector = faceloc::Detector::builder()
                .weights(&path)
                .device(faceloc::Device::Cpu)
                .threads(1)
                .threshold(-9.0)
                .build();
            match detector.and_then(|detector| detector.face_locations(&image, 0)) {
                Ok(_) => ran += 1,
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 50 && ran > 50, "{refused} refused, {ran} ran");
}

#[test]
fn show_prints_layers_windows_and_hash() {
    let folder = empty_folder();
    let path = folder.path().join("copy.dat.bz2");
    fs::write(
        &path,
        compressed(
            &[
                fs::read(fixture("labels.dat")).unwrap(),
                b"anything may follow".into(),
            ]
            .concat(),
        ),
    )
    .unwrap();
    let shown = faceloc()
        .args(["models", "show"])
        .arg(path)
        .run()
        .expect(0)
        .out;
    for part in [
        "4 between levels, 7 around",
        "25x44, label \"tall\"",
        "8 -> 12 channels, 4x3, stride 3x2, padding 2x1, ReLU",
    ] {
        assert!(shown.contains(part), "no {part:?} in {shown}");
    }
    let shown = faceloc()
        .args(["models", "show"])
        .arg(weights())
        .run()
        .expect(0)
        .out;
    assert!(
        shown.contains("4cb19393e2fbaf2b") && shown.contains("layer 7      45 -> 1 channels, 9x9"),
        "{shown}"
    );
    assert!(
        faceloc()
            .args(["models", "list"])
            .run()
            .expect(0)
            .out
            .contains(weights().to_str().unwrap())
    );
}
