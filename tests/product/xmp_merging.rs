//! What `--xmp` keeps, and what it takes back, when it meets the photo's own metadata or its own earlier regions.

use std::fs;
use std::path::Path;

use image::{RgbImage, imageops};
use serde_json::json;

use crate::clips::*;
use crate::identify::{portrait, side_by_side};
use crate::support::*;
use crate::xmp::{names, regions};

fn read(folder: &Path, name: &str) -> String {
    fs::read_to_string(folder.join(name)).unwrap()
}

/// The regions of another program, each with its name or none, at these fractions of the width.
fn their_regions(regions: &[(&str, f64)]) -> String {
    let item = |(name, x): &(&str, f64)| {
        let name = if name.is_empty() {
            String::new()
        } else {
            format!("Name={name},")
        };
        format!("{{{name}Type=Face,Area={{X={x},Y=0.5,W=0.3,H=0.6,Unit=normalized}}}}")
    };
    let items: Vec<String> = regions.iter().map(item).collect();
    format!(
        "-RegionInfo={{AppliedToDimensions={{W=300,H=150,Unit=pixel}},RegionList=[{}]}}",
        items.join(",")
    )
}

/// `known` has the first of two people, and `a.jpg` the second and then the first.
fn couple() -> tempfile::TempDir {
    recognition_weights();
    let folder = folder_of(&["known/First.png"]);
    side_by_side(&[portrait(1), portrait(0)])
        .save(folder.path().join("a.jpg"))
        .unwrap();
    folder
}

#[test]
fn a_new_sidecar_starts_from_the_photos_own_metadata() {
    let folder = couple();
    let at = folder.path();
    let in_xmp = "-XMP:Rating=5 -XMP:Title=Ours<&> -XMP:HierarchicalSubject=People|Second -XMP:Orientation#=1";
    let in_iptc = "-IPTC:ObjectName=Older -IPTC:Keywords=Grüße -IPTC:Keywords=Two -IPTC:Caption-Abstract=Caption";
    let in_exif =
        "-EXIF:Artist=Zoë -EXIF:Copyright=2026 -EXIF:UserComment=Füße -EXIF:Orientation#=1";
    let embedded = their_regions(&[("", 0.99), ("Second", 0.25)]);
    tool(
        at,
        &format!("exiftool -overwrite_original {in_xmp} {in_iptc} {in_exif} {embedded} a.jpg"),
    );
    run_in(at, "detect a.jpg --xmp").expect(0);

    let sidecar = tags(at, "a.jpg.xmp");
    let expected = json!({
        "Rating": 5, "Title": "Ours<&>", "HierarchicalSubject": ["People|Second"], "Subject": ["Grüße", "Two"],
        "Description": "Caption", "Creator": ["Zoë"], "Rights": 2026, "UserComment": "Füße", "Orientation": null,
    });
    for (tag, value) in expected.as_object().unwrap() {
        assert_eq!(sidecar[tag], *value, "{tag}");
    }
    assert_eq!(names(at, "a.jpg.xmp"), ["Second", "-", "-"]);
    assert!(
        String::from_utf8(tool(at, "exiftool -validate -warning a.jpg.xmp"))
            .unwrap()
            .ends_with(": OK\n")
    );

    // Until another program writes to the sidecar, it follows the photo.
    tool(at, "exiftool -overwrite_original -XMP:Rating=2 a.jpg");
    run_in(at, "identify known a.jpg --xmp").expect(0);
    assert_eq!(tags(at, "a.jpg.xmp")["Rating"], 2);
    assert_eq!(names(at, "a.jpg.xmp"), ["Second", "First", "-"]);
    tool(at, "exiftool -overwrite_original -XMP:Rating=3 a.jpg.xmp");
    let edited = read(at, "a.jpg.xmp");
    run_in(at, "detect a.jpg --xmp").expect(0);
    assert_eq!(read(at, "a.jpg.xmp"), edited);
}

#[test]
fn a_photo_whose_own_regions_have_all_its_faces_gets_no_sidecar() {
    let folder = couple();
    let embedded = their_regions(&[("Second", 0.25), ("First", 0.75)]);
    tool(
        folder.path(),
        &format!("exiftool -overwrite_original {embedded} a.jpg"),
    );
    run_in(&folder, "detect a.jpg --xmp --update -o rows").expect(0);
    run_in(&folder, "detect a.jpg --xmp --update -o rows -v")
        .expect(0)
        .says(&["1 done before"]);
    assert!(!folder.path().join("a.jpg.xmp").exists());
}

