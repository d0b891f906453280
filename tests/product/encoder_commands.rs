//! `--encoder` in the command, and the rows with embeddings.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::clips::*;
use crate::downloads::serve;
use crate::encoders::{altered_encoder, tiny_encoder};
use crate::identify::{portrait, side_by_side};
use crate::support::*;
use crate::xmp::names;

/// The flags for the tiny encoder, beside a detector that finds real faces.
const TINY: &str = "--model cnn --encoder tiny.onnx";

/// A folder with copies of `face.png`, and with the tiny encoder as `tiny.onnx`.
fn folder_with_encoder(photos: &[&str]) -> TempDir {
    recognition_weights();
    let folder = folder_of(photos);
    folder.put("tiny.onnx", tiny_encoder());
    folder
}

fn assert_has_embedding(row: &Value) {
    let encoder = row["encoder"].as_str().unwrap();
    assert!(encoder.starts_with("tiny:"), "{row}");
    let face = &row["faces"][0];
    let numbers: Vec<f64> = serde_json::from_value(face["embedding"].clone()).unwrap();
    let squared_length: f64 = numbers.iter().map(|number| number * number).sum();
    assert!((squared_length - 1.0).abs() < 1e-6, "{row}");
    assert!(face.get("encoder").is_none(), "{row}");
}

#[test]
fn rows_name_their_encoder_and_faces_have_embeddings() {
    let folder = folder_with_encoder(&["a.png"]);
    folder.save("blank.png", &image::RgbImage::new(90, 90));
    let ran = folder.run(&format!("detect a.png blank.png {TINY}"));
    let rows = ran.expect(0).rows();
    assert_has_embedding(&rows[0]);
    assert_eq!(rows[1]["encoder"], rows[0]["encoder"]);

    for format in ["--format plain", "--format csv", "--output a.csv"] {
        let ran = folder.run(&format!("detect a.png {TINY} {format}"));
        ran.expect(2).says(&["--encoder needs --format jsonl"]);
    }
    let by_dlib = folder.run("detect a.png --encoder dlib").expect(0);
    assert_eq!(by_dlib.out, folder.run("detect a.png --encodings").out);
}

#[test]
fn the_frames_of_a_video_have_embeddings_too() {
    let folder = folder_with_encoder(&["a.png"]);
    folder.tool("ffmpeg -loglevel error -loop 1 -i a.png -frames:v 2 -c:v ffv1 a.mkv");
    let ran = folder.run(&format!("detect a.mkv --smooth {TINY}"));
    let rows = ran.expect(0).rows();
    assert_eq!(rows.len(), 2);
    for row in &rows {
        assert_has_embedding(row);
    }
}

#[test]
fn what_is_no_encoder_is_refused_with_the_cause() {
    let folder = folder_with_encoder(&["a.png"]);
    folder.put("yunet.onnx", fixture("narrow_yunet.onnx"));
    folder.write("pointer.onnx", "version https://git-lfs.github.com/spec/v1");
    for (encoder, cause) in [
        ("arcface", "the named encoders are dlib, sface, "),
        ("yunet", "for the detector, not for an encoder"),
        ("yunet.onnx", "not an encoder but a detector"),
        ("pointer.onnx", "Git LFS pointer"),
        ("missing.onnx", "No such file"),
    ] {
        let ran = folder.run(&format!("detect a.png --model cnn --encoder {encoder}"));
        ran.expect(2).says(&[encoder, cause]);
    }
}

#[test]
fn a_run_goes_on_only_with_the_same_encoder_under_any_name() {
    let folder = folder_with_encoder(&["photos/a.png"]);
    let run = |flags: &str| folder.run(&format!("detect photos -o rows --model cnn {flags}"));
    run("--resume --encoder tiny.onnx").expect(0);
    folder.rename("tiny.onnx", "renamed.onnx");
    folder.write("tiny.onnx", altered_encoder());
    folder.put("photos/b.png", fixture("face.png"));
    for flags in ["--resume", "--update", "--update --encoder tiny.onnx"] {
        run(flags).expect(2).says(&["--encoder was"]);
    }
    run("--resume --encoder renamed.onnx").expect(0);

    let grouped = folder.run("cluster rows").expect(0).rows();
    let people = grouped.iter().map(|row| &row["faces"][0]["person"]);
    assert!(people.eq(&[0, 0]), "{grouped:?}");
}

