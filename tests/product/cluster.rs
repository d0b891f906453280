//! `faceloc cluster`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;

fn cluster(folder: impl AsRef<Path>, arguments: &str) -> Ran {
    faceloc()
        .arg("cluster")
        .args(arguments.split(' '))
        .current_dir(&folder)
        .run()
}

fn people(rows: &[Value]) -> Vec<u64> {
    let faces = rows
        .iter()
        .filter_map(|row| row["faces"].as_array())
        .flatten();
    faces.map(|face| face["person"].as_u64().unwrap()).collect()
}

fn row(encoding: &[f32]) -> String {
    format!(
        "{}\n",
        json!({"path": "é.jpg", "faces": [{"top": 1, "encoding": encoding}]})
    )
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

fn folder_with(rows: impl AsRef<[u8]>) -> tempfile::TempDir {
    let folder = empty_folder();
    fs::write(folder.path().join("rows"), rows).unwrap();
    folder
}

#[test]
fn real_rows_come_back_with_nothing_but_a_person_added() {
    recognition_weights();
    let photos = [
        "samples/grace_hopper.jpg",
        "no such.jpg",
        "samples/astronaut.jpg",
        "tests/fixtures/face.png",
    ];
    let rows = detect(photos)
        .arg("--encodings")
        .current_dir(root())
        .run()
        .expect(1)
        .out;
    let ran = cluster(folder_with(&rows), "rows").expect(0);
    assert_eq!(people(&ran.rows()), [1, 0, 0]);
    assert_eq!(
        ran.out
            .replace(",\"person\":0", "")
            .replace(",\"person\":1", ""),
        rows
    );
    let strictly = cluster(folder_with(&ran.out), "rows --tolerance=0").expect(0);
    assert!(people(&strictly.rows()) == [0, 1, 2] && strictly.out.len() == ran.out.len());
}

#[test]
fn people_are_found_and_numbered_by_their_count_on_any_number_of_cores() {
    // Over several blocks, and with more faces of one person than a face keeps neighbours.
    let counts = [700, 300, 90, 20, 3, 2, 1];
    let mut truth: Vec<u64> = (0..)
        .zip(counts)
        .flat_map(|(person, count)| vec![person; count])
        .collect();
    fastrand::Rng::with_seed(1).shuffle(&mut truth);
    let folder = folder_with(rows_of(&truth));
    let ran = cluster(&folder, "rows").expect(0);
    assert_eq!(people(&ran.rows()), truth);
    assert!(cluster(&folder, "rows --cpus=1").expect(0).out == ran.out);
}

#[test]
fn one_face_between_two_people_does_not_join_them() {
    let at = |place: f32| {
        row(&std::array::from_fn::<f32, 128, _>(|number| {
            if number == 0 { place } else { 0.0 }
        }))
    };
    let folder = folder_with([at(0.0).repeat(9), at(0.8).repeat(6), at(0.4)].concat());
    assert_eq!(
        people(&cluster(&folder, "rows").expect(0).rows()),
        [vec![0; 9], vec![1; 6], vec![0]].concat()
    );
}

#[test]
fn files_as_windows_saves_them_and_a_stopped_runs_are_read() {
    let clean = rows_of(&[0, 1, 0]);
    let expected = cluster(folder_with(&clean), "rows").expect(0).out;
    let windows = clean.replace('\n', "\r\n\r\n");
    let marked = format!("\u{feff}{windows}");
    let utf_16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [marked.as_bytes(), &utf_16, clean.trim_end().as_bytes()] {
        assert_eq!(cluster(folder_with(bytes), "rows").expect(0).out, expected);
    }
    let stopped = cluster(folder_with(clean.clone() + &clean[..99]), "rows")
        .expect(0)
        .says(&["cut short"]);
    assert_eq!(stopped.out, expected);
    assert_eq!(cluster(folder_with(""), "rows").expect(0).out, "");
}

#[test]
fn other_files_are_refused_by_their_line() {
    for (line, cause) in [
        ("a.jpg,1,2,3,4\n".into(), "line 2 is not a row"),
        (
            "{\"faces\":[{\"top\":1}]}\n".into(),
            "faceloc detect --encodings",
        ),
        ("{\"name\":1}\n".into(), "no \"faces\""),
        (row(&[0.0; 127]), "128 numbers"),
        (row(&[1e30; 128]), "huge numbers"),
    ] {
        let ran = cluster(folder_with(rows_of(&[0]) + &line), "rows")
            .expect(2)
            .says(&["rows: line 2", cause]);
        assert_eq!(ran.out, "");
    }
    cluster(empty_folder(), "rows")
        .expect(2)
        .says(&["rows: No such file"]);
}

#[cfg(unix)]
#[test]
fn an_output_is_replaced_whole_and_only_when_asked() {
    let rows = rows_of(&[0, 0]);
    let folder = folder_with(&rows);
    cluster(&folder, "rows -o rows")
        .expect(2)
        .says(&["--overwrite"]);
    let arguments = ["cluster", "rows", "-o", "rows", "--overwrite"];
    faceloc_after("trap '' XFSZ; ulimit -f 1")
        .args(arguments)
        .current_dir(&folder)
        .run()
        .expect(2)
        .says(&["cannot write"]);
    assert!(
        files_in(folder.path()) == ["rows"]
            && fs::read_to_string(folder.path().join("rows")).unwrap() == rows
    );

    cluster(&folder, "rows -o rows --overwrite").expect(0);
    assert_eq!(people(&rows_in(&folder.path().join("rows"))), [0, 0]);
}
