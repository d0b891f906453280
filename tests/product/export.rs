//! `faceloc export`. tests/bindings/test_recipes.py gives its COCO file to pycocotools.

use image::imageops;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

fn face() -> Value {
    json!({"top": 10, "right": 60, "bottom": 50, "left": 40, "score": 0.5})
}

fn face_with(key: &str, value: Value) -> Value {
    let mut face = face();
    face[key] = value;
    face
}

fn row(path: &str, faces: &[Value]) -> Value {
    json!({"path": path, "width": 200, "height": 100, "faces": faces})
}

/// A folder whose file `rows` has these rows.
fn folder_with(rows: &[Value]) -> TempDir {
    let folder = empty_folder();
    let lines = rows.iter().map(|row| format!("{row}\n"));
    folder.write("rows", lines.collect::<String>());
    folder
}

/// Rows of every kind. The last replaces the first, and its last face has no width.
fn folder_with_mixed_rows() -> TempDir {
    let keypoints = json!([[45, 20], [55.5, 20], [50, 30], [-1, 40], [55, 40]]);
    let faces = [
        face_with("keypoints", keypoints),
        face_with("label", json!("cat: \"x\"")),
        face_with("left", json!(60)),
    ];
    folder_with(&[
        row("in/a.jpg", &[]),
        row("in/deep/é.b.png", &[]),
        json!({"path": "in/bad.jpg", "error": "the file is empty"}),
        json!({"path": "a.mp4", "frame": 0, "time": 0, "width": 9, "height": 9, "faces": []}),
        row("in/a.jpg", &faces),
    ])
}

#[test]
fn coco_has_every_image_with_its_boxes_and_points() {
    let ran = folder_with_mixed_rows().run("export rows --to coco");
    let ran = ran.expect(0).says(&["could not be read", "frames"]);
    assert!(ran.out.is_ascii());

    let coco: Value = ran.out.parse().unwrap();
    let image = json!({"id": 2, "file_name": "in/deep/é.b.png", "width": 200, "height": 100});
    assert_eq!(coco["images"][1], image);
    assert_eq!(coco["categories"][1]["name"], "face");
    assert_eq!(coco["categories"][1]["keypoints"][0], "right_eye");
    let annotation = json!({
        "id": 1,
        "image_id": 1,
        "category_id": 2,
        "bbox": [40.0, 10.0, 20.0, 40.0],
        "area": 800.0,
        "iscrowd": 0,
        "score": 0.5,
        "keypoints": [45.0, 20.0, 2, 55.5, 20.0, 2, 50.0, 30.0, 2, 0, 0, 0, 55.0, 40.0, 2],
        "num_keypoints": 4,
    });
    assert_eq!(coco["annotations"][0], annotation);
    assert_eq!(coco["annotations"][1]["num_keypoints"], 0);
    assert!(coco["annotations"][2].is_null());
}

#[test]
fn yolo_has_a_file_for_every_image() {
    let folder = folder_with_mixed_rows();
    folder.run("export rows --to yolo -o labels").expect(0);
    let files = ["a.txt", "data.yaml", "deep/é.b.txt"];
    assert_eq!(folder.files_in("labels"), files);
    assert_eq!(folder.text("labels/deep/é.b.txt"), "");

    let labels = folder.text("labels/a.txt");
    let class_and_box = "1 0.250000 0.300000 0.100000 0.400000";
    let first_points = "0.225000 0.200000 2 0.277500 0.200000 2 0.250000 0.300000 2 0 0 0";
    assert!(labels.starts_with(&format!("{class_and_box} {first_points}")));
    assert!(labels.lines().all(|line| line.split(' ').count() == 20));
    assert!(folder.text("labels/data.yaml").ends_with(
        "names: [\"cat: \\\"x\\\"\",\"face\"]\nkpt_shape: [5, 3]\nflip_idx: [1, 0, 2, 4, 3]\n"
    ));
}

/// The `x` and `y` of each point in a file of YOLO's labels that has one face.
fn points_in(labels: &str) -> Vec<[f64; 2]> {
    let after_the_box = labels.split_whitespace().skip(5);
    let numbers: Vec<f64> = after_the_box.map(|word| word.parse().unwrap()).collect();
    numbers
        .chunks(3)
        .map(|point| [point[0], point[1]])
        .collect()
}

