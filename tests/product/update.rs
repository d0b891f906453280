//! `detect --update`.

use std::collections::BTreeSet;
use std::fs::{self, File};
#[cfg(unix)]
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::{Duration, SystemTime};

use image::RgbImage;
use serde_json::json;
use tempfile::TempDir;

use crate::clips::run_in;
use crate::support::*;

/// Updates the file `rows` in a working folder, and ends with a summary.
fn update(working_folder: impl AsRef<Path>, line: &str) -> Ran {
    run_in(
        working_folder,
        &format!("detect -o rows --update -v {line}"),
    )
}

/// The text of a folder's file `rows`.
fn rows_text(folder: impl AsRef<Path>) -> String {
    with_slashes(&fs::read_to_string(folder.as_ref().join("rows")).unwrap())
}

/// Replaces a photo by one without faces.
fn make_blank(folder: &TempDir, name: &str) {
    folder.save(name, &RgbImage::new(9, 9));
}

fn set_modified(path: &Path, time: SystemTime) {
    let file = File::options().write(true).open(path).unwrap();
    file.set_modified(time).unwrap();
}

#[test]
fn rows_and_pictures_come_level_with_the_folder() {
    let folder = folder_of(&[
        "in/a.png",
        "in/c.png",
        "in/e.png",
        "in/sub/f.png",
        "other/g.png",
    ]);
    let with_pictures = "in --crops out --annotate out";
    folder.write("in/d.png", "half a copy");
    folder.run("detect other -o rows --resume").expect(0);
    let row_of_other = rows_text(&folder);
    let first_run = format!("detect {with_pictures} -o rows --resume");
    folder.run(&first_run).expect(1);

    folder.remove("in/sub");
    folder.remove("other");
    make_blank(&folder, "in/c.png");
    folder.put("in/b.png", fixture("face.png"));
    folder.put("in/d.png", fixture("face.png"));
    folder.write("out/mine.jpg", "mine");
    let updated = update(&folder, with_pictures).expect(0);
    updated.says(&["3 images", "2 done before"]);

    let fresh = folder.detect("in --crops fresh --annotate fresh").expect(0);
    let fresh_rows = fresh.out.replace("fresh/", "out/");
    assert_eq!(rows_text(&folder), row_of_other + &fresh_rows);
    let mut expected_files = folder.files_in("fresh");
    expected_files.push("mine.jpg".into());
    assert_eq!(folder.files_in("out"), expected_files);
    assert!(!folder.at("out/sub").exists());
    let by_another_name = update(&folder, "./in/").expect(0);
    by_another_name.says(&["0 images", "5 done before"]);

    // Another time of change is enough, even an earlier one.
    set_modified(&folder.at("in/e.png"), SystemTime::UNIX_EPOCH);
    update(&folder, "in").expect(0).says(&["1 image,"]);
}

#[cfg(unix)]
#[test]
fn a_folder_that_is_missing_or_empty_drops_nothing() {
    let folder = folder_of(&["a/1.png", "a/2.png", "b/3.png", "share/4.png"]);
    let all_rows = || BTreeSet::from_iter(rows_text(&folder).lines().map(String::from));
    let refusal = |line: &str| update(&folder, line).expect(2);
    symlink("../share", folder.at("a/link")).unwrap();
    update(&folder, "a b").expect(0);
    let before = all_rows();

    folder.remove("share");
    update(&folder, "a b").expect(0);
    folder.remove("a/1.png");
    folder.rename("b/3.png", "b/.DS_Store");
    refusal("a b").says(&["b: this folder is empty", "mounted"]);
    folder.remove("b");
    refusal("a b").says(&["b: it cannot be reached"]);
    refusal("-").says(&["on the command line"]);
    assert_eq!(all_rows(), before);
}

#[test]
fn rows_without_stamps_are_kept_only_if_their_files_are_older() {
    let folder = folder_of(&["in/a.png", "in/b.png"]);
    let in_seconds = |seconds| SystemTime::now() + Duration::from_secs(seconds);
    folder.run("detect in -o rows --resume").expect(0);
    folder.remove("rows.stamps");
    make_blank(&folder, "in/b.png");
    set_modified(&folder.at("rows.settings"), in_seconds(100));
    set_modified(&folder.at("in/b.png"), in_seconds(200));

    let updated = update(&folder, "in").expect(0);
    updated.says(&["1 image,", "1 done before"]);
    assert_eq!(rows_text(&folder), folder.detect("in").out);
    // Both have stamps now, so the time of the settings no longer counts.
    set_modified(&folder.at("rows.settings"), in_seconds(0));
    update(&folder, "in").expect(0).says(&["2 done before"]);
}

