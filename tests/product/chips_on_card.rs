//! A JPEG that the simulated card has decoded stays there until its chips have been cut.

use std::process::Command;

use faceloc::Encoding;
use faceloc_simulator::DRIVER;
use image::{Rgb, RgbImage, imageops};
use serde_json::Value;
use tempfile::TempDir;

use crate::encoders::tiny_encoder;
use crate::support::*;

/// A photo that is large enough for the card to decode, with a face that its edge cuts.
struct Photo(TempDir);

impl Photo {
    fn new() -> Self {
        recognition_weights();
        let mut image = RgbImage::from_pixel(150, 110, Rgb([90, 120, 60]));
        imageops::overlay(&mut image, &face_image(), 50, -3);
        let folder = empty_folder();
        image.save(folder.path().join("face.jpg")).unwrap();
        Self(folder)
    }

    /// Asks for both kinds of chip, and for landmarks.
    fn command(&self) -> Command {
        let mut command = detect(["--model=cnn", "--landmarks=5", "--encodings", "--encoder"]);
        command
            .arg(tiny_encoder())
            .arg(self.0.path().join("face.jpg"));
        command
    }

    fn on_card(&self) -> Command {
        let mut command = self.command();
        command
            .args(["--device=auto", "--precision=f32"])
            .libraries(&[DRIVER]);
        command.env("SIM_LOG", self.0.path().join("log"));
        command
    }

    /// A number from the log of the latest run.
    fn logged(&self, name: &str) -> usize {
        let log = std::fs::read_to_string(self.0.path().join("log")).unwrap();
        let value = log.lines().find_map(|line| line.strip_prefix(name));
        value.unwrap().trim().parse().unwrap()
    }

    fn assert_like_the_cpus(&self, found: &Value) {
        let expected = only_face(&self.command().arg("--precision=f32").run().expect(0));
        let encoding =
            |face: &Value| serde_json::from_value::<Encoding>(face["encoding"].clone()).unwrap();
        let numbers =
            |face: &Value| serde_json::from_value::<Vec<f32>>(face["embedding"].clone()).unwrap();
        let products = numbers(found)
            .into_iter()
            .zip(numbers(&expected))
            .map(|(a, b)| a * b);
        assert_eq!(found["landmarks"], expected["landmarks"]);
        assert!(encoding(found).distance(&encoding(&expected)) < 1e-4);
        assert!(products.sum::<f32>() > 0.99999);
    }
}

fn only_face(ran: &Ran) -> Value {
    let faces = ran.rows()[0]["faces"].as_array().unwrap().clone();
    assert_eq!(faces.len(), 1);
    faces[0].clone()
}

#[test]
fn the_cards_chips_are_the_hosts_and_a_kernel_that_fails_is_not_trusted() {
    let photo = Photo::new();
    let ran = photo.on_card().run().expect(0);
    // Each of the two kinds of chip also has one for its self-test.
    assert_eq!((&*ran.err, photo.logged("cuts")), ("", 4));
    let face = only_face(&ran);
    photo.assert_like_the_cpus(&face);

    for (kernel, cuts) in [("cut_halved_u8", 2), ("cut_warped_u8", 2)] {
        let ran = photo
            .on_card()
            .env("SIM_IDLE_KERNEL", kernel)
            .run()
            .expect(0);
        let ran = ran.says(&["cutting chips on the CPU", "self-test failed"]);
        assert_eq!(
            (only_face(&ran), photo.logged("cuts")),
            (face.clone(), cuts)
        );
    }
}

#[test]
fn a_card_that_is_lost_with_the_image_on_it_costs_no_result() {
    let photo = Photo::new();
    // Three networks, the decoder and the keeping of images have been tested by then, and the
    // photo's own search is the seventh.
    for searches in ["7", "9"] {
        let ran = photo
            .on_card()
            .env("SIM_LOST_AFTER", searches)
            .run()
            .expect(0);
        photo.assert_like_the_cpus(&only_face(&ran.says(&["error 719", "running on the CPU"])));
    }
}

#[test]
fn a_budget_without_room_for_the_image_leaves_the_chips_to_the_host() {
    let photo = Photo::new();
    let ran = photo.on_card().arg("--gpu-memory=47").run().expect(0);
    assert_eq!((&*ran.err, photo.logged("cuts")), ("", 0));
    assert!(photo.logged("peak") <= 47 << 20);
    photo.assert_like_the_cpus(&only_face(&ran));
}

/// `tests/run` runs these where `FACELOC_MODEL_DIR` has the published files.
mod published {
    use super::*;

    #[test]
    #[ignore = "needs SCRFD's published weights"]
    fn the_card_draws_the_canvases_that_the_host_would() {
        let photo = Photo::new();
        let command = || {
            let mut command = with_yunet(detect([
                "--model=scrfd",
                "--det-size=96x64",
                "--upsample=1",
            ]));
            command
                .args(["--device=auto", "--precision=f32"])
                .libraries(&[DRIVER]);
            command
                .env("SIM_LOG", photo.0.path().join("log"))
                .arg(photo.0.path().join("face.jpg"));
            command
        };
        let on_card = only_face(&command().run().expect(0));
        assert_eq!(photo.logged("cuts"), 3);
        let on_host = command()
            .env("SIM_IDLE_KERNEL", "cut_resized_u8")
            .run()
            .expect(0);
        assert_eq!(only_face(&on_host.says(&["resizing on the CPU"])), on_card);
    }
}
