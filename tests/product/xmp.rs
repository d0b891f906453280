//! `--xmp`, read back by the real exiftool.

use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, RgbImage, imageops};
use serde_json::Value;
use tempfile::TempDir;

use crate::clips::*;
use crate::support::*;

pub fn regions(folder: impl AsRef<Path>, sidecar: &str) -> Vec<Value> {
    let list = &tags(folder.as_ref(), sidecar)["RegionInfo"]["RegionList"];
    list.as_array().cloned().unwrap_or_default()
}

/// The name of each region, or `-` where it has none.
pub fn names(folder: impl AsRef<Path>, sidecar: &str) -> Vec<String> {
    let name = |region: &Value| region["Name"].as_str().unwrap_or("-").into();
    regions(folder, sidecar).iter().map(name).collect()
}

#[track_caller]
pub fn assert_is_valid(folder: &TempDir, sidecar: &str) {
    let verdict = folder.tool(&format!("exiftool -validate -warning {sidecar}"));
    let verdict = String::from_utf8(verdict).unwrap();
    assert!(verdict.ends_with(": OK\n"), "{verdict}");
}

/// A sidecar of another program's, with other prefixes than ours. `rest` ends the element `r:RDF`.
pub fn foreign_sidecar(rest: &str) -> String {
    let rdf = "xmlns:r='http://www.w3.org/1999/02/22-rdf-syntax-ns#'";
    let mwg = "xmlns:m='http://www.metadataworkinggroup.com/schemas/regions/'";
    format!("<x:xmpmeta xmlns:x='adobe:ns:meta/'>\r\n<r:RDF {rdf} {mwg}{rest}</x:xmpmeta>")
}

/// The mean `x` and `y` of the pixels that are not black.
fn middle_of_picture(image: &RgbImage) -> [f64; 2] {
    let mut sums = [0.0; 2];
    let mut count = 0.0;
    for (x, y, _) in image.enumerate_pixels().filter(|(.., it)| it.0 != [0; 3]) {
        sums[0] += f64::from(x);
        sums[1] += f64::from(y);
        count += 1.0;
    }
    sums.map(|sum| sum / count)
}

/// Asserts that a sidecar has one region, round the face in an image that is otherwise black.
#[track_caller]
fn assert_marks_the_picture(info: &Value, stored: &RgbImage) {
    assert_eq!(info["AppliedToDimensions"]["W"], stored.width());
    assert_eq!(info["AppliedToDimensions"]["H"], stored.height());
    let [region] = &info["RegionList"].as_array().unwrap()[..] else {
        panic!("{info}")
    };
    assert_eq!(region["Type"], "Face");

    let pixels = |key: &str, side: u32| region["Area"][key].as_f64().unwrap() * f64::from(side);
    let [middle_x, middle_y] = middle_of_picture(stored);
    assert!(
        (pixels("X", stored.width()) - middle_x).abs() < 12.0,
        "{info}"
    );
    assert!(
        (pixels("Y", stored.height()) - middle_y).abs() < 12.0,
        "{info}"
    );
    assert!(
        (70.0..100.0).contains(&pixels("W", stored.width())),
        "{info}"
    );
    assert!(
        (70.0..100.0).contains(&pixels("H", stored.height())),
        "{info}"
    );
}

#[test]
fn regions_are_in_the_stored_image_for_each_orientation() {
    let folder = empty_folder();
    let mut upright = RgbImage::new(300, 200);
    imageops::replace(&mut upright, &face_image(), 20, 10);
    for (orientation, inverse) in (1..=8).zip([1, 2, 3, 4, 5, 8, 7, 6]) {
        let mut stored = DynamicImage::from(upright.clone());
        stored.apply_orientation(Orientation::from_exif(inverse).unwrap());
        let name = format!("{orientation}.png");
        folder.save(&name, &stored.to_rgb8());
        folder.set_tags(&name, &format!("-Orientation#={orientation}"));

        let photo = folder.bytes(&name);
        folder.run(&format!("detect {name} --xmp")).expect(0);
        assert_eq!(folder.bytes(&name), photo);
        let tags = folder.tags(&format!("{name}.xmp"));
        assert_marks_the_picture(&tags["RegionInfo"], &stored.into_rgb8());
    }
    assert_is_valid(&folder, "6.png.xmp");
}