#[test]
fn an_update_that_was_stopped_anywhere_is_completed() {
    let folder = folder_of(&["in/a.png", "in/b.png", "in/c.png"]);
    update(&folder, "in").expect(0);
    let whole = rows_text(&folder);
    let stamps = folder.bytes("rows.stamps");
    for (row_bytes, stamp_bytes) in [
        (whole.len(), stamps.len() - 9),
        (whole.len() / 2, stamps.len()),
        (9, 9),
        (0, 0),
    ] {
        folder.write("rows", &whole[..row_bytes]);
        folder.write("rows.stamps", &stamps[..stamp_bytes]);
        update(&folder, "in").expect(0);
        assert_eq!(rows_text(&folder), whole);
        update(&folder, "in").expect(0).says(&["3 done before"]);
    }
    folder.write("rows.stamps", "my collection");
    let refused = update(&folder, "in").expect(2);
    refused.says(&["rows.stamps is in the way"]);
    let as_csv = folder.run("detect in -o other.csv --update").expect(2);
    as_csv.says(&["--update needs --format jsonl"]);
}

#[test]
fn another_working_folder_is_refused_unless_the_photos_have_moved_along() {
    let folder = folder_of(&["old/in/a.png", "old/in/b.png", "old/other/c.png"]);
    update(folder.at("old"), "in other").expect(0);
    let from_below = run_in(folder.at("old/in"), "detect . -o ../rows --update");
    from_below.expect(2).says(&["old, so run --update there"]);

    folder.rename("old", "new");
    folder.remove("new/in/b.png");
    let after_the_move = update(folder.at("new"), "in other").expect(0);
    after_the_move.says(&["0 images", "2 done before"]);
    assert_eq!(rows_text(folder.at("new")).lines().count(), 2);
}

#[test]
fn another_folder_with_the_same_names_is_refused() {
    let folder = folder_of(&[
        "2023/1.png",
        "2023/2.png",
        "2023/3.png",
        "2024/1.png",
        "2024/2.png",
        "2024/3.png",
    ]);
    let run_from =
        |year: &str, flag: &str| run_in(folder.at(year), &format!("detect . -o ../rows {flag}"));
    run_from("2023", "--update").expect(0);
    let before = rows_text(&folder);
    for flag in ["--update", "--resume"] {
        let refused = run_from("2024", flag).expect(2);
        refused.says(&[&format!("2023, so run {flag}")]);
    }

    // The first folder is not mounted, and a camera has used its names again.
    folder.rename("2023", "away");
    make_blank(&folder, "2024/1.png");
    make_blank(&folder, "2024/2.png");
    let refused = run_from("2024", "--update").expect(2);
    refused.says(&["2023, so run --update there"]);

    // Format 1 has no stamps, and so no working folder.
    for name in ["rows.stamps", "2024/1.png", "2024/2.png"] {
        folder.remove(name);
    }
    let refused = run_from("2024", "--update").expect(2);
    refused.says(&["may start from another folder"]);
    assert_eq!(rows_text(&folder), before);
}

#[test]
fn a_copy_of_the_photos_and_their_rows_goes_on_by_itself() {
    let folder = folder_of(&["first/in/a.png", "copy/in/a.png"]);
    let first = folder.at("first");
    let copy = folder.at("copy");
    update(&first, "in").expect(0);
    for name in ["rows", "rows.settings", "rows.stamps"] {
        fs::copy(first.join(name), copy.join(name)).unwrap();
    }
    update(&copy, "in").expect(0);
    assert_eq!(rows_text(copy), rows_text(first));
}

#[test]
fn an_empty_mount_point_keeps_its_rows_and_a_folder_that_is_gone_loses_them() {
    let folder = folder_of(&[
        "in/a.png",
        "in/gone/b.png",
        "in/share/2023/c.png",
        "in/share/d.png",
        "in/weeded/e.png",
    ]);
    let update_all = || update(&folder, "in --xmp --crops out").expect(0);
    update_all();
    folder.remove("in/gone");
    folder.remove("in/weeded/e.png");
    folder.rename("in/share", "away");
    fs::create_dir(folder.at("in/share")).unwrap();
    folder.write("in/share/.DS_Store", "");

    let ran = update_all().says(&["in/share: this folder had photos"]);
    assert_eq!(ran.err.matches("had photos").count(), 1);
    let kept = ["in/a.png", "in/share/2023/c.png", "in/share/d.png"];
    assert_eq!(paths_of(&folder.rows("rows")), kept);
    assert_eq!(folder.files_in("out").len(), 3);

    folder.remove("in/share");
    folder.rename("away", "in/share");
    update_all().says(&["0 images", "3 done before"]);
    folder.remove("in/share");
    update(&folder, "in").expect(0);
    assert_eq!(paths_of(&folder.rows("rows")), ["in/a.png"]);
}

#[test]
fn error_rows_that_no_longer_hold_go() {
    let folder = folder_of(&["in/a.png", "in/sub/b.png"]);
    update(&folder, "in --max-pixels 9").expect(1);
    let of_a_folder = json!({"path": Path::new("in").join("sub"), "error": "Permission denied"});
    folder.write("rows", format!("{}{of_a_folder}\n", folder.text("rows")));
    update(&folder, "in").expect(0);
    assert_eq!(rows_text(&folder), folder.detect("in").out);
}
