//! `--xmp`, read back by the real exiftool.

use std::fs;
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, RgbImage, imageops};
use serde_json::Value;

use crate::clips::*;
use crate::support::*;

pub fn regions(folder: &Path, name: &str) -> Vec<Value> {
    tags(folder, name)["RegionInfo"]["RegionList"]
        .as_array()
        .cloned()
        .unwrap_or_default()
}

pub fn names(folder: &Path, name: &str) -> Vec<String> {
    regions(folder, name)
        .iter()
        .map(|region| region["Name"].as_str().unwrap_or("-").into())
        .collect()
}

#[test]
fn regions_are_in_the_stored_image_for_each_orientation() {
    let folder = empty_folder();
    let mut upright = RgbImage::new(300, 200);
    imageops::replace(
        &mut upright,
        &faceloc::load_image(fixture("face.png")).unwrap(),
        20,
        10,
    );
    for orientation in 1..=8 {
        let mut stored = DynamicImage::from(upright.clone());
        stored.apply_orientation(
            Orientation::from_exif([1, 2, 3, 4, 5, 8, 7, 6][orientation - 1]).unwrap(),
        );
        let name = format!("{orientation}.png");
        stored.save(folder.path().join(&name)).unwrap();
        tool(
            folder.path(),
            &format!("exiftool -overwrite_original -Orientation#={orientation} {name}"),
        );
        let photo = fs::read(folder.path().join(&name)).unwrap();
        run_in(&folder, &format!("detect {name} --xmp")).expect(0);
        assert_eq!(fs::read(folder.path().join(&name)).unwrap(), photo);

        let info = tags(folder.path(), &format!("{name}.xmp"))["RegionInfo"].take();
        let ([region], size) = (
            &info["RegionList"].as_array().unwrap()[..],
            [stored.width(), stored.height()],
        ) else {
            panic!("{info}")
        };
        assert!(
            info["AppliedToDimensions"]["W"] == size[0]
                && info["AppliedToDimensions"]["H"] == size[1]
                && region["Type"] == "Face"
        );
        // All but the face's picture is black.
        let stored = stored.into_rgb8();
        let lit = stored
            .enumerate_pixels()
            .filter(|(.., pixel)| pixel.0 != [0; 3])
            .map(|(x, y, _)| [x, y]);
        let lit: Vec<_> = lit.collect();
        for (axis, [middle, side]) in [["X", "W"], ["Y", "H"]].into_iter().enumerate() {
            let pixels = |key: &str| region["Area"][key].as_f64().unwrap() * f64::from(size[axis]);
            let expected =
                lit.iter().map(|point| f64::from(point[axis])).sum::<f64>() / lit.len() as f64;
            assert!(
                (pixels(middle) - expected).abs() < 12.0 && (70.0..100.0).contains(&pixels(side)),
                "{name}: {region}"
            );
        }
    }
    assert!(
        String::from_utf8(tool(folder.path(), "exiftool -validate -warning 6.png.xmp"))
            .unwrap()
            .ends_with(": OK\n")
    );
}

#[test]
fn an_existing_sidecar_keeps_all_that_it_holds() {
    let twin = if cfg!(windows) { "d.PNG" } else { "d.JPG" };
    let folder = folder_of(&["a.png", "b.png", "c.png", "c.jpg", "d.jpg", twin]);
    let others = "-RegionInfo={AppliedToDimensions={W=105,H=112,Unit=pixel},RegionList=[{Name=Theirs,Type=Face,Area={X=0.1,Y=0.1,W=0.1,H=0.1}}]}";
    for name in ["a.png.xmp", "b.xmp", "c.xmp", "d.xmp"] {
        tool(
            folder.path(),
            &format!(
                "exiftool -Rating=4 -Subject=Grüße {} {name}",
                if name == "b.xmp" { "" } else { others }
            ),
        );
    }
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    let before = read("a.png.xmp");
    run_in(&folder, "detect . --xmp").expect(0);
    let after = read("a.png.xmp");
    assert!(before.lines().all(|line| after.contains(line.trim())));
    assert_eq!(
        [
            names(folder.path(), "a.png.xmp"),
            names(folder.path(), "b.xmp")
        ],
        [vec!["Theirs", "-"], vec!["-"]]
    );
    assert_eq!(tags(folder.path(), "b.xmp")["Rating"], 4);
    assert!(
        names(folder.path(), "c.xmp") == ["Theirs"] && names(folder.path(), "c.jpg.xmp") == ["-"]
    );
    assert!(
        names(folder.path(), "d.xmp") == ["Theirs"]
            && names(folder.path(), &format!("{twin}.xmp")) == ["-"]
    );

    let added = "<mwg-rs:Description>Hers</mwg-rs:Description>";
    let edited = read("c.jpg.xmp").replace("<mwg-rs:Type>", &format!("{added}<mwg-rs:Type>"));
    let beside =
        read("d.jpg.xmp").replace("</mwg-rs:Regions>", &format!("{added}</mwg-rs:Regions>"));
    fs::write(folder.path().join("c.jpg.xmp"), &edited).unwrap();
    fs::write(folder.path().join("d.jpg.xmp"), &beside).unwrap();
    run_in(&folder, "detect . --xmp").expect(0);
    assert_eq!(
        ["a.png.xmp", "c.jpg.xmp", "d.jpg.xmp"].map(read),
        [after, edited, beside]
    );

    RgbImage::new(9, 9)
        .save(folder.path().join("a.png"))
        .unwrap();
    run_in(&folder, "detect a.png --xmp").expect(0);
    assert_eq!(read("a.png.xmp"), before);
}