#[test]
fn an_existing_sidecar_keeps_all_that_it_holds() {
    let twin = if cfg!(windows) { "d.PNG" } else { "d.JPG" };
    let folder = folder_of(&["a.png", "b.png", "c.png", "c.jpg", "d.jpg", twin]);
    let region = "-RegionInfo={AppliedToDimensions={W=105,H=112,Unit=pixel},\
                  RegionList=[{Name=Theirs,Type=Face,Area={X=0.1,Y=0.1,W=0.1,H=0.1}}]}";
    for (name, region) in [
        ("a.png.xmp", region),
        ("b.xmp", ""),
        ("c.xmp", region),
        ("d.xmp", region),
    ] {
        folder.tool(&format!(
            "exiftool -Rating=4 -Subject=Grüße {region} {name}"
        ));
    }
    let before = folder.text("a.png.xmp");
    folder.run("detect . --xmp").expect(0);
    let after = folder.text("a.png.xmp");
    assert!(before.lines().all(|line| after.contains(line.trim())));
    assert_eq!(names(&folder, "a.png.xmp"), ["Theirs", "-"]);
    assert_eq!(names(&folder, "b.xmp"), ["-"]);
    assert_eq!(folder.tags("b.xmp")["Rating"], 4);
    // A short name that two photos could claim is left alone.
    assert_eq!(names(&folder, "c.xmp"), ["Theirs"]);
    assert_eq!(names(&folder, "c.jpg.xmp"), ["-"]);
    assert_eq!(names(&folder, "d.xmp"), ["Theirs"]);
    assert_eq!(names(&folder, &format!("{twin}.xmp")), ["-"]);

    let add_field_before = |tag: &str, sidecar: &str| {
        let field = "<mwg-rs:Description>Hers</mwg-rs:Description>";
        let edited = folder.text(sidecar).replace(tag, &format!("{field}{tag}"));
        folder.write(sidecar, &edited);
        edited
    };
    let edited_in_region = add_field_before("<mwg-rs:Type>", "c.jpg.xmp");
    let edited_beside_list = add_field_before("</mwg-rs:Regions>", "d.jpg.xmp");
    folder.run("detect . --xmp").expect(0);
    assert_eq!(folder.text("a.png.xmp"), after);
    assert_eq!(folder.text("c.jpg.xmp"), edited_in_region);
    assert_eq!(folder.text("d.jpg.xmp"), edited_beside_list);

    folder.save("a.png", &RgbImage::new(9, 9));
    folder.run("detect a.png --xmp").expect(0);
    assert_eq!(folder.text("a.png.xmp"), before);
}

#[test]
fn sidecars_are_taken_as_programs_save_them_or_left_alone() {
    let folder = folder_of(&["a.png"]);
    let empty = foreign_sidecar("/>");
    let nested = foreign_sidecar(
        "><r:Description><m:Regions><r:Description>\
         <m:RegionList><r:Seq/></m:RegionList>\
         </r:Description></m:Regions></r:Description></r:RDF>",
    );
    let marked_and_padded = format!("\u{feff}{nested}\0\0");
    let marked = format!("\u{feff}{empty}");
    let in_utf16 = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [Vec::new(), empty.into(), marked_and_padded.into(), in_utf16] {
        folder.write("a.png.xmp", bytes);
        // The second run has to know the first one's region.
        folder.run("detect a.png --xmp").expect(0);
        folder.run("detect a.png --xmp").expect(0);
        let text = String::from_utf8_lossy(&folder.bytes("a.png.xmp")).replace('\0', "");
        assert_eq!(text.matches(">Face<").count(), 1, "{text}");
    }

    for (bytes, words) in [
        (foreign_sidecar(">").into(), "well-formed"),
        (b"<a/>".to_vec(), "not XMP"),
        (vec![0xe9], "UTF-8"),
        (b"<a>".repeat(99_999), "well-formed"),
    ] {
        folder.write("a.png.xmp", &bytes);
        let ran = folder.run("detect a.png --xmp").expect(1);
        assert_ne!(ran.says(&["a.png.xmp is left as it is", words]).out, "");
        assert_eq!(folder.bytes("a.png.xmp"), bytes);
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
    let known = format!("known/{name}.png");
    let folder = folder_of(&[known.as_str(), "other/Eileen.png", "a.png"]);
    for (line, expected) in [
        ("detect a.png", "-"),
        ("identify --encoder dlib known a.png", name),
        ("detect a.png", name),
        ("identify --encoder dlib other a.png", "Eileen"),
    ] {
        folder.run(&format!("{line} --xmp")).expect(0);
        assert_eq!(names(&folder, "a.png.xmp"), [expected], "{line}");
    }
    folder.set_tags("a.png.xmp", "-RegionName=Commander");
    folder
        .run("identify --encoder dlib known a.png --xmp")
        .expect(0);
    assert_eq!(names(&folder, "a.png.xmp"), ["Commander"]);
    // A known photo gets no sidecar.
    assert_eq!(folder.files_in("known").len(), 1);
}

#[cfg(unix)]
#[test]
fn an_update_writes_the_sidecars_that_earlier_runs_did_not() {
    let folder = folder_of(&["in/a.png", "in/b.png"]);
    let update = |flags: &str| folder.run(&format!("detect in -o rows --update -v {flags}"));
    update("").expect(0);
    std::os::unix::fs::symlink("nowhere", folder.at("in/b.png.xmp")).unwrap();
    folder.write("in/.faceloc-unfinished-abc123", "<x:");
    update("--xmp")
        .expect(1)
        .says(&["b.png.xmp is left as it is"]);

    folder.remove("in/b.png.xmp");
    update("--xmp").expect(0).says(&["1 image,"]);
    update("--xmp").expect(0).says(&["0 images"]);
    let files = ["a.png", "a.png.xmp", "b.png", "b.png.xmp"];
    assert_eq!(folder.files_in("in"), files);
}