#[test]
fn named_regions_come_before_all_others() {
    let folder = couple();
    tool(
        folder.path(),
        &format!(
            "exiftool {} a.jpg.xmp",
            their_regions(&[("", 0.01), ("Theirs", 0.99)])
        ),
    );
    run_in(&folder, "identify known a.jpg --xmp").expect(0);
    assert_eq!(
        names(folder.path(), "a.jpg.xmp"),
        ["Theirs", "First", "-", "-"]
    );
}

#[test]
fn names_outlast_a_known_folder_that_lacks_them() {
    let folder = couple();
    run_in(&folder, "identify known a.jpg --xmp").expect(0);
    let named = read(folder.path(), "a.jpg.xmp");
    fs::remove_file(folder.path().join("known/First.png")).unwrap();
    run_in(&folder, "identify known a.jpg --xmp")
        .expect(2)
        .says(&["known: no known face", "no sidecar is changed"]);
    assert_eq!(read(folder.path(), "a.jpg.xmp"), named);

    portrait(1)
        .save(folder.path().join("known/Second.png"))
        .unwrap();
    run_in(&folder, "identify known a.jpg --xmp --tolerance 0.3").expect(0);
    let mut names = names(folder.path(), "a.jpg.xmp");
    names.sort();
    assert_eq!(names, ["First", "Second"]);
}

#[test]
fn the_regions_of_another_search_stay() {
    recognition_weights();
    let folder = folder_of(&["known/First.png"]);
    let count = || regions(folder.path(), "a.jpg.xmp").len();
    fs::copy(fixture("group.jpg"), folder.path().join("a.jpg")).unwrap();
    run_in(&folder, "detect a.jpg --xmp --upsample 1").expect(0);
    assert_eq!(count(), 4);
    for line in [
        "identify known a.jpg --upsample 0 --tolerance 0",
        "detect a.jpg",
    ] {
        assert!(
            run_in(&folder, &format!("{line} --xmp"))
                .expect(0)
                .out
                .lines()
                .count()
                < 4
        );
        assert_eq!(count(), 4, "{line}");
    }
    run_in(&folder, "detect a.jpg --xmp --upsample 1 --max-faces 1").expect(0);
    assert_eq!(count(), 1);
}

#[test]
fn a_name_goes_when_its_photo_is_replaced_and_not_when_it_is_retouched() {
    recognition_weights();
    let folder = folder_of(&["known/First.png"]);
    let photo = folder.path().join("a.jpg");
    portrait(0).save(&photo).unwrap();
    run_in(&folder, "identify known a.jpg --xmp").expect(0);

    let retouched = imageops::brighten(
        &imageops::resize(&portrait(0), 200, 200, imageops::Lanczos3),
        15,
    );
    retouched.save(&photo).unwrap();
    run_in(&folder, "detect a.jpg --xmp").expect(0);
    assert_eq!(names(folder.path(), "a.jpg.xmp"), ["First"]);
    assert_eq!(
        tags(folder.path(), "a.jpg.xmp")["RegionInfo"]["AppliedToDimensions"]["W"],
        200
    );

    // Somebody else, at the same place in a photo of the same size.
    imageops::resize(&portrait(1), 200, 200, imageops::Lanczos3)
        .save(&photo)
        .unwrap();
    run_in(&folder, "detect a.jpg --xmp").expect(0);
    assert_eq!(names(folder.path(), "a.jpg.xmp"), ["-"]);
}

#[test]
fn a_photo_named_after_another_has_a_sidecar_of_its_own() {
    let folder = folder_of(&["a.png", "b.mp4.png"]);
    RgbImage::new(90, 90)
        .save(folder.path().join("a.png.jpg"))
        .unwrap();
    fs::write(folder.path().join("b.mp4"), "").unwrap();
    tool(folder.path(), "exiftool -Rating=4 b.mp4.xmp");
    let of_the_video = read(folder.path(), "b.mp4.xmp");
    run_in(&folder, "detect . --xmp").expect(0);
    assert_eq!(
        [
            names(folder.path(), "a.png.xmp"),
            names(folder.path(), "b.mp4.png.xmp")
        ],
        [["-"], ["-"]]
    );
    assert_eq!(read(folder.path(), "b.mp4.xmp"), of_the_video);
}

#[test]
fn a_photo_that_is_turned_in_its_sidecar_is_searched_upright() {
    recognition_weights();
    let folder = folder_of(&["known/First.png"]);
    imageops::rotate270(&portrait(0))
        .save(folder.path().join("a.jpg"))
        .unwrap();
    let update = || run_in(&folder, "detect a.jpg -o rows --update").expect(0);
    update();
    tool(folder.path(), "exiftool -XMP:Orientation#=6 a.xmp");
    update();
    portrait(0).save(folder.path().join("upright.png")).unwrap();
    let upright = boxes(&run_in(&folder, "detect upright.png --format=jsonl").rows()[0]);
    assert!(
        overlap(
            boxes(&rows_in(&folder.path().join("rows"))[0])[0],
            upright[0]
        ) > 0.9
    );
    assert_eq!(
        run_in(&folder, "identify known a.jpg --xmp").expect(0).out,
        "a.jpg,First\n"
    );
    assert_eq!(names(folder.path(), "a.xmp"), ["First"]);
}

