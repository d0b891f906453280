//! What `--xmp` keeps and what it takes back, when it meets the photo's own metadata or its own
//! earlier regions.

use image::{RgbImage, imageops};
use serde_json::json;
use tempfile::TempDir;

use crate::clips::*;
use crate::identify::{portrait, side_by_side};
use crate::support::*;
use crate::xmp::{assert_is_valid, foreign_sidecar, names, regions};

/// exiftool's argument for another program's regions. Each is a name, which may be empty, and its
/// middle as a fraction of the width.
fn their_regions(regions: &[(&str, f64)]) -> String {
    let mut items = Vec::new();
    for &(name, x) in regions {
        let mut fields = format!("Type=Face,Area={{X={x},Y=0.5,W=0.3,H=0.6,Unit=normalized}}");
        if !name.is_empty() {
            fields = format!("Name={name},{fields}");
        }
        items.push(format!("{{{fields}}}"));
    }
    let list = items.join(",");
    format!("-RegionInfo={{AppliedToDimensions={{W=300,H=150,Unit=pixel}},RegionList=[{list}]}}")
}

/// A folder in which `known` has the first of the two people in the portraits.
fn knowing_the_first() -> TempDir {
    recognition_weights();
    folder_of(&["known/First.png"])
}

/// That folder with `a.jpg`, which shows the second person and then the first.
fn couple() -> TempDir {
    let folder = knowing_the_first();
    folder.save("a.jpg", &side_by_side(&[portrait(1), portrait(0)]));
    folder
}

#[test]
fn a_new_sidecar_starts_from_the_photos_own_metadata() {
    let folder = couple();
    let in_xmp = "-XMP:Rating=5 -XMP:Title=Ours<&> -XMP:HierarchicalSubject=People|Second \
                  -XMP:Orientation#=1";
    let in_iptc = "-IPTC:ObjectName=Older -IPTC:Keywords=Grüße -IPTC:Keywords=Two \
                   -IPTC:Caption-Abstract=Caption";
    let in_exif = "-EXIF:Artist=Zoë -EXIF:Copyright=2026 -EXIF:UserComment=Füße \
                   -EXIF:Orientation#=1";
    let embedded = their_regions(&[("", 0.99), ("Second", 0.25)]);
    folder.set_tags("a.jpg", &format!("{in_xmp} {in_iptc} {in_exif} {embedded}"));
    folder.run("detect a.jpg --xmp").expect(0);

    let sidecar = folder.tags("a.jpg.xmp");
    let expected = json!({
        "Rating": 5,
        "Title": "Ours<&>",
        "HierarchicalSubject": ["People|Second"],
        "Subject": ["Grüße", "Two"],
        "Description": "Caption",
        "Creator": ["Zoë"],
        "Rights": 2026,
        "UserComment": "Füße",
        "Orientation": null,
    });
    for (tag, value) in expected.as_object().unwrap() {
        assert_eq!(sidecar[tag], *value, "{tag}");
    }
    assert_eq!(names(&folder, "a.jpg.xmp"), ["Second", "-", "-"]);
    assert_is_valid(&folder, "a.jpg.xmp");

    // Until another program writes to the sidecar, it follows the photo.
    folder.set_tags("a.jpg", "-XMP:Rating=2");
    folder
        .run("identify --encoder dlib known a.jpg --xmp")
        .expect(0);
    assert_eq!(folder.tags("a.jpg.xmp")["Rating"], 2);
    assert_eq!(names(&folder, "a.jpg.xmp"), ["Second", "First", "-"]);

    folder.set_tags("a.jpg.xmp", "-XMP:Rating=3");
    let edited = folder.text("a.jpg.xmp");
    folder.run("detect a.jpg --xmp").expect(0);
    assert_eq!(folder.text("a.jpg.xmp"), edited);
}

#[test]
fn a_photo_whose_own_regions_have_all_its_faces_gets_no_sidecar() {
    let folder = couple();
    folder.set_tags(
        "a.jpg",
        &their_regions(&[("Second", 0.25), ("First", 0.75)]),
    );
    let update = || {
        folder
            .run("detect a.jpg --xmp --update -o rows -v")
            .expect(0)
    };
    update();
    update().says(&["1 done before"]);
    assert!(!folder.at("a.jpg.xmp").exists());
}

