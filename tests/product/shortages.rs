//! Runs that are short of open files or of room, and what they leave for the next.

use std::fs::{self, File};
use std::io::Write;
use std::process::{Command, Stdio};

use crate::support::*;

const WITH_PICTURES: &str = "--crops=in/out --annotate=in/out";

#[cfg(unix)]
#[test]
fn one_free_file_is_enough_for_every_row_and_picture() {
    // Every other name has no ending, so that the walk has to open files too.
    let name = |number: usize| format!("in/{}/{number}{}", number % 20, ["", ".png"][number % 2]);
    let folder = folder_of(&Vec::from_iter((0..60).map(name)));
    let line = format!("detect in --format=jsonl {WITH_PICTURES}");
    let rows = folder.run(&line).expect(0).out;
    let pictures = folder.files_in("in/out");
    assert_eq!(rows.lines().count(), 60);
    assert_eq!(pictures.len(), 120);

    // The pictures exist already, and have to be known as ours.
    let to_stdout = faceloc_under("--nofile=4").run_line(&folder, &line);
    assert_eq!(to_stdout.expect(0).out, rows);
    assert_eq!(folder.files_in("in/out"), pictures);

    folder.remove("in/out");
    let to_a_file = faceloc_under("--nofile=5").run_line(&folder, &(line + " --output=rows"));
    assert_eq!(to_a_file.expect(0).err, "");
    assert_eq!(folder.text("rows"), rows);
    assert_eq!(folder.files_in("in/out"), pictures);
}

#[cfg(unix)]
#[test]
fn a_plain_resume_tries_again_what_a_lasting_shortage_spoiled() {
    let folder = folder_of(&["in/a.png", "in/b.png", "in/c/d.png"]);
    let resume = format!("detect --format=jsonl --output=rows --resume {WITH_PICTURES}");
    let mut command = folder.command(&resume);
    let mut child = command.stderr(Stdio::piped()).start_on("in/a.png");
    wait_until(|| folder.rows("rows").len() == 1);

    let limit = [&format!("--pid={}", child.id()), "--nofile=4"];
    Command::new("prlimit").args(limit).run().expect(0);
    writeln!(child.stdin.take().unwrap(), "in/b.png\nin/c").unwrap();
    let ran = Ran::from(child.wait_with_output().unwrap()).expect(1);
    ran.says(&["Too many open files", "2 inputs ran short"]);
    let rows = folder.rows("rows");
    let retries: Vec<bool> = rows.iter().map(|row| row["retry"] == true).collect();
    assert_eq!(retries, [false, true, true]);

    folder.run(&format!("{resume} in")).expect(0);
    let unbroken = folder.detect("in/a.png in/b.png in/c");
    assert_eq!(without_crops(folder.rows("rows")), unbroken.rows());
    for picture in ["in/out/b.png.face1.jpg", "in/out/c/d.png.boxes.jpg"] {
        assert!(folder.at(picture).is_file(), "{picture}");
    }
}

#[test]
fn lost_pictures_unread_heads_and_the_releases_shortages_are_tried_again() {
    let folder = folder_of(&["in/a.png", "in/b.png"]);
    folder.write("in/notes", "no image");
    let resume = "in --output=rows --resume";
    folder.detect(resume).expect(0);
    let whole = folder.rows("rows");

    let spoiled = [
        r#"{"path":"in/a.png","width":105,"height":112,"faces":[],"retry":true}"#,
        r#"{"path":"in/b.png","error":"Too many open files (os error 24)"}"#,
        r#"{"path":"in/notes","error":"Too many open files (os error 24)","retry":true}"#,
    ];
    folder.write("rows", spoiled.join("\n") + "\n");
    folder
        .detect(&format!("{resume} {WITH_PICTURES}"))
        .expect(0);
    assert_eq!(without_crops(folder.rows("rows")), whole);
    assert_eq!(folder.files_in("in/out").len(), 4);
}

#[cfg(unix)]
#[test]
fn settings_that_were_cut_short_block_nothing() {
    let folder = folder_of(&["a.png"]);
    let resume = "detect a.png --format=jsonl --output=rows --resume";
    let overwrite = "detect a.png --format=jsonl --output=rows --overwrite";
    for line in [resume, overwrite] {
        // A write past the limit is an error where its signal is ignored, and otherwise kills.
        for (setup, code) in [("trap '' XFSZ", Some(2)), ("ulimit -c 0", None)] {
            folder.write("rows", "");
            let mut limited = faceloc_after(&format!("{setup}; prlimit --pid=$$ --fsize=20"));
            assert_eq!(limited.run_line(&folder, line).code, code);
            folder.run(line).expect(0);
            assert_eq!(folder.rows("rows").len(), 1);
        }
    }

    let released = fs::read(root().join("tests/released/stored/tuned.jsonl.settings")).unwrap();
    for len in (1..released.len() - 1).step_by(13) {
        folder.write("rows", "");
        folder.write("rows.settings", &released[..len]);
        folder.run(resume).expect(0);
    }
    for foreign in [r#"{"theme": "da"#, r#"{"decoder":"cpu"}"#, "mine", " "] {
        folder.write("rows.settings", foreign);
        folder.run(overwrite).expect(2).says(&["in the way"]);
        assert_eq!(folder.text("rows.settings"), foreign);
        assert_eq!(folder.rows("rows").len(), 1);
    }
}

#[cfg(unix)]
#[test]
fn unfinished_pictures_are_cleared_unless_they_are_a_strangers_or_being_written() {
    let folder = folder_of(&["in/a.png"]);
    folder.put("in/out/old/.tmpMINE12", fixture("group.jpg"));
    let line = format!("detect in {WITH_PICTURES}");
    let killed = faceloc_after("ulimit -c 0; ulimit -f 1").run_line(&folder, &line);
    assert_eq!(killed.code, None);

    folder.write("in/out/old/.faceloc-unfinished-abc123", "half a picture");
    let being_written = File::create(folder.at("in/out/.faceloc-unfinished-123456")).unwrap();
    being_written.lock().unwrap();

    folder.run(&line).expect(0);
    let kept = [
        ".faceloc-unfinished-123456",
        "a.png.boxes.jpg",
        "a.png.face1.jpg",
        "old/.tmpMINE12",
    ];
    assert_eq!(folder.files_in("in/out"), kept);
}
