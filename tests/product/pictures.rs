//! `--annotate` and `--crops`.

use std::fs;

use crate::support::*;

fn files_in(folder: &std::path::Path) -> Vec<String> {
    let files = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    files.map(|entry| entry.path().strip_prefix(folder).unwrap().to_str().unwrap().into()).collect()
}

#[test]
fn pictures_mirror_the_tree_and_never_collide() {
    let folder = folder_of(&["one/a.png", "one/a.jpg", "two/a.png"]);
    let (out, [top, right, bottom, left]) = (folder.path().join("one/out"), expected("face.png", 0)[0]);
    for _ in 0..2 {
        let flags = ["one", "two/a.png", "--annotate=one/out", "--crops=one/out", "--margin=3px"];
        assert_eq!(detect(flags).current_dir(folder.path()).run().expect(0).rows().len(), 3);
    }
    let names =
        ["one/a.jpg", "one/a.png", "two/a.png"].map(|name| ["boxes", "face1"].map(|kind| format!("{name}.{kind}.jpg")));
    assert_eq!(files_in(&out), names.concat());

    let drawn = faceloc::load_image(out.join("two/a.png.boxes.jpg")).unwrap();
    let [red, green, _] = drawn[(left as u32 + 1, (top + bottom) as u32 / 2)].0;
    assert!(drawn.dimensions() == (105, 112) && green > 180 && red < 80);
    let crop = faceloc::load_image(out.join("two/a.png.face1.jpg")).unwrap();
    assert_eq!(i64::from(crop.width()), (right + 3).min(105) - (left - 3).max(0));
}

#[test]
fn pictures_replace_no_input_and_no_stranger() {
    let folder = folder_of(&["in/a.png", "out/a.png.boxes.jpg"]);
    let run = |flags: &[&str]| detect(flags).current_dir(folder.path()).run();
    run(&["in", "--annotate=in"]).expect(2).says(&["holds inputs"]);
    run(&["in", "out/a.png.boxes.jpg", "--crops=out"]).expect(2).says(&["holds inputs"]);
    run(&["in", "--annotate=out"]).expect(1).says(&["did not write"]);
    run(&["in", "--crops=new", "--margin=20"]).expect(2).says(&["20px"]);
    assert_eq!(files_in(folder.path()), ["in/a.png", "out/a.png.boxes.jpg"]);
    assert_eq!(fs::read(folder.path().join("out/a.png.boxes.jpg")).unwrap(), fs::read(fixture("face.png")).unwrap());
}