#[test]
fn mirrored_landmarks_are_those_of_the_mirrored_photo() {
    recognition_weights();
    let folder = empty_folder();
    let photo = faceloc::load_image(root().join("samples/grace_hopper.jpg")).unwrap();
    folder.save("a.png", &photo);
    folder.save("b.png", &imageops::flip_horizontal(&photo));
    for count in [5, 68] {
        let search = format!("detect a.png b.png --landmarks={count} -o {count}.jsonl");
        folder.run(&search).expect(0);
        let export = format!("export {count}.jsonl --to yolo -o {count}");
        folder.run(&export).expect(0);

        let points = points_in(&folder.text(&format!("{count}/a.txt")));
        let mirrored = points_in(&folder.text(&format!("{count}/b.txt")));
        let description = folder.text(&format!("{count}/data.yaml"));
        let (_, flips) = description.split_once("flip_idx:").unwrap();
        let flips: Vec<usize> = serde_json::from_str(flips).unwrap();
        assert_eq!(flips.len(), count);
        for (point, &counterpart) in flips.iter().enumerate() {
            assert_eq!(flips[counterpart], point);
            let [x, y] = points[point];
            let [mirrored_x, mirrored_y] = mirrored[counterpart];
            let distance = (x + mirrored_x - 1.0).hypot(y - mirrored_y);
            assert!(distance < 0.03, "{point}");
        }
    }
}

#[test]
fn labels_stay_in_their_folder_and_replace_nothing() {
    let folder = folder_with(&[
        row("x/../../up/a.jpg", &[]),
        row("in/a.jpg", &[]),
        row("in/a.png", &[face()]),
    ]);
    let ran = folder.run("export rows --to yolo -o labels");
    ran.expect(1).says(&["in/a.png", "a.png.txt"]);
    let files = folder.files_in("labels");
    assert_eq!(files.len(), 4, "{files:?}");
    assert!(files.contains(&"up/a.txt".into()), "{files:?}");

    for (flags, refusal) in [
        ("--to yolo -o labels", "--overwrite"),
        ("--to coco -o labels/data.yaml", "--overwrite"),
        ("--to coco -o ./rows --overwrite", "not replaced"),
        ("--to yolo", "--output"),
    ] {
        let ran = folder.run(&format!("export rows {flags}"));
        ran.expect(2).says(&[refusal]);
    }
}

#[test]
fn rows_are_read_as_editors_save_them_or_refused_by_line() {
    let row = row("a.jpg", &[face()]);
    let export_bytes = |input: &[u8]| faceloc().args(["export", "-", "--to=coco"]).run_on(input);
    let export = |input: &str| export_bytes(input.as_bytes());

    let from_windows = export_bytes(&in_utf16(&format!("{row}\r\n\r\n")));
    let clean = export(&format!("{row}\n"));
    assert_eq!(from_windows.expect(0).out, clean.expect(0).out);

    let stopped = export(&format!("{row}\n{{\"path\":\"b"));
    stopped.expect(0).says(&["cut short"]);
    let plain = export(&format!("{row}\na.jpg,1,2,3,4\n")).expect(2);
    plain.says(&["standard input: line 2", "--format jsonl"]);
    let without_size = export("{\"path\":\"a\"}\n");
    without_size.expect(2).says(&["line 1", "width"]);
    export("").expect(2).says(&["no row"]);
}

#[test]
fn yolos_labels_lie_where_ultralytics_looks_for_them() {
    let labels_for = |images: &[&str], output: &str| {
        let rows: Vec<Value> = images.iter().map(|path| row(path, &[])).collect();
        let folder = folder_with(&rows);
        let line = format!("export rows --to yolo -o {output}");
        folder.run(&line).expect(0);
        let mut files = folder.files();
        files.retain(|name| name.ends_with(".txt"));
        files
    };
    for output in ["set/labels", "set/labels/train"] {
        let labels = labels_for(&["set/images/train/a.jpg"], output);
        assert_eq!(labels, ["set/labels/train/a.txt"]);
    }
    assert_eq!(
        labels_for(
            &["set/images/train/a.jpg", "set/images/val/b.jpg"],
            "set/labels"
        ),
        ["set/labels/train/a.txt", "set/labels/val/b.txt"]
    );
    assert_eq!(
        labels_for(&["set/train/images/a.jpg", "set/val/images/b.jpg"], "set"),
        ["set/train/labels/a.txt", "set/val/labels/b.txt"]
    );
    assert_eq!(
        labels_for(&["set/train/images/a.jpg"], "set"),
        ["set/train/labels/a.txt"]
    );
    assert_eq!(
        labels_for(&["photos/2023/a.jpg"], "labels"),
        ["labels/a.txt"]
    );
}

#[test]
fn a_data_sets_own_description_is_not_replaced() {
    let folder = folder_with(&[row("train/images/a.jpg", &[])]);
    folder.write("data.yaml", "train: train/images\n");
    for flags in ["", "--overwrite"] {
        let ran = folder.run(&format!("export rows --to yolo -o . {flags}"));
        ran.expect(0).says(&["is left as it is", "nc: 1"]);
        assert_eq!(folder.text("data.yaml"), "train: train/images\n");
    }
}
