//! Runs that are short of open files or of room, and what they leave for the next.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::*;

const PICTURES: [&str; 2] = ["--crops=in/out", "--annotate=in/out"];

fn pictures(folder: &Path) -> Vec<String> {
    files_in(&folder.join("in/out"))
}

#[cfg(unix)]
#[test]
fn one_free_file_is_enough_for_every_row_and_picture() {
    // Without an ending, the walk has to open a file too.
    let names: Vec<String> = (0..60)
        .map(|n| format!("in/{}/{n}{}", n % 20, ["", ".png"][n % 2]))
        .collect();
    let folder = folder_of(&names);
    let rows = detect(["in"])
        .args(PICTURES)
        .current_dir(&folder)
        .run()
        .expect(0)
        .out;
    let saved = pictures(folder.path());
    assert_eq!((rows.lines().count(), saved.len()), (60, 120));

    let limited = |files: u32| {
        let mut command = faceloc_under(&format!("--nofile={files}"));
        command
            .args(["detect", "in", "--format=jsonl"])
            .args(PICTURES)
            .current_dir(&folder);
        command
    };
    // The pictures are there already, and have to be known as ours.
    assert_eq!(limited(4).run().expect(0).out, rows);
    assert_eq!(pictures(folder.path()), saved);
    fs::remove_dir_all(folder.path().join("in/out")).unwrap();
    assert_eq!(limited(5).arg("--output=rows").run().expect(0).err, "");
    assert_eq!(
        fs::read_to_string(folder.path().join("rows")).unwrap(),
        rows
    );
    assert_eq!(pictures(folder.path()), saved);
}

#[cfg(unix)]
#[test]
fn a_plain_resume_tries_again_what_a_lasting_shortage_spoiled() {
    let folder = folder_of(&["in/a.png", "in/b.png", "in/c/d.png"]);
    let resume = || {
        let mut command = detect(["--output=rows", "--resume"]);
        command.args(PICTURES).current_dir(&folder);
        command
    };
    let rows = || rows_in(&folder.path().join("rows"));
    let mut child = resume()
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(child.stdin.as_ref().unwrap(), "in/a.png").unwrap();
    wait_until(|| rows().len() == 1);
    Command::new("prlimit")
        .args([format!("--pid={}", child.id()), "--nofile=4".into()])
        .run()
        .expect(0);
    writeln!(child.stdin.take().unwrap(), "in/b.png\nin/c").unwrap();
    Ran::from(child.wait_with_output().unwrap())
        .expect(1)
        .says(&["Too many open files", "2 inputs ran short"]);
    assert_eq!(
        rows()
            .iter()
            .map(|row| row["retry"] == true)
            .collect::<Vec<_>>(),
        [false, true, true]
    );

    resume().arg("in").run().expect(0);
    assert_eq!(
        without_crops(rows()),
        detect(["in/a.png", "in/b.png", "in/c"])
            .current_dir(&folder)
            .run()
            .rows()
    );
    assert!(
        ["b.png.face1.jpg", "c/d.png.boxes.jpg"]
            .iter()
            .all(|name| pictures(folder.path()).contains(&name.to_string()))
    );
}

#[test]
fn lost_pictures_unread_heads_and_the_releases_shortages_are_tried_again() {
    let folder = folder_of(&["in/a.png", "in/b.png"]);
    fs::write(folder.path().join("in/notes"), "no image").unwrap();
    let resume = || {
        let mut command = detect(["in", "--output=rows", "--resume"]);
        command.current_dir(&folder);
        command
    };
    resume().run().expect(0);
    let whole = rows_in(&folder.path().join("rows"));
    let spoiled = [
        r#"{"path":"in/a.png","width":105,"height":112,"faces":[],"retry":true}"#,
        r#"{"path":"in/b.png","error":"Too many open files (os error 24)"}"#,
        r#"{"path":"in/notes","error":"Too many open files (os error 24)","retry":true}"#,
    ];
    fs::write(folder.path().join("rows"), spoiled.join("\n") + "\n").unwrap();
    resume().args(PICTURES).run().expect(0);
    assert_eq!(without_crops(rows_in(&folder.path().join("rows"))), whole);
    assert_eq!(pictures(folder.path()).len(), 4);
}

#[cfg(unix)]
#[test]
fn settings_that_were_cut_short_block_nothing() {
    let folder = folder_of(&["a.png"]);
    let (rows, settings) = (
        folder.path().join("rows"),
        folder.path().join("rows.settings"),
    );
    let run = |mut command: Command, flag: &str| {
        command
            .args(["detect", "a.png", "--format=jsonl", "--output=rows", flag])
            .current_dir(&folder)
            .run()
    };
    for flag in ["--resume", "--overwrite"] {
        for (signal, code) in [("trap '' XFSZ", Some(2)), ("ulimit -c 0", None)] {
            fs::write(&rows, "").unwrap();
            let limited = faceloc_after(&format!("{signal}; prlimit --pid=$$ --fsize=20"));
            assert_eq!(run(limited, flag).code, code);
            run(faceloc(), flag).expect(0);
            assert_eq!(rows_in(&rows).len(), 1);
        }
    }

    let released = fs::read(root().join("tests/released/stored/tuned.jsonl.settings")).unwrap();
    for len in (1..released.len() - 1).step_by(13) {
        fs::write(&rows, "").unwrap();
        fs::write(&settings, &released[..len]).unwrap();
        run(faceloc(), "--resume").expect(0);
    }
    for foreign in [r#"{"theme": "da"#, r#"{"decoder":"cpu"}"#, "mine", " "] {
        fs::write(&settings, foreign).unwrap();
        run(faceloc(), "--overwrite")
            .expect(2)
            .says(&["in the way"]);
        assert_eq!(
            (fs::read_to_string(&settings).unwrap(), rows_in(&rows).len()),
            (foreign.into(), 1)
        );
    }
}

#[cfg(unix)]
#[test]
fn unfinished_pictures_are_cleared_unless_they_are_a_strangers_or_being_written() {
    let folder = folder_of(&["in/a.png", "in/out/old/.tmpMINE12"]);
    fs::copy(
        fixture("group.jpg"),
        folder.path().join("in/out/old/.tmpMINE12"),
    )
    .unwrap();
    let out = folder.path().join("in/out");
    let run = |mut command: Command| {
        command
            .args(["detect", "in"])
            .args(PICTURES)
            .current_dir(&folder)
            .run()
    };
    assert_eq!(run(faceloc_after("ulimit -c 0; ulimit -f 1")).code, None);

    fs::write(out.join("old/.faceloc-unfinished-abc123"), "half a picture").unwrap();
    let being_written = File::create(out.join(".faceloc-unfinished-123456")).unwrap();
    being_written.lock().unwrap();

    run(faceloc()).expect(0);
    let kept = [
        ".faceloc-unfinished-123456",
        "a.png.boxes.jpg",
        "a.png.face1.jpg",
        "old/.tmpMINE12",
    ];
    assert_eq!(pictures(folder.path()), kept);
}
