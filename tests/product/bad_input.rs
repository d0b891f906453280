//! A bad file costs one row, and the run goes on.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, PermissionsExt};
#[cfg(unix)]
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::support::*;

#[cfg(unix)]
#[test]
fn each_bad_file_gets_its_cause_under_a_cap_on_memory() {
    let folder = folder_of(&["a.png", "z.png"]);
    let mut huge = fs::read(fixture("edge.jpg")).unwrap();
    let frame = huge
        .windows(2)
        .position(|marker| marker == [0xff, 0xc0])
        .unwrap();
    huge[frame + 5..frame + 9].copy_from_slice(&[0xea, 0x60, 0xea, 0x60]);
    let png = fs::read(fixture("face.png")).unwrap();
    let tiff = fs::read(fixture("formats/planar.tif")).unwrap();
    let files: [(&str, &[u8], &str); 9] = [
        (
            "avif.jpg",
            b"\0\0\0\x14ftypavif\0\0\0\0mif1",
            "AVIF file: it is cut short",
        ),
        ("empty.jpg", b"", "empty"),
        (
            "head.png",
            &png[..45],
            "cannot decode this PNG file, which is cut short",
        ),
        ("huge.jpg", &huge, "60000×60000 pixels is past the limit"),
        (
            "huge.ppm",
            b"P6\n60000 60000\n255\n",
            "60000×60000 pixels is past the limit",
        ),
        ("long.jpg", b"", "past the limit of 1024 MB"),
        ("pipe.jpg", b"", "pipe"),
        ("raw.NEF", &tiff, "RAW files are not supported"),
        ("text.jpg", b"not a photo\n", "not an image"),
    ];
    files
        .iter()
        .filter(|file| file.0 != "pipe.jpg")
        .for_each(|(name, bytes, _)| fs::write(folder.path().join(name), bytes).unwrap());
    fs::File::create(folder.path().join("long.jpg"))
        .unwrap()
        .set_len(20 << 30)
        .unwrap();
    Command::new("mkfifo")
        .arg(folder.path().join("pipe.jpg"))
        .run()
        .expect(0);

    let ran = faceloc_after("ulimit -v 4000000")
        .args(["detect", "--format=jsonl"])
        .arg(folder.path())
        .run()
        .expect(1);
    let rows = ran.rows();
    assert_eq!(rows.len(), files.len() + 2);
    assert!(
        boxes(&rows[0]) == expected("face.png", 0)
            && boxes(&rows[rows.len() - 1]) == expected("face.png", 0)
    );
    for ((name, _, cause), (row, message)) in
        files.iter().zip(rows[1..].iter().zip(ran.err.lines()))
    {
        assert!(
            row["path"].as_str().unwrap().ends_with(name)
                && row["error"].as_str().unwrap().contains(cause),
            "{row}"
        );
        assert!(
            message.contains(name) && message.contains(cause),
            "{message}"
        );
    }
}

#[cfg(unix)]
#[test]
fn files_and_folders_without_permission_are_reported() {
    let folder = folder_of(&["locked.png", "locked/a.png", "open.png"]);
    let mode = |name: &str, mode: u32| {
        fs::set_permissions(folder.path().join(name), fs::Permissions::from_mode(mode)).unwrap()
    };
    // Root reads everything, so it hands over to another user, who needs copies that they can reach.
    fs::copy(binary(), folder.path().join(".faceloc")).unwrap();
    fs::copy(weights(), folder.path().join(".weights")).unwrap();
    [
        ("", 0o755),
        (".weights", 0o644),
        ("locked.png", 0),
        ("locked", 0),
    ]
    .into_iter()
    .for_each(|(name, bits)| mode(name, bits));
    let mut command = Command::new("sh");
    if folder.path().metadata().unwrap().uid() == 0 {
        command.uid(65534);
    }
    // Another test's child may hold the new binary open for a moment, between its fork and its exec.
    let script = "until ./.faceloc -V >/dev/null 2>&1 || [ $((n += 1)) = 50 ]; do sleep 0.1; done; \
                  ./.faceloc detect . --format=jsonl --device=cpu --weights=./.weights";
    let rows = command
        .args(["-c", script])
        .current_dir(folder.path())
        .run()
        .expect(1)
        .rows();
    mode("locked", 0o755);
    assert!(
        rows[..2]
            .iter()
            .all(|row| row["error"].as_str().unwrap().contains("Permission denied")),
        "{rows:?}"
    );
    assert_eq!(boxes(&rows[2]), expected("face.png", 0));
}

#[cfg(unix)]
#[test]
fn the_limits_on_pixels_refuse_and_can_be_moved() {
    let face = fixture("face.png");
    detect(["--max-pixels=11759"])
        .arg(&face)
        .run()
        .expect(1)
        .says(&["105×112 pixels is past the limit of 11759"]);
    detect(["--max-pixels=11760"]).arg(&face).run().expect(0);
    for flag in ["--upsample=9", "--upsample=4000000000"] {
        faceloc_after("ulimit -v 4000000")
            .args(["detect", flag])
            .arg(&face)
            .run()
            .expect(1)
            .says(&["face.png", "upsample less"]);
    }
}

#[test]
fn bad_flags_stop_the_start() {
    for (flags, message) in [
        ("--model hog", "cnn, yunet"),
        ("--cpus 0", "-1 for all"),
        ("--device gpu", "auto, cpu, cuda, cuda:N"),
        (
            "--device cpu --kernels sm80",
            "do not run on the device cpu",
        ),
        ("--threshold nan", "not a number"),
        ("--pyramid 2", "from 4 to 32"),
        ("--weights nonesuch", "face_recognition, dlib, yunet"),
        ("--upsample 1 --min-face 40", "cannot be used with"),
    ] {
        assert_eq!(
            detect(flags.split(' '))
                .arg(fixture("face.png"))
                .run()
                .expect(2)
                .says(&[message])
                .out,
            ""
        );
    }
    detect([fixture("face.png")])
        .env("FACELOC_DEVICE", "tpu")
        .run()
        .expect(2)
        .says(&["FACELOC_DEVICE"]);
    detect(["missing.jpg"])
        .run()
        .expect(1)
        .says(&["missing.jpg: No such file"]);
}
