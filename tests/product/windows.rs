//! What only Windows does with names, paths and open files.

use std::fs::{self, File};
use std::io::Write;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Stdio;

use faceloc_simulator::DRIVER;

use crate::clips::run_in;
use crate::support::*;

fn paths(folder: impl AsRef<Path>, line: &str) -> Vec<String> {
    run_in(folder, &format!("detect --format=jsonl {line}"))
        .expect(0)
        .paths()
}

/// As Python and most other programs do: others may read and write it, but not replace it.
fn open_to_read(path: &Path) -> File {
    File::options().read(true).share_mode(3).open(path).unwrap()
}

#[test]
fn wildcards_are_expanded_as_cmd_does_not() {
    let folder = folder_of(&[
        "b.JPG",
        "a[1].jpg",
        "c.png",
        "._a.jpg",
        "x/1.png",
        "y/2.png",
        "y/deep/3.png",
    ]);
    assert_eq!(paths(&folder, "*.jpg"), ["a[1].jpg", "b.JPG"]);
    assert_eq!(
        paths(&folder, r"?\*.png a[1].* */deep"),
        ["x/1.png", "y/2.png", "a[1].jpg", "y/deep/3.png"]
    );
    assert_eq!(
        paths(
            &folder,
            &format!(r"{}\c.*", folder.path().canonicalize().unwrap().display())
        )
        .len(),
        1
    );
    run_in(&folder, "detect *.gif")
        .expect(1)
        .says(&["*.gif: no file matches"]);
    run_in(&folder, "blur *.jpg --model=cnn -o out").expect(0);
    assert_eq!(files_in(&folder.path().join("out")), ["a[1].jpg", "b.JPG"]);
}

#[test]
fn a_result_file_can_be_read_but_not_written_during_its_run() {
    let folder = folder_of(&["a.png"]);
    let mut first = detect(["-", "-o", "rows", "--resume"])
        .current_dir(&folder)
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(first.stdin.as_ref().unwrap(), "a.png").unwrap();
    wait_until(|| rows_in(&folder.path().join("rows")).len() == 1);
    run_in(&folder, "detect a.png -o rows --resume")
        .expect(2)
        .says(&["another faceloc"]);
    first.kill().unwrap();
    first.wait().unwrap();
    let _reader = open_to_read(&folder.path().join("rows"));
    run_in(&folder, "detect . -o rows --resume -v")
        .expect(0)
        .says(&["1 done before"]);
}

#[test]
fn a_file_that_another_program_holds_is_named_and_nothing_is_lost() {
    let folder = folder_of(&["in/a.png", "in/b.png"]);
    let update = || run_in(&folder, "detect in -o rows --update --crops out");
    update().expect(0);
    fs::remove_file(folder.path().join("in/a.png")).unwrap();
    let reader = open_to_read(&folder.path().join("rows"));
    update()
        .expect(2)
        .says(&["rows", "another program has it open"]);
    assert_eq!(rows_in(&folder.path().join("rows")).len(), 2);
    drop(reader);
    fs::copy(fixture("face.png"), folder.path().join("in/c.png")).unwrap();
    update().expect(0);
    assert_eq!(
        rows_in(&folder.path().join("rows"))
            .iter()
            .map(|row| &row["path"])
            .collect::<Vec<_>>(),
        ["in/b.png", "in/c.png"]
    );

    let _viewer = open_to_read(&folder.path().join("out/b.png.face1.jpg"));
    run_in(&folder, "detect in --crops out")
        .expect(1)
        .says(&["b.png.face1.jpg", "another program has it open"]);
    assert_eq!(
        files_in(&folder.path().join("out")),
        ["b.png.face1.jpg", "c.png.face1.jpg"]
    );
}

#[test]
fn names_that_differ_only_in_case_are_one() {
    let folder = folder_of(&["In/É.png", "In/b.png", "other/B.PNG"]);
    run_in(&folder, "detect In -o rows --update").expect(0);
    run_in(&folder, "detect IN/é.PNG -o ROWS --resume -v")
        .expect(0)
        .says(&["0 images", "1 done before"]);
    fs::remove_file(folder.path().join("In/É.png")).unwrap();
    run_in(&folder, "detect in -o rows --update").expect(0);
    assert_eq!(rows_in(&folder.path().join("rows")).len(), 1);

    run_in(&folder, "detect in --crops IN")
        .expect(2)
        .says(&["holds inputs"]);
    run_in(&folder, "blur in/b.png --model=cnn -o IN/B.PNG --overwrite")
        .expect(2)
        .says(&["is an input"]);
    run_in(&folder, "blur in/b.png other/B.PNG --model=cnn -o copies")
        .expect(1)
        .says(&["another input's copy"]);
    ["in", "other"]
        .into_iter()
        .for_each(|name| _ = paths(&folder, &format!("{name} --crops out")));
    assert_eq!(files_in(&folder.path().join("out")).len(), 2);
}

