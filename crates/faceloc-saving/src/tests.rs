//! Replacing files, and clearing what is left of unfinished ones.

use std::fs;
use std::io::Write;
use std::path::Path;

use crate::{Replacement, clear_folder};

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<String> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[test]
fn the_target_changes_only_when_the_replacement_is_finished() {
    let folder = tempfile::tempdir().unwrap();
    let target = folder.path().join("a");
    fs::write(&target, "old").unwrap();

    let mut dropped = Replacement::edit(&target).unwrap();
    dropped.write_all(b"half").unwrap();
    drop(dropped);
    assert_eq!(fs::read(&target).unwrap(), b"old");

    Replacement::edit(&target)
        .unwrap()
        .finish_with(b"new")
        .unwrap();
    assert_eq!(fs::read(&target).unwrap(), b"new");
    assert_eq!(names_in(folder.path()), ["a"]);
}

#[test]
fn clearing_removes_an_abandoned_file_and_spares_one_that_is_being_written() {
    let folder = tempfile::tempdir().unwrap();
    for name in [
        ".faceloc-unfinished-a1B2c3",
        ".faceloc-unfinished-notes.txt",
        ".tmpa1B2c3",
    ] {
        fs::write(folder.path().join(name), "left").unwrap();
    }
    let (replacement, hidden_path) =
        Replacement::for_another_program(&folder.path().join("a")).unwrap();
    fs::write(&hidden_path, "by a child").unwrap();

    clear_folder(folder.path());
    replacement.finish().unwrap();
    assert_eq!(
        names_in(folder.path()),
        [".faceloc-unfinished-notes.txt", ".tmpa1B2c3", "a"]
    );
    assert_eq!(fs::read(folder.path().join("a")).unwrap(), b"by a child");
}

#[cfg(unix)]
#[test]
fn an_edit_reaches_hard_links_and_a_new_file_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let target = folder.path().join("a");
    let link = folder.path().join("b");
    fs::write(&target, "long and old").unwrap();
    fs::hard_link(&target, &link).unwrap();

    Replacement::edit(&target)
        .unwrap()
        .finish_with(b"edited")
        .unwrap();
    assert_eq!(fs::read(&target).unwrap(), b"edited");
    assert_eq!(fs::read(&link).unwrap(), b"edited");

    Replacement::of(&target)
        .unwrap()
        .finish_with(b"another")
        .unwrap();
    assert_eq!(fs::read(&target).unwrap(), b"another");
    assert_eq!(fs::read(&link).unwrap(), b"edited");
    assert_eq!(names_in(folder.path()), ["a", "b"]);
}