/// A row with one face, whose embedding points at this angle.
fn row_at(degrees: f64, encoder: Option<&str>) -> String {
    let (sin, cos) = degrees.to_radians().sin_cos();
    let row = json!({"path": "a", "encoder": encoder, "faces": [{"embedding": [cos, sin]}]});
    format!("{row}\n")
}

#[test]
fn cluster_takes_the_metric_and_the_tolerance_of_the_rows_encoder() {
    let encoder = Some("a:0123456789abcdef");
    let folder = empty_folder();
    // The first two are 0.53 apart, and the last two 0.56.
    let rows = [0.0, 62.0, 126.0].map(|degrees| row_at(degrees, encoder));
    folder.write("rows", rows.concat());
    for (flags, expected) in [("", [0, 0, 1]), ("--tolerance 0.5", [0, 1, 2])] {
        let rows = folder
            .run(&format!("cluster rows {flags}"))
            .expect(0)
            .rows();
        let people = rows.iter().map(|row| &row["faces"][0]["person"]);
        assert!(people.eq(&expected), "{rows:?}");
    }
}

#[test]
fn cluster_refuses_rows_of_two_encoders() {
    let ours = row_at(0.0, Some("a:0123456789abcdef"));
    let namesake = row_at(0.0, Some("a:fedcba9876543210"));
    let of_dlib = format!("{}\n", json!({"faces": [{"encoding": vec![0; 128]}]}));
    let longer = ours.replace("[1.0,", "[1.0,0.0,");
    let folder = empty_folder();
    for (first, second, cause) in [
        (&ours, &namesake, "cannot be compared"),
        (&ours, &of_dlib, "cannot be compared"),
        (&of_dlib, &ours, "cannot be compared"),
        (&ours, &longer, "another has 3"),
        (&ours, &row_at(0.0, None), "no \"encoder\""),
        (&ours, &row_at(0.0, Some("a")), "not the id of an encoder"),
    ] {
        folder.write("rows", format!("{first}{second}"));
        let ran = folder.run("cluster rows").expect(2);
        assert_eq!(ran.says(&["rows: line 2", cause]).out, "");
    }
}

#[test]
fn identify_compares_the_embeddings_of_any_encoder() {
    let folder = folder_with_encoder(&["known/First.png", "a.png"]);
    let ran = folder.run(&format!("identify known a.png --show-distance {TINY}"));
    assert_eq!(ran.expect(0).out, "a.png,First,0.0\n");
}

#[test]
fn identify_writes_no_name_from_an_encoder_that_confuses_everybody() {
    let folder = folder_with_encoder(&["known/A.png", "known/B.png", "known/C.png", "a.png"]);
    let run = |flags: &str| folder.run(&format!("identify known a.png {TINY} {flags}"));
    run("").expect(0).says(&["for one another"]);
    run("--xmp").expect(2).says(&["no sidecar is changed"]);
    assert!(!folder.path().join("a.png.xmp").exists());
}

#[test]
fn identify_refuses_numbers_that_were_meant_for_dlib() {
    let folder = folder_with_encoder(&["known/First.png", "a.png"]);
    let run = |flags: &str| folder.run(&format!("identify known a.png {flags}"));
    let loose = run("--tolerance 0.6").expect(2);
    loose.says(&["would name many strangers", "--encoder dlib"]);
    run("--threshold 0").expect(2).says(&["--model cnn"]);
    run("--tolerance 0.6 --threshold 0 --encoder dlib").expect(0);
}

#[test]
fn identify_names_the_way_back_when_its_weights_cannot_be_had() {
    let folder = folder_of(&["known/First.png", "a.png"]);
    let mut command = folder.command("identify known a.png");
    command.env("FACELOC_MODEL_DIR", folder.path());
    let ran = command.env("XDG_CACHE_HOME", folder.path()).run().expect(2);
    ran.says(&["the yunet weights are not", "--encoder dlib"]);
}

