//! The formats, and files of results.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
#[cfg(unix)]
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;

use crate::support::*;

const NAMES: [&[u8]; 6] = [
    b"=1+1.png",
    b"@x.png",
    b"a,\"b\".png",
    b"line\nbreak\xc2\x9b.png",
    b"\xfe.png",
    b"\xff.png",
];

#[cfg(unix)]
#[test]
fn names_stay_names_in_every_format() {
    let names = NAMES.map(OsStr::from_bytes);
    let folder = folder_of(&names);
    let print = |format: &str| {
        faceloc()
            .args(["detect", "--format", format])
            .args(names)
            .current_dir(folder.path())
            .output()
            .unwrap()
    };
    let edges = expected("face.png", 0)[0]
        .map(|edge| edge.to_string())
        .join(",");

    let plain = [
        NAMES[0],
        NAMES[1],
        NAMES[2],
        b"line\\nbreak\\u{9b}.png",
        NAMES[4],
        NAMES[5],
    ];
    assert_eq!(
        print("plain").stdout,
        plain
            .map(|name| [name, b",", edges.as_bytes(), b"\n"].concat())
            .concat()
    );

    let table = print("csv").stdout;
    let mut reader = csv::Reader::from_reader(&table[..]);
    assert_eq!(
        reader.headers().unwrap(),
        vec!["path", "top", "right", "bottom", "left", "score"]
    );
    let paths: Vec<Vec<u8>> = reader
        .byte_records()
        .map(|record| record.unwrap()[0].to_vec())
        .collect();
    assert_eq!(
        paths,
        [
            b"./=1+1.png",
            b"./@x.png".as_slice(),
            NAMES[2],
            NAMES[3],
            NAMES[4],
            NAMES[5]
        ]
    );

    let ran = Ran::from(print("jsonl"));
    assert!(!ran.out.contains('\u{9b}'));
    assert_eq!(ran.paths()[3], "line\nbreak\u{9b}.png");
    assert_eq!(
        (&ran.rows()[4]["path_hex"], &ran.rows()[3]["path_hex"]),
        (&"fe2e706e67".into(), &serde_json::Value::Null)
    );
}

#[test]
fn labels_reach_csv_as_text() {
    let flags = [
        "detect",
        "--format=csv",
        "--weights=labels.dat",
        "--pyramid=4",
        "--threshold=-9",
        "face.png",
    ];
    let table = faceloc()
        .args(flags)
        .current_dir(fixture(""))
        .run()
        .expect(0)
        .out;
    assert!(
        table.starts_with("path,top,right,bottom,left,score,label\n")
            && table.contains(",\"'=wide, \"\"cat\"\"\"\n"),
        "{table}"
    );
}

#[cfg(unix)]
#[test]
fn no_way_to_a_terminal_passes_escape_codes() {
    let folder = folder_of(&[
        "\u{1b}]0;title\u{7}\u{9b}.png",
        "--\u{9b}\u{1b}]0;title\u{7}",
    ]);
    for format in ["plain", "csv", "jsonl"] {
        for output in ["", "-o /dev/tty", "-o /dev/stdout", "-o /dev/stderr"] {
            let shown = on_terminal(
                &format!("detect . -q --format={format} {output}"),
                folder.path(),
            )
            .expect(0)
            .out;
            assert!(
                shown.contains("title") && !shown.contains(['\u{1b}', '\u{7}', '\u{9b}']),
                "{output}: {shown:?}"
            );
        }
    }
    let shown = on_terminal("detect *", folder.path()).expect(2).out;
    assert!(
        shown.contains("unexpected") && !shown.contains(['\u{1b}', '\u{7}', '\u{9b}']),
        "{shown:?}"
    );
}

#[test]
fn an_ending_of_another_format_gets_a_warning() {
    let folder = folder_of(&["a.png"]);
    let run = |flags: &str| {
        faceloc()
            .args(["detect", "a.png"])
            .args(flags.split(' '))
            .current_dir(&folder)
            .run()
    };
    run("-o a.parquet")
        .expect(0)
        .says(&["warning: a.parquet will hold plain text, not parquet"]);
    run("-o a.XLSX --format csv")
        .expect(0)
        .says(&["CSV, not xlsx"]);
    run("-o a.jsonl.gz --resume")
        .expect(0)
        .says(&["JSON Lines, not gz"]);
    run("-o a.ndjson").expect(0).says(&["plain text"]);
    for flags in [
        "-o a.txt",
        "-o rows",
        "-o run.2",
        "-o a.csv",
        "-o a.json",
        "-o b.ndjson --format jsonl",
    ] {
        assert_eq!(run(flags).expect(0).err, "", "{flags}");
    }
}

