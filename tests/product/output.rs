//! The formats, and files of results.

use std::fs;

use serde_json::Value;

use crate::support::*;

#[test]
fn labels_reach_csv_as_text() {
    let flags = "--format=csv --weights=labels.dat --pyramid=4 --threshold=-9";
    let mut command = faceloc();
    command.args(["detect", "face.png"]).args(flags.split(' '));
    let table = command.current_dir(fixture("")).run().expect(0).out;
    let header = "path,top,right,bottom,left,score,label\n";
    assert!(table.starts_with(header), "{table}");
    assert!(table.contains(",\"'=wide, \"\"cat\"\"\"\n"), "{table}");
}

#[test]
fn an_ending_of_another_format_gets_a_warning() {
    let folder = folder_of(&["a.png"]);
    let run = |output: &str| folder.run(&format!("detect a.png -o {output}")).expect(0);
    run("a.parquet").says(&["warning: a.parquet will hold plain text, not parquet"]);
    run("a.XLSX --format csv").says(&["CSV, not xlsx"]);
    run("a.jsonl.gz --resume").says(&["JSON Lines, not gz"]);
    run("a.ndjson").says(&["plain text"]);
    for output in [
        "a.txt",
        "rows",
        "run.2",
        "a.csv",
        "a.json",
        "b.ndjson --format jsonl",
    ] {
        assert_eq!(run(output).err, "", "{output}");
    }
}

#[test]
fn only_a_damaged_files_row_has_a_warning() {
    let folder = folder_of(&["clean.png"]);
    folder.write(
        "cut.jpg",
        &fs::read(fixture("group.jpg")).unwrap()[..50_000],
    );
    let ran = folder.detect(".").expect(0);
    let rows = ran.rows();
    let keys = |row: &Value| Vec::from_iter(row.as_object().unwrap().keys().cloned());
    assert_eq!(keys(&rows[0]), ["faces", "height", "path", "width"]);
    assert_eq!(
        keys(&rows[1]),
        ["faces", "height", "path", "warning", "width"]
    );
    ran.says(&[rows[1]["warning"].as_str().unwrap()]);
}

#[test]
fn results_are_not_overwritten_unasked() {
    let folder = folder_of(&["a.png"]);
    let run = |output: &str| folder.run(&format!("detect a.png --output {output}"));
    let refusal = |output: &str| run(output).expect(2);
    assert_eq!(run("out.csv").expect(0).out, "");
    let first = folder.text("out.csv");
    assert!(first.starts_with("path,top"));

    refusal("out.csv --upsample 1").says(&["out.csv", "--overwrite"]);
    refusal("out.csv --resume --format jsonl").says(&["cannot be resumed"]);
    refusal("out.csv --resume").says(&["jsonl"]);
    folder.write("my.jsonl.settings", "mine");
    refusal("my.jsonl").says(&["in the way"]);
    assert_eq!(folder.text("out.csv"), first);

    run("out.csv --overwrite --format plain").expect(0);
    let second = folder.text("out.csv");
    assert!(second.starts_with("a.png,") && second.len() < first.len());
    refusal("a.png --overwrite").says(&["is an image"]);
    #[cfg(unix)]
    refusal("/dev/full").says(&["No space left"]);
}

#[cfg(unix)]
mod on_unix {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    /// Names that look like formulas, need quoting, have control characters, or are not UTF-8.
    const ODD_NAMES: [&[u8]; 6] = [
        b"=1+1.png",
        b"@x.png",
        b"a,\"b\".png",
        b"line\nbreak\xc2\x9b.png",
        b"\xfe.png",
        b"\xff.png",
    ];

    #[test]
    fn names_stay_names_in_every_format() {
        let names = ODD_NAMES.map(OsStr::from_bytes);
        let folder = folder_of(&names);
        let print = |format: &str| {
            let mut command = folder.command(&format!("detect --format {format}"));
            command.args(names).output().unwrap()
        };

        let [top, right, bottom, left] = expected("face.png", 0)[0];
        let edges = format!(",{top},{right},{bottom},{left}\n");
        let mut escaped = ODD_NAMES;
        escaped[3] = b"line\\nbreak\\u{9b}.png";
        let lines = escaped.map(|name| [name, edges.as_bytes()].concat());
        assert_eq!(print("plain").stdout, lines.concat());

        let table = print("csv").stdout;
        let mut reader = csv::Reader::from_reader(&table[..]);
        let columns = vec!["path", "top", "right", "bottom", "left", "score"];
        assert_eq!(reader.headers().unwrap(), columns);
        let records = reader.byte_records();
        let paths: Vec<Vec<u8>> = records.map(|record| record.unwrap()[0].to_vec()).collect();
        let mut guarded = ODD_NAMES;
        guarded[0] = b"./=1+1.png";
        guarded[1] = b"./@x.png";
        assert_eq!(paths, guarded);

        let ran = Ran::from(print("jsonl"));
        assert!(!ran.out.contains('\u{9b}'));
        assert_eq!(ran.paths()[3], "line\nbreak\u{9b}.png");
        assert!(ran.rows()[3]["path_hex"].is_null());
        assert_eq!(ran.rows()[4]["path_hex"], "fe2e706e67");
    }

