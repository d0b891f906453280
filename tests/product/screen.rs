//! `--screen`.

use std::fs;

use faceloc::{Detector, Device, Search};
use faceloc_simulator::DRIVER;
use image::{RgbImage, imageops};

use crate::downloads::compressed;
use crate::support::*;

#[test]
fn it_is_for_the_published_face_weights_alone() {
    detect(["x", "--screen", "--model=yunet", "--weights"])
        .arg(fixture("narrow_yunet.onnx"))
        .run()
        .expect(2)
        .says(&["--screen", "cnn"]);
    detect(["x", "--screen", "--weights"])
        .arg(fixture("labels.dat"))
        .run()
        .expect(2)
        .says(&["labels.dat", "--screen"]);

    // They pass in any form, and the next thing that is needed is YuNet.
    let home = empty_folder();
    fs::write(
        home.path().join("mine.bz2"),
        compressed(&fs::read(weights()).unwrap()),
    )
    .unwrap();
    let mut command = detect(["x", "--screen", "--weights=mine.bz2"]);
    command
        .current_dir(&home)
        .env("FACELOC_MODEL_DIR", home.path())
        .env("XDG_CACHE_HOME", home.path());
    command
        .run()
        .expect(2)
        .says(&["the yunet weights are not on this machine"]);
}

#[test]
fn a_gpu_and_a_very_low_threshold_search_everywhere_and_say_so() {
    let mut on_gpu = detect(["--screen", "--device=cuda", "-v"]);
    let ran = on_gpu
        .arg(fixture("face.png"))
        .libraries(&[DRIVER])
        .run()
        .expect(0);
    assert_eq!(
        boxes(&ran.says(&["faster than screening"]).rows()[0]),
        expected("face.png", 0)
    );

    let low = |flags: &[&str]| {
        detect(flags)
            .arg("--threshold=-1.5")
            .arg(fixture("group.jpg"))
            .run()
            .expect(0)
    };
    assert_eq!(
        low(&["--screen"])
            .says(&["searching all of each image"])
            .out,
        low(&[]).out
    );
}

#[test]
fn it_is_part_of_the_stored_settings() {
    let folder = folder_of(&["a.png"]);
    detect(["a.png", "--output=rows", "--threshold=-2"])
        .current_dir(&folder)
        .run()
        .expect(0);
    let mut again = detect([
        "a.png",
        "--output=rows",
        "--threshold=-2",
        "--resume",
        "--screen",
    ]);
    again
        .current_dir(&folder)
        .run()
        .expect(2)
        .says(&["--screen was not given, and is now true"]);
}

/// `tests/run` runs these where `FACELOC_MODEL_DIR` has YuNet.
mod published {
    use super::*;

    fn both() -> [Detector; 2] {
        [false, true].map(|screen| {
            Detector::builder()
                .weights(weights())
                .device(Device::Cpu)
                .screen(screen)
                .build()
                .unwrap()
        })
    }

    #[test]
    #[ignore = "needs YuNet's published weights"]
    fn each_kind_of_search_gives_the_full_searchs_faces() {
        let [full, screened] = both();
        let [group, edge, face] = ["group.jpg", "edge.jpg", "face.png"]
            .map(|name| faceloc::load_image(fixture(name)).unwrap());
        let large = imageops::resize(
            &group,
            3 * group.width(),
            3 * group.height(),
            imageops::Triangle,
        );
        let crowd = RgbImage::from_fn(900, 700, |x, y| face[(x % face.width(), y % face.height())]);
        for (images, search) in [
            (
                vec![
                    &large,
                    &RgbImage::new(0, 0),
                    &crowd,
                    &face,
                    &RgbImage::new(700, 500),
                    &group,
                ],
                Search::upsample(0),
            ),
            (vec![&group, &edge], Search::upsample(1)),
            (vec![&edge], Search::upsample(2)),
            (vec![&face], Search::upsample(3)),
            (vec![&large], Search::min_face(120)),
            (
                vec![&imageops::rotate90(&group)],
                Search::upsample(0).rotations(true),
            ),
        ] {
            let expected = full.batch_face_locations(&images, search).unwrap();
            assert!(!expected[0].is_empty());
            assert_eq!(
                screened.batch_face_locations(&images, search).unwrap(),
                expected,
                "{search:?}"
            );
        }
    }

    #[test]
    #[ignore = "needs YuNet's published weights"]
    fn faces_that_the_border_cuts_are_found() {
        let [full, screened] = both();
        let mut images = Vec::new();
        for person in 0..2 {
            let head = imageops::resize(
                &crate::identify::portrait(person),
                300,
                300,
                imageops::CatmullRom,
            );
            for outside in [95, 115, 135] {
                // The image is so large that screening does not give way to the full search.
                let mut image = RgbImage::from_pixel(1200, 1200, image::Rgb([120; 3]));
                let far = 900 + outside;
                for (x, y) in [
                    (-outside, 450),
                    (far, 450),
                    (450, -outside),
                    (450, far),
                    (-outside, -outside),
                    (far, far),
                ] {
                    imageops::replace(&mut image, &head, x, y);
                }
                images.push(image);
            }
        }
        let expected = full.batch_face_locations(&images, 0).unwrap();
        assert!(expected.iter().flatten().count() >= 20);
        assert_eq!(screened.batch_face_locations(&images, 0).unwrap(), expected);
    }

    #[test]
    #[ignore = "needs YuNet's published weights"]
    fn the_background_is_left_out() {
        // At this threshold the full search also has boxes on it.
        let count = |flags: &[&str]| {
            let ran = with_yunet(detect(flags))
                .args(["--threshold=-1", "--upsample=2"])
                .arg(root().join("samples/astronaut.jpg"))
                .run();
            boxes(&ran.expect(0).rows()[0]).len()
        };
        let full = count(&[]);
        let screened = count(&["--screen"]);
        assert!(screened == 1 && full > 1, "{screened} of {full}");
    }
}
