//! Downloads of made-up sets, from servers on this machine.

use std::io::{BufRead, BufReader, Cursor, Write};
use std::net::TcpListener;
use std::thread;

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::*;
use crate::weights::file::sha256;
use crate::weights::made_up::{CONTENTS, made_up_set};
use crate::weights::sets::Pack;

const OTHER_CONTENTS: &[u8] = b"other weights";

/// Answers one request with `body`, and returns the address to send it to.
fn serve_once(body: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/file", listener.local_addr().unwrap());
    thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let mut lines = BufReader::new(&stream).lines().map(Result::unwrap);
        lines.find(String::is_empty);
        let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len());
        stream
            .write_all(&[head.as_bytes(), &body].concat())
            .unwrap();
    });
    url
}

fn zipped(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for &(name, contents) in members {
        writer
            .start_file(name, SimpleFileOptions::default())
            .unwrap();
        writer.write_all(contents).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn set_in_pack() -> WeightSet {
    let pack = Pack {
        name: "herd".into(),
        about_bytes: 1000,
    };
    WeightSet {
        pack: Some(pack),
        needs_acceptance: true,
        ..made_up_set()
    }
}

#[test]
fn the_second_source_is_tried_when_the_first_fails() {
    let store = ModelStore::without_environment();
    let with_sources = |first: &[u8], second: &[u8]| WeightSet {
        url: serve_once(first.into()),
        second_url: Some(serve_once(second.into())),
        ..made_up_set()
    };
    let set = with_sources(b"a pointer", CONTENTS);
    assert_eq!(download(&store, &set).unwrap(), CONTENTS);

    let set = with_sources(b"a pointer", b"a web page");
    let message = download(&store, &set).unwrap_err().to_string();
    for body in ["a pointer", "a web page"] {
        assert!(message.contains(&sha256(body.as_bytes())), "{message}");
    }
}

#[test]
fn a_pack_is_fetched_only_once_its_terms_are_accepted() {
    let pack = zipped(&[("age.onnx", b"unused"), ("herd/published.dat", CONTENTS)]);
    let set = WeightSet {
        url: serve_once(pack),
        ..set_in_pack()
    };
    let store = ModelStore::without_environment();
    let refusal = download(&store, &set).unwrap_err().to_string();
    assert!(
        refusal.contains("non-commercial research only"),
        "{refusal}"
    );
    // The server answers only once, so the first call has not asked it.
    let store = store.accept_non_commercial(true);
    assert_eq!(download(&store, &set).unwrap(), CONTENTS);
}

#[test]
fn a_member_has_to_be_there_and_have_its_hash() {
    let refusal = |pack: &[u8]| pack::member(pack, &set_in_pack()).unwrap_err().to_string();
    let longer = [CONTENTS, &[0; 100_000]].concat();
    assert!(refusal(&zipped(&[("published.dat", &longer)])).contains("its SHA-256 is"));
    assert!(refusal(&zipped(&[("unpublished.dat", CONTENTS)])).contains("has no published.dat"));

    let whole = zipped(&[("published.dat", CONTENTS)]);
    for len in 0..whole.len() - 1 {
        assert!(pack::member(&whole[..len], &set_in_pack()).is_err());
    }
}

#[test]
fn the_other_member_of_a_pack_is_kept() {
    let other = WeightSet {
        name: "other".into(),
        files: vec!["other.dat".into()],
        bytes: OTHER_CONTENTS.len() as u64,
        sha256: sha256(OTHER_CONTENTS),
        ..set_in_pack()
    };
    let known = [set_in_pack(), other];
    let pack = zipped(&[("published.dat", CONTENTS), ("other.dat", OTHER_CONTENTS)]);
    let cache = tempfile::tempdir().unwrap();
    let store = ModelStore::without_environment().cache(cache.path());
    keep_other_members(&store, &known[0], &pack, &known);
    assert_eq!(
        local::find(&store, &known[1]).unwrap().bytes,
        OTHER_CONTENTS
    );
}
