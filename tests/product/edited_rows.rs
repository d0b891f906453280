//! Files of rows as editors, shells and table programs save them, and as a full disk leaves them.

use std::fs;

use crate::clips::run_in;
use crate::support::*;

fn variants(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let with_windows_ends = text.replace('\n', "\r\n");
    let in_utf_16 = format!("\u{feff}{with_windows_ends}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    vec![
        ("no last line feed", text.trim_end().into()),
        ("carriage returns", text.replace('\n', "\r").into()),
        (
            "carriage returns but the last",
            text.trim_end().replace('\n', "\r").into(),
        ),
        ("both line ends", with_windows_ends.into()),
        (
            "blank lines",
            format!("\n{}  \n", text.replace('\n', "\n\n")).into(),
        ),
        ("a byte order mark", format!("\u{feff}{text}").into()),
        ("UTF-16", in_utf_16),
    ]
}

#[test]
fn a_resumed_run_keeps_every_whole_row() {
    let folder = folder_of(&["p/a.png", "p/é.png", "q/c.png"]);
    let rows = folder.path().join("rows");
    run_in(&folder, "detect p -o rows --update").expect(0);
    let first = fs::read_to_string(&rows).unwrap();
    let all = run_in(&folder, "detect p q --format=jsonl").out;
    for (variant, bytes) in variants(&first) {
        for flag in ["--update", "--resume"] {
            fs::write(&rows, &bytes).unwrap();
            run_in(&folder, &format!("detect q -o rows {flag}")).expect(0);
            assert_eq!(
                with_slashes(&fs::read_to_string(&rows).unwrap()),
                all,
                "{variant}, {flag}"
            );
        }
    }

    let spoiled = first.trim_end().to_owned() + ",";
    fs::write(&rows, &spoiled).unwrap();
    run_in(&folder, "detect q -o rows --update")
        .expect(2)
        .says(&["line 2 is not one of faceloc's rows"]);
    assert_eq!(fs::read_to_string(&rows).unwrap(), spoiled);
}

#[test]
fn export_reads_them_like_a_clean_file() {
    let folder = folder_of(&["a.png", "b.png"]);
    let clean = run_in(&folder, "detect a.png b.png --format=jsonl").out;
    let export = |rows: &[u8]| faceloc().args(["export", "-", "--to=coco"]).run_on(rows);
    let expected = export(clean.as_bytes()).expect(0).out;
    let as_a_table = clean.replace(
        "\"width\":105",
        "\"frame\":null,\"error\":null,\"width\":105.0",
    );
    assert_ne!(as_a_table, clean);
    for (variant, bytes) in variants(&clean)
        .into_iter()
        .chain([("from a table", as_a_table.into())])
    {
        assert_eq!(export(&bytes).expect(0).out, expected, "{variant}");
    }
    export(clean.replace(":105,", ":105.5,").as_bytes())
        .expect(2)
        .says(&["line 1", "105.5"]);
}

#[test]
fn a_last_line_that_is_cut_anywhere_is_left_out() {
    let row = r#"{"path":"é","width":9,"height":9,"faces":[{"top":1,"right":5,"bottom":5,"left":1,"score":-1.5e-7}]}"#;
    for len in row.len() - 12..row.len() {
        let rows = [row.as_bytes(), b"\n", &row.as_bytes()[..len]].concat();
        faceloc()
            .args(["export", "-", "--to=coco"])
            .run_on(&rows)
            .expect(0)
            .says(&["cut short"]);
    }
}

#[test]
fn a_list_of_paths_may_have_stray_spaces_and_quotes() {
    let folder = folder_of(&["a b.png", " c.png"]);
    let ran = detect(["-"])
        .current_dir(&folder)
        .run_on(b"a b.png \n  \t\n\"a b.png\"\r\n c.png\n")
        .expect(0);
    assert_eq!(ran.paths(), ["a b.png", "a b.png", " c.png"]);
}
