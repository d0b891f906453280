//! Files of rows as editors, shells and table programs save them, and as a full disk leaves them.

use crate::support::*;

/// The ways in which the lines of `text` may have been saved again, each with its name.
fn variants(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let with_returns = text.replace('\n', "\r");
    let with_both_ends = text.replace('\n', "\r\n");
    let with_blank_lines = format!("\n{}  \n", text.replace('\n', "\n\n"));
    vec![
        ("no last line feed", text.trim_end().into()),
        ("no last carriage return", with_returns.trim_end().into()),
        ("carriage returns", with_returns.into()),
        ("UTF-16", in_utf16(&with_both_ends)),
        ("both line ends", with_both_ends.into()),
        ("blank lines", with_blank_lines.into()),
        ("a byte order mark", format!("\u{feff}{text}").into()),
    ]
}

fn export(rows: &[u8]) -> Ran {
    faceloc().args(["export", "-", "--to=coco"]).run_on(rows)
}

#[test]
fn a_resumed_run_keeps_every_whole_row() {
    let folder = folder_of(&["p/a.png", "p/é.png", "q/c.png"]);
    folder.run("detect p -o rows --update").expect(0);
    let first = folder.text("rows");
    let all = folder.detect("p q").out;
    for (variant, bytes) in variants(&first) {
        for flag in ["--update", "--resume"] {
            folder.write("rows", &bytes);
            folder.run(&format!("detect q -o rows {flag}")).expect(0);
            assert_eq!(with_slashes(&folder.text("rows")), all, "{variant}, {flag}");
        }
    }

    let spoiled = first.trim_end().to_owned() + ",";
    folder.write("rows", &spoiled);
    let refused = folder.run("detect q -o rows --update").expect(2);
    refused.says(&["line 2 is not one of faceloc's rows"]);
    assert_eq!(folder.text("rows"), spoiled);
}

#[test]
fn export_reads_them_like_a_clean_file() {
    let clean = folder_of(&["a.png", "b.png"]).detect("a.png b.png").out;
    let expected = export(clean.as_bytes()).expect(0).out;
    let from_a_table = clean.replace(
        r#""width":105"#,
        r#""frame":null,"error":null,"width":105.0"#,
    );
    assert_ne!(from_a_table, clean);

    let mut variants = variants(&clean);
    variants.push(("from a table", from_a_table.into()));
    for (variant, bytes) in variants {
        assert_eq!(export(&bytes).expect(0).out, expected, "{variant}");
    }
    let half_a_pixel = export(clean.replace(":105,", ":105.5,").as_bytes());
    half_a_pixel.expect(2).says(&["line 1", "105.5"]);
}

#[test]
fn a_last_line_that_is_cut_anywhere_is_left_out() {
    let face = r#"{"top":1,"right":5,"bottom":5,"left":1,"score":-1.5e-7}"#;
    let row = format!(r#"{{"path":"é","width":9,"height":9,"faces":[{face}]}}"#);
    for len in row.len() - 12..row.len() {
        let rows = format!("{row}\n{}", &row[..len]);
        export(rows.as_bytes()).expect(0).says(&["cut short"]);
    }
}

#[test]
fn a_list_of_paths_may_have_stray_spaces_and_quotes() {
    let folder = folder_of(&["a b.png", " c.png"]);
    let list = b"a b.png \n  \t\n\"a b.png\"\r\n c.png\n";
    let ran = detect(["-"]).current_dir(&folder).run_on(list).expect(0);
    assert_eq!(ran.paths(), ["a b.png", "a b.png", " c.png"]);
}
