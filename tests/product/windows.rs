//! What only Windows does with names, paths and open files.

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;

use faceloc_simulator::DRIVER;
use tempfile::TempDir;

use crate::serve::support::*;
use crate::support::*;

/// `FILE_SHARE_READ` and `FILE_SHARE_WRITE`, without `FILE_SHARE_DELETE`.
const SHARE_READ_AND_WRITE: u32 = 3;

/// Opens a file as Python and most other programs do: others may read and write it, but not replace
/// it.
fn open_to_read(path: &Path) -> File {
    let mut options = File::options();
    options.read(true).share_mode(SHARE_READ_AND_WRITE);
    options.open(path).unwrap()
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
    let paths = |line: &str| folder.detect(line).expect(0).paths();
    assert_eq!(paths("*.jpg"), ["a[1].jpg", "b.JPG"]);
    assert_eq!(
        paths(r"?\*.png a[1].* */deep"),
        ["x/1.png", "y/2.png", "a[1].jpg", "y/deep/3.png"]
    );
    // The long form of a path starts with a `?` that is no wildcard.
    let long_form = folder.path().canonicalize().unwrap();
    assert_eq!(paths(&format!(r"{}\c.*", long_form.display())).len(), 1);

    let without_match = folder.run("detect *.gif").expect(1);
    without_match.says(&["*.gif: no file matches"]);
    folder.run("blur *.jpg --model=cnn -o out").expect(0);
    assert_eq!(folder.files_in("out"), ["a[1].jpg", "b.JPG"]);
}

#[test]
fn a_result_file_can_be_read_but_not_written_during_its_run() {
    let folder = folder_of(&["a.png"]);
    let mut command = folder.command("detect --format=jsonl - -o rows --resume");
    let first_run = command.start_on("a.png");
    wait_until(|| folder.rows("rows").len() == 1);
    let second_run = folder.run("detect a.png -o rows --resume");
    second_run.expect(2).says(&["another faceloc"]);
    kill(first_run);

    let _reader = open_to_read(&folder.at("rows"));
    let third_run = folder.run("detect . -o rows --resume -v");
    third_run.expect(0).says(&["1 done before"]);
}

#[test]
fn a_file_that_another_program_holds_is_named_and_nothing_is_lost() {
    let folder = folder_of(&["in/a.png", "in/b.png"]);
    let update = || folder.run("detect in -o rows --update --crops out");
    let is_held = "another program has it open";
    update().expect(0);
    folder.remove("in/a.png");
    let reader = open_to_read(&folder.at("rows"));
    update().expect(2).says(&["rows", is_held]);
    assert_eq!(folder.rows("rows").len(), 2);

    drop(reader);
    folder.put("in/c.png", fixture("face.png"));
    update().expect(0);
    assert_eq!(paths_of(&folder.rows("rows")), ["in/b.png", "in/c.png"]);

    let _viewer = open_to_read(&folder.at("out/b.png.face1.jpg"));
    let ran = folder.run("detect in --crops out");
    ran.expect(1).says(&["b.png.face1.jpg", is_held]);
    let crops = ["b.png.face1.jpg", "c.png.face1.jpg"];
    assert_eq!(folder.files_in("out"), crops);
}

#[test]
fn names_that_differ_only_in_case_are_one() {
    let folder = folder_of(&["In/É.png", "In/b.png", "other/B.PNG"]);
    folder.run("detect In -o rows --update").expect(0);
    let resumed = folder.run("detect IN/é.PNG -o ROWS --resume -v");
    resumed.expect(0).says(&["0 images", "1 done before"]);
    folder.remove("In/É.png");
    folder.run("detect in -o rows --update").expect(0);
    assert_eq!(folder.rows("rows").len(), 1);

    let into_the_input = folder.run("detect in --crops IN");
    into_the_input.expect(2).says(&["holds inputs"]);
    let over_the_input = folder.run("blur in/b.png --model=cnn -o IN/B.PNG --overwrite");
    over_the_input.expect(2).says(&["is an input"]);
    let two_of_one_name = folder.run("blur in/b.png other/B.PNG --model=cnn -o copies");
    two_of_one_name.expect(1).says(&["another input's copy"]);

    folder.detect("in --crops out").expect(0);
    folder.detect("other --crops out").expect(0);
    assert_eq!(folder.files_in("out").len(), 2);
}

#[test]
fn long_paths_work_for_inputs_and_for_all_that_is_written() {
    let deep = ["a-folder-with-a-long-name"; 12].join("/");
    let folder = folder_of(&[format!("{deep}/in/a.png")]);
    for line in [
        format!("detect {deep}/in --update -o {deep}/rows --crops {deep}/crops --xmp"),
        format!("export {deep}/rows --to yolo -o {deep}/labels"),
        format!("export {deep}/rows --to coco -o {deep}/coco"),
        format!("blur {deep}/in --model=cnn -o {deep}/copies"),
    ] {
        folder.run(&line).expect(0);
    }
    let expected = [
        "coco",
        "copies/a.png",
        "crops/a.png.face1.jpg",
        "in/a.png",
        "in/a.png.xmp",
        "labels/a.txt",
        "labels/data.yaml",
        "rows",
        "rows.settings",
        "rows.stamps",
    ];
    assert_eq!(folder.files_in(&deep), expected);
}

