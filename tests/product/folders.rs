//! Which files a run takes, and in what order.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
#[cfg(unix)]
use std::os::unix::fs::symlink;
use std::process::Stdio;

use crate::support::*;

#[cfg(unix)]
#[test]
fn a_tree_is_walked_in_name_order_by_content() {
    let folder = folder_of(&[
        "b.JPG",
        "a/z.png",
        "a/deep/no ending",
        "c.txt",
        "._b.JPG",
        ".hidden/a.png",
    ]);
    folder.write("notes.txt", "BM is not a bitmap here");
    folder.write("clip.mp4", b"\0\0\0\x14ftypmp42\0\0\0\0isom");
    for (target, link) in [
        ("..", "a/loop"),
        ("self.jpg", "self.jpg"),
        ("b.JPG", "link.png"),
        ("gone", "dangling"),
    ] {
        symlink(target, folder.at(link)).unwrap();
    }
    let ran = folder.detect(". ._b.JPG -v").expect(0);
    let ran = ran.says(&["6 images, 6 faces, 0 failed, 3 skipped"]);
    let expected = [
        "./a/deep/no ending",
        "./a/z.png",
        "./b.JPG",
        "./c.txt",
        "./link.png",
        "._b.JPG",
    ];
    assert_eq!(ran.paths(), expected);
}

#[test]
fn paths_come_from_standard_input() {
    let odd = if cfg!(windows) { "b c.png" } else { "b\nc.png" };
    let folder = folder_of(&["a.png", odd, "d/e.png"]);
    let paths = |argument: &str, list: &str| {
        let mut command = detect([argument]);
        let ran = command.current_dir(&folder).run_on(list.as_bytes());
        ran.expect(0).paths()
    };
    assert_eq!(paths("-", "\u{feff}d\r\n\na.png"), ["d/e.png", "a.png"]);
    assert_eq!(paths("--null", &format!("{odd}\0a.png\0")), [odd, "a.png"]);
}

#[test]
fn each_path_on_standard_input_is_answered_as_it_comes() {
    let folder = folder_of(&["a.png", "b.png"]);
    let mut child = detect(["-"])
        .current_dir(&folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    for name in ["a.png", "b.png"] {
        writeln!(child.stdin.as_ref().unwrap(), "{name}").unwrap();
        assert!(answers.next().unwrap().unwrap().contains(name));
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn thumbnails_and_recycle_bins_are_left_out_unless_named() {
    let kept = ["@home/a.png", "a.png", "recycle/a.png"];
    let left_out = [
        "@eaDir/a.png/THUMB.jpg",
        "#recycle/a.png",
        "d/@Recycle/a.png",
        "$Recycle.Bin/S-1/$R1.png",
    ];
    let folder = folder_of(&[&kept[..], &left_out].concat());
    let paths = |path: &str| folder.detect(path).expect(0).paths();
    assert_eq!(paths("."), kept.map(|name| format!("./{name}")));
    assert_eq!(paths("#recycle"), ["#recycle/a.png"]);
    assert_eq!(paths("@eaDir/a.png"), ["@eaDir/a.png/THUMB.jpg"]);
}

#[test]
fn any_number_of_cpus_gives_the_same_rows() {
    let rows = |cpus: &str| {
        let mut command = detect([fixture("group.jpg"), fixture("formats")]);
        command.args(["--model", "cnn", "--cpus", cpus]);
        command.run().expect(0).out
    };
    let on_one_core = rows("1");
    assert!(rows("-1") == on_one_core);
    assert!(rows("999") == on_one_core);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = detect([fixture("group.jpg"), fixture("face.png")]);
    assert_eq!(command.stdout(writer).run().expect(0).err, "");
}

#[cfg(unix)]
#[test]
fn a_terminal_gets_a_bar_and_a_summary() {
    let folder = folder_of(&["a.png", "\u{1b}[31m.png"]);
    folder.write("bad.jpg", "");
    let ran = on_terminal("detect . --upsample=2", folder.path());
    let shown = ran.expect(1).out;
    for part in [
        " a second",
        "2 images, 2 faces, 1 failed, 0 skipped",
        "on the CPU",
        "\\u{1b}[31m.png,",
    ] {
        assert!(shown.contains(part), "no {part:?} in {shown:?}");
    }
}

#[cfg(unix)]
#[test]
fn folders_that_link_to_each_other_are_walked_once() {
    let folder = folder_of(&[
        "in/a/1.png",
        "in/b/2.png",
        "in/.store/3.png",
        "other/4.png",
        "beside.png",
    ]);
    for (target, link) in [
        ("../b", "in/a/b"),
        ("../a", "in/b/a"),
        ("../.store", "in/b/s"),
        ("../../other", "in/b/t"),
        ("../other", "in/u"),
        ("..", "in/v"),
    ] {
        symlink(target, folder.at(link)).unwrap();
    }
    let expected = ["in/a/1.png", "in/b/2.png", "in/b/s/3.png", "in/b/t/4.png"];
    assert_eq!(folder.detect("in").expect(0).paths(), expected);
}

#[cfg(unix)]
#[test]
fn a_list_that_cannot_be_read_is_a_failure() {
    let a_folder = File::open(root()).unwrap();
    let ran = detect(["-"]).stdin(a_folder).run();
    ran.expect(1).says(&["standard input"]);
}
