"""Ray jobs on an S3 server and on a column of bytes, and the commands that read their folders."""

import json
import random
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pyarrow.fs
import pyarrow.parquet
import pytest
from conftest import BUILT, FIXTURES, run
from faceloc._ray_output import Output, as_json
from faceloc._ray_photos import Photos, as_stored
from moto.server import ThreadedMotoServer
from test_ray import on_loopback, rows_in

ODD_NAME = "50%20 a?b#c é.png"


def by_name(rows):
    return {Path(row["path"]).name: {key: value for key, value in row.items() if key != "path"} for row in rows}


def parquet_rows(folder):
    return as_json(pyarrow.parquet.read_table(folder).to_pylist())


def command(*words, code=0):
    return run(BUILT / "faceloc", *words, code=code)


def rows_of(done):
    return list(map(json.loads, done.stdout.splitlines()))


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stores")
    photos = folder / "photos"
    photos.mkdir()
    shutil.copy(FIXTURES / "face.png", photos / ODD_NAME)
    shutil.copy(FIXTURES / "group.jpg", photos)
    shutil.copy(FIXTURES / "face.png", photos)
    (photos / "text.jpg").write_text("This is no photo.")

    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    environment = on_loopback(folder) | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
    }
    try:
        done = run(sys.executable, Path(__file__).with_name("ray_store_job.py"), folder, **environment)
    finally:
        server.stop()
    counts = json.loads(done.stdout.rpartition("counts:")[2].splitlines()[0])
    expected = command("detect", "--format=jsonl", "--encodings", photos, code=1)
    (folder / "rows.jsonl").write_text(expected.stdout)
    return SimpleNamespace(folder=folder, counts=counts, expected=by_name(rows_of(expected)))


def test_photos_in_a_bucket_give_the_commands_rows_in_a_bucket(jobs):
    rows = parquet_rows(jobs.folder / "uris")
    assert all(row["path"].startswith("s3://library/") for row in rows)
    found = by_name(rows)
    assert "does not exist" in found.pop("gone.jpg")["error"]
    assert found == jobs.expected
    assert [jobs.counts["uris"], jobs.counts["resumed"]] == [[4, 2, 0], [1, 0, 4]]


def test_a_given_file_system_is_used_and_only_the_named_columns_are_kept(jobs):
    expected = {name: row | {"album": Path(name).stem} for name, row in jobs.expected.items()}
    assert by_name(parquet_rows(jobs.folder / "keys")) == expected


def test_a_column_of_bytes_is_searched_and_the_others_are_kept_as_json(jobs):
    others = {"input_width": "wide", "taken": "2020-02-03", "rating": None, "tag": "00ff"}
    expected = jobs.expected | {"": {"error": "the path is missing"}}
    found = by_name(rows_in((jobs.folder / "bytes").iterdir()))
    assert found == {name: row | others for name, row in expected.items()}
    assert jobs.counts["bytes"] == [5, 2, 0]


def test_columns_that_only_later_rows_have_are_kept_and_a_password_is_not(jobs):
    rows = {row["path"]: row for row in parquet_rows(jobs.folder / "sparse")}
    assert rows.pop("4") == jobs.expected[ODD_NAME] | {"path": "4", "album": "late"}
    assert "has a password" in rows.pop("s3://key:***@library/a.jpg")["error"]
    assert sorted(rows) == ["0", "1", "2", "3"] and jobs.counts["sparse"] == [0, 0, 6]


def test_only_a_password_is_masked():
    assert as_stored("s3://key:a/b+c@library/me@2x.jpg") == b"s3://key:***@library/me@2x.jpg"
    for path in ("hdfs://node:8020/me@2x.jpg", "abfs://photos@account/a:b@c.jpg", "s3://library/12:00@home.jpg"):
        assert as_stored(path) == path.encode()


def test_a_store_that_gives_nothing_stops_the_job_but_one_with_locked_files_does_not(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"a")
    photos = Photos("", pyarrow.fs.LocalFileSystem(), max_pixels=100)
    photos.fetch(str(tmp_path / "a.jpg"))
    for _ in range(200):
        photos.note_failure(PermissionError("locked"))
    (tmp_path / "a.jpg").unlink()
    with pytest.raises(RuntimeError, match="gives no files.*down"):
        for _ in range(64):
            photos.note_failure(OSError("down"))