#[test]
fn named_regions_come_before_all_others() {
    let folder = couple();
    let at_the_edges = their_regions(&[("", 0.01), ("Theirs", 0.99)]);
    folder.tool(&format!("exiftool {at_the_edges} a.jpg.xmp"));
    folder
        .run("identify --encoder dlib known a.jpg --xmp")
        .expect(0);
    assert_eq!(names(&folder, "a.jpg.xmp"), ["Theirs", "First", "-", "-"]);
}

#[test]
fn names_outlast_a_known_folder_that_lacks_them() {
    let folder = couple();
    let identify = |flags: &str| {
        folder.run(&format!(
            "identify --encoder dlib known a.jpg --xmp {flags}"
        ))
    };
    identify("").expect(0);
    let named = folder.text("a.jpg.xmp");

    folder.remove("known/First.png");
    let knowing_nobody = identify("").expect(2);
    knowing_nobody.says(&["known: no known face", "no sidecar is changed"]);
    assert_eq!(folder.text("a.jpg.xmp"), named);

    folder.save("known/Second.png", &portrait(1));
    identify("--tolerance 0.3").expect(0);
    let mut names = names(&folder, "a.jpg.xmp");
    names.sort();
    assert_eq!(names, ["First", "Second"]);
}

#[test]
fn the_regions_of_another_search_stay() {
    let folder = knowing_the_first();
    let region_count = || regions(&folder, "a.jpg.xmp").len();
    folder.put("a.jpg", fixture("group.jpg"));
    folder.run("detect a.jpg --xmp --upsample 1").expect(0);
    assert_eq!(region_count(), 4);
    for line in [
        "identify --encoder dlib known a.jpg --xmp --upsample 0 --tolerance 0",
        "detect a.jpg --xmp",
    ] {
        assert!(folder.run(line).expect(0).out.lines().count() < 4);
        assert_eq!(region_count(), 4, "{line}");
    }
    let first_search_again = "detect a.jpg --xmp --upsample 1 --max-faces 1";
    folder.run(first_search_again).expect(0);
    assert_eq!(region_count(), 1);
}

#[test]
fn a_name_goes_when_its_photo_is_replaced_and_not_when_it_is_retouched() {
    let folder = knowing_the_first();
    folder.save("a.jpg", &portrait(0));
    folder
        .run("identify --encoder dlib known a.jpg --xmp")
        .expect(0);

    let resized = |person| imageops::resize(&portrait(person), 200, 200, imageops::Lanczos3);
    folder.save("a.jpg", &imageops::brighten(&resized(0), 15));
    folder.run("detect a.jpg --xmp").expect(0);
    assert_eq!(names(&folder, "a.jpg.xmp"), ["First"]);
    let info = &folder.tags("a.jpg.xmp")["RegionInfo"];
    assert_eq!(info["AppliedToDimensions"]["W"], 200);

    // Now somebody else is at the same place, in a photo of the same size.
    folder.save("a.jpg", &resized(1));
    folder.run("detect a.jpg --xmp").expect(0);
    assert_eq!(names(&folder, "a.jpg.xmp"), ["-"]);
}

#[test]
fn a_photo_named_after_another_has_a_sidecar_of_its_own() {
    let folder = folder_of(&["a.png", "b.mp4.png"]);
    folder.save("a.png.jpg", &RgbImage::new(90, 90));
    folder.write("b.mp4", "");
    folder.tool("exiftool -Rating=4 b.mp4.xmp");
    let of_the_video = folder.text("b.mp4.xmp");

    folder.run("detect . --xmp").expect(0);
    assert_eq!(names(&folder, "a.png.xmp"), ["-"]);
    assert_eq!(names(&folder, "b.mp4.png.xmp"), ["-"]);
    assert_eq!(folder.text("b.mp4.xmp"), of_the_video);
}

