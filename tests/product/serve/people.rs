//! DeepStack's API, and what it does to the folder of people. Person 0 is Ada, and 1 is Grace.

use std::io::Cursor;
use std::thread;

use image::{ImageFormat, RgbImage};
use serde_json::{Value, json};

use super::support::*;
use crate::identify::{portrait, side_by_side};
use crate::support::*;

fn png(image: &RgbImage) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.write_to(&mut file, ImageFormat::Png).unwrap();
    file.into_inner()
}

fn both() -> RgbImage {
    side_by_side(&[portrait(0), portrait(1)])
}

fn blank() -> RgbImage {
    RgbImage::new(90, 90)
}

/// The files are called `0`, `1` and so on.
fn call(server: &Server, action: &str, images: &[RgbImage], fields: &[(&str, &str)]) -> Answer {
    let numbered = |(number, image): (usize, _)| (number.to_string(), png(image));
    let files: Vec<_> = images.iter().enumerate().map(numbered).collect();
    let files: Vec<(&str, &[u8])> = files.iter().map(|it| (&*it.0, &*it.1)).collect();
    server.ask(&Request::form(
        &format!("/v1/vision/face{action}"),
        &files,
        fields,
    ))
}

fn register(server: &Server, name: &str, images: &[RgbImage]) -> Answer {
    call(server, "/register", images, &[("userid", name)])
}

fn delete(server: &Server, name: &str) -> Value {
    call(server, "/delete", &[], &[("userid", name)]).json(200)["message"].take()
}

fn listed(server: &Server) -> Value {
    call(server, "/list", &[], &[]).json(200)["faces"].take()
}

/// The names of the two people side by side, with the client's `min_confidence`.
fn names_at(server: &Server, confidence: &str) -> [String; 2] {
    let answer = call(
        server,
        "/recognize",
        &[both()],
        &[("min_confidence", confidence)],
    );
    let mut faces = answer.json(200)["predictions"].as_array().unwrap().clone();
    faces.sort_by_key(|face| face["x_min"].as_u64());
    let faces = <[Value; 2]>::try_from(faces).unwrap();
    faces.map(|face| face["userid"].as_str().unwrap().into())
}

fn names(server: &Server) -> [String; 2] {
    names_at(server, "")
}

#[test]
fn a_registered_person_outlives_a_kill_and_every_job_knows_them() {
    let folder = empty_folder();
    let server = serve(&folder, ON_DLIB);
    assert_eq!(names(&server), ["unknown", "unknown"]);
    let added = register(&server, "Ada L", &[portrait(0)]).json(200);
    assert_eq!(added, json!({"success": true, "message": "face added"}));
    assert_eq!(names(&server), ["Ada L", "unknown"]);
    register(&server, "Grâce", &[portrait(1)]).json(200);
    drop(server);

    let server = serve(&folder, ON_DLIB);
    assert_eq!(names(&server), ["Ada L", "Grâce"]);
    let again = register(&server, "Grâce", &[portrait(1)]).json(200);
    assert_eq!(again["message"], "face updated");
    assert_eq!(folder.files_in("known").len(), 2);

    folder.save("photos/both.png", &both());
    let row = folder.run("identify known photos --encoder=dlib --model=cnn --format=jsonl");
    let form = Request::form("/v1/identify", &[("photos/both.png", &png(&both()))], &[]);
    assert_eq!(server.ask(&form).json(200), row.expect(0).rows()[0]);
    folder
        .run("detect photos --encodings --upsample=1 -o rows.jsonl")
        .expect(0);
    let sorted = folder
        .run("cluster rows.jsonl --known=known")
        .expect(0)
        .rows();
    let faces = sorted[0]["faces"].as_array().unwrap();
    assert!(faces.iter().all(|face| face["name"].is_string()));
    assert_ne!(faces[0]["person"], faces[1]["person"]);
    assert_eq!(folder.files_in("known").len(), 2);
}

