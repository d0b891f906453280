//! What no command writes its results over, and what a file keeps when it is written again.

use std::fs;

use crate::clips::{make, run_in};
use crate::support::*;

#[test]
fn no_command_writes_its_results_over_a_photo_or_a_video() {
    let folder = folder_of(&["a.png", "labels/a.txt"]);
    let at = |name: &str| folder.path().join(name);
    make(folder.path(), 2, "1", "", "a.mp4");
    fs::copy(at("a.mp4"), at("nameless")).unwrap();
    fs::write(
        at("a.r3d"),
        b"\0\0\x01\x44RED2 of a camera that faceloc does not know",
    )
    .unwrap();
    run_in(&folder, "detect a.png -o rows.jsonl --threshold=9").expect(0);
    let before = files_in(folder.path());

    for (name, kind) in [
        ("a.mp4", "a video"),
        ("nameless", "a video"),
        ("a.png", "an image"),
        ("a.r3d", "not text"),
    ] {
        let bytes = fs::read(at(name)).unwrap();
        for command in [
            "detect a.mp4 --overwrite",
            "detect a.mp4",
            "detect a.mp4 --update",
            "detect --live a.mp4 --overwrite",
            "cluster rows.jsonl --overwrite",
            "export rows.jsonl --to coco --overwrite",
        ] {
            let ran = run_in(&folder, &format!("{command} -o {name}"))
                .expect(2)
                .says(&[name, kind]);
            assert!(!ran.err.contains("--overwrite"), "{}", ran.err);
            assert_eq!(fs::read(at(name)).unwrap(), bytes, "{command}");
        }
    }
    run_in(&folder, "export rows.jsonl --to yolo --overwrite -o labels")
        .expect(2)
        .says(&["a.txt", "an image"]);
    assert_eq!(files_in(folder.path()), before);

    fs::write(at("list"), "a.png\n").unwrap();
    let mut command = detect(["-", "-o", "list", "--overwrite"]);
    command
        .current_dir(&folder)
        .stdin(fs::File::open(at("list")).unwrap())
        .run()
        .expect(2)
        .says(&["is the input"]);
}

#[cfg(unix)]
mod on_unix {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    use std::path::Path;

    use super::*;
    use crate::clips::tool;

    /// Gives a file to another user where the tests run as root.
    fn make_private(path: &Path) {
        let _ = chown(path, Some(1234), Some(1235));
        fs::set_permissions(path, fs::Permissions::from_mode(0o600)).unwrap();
    }

    fn owner_and_mode(path: &Path) -> (u32, u32, u32) {
        let metadata = path.metadata().unwrap();
        (metadata.uid(), metadata.gid(), metadata.mode() & 0o777)
    }

    #[test]
    fn files_keep_their_owner_their_attributes_and_their_other_names() {
        let folder = folder_of(&["in/a.png", "in/b.png", "in/c.png", "in/d.png"]);
        let at = |name: &str| folder.path().join(name);
        run_in(&folder, "detect in -o rows --update").expect(0);
        tool(
            folder.path(),
            "exiftool -Rating=4 in/a.png.xmp in/b.png.xmp",
        );
        fs::write(at("people"), "earlier").unwrap();
        let private = [
            "in/a.png.xmp",
            "in/b.png.xmp",
            "in/c.png",
            "rows",
            "rows.stamps",
            "people",
        ];
        private.iter().for_each(|name| make_private(&at(name)));
        let expected = owner_and_mode(&at("rows"));
        let has_attributes = xattr::set(at("in/a.png.xmp"), "user.tag", b"red").is_ok();
        for (name, link) in [("in/b.png.xmp", "sidecar link"), ("rows", "rows link")] {
            fs::hard_link(at(name), at(link)).unwrap();
        }

        fs::remove_file(at("in/d.png")).unwrap();
        run_in(&folder, "detect in -o rows --update --xmp").expect(0);
        run_in(&folder, "export rows --to coco -o people --overwrite").expect(0);
        for name in private.iter().chain(&["in/c.png.xmp"]) {
            assert_eq!(owner_and_mode(&at(name)), expected, "{name}");
        }
        if has_attributes {
            assert_eq!(
                xattr::get(at("in/a.png.xmp"), "user.tag").unwrap().unwrap(),
                b"red"
            );
        }
        assert!(
            fs::read_to_string(at("sidecar link"))
                .unwrap()
                .contains(">Face<")
        );
        assert_eq!(rows_in(&at("rows link")).len(), 3);
        assert_eq!(
            at("rows link").metadata().unwrap().ino(),
            at("rows").metadata().unwrap().ino()
        );
    }

    #[test]
    fn a_command_that_is_killed_while_it_writes_leaves_no_file_behind() {
        recognition_weights();
        let folder = folder_of(&["a.png"]);
        run_in(&folder, "detect a.png a.png --encodings -o rows.jsonl").expect(0);
        let before = files_in(folder.path());
        for command in ["cluster rows.jsonl", "export rows.jsonl --to coco"] {
            let mut limited = faceloc_after("ulimit -c 0; prlimit --pid=$$ --fsize=100");
            assert_eq!(
                limited
                    .args(command.split(' '))
                    .args(["-o", "out"])
                    .current_dir(&folder)
                    .run()
                    .code,
                None
            );
            // This is what a file system without nameless files is left with.
            fs::write(folder.path().join(".faceloc-unfinished-abc123"), "half").unwrap();
            run_in(&folder, &format!("{command} -o out")).expect(0);
            fs::remove_file(folder.path().join("out")).unwrap();
            assert_eq!(files_in(folder.path()), before);
        }
    }
}
