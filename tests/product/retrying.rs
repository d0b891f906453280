//! Error rows of earlier runs, and `--retry-failed`.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::*;

/// A folder of five photos, whose `rows` have errors for `b`, `d` and `e`. Of those, `b` and `d`
/// have been mended since.
fn partly_mended() -> TempDir {
    let folder = folder_of(&["in/a.png", "in/c.png"]);
    for name in ["in/b.png", "in/d.png", "in/e.png"] {
        folder.write(name, "");
    }
    folder.detect("in -o rows --resume").expect(1);
    for name in ["in/b.png", "in/d.png"] {
        folder.put(name, fixture("face.png"));
    }
    folder
}

fn rows_of_a_new_run(folder: &TempDir) -> Vec<Value> {
    folder.detect("in").rows()
}

#[test]
fn error_rows_are_told_of_and_tried_again_when_asked() {
    let folder = partly_mended();
    let before = folder.rows("rows");
    let resumed = folder.detect("in -o rows --resume").expect(1);
    resumed.says(&["3 inputs failed in an earlier run", "--retry-failed"]);
    assert_eq!(folder.rows("rows"), before);

    folder
        .detect("in/b.png -o rows --resume --retry-failed")
        .expect(0);
    let rows = folder.rows("rows");
    assert_eq!(boxes(&rows[1]), expected("face.png", 0));
    assert_eq!(rows[2..], before[2..], "the rows of other inputs stay");

    let retried = folder.detect("in -o rows --retry-failed").expect(1);
    retried.says(&["e.png: the file is empty"]);
    assert_eq!(folder.rows("rows"), rows_of_a_new_run(&folder));
}

#[cfg(unix)]
#[test]
fn a_retry_that_is_killed_loses_nothing_and_keeps_others_out() {
    let folder = partly_mended();
    let before = folder.rows("rows");
    let mut retry = folder.command("detect --format=jsonl - -o rows --retry-failed");
    let child = retry.stderr(Stdio::null()).start_on("in/b.png\nin/e.png");
    wait_until(|| folder.rows("rows").len() == 7);
    let second_run = folder.detect("in -o rows --retry-failed");
    second_run.expect(2).says(&["another faceloc"]);
    kill(child);
    assert_eq!(folder.rows("rows")[..5], before);

    // This run is killed while it writes the new file.
    let resume = "detect in -o rows --resume";
    let mut limited = faceloc_after("ulimit -c 0; prlimit --pid=$$ --fsize=100");
    assert_eq!(limited.run_line(&folder, resume).code, None);
    assert_eq!(folder.rows("rows").len(), 7);

    let resumed = folder.run(resume).expect(1);
    resumed.says(&["2 inputs failed in an earlier run"]);
    let rows = folder.rows("rows");
    assert_eq!(rows[..3], rows_of_a_new_run(&folder)[..3]);
    assert_eq!(rows[3..], before[3..]);
    let meaning = "the photos, and the rows with their settings and stamps";
    assert_eq!(folder.files().len(), 5 + 3, "{meaning}");
}

#[cfg(unix)]
#[test]
fn a_retry_keeps_a_link_and_the_permissions() {
    let folder = partly_mended();
    folder.rename("rows", "real");
    symlink("real", folder.at("rows")).unwrap();
    fs::set_permissions(folder.at("real"), fs::Permissions::from_mode(0o640)).unwrap();

    folder.detect("in -o rows --retry-failed").expect(1);
    assert_eq!(folder.rows("real"), rows_of_a_new_run(&folder));
    assert!(folder.at("rows").is_symlink());
    let permissions = folder.at("real").metadata().unwrap().permissions();
    assert_eq!(permissions.mode() & 0o777, 0o640);
}

#[test]
fn a_bad_file_that_is_named_twice_keeps_both_rows() {
    let folder = empty_folder();
    for flag in ["--resume", "--resume", "--retry-failed"] {
        folder
            .detect(&format!("gone gone -o rows {flag}"))
            .expect(1);
        assert_eq!(folder.rows("rows").len(), 2);
    }
}