#[test]
fn insightfaces_weights_are_downloaded_only_once_their_terms_are_accepted() {
    let home = empty_folder();
    let mirror = serve("buffalo_s.zip", b"PK\x03\x04 and no more".into(), 1);
    let fetch = |flag: &str, variable: &str| {
        let mut command = home.command(&format!("models fetch w600k_mbf {flag}"));
        for name in ["HOME", "USERPROFILE", "XDG_CACHE_HOME", "FACELOC_MODEL_DIR"] {
            command.env(name, home.path());
        }
        command.env_remove("FACELOC_OFFLINE");
        command.env("FACELOC_MODEL_URL", &mirror);
        command.env("FACELOC_ACCEPT_NON_COMMERCIAL", variable);
        command.run().expect(2)
    };
    for variable in ["", "0", "no"] {
        let ran = fetch("", variable).says(&["non-commercial research only", "To accept"]);
        assert!(!ran.err.contains("downloading"), "{}", ran.err);
    }
    fetch("--accept-non-commercial", "").says(&["buffalo_s.zip failed"]);
    fetch("", "1").says(&["buffalo_s.zip failed"]);
    assert!(home.files().is_empty());
}

#[test]
fn bench_times_an_encoder_and_models_describes_it() {
    let folder = folder_with_encoder(&[]);
    let flags = "--json --seconds 0 --sizes 64x48 --kernels portable --encoder tiny.onnx";
    let report = &folder.run(&format!("bench {flags}")).expect(0).rows()[0];
    let measured = &report["models"][0];
    assert_eq!(measured["name"], "tiny.onnx");
    assert_eq!(measured["backend"]["kernels"], "portable");
    assert!(measured["per_second"].is_f64(), "{measured}");

    let shown = folder.run("models show tiny.onnx").expect(0).out;
    assert!(shown.contains("16 numbers"), "{shown}");
}

/// `tests/run` runs these where `FACELOC_MODEL_DIR` has the published files.
mod published {
    use super::*;

    fn identify(folder: &TempDir, line: &str) -> Ran {
        let command = folder.command(&format!("identify {line}"));
        with_yunet(command).run().expect(0)
    }

    #[test]
    #[ignore = "needs the published weights of YuNet and SFace"]
    fn identify_defaults_to_sface_with_either_detector() {
        recognition_weights();
        let folder = folder_of(&["known/First.png"]);
        folder.save("a.png", &portrait(0));
        folder.save("b.png", &portrait(1));
        let lines = |flags: &str| identify(&folder, &format!("known a.png b.png {flags}")).out;
        for flags in ["", "--model cnn", "--screen"] {
            assert_eq!(lines(flags), "a.png,First\nb.png,unknown_person\n");
        }
        assert_eq!(
            lines("--show-distance"),
            lines("--show-distance --model yunet --encoder sface")
        );
    }

    #[test]
    #[ignore = "needs the published weights of YuNet and SFace"]
    fn sface_takes_back_dlibs_wrong_name_and_keeps_the_right_one_and_the_users() {
        recognition_weights();
        let folder = folder_of(&["known/First.png"]);
        folder.save("right.png", &side_by_side(&[1, 0].map(portrait)));
        folder.save("wrong.png", &portrait(1));
        folder.save("edited.png", &portrait(1));
        let photos = "known right.png wrong.png edited.png --xmp";
        identify(&folder, &format!("{photos} --encoder dlib --tolerance 2"));
        assert_eq!(names(&folder, "wrong.png.xmp"), ["First"]);
        folder.set_tags("edited.png.xmp", "-RegionName=Grace");

        identify(&folder, photos);
        assert_eq!(names(&folder, "right.png.xmp"), ["First", "-"]);
        assert_eq!(names(&folder, "wrong.png.xmp"), ["-"]);
        assert_eq!(names(&folder, "edited.png.xmp"), ["Grace"]);
    }
}

#[test]
fn photos_whose_chips_run_together_get_the_rows_that_each_gets_alone() {
    recognition_weights();
    let photos = ["face.png", "strip.jpg", "edge.jpg"].map(fixture);
    let rows = |photos: &[std::path::PathBuf]| {
        let mut command = detect([
            "--model=cnn",
            "--cpus=1",
            "--encodings",
            "--landmarks=5",
            "--encoder",
        ]);
        command.arg(tiny_encoder()).args(photos).run().expect(0).out
    };
    let together = rows(&photos);
    assert!(together.matches("\"embedding\"").count() >= 2);
    assert_eq!(together, photos.chunks(1).map(rows).collect::<String>());
}
