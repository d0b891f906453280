//! `faceloc cluster` with `--folders` and `--known`, and what a user does to those folders.
//!
//! The rows are made up. A photo's name is the letter of its person and a number, such as `a1`.

use std::collections::BTreeMap;
use std::fs;

use image::{Rgb, RgbImage};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

pub const ENCODER: &str = "made_up:0123456789abcdef";

/// Two faces of one person are about 0.2 apart, and those of two about 1.
fn embedding(photo: &str) -> Vec<f32> {
    let seed = |text: &str| {
        text.bytes()
            .fold(0, |seed, byte| 256 * seed + u64::from(byte))
    };
    let mut own = fastrand::Rng::with_seed(seed(&photo[..1]));
    let mut noise = fastrand::Rng::with_seed(seed(photo));
    let number = |_| own.f32() - 0.5 + 0.5 * (noise.f32() - 0.5);
    (0..128).map(number).collect()
}

fn row(photo: &str) -> Value {
    let face = json!({"top": 20, "right": 70, "bottom": 60, "left": 30, "score": 0.9,
        "sharpness": 0.4, "embedding": embedding(photo)});
    json!({"path": format!("photos/{photo}.png"), "width": 100, "height": 80, "encoder": ENCODER,
        "faces": [face]})
}

/// Saves these photos, and their rows after `change`.
fn put_changed_photos(folder: &TempDir, photos: &str, change: impl Fn(&mut Value)) {
    let mut rows = String::new();
    for photo in photos.split(' ') {
        let in_the_box = |x, y| (30..70).contains(&x) && (20..60).contains(&y);
        let image = RgbImage::from_fn(100, 80, |x, y| Rgb([255 * u8::from(in_the_box(x, y)); 3]));
        folder.save(&format!("photos/{photo}.png"), &image);
        let mut row = row(photo);
        change(&mut row);
        rows += &format!("{row}\n");
    }
    folder.write("rows.jsonl", rows);
}

pub fn put_photos(folder: &TempDir, photos: &str) {
    put_changed_photos(folder, photos, |_| {});
}

/// A library of these photos that has been sorted into `people`.
pub fn sorted(photos: &str) -> TempDir {
    let folder = empty_folder();
    put_photos(&folder, photos);
    folder.run("cluster rows.jsonl --folders people").expect(0);
    folder
}

/// Each folder of people with the photos of its crops, as in `Ada: a1 a2; person-0001: b1`.
fn layout(folder: &TempDir, people: &str) -> String {
    let mut by_person: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for file in folder.files_in(people) {
        if let Some((person, crop)) = file.split_once('/') {
            let (photo, _) = crop.rsplit_once('-').unwrap();
            by_person
                .entry(person.into())
                .or_default()
                .push(photo.into());
        }
    }
    let describe =
        |(person, photos): (String, Vec<String>)| format!("{person}: {}", photos.join(" "));
    by_person
        .into_iter()
        .map(describe)
        .collect::<Vec<_>>()
        .join("; ")
}

pub fn crop_of(folder: &TempDir, photo: &str) -> String {
    let mut files = folder.files_in("people").into_iter();
    let crop = files.find(|file| file.contains(&format!("/{photo}-")));
    format!("people/{}", crop.unwrap())
}

pub fn move_crop(folder: &TempDir, photo: &str, to: &str) {
    let crop = crop_of(folder, photo);
    let (_, name) = crop.rsplit_once('/').unwrap();
    fs::create_dir_all(folder.at(to)).unwrap();
    folder.rename(&crop, &format!("{to}/{name}"));
}

/// One field of each row's face.
pub fn fields(ran: &Ran, key: &str) -> Value {
    let rows = ran.rows();
    rows.iter()
        .map(|row| row["faces"][0][key].clone())
        .collect()
}

fn sort_again(folder: &TempDir) -> Ran {
    folder.run("cluster rows.jsonl --known people").expect(0)
}

/// The user names one person, merges two, moves a face, and deletes a face and a person.
fn corrected() -> TempDir {
    let folder = sorted("a1 a2 a3 a4 a5 b1 b2 b3 b4 c1 c2 c3 d1 d2 e1");
    folder.rename("people/person-0000", "people/Ada");
    folder.rename("people/person-0002", "people/Ada/young");
    move_crop(&folder, "a5", "people/Twin");
    folder.remove(&crop_of(&folder, "a4"));
    folder.remove("people/person-0003");
    folder
}