#[test]
fn a_photo_that_is_turned_in_its_sidecar_is_searched_upright() {
    let folder = knowing_the_first();
    folder.save("upright.png", &portrait(0));
    folder.save("a.jpg", &imageops::rotate270(&portrait(0)));
    let update = || folder.run("detect a.jpg -o rows --update").expect(0);
    update();
    folder.tool("exiftool -XMP:Orientation#=6 a.xmp");
    update();
    let in_upright = boxes(&folder.rows_of("upright.png --format=jsonl")[0])[0];
    let in_turned = boxes(&folder.rows("rows")[0])[0];
    assert!(overlap(in_turned, in_upright) > 0.9);

    let identified = folder
        .run("identify --encoder dlib known a.jpg --xmp")
        .expect(0);
    assert_eq!(identified.out, "a.jpg,First\n");
    assert_eq!(names(&folder, "a.xmp"), ["First"]);
}

#[test]
fn comments_and_text_in_empty_regions_are_not_lost() {
    let folder = folder_of(&["a.png"]);
    let detect_beside = |properties: &str| {
        let rest = format!("><r:Description>{properties}</r:Description></r:RDF>");
        folder.write("a.png.xmp", foreign_sidecar(&rest));
        folder.run("detect a.png --xmp")
    };
    for properties in [
        "<m:Regions><!--mine--></m:Regions>",
        "<m:Regions r:parseType='Resource'><!--mine--></m:Regions>",
        "<m:Regions r:parseType='Resource'><m:RegionList><!--mine--></m:RegionList></m:Regions>",
    ] {
        detect_beside(properties).expect(0);
        let text = folder.text("a.png.xmp");
        assert!(text.contains("<!--mine-->"), "{properties}");
        assert_eq!(names(&folder, "a.png.xmp"), ["-"], "{properties}");
    }

    let beside_text = detect_beside("<m:Regions>mine</m:Regions>").expect(1);
    beside_text.says(&["is left as it is", "plain text"]);

    let attributes: String = (0..30_000).map(|it| format!("m:a{it}='' ")).collect();
    let beside_attributes = detect_beside(&format!("<m:Note {attributes}/>")).expect(1);
    beside_attributes.says(&["is left as it is", "limit of 5000 attributes"]);
}

#[test]
fn a_replaced_photo_keeps_neither_the_turn_nor_the_names_of_the_one_before() {
    let folder = knowing_the_first();
    folder.save("a.jpg", &imageops::rotate270(&portrait(0)));
    folder.set_tags("a.jpg", "-XMP:Orientation#=6");
    let identified = folder
        .run("identify --encoder dlib known a.jpg --xmp")
        .expect(0);
    assert_eq!(identified.out, "a.jpg,First\n");
    assert_eq!(folder.tags("a.jpg.xmp")["Orientation"], 6);

    folder.save("a.jpg", &RgbImage::new(200, 100));
    folder.run("detect a.jpg -o rows --update").expect(0);
    assert_eq!(folder.rows("rows")[0]["width"], 200);
    folder.run("detect a.jpg -o rows --update --xmp").expect(0);
    assert!(!folder.text("a.jpg.xmp").contains("First"));
}

#[test]
fn the_jpeg_of_a_raw_file_keeps_the_rating_that_they_shared() {
    let folder = couple();
    folder.write("a.CR2", "");
    folder.tool("exiftool -Rating=4 -XMP-crs:Exposure=2 a.xmp");
    folder.run("detect a.jpg --xmp").expect(0);
    let sidecar = folder.tags("a.jpg.xmp");
    assert_eq!(sidecar["Rating"], 4);
    assert!(sidecar["Exposure"].is_null());
}

mod published {
    use super::*;

    #[test]
    #[ignore = "needs YuNet's published weights"]
    fn identify_keeps_the_small_faces_that_yunet_found() {
        let folder = knowing_the_first();
        let group = faceloc::load_image(fixture("group.jpg")).unwrap();
        let [width, height] = [group.width(), group.height()].map(|side| side / 3);
        folder.save(
            "a.png",
            &imageops::resize(&group, width, height, imageops::Triangle),
        );
        let with_small_faces = folder.command("detect a.png --format=jsonl --model=yunet --xmp");
        with_yunet(with_small_faces).run().expect(0);
        let found_count = regions(&folder, "a.png.xmp").len();

        let identified = folder
            .run("identify --encoder dlib known a.png --xmp")
            .expect(0);
        let named_count = identified.out.lines().count();
        assert!(named_count < found_count, "{named_count} of {found_count}");
        assert_eq!(regions(&folder, "a.png.xmp").len(), found_count);
    }
}
