//! Error rows of earlier runs, and `--retry-failed`.

use std::fs;
use std::io::Write;
#[cfg(unix)]
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use crate::support::*;

/// A folder whose `rows` have errors for `b`, `d` and `e`, of which `b` and `d` have been mended since.
fn mended() -> tempfile::TempDir {
    let folder = folder_of(&["in/a.png", "in/c.png"]);
    for name in ["in/b.png", "in/d.png", "in/e.png"] {
        fs::write(folder.path().join(name), "").unwrap();
    }
    run(&folder, "in --resume").run().expect(1);
    for name in ["in/b.png", "in/d.png"] {
        fs::copy(fixture("face.png"), folder.path().join(name)).unwrap();
    }
    folder
}

fn run(folder: &tempfile::TempDir, flags: &str) -> Command {
    let mut command = detect(["--output=rows"]);
    command.args(flags.split(' ')).current_dir(folder);
    command
}

fn rows(folder: &tempfile::TempDir) -> Vec<serde_json::Value> {
    rows_in(&folder.path().join("rows"))
}

fn unbroken_rows(folder: &tempfile::TempDir) -> Vec<serde_json::Value> {
    detect(["in"]).current_dir(folder).run().rows()
}

#[test]
fn error_rows_are_told_of_and_tried_again_when_asked() {
    let folder = mended();
    let before = rows(&folder);
    run(&folder, "in --resume")
        .run()
        .expect(1)
        .says(&["3 inputs failed in an earlier run", "--retry-failed"]);
    assert_eq!(rows(&folder), before);

    run(&folder, "in/b.png --resume --retry-failed")
        .run()
        .expect(0);
    assert_eq!(boxes(&rows(&folder)[1]), expected("face.png", 0));
    assert_eq!(
        rows(&folder)[2..],
        before[2..],
        "the rows of other inputs stay"
    );
    run(&folder, "in --retry-failed")
        .run()
        .expect(1)
        .says(&["e.png: the file is empty"]);
    assert_eq!(rows(&folder), unbroken_rows(&folder));
}

#[cfg(unix)]
#[test]
fn a_retry_that_is_killed_loses_nothing_and_keeps_others_out() {
    let folder = mended();
    let before = rows(&folder);
    let mut child = run(&folder, "- --retry-failed")
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    writeln!(child.stdin.as_ref().unwrap(), "in/b.png\nin/e.png").unwrap();
    wait_until(|| rows(&folder).len() == 7);
    run(&folder, "in --retry-failed")
        .run()
        .expect(2)
        .says(&["another faceloc"]);
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(rows(&folder)[..5], before);

    // This one is killed while it writes the new file.
    let mut limited = faceloc_after("ulimit -c 0; prlimit --pid=$$ --fsize=100");
    assert_eq!(
        limited
            .args(["detect", "in", "--output=rows", "--resume"])
            .current_dir(&folder)
            .run()
            .code,
        None
    );
    assert_eq!(rows(&folder).len(), 7);

    run(&folder, "in --resume")
        .run()
        .expect(1)
        .says(&["2 inputs failed in an earlier run"]);
    assert_eq!(
        (&rows(&folder)[..3], &rows(&folder)[3..]),
        (&unbroken_rows(&folder)[..3], &before[3..])
    );
    assert_eq!(
        files_in(folder.path()).len(),
        5 + 3,
        "the photos, the rows, their settings and their stamps"
    );
}

#[cfg(unix)]
#[test]
fn a_retry_keeps_a_link_and_the_permissions() {
    let folder = mended();
    let link = folder.path().join("rows");
    let real = folder.path().join("real");
    fs::rename(&link, &real).unwrap();
    symlink("real", &link).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    run(&folder, "in --retry-failed").run().expect(1);
    assert_eq!(rows_in(&real), unbroken_rows(&folder));
    assert!(link.is_symlink() && real.metadata().unwrap().permissions().mode() & 0o777 == 0o640);
}

#[test]
fn a_bad_file_that_is_named_twice_keeps_both_rows() {
    let folder = empty_folder();
    for flag in ["--resume", "--resume", "--retry-failed"] {
        run(&folder, &format!("gone gone {flag}")).run().expect(1);
        assert_eq!(rows(&folder).len(), 2);
    }
}