#[test]
fn long_paths_work_for_inputs_and_for_all_that_is_written() {
    let deep = ["a-folder-with-a-long-name"; 12].join("/");
    let folder = folder_of(&[format!("{deep}/in/a.png")]);
    run_in(
        &folder,
        &format!("detect {deep}/in --update -o {deep}/rows --crops {deep}/crops --xmp"),
    )
    .expect(0);
    run_in(
        &folder,
        &format!("export {deep}/rows --to yolo -o {deep}/labels"),
    )
    .expect(0);
    run_in(
        &folder,
        &format!("export {deep}/rows --to coco -o {deep}/coco"),
    )
    .expect(0);
    run_in(
        &folder,
        &format!("blur {deep}/in --model=cnn -o {deep}/copies"),
    )
    .expect(0);
    let expected = "coco copies/a.png crops/a.png.face1.jpg in/a.png in/a.png.xmp labels/a.txt labels/data.yaml rows rows.settings rows.stamps";
    assert_eq!(files_in(&folder.path().join(deep)).join(" "), expected);
}

#[test]
fn reserved_names_are_read_and_never_written() {
    let folder = folder_of(&["in/a.png"]);
    let long_form = folder.path().join("in").canonicalize().unwrap();
    for name in ["aux.png", "NUL.png"] {
        fs::write(long_form.join(name), fs::read(fixture("face.png")).unwrap()).unwrap();
    }
    for _ in 0..2 {
        run_in(&folder, "detect in -o rows --update --crops out").expect(0);
    }
    assert_eq!(
        rows_in(&folder.path().join("rows"))
            .iter()
            .map(|row| boxes(row).len())
            .collect::<Vec<_>>(),
        [1, 1, 1]
    );
    run_in(&folder, "blur in --model=cnn -o out").expect(0);
    let expected = "_NUL.png _NUL.png.face1.jpg _aux.png _aux.png.face1.jpg a.png a.png.face1.jpg";
    assert_eq!(files_in(&folder.path().join("out")).join(" "), expected);

    assert_eq!(paths(&folder, "in/aux.png").len(), 1);
    run_in(&folder, "detect in/a.png --format=jsonl -o NUL").expect(0);
    let from_linux = br#"{"path":"x/con.jpg","width":1,"height":1,"faces":[]}
{"path":"x/at 1:2.jpg","width":1,"height":1,"faces":[]}"#;
    faceloc()
        .args(["export", "-", "--to=yolo", "-o", "labels"])
        .current_dir(&folder)
        .run_on(from_linux)
        .expect(0);
    assert_eq!(
        files_in(&folder.path().join("labels")),
        ["_at 1_2.txt", "_con.txt", "data.yaml"]
    );
}

/// tests/wine sets these up.
#[test]
#[ignore = "needs a folder on another drive in FACELOC_DRIVE, and one on a share in FACELOC_SHARE"]
fn drives_and_shares_are_walked_mirrored_and_resumed() {
    let folder = folder_of(&["a.png"]);
    let others = ["FACELOC_DRIVE", "FACELOC_SHARE"].map(|name| {
        tempfile::Builder::new()
            .prefix("in")
            .tempdir_in(std::env::var(name).unwrap())
            .unwrap()
    });
    for other in &others {
        fs::copy(fixture("face.png"), other.path().join("a.png")).unwrap();
    }
    let [drive, share] = others
        .each_ref()
        .map(|other| other.path().display().to_string());
    let flags = format!(
        r"--update -o {share}\rows --crops {} -v",
        folder.path().join("out").display()
    );
    run_in(
        &folder,
        &format!(r"detect a.png {drive} {share}\*.png {flags}"),
    )
    .expect(0)
    .says(&["3 images"]);
    run_in(
        &folder,
        &format!(
            "detect a.png {} {} {flags}",
            drive.to_lowercase(),
            with_slashes(&share)
        ),
    )
    .expect(0)
    .says(&["3 done before"]);
    let crops: Vec<_> = rows_in(&others[1].path().join("rows"))
        .iter()
        .map(|row| row["faces"][0]["crop"].clone())
        .collect();
    assert!(
        crops
            .iter()
            .all(|crop| Path::new(crop.as_str().unwrap()).is_file()),
        "{crops:?}"
    );
    assert_eq!(files_in(&folder.path().join("out")).len(), 3);
}

#[test]
fn the_driver_is_found_on_the_path_and_never_in_the_working_folder() {
    let on_gpu = || {
        let mut command = detect(["--device=cuda"]);
        command
            .arg(fixture("face.png"))
            .env("SIM_CARDS", "GeForce GTX 1080,6,1,8192");
        command
    };
    assert_eq!(
        boxes(&on_gpu().libraries(&[DRIVER]).run().expect(0).rows()[0]),
        expected("face.png", 0)
    );
    let ran = on_gpu()
        .arg("-v")
        .env("PATH", ".")
        .current_dir(built(DRIVER))
        .run();
    assert!(!ran.err.contains("GTX 1080"), "{ran:?}");
}