#[test]
fn comments_and_text_in_empty_regions_are_not_lost() {
    let folder = folder_of(&["a.png"]);
    let write = |inside: &str| {
        let rdf = "xmlns:r='http://www.w3.org/1999/02/22-rdf-syntax-ns#'";
        let mwg = "xmlns:m='http://www.metadataworkinggroup.com/schemas/regions/'";
        let packet = format!("<r:RDF {rdf} {mwg}><r:Description>{inside}</r:Description></r:RDF>");
        let packet = format!("<x:xmpmeta xmlns:x='adobe:ns:meta/'>{packet}</x:xmpmeta>");
        fs::write(folder.path().join("a.png.xmp"), packet).unwrap();
    };
    for inside in [
        "<m:Regions><!--mine--></m:Regions>",
        "<m:Regions r:parseType='Resource'><!--mine--></m:Regions>",
        "<m:Regions r:parseType='Resource'><m:RegionList><!--mine--></m:RegionList></m:Regions>",
    ] {
        write(inside);
        run_in(&folder, "detect a.png --xmp").expect(0);
        assert!(
            read(folder.path(), "a.png.xmp").contains("<!--mine-->"),
            "{inside}"
        );
        assert_eq!(names(folder.path(), "a.png.xmp"), ["-"], "{inside}");
    }
    write("<m:Regions>mine</m:Regions>");
    run_in(&folder, "detect a.png --xmp")
        .expect(1)
        .says(&["is left as it is", "plain text"]);
    write(&format!(
        "<m:Note {}/>",
        (0..30_000)
            .map(|number| format!("m:a{number}='' "))
            .collect::<String>()
    ));
    run_in(&folder, "detect a.png --xmp")
        .expect(1)
        .says(&["is left as it is", "limit of 5000 attributes"]);
}

#[test]
fn a_replaced_photo_keeps_neither_the_turn_nor_the_names_of_the_one_before() {
    recognition_weights();
    let folder = folder_of(&["known/First.png"]);
    let photo = folder.path().join("a.jpg");
    imageops::rotate270(&portrait(0)).save(&photo).unwrap();
    tool(
        folder.path(),
        "exiftool -overwrite_original -XMP:Orientation#=6 a.jpg",
    );
    assert_eq!(
        run_in(&folder, "identify known a.jpg --xmp").expect(0).out,
        "a.jpg,First\n"
    );
    assert_eq!(tags(folder.path(), "a.jpg.xmp")["Orientation"], 6);

    RgbImage::new(200, 100).save(&photo).unwrap();
    run_in(&folder, "detect a.jpg -o rows --update").expect(0);
    assert_eq!(rows_in(&folder.path().join("rows"))[0]["width"], 200);
    run_in(&folder, "detect a.jpg -o rows --update --xmp").expect(0);
    assert!(!read(folder.path(), "a.jpg.xmp").contains("First"));
}

#[test]
fn the_jpeg_of_a_raw_file_keeps_the_rating_that_they_shared() {
    let folder = couple();
    fs::write(folder.path().join("a.CR2"), "").unwrap();
    tool(
        folder.path(),
        "exiftool -Rating=4 -XMP-crs:Exposure=2 a.xmp",
    );
    run_in(&folder, "detect a.jpg --xmp").expect(0);
    let sidecar = tags(folder.path(), "a.jpg.xmp");
    assert_eq!(
        (&sidecar["Rating"], &sidecar["Exposure"]),
        (&json!(4), &json!(null))
    );
}

mod published {
    use super::*;

    #[test]
    #[ignore = "needs YuNet's published weights"]
    fn identify_keeps_the_small_faces_that_yunet_found() {
        recognition_weights();
        let folder = folder_of(&["known/First.png"]);
        let group = faceloc::load_image(fixture("group.jpg")).unwrap();
        let small = imageops::resize(
            &group,
            group.width() / 3,
            group.height() / 3,
            imageops::Triangle,
        );
        small.save(folder.path().join("a.png")).unwrap();
        with_yunet(detect(["a.png", "--model=yunet", "--xmp"]))
            .current_dir(&folder)
            .run()
            .expect(0);
        let found = regions(folder.path(), "a.png.xmp").len();
        let named = run_in(&folder, "identify known a.png --xmp")
            .expect(0)
            .out
            .lines()
            .count();
        assert!(named < found, "{named} of {found}");
        assert_eq!(regions(folder.path(), "a.png.xmp").len(), found);
    }
}
