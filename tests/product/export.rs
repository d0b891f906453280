//! `faceloc export`. tests/bindings/test_recipes.py gives its COCO file to pycocotools.

use std::fs;

use serde_json::{Value, json};

use crate::clips::run_in;
use crate::support::*;

fn face(more: Value) -> Value {
    let mut face = json!({"top": 10, "right": 60, "bottom": 50, "left": 40, "score": 0.5});
    face.as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    face
}

fn row(path: &str, faces: &[Value]) -> Value {
    json!({"path": path, "width": 200, "height": 100, "faces": faces})
}

fn with_rows(rows: &[Value]) -> tempfile::TempDir {
    let folder = empty_folder();
    fs::write(
        folder.path().join("rows"),
        rows.iter()
            .map(|row| format!("{row}\n"))
            .collect::<String>(),
    )
    .unwrap();
    folder
}

fn mixed() -> tempfile::TempDir {
    let keypoints = json!({"keypoints": [[45, 20], [55.5, 20], [50, 30], [-1, 40], [55, 40]]});
    with_rows(&[
        row("in/a.jpg", &[]),
        row("in/deep/é.b.png", &[]),
        json!({"path": "in/bad.jpg", "error": "the file is empty"}),
        json!({"path": "a.mp4", "frame": 0, "time": 0, "width": 9, "height": 9, "faces": []}),
        row(
            "in/a.jpg",
            &[
                face(keypoints),
                face(json!({"label": "cat: \"x\""})),
                face(json!({"left": 60})),
            ],
        ),
    ])
}

#[test]
fn coco_has_every_image_with_its_boxes_and_points() {
    let folder = mixed();
    let ran = run_in(&folder, "export rows --to coco")
        .expect(0)
        .says(&["could not be read", "frames"]);
    let coco: Value = serde_json::from_str(&ran.out).unwrap();
    assert!(ran.out.is_ascii());
    assert_eq!(
        coco["images"][1],
        json!({"id": 2, "file_name": "in/deep/é.b.png", "width": 200, "height": 100})
    );
    assert!(
        coco["categories"][1]["name"] == "face"
            && coco["categories"][1]["keypoints"][0] == "right_eye"
    );
    let expected = json!({
        "id": 1, "image_id": 1, "category_id": 2, "bbox": [40.0, 10.0, 20.0, 40.0], "area": 800.0, "iscrowd": 0, "score": 0.5,
        "keypoints": [45.0, 20.0, 2, 55.5, 20.0, 2, 50.0, 30.0, 2, 0, 0, 0, 55.0, 40.0, 2], "num_keypoints": 4,
    });
    assert_eq!(coco["annotations"][0], expected);
    assert!(coco["annotations"][1]["num_keypoints"] == 0 && coco["annotations"][2].is_null());
}

#[test]
fn yolo_has_a_file_for_every_image() {
    let folder = mixed();
    run_in(&folder, "export rows --to yolo -o labels").expect(0);
    let text = |name: &str| fs::read_to_string(folder.path().join("labels").join(name)).unwrap();
    assert_eq!(
        files_in(&folder.path().join("labels")),
        ["a.txt", "data.yaml", "deep/é.b.txt"]
    );
    let box_and_points = "0.250000 0.300000 0.100000 0.400000 0.225000 0.200000 2 0.277500 0.200000 2 0.250000 0.300000 2 0 0 0";
    assert!(
        text("a.txt").starts_with(&format!("1 {box_and_points}"))
            && text("deep/é.b.txt").is_empty()
    );
    assert!(
        text("a.txt")
            .lines()
            .all(|line| line.split(' ').count() == 20)
    );
    assert!(text("data.yaml").ends_with(
        "names: [\"cat: \\\"x\\\"\",\"face\"]\nkpt_shape: [5, 3]\nflip_idx: [1, 0, 2, 4, 3]\n"
    ));
}

#[test]
fn mirrored_landmarks_are_those_of_the_mirrored_photo() {
    recognition_weights();
    let folder = empty_folder();
    let photo = faceloc::load_image(root().join("samples/grace_hopper.jpg")).unwrap();
    photo.save(folder.path().join("a.png")).unwrap();
    image::imageops::flip_horizontal(&photo)
        .save(folder.path().join("b.png"))
        .unwrap();
    for count in [5, 68] {
        run_in(
            &folder,
            &format!("detect a.png b.png --landmarks={count} -o {count}.jsonl"),
        )
        .expect(0);
        run_in(
            &folder,
            &format!("export {count}.jsonl --to yolo -o {count}"),
        )
        .expect(0);
        let text =
            |name: &str| fs::read_to_string(folder.path().join(format!("{count}/{name}"))).unwrap();
        let numbers = |name| {
            text(name)
                .split_whitespace()
                .skip(5)
                .map(|word| word.parse().unwrap())
                .collect::<Vec<f64>>()
        };
        let a = numbers("a.txt");
        let b = numbers("b.txt");
        let flips: Vec<usize> =
            serde_json::from_str(text("data.yaml").split_once("flip_idx:").unwrap().1).unwrap();
        assert!(flips.len() == count && (0..count).all(|point| flips[flips[point]] == point));
        for (point, other) in flips.into_iter().enumerate() {
            assert!(
                (a[3 * point] + b[3 * other] - 1.0).hypot(a[3 * point + 1] - b[3 * other + 1])
                    < 0.03,
                "{point}"
            );
        }
    }
}