const CORRECTED: &str =
    "Ada: a1 a2 a3 young/c1 young/c2 young/c3; Twin: a5; person-0001: b1 b2 b3 b4; person-0004: e1";

#[test]
fn each_person_gets_a_folder_of_crops_and_the_most_photographed_comes_first() {
    let folder = sorted("a1 b1 b2 c1 b3 c2");
    let expected = "person-0000: b1 b2 b3; person-0001: c1 c2; person-0002: a1";
    assert_eq!(layout(&folder, "people"), expected);
    let crop = folder.image(&crop_of(&folder, "a1"));
    assert_eq!(crop.dimensions(), (160, 160));
    assert!(crop[(40, 40)][0] > 240 && crop[(120, 120)][0] > 240 && crop[(10, 80)][0] < 15);

    let ran = folder
        .run("cluster rows.jsonl --folders few --min-photos 2")
        .expect(0);
    assert_eq!(
        layout(&folder, "few"),
        "person-0000: b1 b2 b3; person-0001: c1 c2"
    );
    assert_eq!(fields(&ran, "person"), json!([2, 0, 0, 1, 0, 1]));
}

#[test]
fn small_and_blurred_faces_stay_out_of_groups() {
    let folder = empty_folder();
    put_changed_photos(&folder, "a1 a2 a3 a4", |row| {
        match row["path"].as_str().unwrap() {
            "photos/a2.png" => row["faces"][0]["right"] = 61.into(),
            "photos/a3.png" => row["faces"][0]["sharpness"] = 0.2.into(),
            _ => {}
        }
    });
    let ran = folder.run("cluster rows.jsonl --folders people").expect(0);
    assert_eq!(fields(&ran, "person"), json!([0, null, null, 0]));
    assert_eq!(layout(&folder, "people"), "person-0000: a1 a4");
}

#[test]
fn a_real_face_is_left_out_once_it_is_blurred() {
    recognition_weights();
    let folder = empty_folder();
    let sharp = crate::identify::portrait(0);
    folder.save("photos/1.png", &sharp);
    folder.save("photos/2.png", &image::imageops::blur(&sharp, 4.0));
    folder.detect("photos --encodings -o rows.jsonl").expect(0);
    let ran = folder.run("cluster rows.jsonl").expect(0);
    assert!(fields(&ran, "sharpness")[1].is_number());
    assert_eq!(fields(&ran, "person"), json!([0, null]));
}

#[test]
fn corrections_stay_and_new_faces_are_added() {
    let folder = corrected();
    let contents = |file: String| (folder.bytes(&format!("people/{file}")), file);
    let is_a_crop = |file: &String| file.ends_with(".jpg");
    let crops = folder.files_in("people").into_iter().filter(is_a_crop);
    let before: Vec<_> = crops.map(contents).collect();

    let ran = sort_again(&folder);
    assert_eq!(layout(&folder, "people"), CORRECTED);
    let people = json!([0, 0, 0, null, 5, 1, 1, 1, 1, 0, 0, 0, null, null, 4]);
    assert_eq!(fields(&ran, "person"), people);
    assert_eq!(fields(&ran, "name")[9], "Ada");

    put_photos(&folder, "f1 f2 f3 f4 f5 f6 f7 f8 c4 b5 a1 a4 b1 c1 d1");
    let ran = folder.run("cluster rows.jsonl --folders people").expect(0);
    let expected = "Ada: a1 a2 a3 c4 young/c1 young/c2 young/c3; Twin: a5; person-0001: b1 b2 b3 b4 b5; \
                    person-0004: e1; person-0006: f1 f2 f3 f4 f5 f6 f7 f8";
    assert_eq!(layout(&folder, "people"), expected);
    assert_eq!(fields(&ran, "person")[9], 1);
    assert!((0.1..0.3).contains(&fields(&ran, "distance")[8].as_f64().unwrap()));
    assert!(
        before
            .into_iter()
            .all(|crop| contents(crop.1.clone()) == crop)
    );
}

#[test]
fn corrections_stay_without_any_file_but_the_crops() {
    let folder = corrected();
    folder.remove("people/.faceloc-faces");
    folder.remove("people/index.html");
    sort_again(&folder);
    assert_eq!(layout(&folder, "people"), CORRECTED);

    folder.remove("people/.faceloc-faces");
    folder.rename("people", "moved");
    folder.run("cluster rows.jsonl --folders moved").expect(0);
    assert_eq!(layout(&folder, "moved"), CORRECTED);
}