#[test]
fn reserved_names_are_read_and_never_written() {
    let folder = folder_of(&["in/a.png"]);
    let long_form = folder.at("in").canonicalize().unwrap();
    for name in ["aux.png", "NUL.png"] {
        fs::write(long_form.join(name), folder.bytes("in/a.png")).unwrap();
    }
    for _ in 0..2 {
        folder
            .run("detect in -o rows --update --crops out")
            .expect(0);
    }
    let rows = folder.rows("rows");
    let face_counts: Vec<usize> = rows.iter().map(|row| boxes(row).len()).collect();
    assert_eq!(face_counts, [1, 1, 1]);
    folder.run("blur in --model=cnn -o out").expect(0);
    let expected = "_NUL.png _NUL.png.face1.jpg _aux.png _aux.png.face1.jpg a.png a.png.face1.jpg";
    assert_eq!(folder.files_in("out").join(" "), expected);

    assert_eq!(folder.detect("in/aux.png").expect(0).paths().len(), 1);
    folder.detect("in/a.png -o NUL").expect(0);
    let from_linux = br#"{"path":"x/con.jpg","width":1,"height":1,"faces":[]}
{"path":"x/at 1:2.jpg","width":1,"height":1,"faces":[]}"#;
    let mut export = folder.command("export - --to=yolo -o labels");
    export.run_on(from_linux).expect(0);
    let labels = ["_at 1_2.txt", "_con.txt", "data.yaml"];
    assert_eq!(folder.files_in("labels"), labels);
}

/// A temporary folder with one photo, below the folder that an environment variable names.
fn folder_below(variable: &str) -> TempDir {
    let folder = TempDir::with_prefix_in("in", std::env::var(variable).unwrap()).unwrap();
    folder.put("a.png", fixture("face.png"));
    folder
}

/// tests/wine sets these up.
#[test]
#[ignore = "needs a folder on another drive in FACELOC_DRIVE, and one on a share in FACELOC_SHARE"]
fn drives_and_shares_are_walked_mirrored_and_resumed() {
    let folder = folder_of(&["a.png"]);
    let on_drive = folder_below("FACELOC_DRIVE");
    let on_share = folder_below("FACELOC_SHARE");
    let drive = on_drive.path().display().to_string();
    let share = on_share.path().display().to_string();
    let update = |inputs: &str| {
        let crops = folder.at("out").display().to_string();
        let line = format!(r"detect a.png {inputs} --update -o {share}\rows --crops {crops} -v");
        folder.run(&line).expect(0)
    };
    update(&format!(r"{drive} {share}\*.png")).says(&["3 images"]);
    let respelled = format!("{} {}", drive.to_lowercase(), with_slashes(&share));
    update(&respelled).says(&["3 done before"]);

    for row in on_share.rows("rows") {
        let crop = row["faces"][0]["crop"].as_str().unwrap();
        assert!(Path::new(crop).is_file(), "{crop}");
    }
    assert_eq!(folder.files_in("out").len(), 3);
}

#[test]
fn the_driver_is_found_on_the_path_and_never_in_the_working_folder() {
    let on_gpu = || {
        let mut command = detect([fixture("face.png")]);
        command.arg("--device=cuda");
        command.env("SIM_CARDS", "GeForce GTX 1080,6,1,8192");
        command
    };
    let ran = on_gpu().libraries(&[DRIVER]).run().expect(0);
    assert_eq!(boxes(&ran.rows()[0]), expected("face.png", 0));

    let mut beside_the_driver = on_gpu();
    beside_the_driver
        .env("PATH", ".")
        .current_dir(built(DRIVER));
    let ran = beside_the_driver.arg("-v").run();
    assert!(!ran.err.contains("GTX 1080"), "{ran:?}");
}

#[test]
fn the_server_answers_and_registers_no_name_that_windows_would_change() {
    let folder = folder_of(&["known/Ada/a.png"]);
    let server = serve(&folder, ON_DLIB);
    let row = server.ask(&face_to("/v1/identify")).json(200);
    assert_eq!(row["faces"][0]["name"], "Ada");
    let register = |name| server.ask(&face_to(&format!("/v1/vision/face/register?userid={name}")));
    for name in ["nul", "C:", "a?", "Bo.", "ADA"] {
        register(name).refuses(400, "the name");
    }
    register("Bo").json(200);
    assert_eq!(folder.files_in("known").len(), 2);
}
