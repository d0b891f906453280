//! `faceloc identify` with stored rows, with its formats, and with folders of crops.

use serde_json::json;
use tempfile::TempDir;

use crate::identify::{portrait, side_by_side};
use crate::people_folders::{crop_of, fields, move_crop, put_photos, sorted};
use crate::support::*;

/// Ada is known by her portrait. She is in two of three photos, whose rows are stored.
fn library() -> TempDir {
    recognition_weights();
    let folder = empty_folder();
    folder.save("known/Ada.png", &portrait(0));
    folder.put("photos/a.png", fixture("face.png"));
    folder.save("photos/b.png", &portrait(1));
    folder.save("photos/c.png", &side_by_side(&[portrait(1), portrait(0)]));
    folder.write("photos/d.png", "no image");
    folder
        .detect("photos --encodings --upsample 1 -o rows.jsonl")
        .expect(1);
    folder
}

#[test]
fn stored_rows_give_what_the_photos_give_without_reading_them() {
    let folder = library();
    let line = "identify known photos --encoder dlib --upsample 1 --format jsonl";
    let from_photos = folder.run(line).expect(1);
    assert_eq!(fields(&from_photos, "name")[0], "Ada");
    assert!(fields(&from_photos, "distance")[0].as_f64().unwrap() < 0.4);
    assert!(from_photos.rows()[1]["faces"][0].get("name").is_none());

    folder.remove("photos");
    folder
        .run("identify known rows.jsonl --upsample 1 -o named.jsonl")
        .expect(0);
    assert_eq!(folder.text("named.jsonl"), from_photos.out);
    let again = folder.run("identify known named.jsonl --upsample 1 --format jsonl");
    assert_eq!(again.expect(0).out, from_photos.out);

    let listed = folder.run("identify known rows.jsonl --person Ada --format paths");
    assert_eq!(listed.expect(0).out, "photos/a.png\nphotos/c.png\n");
}

#[test]
fn what_cannot_be_meant_is_refused_and_nothing_is_lost() {
    let folder = library();
    let rows = folder.text("rows.jsonl");
    let other = format!("--encoder {}", fixture("tiny_encoder.onnx").display());
    for (flags, cause) in [
        ("--person ada -o new.jsonl", "nobody there is called ada"),
        ("--xmp", "needs the photos themselves"),
        ("-o rows.jsonl --overwrite", "is an input"),
        ("-o known/Ada.png --overwrite", "is an image"),
        (&other, "the faces are from dlib"),
    ] {
        let ran = folder.run(&format!("identify known rows.jsonl {flags}"));
        ran.expect(2).says(&[cause]);
    }
    assert_eq!(folder.text("rows.jsonl"), rows);
    assert!(!folder.at("new.jsonl").exists());
}

#[test]
fn crops_need_no_weights_and_a_deleted_face_gets_no_name() {
    let folder = sorted("a1 a2 a3 b1");
    folder.rename("people/person-0000", "people/Ada");
    folder.remove(&crop_of(&folder, "a3"));
    put_photos(&folder, "a1 a3 a4 c1");
    let ran = folder
        .run("identify people rows.jsonl --format jsonl")
        .expect(0);
    assert_eq!(fields(&ran, "name"), json!(["Ada", null, "Ada", null]));

    folder.put("people/Bo.png", fixture("face.png"));
    let ran = folder.run("identify people rows.jsonl");
    ran.expect(2)
        .says(&["made_up:0123456789abcdef", "give its file with --encoder"]);
}

#[test]
fn one_persons_folder_is_a_folder_of_people_too() {
    let folder = sorted("a1 a2 a3 b1");
    folder.rename("people/person-0000", "people/Ada");
    folder.remove(&crop_of(&folder, "a3"));
    let names = |known: &str| {
        let ran = folder.run(&format!("identify {known} rows.jsonl --format jsonl"));
        fields(&ran.expect(0), "name")
    };
    assert_eq!(names("people/Ada"), json!(["Ada", "Ada", null, null]));
    folder.rename("people/Ada", "Ada");
    assert_eq!(names("Ada"), json!(["Ada", "Ada", "Ada", null]));
}

#[test]
fn a_face_that_was_given_to_somebody_else_is_not_named_from_one_persons_folder() {
    let folder = sorted("a1 a2 a3 b1");
    folder.rename("people/person-0000", "people/Ada");
    move_crop(&folder, "a3", "people/person-0001");
    let ran = folder.run("identify people/Ada rows.jsonl --format jsonl");
    let names = fields(&ran.expect(0), "name");
    assert_eq!(names, json!(["Ada", "Ada", null, null]));
}

#[test]
fn the_copy_of_one_persons_folder_may_have_been_added_to() {
    let folder = sorted("a1 a2 a3 a4 b1");
    folder.rename(&crop_of(&folder, "a4"), "people/person-0000/best.jpg");
    folder.rename("people/person-0001", "people/person-0000/person-0001");
    folder.rename("people/person-0000", "Ada");
    let ran = folder.run("identify Ada rows.jsonl --format jsonl");
    let ran = ran.expect(0).says(&["all are taken for Ada"]);
    assert_eq!(fields(&ran, "name"), json!(vec!["Ada"; 5]));
}

#[test]
fn crops_beside_a_named_folder_do_not_make_everybody_one_person() {
    let folder = sorted("a1 a2 a3 b1");
    folder.rename("people/person-0001", "people/person-0000/Bo");
    folder.rename("people/person-0000", "family");
    let ran = folder.run("identify family rows.jsonl --format jsonl");
    let ran = ran.expect(0).says(&["beside the folders of people"]);
    assert_eq!(fields(&ran, "name")[3], "Bo");
}

#[test]
fn a_tracks_faces_get_the_name_of_its_crop_even_if_another_person_is_nearer() {
    let folder = sorted("a1 a2 a3");
    move_crop(&folder, "a1", "people/Twin");
    let mut rows = folder.rows("rows.jsonl");
    let mut nudged = rows[1].clone();
    nudged["faces"][0]["embedding"][0] = 0.into();
    rows = vec![rows[0].clone(), nudged];
    for (frame, row) in rows.iter_mut().enumerate() {
        row["path"] = "clip.mp4".into();
        row["frame"] = frame.into();
        row["faces"][0]["track"] = 0.into();
    }
    folder.write("clip.jsonl", format!("{}\n{}\n", rows[0], rows[1]));
    let ran = folder.run("identify people clip.jsonl --format jsonl");
    assert_eq!(fields(&ran.expect(0), "name"), json!(["Twin", "Twin"]));
}

#[test]
fn a_crop_is_searched_if_its_numbers_are_another_encoders() {
    let folder = library();
    let encoder = fixture("tiny_encoder.onnx");
    let line = format!(
        "photos/a.png --model cnn --encoder {} -o other.jsonl",
        encoder.display()
    );
    folder.detect(&line).expect(0);
    folder.run("cluster other.jsonl --folders people").expect(0);
    let listed = folder.run("identify people rows.jsonl --format paths");
    assert_eq!(listed.expect(0).out, "photos/a.png\nphotos/c.png\n");
}

#[test]
fn cluster_names_groups_after_the_users_own_photos() {
    let folder = library();
    let ran = folder.run("cluster rows.jsonl --known known").expect(0);
    assert_eq!(fields(&ran, "name")[0], "Ada");
    assert_eq!(fields(&ran, "name")[1], json!(null));
    assert_eq!(folder.files_in("known"), ["Ada.png"]);

    let line = "cluster rows.jsonl --known known --folders known";
    folder.run(line).expect(0);
    assert_eq!(folder.files_in("known/Ada").len(), 2);
}