#[test]
fn corrections_stay_when_the_photos_are_moved_or_searched_anew() {
    let folder = corrected();
    let photos = "a1 a2 a3 a4 a5 b1 b2 b3 b4 c1 c2 c3 d1 d2 e1";
    put_changed_photos(&folder, photos, |row| {
        row["encoder"] = "another:fedcba9876543210".into();
        row["faces"][0]["embedding"]
            .as_array_mut()
            .unwrap()
            .reverse();
        row["faces"][0]["left"] = 26.into();
    });
    sort_again(&folder);
    assert_eq!(layout(&folder, "people"), CORRECTED);

    put_photos(&folder, photos);
    folder.rename("photos", "album");
    folder.write(
        "rows.jsonl",
        folder.text("rows.jsonl").replace("photos/", "album/"),
    );
    sort_again(&folder);
    assert_eq!(layout(&folder, "people"), CORRECTED);
}

#[test]
fn corrections_stay_in_a_copy_without_the_hidden_file() {
    let folder = corrected();
    folder.remove("people/.faceloc-faces");
    folder.rename("people", "copy");
    put_photos(&folder, "a1 a4 b5 d1");
    let ran = folder.run("cluster rows.jsonl --known copy").expect(0);
    assert_eq!(fields(&ran, "person"), json!([0, null, 1, null]));
    assert_eq!(layout(&folder, "copy"), CORRECTED.replace("b4", "b4 b5"));
}

#[test]
fn a_moved_photo_that_keeps_its_old_row_gets_no_second_crop() {
    let folder = sorted("a1 a2");
    folder.rename("photos", "album");
    let old_rows = folder.text("rows.jsonl");
    let new_rows = old_rows.replace("photos/", "album/");
    folder.write("rows.jsonl", old_rows + &new_rows);
    sort_again(&folder);
    assert_eq!(layout(&folder, "people"), "person-0000: a1 a2");
    let page = folder.text("people/index.html");
    assert!(page.contains("../album/a1.png") && !page.contains("../photos"));
}

#[test]
fn a_named_person_keeps_their_number_through_a_merge_or_a_split() {
    let folder = sorted("a1 a2 a3 a4 b1");
    folder.rename("people/person-0001", "people/Bo");
    move_crop(&folder, "a4", "people/Twin");
    assert_eq!(
        fields(&sort_again(&folder), "person"),
        json!([0, 0, 0, 2, 1])
    );

    folder.rename("people/person-0000", "people/Bo/young");
    put_photos(&folder, "a1 a4 b1 c1 c2 c3");
    let ran = sort_again(&folder);
    assert_eq!(fields(&ran, "person"), json!([1, 2, 1, 3, 3, 3]));
}

#[test]
fn names_in_rows_stay_unless_a_folder_says_otherwise() {
    let folder = empty_folder();
    put_changed_photos(&folder, "a1", |row| row["faces"][0]["name"] = "Ada".into());
    let ran = folder.run("cluster rows.jsonl").expect(0);
    assert_eq!(fields(&ran, "name"), json!(["Ada"]));
}

#[test]
fn crops_are_not_searched_as_photos_of_the_library_that_they_lie_in() {
    let folder = empty_folder();
    put_photos(&folder, "a1");
    folder
        .run("cluster rows.jsonl --folders photos/people")
        .expect(0);
    folder.put("photos/people/Bo/own.png", fixture("face.png"));
    let ran = folder.detect("photos").expect(0);
    assert_eq!(ran.paths(), ["photos/a1.png", "photos/people/Bo/own.png"]);
    let ran = folder.detect("photos/people").expect(0);
    assert_eq!(ran.paths().len(), 2);
}

#[test]
fn a_moved_face_does_not_come_back_to_a_person_whose_folder_alone_is_known() {
    let folder = sorted("a1 a2 a3 b1 b2");
    folder.rename("people/person-0000", "people/Ada");
    folder.rename("people/person-0001", "people/Bo");
    move_crop(&folder, "a3", "people/Twin");
    put_photos(&folder, "a1 a2 a3 a4 b1 b2");
    let ran = folder
        .run("cluster rows.jsonl --known people/Ada")
        .expect(0);
    assert_eq!(fields(&ran, "person"), json!([0, 0, null, 0, 2, 2]));
}