#[test]
fn a_clients_confidence_never_names_a_stranger() {
    let folder = empty_folder();
    let server = serve(&folder, ON_DLIB);
    register(&server, "Ada", &[face_image()]).json(200);
    assert_eq!(names_at(&server, "0"), ["Ada", "unknown"]);
    assert_eq!(names_at(&server, "0.45"), ["Ada", "unknown"]);
    assert_eq!(names_at(&server, "0.999"), ["unknown", "unknown"]);
    let in_percent = call(&server, "", &[both()], &[("min_confidence", "45")]);
    in_percent.refuses(400, "from 0 to 1");
    let like_a_confidence = folder.run("serve --known=known --tolerance=0.8");
    like_a_confidence
        .expect(2)
        .says(&["would name many strangers"]);
}

#[test]
fn match_compares_two_faces() {
    let server = serve(&empty_folder(), "--encoder=dlib");
    let compared = |images: &[RgbImage]| call(&server, "/match", images, &[]);
    let similarity = |other| compared(&[face_image(), other]).json(200)["similarity"].as_f64();
    assert!(similarity(portrait(0)) > Some(0.8) && similarity(portrait(1)) < Some(0.7));
    let faceless = compared(&[face_image(), blank()]);
    assert_eq!(faceless.refuses(400, "no face").json(400)["path"], "1");
    compared(&[face_image()]).refuses(400, "two files");
    register(&server, "Ada", &[face_image()]).refuses(503, "--known");
}

#[test]
fn a_photo_of_several_people_registers_only_the_face_that_is_meant() {
    let folder = empty_folder();
    let server = serve(&folder, ON_DLIB);
    register(&server, "Ada", &[blank()]).refuses(400, "no face detected");
    register(&server, "Ada", &[both()]).refuses(400, "it has 2 faces");
    assert!(!folder.at("known/Ada").exists());

    let partly = register(&server, "Ada", &[both(), blank(), face_image()]).json(200);
    assert_eq!(
        partly["message"],
        "face added; 1 is left out: no face detected"
    );
    assert_eq!(folder.files_in("known/Ada").len(), 2);
    assert_eq!(names(&server), ["Ada", "unknown"]);
    register(&server, "Grace", &[both()]).json(200);
    assert_eq!(names(&server), ["Ada", "Grace"]);
}

#[test]
fn a_name_is_never_a_path() {
    let folder = folder_of(&["known/Ada.png", "outside/kept.png"]);
    let server = serve(&folder, ON_DLIB);
    let absolute = folder.at("outside").display().to_string();
    for name in [
        "../outside",
        &absolute,
        "..",
        ".",
        "",
        "a/b",
        "a\\b",
        "a\0",
        "Ada.png",
    ] {
        register(&server, name, &[face_image()]).refuses(400, "the name");
        assert_eq!(delete(&server, name), "nobody has that name");
    }
    call(&server, "/register", &[face_image()], &[]).refuses(400, "userid");
    assert_eq!(folder.files(), ["known/Ada.png", "outside/kept.png"]);
}

#[test]
fn deleting_forgets_a_person_and_destroys_none_of_the_users_pictures() {
    let folder = folder_of(&["known/Ada.png", "known/Ada/2020/beach.png"]);
    let server = serve(&folder, ON_DLIB);
    register(&server, "Ada", &[portrait(0)]).json(200);
    let crop = format!("known/Ada/{}", folder.files_in("known/Ada")[1]);
    folder.put("known/Ada/adopted.jpg", folder.at(&crop));
    let copy = crop.replace("Ada/", "Ada/keep/");
    folder.put(&copy, folder.at(&crop));
    folder.write("known/Ada/notes.txt", "mine");
    register(&server, "Grace", &[portrait(1)]).json(200);

    assert_eq!(delete(&server, "Grace"), "face deleted");
    assert!(
        delete(&server, "Ada")
            .as_str()
            .unwrap()
            .contains("stay in the folder")
    );
    assert_eq!(names(&server), ["unknown", "unknown"]);
    let list = "Ada.deleted-by-a-client.txt";
    let kept = [
        "Ada/2020/beach.png",
        "Ada/adopted.jpg",
        &copy["known/".len()..],
        "Ada/notes.txt",
        list,
        "Ada.png",
    ];
    assert_eq!(folder.files_in("known"), kept);
    assert!(!folder.at("known/Grace").exists());

    // The name is free for somebody else, also after a new start.
    let server = serve(&folder, ON_DLIB);
    assert_eq!(listed(&server), json!([]));
    register(&server, "Ada", &[portrait(1)]).json(200);
    assert_eq!(names(&serve(&folder, ON_DLIB)), ["unknown", "Ada"]);
    folder.remove(&format!("known/{list}"));
    wait_until(|| health(&server)["known"]["faces"] == 5);
}