#[test]
fn only_a_damaged_files_row_has_a_warning() {
    let folder = folder_of(&["clean.png"]);
    fs::write(
        folder.path().join("cut.jpg"),
        &fs::read(fixture("group.jpg")).unwrap()[..50_000],
    )
    .unwrap();
    let ran = detect(["."]).current_dir(&folder).run().expect(0);
    let keys = |row: &serde_json::Value| {
        row.as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<Vec<_>>()
            .join(" ")
    };
    let rows = ran.rows();
    assert_eq!(
        [keys(&rows[0]), keys(&rows[1])],
        ["faces height path width", "faces height path warning width"]
    );
    ran.says(&[rows[1]["warning"].as_str().unwrap()]);
}

#[test]
fn results_are_not_overwritten_unasked() {
    let folder = folder_of(&["a.png"]);
    let run = |flags: &str| {
        faceloc()
            .args(["detect", "a.png"])
            .args(flags.split(' '))
            .current_dir(folder.path())
            .run()
    };
    let read = |name: &str| fs::read(folder.path().join(name)).unwrap();
    assert_eq!(run("--output out.csv").expect(0).out, "");
    let first = read("out.csv");
    assert!(first.starts_with(b"path,top"));
    run("--output out.csv --upsample 1")
        .expect(2)
        .says(&["out.csv", "--overwrite"]);
    run("--output out.csv --resume --format jsonl")
        .expect(2)
        .says(&["cannot be resumed"]);
    run("--output out.csv --resume").expect(2).says(&["jsonl"]);
    fs::write(folder.path().join("my.jsonl.settings"), "mine").unwrap();
    run("--output my.jsonl").expect(2).says(&["in the way"]);
    assert_eq!(read("out.csv"), first);
    run("--output out.csv --overwrite --format plain").expect(0);
    assert!(read("out.csv").starts_with(b"a.png,") && read("out.csv").len() < first.len());
    run("--output a.png --overwrite")
        .expect(2)
        .says(&["is an image"]);
    #[cfg(unix)]
    run("--output /dev/full").expect(2).says(&["No space left"]);
}

#[cfg(unix)]
#[test]
fn a_file_cut_anywhere_is_resumed_to_the_rows_of_an_unbroken_run() {
    let folder = folder_of(&NAMES.map(OsStr::from_bytes));
    fs::write(folder.path().join("bad.jpg"), "").unwrap();
    let file = folder.path().join(".out");
    let resume = || {
        let mut command = detect([".", "./@x.png", "--output=.out", "--resume"]);
        command.current_dir(folder.path());
        command
    };
    resume().run().expect(1);
    let whole = fs::read(&file).unwrap();
    assert_eq!(whole.iter().filter(|&&byte| byte == b'\n').count(), 8);
    for len in (0..whole.len())
        .step_by(67)
        .chain([3, whole.len() - 1, whole.len()])
    {
        fs::write(&file, &whole[..len]).unwrap();
        resume().run().expect(1);
        assert_eq!(fs::read(&file).unwrap(), whole, "cut at {len}");
    }
    detect(["--output=.out", "--resume"])
        .arg(folder.path().join(""))
        .current_dir(folder.path())
        .run()
        .expect(1);
    assert_eq!(fs::read(&file).unwrap(), whole, "by another name");
    resume()
        .arg("--upsample=1")
        .run()
        .expect(2)
        .says(&["--upsample was 0, and is now 1"]);
    fs::write(&file, "my notes").unwrap();
    resume().run().expect(2).says(&["line 1"]);
    assert_eq!(fs::read(&file).unwrap(), b"my notes");
}

#[cfg(unix)]
#[test]
fn a_run_goes_on_after_a_full_disk_and_a_kill() {
    let names: Vec<String> = (10..50).map(|number| format!("{number}.png")).collect();
    let folder = folder_of(&names);
    let flags = ["detect", "--output=.out", "--resume"];
    let file = folder.path().join(".out");
    let whole = detect(&names).current_dir(folder.path()).run().out;
    let rows = || fs::read_to_string(&file).unwrap().matches('\n').count();

    faceloc_after("trap '' XFSZ; ulimit -f 2")
        .args(flags)
        .args(&names)
        .current_dir(folder.path())
        .run()
        .expect(2)
        .says(&[".out"]);
    assert!((1..20).contains(&rows()));
    let mut child = faceloc()
        .args(flags)
        .current_dir(folder.path())
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .as_mut()
        .unwrap()
        .write_all((names[..30].join("\n") + "\n").as_bytes())
        .unwrap();
    while rows() < 25 {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::yield_now();
    }
    faceloc()
        .args(flags)
        .args(&names)
        .current_dir(folder.path())
        .run()
        .expect(2)
        .says(&["another faceloc"]);
    child.kill().and_then(|()| child.wait()).unwrap();
    faceloc()
        .args(flags)
        .args(&names)
        .current_dir(folder.path())
        .run()
        .expect(0);
    assert_eq!(fs::read_to_string(&file).unwrap(), whole);
}