    #[test]
    fn no_way_to_a_terminal_passes_escape_codes() {
        const CONTROLS: [char; 3] = ['\u{1b}', '\u{7}', '\u{9b}'];
        let folder = folder_of(&[
            "\u{1b}]0;title\u{7}\u{9b}.png",
            "--\u{9b}\u{1b}]0;title\u{7}",
        ]);
        for format in ["plain", "csv", "jsonl"] {
            for output in ["", "-o /dev/tty", "-o /dev/stdout", "-o /dev/stderr"] {
                let line = format!("detect . -q --format={format} {output}");
                let shown = on_terminal(&line, folder.path()).expect(0).out;
                assert!(shown.contains("title"), "{line}: {shown:?}");
                assert!(!shown.contains(CONTROLS), "{line}: {shown:?}");
            }
        }
        let shown = on_terminal("detect *", folder.path()).expect(2).out;
        assert!(shown.contains("unexpected"), "{shown:?}");
        assert!(!shown.contains(CONTROLS), "{shown:?}");
    }

    #[test]
    fn a_file_cut_anywhere_is_resumed_to_the_rows_of_an_unbroken_run() {
        let folder = folder_of(&ODD_NAMES.map(OsStr::from_bytes));
        folder.write("bad.jpg", "");
        let resume = |more: &str| folder.detect(&format!(". ./@x.png -o .out --resume {more}"));
        resume("").expect(1);
        let whole = folder.bytes(".out");
        assert_eq!(whole.iter().filter(|&&byte| byte == b'\n').count(), 8);

        let lengths = (0..whole.len()).step_by(67);
        for len in lengths.chain([3, whole.len() - 1, whole.len()]) {
            folder.write(".out", &whole[..len]);
            resume("").expect(1);
            assert_eq!(folder.bytes(".out"), whole, "cut at {len}");
        }
        let mut by_full_path = folder.command("detect --format=jsonl -o .out --resume");
        by_full_path.arg(folder.at("")).run().expect(1);
        assert_eq!(folder.bytes(".out"), whole, "by another name");

        let upsampled = resume("--upsample=1").expect(2);
        upsampled.says(&["--upsample was 0, and is now 1"]);
        folder.write(".out", "my notes");
        resume("").expect(2).says(&["line 1"]);
        assert_eq!(folder.text(".out"), "my notes");
    }

    #[test]
    fn a_run_goes_on_after_a_full_disk_and_a_kill() {
        let names: Vec<String> = (10..50).map(|number| format!("{number}.png")).collect();
        let folder = folder_of(&names);
        let whole = folder.detect(&names.join(" ")).out;
        let resume = "detect --output=.out --resume";
        let resume_all = format!("{resume} {}", names.join(" "));
        let row_count = || folder.text(".out").matches('\n').count();

        let disk_full = faceloc_after("trap '' XFSZ; ulimit -f 2").run_line(&folder, &resume_all);
        disk_full.expect(2).says(&[".out"]);
        assert!((1..20).contains(&row_count()));

        let mut child = folder.command(resume).start_on(&names[..30].join("\n"));
        while row_count() < 25 {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::yield_now();
        }
        folder.run(&resume_all).expect(2).says(&["another faceloc"]);
        kill(child);
        folder.run(&resume_all).expect(0);
        assert_eq!(folder.text(".out"), whole);
    }
}

#[test]
fn a_refused_output_gets_only_advice_that_works() {
    let folder = folder_of(&["a.png"]);
    let refusal = |flags: &str| {
        folder.run(&format!("detect a.png {flags}")).expect(0);
        folder.run(&format!("detect a.png {flags}")).expect(2).err
    };
    assert!(refusal("-o a.jsonl").contains("--resume goes on with it"));
    let piped = folder.run("detect --stdin -o a.jsonl").expect(2);
    piped.says(&["not empty; --overwrite replaces it"]);
    assert_eq!(
        refusal("-o a.parquet"),
        "faceloc: error: a.parquet: this file is not empty; --overwrite replaces it\n"
    );
}