#[test]
fn labels_stay_in_their_folder_and_replace_nothing() {
    let folder = with_rows(&[
        row("x/../../up/a.jpg", &[]),
        row("in/a.jpg", &[]),
        row("in/a.png", &[face(json!({}))]),
    ]);
    run_in(&folder, "export rows --to yolo -o labels")
        .expect(1)
        .says(&["in/a.png", "a.png.txt"]);
    let files = files_in(&folder.path().join("labels"));
    assert!(
        files.len() == 4 && files.contains(&"up/a.txt".into()),
        "{files:?}"
    );
    run_in(&folder, "export rows --to yolo -o labels")
        .expect(2)
        .says(&["--overwrite"]);
    run_in(&folder, "export rows --to coco -o labels/data.yaml")
        .expect(2)
        .says(&["--overwrite"]);
    run_in(&folder, "export rows --to coco -o ./rows --overwrite")
        .expect(2)
        .says(&["not replaced"]);
    run_in(&folder, "export rows --to yolo")
        .expect(2)
        .says(&["--output"]);
}

#[test]
fn rows_are_read_as_editors_save_them_or_refused_by_line() {
    let folder = with_rows(&[row("a.jpg", &[face(json!({}))])]);
    let text = fs::read_to_string(folder.path().join("rows")).unwrap();
    let export = |input: &[u8]| faceloc().args(["export", "-", "--to=coco"]).run_on(input);
    let utf16: Vec<u8> = format!("\u{feff}{}\r\n\r\n", text.trim())
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(
        export(&utf16).expect(0).out,
        export(text.as_bytes()).expect(0).out
    );
    export(format!("{text}{{\"path\":\"b").as_bytes())
        .expect(0)
        .says(&["cut short"]);
    export(format!("{text}a.jpg,1,2,3,4\n").as_bytes())
        .expect(2)
        .says(&["standard input: line 2", "--format jsonl"]);
    export(b"{\"path\":\"a\"}\n")
        .expect(2)
        .says(&["line 1", "width"]);
    export(b"").expect(2).says(&["no row"]);
}

#[test]
fn yolos_labels_lie_where_ultralytics_looks_for_them() {
    for (images, output, labels) in [
        (
            "set/images/train/a.jpg",
            "set/labels",
            "set/labels/train/a.txt",
        ),
        (
            "set/images/train/a.jpg",
            "set/labels/train",
            "set/labels/train/a.txt",
        ),
        (
            "set/images/train/a.jpg set/images/val/b.jpg",
            "set/labels",
            "set/labels/train/a.txt set/labels/val/b.txt",
        ),
        (
            "set/train/images/a.jpg set/val/images/b.jpg",
            "set",
            "set/train/labels/a.txt set/val/labels/b.txt",
        ),
        ("set/train/images/a.jpg", "set", "set/train/labels/a.txt"),
        ("photos/2023/a.jpg", "labels", "labels/a.txt"),
    ] {
        let folder = with_rows(
            &images
                .split(' ')
                .map(|path| row(path, &[]))
                .collect::<Vec<_>>(),
        );
        run_in(&folder, &format!("export rows --to yolo -o {output}")).expect(0);
        let written: Vec<_> = files_in(folder.path())
            .into_iter()
            .filter(|name| name.ends_with(".txt"))
            .collect();
        assert_eq!(written.join(" "), labels);
    }
}

#[test]
fn a_data_sets_own_description_is_not_replaced() {
    let folder = with_rows(&[row("train/images/a.jpg", &[])]);
    fs::write(folder.path().join("data.yaml"), "train: train/images\n").unwrap();
    for flags in ["", "--overwrite"] {
        run_in(&folder, &format!("export rows --to yolo -o . {flags}"))
            .expect(0)
            .says(&["is left as it is", "nc: 1"]);
        assert_eq!(
            fs::read_to_string(folder.path().join("data.yaml")).unwrap(),
            "train: train/images\n"
        );
    }
}
