//! The crate `faceloc-jobs`, with dlib's weights.

use std::sync::Arc;

use faceloc::hide::{Hider, Style};
use faceloc::{Detector, Device};
use faceloc_jobs::{Blur, CopyOptions, Library, People, SortOptions, Video, VideoFrame};

use crate::blur_people::{save_video, seen_in, with_both};
use crate::identify::portrait;
use crate::support::*;

fn detector() -> Arc<Detector> {
    recognition_weights();
    let builder = Detector::builder().weights(weights()).device(Device::Cpu);
    builder.build().unwrap().into()
}

#[test]
fn people_are_named_in_images_files_and_rows() {
    let folder = with_both();
    let mut people = People::read(folder.at("us"), detector()).unwrap();
    let names_in = |people: &People| {
        let mut faces = people.identify(&folder.image("both.png")).unwrap();
        faces.sort_by_key(|named| named.face.left);
        faces
            .into_iter()
            .map(|named| named.name)
            .collect::<Vec<_>>()
    };
    assert_eq!(names_in(&people), [Some("Ada".into()), None]);
    people.add("Bo", &portrait(1)).unwrap();
    assert_eq!(names_in(&people), [Some("Ada".into()), Some("Bo".into())]);
    assert!(people.add("Cy", &folder.image("both.png")).is_err());

    folder
        .detect("both.png us --encodings -o rows.jsonl")
        .expect(0);
    let inputs = [
        folder.at("rows.jsonl"),
        folder.at("both.png"),
        folder.at("gone.png"),
    ];
    let photos = people.photos_of("Bo", &inputs).unwrap();
    assert_eq!(photos, ["both.png".into(), folder.at("both.png")]);
    let named = people.identify_files(&inputs).unwrap();
    assert_eq!(named[1].faces[0].name.as_deref(), Some("Ada"));
    assert!(named[3].error.is_some());
}

#[test]
fn images_and_files_are_sorted_into_the_same_folders() {
    let folder = with_both();
    let mut library = Library::new(detector()).unwrap();
    library.add_image("memory", &portrait(1)).unwrap();
    library
        .add_photos([folder.at("both.png"), folder.at("gone.png")])
        .unwrap();
    let options = SortOptions::with_folders(folder.at("people"));
    let sorted = library.sort(&options).unwrap();
    assert_eq!(sorted.people[0].faces[0].path.as_os_str(), "memory");
    assert_eq!(sorted.failed[0].path, folder.at("gone.png"));
    assert_eq!(folder.files_in("people/person-0000").len(), 2);

    folder.rename("people/person-0000", "people/Bo");
    let sorted = library.sort(&options).unwrap();
    assert_eq!(sorted.people[0].name.as_deref(), Some("Bo"));
    assert_eq!(folder.files_in("people/Bo").len(), 2);
}

#[test]
fn faces_are_hidden_in_images_frames_and_files() {
    let folder = with_both();
    let us = People::read(folder.at("us"), detector()).unwrap();
    let blur = Blur::except(&us)
        .unwrap()
        .hider(Hider::new().style(Style::Solid));
    let mut image = folder.image("both.png");
    let marks = blur.image(&mut image).unwrap();
    assert_eq!(marks.shown[0].name.as_deref(), Some("Ada"));
    assert_eq!(seen_in(&image), "S#");

    let options = CopyOptions::new(folder.at("copy.png"));
    assert_eq!(blur.files([folder.at("both.png")], &options).unwrap(), []);
    assert!(folder.image("copy.png") == image);

    save_video(
        &folder,
        "clip.mp4",
        &[vec![portrait(0); 4], vec![portrait(1); 4]].concat(),
    );
    let video = Video::open(folder.at("clip.mp4")).unwrap();
    let mut frames: Vec<VideoFrame> = video.map(Result::unwrap).collect();
    assert_eq!(
        (frames[4].number, frames[4].time, frames[4].is_cut),
        (4, 0.4, true)
    );
    blur.frames(&mut frames).unwrap();
    let seen: String = frames.iter().map(|frame| seen_in(&frame.image)).collect();
    assert_eq!(seen, "SSSS####");
    assert!(Video::open(folder.at("gone.mp4")).is_err());
}
