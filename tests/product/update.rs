//! `detect --update`.

use std::fs::{self, File};
#[cfg(unix)]
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::clips::run_in;
use crate::support::*;

fn update(folder: impl AsRef<Path>, flags: &str) -> Ran {
    run_in(folder, &format!("detect -o rows --update -v {flags}"))
}

fn rows(folder: impl AsRef<Path>) -> String {
    with_slashes(&fs::read_to_string(folder.as_ref().join("rows")).unwrap())
}

fn make_blank(path: impl AsRef<Path>) {
    image::RgbImage::new(9, 9).save(path).unwrap();
}

#[test]
fn rows_and_pictures_come_level_with_the_folder() {
    let folder = folder_of(&[
        "in/a.png",
        "in/c.png",
        "in/d.png",
        "in/e.png",
        "in/sub/f.png",
        "other/g.png",
    ]);
    let at = |name: &str| folder.path().join(name);
    fs::write(at("in/d.png"), "half a copy").unwrap();
    run_in(&folder, "detect other -o rows --resume").expect(0);
    run_in(
        &folder,
        "detect in -o rows --resume --crops out --annotate out",
    )
    .expect(1);

    fs::remove_dir_all(at("in/sub")).unwrap();
    fs::remove_dir_all(at("other")).unwrap();
    let kept = rows(&folder)
        .split_inclusive('\n')
        .next()
        .unwrap()
        .to_owned();
    make_blank(at("in/c.png"));
    ["in/b.png", "in/d.png"]
        .into_iter()
        .for_each(|name| _ = fs::copy(fixture("face.png"), at(name)).unwrap());
    fs::write(at("out/mine.jpg"), "mine").unwrap();
    update(&folder, "in --crops out --annotate out")
        .expect(0)
        .says(&["3 images", "2 done before"]);
    let fresh = run_in(
        &folder,
        "detect in --format=jsonl --crops fresh --annotate fresh",
    )
    .expect(0)
    .out;
    assert_eq!(rows(&folder), kept + &fresh.replace("fresh/", "out/"));
    assert_eq!(
        files_in(&at("out")),
        [files_in(&at("fresh")), vec!["mine.jpg".into()]].concat()
    );
    assert!(!at("out/sub").exists());
    update(&folder, "./in/")
        .expect(0)
        .says(&["0 images", "5 done before"]);

    // A new time is enough, also an earlier one.
    File::options()
        .write(true)
        .open(at("in/e.png"))
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH)
        .unwrap();
    update(&folder, "in").expect(0).says(&["1 image,"]);
}

