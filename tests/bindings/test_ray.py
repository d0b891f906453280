import json
import os
import re
import shutil
import sys
from pathlib import Path

import faceloc.ray
import pyarrow.parquet
import pytest
from conftest import BUILT, FIXTURES, run


def on_loopback(home):
    # Without this file Ray asks the clouds' metadata servers where it is, even with its statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return {
        "HOME": home,
        "RAY_USAGE_STATS_ENABLED": 0,
        # Its workers would otherwise starve on a busy machine.
        "RAY_worker_niceness": 0,
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": 0,
        "http_proxy": "http://127.0.0.1:9",
        "https_proxy": "http://127.0.0.1:9",
        "no_proxy": "127.0.0.1,localhost",
    }


def in_order(rows):
    return sorted(rows, key=lambda row: row["path"])


def job(photos, output, *steps, **environment):
    program = Path(__file__).with_name("ray_job.py")
    return run(sys.executable, program, photos, output, *steps, **on_loopback(output), **environment)


def rows_in(files):
    return in_order(json.loads(line) for file in files for line in file.read_text().splitlines())


def test_the_rows_are_the_commands_though_the_job_and_then_a_worker_are_killed(tmp_path):
    photos = tmp_path / "photos"
    photos.mkdir()
    for name in [*map(str, range(24)), os.fsdecode(b"not utf-8 \xff"), 'a, "b"\n']:
        shutil.copy(FIXTURES / "group.jpg", photos / f"{name}.jpg")
    (photos / "empty.jpg").touch()
    (photos / "cut short.jpg").write_bytes((FIXTURES / "group.jpg").read_bytes()[:50_000])
    (photos / "huge.ppm").write_text("P6\n9000 9000\n255\n")
    command = run(BUILT / "faceloc", "detect", "--format=jsonl", "--upsample=1", photos, code=1)
    expected = in_order(map(json.loads, command.stdout.splitlines()))
    assert [Path(row["path"]).name for row in expected if "warning" in row] == ["cut short.jpg"]

    job(photos, tmp_path, "stop", code=-9)
    before = {file: file.stat().st_mtime_ns for file in (tmp_path / "jsonl").glob("v1-*")}
    (tmp_path / "jsonl/.unfinished-a.jsonl").write_text('{"path":')
    done = job(photos, tmp_path, "resume", "parquet")
    files = list((tmp_path / "jsonl").iterdir())
    assert 0 < len(before) < int(re.search(r"(\d+) files were written when", done.stdout)[1]) < len(files)
    assert rows_in(files) == expected and all(file.stat().st_mtime_ns == time for file, time in before.items())
    assert (
        in_order(faceloc._ray_output.without_nulls(pyarrow.parquet.read_table(tmp_path / "parquet").to_pylist()))
        == expected
    )

    with pytest.raises(FileExistsError, match="resume=True"):
        faceloc.ray.detect_files([], tmp_path / "jsonl")
    for other in ({"format": "parquet"}, {"threshold": 0.5}, {"upsample": 0}):
        with pytest.raises(ValueError, match="other settings"):
            faceloc.ray.detect_files([], tmp_path / "jsonl", resume=True, **{"format": "jsonl", "upsample": 1} | other)
    with pytest.raises(FileExistsError, match="not from a job"):
        faceloc.ray.detect_files([], FIXTURES, resume=True)
    files[0].write_text('{"pa')
    with pytest.raises(ValueError, match=f"{files[0].name} is damaged"):
        faceloc.ray.detect_files([], tmp_path / "jsonl", resume=True, format="jsonl", upsample=1, threshold=0)


def test_a_detector_runs_on_the_clusters_gpu(tmp_path, simulated_gpu):
    (tmp_path / "photos").mkdir()
    for name in ("face.png", "strip.jpg"):
        shutil.copy(FIXTURES / name, tmp_path / "photos")
    job(tmp_path / "photos", tmp_path, "gpu", **simulated_gpu)
    flags = ["--format=jsonl", "--device=cuda", "--precision=f32"]
    command = run(BUILT / "faceloc", "detect", *flags, tmp_path / "photos", **simulated_gpu)
    # The scores' last digits tell the card's kernels from the CPU's.
    assert rows_in((tmp_path / "gpu").iterdir()) == list(map(json.loads, command.stdout.splitlines()))


def test_each_gpu_or_group_of_cores_gets_a_detector():
    nodes = [{"CPU": 2}, {"CPU": 32, "GPU": 2}, {"CPU": 64, "GPU": 4}]
    assert faceloc.ray._share_out(nodes, True, None) == (6, 16)
    assert faceloc.ray._share_out(nodes[1:], False, None) == (12, 8)
    assert faceloc.ray._share_out(nodes, False, 16) == (6, 16)
    with pytest.raises(ValueError, match="no node with a GPU"):
        faceloc.ray._share_out(nodes[:1], True, None)
