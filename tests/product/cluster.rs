//! `faceloc cluster`.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

/// A folder whose file `rows` has these contents.
fn folder_with(rows: impl AsRef<[u8]>) -> TempDir {
    let folder = empty_folder();
    folder.write("rows", rows);
    folder
}

fn cluster(rows: impl AsRef<[u8]>) -> Ran {
    folder_with(rows).run("cluster rows")
}

/// The person of each face.
fn people(rows: &[Value]) -> Vec<u64> {
    let faces = rows.iter().filter_map(|row| row["faces"].as_array());
    let person_of = |face: &Value| face["person"].as_u64().unwrap();
    faces.flatten().map(person_of).collect()
}

fn row(encoding: &[f32]) -> String {
    let row = json!({"path": "é.jpg", "faces": [{"top": 1, "encoding": encoding}]});
    format!("{row}\n")
}

/// A row for each entry. Faces of one person are about 0.3 apart, and those of two about 0.9.
fn rows_of(people: &[u64]) -> String {
    let mut noise = fastrand::Rng::with_seed(u64::MAX);
    let face_of = |&person: &u64| {
        let mut own = fastrand::Rng::with_seed(person);
        row(&[(); 128].map(|()| 0.185 * own.f32() + 0.065 * noise.f32()))
    };
    people.iter().map(face_of).collect()
}

#[test]
fn real_rows_come_back_with_nothing_but_a_person_added() {
    recognition_weights();
    let mut command = detect([
        "samples/grace_hopper.jpg",
        "no such.jpg",
        "samples/astronaut.jpg",
        "tests/fixtures/face.png",
        "--encodings",
    ]);
    let rows = command.current_dir(root()).run().expect(1).out;

    let ran = cluster(&rows).expect(0);
    assert_eq!(people(&ran.rows()), [1, 0, 0]);
    let without_first = ran.out.replace(",\"person\":0", "");
    assert_eq!(without_first.replace(",\"person\":1", ""), rows);

    let strictly = folder_with(&ran.out).run("cluster rows --tolerance=0");
    let strictly = strictly.expect(0);
    assert_eq!(people(&strictly.rows()), [0, 1, 2]);
    assert_eq!(strictly.out.len(), ran.out.len());
}

#[test]
fn people_are_found_and_numbered_by_their_count_on_any_number_of_cores() {
    // These fill several blocks, and one person has more faces than a face keeps neighbours.
    let counts = [700, 300, 90, 20, 3, 2, 1];
    let mut truth = Vec::new();
    for (person, count) in (0..).zip(counts) {
        truth.extend(vec![person; count]);
    }
    fastrand::Rng::with_seed(1).shuffle(&mut truth);

    let folder = folder_with(rows_of(&truth));
    let ran = folder.run("cluster rows").expect(0);
    assert_eq!(people(&ran.rows()), truth);
    assert!(folder.run("cluster rows --cpus=1").expect(0).out == ran.out);
}

#[test]
fn one_face_between_two_people_does_not_join_them() {
    let face_at = |position: f32| {
        let mut encoding = [0.0; 128];
        encoding[0] = position;
        row(&encoding)
    };
    let rows = [face_at(0.0).repeat(9), face_at(0.8).repeat(6), face_at(0.4)];
    let found = people(&cluster(rows.concat()).expect(0).rows());
    assert_eq!(found, [vec![0; 9], vec![1; 6], vec![0]].concat());
}

#[test]
fn files_as_windows_saves_them_and_a_stopped_runs_are_read() {
    let clean = rows_of(&[0, 1, 0]);
    let expected = cluster(&clean).expect(0).out;
    let windows = clean.replace('\n', "\r\n\r\n");
    let marked = format!("\u{feff}{windows}");
    for bytes in [
        marked.as_bytes(),
        &in_utf16(&windows),
        clean.trim_end().as_bytes(),
    ] {
        assert_eq!(cluster(bytes).expect(0).out, expected);
    }
    let stopped = cluster(clean.clone() + &clean[..99]).expect(0);
    assert_eq!(stopped.says(&["cut short"]).out, expected);
    assert_eq!(cluster("").expect(0).out, "");
}

#[test]
fn other_files_are_refused_by_their_line() {
    for (line, cause) in [
        ("a.jpg,1,2,3,4\n", "line 2 is not a row"),
        ("{\"faces\":[{\"top\":1}]}\n", "faceloc detect --encodings"),
        ("{\"name\":1}\n", "no \"faces\""),
        (&row(&[0.0; 127]), "128 numbers"),
        (&row(&[1e30; 128]), "huge numbers"),
    ] {
        let ran = cluster(rows_of(&[0]) + line).expect(2);
        assert_eq!(ran.says(&["rows: line 2", cause]).out, "");
    }
    let missing = empty_folder().run("cluster rows");
    missing.expect(2).says(&["rows: No such file"]);
}

#[cfg(unix)]
#[test]
fn an_output_is_replaced_whole_and_only_when_asked() {
    let rows = rows_of(&[0, 0]);
    let folder = folder_with(&rows);
    let unasked = folder.run("cluster rows -o rows");
    unasked.expect(2).says(&["--overwrite"]);

    let line = "cluster rows -o rows --overwrite";
    let disk_full = faceloc_after("trap '' XFSZ; ulimit -f 1").run_line(&folder, line);
    disk_full.expect(2).says(&["cannot write"]);
    assert_eq!(folder.files(), ["rows"]);
    assert_eq!(folder.text("rows"), rows);

    folder.run(line).expect(0);
    assert_eq!(people(&folder.rows("rows")), [0, 0]);
}