#[cfg(unix)]
#[test]
fn a_folder_that_is_missing_or_empty_drops_nothing() {
    let folder = folder_of(&["a/1.png", "a/2.png", "b/3.png", "share/4.png"]);
    let at = |name: &str| folder.path().join(name);
    symlink("../share", at("a/link")).unwrap();
    update(&folder, "a b").expect(0);
    let before = rows(&folder);
    fs::remove_dir_all(at("share")).unwrap();
    update(&folder, "a b").expect(0);
    fs::remove_file(at("a/1.png")).unwrap();
    fs::rename(at("b/3.png"), at("b/.DS_Store")).unwrap();
    update(&folder, "a b")
        .expect(2)
        .says(&["b: this folder is empty", "mounted"]);
    fs::remove_dir_all(at("b")).unwrap();
    update(&folder, "a b")
        .expect(2)
        .says(&["b: it cannot be reached"]);
    update(&folder, "-")
        .expect(2)
        .says(&["on the command line"]);
    let sorted = |text: String| {
        text.lines()
            .map(String::from)
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(sorted(rows(&folder)), sorted(before));
}

#[test]
fn rows_without_stamps_are_kept_only_if_their_files_are_older() {
    let folder = folder_of(&["in/a.png", "in/b.png"]);
    let at = |name: &str| folder.path().join(name);
    run_in(&folder, "detect in -o rows --resume").expect(0);
    fs::remove_file(at("rows.stamps")).unwrap();
    make_blank(at("in/b.png"));
    let set_time = |name: &str, seconds: u64| {
        let time = SystemTime::now() + Duration::from_secs(seconds);
        File::options()
            .write(true)
            .open(at(name))
            .unwrap()
            .set_modified(time)
            .unwrap();
    };
    set_time("rows.settings", 100);
    set_time("in/b.png", 200);
    update(&folder, "in")
        .expect(0)
        .says(&["1 image,", "1 done before"]);
    assert_eq!(
        rows(&folder),
        run_in(&folder, "detect in --format=jsonl").out
    );
    set_time("rows.settings", 0);
    update(&folder, "in").expect(0).says(&["2 done before"]);
}

#[test]
fn an_update_that_was_stopped_anywhere_is_completed() {
    let folder = folder_of(&["in/a.png", "in/b.png", "in/c.png"]);
    update(&folder, "in").expect(0);
    let whole = rows(&folder);
    let stamps = fs::read(folder.path().join("rows.stamps")).unwrap();
    for (row_bytes, stamp_bytes) in [
        (whole.len(), stamps.len() - 9),
        (whole.len() / 2, stamps.len()),
        (9, 9),
        (0, 0),
    ] {
        fs::write(folder.path().join("rows"), &whole[..row_bytes]).unwrap();
        fs::write(folder.path().join("rows.stamps"), &stamps[..stamp_bytes]).unwrap();
        update(&folder, "in").expect(0);
        assert_eq!(rows(&folder), whole);
        update(&folder, "in").expect(0).says(&["3 done before"]);
    }
    fs::write(folder.path().join("rows.stamps"), "my collection").unwrap();
    update(&folder, "in")
        .expect(2)
        .says(&["rows.stamps is in the way"]);
    run_in(&folder, "detect in -o other.csv --update")
        .expect(2)
        .says(&["--update needs --format jsonl"]);
}

#[test]
fn another_working_folder_is_refused_unless_the_photos_have_moved_along() {
    let folder = folder_of(&["old/in/a.png", "old/in/b.png", "old/other/c.png"]);
    let at = |name: &str| folder.path().join(name);
    update(at("old"), "in other").expect(0);
    run_in(at("old/in"), "detect . -o ../rows --update")
        .expect(2)
        .says(&["old, so run --update there"]);
    fs::rename(at("old"), at("new")).unwrap();
    fs::remove_file(at("new/in/b.png")).unwrap();
    update(at("new"), "in other")
        .expect(0)
        .says(&["0 images", "2 done before"]);
    assert_eq!(rows(at("new")).lines().count(), 2);
}

#[test]
fn another_folder_with_the_same_names_is_refused() {
    let names = [
        "2023/1.png",
        "2023/2.png",
        "2023/3.png",
        "2024/1.png",
        "2024/2.png",
        "2024/3.png",
    ];
    let folder = folder_of(&names);
    let at = |name: &str| folder.path().join(name);
    run_in(at("2023"), "detect . -o ../rows --update").expect(0);
    let before = rows(&folder);
    for flag in ["--update", "--resume"] {
        run_in(at("2024"), &format!("detect . -o ../rows {flag}"))
            .expect(2)
            .says(&[&format!("2023, so run {flag}")]);
    }

    // The first folder is not mounted, and a camera has used its names again.
    fs::rename(at("2023"), at("away")).unwrap();
    ["2024/1.png", "2024/2.png"]
        .into_iter()
        .for_each(|name| make_blank(at(name)));
    run_in(at("2024"), "detect . -o ../rows --update")
        .expect(2)
        .says(&["2023, so run --update there"]);

    // Format 1 has no stamps, and so no working folder.
    fs::remove_file(at("rows.stamps")).unwrap();
    ["2024/1.png", "2024/2.png"]
        .into_iter()
        .for_each(|name| fs::remove_file(at(name)).unwrap());
    run_in(at("2024"), "detect . -o ../rows --update")
        .expect(2)
        .says(&["may start from another folder"]);
    assert_eq!(rows(&folder), before);
}

#[test]
fn a_copy_of_the_photos_and_their_rows_goes_on_by_itself() {
    let folder = folder_of(&["first/in/a.png", "copy/in/a.png"]);
    let at = |name: &str| folder.path().join(name);
    update(at("first"), "in").expect(0);
    for name in ["rows", "rows.settings", "rows.stamps"] {
        fs::copy(at("first").join(name), at("copy").join(name)).unwrap();
    }
    update(at("copy"), "in").expect(0);
    assert_eq!(rows(at("copy")), rows(at("first")));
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
    let at = |name: &str| folder.path().join(name);
    let paths = || {
        rows_in(&at("rows"))
            .iter()
            .map(|row| row["path"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    update(&folder, "in --xmp --crops out").expect(0);
    fs::remove_dir_all(at("in/gone")).unwrap();
    fs::remove_file(at("in/weeded/e.png")).unwrap();
    fs::rename(at("in/share"), at("away")).unwrap();
    fs::create_dir(at("in/share")).unwrap();
    fs::write(at("in/share/.DS_Store"), "").unwrap();

    let ran = update(&folder, "in --xmp --crops out")
        .expect(0)
        .says(&["in/share: this folder had photos"]);
    assert_eq!(ran.err.matches("had photos").count(), 1);
    assert_eq!(
        paths(),
        ["in/a.png", "in/share/2023/c.png", "in/share/d.png"]
    );
    assert_eq!(files_in(&at("out")).len(), 3);

    fs::remove_dir_all(at("in/share")).unwrap();
    fs::rename(at("away"), at("in/share")).unwrap();
    update(&folder, "in --xmp --crops out")
        .expect(0)
        .says(&["0 images", "3 done before"]);
    fs::remove_dir_all(at("in/share")).unwrap();
    update(&folder, "in").expect(0);
    assert_eq!(paths(), ["in/a.png"]);
}

#[test]
fn error_rows_that_no_longer_hold_go() {
    let folder = folder_of(&["in/a.png", "in/sub/b.png"]);
    update(&folder, "in --max-pixels 9").expect(1);
    let of_the_folder =
        serde_json::json!({"path": Path::new("in").join("sub"), "error": "Permission denied"});
    let text = fs::read_to_string(folder.path().join("rows")).unwrap();
    fs::write(
        folder.path().join("rows"),
        format!("{text}{of_the_folder}\n"),
    )
    .unwrap();
    update(&folder, "in").expect(0);
    assert_eq!(
        rows(&folder),
        run_in(&folder, "detect in --format=jsonl").out
    );
}
