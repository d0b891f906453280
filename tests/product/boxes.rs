//! The boxes are dlib's.

use faceloc_cpu::Isa;
use image::imageops;

use crate::support::*;

#[test]
fn every_cpu_kernel_gives_dlibs_boxes_scores_and_labels() {
    for (case, isa) in recorded()
        .iter()
        .flat_map(|case| Isa::available_in_f32().map(move |isa| (case, isa)))
    {
        let image = case["image"].as_str().unwrap();
        let flags = case["flags"].as_array().unwrap();
        let flags = flags.iter().map(|flag| flag.as_str().unwrap());
        let row = &detect(flags.chain([image, "--kernels", isa.name()]))
            .current_dir(root())
            .run()
            .expect(0)
            .rows()[0];
        assert_eq!(
            boxes(row),
            dlib_boxes(case, image::image_dimensions(root().join(image)).unwrap()),
            "{isa:?} {case}"
        );
        for (face, want) in row["faces"]
            .as_array()
            .unwrap()
            .iter()
            .zip(case["faces"].as_array().unwrap())
        {
            assert!(
                (face["score"].as_f64().unwrap() - want[4].as_f64().unwrap()).abs() < 1e-4,
                "{isa:?}: {face}, not {want}"
            );
            assert_eq!(face["label"], want[5]);
        }
    }
}

#[test]
fn tiny_images_have_no_faces() {
    let folder = empty_folder();
    for (width, height) in [(1, 1), (7, 9), (1, 500), (500, 1)] {
        image::RgbImage::new(width, height)
            .save(folder.path().join(format!("{width}x{height}.png")))
            .unwrap();
    }
    for flag in [
        "--upsample=0",
        "--upsample=2",
        "--min-face=4000",
        "--rotations",
    ] {
        let rows = detect([flag]).arg(folder.path()).run().expect(0).rows();
        assert!(
            rows.len() == 4 && rows.iter().all(|row| boxes(row).is_empty()),
            "{flag}"
        );
    }
}

#[test]
fn the_threshold_keeps_the_better_faces() {
    let scores = |threshold: &str| -> Vec<f64> {
        let rows = detect(["--threshold", threshold])
            .arg(fixture("group.jpg"))
            .run()
            .expect(0)
            .rows();
        rows[0]["faces"]
            .as_array()
            .unwrap()
            .iter()
            .map(|face| face["score"].as_f64().unwrap())
            .collect()
    };
    let all = scores("-1000");
    let usual = scores("0");
    assert!(all.len() > 100 && all.is_sorted_by(|a, b| a >= b) && all.starts_with(&usual));
    assert_eq!(
        scores(&((usual[0] + usual[1]) / 2.0).to_string()),
        usual[..1]
    );
}

#[test]
fn min_face_upsamples_for_small_faces_and_shrinks_for_large_ones() {
    let found = |flag: &str, path: &std::path::Path| {
        boxes(&detect([flag]).arg(path).run().expect(0).rows()[0])
    };
    assert_eq!(
        found("--min-face=40", &fixture("group.jpg")),
        expected("group.jpg", 1)
    );
    assert_eq!(
        found("--min-face=80", &fixture("group.jpg")),
        expected("group.jpg", 0)
    );

    let folder = empty_folder();
    let photo = image::open(root().join("samples/grace_hopper.jpg")).unwrap();
    for name in ["large.jpg", "large.png"] {
        let path = folder.path().join(name);
        photo
            .resize(1024, 1200, imageops::Triangle)
            .save(&path)
            .unwrap();
        let full = found("--upsample=0", &path);
        let fast = found("--min-face=300", &path);
        assert!(
            full.len() == 1 && fast.len() == 1 && overlap(full[0], fast[0]) > 0.65,
            "{full:?} {fast:?}"
        );
    }
}

#[test]
fn rotations_find_a_face_on_its_side_where_it_is() {
    let folder = empty_folder();
    let mut image = faceloc::load_image(fixture("strip.jpg")).unwrap();
    let [mut want] = expected("strip.jpg", 0)[..] else {
        panic!("one face")
    };
    for _ in 0..3 {
        let [top, right, bottom, left] = want;
        let last = i64::from(image.height()) - 1;
        (want, image) = (
            [left, last - top, right, last - bottom],
            imageops::rotate90(&image),
        );
        let path = folder.path().join("turned.png");
        image.save(&path).unwrap();
        let found = boxes(&detect(["--rotations"]).arg(&path).run().expect(0).rows()[0]);
        assert!(
            found.len() == 1 && overlap(found[0], want) > 0.95,
            "{found:?}, not {want:?}"
        );
    }
}
