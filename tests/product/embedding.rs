//! What a program needs to build faceloc in: settings as values, faces of its own, and cancelling.

use std::thread;
use std::time::{Duration, Instant};

use faceloc::{
    Alignment, CancelToken, Details, Detector, Device, Error, Face, Landmarks, Rect, Search,
    Settings, Tracker,
};
use image::imageops;

use crate::support::*;

fn detector_with(changes: &[(&str, &str)]) -> Detector {
    recognition_weights();
    let mut settings = Settings::default();
    settings.weights = Some(weights().into());
    settings.device = Some(Device::Cpu);
    for (name, text) in changes {
        settings.set(name, text).unwrap();
    }
    Detector::new(&settings).unwrap()
}

#[test]
fn described_faces_are_the_commands() -> Result<(), Error> {
    let photo = fixture("group.jpg");
    let detector = detector_with(&[("max_faces", "1")]);
    let search = detector.settings().search(0);
    let details = Details::default()
        .landmarks(Landmarks::Small)
        .encodings(true);
    let file = detector.settings().loader().open(&photo)?;
    let described = detector.describe_faces_in_file(&file, search, details)?;
    assert_eq!(described.len(), 1);
    assert_eq!(
        described,
        detector.describe_faces(&file.decode()?, search, details)?
    );

    let mut command = detect(["--max-faces=1", "--landmarks=5", "--encodings"]);
    let row = command.arg(photo).run().expect(0).out;
    assert!(row.contains(&serde_json::to_string(&described).unwrap()));
    Ok(())
}

#[test]
fn a_search_keeps_only_the_faces_that_it_asks_for() -> Result<(), Error> {
    let detector = detector_with(&[]);
    let image = faceloc::load_image(fixture("group.jpg"))?;
    let all = detector.face_locations(&image, 0)?;
    assert_eq!(all.len(), 2);
    let best = detector.face_locations(&image, Search::upsample(0).max_faces(1))?;
    assert_eq!(best, all[..1]);

    let shorter_side = |face: &Face| face.rect().width().min(face.rect().height());
    let smallest = all.iter().map(shorter_side).min().unwrap();
    let larger_than =
        |pixels| detector.face_locations(&image, Search::upsample(0).larger_than(pixels));
    assert_eq!(larger_than(smallest - 1)?, all);
    assert!(larger_than(smallest)?.len() < all.len());
    Ok(())
}

#[test]
fn a_stored_face_that_is_turned_and_clipped_comes_back_the_same() -> Result<(), Error> {
    let detector = detector_with(&[]);
    let image = imageops::rotate90(&faceloc::load_image(fixture("face.png"))?);
    let found = detector.face_locations(&image, Search::upsample(0).rotations(true))?;
    assert_eq!(found[0].quarter_turns, 3);
    assert_ne!(found[0].unclipped, found[0].rect().map(|edge| edge as f32));

    let stored: Vec<Face> = serde_json::from_str(&serde_json::to_string(&found).unwrap()).unwrap();
    assert_eq!(stored, found);
    let encode = |faces: &[Face]| {
        let recognizer = detector.recognizer();
        recognizer.face_encodings(&image, faces, Alignment::default())
    };
    assert_eq!(encode(&stored)?, encode(&found)?);
    Ok(())
}

#[test]
fn a_face_of_another_detector_is_stored_and_tracked() {
    let rect = Rect {
        left: 10,
        top: 20,
        right: 60,
        bottom: 80,
    };
    let face = Face::new(rect, 0.75).with_keypoints([[30.5, 40.25]; 5]);
    let stored: Face = serde_json::from_value(serde_json::to_value(&face).unwrap()).unwrap();
    assert_eq!(stored.rect(), rect);
    assert_eq!(stored.unclipped, face.unclipped);
    assert_eq!(Tracker::new().follow(vec![stored], 0.0)[0].face, face);
}

#[test]
fn a_long_search_is_cancelled_and_the_next_one_works() -> Result<(), Error> {
    let detector = detector_with(&[]);
    let image = faceloc::load_image(fixture("group.jpg"))?;
    let before = detector.face_locations(&image, 0)?;
    let token = CancelToken::new();
    let timer = token.clone();
    thread::spawn(move || {
        thread::sleep(Duration::from_millis(300));
        timer.cancel();
    });

    // This batch would take many minutes.
    let start = Instant::now();
    let result = token.run(|| detector.batch_face_locations(&vec![&image; 2000], 2));
    assert!(matches!(result, Err(Error::Cancelled)), "{result:?}");
    assert!(start.elapsed() < Duration::from_secs(45));

    let again = token.run(|| detector.face_locations(&image, 0));
    assert!(matches!(again, Err(Error::Cancelled)));
    assert_eq!(detector.face_locations(&image, 0)?, before);
    Ok(())
}