#[test]
fn sidecars_are_taken_as_programs_save_them_or_left_alone() {
    let folder = folder_of(&["a.png"]);
    let sidecar = folder.path().join("a.png.xmp");
    let packet = |inside: &str| {
        let names = r#"xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:m="http://www.metadataworkinggroup.com/schemas/regions/""#;
        format!("<x:xmpmeta xmlns:x='adobe:ns:meta/'>\r\n<r:RDF {names}{inside}</x:xmpmeta>")
    };
    let nested = "><r:Description><m:Regions><r:Description><m:RegionList><r:Seq/></m:RegionList></r:Description></m:Regions></r:Description></r:RDF>";
    let in_utf16 = format!("\u{feff}{}", packet("/>"))
        .encode_utf16()
        .flat_map(u16::to_be_bytes)
        .collect();
    for bytes in [
        Vec::new(),
        packet("/>").into(),
        format!("\u{feff}{}\0\0", packet(nested)).into(),
        in_utf16,
    ] {
        fs::write(&sidecar, &bytes).unwrap();
        (0..2).for_each(|_| _ = run_in(&folder, "detect a.png --xmp").expect(0));
        let text = String::from_utf8_lossy(&fs::read(&sidecar).unwrap()).replace('\0', "");
        assert_eq!(text.matches(">Face<").count(), 1, "{text}");
    }
    for (bytes, words) in [
        (packet(">").into(), "well-formed"),
        (b"<a/>".to_vec(), "not XMP"),
        (vec![0xe9], "UTF-8"),
        (b"<a>".repeat(99_999), "well-formed"),
    ] {
        fs::write(&sidecar, &bytes).unwrap();
        assert_ne!(
            run_in(&folder, "detect a.png --xmp")
                .expect(1)
                .says(&["a.png.xmp is left as it is", words])
                .out,
            ""
        );
        assert_eq!(fs::read(&sidecar).unwrap(), bytes);
    }
}

#[test]
fn identify_names_the_faces_until_the_user_does() {
    recognition_weights();
    let name = if cfg!(windows) {
        "A & 'é'"
    } else {
        "A & <B> \"é\""
    };
    let folder = folder_of(&[
        format!("known/{name}.png"),
        "other/Eileen.png".into(),
        "a.png".into(),
    ]);
    for (line, expected) in [
        ("detect a.png", "-"),
        ("identify known a.png", name),
        ("detect a.png", name),
        ("identify other a.png", "Eileen"),
    ] {
        run_in(&folder, &format!("{line} --xmp")).expect(0);
        assert_eq!(names(folder.path(), "a.png.xmp"), [expected], "{line}");
    }
    tool(
        folder.path(),
        "exiftool -overwrite_original -RegionName=Commander a.png.xmp",
    );
    run_in(&folder, "identify known a.png --xmp").expect(0);
    assert_eq!(names(folder.path(), "a.png.xmp"), ["Commander"]);
    assert_eq!(files_in(&folder.path().join("known")).len(), 1);
}

#[cfg(unix)]
#[test]
fn an_update_writes_the_sidecars_that_earlier_runs_did_not() {
    let folder = folder_of(&["in/a.png", "in/b.png"]);
    let update = |flags: &str| run_in(&folder, &format!("detect in -o rows --update -v {flags}"));
    update("").expect(0);
    std::os::unix::fs::symlink("nowhere", folder.path().join("in/b.png.xmp")).unwrap();
    fs::write(folder.path().join("in/.faceloc-unfinished-abc123"), "<x:").unwrap();
    update("--xmp")
        .expect(1)
        .says(&["b.png.xmp is left as it is"]);
    fs::remove_file(folder.path().join("in/b.png.xmp")).unwrap();
    update("--xmp").expect(0).says(&["1 image,"]);
    update("--xmp").expect(0).says(&["0 images"]);
    assert_eq!(
        files_in(&folder.path().join("in")),
        ["a.png", "a.png.xmp", "b.png", "b.png.xmp"]
    );
}