#[test]
fn a_deleted_picture_is_told_by_its_contents() {
    let folder = folder_of(&["known/Ada/a.png", "known/Twin/a.png"]);
    delete(&serve(&folder, ON_DLIB), "Twin");
    folder.remove("known/Twin");
    let server = serve(&folder, ON_DLIB);
    assert_eq!(listed(&server), json!(["Ada"]));
    delete(&server, "Ada");
    let server = serve(&folder, ON_DLIB);
    assert!(server.log().contains("1 of the pictures of Ada are passed"));

    let list = "known/Ada.deleted-by-a-client.txt";
    let edited = format!("my note\n{}", folder.text(list)).replace('\n', "\r\n");
    folder.write(list, in_utf16(&edited));
    folder.rename("known/Ada", "known/Renamed");
    folder.save("known/Ada/a.png", &portrait(1));
    let server = serve(&folder, ON_DLIB);
    assert_eq!(names(&server), ["unknown", "Ada"]);
    assert!(server.log().contains("1 of the pictures of Renamed are"));
}

#[test]
fn a_deleted_picture_that_another_person_has_too_stays_deleted_when_it_is_renamed() {
    let folder = folder_of(&["known/Ada/a.png", "known/Twin/a.png"]);
    delete(&serve(&folder, ON_DLIB), "Twin");
    folder.rename("known/Twin/a.png", "known/Twin/b.png");
    assert_eq!(listed(&serve(&folder, ON_DLIB)), json!(["Ada"]));
}

#[test]
fn a_crop_that_the_user_has_edited_stays_and_its_face_can_be_registered_again() {
    let folder = empty_folder();
    let server = serve(&folder, ON_DLIB);
    register(&server, "Zoë", &[portrait(0)]).json(200);
    let crop = format!("known/{}", folder.files_in("known")[0]);
    let edited = [folder.bytes(&crop), b"an edit".into()].concat();
    folder.write(&crop, &edited);
    // This is the same name, as a phone and a Mac would send it.
    delete(&server, "Zoe\u{308} ");
    assert_eq!(listed(&server), json!([]));
    register(&server, "Zoë ", &[portrait(0)]).json(200);
    assert_eq!(names(&serve(&folder, ON_DLIB)), ["Zoë", "unknown"]);
    delete(&server, "Zoë");
    assert_eq!(folder.files_in("known/Zoë").len(), 1);
    assert!(folder.bytes(&crop) == edited);

    register(&server, "Bo", &[portrait(1)]).json(200);
    folder.rename(
        &format!("known/Bo/{}", folder.files_in("known/Bo")[0]),
        "known/Bo/mine.jpg",
    );
    delete(&server, "Bo");
    folder.remove("known/Bo");
    register(&server, "Bo", &[portrait(1)]).json(200);
    assert_eq!(listed(&serve(&folder, ON_DLIB)), json!(["Bo"]));

    folder.rename("known/Bo", "known/Cy");
    delete(&server, "Cy");
    assert_eq!(folder.files_in("known/Cy").len(), 1);
}

