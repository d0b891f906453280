//! A bad file costs one row, and the run goes on.

use crate::support::*;

#[test]
fn bad_flags_stop_the_start() {
    let folder = folder_of(&["a.png"]);
    for (flags, message) in [
        ("--model hog", "cnn, yunet"),
        ("--cpus 0", "-1 for all"),
        ("--device tpu", "auto, cpu, "),
        (
            "--device cpu --kernels sm80",
            "do not run on the device cpu",
        ),
        ("--threshold nan", "not a number"),
        ("--pyramid 2", "from 4 to 32"),
        ("--weights nonesuch", "face_recognition, dlib, yunet"),
        ("--upsample 1 --min-face 40", "cannot be used with"),
    ] {
        let ran = folder.detect(&format!("{flags} a.png"));
        assert_eq!(ran.expect(2).says(&[message]).out, "");
    }
    let mut on_a_tpu = detect([fixture("face.png")]);
    on_a_tpu.env("FACELOC_DEVICE", "tpu");
    on_a_tpu.run().expect(2).says(&["FACELOC_DEVICE"]);
    let missing = folder.detect("missing.jpg").expect(1);
    missing.says(&["missing.jpg: No such file"]);
}

#[cfg(unix)]
mod on_unix {
    use std::fs::{self, File, Permissions};
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    use super::*;

    /// A line of shell that leaves a process 4 GB of address space.
    const CAP_ON_MEMORY: &str = "ulimit -v 4000000";

    /// The user `nobody`.
    const NOBODY: u32 = 65534;

    /// A small JPEG whose header claims 60000×60000 pixels.
    fn huge_jpeg() -> Vec<u8> {
        const START_OF_FRAME: [u8; 2] = [0xff, 0xc0];
        let mut jpeg = fs::read(fixture("edge.jpg")).unwrap();
        let frame = jpeg.windows(2).position(|marker| marker == START_OF_FRAME);
        let sides = frame.unwrap() + 5;
        jpeg[sides..sides + 4].copy_from_slice(&60000_u16.to_be_bytes().repeat(2));
        jpeg
    }

    #[test]
    fn each_bad_file_gets_its_cause_under_a_cap_on_memory() {
        let folder = folder_of(&["a.png", "z.png"]);
        folder.write("avif.jpg", b"\0\0\0\x14ftypavif\0\0\0\0mif1");
        folder.write("empty.jpg", "");
        folder.write("head.png", &folder.bytes("a.png")[..45]);
        folder.write("huge.jpg", huge_jpeg());
        folder.write("huge.ppm", "P6\n60000 60000\n255\n");
        let long = File::create(folder.at("long.jpg")).unwrap();
        long.set_len(20 << 30).unwrap();
        Command::new("mkfifo")
            .run_line(&folder, "pipe.jpg")
            .expect(0);
        folder.put("raw.NEF", fixture("formats/planar.tif"));
        folder.write("text.jpg", "not a photo\n");
        let causes = [
            ("avif.jpg", "AVIF file: it is cut short"),
            ("empty.jpg", "empty"),
            (
                "head.png",
                "cannot decode this PNG file, which is cut short",
            ),
            ("huge.jpg", "60000×60000 pixels is past the limit"),
            ("huge.ppm", "60000×60000 pixels is past the limit"),
            ("long.jpg", "past the limit of 1024 MB"),
            ("pipe.jpg", "pipe"),
            ("raw.NEF", "RAW files are not supported"),
            ("text.jpg", "not an image"),
        ];

        let ran = faceloc_after(CAP_ON_MEMORY).run_line(&folder, "detect --format=jsonl .");
        let ran = ran.expect(1);
        let rows = ran.rows();
        assert_eq!(rows.len(), causes.len() + 2);
        assert_eq!(boxes(&rows[0]), expected("face.png", 0));
        assert_eq!(boxes(&rows[rows.len() - 1]), expected("face.png", 0));
        let messages: Vec<&str> = ran.err.lines().collect();
        for (index, (name, cause)) in causes.into_iter().enumerate() {
            let row = &rows[index + 1];
            assert!(row["path"].as_str().unwrap().ends_with(name), "{row}");
            assert!(row["error"].as_str().unwrap().contains(cause), "{row}");
            let message = messages[index];
            assert!(
                message.contains(name) && message.contains(cause),
                "{message}"
            );
        }
    }

    #[test]
    fn files_and_folders_without_permission_are_reported() {
        let folder = folder_of(&["locked.png", "locked/a.png", "open.png"]);
        let set_mode = |name: &str, mode: u32| {
            fs::set_permissions(folder.at(name), Permissions::from_mode(mode)).unwrap();
        };
        // Root can read everything, so it hands over to another user, who needs copies within
        // reach.
        folder.put(".faceloc", binary());
        folder.put(".weights", weights());
        set_mode("", 0o755);
        set_mode(".weights", 0o644);
        set_mode("locked.png", 0);
        set_mode("locked", 0);
        let mut command = Command::new("sh");
        if folder.path().metadata().unwrap().uid() == 0 {
            command.uid(NOBODY);
        }
        // Another test's child may hold the new binary open between its fork and its exec. So the
        // script first waits until the binary can be started.
        let script = "\
            until ./.faceloc -V >/dev/null 2>&1 || [ $((n += 1)) = 50 ]; do sleep 0.1; done; \
            ./.faceloc detect . --format=jsonl --device=cpu --weights=./.weights";
        command.args(["-c", script]).current_dir(&folder);
        let rows = command.run().expect(1).rows();
        set_mode("locked", 0o755);

        for row in &rows[..2] {
            let error = row["error"].as_str().unwrap();
            assert!(error.contains("Permission denied"), "{row}");
        }
        assert_eq!(boxes(&rows[2]), expected("face.png", 0));
    }

    #[test]
    fn the_limits_on_pixels_refuse_and_can_be_moved() {
        let folder = folder_of(&["face.png"]);
        let refused = folder.detect("face.png --max-pixels=11759").expect(1);
        refused.says(&["105×112 pixels is past the limit of 11759"]);
        folder.detect("face.png --max-pixels=11760").expect(0);
        for times in ["9", "4000000000"] {
            let line = format!("detect face.png --upsample={times}");
            let ran = faceloc_after(CAP_ON_MEMORY).run_line(&folder, &line);
            ran.expect(1).says(&["face.png", "upsample less"]);
        }
    }
}
