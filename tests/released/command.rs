//! Every subcommand and flag of the released command.

use std::fs;

use crate::support::*;

/// Runs a command line in a folder.
fn run(folder: &tempfile::TempDir, line: &str) -> Ran {
    faceloc().args(line.split(' ')).current_dir(folder).run()
}

#[test]
fn detect_takes_its_flags_and_keeps_its_formats() {
    let folder = folder_of(&["in/a.png"]);
    let edges = expected("face.png", 0)[0]
        .map(|edge| edge.to_string())
        .join(",");
    let plain = format!("in/a.png,{edges}\n");
    for flags in [
        "--format plain",
        "--upsample 0 --threshold 0 --model cnn --pyramid 6 --weights face_recognition",
        "--ignore-orientation --max-pixels 20000 --decoder cpu -v",
        "--device cpu --kernels portable --precision f32 --gpu-memory 100 --cpus 1 --verbose",
        "--device auto --kernels portable --precision auto --cpus -1 -q",
        "--precision f16 --decoder nvjpeg --quiet",
        "--annotate boxes --crops crops --margin 0.25",
        "--crops crops --margin 25%",
        "--crops crops --margin 20px",
    ] {
        assert_eq!(
            run(&folder, &format!("detect in {flags}")).expect(0).out,
            plain,
            "{flags}"
        );
    }
    assert!(
        ["boxes/a.png.boxes.jpg", "crops/a.png.face1.jpg"]
            .iter()
            .all(|name| folder.path().join(name).exists())
    );

    let table = run(&folder, "detect in --format csv").expect(0).out;
    assert!(
        table.starts_with(&format!(
            "path,top,right,bottom,left,score\nin/a.png,{edges},"
        )),
        "{table}"
    );
    let rows = run(
        &folder,
        "detect in gone --format jsonl --min-face 60 --rotations --threshold -0.1",
    )
    .expect(1)
    .rows();
    assert_eq!(
        (&rows[0]["width"], &rows[0]["height"]),
        (&105.into(), &112.into())
    );
    assert!(!boxes(&rows[0]).is_empty() && rows[0]["faces"][0]["score"].is_f64());
    assert!(rows[1]["path"] == "gone" && rows[1]["error"].is_string());

    for (flags, file, start) in [
        ("-o a.csv", "a.csv", "path,top"),
        (
            "--output a.csv --overwrite --format plain",
            "a.csv",
            "in/a.png,",
        ),
        ("-o a.json", "a.json", "{\"path\":"),
        ("-o a.jsonl", "a.jsonl", "{\"path\":"),
        ("-o a.txt", "a.txt", "in/a.png,"),
        ("-o rows --resume", "rows", "{\"path\":"),
    ] {
        run(&folder, &format!("detect in {flags}")).expect(0);
        assert!(
            fs::read_to_string(folder.path().join(file))
                .unwrap()
                .starts_with(start),
            "{flags}"
        );
    }

    for (line, list) in [
        ("detect", "in\n"),
        ("detect - -0", "in\0"),
        ("detect --null", "in\0"),
    ] {
        fs::write(folder.path().join("list"), list).unwrap();
        let list = fs::File::open(folder.path().join("list")).unwrap();
        assert_eq!(
            faceloc()
                .args(line.split(' '))
                .current_dir(&folder)
                .stdin(list)
                .run()
                .expect(0)
                .out,
            plain
        );
    }
}

#[test]
fn values_that_need_other_hardware_are_still_understood() {
    let folder = empty_folder();
    let kernels = [
        "avx2", "avx512", "neon", "sm30", "sm75", "sm80", "sm90", "cudnn",
    ]
    .map(|k| format!("--kernels {k}"));
    for flag in kernels.iter().map(String::as_str).chain([
        "--device cuda",
        "--device cuda:1",
        "--weights dlib",
    ]) {
        // Values are checked in order, so a bad one would be refused before the help is reached.
        run(&folder, &format!("detect {flag} --help")).expect(0);
    }
    run(&folder, "detect --kernels abacus --help").expect(2);
}

#[test]
fn the_other_subcommands_take_their_flags() {
    let folder = folder_of(&["a.png"]);
    for line in [
        "--version",
        "-V",
        "--help",
        "-h",
        "help detect",
        "models fetch",
        "models fetch face_recognition",
    ] {
        assert!(!run(&folder, line).expect(0).out.is_empty(), "{line}");
    }
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        assert!(
            run(&folder, &format!("completions {shell}"))
                .expect(0)
                .out
                .contains("faceloc")
        );
    }
    let list = run(&folder, "models list").expect(0).out;
    assert!(list.contains("face_recognition") && list.contains("dlib"));
    assert!(
        run(&folder, "models show face_recognition")
            .expect(0)
            .out
            .contains("sha256")
    );
    for source in ["url", "pip"] {
        run(
            &folder,
            &format!("models fetch dlib --from {source} --help"),
        )
        .expect(0);
    }

    let report = &run(&folder, "doctor --json --weights face_recognition").rows()[0];
    for key in [
        "version",
        "cpu",
        "driver",
        "cuda_visible_devices",
        "cards",
        "cudnn",
        "weights",
        "auto",
    ] {
        assert!(report.get(key).is_some(), "no {key} in {report}");
    }
    let engine = "--weights face_recognition --device cpu --kernels portable --precision f32 --gpu-memory 100 --cpus 1";
    let report = &run(
        &folder,
        &format!("bench a.png --json --sizes 32x32,48x32 --seconds 0 {engine}"),
    )
    .expect(0)
    .rows()[0];
    assert!(
        report["backends"][0]["sizes"][0]["latency_ms"].is_f64(),
        "{report}"
    );
}