#[test]
fn a_folder_that_is_only_known_is_not_written_to() {
    let folder = corrected();
    let before = folder.files_in("people");
    folder
        .run("cluster rows.jsonl --known people --folders new")
        .expect(0);
    assert_eq!(layout(&folder, "new"), CORRECTED.replace("young/", ""));
    assert_eq!(folder.files_in("people"), before);

    // These crops may be meant for `blur --except`, so nobody else may turn up beside them.
    folder.put("us/Ada/a.jpg", folder.at(crop_of(&folder, "a1")));
    let ran = folder.run("cluster rows.jsonl --known us").expect(0);
    assert_eq!(folder.files_in("us"), ["Ada/a.jpg"]);
    assert_eq!(fields(&ran, "name")[3], "Ada");
}

#[test]
fn the_users_own_files_are_never_in_the_way_of_crops() {
    let folder = sorted("a1");
    let ran = folder.run("cluster rows.jsonl --folders photos");
    ran.expect(2).says(&["photos: this folder is not empty"]);
    assert_eq!(folder.files_in("photos"), ["a1.png"]);

    folder.write("site/index.html", "<p>Mine");
    let ran = folder.run("cluster rows.jsonl --folders site");
    ran.expect(2)
        .says(&["index.html: a file that faceloc did not write"]);
    assert_eq!(folder.text("site/index.html"), "<p>Mine");
}

#[test]
fn a_photo_that_cannot_be_read_gets_its_crop_in_the_next_run() {
    let folder = empty_folder();
    put_photos(&folder, "a1 a2 a3");
    folder.remove("photos/a2.png");
    folder.save("photos/a3.png", &RgbImage::new(90, 90));
    let ran = folder.run("cluster rows.jsonl --folders people").expect(1);
    ran.says(&[
        "a2.png: its faces get no crops",
        "a3.png: its faces get no crops: it has changed",
    ]);
    assert_eq!(layout(&folder, "people"), "person-0000: a1");

    put_photos(&folder, "a1 a2 a3");
    sort_again(&folder);
    assert_eq!(layout(&folder, "people"), "person-0000: a1 a2 a3");
}

#[cfg(unix)]
#[test]
fn a_name_stays_text_in_the_page() {
    let folder = sorted("a1 b1");
    let name = "<!--<script>\"'&#?%";
    folder.rename("people/person-0001", &format!("people/{name}"));
    sort_again(&folder);

    let page = folder.text("people/index.html");
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    let (data, _) = rest.split_once('<').unwrap();
    let people: Value = serde_json::from_str(data).unwrap();
    assert_eq!(people[1]["name"], name);
    let [crop, photo] = [0, 1].map(|part| people[1]["faces"][0][part].as_str().unwrap());
    assert!(
        crop.starts_with("%3C%21--%3Cscript%3E%22%27%26%23%3F%25/b1-"),
        "{crop}"
    );
    assert_eq!(photo, "../photos/b1.png");
    assert!(!page.contains("http"));
}

#[test]
fn a_track_of_a_video_gets_one_crop_and_is_moved_and_deleted_with_it() {
    use crate::clips::*;
    recognition_weights();
    let folder = empty_folder();
    folder.make(Clip::of(3), "clip.mp4");
    folder
        .detect("clip.mp4 --encodings -o rows.jsonl")
        .expect(0);
    let ran = folder.run("cluster rows.jsonl --folders people").expect(0);
    assert_eq!(fields(&ran, "person"), json!([0, 0, 0]));
    sort_again(&folder);
    assert_eq!(layout(&folder, "people"), "person-0000: clip");

    // The track's other faces would match this photo of the same person too.
    move_crop(&folder, "clip", "people/Twin");
    folder.put("people/Ada.png", fixture("face.png"));
    assert_eq!(fields(&sort_again(&folder), "name"), json!(vec!["Twin"; 3]));
    assert_eq!(layout(&folder, "people"), "Twin: clip");

    folder.remove("people/Twin");
    let nobody = json!([null, null, null]);
    assert_eq!(fields(&sort_again(&folder), "person"), nobody);
    assert_eq!(layout(&folder, "people"), "");
    let named = folder.run("identify people rows.jsonl --format jsonl");
    assert_eq!(fields(&named.expect(0), "name"), nobody);
}