#[cfg(unix)]
#[test]
fn nobody_is_registered_through_a_link_to_anothers_folder() {
    let folder = folder_of(&["known/Ada/a.png"]);
    std::os::unix::fs::symlink("Ada", folder.at("known/Grace")).unwrap();
    register(&serve(&folder, ON_DLIB), "Grace", &[portrait(1)]).refuses(400, "a link");
    assert_eq!(folder.files(), ["known/Ada/a.png"]);
}

/// A link that leads to an empty folder on another disk stands for a share that has been unmounted.
#[cfg(unix)]
#[test]
fn a_share_that_is_unmounted_loses_nobody_and_nothing_is_stored_in_its_place() {
    use std::os::unix::fs::symlink;

    let folder = empty_folder();
    let share = tempfile::tempdir_in("/dev/shm").unwrap();
    share.put("Ada.png", fixture("face.png"));
    symlink(share.path(), folder.at("known")).unwrap();
    let server = serve(&folder, ON_DLIB);
    std::fs::create_dir(folder.at("bare")).unwrap();
    symlink("bare", folder.at("link")).unwrap();
    folder.rename("link", "known");
    wait_until(|| server.log().contains("is it mounted?"));
    register(&server, "Grace", &[portrait(1)]).refuses(503, "is it mounted?");
    assert_eq!(listed(&server), json!(["Ada"]));
    assert!(folder.files().is_empty());
}

#[test]
fn what_the_user_changes_in_the_folder_counts_without_a_new_start() {
    let folder = folder_of(&["known/Ada/a.png"]);
    let server = serve(&folder, ON_DLIB);
    folder.save("known/Grace.png", &portrait(1));
    folder.rename("known/Ada", "known/Eileen");
    wait_until(|| listed(&server) == json!(["Eileen", "Grace"]));
    assert_eq!(names(&server), ["Eileen", "Grace"]);

    folder.rename("known", "elsewhere");
    wait_until(|| server.log().contains("the known people stay as they were"));
    register(&server, "Bo", &[face_image()]).refuses(503, "is it mounted?");
    assert!(!folder.at("known").exists());
    assert_eq!(names(&server), ["Eileen", "Grace"]);
}

#[test]
fn clients_that_register_at_once_lose_nobody() {
    let folder = empty_folder();
    let server = serve(&folder, ON_DLIB);
    let names: Vec<String> = (0..8).map(|number| format!("p{number}")).collect();
    thread::scope(|scope| {
        for name in &names {
            scope.spawn(|| register(&server, name, &[face_image()]).json(200));
        }
    });
    assert_eq!(listed(&server), json!(names));
    assert_eq!(listed(&serve(&folder, ON_DLIB)), json!(names));
}

#[test]
fn a_sorted_folder_keeps_its_crops_and_one_persons_folder_takes_nobody_else() {
    let folder = folder_of(&["photos/a.png"]);
    folder.save("photos/b.png", &portrait(0));
    recognition_weights();
    folder
        .run("detect photos --encodings -o rows.jsonl")
        .expect(0);
    folder.run("cluster rows.jsonl --folders=known").expect(0);
    folder.rename("known/person-0000", "known/Ada");
    let crops = folder.files_in("known/Ada");

    let of_one = serve(&folder, "--encoder=dlib --known=known/Ada");
    register(&of_one, "Grace", &[portrait(1)]).refuses(503, "one person's folder");
    let server = serve(&folder, ON_DLIB);
    register(&server, "Grace", &[portrait(1)]).json(200);
    assert_eq!(names(&server), ["Ada", "Grace"]);
    delete(&server, "Ada");
    assert_eq!(listed(&server), json!(["Grace"]));
    assert!(!crops.is_empty() && folder.files_in("known/Ada") == crops);

    folder.rename("known/Ada", "known/Eileen");
    folder.put("photos/c.jpg", root().join("samples/astronaut.jpg"));
    folder
        .run("detect photos --encodings -o rows.jsonl --update")
        .expect(0);
    folder.run("cluster rows.jsonl --known=known").expect(0);
    assert!(folder.files_in("known/Eileen").len() > crops.len());
    assert_eq!(listed(&serve(&folder, ON_DLIB)), json!(["Grace"]));
}
