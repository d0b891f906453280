//! Which files a run takes, and in what order.

use std::fs;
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
    fs::write(folder.path().join("notes.txt"), "BM is not a bitmap here").unwrap();
    fs::write(
        folder.path().join("clip.mp4"),
        b"\0\0\0\x14ftypmp42\0\0\0\0isom",
    )
    .unwrap();
    for (target, link) in [
        ("..", "a/loop"),
        ("self.jpg", "self.jpg"),
        ("b.JPG", "link.png"),
        ("gone", "dangling"),
    ] {
        symlink(target, folder.path().join(link)).unwrap();
    }
    let ran = detect([".", "._b.JPG", "-v"])
        .current_dir(folder.path())
        .run()
        .expect(0)
        .says(&["6 images, 6 faces, 0 failed, 3 skipped"]);
    assert_eq!(
        ran.paths(),
        [
            "./a/deep/no ending",
            "./a/z.png",
            "./b.JPG",
            "./c.txt",
            "./link.png",
            "._b.JPG"
        ]
    );
}

#[test]
fn paths_come_from_standard_input() {
    let odd = if cfg!(windows) { "b c.png" } else { "b\nc.png" };
    let folder = folder_of(&["a.png", odd, "d/e.png"]);
    for (flags, list, expected) in [
        (&["-"][..], "\u{feff}d\r\n\na.png", ["d/e.png", "a.png"]),
        (&["--null"], &format!("{odd}\0a.png\0"), [odd, "a.png"]),
    ] {
        let mut child = detect(flags)
            .current_dir(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(list.as_bytes())
            .unwrap();
        assert_eq!(
            Ran::from(child.wait_with_output().unwrap())
                .expect(0)
                .paths(),
            expected
        );
    }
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
    let paths = |path: &str| detect([path]).current_dir(&folder).run().expect(0).paths();
    assert_eq!(paths("."), kept.map(|name| format!("./{name}")));
    assert_eq!(paths("#recycle"), ["#recycle/a.png"]);
    assert_eq!(paths("@eaDir/a.png"), ["@eaDir/a.png/THUMB.jpg"]);
}

#[test]
fn any_number_of_cpus_gives_the_same_rows() {
    let rows = |cpus: &str| {
        detect(["--model", "cnn", "--cpus", cpus])
            .args([fixture("group.jpg"), fixture("formats")])
            .run()
            .expect(0)
            .out
    };
    assert!(rows("1") == rows("-1") && rows("1") == rows("999"));
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(
        detect([fixture("group.jpg"), fixture("face.png")])
            .stdout(writer)
            .run()
            .expect(0)
            .err,
        ""
    );
}

#[cfg(unix)]
#[test]
fn a_terminal_gets_a_bar_and_a_summary() {
    let folder = folder_of(&["a.png", "\u{1b}[31m.png"]);
    fs::write(folder.path().join("bad.jpg"), "").unwrap();
    let shown = on_terminal("detect . --upsample=2", folder.path())
        .expect(1)
        .out;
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
    let links = [
        ("../b", "a/b"),
        ("../a", "b/a"),
        ("../.store", "b/s"),
        ("../../other", "b/t"),
        ("../other", "u"),
        ("..", "v"),
    ];
    links
        .into_iter()
        .for_each(|(target, link)| symlink(target, folder.path().join("in").join(link)).unwrap());
    let paths = detect(["in"])
        .current_dir(folder.path())
        .run()
        .expect(0)
        .paths();
    assert_eq!(
        paths,
        ["in/a/1.png", "in/b/2.png", "in/b/s/3.png", "in/b/t/4.png"]
    );
}

#[cfg(unix)]
#[test]
fn a_list_that_cannot_be_read_is_a_failure() {
    detect(["-"])
        .stdin(fs::File::open(root()).unwrap())
        .run()
        .expect(1)
        .says(&["standard input"]);
}
