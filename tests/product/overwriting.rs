//! What no command writes its results over, and what a file keeps when it is written again.

use std::fs::{self, File};

use crate::clips::make;
use crate::support::*;

#[test]
fn no_command_writes_its_results_over_a_photo_or_a_video() {
    let folder = folder_of(&["a.png", "labels/a.txt"]);
    make(folder.path(), 2, "1", "", "a.mp4");
    folder.put("nameless", folder.at("a.mp4"));
    folder.write(
        "a.r3d",
        b"\0\0\x01\x44RED2 of a camera that faceloc does not know",
    );
    folder
        .run("detect a.png -o rows.jsonl --threshold=9")
        .expect(0);
    let before = folder.files();

    for (name, kind) in [
        ("a.mp4", "a video"),
        ("nameless", "a video"),
        ("a.png", "an image"),
        ("a.r3d", "not text"),
    ] {
        let bytes = folder.bytes(name);
        for command in [
            "detect a.mp4 --overwrite",
            "detect a.mp4",
            "detect a.mp4 --update",
            "detect --live a.mp4 --overwrite",
            "cluster rows.jsonl --overwrite",
            "export rows.jsonl --to coco --overwrite",
        ] {
            let ran = folder.run(&format!("{command} -o {name}"));
            let message = ran.expect(2).says(&[name, kind]).err;
            assert!(!message.contains("--overwrite"), "{message}");
            assert_eq!(folder.bytes(name), bytes, "{command}");
        }
    }
    let labels = folder.run("export rows.jsonl --to yolo --overwrite -o labels");
    labels.expect(2).says(&["a.txt", "an image"]);
    assert_eq!(folder.files(), before);

    folder.write("list", "a.png\n");
    let mut over_its_list = folder.command("detect --format=jsonl - -o list --overwrite");
    over_its_list.stdin(File::open(folder.at("list")).unwrap());
    over_its_list.run().expect(2).says(&["is the input"]);
}

#[cfg(unix)]
mod on_unix {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    use std::path::Path;

    use super::*;
    use crate::clips::tool;

    /// Lets only the owner read a file. Where the tests run as root, that is another user.
    fn make_private(path: &Path) {
        let _ = chown(path, Some(1234), Some(1235));
        fs::set_permissions(path, fs::Permissions::from_mode(0o600)).unwrap();
    }

    fn owner_group_and_mode(path: &Path) -> (u32, u32, u32) {
        let metadata = path.metadata().unwrap();
        (metadata.uid(), metadata.gid(), metadata.mode() & 0o777)
    }

    #[test]
    fn files_keep_their_owner_their_attributes_and_their_other_names() {
        let folder = folder_of(&["in/a.png", "in/b.png", "in/c.png", "in/d.png"]);
        folder.run("detect in -o rows --update").expect(0);
        tool(
            folder.path(),
            "exiftool -Rating=4 in/a.png.xmp in/b.png.xmp",
        );
        folder.write("people", "earlier");
        let private = [
            "in/a.png.xmp",
            "in/b.png.xmp",
            "in/c.png",
            "rows",
            "rows.stamps",
            "people",
        ];
        for name in private {
            make_private(&folder.at(name));
        }
        let expected = owner_group_and_mode(&folder.at("rows"));
        let tagged = folder.at("in/a.png.xmp");
        let has_attributes = xattr::set(&tagged, "user.tag", b"red").is_ok();
        for (name, link) in [("in/b.png.xmp", "sidecar link"), ("rows", "rows link")] {
            fs::hard_link(folder.at(name), folder.at(link)).unwrap();
        }

        folder.remove("in/d.png");
        folder.run("detect in -o rows --update --xmp").expect(0);
        folder
            .run("export rows --to coco -o people --overwrite")
            .expect(0);
        // The new sidecar is as private as its photo.
        for name in private.into_iter().chain(["in/c.png.xmp"]) {
            assert_eq!(owner_group_and_mode(&folder.at(name)), expected, "{name}");
        }
        if has_attributes {
            assert_eq!(xattr::get(&tagged, "user.tag").unwrap().unwrap(), b"red");
        }
        assert!(folder.text("sidecar link").contains(">Face<"));
        assert_eq!(folder.rows("rows link").len(), 3);
        let inode = |name: &str| folder.at(name).metadata().unwrap().ino();
        assert_eq!(inode("rows link"), inode("rows"));
    }

    #[test]
    fn a_command_that_is_killed_while_it_writes_leaves_no_file_behind() {
        recognition_weights();
        let folder = folder_of(&["a.png"]);
        folder
            .run("detect a.png a.png --encodings -o rows.jsonl")
            .expect(0);
        let before = folder.files();
        for line in [
            "cluster rows.jsonl -o out",
            "export rows.jsonl --to coco -o out",
        ] {
            let mut limited = faceloc_after("ulimit -c 0; prlimit --pid=$$ --fsize=100");
            assert_eq!(limited.run_line(&folder, line).code, None);
            // This is what a file system without nameless files is left with.
            folder.write(".faceloc-unfinished-abc123", "half");
            folder.run(line).expect(0);
            folder.remove("out");
            assert_eq!(folder.files(), before);
        }
    }
}