@pytest.mark.parametrize("name", ["uris", "keys", "bytes"])
def test_the_commands_read_a_jobs_folder_as_they_read_a_file_of_rows(jobs, name, tmp_path):
    (tmp_path / "known").mkdir()
    shutil.copy(FIXTURES / "face.png", tmp_path / "known/Ada.png")

    def faces(rows):
        return {name: row["faces"] for name, row in by_name(rows).items() if "faces" in row}

    def results(rows):
        named = faces(rows_of(command("identify", "--format=jsonl", tmp_path / "known", rows)))
        people = {}
        for photo, found in sorted(faces(rows_of(command("cluster", rows))).items()):
            for number, face in enumerate(found):
                people.setdefault(face["person"], []).append((photo, number))
        coco = json.loads(command("export", rows, "--to=coco").stdout)
        return named, sorted(people.values()), sorted(label["bbox"] for label in coco["annotations"])

    expected = results(jobs.folder / "rows.jsonl")
    assert expected[0][ODD_NAME][0]["name"] == "Ada" and len(expected[2]) > 3
    assert results(jobs.folder / name) == expected


def test_one_parquet_file_is_read_and_never_written_over_and_a_uri_is_explained(jobs, tmp_path):
    rows = tmp_path / "all"
    pyarrow.parquet.write_table(pyarrow.parquet.read_table(jobs.folder / "keys"), rows)
    exported = [json.loads(command("export", path, "--to=coco").stdout) for path in (rows, jobs.folder / "keys")]
    assert exported[0] == exported[1] and exported[0]["annotations"]
    command("cluster", rows, "--output", rows, "--overwrite", code=2)
    refusal = command("cluster", "s3://me:secret@library/faces", code=2).stderr
    assert "copy them to a disk" in refusal and "secret" not in refusal


def test_a_damaged_file_in_the_folder_is_named(jobs, tmp_path):
    assert "no files that a Ray job has written" in command("cluster", tmp_path, code=2).stderr
    whole = max((jobs.folder / "keys").iterdir(), key=lambda file: file.stat().st_size)
    contents = whole.read_bytes()
    damaged = tmp_path / whole.name
    damaged.write_bytes(contents[: len(contents) // 2])
    assert f"{whole.name}: it cannot be read as Parquet" in command("cluster", tmp_path, code=2).stderr

    # A changed byte may go unnoticed, but never ends in a panic.
    chance = random.Random(0)
    for _ in range(200):
        changed = bytearray(contents)
        changed[-chance.randrange(1, 3000)] = chance.randrange(256)
        damaged.write_bytes(changed)
        done = subprocess.run([BUILT / "faceloc", "export", tmp_path, "--to=coco"], capture_output=True)
        assert done.returncode in (0, 2) and b"panicked" not in done.stderr, done.stderr

    damaged.unlink()
    good = '{"path":"a.jpg","width":9,"height":9,"faces":[]}\n'
    (tmp_path / "v1-0123456789ab-1.jsonl").write_text(good * 3)
    (tmp_path / "v1-0123456789ab-2.jsonl").write_text(good + '{"path":"b.jpg"}\n')
    assert "ab-2.jsonl: line 2: it has no" in command("cluster", tmp_path, code=2).stderr


def test_files_that_lack_a_column_or_a_field_of_faces_keep_their_rows_when_they_get_it(tmp_path):
    rows = [
        {"path": "old.jpg", "faces": [{"top": 1, "encoding": [0.25]}], "album": None},
        {"path": "new.jpg", "faces": [{"top": 2, "encoding": [0.5], "sharpness": 0.4}], "album": "x", "year": 2020},
    ]
    for number, row in enumerate(rows):
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), tmp_path / f"v1-0123456789ab-{number}.parquet")
    output = Output(str(tmp_path), "parquet", settings=None, resume=True)
    with output.claimed():
        output.unify_columns()
    assert parquet_rows(tmp_path) == as_json(rows)
